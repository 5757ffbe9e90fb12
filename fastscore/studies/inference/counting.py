"""From records, or a table of counts, to the cells that occur. The tables stream."""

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
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Piece, Source, find_column

PIECE_BYTES = 32_000_000


class CountedCells(NamedTuple):
    """Each combination of labels that a table lists, and its count. A missing value is null."""

    labels: pl.DataFrame  # A text column for each variable.
    counts: Floats
    mended_lines: int = 0  # Of a release, whose count was clipped, rounded or blank.


def summed(labels: pl.DataFrame, counts: NDArray[Any], mended_lines: int = 0) -> CountedCells:
    """Add up the lines with the same labels."""
    ids, distinct = factorize(labels)
    return CountedCells(distinct, np.bincount(ids, counts, distinct.height).astype(np.float64), mended_lines)


def check_size(levels: Sequence[int], design: InferenceDesign, most_cells: int) -> None:
    """Refuse a table that could not be held."""
    if math.prod(levels) > most_cells:
        widest = design.variables[int(np.argmax(levels))]
        raise InputError(
            f"The table would have more than {most_cells:,} cells, which is too many to hold. {quoted(widest)} has the "
            "most levels: group them with --cut, name fewer variables, or raise --memory."
        )


def _own_names(source: Source, side: int, design: InferenceDesign) -> list[str]:
    found = []
    for name in design.variables:
        if (own := find_column(name, source.sample.columns)) is None:
            roles = ("predictors", "response", "split_by", "variables")
            raise missing_column(
                name, next(role for role in roles if name in getattr(design, role)), source, SIDES[side]
            )
        found.append(own)
    if len(set(found)) < len(found):
        raise InputError(f"In {source.label}, one column is named twice in the flags, in different case.")
    return found


def open_variables(sources: list[Source], design: InferenceDesign, reading: Reading) -> Variables:
    """Each side, read by the variables of the table."""
    names = [_own_names(source, side, design) for side, source in enumerate(sources)]
    others = [
        [name for name in source.sample.columns if name not in own] for source, own in zip(sources, names, strict=True)
    ]
    if design.count and not any(find_column(design.count, columns) for columns in others):
        raise missing_column(design.count, "count", sources[-1], SIDES[len(sources) - 1])
    counts = [find_column(design.count or "count", columns) or find_column("count", columns) for columns in others]
    inputs = Inputs(sources, Columns(), reading)
    inputs.derivations.cuts |= design.cut
    by_side = [
        {name: derived for name in design.variables if (derived := inputs.derivations.resolve(name, source))}
        for source in sources
    ]
    return Variables(inputs, by_side, counts)


def _weights(table: Table, raw: pl.DataFrame, piece: Piece) -> tuple[Floats | None, int]:
    """A release's counts are clipped and rounded, as they would be to make records of it."""
    if not table.layout.counts:
        return None, 0
    given = table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy()
    whole = np.rint(np.nan_to_num(given).clip(0))
    is_bad = (abs(given) >= 2**53) | ((whole != given) & ~np.isnan(given) & (table.side == 0))
    if is_bad.any():
        raise InputError(
            f"In {piece.locate(int(is_bad.argmax()))}, column {quoted(table.layout.counts[0])}: a count must be below "
            "2^53 and, in the truth, a whole number of records. Survey weights are not supported."
        )
    return whole, int(np.count_nonzero(whole != given))


def _count_piece(variables: Variables, table: Table, design: InferenceDesign, piece: Piece) -> CountedCells:
    raw = piece.read()
    ids, distinct = variables.encode(table, raw, piece.locate, design.variables)
    labels = [text.set(text.str.to_lowercase().is_in(numbers.MISSING).fill_null(False), None) for text in distinct]
    weights, mended = _weights(table, raw, piece)
    return summed(pl.DataFrame(labels), np.bincount(ids, weights, distinct.height), mended)


def count_cells(
    variables: Variables, side: int, design: InferenceDesign, most_cells: int, pool: Pool, status: Status
) -> CountedCells:
    """Memory follows the cells, not the records."""
    table = variables.tables[side]
    total = CountedCells(
        pl.DataFrame(schema={str(place): pl.String for place in range(len(design.variables))}), np.empty(0)
    )

    def task(piece: Piece) -> CountedCells:
        cells = _count_piece(variables, table, design, piece)
        status.count, status.done = status.count + int(cells.counts.sum()), status.done + piece.share
        return cells

    status.begin("Counting")
    for part in pool.stream(partial(task, piece) for piece in table.raw_pieces(PIECE_BYTES)):
        counts = np.concatenate([total.counts, part.counts])
        total = summed(pl.concat([total.labels, part.labels]), counts, total.mended_lines + part.mended_lines)
        check_size([labels.drop_nulls().n_unique() for labels in total.labels], design, most_cells)
    return total


def only(cells: CountedCells, wanted: pl.Series) -> CountedCells:
    """Some of the cells."""
    places = wanted.arg_true().to_numpy()
    return cells._replace(labels=take(cells.labels, places), counts=cells.counts[places])
