"""One row's counts, picked out of a stream of pieces."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.diagnostics.explain.choice import has_key
from fastscore.engine.driver import ScoredJob
from fastscore.kernels.jit import Floats
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.arranging.table import COUNT, Table
from fastscore.tables.source import Piece


class RowCounts(NamedTuple):
    """The categories that either side lists in one row."""

    labels: list[object]  # Each one's text, or a list of its parts.
    truth: Floats
    release: Floats  # With negatives as published.
    is_in_truth: bool  # Whether that side has the row at all.
    is_in_release: bool


def gather_row(tables: Tables, where: Mapping[str, str | None], scored: ScoredJob, pool: Pool) -> RowCounts:
    """Read both tables again, and add up the counts of the row whose keys are `where`.

    `scored` is their scoring, which has settled what wide headers mean.
    """
    codebook = Codebook()
    truth, release = (_sum_by_category(table, where, codebook, scored, pool) for table in tables.sides)
    category_count = codebook.labels.height
    return RowCounts(
        labels=[parts[0] if len(parts) == 1 else list(parts) for parts in codebook.labels.rows()],
        truth=_padded(truth, category_count),
        release=_padded(release, category_count),
        is_in_truth=truth is not None,
        is_in_release=release is not None,
    )


def _sum_by_category(
    table: Table, where: Mapping[str, str | None], codebook: Codebook, scored: ScoredJob, pool: Pool
) -> Floats | None:
    """Return one side's counts by the codes of their categories, or None if it lacks the row."""
    sums = None
    for labels, counts in _matching_cells(table, where, scored, pool):
        codes = codebook.encode(labels, table.side)
        category_count = codebook.labels.height
        sums = _padded(sums, category_count) + np.bincount(codes, weights=counts, minlength=category_count)
    return sums


def _padded(counts: Floats | None, length: int) -> Floats:
    """Add zeros for the categories that were met only later."""
    return np.zeros(length) if counts is None else np.pad(counts, (0, length - len(counts)))


def _matching_cells(
    table: Table, where: Mapping[str, str | None], scored: ScoredJob, pool: Pool
) -> Iterator[tuple[pl.DataFrame, Floats]]:
    """Yield the categories and the counts of the row, from each piece that has some of it."""
    key_columns = table.columns("by", "map", "time")  # A truth without the `by` columns serves every group.

    def matching_lines(piece: Piece) -> pl.DataFrame:
        frame = table.read(piece)
        conditions = [has_key(column, frame.schema[column], where[column]) for column in key_columns]
        return frame.filter(conditions).drop(key_columns)

    for lines in pool.stream(partial(matching_lines, piece) for piece in table.raw_pieces(scored.plan.batch_bytes)):
        if lines.is_empty():
            continue
        if table.is_wide:
            labels = take(scored.categories, scored.plan.headers[table.side])
            yield labels, np.nansum(lines.cast(pl.Float64).to_numpy(), axis=0)
        else:
            counts = lines[COUNT].cast(pl.Float64).to_numpy() if COUNT in lines.columns else np.ones(lines.height)
            yield pick(lines, table.columns("category")), np.nan_to_num(counts)
