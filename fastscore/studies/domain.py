"""A truth in any layout as dense blocks of its whole domain: every map segment, at every time, in every category."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine import diagnose
from fastscore.engine.batches import condense
from fastscore.engine.exchange import Exchange, Partition
from fastscore.engine.faults import BadCounts
from fastscore.engine.groups import as_stored
from fastscore.engine.long import as_cells
from fastscore.engine.pool import Pool
from fastscore.engine.summing import ready_to_sum
from fastscore.frames import number_rows, pick, row_hashes, take
from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import Fits, fits_of, stored
from fastscore.settings import Columns
from fastscore.status import Status
from fastscore.tables.categories import split_parts
from fastscore.tables.pair import Tables
from fastscore.tables.source import Piece
from fastscore.tables.table import CATEGORY, COUNT
from fastscore.workspace import Workspace

BLOCK_CELLS = 1_000_000


class Block(NamedTuple):
    """Some rows of the domain."""

    keys: pl.DataFrame  # Map and time keys, in their stored types, under the engine's names.
    counts: Floats  # Rows × categories.


class Domain:
    """Reads a truth once, and holds it partitioned by map segment."""

    def __init__(self, tables: Tables, columns: Columns, workspace: Workspace, pool: Pool, status: Status) -> None:
        (self.table,) = tables.sides
        self.tables, self._columns, self._pool = tables, columns, pool
        self._maps, self._times = tables.columns("map"), tables.columns("time")
        piece_bytes = workspace.resources.piece_bytes
        self._block_cells = min(BLOCK_CELLS, piece_bytes // 16)
        self.exchange = Exchange(workspace, workspace.for_counts, self._maps, self._maps, piece_bytes // 8)
        self._fits, times = dict.fromkeys(self._maps, Fits.ANY), list[pl.DataFrame]()
        try:
            for found, fits in pool.stream(
                partial(self._read, piece, status) for piece in self.table.raw_pieces(piece_bytes)
            ):
                times = [number_rows(pl.concat([*times, found])).distinct] if self._times else [pl.DataFrame(height=1)]
                self._fits = {name: self._fits[name] & fits[name] for name in fits}
        except BadCounts:
            raise diagnose.bad_counts(tables) from None
        self._time_keys = times[0].sort(as_stored(times[0]).get_columns()) if self._times else times[0]
        self._stored_times = as_stored(self._time_keys)
        (self._headers,) = tables.encode_headers()
        labels = tables.codebook.labels()
        parts = split_parts(labels, max(len(columns.category), 1))
        self.categories = as_stored(pl.DataFrame({str(at): part for at, part in enumerate(parts)}))
        # Threads number a long table's categories as they meet them, so they are put in order.
        in_order = self.categories.with_row_index().sort(self.categories.columns).to_series().to_numpy()
        order = np.array(self._headers) if self.table.is_wide else in_order
        self.labels, self.categories, self._places = labels.gather(order), take(self.categories, order), order.argsort()
        error = diagnose.forgotten_count(self.table) if self.table.layout.kind == "records" else None
        if error and not any(pool.stream(partial(self._has_repeats, read) for read in self.exchange.partitions(pool))):
            raise error

    def _read(self, piece: Piece, status: Status) -> tuple[pl.DataFrame, dict[str, Fits]]:
        frame, keys = self.table.read(piece, self.tables.codebook), [*self._maps, *self._times]
        status.count, status.done = status.count + frame.height, status.done + piece.share
        if self.table.layout.counts and frame.height:
            ready_to_sum(frame, [name for name in frame.columns if name in (*keys, CATEGORY)], side=0)
        self.exchange.add(condense(frame, self.table.layout.kind, 0, keys, sum_duplicates=self._columns.sum_duplicates))
        maps = number_rows(pick(frame, self._maps)).distinct
        return number_rows(pick(frame, self._times)).distinct, {key.name: fits_of(key) for key in maps}

    def _has_repeats(self, read: Callable[[], Partition]) -> bool:
        frame = read()[0]
        assert frame is not None
        cells = number_rows(frame.drop(COUNT)).distinct.height
        return bool(frame.get_column(COUNT).sum() > cells)

    def blocks(self) -> Iterator[Callable[[], Block]]:
        """A maker for each block."""
        tasks = (partial(self._blocks_of, read) for read in self.exchange.partitions(self._pool))
        for _, makers in self._pool.stream(tasks, 1):
            yield from makers

    def _blocks_of(self, read: Callable[[], Partition]) -> tuple[int, Iterator[Callable[[], Block]]]:
        """How many rows a partition's map segments have in the domain, and their blocks."""
        frame, keys = read()[0], [*self._maps, *self._times]
        assert frame is not None
        cells = as_cells(frame, self._headers, keys) if self.table.is_wide else frame
        ids, maps = number_rows(pick(cells, self._maps))
        maps = pl.DataFrame([stored(key, self._fits[key.name].dtype) for key in maps]).with_row_index().sort(self._maps)
        periods, categories = self._time_keys.height, len(self.labels)
        rows = maps.to_series().to_numpy().argsort()[ids] * periods
        if self._times:
            rows += number_rows(pl.concat([self._time_keys, pick(cells, self._times)])).ids[periods:]
        places = rows * categories + self._places[cells.get_column(CATEGORY).to_numpy()]
        order = places.argsort()
        places, counts = places[order], np.nan_to_num(cells.get_column(COUNT).cast(pl.Float64).to_numpy())[order]
        repeated = order[1:][np.diff(places) == 0]
        if len(repeated) and self.table.layout.kind != "records" and not self._columns.sum_duplicates:
            raise diagnose.repeated_keys(self.tables, row_hashes(take(pick(cells, keys), repeated[:1]))) or BadCounts

        def block(start: int, stop: int) -> Block:
            inside = slice(*places.searchsorted([start * categories, stop * categories]))
            dense = np.bincount(places[inside] - start * categories, counts[inside], (stop - start) * categories)
            if dense.max() >= MAX_TOTAL:
                raise diagnose.bad_counts(self.tables)
            segment, period = np.divmod(np.arange(start, stop), periods)
            keys = take(pick(maps, self._maps), segment).hstack(take(self._stored_times, period).get_columns())
            return Block(keys, dense.astype(np.float64, copy=False).reshape(-1, categories))

        height, step = maps.height * periods, max(self._block_cells // categories, 1)
        return height, (partial(block, start, min(start + step, height)) for start in range(0, height, step))

    def whole(self, what: str, bytes_each: int) -> tuple[Block, tuple[int, ...]]:
        """The domain as one block in order of key, and its shape as map segments × times × categories."""
        makers: list[Callable[[], Block]] = []
        rows = 0
        for read in self.exchange.partitions(self._pool):
            height, more = self._blocks_of(read)
            rows += height
            check_room(what, rows * len(self.labels), bytes_each)
            makers += more
        blocks = list(self._pool.stream(makers))
        keys = pl.concat([block.keys for block in blocks]).with_row_index().sort(self._maps, maintain_order=True)
        counts = np.concatenate([block.counts for block in blocks])[keys.to_series().to_numpy()]
        periods = [self._time_keys.height] * bool(self._times)
        return Block(keys.drop("index"), counts), (rows // self._time_keys.height, *periods, len(self.labels))
