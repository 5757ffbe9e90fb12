"""Counting of the cells that occur in records, or in a table of counts, piece by piece."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Columns, Reading
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import take
from fastscore.runtime.pool import Pool
from fastscore.studies.inference.design import InferenceDesign
from fastscore.tables.arranging.layout import missing_column
from fastscore.tables.arranging.table import Table
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.columns import numbers
from fastscore.tables.deriving.one_file import find_count
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Piece, Source, find_column

PIECE_BYTES = 32_000_000


class CountedCells(NamedTuple):
    """Each combination of labels that a table lists, and its count. A missing value is null."""

    labels: pl.DataFrame  # A text column for each variable.
    counts: Floats
    mended_lines: int = 0  # How many lines had a count that was blank or, in a release, clipped or rounded.

    def where(self, is_wanted: pl.Series) -> "CountedCells":
        """Return only the cells that are marked."""
        places = is_wanted.arg_true().to_numpy()
        return self._replace(labels=take(self.labels, places), counts=self.counts[places])


def _summed(labels: pl.DataFrame, counts: NDArray[Any], mended_lines: int) -> CountedCells:
    """Add up the lines with the same labels."""
    ids, distinct = factorize(labels)
    sums = np.bincount(ids, weights=counts, minlength=distinct.height)
    return CountedCells(distinct, sums.astype(np.float64), mended_lines)


def check_size(shape: Sequence[int], design: InferenceDesign, most_cells: int) -> None:
    """Refuse a table that could not be held. `shape` is each variable's number of levels."""
    if math.prod(shape) > most_cells:
        widest = design.variables[int(np.argmax(shape))]
        raise InputError(
            f"The table would have more than {most_cells:,} cells, which is too many to hold. {quoted(widest)} has the "
            "most levels: group them with --cut, name fewer variables, or raise --memory."
        )


def _stored_names(source: Source, side: int, design: InferenceDesign) -> list[str]:
    """Return the name under which a source holds each variable, and refuse a source that lacks one."""
    stored_names = []
    for name in design.variables:
        stored_name = find_column(name, source.sample.columns)
        if stored_name is None:
            roles = ("predictors", "response", "split_by", "variables")
            role = next(role for role in roles if name in getattr(design, role))
            raise missing_column(name, role, source, SIDES[side])
        stored_names.append(stored_name)
    if len(set(stored_names)) < len(stored_names):
        raise InputError(f"In {source.label}, one column is named twice in the flags, in different case.")
    return stored_names


def _count_columns(sources: list[Source], design: InferenceDesign) -> list[str | None]:
    """Return each side's column of counts: the one that --count names, or else `count`. A side of records has none."""
    spare_by_side = []
    for side, source in enumerate(sources):
        variables = _stored_names(source, side, design)
        spare_by_side.append([name for name in source.sample.columns if name not in variables])
    if design.count and not any(find_count(design.count, spare) for spare in spare_by_side):
        raise missing_column(design.count, "count", sources[-1], SIDES[len(sources) - 1])
    return [find_count(design.count or "count", spare) or find_column("count", spare) for spare in spare_by_side]


def open_variables(sources: list[Source], design: InferenceDesign, reading: Reading) -> Variables:
    """Prepare each side to be read by the variables of the design, with its cuts."""
    count_columns = _count_columns(sources, design)
    inputs = Inputs(sources, Columns(), reading)
    inputs.derivations.cuts |= design.cut
    derived_by_side = []
    for source in sources:
        resolved = {name: inputs.derivations.resolve(name, source) for name in design.variables}
        derived_by_side.append({name: derived for name, derived in resolved.items() if derived})
    return Variables(inputs, derived_by_side, count_columns)


def _weights(table: Table, raw: pl.DataFrame, piece: Piece) -> tuple[Floats | None, int]:
    """Return the count of each line, or None for records, and the number of lines whose count was mended.

    A release's counts are clipped and rounded, as they would be to make records of it.
    """
    if not table.layout.counts:
        return None, 0
    given = table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy()
    whole = np.rint(np.nan_to_num(given).clip(0))
    is_mended = whole != given
    is_bad = abs(given) >= 2**53
    if SIDES[table.side] == "truth":
        is_bad |= is_mended & ~np.isnan(given)
    if is_bad.any():
        raise InputError(
            f"In {piece.locate(int(is_bad.argmax()))}, column {quoted(table.layout.counts[0])}: a count must be below "
            "2^53 and, in the truth, a whole number of records. Survey weights are not supported."
        )
    return whole, int(np.count_nonzero(is_mended))


def _missing_as_null(labels: pl.Series) -> pl.Series:
    """Replace the spellings of a missing value, such as NA, with null."""
    is_missing = labels.str.to_lowercase().is_in(numbers.MISSING).fill_null(False)
    return labels.set(is_missing, None)


def _count_piece(variables: Variables, table: Table, design: InferenceDesign, piece: Piece) -> CountedCells:
    raw = piece.read()
    ids, distinct = variables.encode(table, raw, piece.locate, design.variables)
    labels = pl.DataFrame([_missing_as_null(column) for column in distinct])
    weights, mended_lines = _weights(table, raw, piece)
    counts = np.bincount(ids, weights=weights, minlength=distinct.height)
    return _summed(labels, counts, mended_lines)


def count_cells(
    variables: Variables, side: int, design: InferenceDesign, most_cells: int, pool: Pool, status: Status
) -> CountedCells:
    """Count the cells of one side. The memory that this takes follows the cells, and not the records."""
    table = variables.tables[side]
    schema = {str(place): pl.String for place in range(len(design.variables))}
    total = CountedCells(labels=pl.DataFrame(schema=schema), counts=np.empty(0))

    def task(piece: Piece) -> CountedCells:
        cells = _count_piece(variables, table, design, piece)
        records = int(cells.counts.sum())
        status.count += records
        status.done += piece.share
        return cells

    status.begin("Counting")
    for part in pool.stream(partial(task, piece) for piece in table.raw_pieces(PIECE_BYTES)):
        total = _summed(
            labels=pl.concat([total.labels, part.labels]),
            counts=np.concatenate([total.counts, part.counts]),
            mended_lines=total.mended_lines + part.mended_lines,
        )
        check_size([labels.drop_nulls().n_unique() for labels in total.labels], design, most_cells)
    return total
