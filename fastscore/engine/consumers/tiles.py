"""A partition that is nearly full is laid out in columns, for the vector kernel."""

import numpy as np
import polars as pl

from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.listing import CELLS, CODE
from fastscore.engine.consumers.wide import Span, score_in_columns
from fastscore.engine.faults import RepeatedKeys
from fastscore.engine.sink import Sink
from fastscore.kernels.jit import Bytes, Ids, Ints, read_only
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.lists import LONG_CELL, Lists
from fastscore.kernels.tiles import UNLISTED, fill_from_lines, fill_from_lists
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, frame_addresses
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import list_parts, pick
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import MAX_COLUMNS

MOST_PLACES_PER_CELL = 2  # Of one side's tile, for the cells that both sides list.
LEAST_ROWS = 4 * WIDTH


def score_as_tile(partition: Partition, encoder: Encoder, sink: Sink) -> bool:
    """Score a partition by row, if its cells fill enough of it. Returns whether they did."""
    plan, sides = sink.plan, [frame for frame in partition if frame is not None]
    if len(sides) < 2 or any(plan.summed) or plan.groups.width or plan.categories > MAX_COLUMNS:
        return False
    ids, keys = factorize(pl.concat([pick(frame, plan.columns("map", "time")) for frame in sides], rechunk=True))
    lists = [Lists(*list_parts(frame.get_column(CELLS))) if CELLS in frame.columns else None for frame in sides]
    cells = sum(
        own.starts[-1] - own.starts[0] if own else frame.height for own, frame in zip(lists, sides, strict=True)
    )
    if keys.height < LEAST_ROWS or keys.height * plan.categories > MOST_PLACES_PER_CELL * cells:
        return False
    keys, is_listed, tiles = encoder.with_labels(keys), np.zeros((2, keys.height), np.uint8), []
    for frame, own, rows, listed in zip(sides, lists, np.split(ids, [sides[0].height]), is_listed, strict=True):
        tiles.append(empty((keys.height, plan.categories), np.float32 if _is_short(frame, own) else np.float64))
        tiles[-1].fill(UNLISTED)
        if (repeated := _fill(array_addresses(tiles[-1]), frame, own, rows, listed)) >= 0:
            row, code = divmod(repeated, plan.categories)
            raise RepeatedKeys(keys.slice(row, 1), sink.categories.slice(code, 1))
    for name, lacks in zip(("release_only_rows", "truth_only_rows"), is_listed == 0, strict=True):
        sink.add(name, np.array([lacks.sum()]))
    sink.note_lone_rows(keys, is_truth_only=is_listed[1] == 0, is_release_only=is_listed[0] == 0)
    scored = score_in_columns(keys, [Span(0, keys.height, *map(array_addresses, tiles))], sink)
    sink.note_highest(0, scored.truth_total, tiles[0].__getitem__)
    sink.note_highest(1, scored.release_total, tiles[1].__getitem__)
    return True


def _is_short(frame: pl.DataFrame, lists: Lists | None) -> bool:
    """Whether a float of four bytes holds every count exactly."""
    if lists:
        return bool(lists.words.max() < LONG_CELL)
    counts = frame.get_column(COUNT)
    if not counts.dtype.is_integer() or counts.has_nulls():
        return False
    numbers = counts.to_numpy()
    return max(-int(numbers.min()), int(numbers.max())) <= 1 << 24


def _fill(tile: Ints, frame: pl.DataFrame, lists: Lists | None, rows: Ids, is_listed: Bytes) -> int:
    if lists:
        return fill_from_lists(rows, lists, tile, is_listed)
    with frame_addresses(pick(frame, [COUNT]), [0]) as counts:
        codes = read_only(frame.get_column(CODE).to_numpy())
        return fill_from_lines(rows, codes, counts, tile, is_listed, np.empty(WIDTH))
