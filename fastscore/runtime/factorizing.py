"""Keys as integers: numbering the distinct rows of a frame, and putting lines in order of their numbers."""

from itertools import accumulate, count
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import grouping, hashing
from fastscore.kernels.jit import Ids, Ints, Words, read_only
from fastscore.kernels.lists import Sorted
from fastscore.kernels.packing import BLOCK, Packing, find_ranges
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.buffers import integer_addresses, key_addresses
from fastscore.runtime.frames import indices, take

FEW_VIEWS = 2048
VIEW_BITS = 13
MANY_ROWS = 4 * FEW_VIEWS
TABLE_BITS = (13, 17, 20)  # A table that fits a cache is much faster, so these sizes are tried first.
PLACES_PER_ROW = 16  # A table with a place for every possible word beats a hashed one, up to about this many.


class Factorized(NamedTuple):
    """Distinct rows, in order of first appearance, and each row's place among them."""

    ids: Ids
    distinct: pl.DataFrame


class FactorIndices(NamedTuple):
    """Each row's id, and the first row that has each id."""

    ids: Ids
    firsts: Ids


def factorize(frame: pl.DataFrame) -> Factorized:
    """Number a frame's distinct rows, exactly. Nulls equal each other, and floats are compared by their bits."""
    ids, firsts = factorize_indices(frame)
    return Factorized(ids, frame if len(firsts) == frame.height else take(frame, firsts, compacts_text=True))


def one_id_a_row(frame: pl.DataFrame) -> Factorized:
    """A number for each row, where it does no harm if equal rows get two."""
    return Factorized(np.arange(frame.height, dtype=np.int32), frame)


def factorize_indices(frame: pl.DataFrame) -> FactorIndices:
    """As `factorize`. Each column becomes an integer, and those are packed into a word; else rows are hashed."""
    if not frame.width or not frame.height:
        return FactorIndices(zeros(frame.height, np.int32), np.zeros(min(frame.height, 1), np.int32))
    columns = frame.get_columns()
    for at, column in enumerate(columns):
        if column.dtype == pl.String and (found := repetitive_text(column)):
            if frame.width == 1:
                return found
            columns[at] = pl.Series(column.name, found.ids)
    return factorize_integers(columns) or _factorize_by_hash(pl.DataFrame(columns))


def packing_of(table: Ints, rows: int) -> Packing | None:
    """How some integer columns fit in a word, if they do."""
    find_ranges(table, rows, np.empty(BLOCK, np.int64), ranges := np.empty((2, len(table)), np.int64))
    shifts = [0, *accumulate((highest - lowest).bit_length() for lowest, highest in ranges.T.tolist())]
    return Packing(ranges[0], np.array(shifts)) if shifts[-1] <= 64 else None


def factorize_integers(columns: list[pl.Series]) -> FactorIndices | None:
    """None if a column has nulls or no fixed width, or their ranges overflow a word."""
    rows, block = len(columns[0]), np.zeros((2, BLOCK + grouping.AHEAD), np.int64)
    with integer_addresses(columns[::-1]) as table:  # The first column is the likeliest to be in order.
        if table is None or (packing := packing_of(table, rows)) is None:
            return None
        ids, firsts = empty(rows, np.int32), empty(rows, np.int32)
        possible, enough = 1 << int(packing.shifts[-1]), max(2 * rows - 1, 1).bit_length()
        is_direct = possible <= PLACES_PER_ROW * max(rows, 256)
        for bits in [0] if is_direct else [*(bits for bits in TABLE_BITS if bits < enough - 1), enough]:
            slots = zeros(1 << bits if bits else possible, np.int32)
            words = empty(min(rows, (1 << bits) // 2), np.int64)
            found = grouping.factorize_packed(
                table, packing, bits, grouping.FactorSpace(slots, words, block, ids, firsts)
            )
            if found >= 0:
                return FactorIndices(ids, firsts[:found])
    return None


def repetitive_text(column: pl.Series) -> FactorIndices | None:
    """Number text without hashing each line's letters, if it has few values or comes in runs.

    Short texts are their own views, and those from a Parquet dictionary share one. That holds within a chunk.
    """
    if len(column) < MANY_ROWS or column.has_nulls():
        return None
    chunks = column.get_chunks() if len(column) >= MANY_ROWS * column.n_chunks() else [column.rechunk()]
    starts, ids, found = [0, *accumulate(map(len, chunks))], empty(len(column), np.int32), []
    for chunk, start in zip(chunks, starts, strict=False):
        if (firsts := _factorize_roughly(chunk, ids[start : start + len(chunk)])) is None:
            return None
        found.append(firsts)
    firsts = np.concatenate([own + start for own, start in zip(found, starts, strict=False)])
    same = factorize_indices(column.to_frame()[indices(firsts)])
    if len(same.firsts) < len(same.ids) or len(chunks) > 1:
        for start, end, known in zip(starts, starts[1:], accumulate(map(len, found), initial=0), strict=False):
            grouping.look_up(same.ids[known:], ids[start:end], ids[start:end])
    return FactorIndices(ids, firsts[same.firsts])


def _factorize_roughly(text: pl.Series, ids: Ids) -> Ids | None:
    """Equal ids mean equal texts, but not the other way round. Returns each id's first line."""
    if text.is_empty():
        return ids
    firsts = empty(len(text) // 4 + 1, np.int32)
    with key_addresses(text.to_frame()) as table:
        slots = zeros((1 << VIEW_BITS, 4), np.int64)
        if (found := grouping.factorize_views(table[0], VIEW_BITS, slots, ids, firsts[:FEW_VIEWS])) < 0:
            found = hashing.find_runs(table[0], ids, firsts)
    return firsts[:found] if found >= 0 else None


def _factorize_by_hash(frame: pl.DataFrame) -> FactorIndices:
    with key_addresses(frame) as table:
        for seed in count():  # Two rows might share a hash, so every row is checked.
            found = factorize_integers([pl.Series(_hashes(table, frame.height, seed))])
            assert found
            if len(found.firsts) == frame.height or hashing.match_firsts(table, *found):
                return found
    raise AssertionError


def _hashes(table: Ints, rows: int, seed: int) -> Words:
    hashes = empty(rows, np.uint64)
    hashing.hash_rows(table, seed, hashes)
    return hashes


def row_hashes(frame: pl.DataFrame, seed: int = 0) -> Words:
    """A 64-bit hash of each row, the same on any machine."""
    if not frame.height:
        return np.empty(0, np.uint64)
    with key_addresses(frame) as table:
        return _hashes(table, frame.height, seed)


def row_buckets(frame: pl.DataFrame, bits: int, seed: int) -> Ids:
    """The lowest bits of `row_hashes`."""
    buckets = empty(frame.height, np.int32)
    with key_addresses(frame) as table:
        hashing.hash_to_buckets(table, seed, bits, np.empty(BLOCK, np.uint64), buckets)
    return buckets


def looked_up(values: Ids, ids: Ids) -> Ids:
    """`values[ids]`."""
    grouping.look_up(values, ids, out := empty(len(ids), np.int32))
    return out


def starts_by_id(ids: Ids, distinct: int) -> Ints:
    """Where each id's lines would begin, and the last one's end, if they were sorted. The ids are below `distinct`."""
    grouping.count_ids(read_only(ids), starts := zeros(distinct + 1, np.int64))
    return starts


def sort_by_id(ids: Ids, distinct: int) -> Sorted:
    """The lines in order of their ids."""
    starts, order = starts_by_id(ids, distinct), empty(len(ids), np.int32)
    grouping.order_by_id(read_only(ids), starts.copy(), order)
    return Sorted(starts, order)
