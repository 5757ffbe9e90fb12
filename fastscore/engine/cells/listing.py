"""Cells as lists, which is the form that they are paired in.

A cell has two keys: its row and its category. The axis with more keys is the *major* one. A frame of lists has a line
for each major key, with that key and a list of its cells. The other axis is numbered by a codebook, so a cell is only a
code and a count. Groups always go with the major key.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl

from fastscore.kernels import lists
from fastscore.kernels.jit import Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.lists import Lists, Scratch
from fastscore.kernels.sparse import Counts
from fastscore.runtime.allocation import copied, empty, zeros
from fastscore.runtime.buffers import frame_addresses, from_row
from fastscore.runtime.factorizing import Factorized, factorize, looked_up, one_id_a_row, sort_by_id, starts_by_id
from fastscore.runtime.frames import list_column, list_parts, pick, take
from fastscore.tables.arranging.table import COUNT, Role

Axis = Literal["row", "category"]
MAJOR_ROLES: dict[Axis, tuple[Role, ...]] = {"row": ("map", "time"), "category": ("category",)}
MINOR_ROLES: dict[Axis, tuple[Role, ...]] = {"row": ("category",), "category": ("map", "time")}
CELLS, CODE = "cells", "code"
WIDE_CELLS_AT_ONCE = 1_000_000


def list_lines(keys: Factorized, cells: pl.DataFrame) -> pl.DataFrame:
    """Lists from a long table's lines. `cells` has their CODE and COUNT."""
    first_words, starts = empty(cells.height + WIDTH, np.int32), zeros(keys.distinct.height + 2, np.int64)
    with frame_addresses(cells, range(cells.width)) as table:
        if lists.measure_lines(keys.ids, table[:1], table[1:], first_words, starts):
            return keys.distinct.hstack([list_column(CELLS, starts[1:], first_words[: cells.height].view(np.uint32))])
        words = empty(starts[-1], np.uint32)
        lists.place_lines(keys.ids, table[1:], first_words, np.empty(WIDTH), Lists(starts, words))
    return keys.distinct.hstack([list_column(CELLS, starts[:-1], words)])


def list_records(keys: Factorized, codes: Ids, known: int) -> pl.DataFrame:
    """Lists of how many records have each key and code. The codes are below `known`."""
    ids, count = keys.ids, keys.distinct.height
    if (ids[1:] < ids[:-1]).any():
        order = sort_by_id(ids, count).order
        ids, codes = looked_up(ids, order), looked_up(codes, order)
    out = Lists(empty(count + 1, np.int64), empty(min(len(ids), count * known) * lists.MOST_WORDS, np.uint32))
    lists.count_records(ids, codes, np.zeros(known, np.int32), np.empty(known + 1, np.int32), out)
    return keys.distinct.hstack([list_column(CELLS, out.starts, copied(out.words[: out.starts[-1]]))])


def as_lists(frame: pl.DataFrame) -> pl.DataFrame:
    """What was exchanged: lists already, or lines that have a major key, CODE and COUNT."""
    if CELLS in frame.columns:
        return frame
    return list_lines(one_id_a_row(pick(frame, frame.columns[:-2])), pick(frame, [CODE, COUNT]))


def with_each_code(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Some columns of lists or lines, beside the CODE of each of their cells."""
    if CELLS not in frame.columns:
        return pick(frame, [*names, CODE])
    given = Lists(*list_parts(frame.get_column(CELLS)))
    owners, codes = empty((2, len(given.words)), np.int32)
    cells = lists.read_codes(given, owners, codes)
    return pl.DataFrame([*take(pick(frame, names), owners[:cells]), pl.Series(CODE, codes[:cells])])


def list_addresses(keys: pl.DataFrame, table: Ints, codes: Ids) -> pl.DataFrame:
    """Lists from a wide table's rows, given the address and the code of each column."""
    step, found = max(WIDE_CELLS_AT_ONCE // len(codes), 1), []
    block, short = np.empty((len(codes), WIDTH)), np.empty((len(codes), WIDTH), np.int32)
    room = empty(min(step, keys.height) * len(codes) * lists.MOST_WORDS, np.uint32)
    for start in range(0, keys.height, step):
        starts = empty(min(step, keys.height - start) + 1, np.int64)
        lists.list_columns(from_row(table, start), codes, block, short, Lists(starts, room))
        found.append(list_column(CELLS, starts, copied(room[: starts[-1]])))
    return keys.hstack([pl.concat(found)])


def list_rows(frame: pl.DataFrame, codes: Ids) -> pl.DataFrame:
    """Lists from the clean rows of a wide table."""
    first = frame.width - len(codes)
    with frame_addresses(frame, range(first, frame.width)) as table:
        return list_addresses(pick(frame, frame.columns[:first]), table, codes)


def add_up(listed: pl.DataFrame, codes: int, *, has_distinct_keys: bool) -> pl.DataFrame:
    """Add up the cells that have the same keys, so that less is exchanged. Their codes are below `codes`."""
    ids, keys = (one_id_a_row if has_distinct_keys else factorize)(pick(listed, listed.columns[:-1]))
    given = Lists(*list_parts(listed.get_column(CELLS)))
    out = Lists(empty(keys.height + 1, np.int64), empty(len(given.words) * 3 // 2 + 1, np.uint32))
    lists.add_up_lists(given, sort_by_id(ids, keys.height), scratch_for(codes), out)
    return keys.hstack([list_column(CELLS, out.starts, copied(out.words[: out.starts[-1]]))])


def sum_cells(cells: Counts, key_of_row: Ids, keys: int, codes: int) -> Iterator[pl.Series]:
    """Each side's lists, from paired cells in order of row, with the rows of each key added up."""
    starts, rows, scratch = starts_by_id(cells.row, len(key_of_row)), sort_by_id(key_of_row, keys), scratch_for(codes)
    for counts in (cells.truth, cells.release):
        out = Lists(empty(keys + 1, np.int64), empty(min(len(counts), keys * codes) * lists.MOST_WORDS, np.uint32))
        lists.sum_paired(starts, cells.category, counts, rows, scratch, out)
        yield list_column(CELLS, out.starts, copied(out.words[: out.starts[-1]]))


def scratch_for(codes: int) -> Scratch:
    """Working space for one key's cells. Pages that no code touches cost nothing."""
    return Scratch(np.zeros((codes, 2)), np.zeros(codes, np.uint8), np.zeros(codes), np.empty(codes + 1, np.int32))
