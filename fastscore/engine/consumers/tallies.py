"""Tallies as frames: keys beside their lines of sums, so that they can be partitioned and spilled."""

from typing import cast

import numpy as np
import polars as pl

from fastscore.engine.plan import GROUP, SUMS
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.allocation import zeros
from fastscore.runtime.factorizing import Factorized, factorize, one_id_a_row
from fastscore.runtime.frames import column_of, frame_of, pick

LEAST_CHUNK_LINES = 2000  # Shorter chunks are cheaper to copy together.


def as_tally(keys: pl.DataFrame, sums: Floats) -> pl.DataFrame:
    """Put some keys beside their lines of sums."""
    return frame_of([*keys, column_of(SUMS, sums)])


def factorize_in_groups(rows: pl.DataFrame, names: list[str]) -> Factorized:
    """Number rows by their group and some of their keys. Rows without a column GROUP are all of the only group."""
    are_distinct = set(rows.columns) <= {GROUP, *names}  # No two rows have all their keys alike.
    number = one_id_a_row if are_distinct else factorize
    if GROUP in rows.columns:
        return number(pick(rows, [GROUP, *names]))
    ids, distinct = number(pick(rows, names))
    return Factorized(ids, frame_of([column_of(GROUP, zeros(distinct.height, np.int32)), *distinct]))


def groups_of(keys: pl.DataFrame) -> Ids:
    """Return each line's group."""
    return keys.get_column(GROUP).to_numpy()


def add_by_id(ids: Ids, lines: Floats, id_count: int) -> Floats:
    """Add up the lines of sums that share an id."""
    sums = zeros((id_count, lines.shape[1]))
    tally.merge_tallies(ids, np.ascontiguousarray(lines), False, sums)
    return sums


def merged(frame: pl.DataFrame, *, has_moments: bool) -> tuple[pl.DataFrame, Floats]:
    """Return the distinct keys of some tallies, and the merged sums of each."""
    ids, keys = factorize(pick(frame, frame.columns[:-1]))
    column = frame.get_column(SUMS)
    sums = zeros((keys.height, cast(pl.Array, column.dtype).size))
    start = 0
    for chunk in column.get_chunks() if len(column) > LEAST_CHUNK_LINES * column.n_chunks() else [column]:
        tally.merge_tallies(ids[start : start + len(chunk)], chunk.to_numpy(), has_moments, sums)
        start += len(chunk)
    return keys, sums


def series_by_id(ids: Ids, points: Floats, id_count: int) -> Floats:
    """Return the tally of each id's points: their moments, and then their sums."""
    sums = zeros((id_count, tally.MOMENTS + points.shape[1]))
    tally.tally_points(ids, np.ascontiguousarray(points), sums)
    return sums


def series_of(keys: pl.DataFrame, points: Floats) -> tuple[pl.DataFrame, Floats]:
    """Return the distinct keys of some points, and the tally of each."""
    ids, distinct = factorize(keys)
    return distinct, series_by_id(ids, points, distinct.height)
