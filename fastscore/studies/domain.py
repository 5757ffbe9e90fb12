"""A truth in any layout as dense blocks of its whole domain: every map segment, at every time, in every category."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.keywords import TableLike
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.cells import Cells, pair_cells
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.groups import as_stored
from fastscore.engine.plan import Plan
from fastscore.engine.reading import CellReader
from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import KeyTypes, possible_types, stored
from fastscore.results.time_order import in_time_order
from fastscore.runtime.exchange import Keys, Partition
from fastscore.runtime.factorizing import factorize, row_hashes
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.codebook import Codebook
from fastscore.tables.pair import open_sources, pair_sources
from fastscore.tables.records import forgotten_count
from fastscore.tables.screening import screen

BLOCK_CELLS = 1_000_000


class Block(NamedTuple):
    """Some rows of the domain."""

    keys: pl.DataFrame  # Map and time keys, in their stored types, under the engine's names.
    counts: Floats  # Rows × categories.


class Domain:
    """Reads a truth once, and holds it partitioned by map segment."""

    def __init__(self, truth: TableLike, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        columns, reading = settings.columns, settings.reading
        tables = self._tables = pair_sources(open_sources([truth], columns, reading, workspace), columns, reading)
        screen(tables.sides, columns)
        (self.table,), self._pool = tables.sides, pool
        self._maps, self._times = tables.columns("map"), tables.columns("time")
        self._block_cells = min(BLOCK_CELLS, workspace.resources.piece_bytes // 16)
        self._key_types, self._periods, self._lock = (
            dict.fromkeys(self._maps, KeyTypes.ANY),
            Codebook(),
            threading.Lock(),
        )
        reader = CellReader(tables, columns, workspace, status, Keys(self._maps, self._maps))
        reader.read(pool, self._note_keys)
        workspace.check_inputs()
        self.exchange, self._encoder, labels = reader.exchange, reader.encoder, reader.encoder.codebook.labels
        self._plan = Plan.of(tables, settings, pl.DataFrame(height=1), reader.headers, labels.height)
        times = self._periods.labels
        self._time_keys = in_time_order(times) if self._times else pl.DataFrame(height=1)
        self._stored_times, categories = as_stored(self._time_keys), as_stored(labels)
        # Threads number a long table's categories as they meet them, so they are put in order.
        in_order = categories.with_row_index().sort(categories.columns).to_series().to_numpy()
        order = reader.headers[0] if self.table.is_wide else in_order
        self.labels, self.categories, self._places = take(labels, order), take(categories, order), order.argsort()
        error = forgotten_count(self.table) if self.table.layout.kind == "records" else None
        if error and not any(pool.stream(partial(self._has_repeats, read) for read in self.exchange.partitions(pool))):
            raise error

    def _note_keys(self, lists: pl.DataFrame) -> None:
        if self._times:
            self._periods.encode(factorize(pick(lists, self._times)).distinct, 0)
        for key in factorize(pick(lists, self._maps)).distinct:
            key_types = possible_types(key, self._key_types[key.name])
            with self._lock:
                self._key_types[key.name] &= key_types

    def _cells(self, read: Callable[[], Partition]) -> Cells:
        try:
            (cells,) = pair_cells(read(), self._encoder, self._plan, at_once=True)
        except BadCounts:
            raise diagnose.bad_counts(self._tables) from None
        except RepeatedKeys as fault:
            raise diagnose.repeated_keys(self._tables, row_hashes(fault.keys)) or fault from None
        return cells

    def _has_repeats(self, read: Callable[[], Partition]) -> bool:
        return bool(self._cells(read).counts.truth.max() > 1)

    def blocks(self) -> Iterator[Callable[[], Block]]:
        """A maker for each block."""
        tasks = (partial(self._blocks_of, read) for read in self.exchange.partitions(self._pool))
        for _, makers in self._pool.stream(tasks, 1):
            yield from makers

    def _blocks_of(self, read: Callable[[], Partition]) -> tuple[int, Iterator[Callable[[], Block]]]:
        """How many rows a partition's map segments have in the domain, and their blocks."""
        cells = self._cells(read)
        ids, maps = factorize(pick(cells.rows, self._maps))
        maps = (
            pl.DataFrame([stored(key, self._key_types[key.name].dtype) for key in maps])
            .with_row_index()
            .sort(self._maps)
        )
        periods, categories = self._time_keys.height, len(self.labels)
        rows = maps.to_series().to_numpy().argsort()[ids] * periods
        if self._times:
            rows += factorize(pl.concat([self._time_keys, pick(cells.rows, self._times)])).ids[periods:]
        places = rows[cells.counts.row] * categories + self._places[cells.counts.category]
        order = places.argsort()
        places, counts = places[order], cells.counts.truth[order]

        def block(start: int, stop: int) -> Block:
            inside = slice(*places.searchsorted([start * categories, stop * categories]))
            dense = np.bincount(places[inside] - start * categories, counts[inside], (stop - start) * categories)
            if dense.max() >= MAX_TOTAL:
                raise diagnose.bad_counts(self._tables)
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
