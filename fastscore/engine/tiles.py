"""A partition of two long tables that is nearly full is laid out in columns, for the vector kernel."""

import numpy as np
import polars as pl

from fastscore.allocation import empty
from fastscore.buffers import array_addresses, frame_addresses
from fastscore.engine.encoding import Encoder
from fastscore.engine.exchange import Partition
from fastscore.engine.faults import RepeatedKeys
from fastscore.engine.listing import CODE
from fastscore.engine.sink import Sink
from fastscore.engine.wide import Span, score_in_columns
from fastscore.frames import pick
from fastscore.kernels.jit import read_only
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.tiles import UNLISTED, fill_tile
from fastscore.numbering import number_rows
from fastscore.tables.source import MAX_COLUMNS
from fastscore.tables.table import COUNT

MOST_CELLS_PER_LINE = 2  # Of one side's cells, for the lines of both.
LEAST_ROWS = 4 * WIDTH


def score_as_tile(partition: Partition, encoder: Encoder, sink: Sink) -> bool:
    """Score a partition by row, if both sides have lines that fill enough of it. Returns whether they did."""
    plan, sides = sink.plan, [frame for frame in partition if frame is not None and CODE in frame.columns]
    if len(sides) < 2 or plan.groups.width or plan.categories > MAX_COLUMNS:
        return False
    ids, keys = number_rows(pl.concat([pick(frame, plan.columns("map", "time")) for frame in sides], rechunk=True))
    if keys.height < LEAST_ROWS or keys.height * plan.categories > MOST_CELLS_PER_LINE * len(ids):
        return False
    keys, is_listed = encoder.with_labels(keys), np.zeros((2, keys.height), np.uint8)
    tiles = []
    for frame, rows, listed in zip(sides, np.split(ids, [sides[0].height]), is_listed, strict=True):
        # The odd height keeps columns out of each other's cache sets.
        tiles.append(empty((plan.categories, (keys.height + 31) // 32 * 32 + 16), _exact_type(frame.get_column(COUNT))))
        tiles[-1].fill(UNLISTED)
        codes = read_only(frame.get_column(CODE).to_numpy())
        with frame_addresses(pick(frame, [COUNT]), [0]) as counts:
            if (line := fill_tile(rows, codes, counts, array_addresses(tiles[-1].T), listed, np.empty(WIDTH))) >= 0:
                raise RepeatedKeys(keys.slice(rows[line], 1), sink.categories.slice(codes[line], 1))
    for name, lacks in zip(("release_only_rows", "truth_only_rows"), is_listed == 0, strict=True):
        sink.add(name, np.array([lacks.sum()]))
    score_in_columns(keys, [Span(0, keys.height, *(array_addresses(tile.T) for tile in tiles))], sink)
    return True


def _exact_type(counts: pl.Series) -> type:
    if not counts.dtype.is_integer() or counts.has_nulls():
        return np.float64
    numbers = counts.to_numpy()
    return np.float32 if max(-int(numbers.min()), int(numbers.max())) <= 1 << 24 else np.float64
