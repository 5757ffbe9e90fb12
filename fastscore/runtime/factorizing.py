"""Keys as integers: numbering the distinct rows of a frame, and putting lines in order of their numbers."""

from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import columns, factorizing, grouping, hashing, packing
from fastscore.kernels.factorizing import IdTable
from fastscore.kernels.jit import Ids, Ints, Words
from fastscore.kernels.lists import Sorted
from fastscore.kernels.packing import BLOCK
from fastscore.runtime.allocation import copied, empty, scratch, zeros
from fastscore.runtime.buffers import Chunks, comparable, frame_addresses
from fastscore.runtime.frames import column_of, frame_of, take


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
    keys = comparable(frame)
    with Chunks(keys if keys.width > 1 else keys.to_series()) as chunks:
        texts = {}
        for position, code in enumerate(chunks[0, :, columns.TYPE].tolist()):
            if code == columns.TEXT and (numbered := factorize_text(chunks, position)):
                if keys.width == 1:
                    return numbered
                texts[position] = numbered.ids
        if numbered := _factorize_packed(chunks, keys.height):
            return numbered
    shortened = [
        column_of(key.name, texts[position]) if position in texts else key for position, key in enumerate(keys)
    ]
    return _factorize_by_hash(frame_of(shortened))


def _room_for_ids(rows: int, *others: int) -> tuple[IdTable, list[Ints]]:
    """Return a table for the ids of some rows, and other arrays of so many words, all as scratch space."""
    slot_count = 1 << max((2 * (rows + BLOCK)).bit_length(), factorizing.FIRST_BITS)
    wanted = [(length, np.int64) for length in others]
    slots, words, firsts, *rest = scratch((slot_count, np.int32), (rows, np.int64), (rows, np.int32), *wanted)
    return IdTable(slots, words, firsts), rest


def factorize_text(chunks: Ints, position: int) -> FactorIndices | None:
    """Number one column of text, and put its ids in its place among the chunks. Return None if it seldom repeats."""
    rows = chunks.item(-1, 0, columns.FIRST_ROW) + chunks.item(-1, 0, columns.ROWS)
    view_bits = min((rows // 16 + 1).bit_length(), factorizing.MOST_RECENT_BITS)
    table, (recent, texts) = _room_for_ids(rows, 4 << view_bits, 2 * rows)
    ids = empty(rows, np.int32)
    distinct = factorizing.factorize_texts(
        chunks, position, table, factorizing.TextSpace(texts, recent.reshape(-1, 4)), ids
    )
    return FactorIndices(ids, copied(table.firsts[:distinct])) if distinct >= 0 else None


def _factorize_packed(chunks: Ints, rows: int) -> FactorIndices | None:
    """Number rows by packing each into a word. Return None if they overflow it, or have nulls or text."""
    layout = np.empty((chunks.shape[1], packing.LAYOUT_FIELDS), np.int64)
    if packing.plan_layout(chunks, layout) != 1:
        return None
    table, (block,) = _room_for_ids(rows, 2 * (BLOCK + grouping.AHEAD))
    ids = empty(rows, np.int32)
    distinct = factorizing.factorize_packed(chunks, layout, table, block.reshape(2, -1), ids)
    return FactorIndices(ids, copied(table.firsts[:distinct]))


def _factorize_by_hash(frame: pl.DataFrame) -> FactorIndices:
    with frame_addresses(comparable(frame, widens=True)) as table:
        for seed in count():  # Two rows might share a hash, so every row is checked.
            numbered = factorize_indices(column_of("", _hashes(table, frame.height, seed)).to_frame())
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
    with frame_addresses(comparable(frame, widens=True)) as table:
        return _hashes(table, frame.height, seed)


def row_buckets(frame: pl.DataFrame, seed: int) -> Ids:
    """Return which of 256 buckets each row falls in, which is the same on any machine."""
    buckets = empty(frame.height, np.uint8)
    with frame_addresses(comparable(frame, widens=True)) as table:
        hashing.hash_to_buckets(table, seed, np.empty(BLOCK, np.uint32), buckets)
    return buckets.astype(np.int32)


def looked_up(values: Ids, ids: Ids) -> Ids:
    """Return `values[ids]`."""
    out = empty(len(ids), np.int32)
    grouping.look_up(values, ids, out)
    return out


def starts_by_id(ids: Ids, distinct: int) -> Ints:
    """Return where each id's lines would begin if they were sorted, and the last end. The ids are below `distinct`."""
    starts = zeros(distinct + 1, np.int64)
    grouping.count_ids(np.ascontiguousarray(ids), starts)
    return starts


def sort_by_id(ids: Ids, distinct: int) -> Sorted:
    """Put lines in order of their ids, which are below `distinct`."""
    starts = starts_by_id(ids, distinct)
    order = empty(len(ids), np.int32)
    grouping.order_by_id(np.ascontiguousarray(ids), starts.copy(), order)
    return Sorted(starts, order)
