"""Cells as lists, which is the form that they are paired in.

A cell has two keys: its row and its category. The axis with more keys is the *major* one. A frame of lists has a line
for each major key, with that key and a list of its cells. The other axis is numbered by a codebook, so a cell is only a
code and a count. Groups always go with the major key.
"""

from typing import Literal

import numpy as np
import polars as pl

from fastscore.kernels import lists
from fastscore.kernels.jit import Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.lists import KeyScratch, Lists
from fastscore.runtime.allocation import copied, empty, zeros
from fastscore.runtime.buffers import Chunks, frame_addresses, from_row
from fastscore.runtime.factorizing import Factorized, factorize, looked_up, one_id_a_row, sort_by_id
from fastscore.runtime.frames import column_of, concat, list_column, list_parts, pick, take
from fastscore.tables.arranging.table import COUNT, Role

Axis = Literal["row", "category"]
MAJOR_ROLES: dict[Axis, tuple[Role, ...]] = {"row": ("map", "time"), "category": ("category",)}
MINOR_ROLES: dict[Axis, tuple[Role, ...]] = {"row": ("category",), "category": ("map", "time")}
CELLS = "cells"  # The last column of a frame of lists.
CODE = "code"  # In a frame of lines, each cell's place on the minor axis.
WIDE_CELLS_AT_ONCE = 1_000_000


def lists_in(frame: pl.DataFrame) -> Lists:
    """Return a frame's lists as kernels read them."""
    return Lists(*list_parts(frame.get_column(CELLS)))


def _room_for(list_count: int, word_count: int) -> Lists:
    return Lists(empty(list_count + 1, np.int64), empty(word_count, np.uint32))


def _as_column(filled: Lists) -> pl.Series:
    """Return the lists that a kernel has written. The words are copied, so that the room left over can go."""
    return list_column(CELLS, filled.starts, copied(filled.words[: filled.starts[-1]]))


def list_lines(keys: Factorized, cells: pl.DataFrame) -> pl.DataFrame:
    """Make lists from a long table's lines. `cells` has their CODE and COUNT."""
    first_words = empty(cells.height + WIDTH, np.int32)
    starts = zeros(keys.distinct.height + 2, np.int64)
    with frame_addresses(cells) as addresses:
        codes, counts = addresses[:1], addresses[1:]
        are_lists_already = lists.measure_lines(keys.ids, codes, counts, first_words, starts)
        if are_lists_already:  # The lines are in order of key, and each cell takes one word.
            return keys.distinct.hstack([list_column(CELLS, starts[1:], first_words[: cells.height].view(np.uint32))])
        words = empty(starts[-1], np.uint32)
        lists.place_lines(keys.ids, counts, first_words, np.empty(WIDTH), Lists(starts, words))
    return keys.distinct.hstack([list_column(CELLS, starts[:-1], words)])


def list_records(keys: Factorized, codes: Ids, code_count: int) -> pl.DataFrame:
    """Make lists of how many records have each key and code. The codes are below `code_count`."""
    ids, key_count = keys.ids, keys.distinct.height
    if (ids[1:] < ids[:-1]).any():
        order = sort_by_id(ids, key_count).order
        ids, codes = looked_up(ids, order), looked_up(codes, order)
    most_cells = min(len(ids), key_count * code_count)
    counted = _room_for(key_count, most_cells * lists.MOST_WORDS)
    lists.count_records(ids, codes, np.zeros(code_count, np.int32), np.empty(code_count + 1, np.int32), counted)
    return keys.distinct.hstack([_as_column(counted)])


def joined_lists(frames: list[pl.DataFrame]) -> Lists:
    """Return the lists of some frames from the exchange, end to end.

    A frame has lists already, or lines with a major key, CODE and COUNT. Each of those becomes a list of one cell.
    """
    if not any(CELLS in frame.columns for frame in frames):
        return _list_each_line(concat([pick(frame, [CODE, COUNT]) for frame in frames]))
    columns = [
        frame.get_column(CELLS) if CELLS in frame.columns else _as_column(joined_lists([frame])) for frame in frames
    ]
    return lists_in(concat([column.to_frame() for column in columns]))


def _list_each_line(cells: pl.DataFrame) -> Lists:
    listed = _room_for(cells.height, cells.height * lists.MOST_WORDS)
    with Chunks(cells) as chunks:
        lists.list_each_line(chunks, np.empty(2 * WIDTH), listed)
    return listed


def with_each_code(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Return a line for each cell of some lists or lines, with the named columns and its CODE."""
    if CELLS not in frame.columns:
        return pick(frame, [*names, CODE])
    given = lists_in(frame)
    list_of_cell, codes = empty((2, len(given.words)), np.int32)
    cell_count = lists.read_codes(given, list_of_cell, codes)
    return pl.DataFrame([*take(pick(frame, names), list_of_cell[:cell_count]), column_of(CODE, codes[:cell_count])])


def list_addresses(keys: pl.DataFrame, addresses: Ints, codes: Ids) -> pl.DataFrame:
    """Make lists from a wide table's rows, given the address and the code of each column."""
    step = max(WIDE_CELLS_AT_ONCE // len(codes), 1)
    block, short_block = np.empty((len(codes), WIDTH)), np.empty((len(codes), WIDTH), np.int32)
    words = empty(min(step, keys.height) * len(codes) * lists.MOST_WORDS, np.uint32)  # Every step reuses them.
    chunks = []
    for start in range(0, keys.height, step):
        listed = Lists(empty(min(step, keys.height - start) + 1, np.int64), words)
        lists.list_columns(from_row(addresses, start), codes, block, short_block, listed)
        chunks.append(_as_column(listed))
    return keys.hstack([pl.concat(chunks)])


def list_rows(frame: pl.DataFrame, codes: Ids) -> pl.DataFrame:
    """Make lists from the clean rows of a wide table, whose columns of counts have these codes."""
    key_width = frame.width - len(codes)
    with frame_addresses(frame, range(key_width, frame.width)) as addresses:
        return list_addresses(pick(frame, frame.columns[:key_width]), addresses, codes)


def add_up(listed: pl.DataFrame, code_count: int, *, has_distinct_keys: bool) -> pl.DataFrame:
    """Add up the cells that have the same keys, so that less is exchanged. Their codes are below `code_count`."""
    major_keys = pick(listed, listed.columns[:-1])
    ids, keys = one_id_a_row(major_keys) if has_distinct_keys else factorize(major_keys)
    given = lists_in(listed)
    summed = _room_for(keys.height, len(given.words) * 3 // 2 + 1)  # The sum of two short cells may be a long one.
    lists.add_up_lists(given, sort_by_id(ids, keys.height), scratch_for(code_count), summed)
    return keys.hstack([_as_column(summed)])


def scratch_for(code_count: int) -> KeyScratch:
    """Return working space for one key's cells. Pages that no code touches cost nothing."""
    return KeyScratch(
        np.zeros((code_count, 2)),
        np.zeros(code_count, np.uint8),
        np.zeros(code_count),
        np.empty(code_count + 1, np.int32),
    )
