"""A partition that is nearly full is laid out in columns, for the vector kernel."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.listing import CELLS, CODE, lists_in
from fastscore.engine.consumers.wide import Span, score_in_columns
from fastscore.engine.faults import RepeatedKeys
from fastscore.engine.sink import Sink
from fastscore.kernels.jit import Bytes, Ids
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.lists import LONG_CELL
from fastscore.kernels.tiles import UNLISTED, fill_from_lines, fill_from_lists
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, frame_addresses
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import concat, pick
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import MAX_COLUMNS

MOST_PLACES_PER_CELL = 2  # Of one side's tile, for the cells that both sides list.
LEAST_ROWS = 4 * WIDTH
MOST_EXACT_IN_FLOAT32 = 1 << 24


def score_as_tile(partition: Partition, encoder: Encoder, sink: Sink) -> bool:
    """Score a partition by row, if its cells fill enough of a tile. Return whether they did."""
    plan = sink.plan
    frames = [frame for frame in partition if frame is not None]
    if len(frames) < 2 or any(plan.summed) or plan.groups.width or plan.categories > MAX_COLUMNS:
        return False
    ids, keys = factorize(concat([pick(frame, plan.columns("map", "time")) for frame in frames]))
    truth, release = _TileSide(frames[0], ids[: frames[0].height]), _TileSide(frames[1], ids[frames[0].height :])
    cells = truth.cell_count() + release.cell_count()
    if keys.height < LEAST_ROWS or keys.height * plan.categories > MOST_PLACES_PER_CELL * cells:
        return False

    keys = encoder.label_books.with_labels(keys)
    truth_tile, is_in_truth = truth.lay_out(keys, sink.categories)
    release_tile, is_in_release = release.lay_out(keys, sink.categories)
    is_truth_only, is_release_only = is_in_release == 0, is_in_truth == 0
    sink.add("truth_only_rows", is_truth_only.sum(keepdims=True))
    sink.add("release_only_rows", is_release_only.sum(keepdims=True))
    sink.note_lone_rows(keys, is_truth_only=is_truth_only, is_release_only=is_release_only)
    span = Span(0, keys.height, array_addresses(truth_tile), array_addresses(release_tile))
    rows = score_in_columns(keys, [span], sink)
    sink.note_highest(0, rows.truth_total, lambda row: truth_tile[row])
    sink.note_highest(1, rows.release_total, lambda row: release_tile[row])
    return True


class _TileSide:
    """One side of a partition, as lists or as lines, and the row of the tile that each of those belongs to."""

    def __init__(self, frame: pl.DataFrame, rows: Ids) -> None:
        self._frame = frame
        self._rows = rows
        self._lists = lists_in(frame) if CELLS in frame.columns else None

    def cell_count(self) -> int:
        """Return about how many cells it lists. Lists are counted by their words."""
        if self._lists is None:
            return self._frame.height
        return int(self._lists.starts[-1] - self._lists.starts[0])

    def lay_out(self, keys: pl.DataFrame, categories: pl.DataFrame) -> tuple[NDArray[np.floating], Bytes]:
        """Return its tile of rows × categories, and whether it lists each row."""
        tile = empty((keys.height, categories.height), np.float32 if self._fits_float32() else np.float64)
        tile.fill(UNLISTED)
        is_listed = np.zeros(keys.height, np.uint8)
        columns = array_addresses(tile)
        if self._lists is None:
            codes = self._frame.get_column(CODE).to_numpy()
            with frame_addresses(pick(self._frame, [COUNT])) as counts:
                repeated_place = fill_from_lines(self._rows, codes, counts, columns, is_listed, np.empty(WIDTH))
        else:
            repeated_place = fill_from_lists(self._rows, self._lists, columns, is_listed)
        if repeated_place >= 0:
            row, code = divmod(repeated_place, categories.height)
            raise RepeatedKeys(keys.slice(row, 1), categories.slice(code, 1))
        return tile, is_listed

    def _fits_float32(self) -> bool:
        """Tell whether a float of four bytes holds every count exactly."""
        if self._lists is not None:
            return bool(self._lists.words.max() < LONG_CELL)
        counts = self._frame.get_column(COUNT)
        if not counts.dtype.is_integer() or counts.has_nulls():
            return False
        numbers = counts.to_numpy()
        return max(-int(numbers.min()), int(numbers.max())) <= MOST_EXACT_IN_FLOAT32
