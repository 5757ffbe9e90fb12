"""Numbering the distinct rows of a Polars frame, which every layer above the kernels needs."""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.allocation import empty, zeros
from fastscore.buffers import key_addresses
from fastscore.kernels.grouping import join_halves, move_halves, move_words, number_views, number_words
from fastscore.kernels.hashing import hash_rows, match_firsts
from fastscore.kernels.jit import Ids, Ints, Words, read_only

MANY_ROWS = 8192
FEW_COLUMNS = 3
VIEW_BITS = 12
_PLAIN = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64, pl.Array)
_MOVED_AS: dict[type, tuple[Any, type]] = {
    **dict.fromkeys([pl.Int32, pl.UInt32, pl.Float32], (move_halves, np.int32)),
    **dict.fromkeys([pl.Int64, pl.Float64], (move_words, np.int64)),
}


class Numbered(NamedTuple):
    """Distinct rows, in order of first appearance, and each row's place among them."""

    ids: Ids
    distinct: pl.DataFrame


def number_distinct(words: Words, most: int | None = None) -> tuple[Ids, Ids]:
    """An id for each word, and where each id first appears. Past about `most` distinct words, there are no ids."""
    rows = len(words)
    ids, firsts, distinct = empty(rows, np.int32), empty(rows, np.int32), empty(rows, np.uint64)
    enough = max(2 * min(rows, most or rows) - 1, 1).bit_length()
    for bits in sorted({min(13, enough), min(17, enough), enough}):  # A table that fits the cache is much faster.
        found = number_words(read_only(words), bits, zeros(1 << bits, np.int32), ids, firsts, distinct)
        if found >= 0:
            break
    return ids, firsts[: max(found, 0)]


def indices(positions: NDArray[Any]) -> pl.Series:
    """Positions as Polars gathers by them, with no copy of 32-bit ones."""
    return pl.Series(positions.view(np.uint32) if positions.dtype == np.int32 else positions.astype(np.uint32))


def take(frame: pl.DataFrame, positions: NDArray[Any]) -> pl.DataFrame:
    """The rows at some positions. NumPy gathers many plain numbers several times faster than Polars."""
    if (
        not frame.width
        or not len(positions)
        or (len(positions) < MANY_ROWS and frame.width > FEW_COLUMNS and not isinstance(frame.dtypes[-1], pl.Array))
    ):
        return frame[indices(positions)]
    columns, places = frame.get_columns(), positions.astype(np.intp)
    plain = {
        at: column.to_numpy()
        for at, column in enumerate(columns)
        if type(column.dtype) in _PLAIN and not column.has_nulls()
    }
    # One allocation for them all gets huge pages. Faulting in small ones costs more than the gather.
    sizes = [len(places) * values[:1].nbytes for values in plain.values()]
    starts = np.cumsum([0, *(size + -size % 64 for size in sizes)])
    room = empty(starts[-1], np.uint8)
    for (at, values), start, size in zip(plain.items(), starts, sizes, strict=False):
        out = room[start : start + size].view(values.dtype).reshape(-1, *values.shape[1:])
        columns[at] = pl.Series(columns[at].name, values.take(places, 0, out, "clip"))
    gathered = (
        column if at in plain else column.to_frame()[indices(positions)].to_series()
        for at, column in enumerate(columns)
    )
    return pl.DataFrame(list(gathered))


def move(frame: pl.DataFrame, places: Ids) -> pl.DataFrame:
    """Each row in its new place. Writing to a few places at a time misses the cache less than `take` does."""
    if not all(type(column.dtype) in _MOVED_AS and not column.has_nulls() for column in frame):
        order = np.empty_like(places)
        move_halves(read_only(np.arange(len(places), dtype=np.int32)), places, order)
        return take(frame, order)
    columns = []
    for column in frame:
        kernel, bits = _MOVED_AS[type(column.dtype)]
        out, start = empty(frame.height, bits), 0
        for chunk in column.get_chunks():
            values = chunk.to_numpy()
            kernel(read_only(values.view(bits)), places[start : start + len(values)], out)
            start += len(values)
        columns.append(pl.Series(column.name, out.view(values.dtype)))
    return pl.DataFrame(columns)


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Columns by their exact names. `select` would read `^a.*$` as a pattern, and plan a query."""
    return pl.DataFrame([frame.get_column(name) for name in names]) if names else pl.DataFrame(height=frame.height)


def _hashes(table: Ints, rows: int, seed: int) -> Words:
    hashes = empty(rows, np.uint64)
    hash_rows(table, seed, hashes)
    return hashes


def row_hashes(frame: pl.DataFrame, seed: int = 0) -> Words:
    """A 64-bit hash of each row, the same on any machine."""
    if not frame.height:
        return np.empty(0, np.uint64)
    with key_addresses(frame) as table:
        return _hashes(table, frame.height, seed)


def _number_by_view(frame: pl.DataFrame) -> Numbered | None:
    """A text column, if it has few views: short texts are their views, and those from a dictionary share one."""
    ids, firsts = empty(frame.height, np.int32), empty(1 << VIEW_BITS, np.int32)
    with key_addresses(frame) as table:
        found = number_views(table[0], VIEW_BITS, zeros((1 << VIEW_BITS, 4), np.uint64), ids, firsts)
    if found < 0:
        return None
    same, distinct = number_rows(take(frame, firsts[:found]))
    return Numbered(ids if distinct.height == found else same[ids], distinct)


def number_rows(frame: pl.DataFrame) -> Numbered:
    """Number a frame's distinct rows, exactly. Nulls equal each other, and floats are compared by their bits."""
    if not frame.width or not frame.height:
        return Numbered(zeros(frame.height, np.int32), frame.head(1))
    is_whole = not any(key.has_nulls() for key in frame)
    if is_whole and frame.dtypes == [pl.String] and frame.height >= MANY_ROWS and (found := _number_by_view(frame)):
        return found
    if is_whole and frame.width == 2 and all(dtype in (pl.Int32, pl.Date) for dtype in frame.dtypes):
        words = empty(frame.height, np.uint64)
        with key_addresses(frame) as table:
            join_halves(table, words)
        ids, firsts = number_distinct(words)
        return Numbered(ids, take(frame, firsts))
    # The hash of one number is a bijection; any other might collide, and is checked.
    is_one_number = is_whole and frame.width == 1 and frame.dtypes[0] in (pl.Int32, pl.Int64)
    with key_addresses(frame) as table:
        for seed in count():
            ids, firsts = number_distinct(_hashes(table, frame.height, seed))
            if is_one_number or len(firsts) == len(ids) or match_firsts(table, ids, firsts):
                break
    return Numbered(ids, take(frame, firsts))
