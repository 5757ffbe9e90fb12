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

FEW_VIEWS = 2048  # Text with up to so many distinct views is numbered by those, without reading its letters.
VIEW_BITS = 13  # Their table has 2 to this power of slots.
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
    if len(firsts) == frame.height:
        return Factorized(ids, frame)
    return Factorized(ids, take(frame, firsts, compacts_text=True))


def one_id_a_row(frame: pl.DataFrame) -> Factorized:
    """Give each row a number of its own, for uses in which it does no harm if equal rows get two."""
    return Factorized(np.arange(frame.height, dtype=np.int32), frame)


def factorize_indices(frame: pl.DataFrame) -> FactorIndices:
    """Number a frame's distinct rows as `factorize` does, but only say where each one first appears.

    Each column becomes an integer, and those are packed into a word. Where that fails, the rows are hashed.
    """
    if not frame.width or not frame.height:
        return FactorIndices(zeros(frame.height, np.int32), np.zeros(min(frame.height, 1), np.int32))
    columns = frame.get_columns()
    for position, column in enumerate(columns):
        if column.dtype == pl.String and (numbered := repetitive_text(column)):
            if frame.width == 1:
                return numbered
            columns[position] = pl.Series(column.name, numbered.ids)
    return factorize_integers(columns) or _factorize_by_hash(pl.DataFrame(columns))


def packing_of(table: Ints, rows: int) -> Packing | None:
    """Work out how some integer columns fit in a word. Return None if they do not."""
    ranges = np.empty((2, len(table)), np.int64)
    find_ranges(table, rows, np.empty(BLOCK, np.int64), ranges)
    widths = ((highest - lowest).bit_length() for lowest, highest in ranges.T.tolist())
    shifts = [0, *accumulate(widths)]
    return Packing(ranges[0], np.array(shifts)) if shifts[-1] <= 64 else None


def factorize_integers(columns: list[pl.Series]) -> FactorIndices | None:
    """Number rows by packing each into a word. Return None if they overflow it, or have nulls or no fixed width."""
    rows = len(columns[0])
    block = np.zeros((2, BLOCK + grouping.AHEAD), np.int64)
    with integer_addresses(columns[::-1]) as table:  # The first column is the likeliest to be in order.
        if table is None or (packing := packing_of(table, rows)) is None:
            return None
        ids = empty(rows, np.int32)
        firsts = empty(rows, np.int32)
        possible_words = 1 << int(packing.shifts[-1])
        if possible_words <= PLACES_PER_ROW * max(rows, 256):
            bits_to_try = [0]  # No hashing: every possible word has a slot.
        else:
            enough_bits = max(2 * rows - 1, 1).bit_length()
            bits_to_try = [*(bits for bits in TABLE_BITS if bits < enough_bits - 1), enough_bits]
        for bits in bits_to_try:
            slots = zeros(1 << bits if bits else possible_words, np.int32)
            words = empty(min(rows, (1 << bits) // 2), np.int64)
            space = grouping.FactorSpace(slots, words, block, ids, firsts)
            distinct = grouping.factorize_packed(table, packing, bits, space)
            if distinct >= 0:  # Otherwise the table was too small.
                return FactorIndices(ids, firsts[:distinct])
    return None


def repetitive_text(column: pl.Series) -> FactorIndices | None:
    """Number text without hashing each line's letters. Return None unless it has few values or comes in runs.

    Short texts are their own views, and those from a Parquet dictionary share one. That holds within a chunk, so each
    chunk is numbered roughly by its views, and then the first lines of all the rough ids are numbered exactly.
    """
    if len(column) < MANY_ROWS or column.has_nulls():
        return None
    chunks = column.get_chunks() if len(column) >= MANY_ROWS * column.n_chunks() else [column.rechunk()]
    starts = [0, *accumulate(map(len, chunks))]
    ids = empty(len(column), np.int32)
    firsts_by_chunk = []
    for chunk, start in zip(chunks, starts, strict=False):
        firsts_in_chunk = _factorize_roughly(chunk, ids[start : start + len(chunk)])
        if firsts_in_chunk is None:
            return None
        firsts_by_chunk.append(firsts_in_chunk)

    rough_firsts = np.concatenate([firsts + start for firsts, start in zip(firsts_by_chunk, starts, strict=False)])
    exact = factorize_indices(column.to_frame()[indices(rough_firsts)])
    if len(exact.firsts) < len(exact.ids) or len(chunks) > 1:
        rough_ids_before = accumulate(map(len, firsts_by_chunk), initial=0)
        for start, end, before in zip(starts, starts[1:], rough_ids_before, strict=False):
            grouping.look_up(exact.ids[before:], ids[start:end], ids[start:end])
    return FactorIndices(ids, rough_firsts[exact.firsts])


def _factorize_roughly(text: pl.Series, ids: Ids) -> Ids | None:
    """Fill in ids that are equal only for equal texts, and return each id's first line, or None if they are many."""
    if text.is_empty():
        return ids
    firsts = empty(len(text) // 4 + 1, np.int32)
    with key_addresses(text.to_frame()) as table:
        slots = zeros((1 << VIEW_BITS, 4), np.int64)
        distinct = grouping.factorize_views(table[0], VIEW_BITS, slots, ids, firsts[:FEW_VIEWS])
        if distinct < 0:
            distinct = hashing.find_runs(table[0], ids, firsts)
    return firsts[:distinct] if distinct >= 0 else None


def _factorize_by_hash(frame: pl.DataFrame) -> FactorIndices:
    with key_addresses(frame) as table:
        for seed in count():  # Two rows might share a hash, so every row is checked.
            numbered = factorize_integers([pl.Series(_hashes(table, frame.height, seed))])
            assert numbered
            if len(numbered.firsts) == frame.height or hashing.match_firsts(table, *numbered):
                return numbered
    raise AssertionError


def _hashes(table: Ints, rows: int, seed: int) -> Words:
    hashes = empty(rows, np.uint64)
    hashing.hash_rows(table, seed, hashes)
    return hashes


def row_hashes(frame: pl.DataFrame, seed: int = 0) -> Words:
    """Return a 64-bit hash of each row, which is the same on any machine."""
    if not frame.height:
        return np.empty(0, np.uint64)
    with key_addresses(frame) as table:
        return _hashes(table, frame.height, seed)


def row_buckets(frame: pl.DataFrame, bits: int, seed: int) -> Ids:
    """Return the lowest bits of each row's hash, as `row_hashes` gives it."""
    buckets = empty(frame.height, np.int32)
    with key_addresses(frame) as table:
        hashing.hash_to_buckets(table, seed, bits, np.empty(BLOCK, np.uint64), buckets)
    return buckets


def looked_up(values: Ids, ids: Ids) -> Ids:
    """Return `values[ids]`."""
    out = empty(len(ids), np.int32)
    grouping.look_up(values, ids, out)
    return out


def starts_by_id(ids: Ids, distinct: int) -> Ints:
    """Return where each id's lines would begin if they were sorted, and the last end. The ids are below `distinct`."""
    starts = zeros(distinct + 1, np.int64)
    grouping.count_ids(read_only(ids), starts)
    return starts


def sort_by_id(ids: Ids, distinct: int) -> Sorted:
    """Put lines in order of their ids, which are below `distinct`."""
    starts = starts_by_id(ids, distinct)
    order = empty(len(ids), np.int32)
    grouping.order_by_id(read_only(ids), starts.copy(), order)
    return Sorted(starts, order)
