"""A truth in any layout as blocks of its whole domain: every map segment, at every time, in every category."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.keywords import TableLike
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.cells.pairing import Cells, pair_cells
from fastscore.engine.cells.reading import CellReader
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.finishing.checks import KEYWORDS
from fastscore.engine.plan import Plan
from fastscore.guards.evidence import Evidence
from fastscore.guards.records import forgotten_count, refuse_counting_a_table
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import KeyTypes, possible_types, stored
from fastscore.results.time_order import in_time_order
from fastscore.runtime.exchange import Keys, Partition
from fastscore.runtime.factorizing import factorize, factorize_indices, row_hashes
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook, KeyIndex
from fastscore.tables.arranging.pair import open_inputs, pair_inputs
from fastscore.tables.arranging.table import COUNT

BLOCK_CELLS = 1_000_000
SPARSE_ROWS = 65_536


class Block(NamedTuple):
    """Some rows of the domain, and the cells of them that the truth lists."""

    keys: pl.DataFrame  # Map and time keys, in their stored types, under the engine's names.
    places: Ints  # Rising: row × categories + category.
    values: Floats
    categories: int

    @property
    def counts(self) -> Floats:
        """Rows × categories."""
        dense = np.zeros(self.keys.height * self.categories)
        dense[self.places] = self.values
        return dense.reshape(-1, self.categories)


class Domain:
    """Reads a truth once, and holds it partitioned by map segment."""

    def __init__(self, truth: TableLike, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        columns, reading = settings.columns, settings.reading
        tables = pair_inputs(open_inputs([truth], columns, reading, workspace))
        refuse_counting_a_table(tables.sides)
        (self.table,), self._pool, self.tables = tables.sides, pool, tables
        self._maps, self._times = tables.columns("map"), tables.columns("time")
        self._block_cells = min(BLOCK_CELLS, workspace.resources.piece_bytes // 16)
        self._key_types, self._lock = dict.fromkeys(self._maps, KeyTypes.ANY), threading.Lock()
        self._times_met: list[pl.DataFrame] = []
        reader = CellReader(tables, columns, workspace, status, Keys(self._maps, [*self._maps, *self._times]))
        reader.read(pool, self._note_keys)
        workspace.check_inputs()
        self.exchange, self._encoder, labels = reader.exchange, reader.encoder, reader.encoder.codebook.labels
        self._plan = Plan.of(tables, settings, pl.DataFrame(height=1), reader.headers, labels.height)
        self._time_keys = in_time_order(self._distinct_times()) if self._times else pl.DataFrame(height=1)
        self._periods_of = KeyIndex(self._time_keys)
        self._stored_times, categories = as_stored(self._time_keys), as_stored(labels)
        # Threads number a long table's categories as they meet them, so they are put in order.
        in_order = categories.with_row_index().sort(categories.columns).to_series().to_numpy()
        order = reader.headers[0] if self.table.is_wide else in_order
        self.labels, self.categories, self._places = take(labels, order), take(categories, order), order.argsort()
        error = forgotten_count(self.table) if self.table.layout.kind == "records" else None
        if error and not any(pool.stream(partial(self._has_repeats, read) for read in self.exchange.partitions(pool))):
            raise error
        self.warnings = review(Evidence(tables.inputs, tables.sides, KEYWORDS, sums_lines=columns.sum_duplicates))

    def _note_keys(self, lists: pl.DataFrame) -> None:
        if self._times:
            times = factorize(pick(lists, self._times)).distinct
            with self._lock:
                self._times_met.append(times)
                if sum(own.height for own in self._times_met) > 4 * self._times_met[0].height:
                    self._times_met = [self._distinct_times()]
        for key in factorize(pick(lists, self._maps)).distinct:
            key_types = possible_types(key, self._key_types[key.name])
            with self._lock:
                self._key_types[key.name] &= key_types

    def _distinct_times(self) -> pl.DataFrame:
        met, self._times_met = self._times_met, []
        return factorize(pl.concat(met, rechunk=True)).distinct

    def _cells(self, read: Callable[[], Partition]) -> Cells:
        try:
            (cells,) = pair_cells(read(), self._encoder, self._plan, at_once=True)
        except BadCounts:
            raise diagnose.bad_counts(self.tables.sides, self._pool) from None
        except RepeatedKeys as fault:
            raise diagnose.repeated_keys(self.tables, self._pool, row_hashes(fault.keys)) or fault from None
        return cells

    def _has_repeats(self, read: Callable[[], Partition]) -> bool:
        return bool(self._cells(read).counts.truth.max() > 1)

    def blocks(self, *, are_dense: bool = True) -> Iterator[Callable[[], Block]]:
        """A maker for each block. One that is to be made dense has few rows."""
        step = max(self._block_cells // len(self.labels), 1) if are_dense else SPARSE_ROWS

        def tasks() -> Iterator[Callable[[], Iterator[Callable[[], Block]]]]:
            for found in self.exchange.ranges(self._pool):
                yield (
                    partial(self._whole_segments, found, step)
                    if callable(found)
                    else partial(self._in_parts, found, step)
                )

        for makers in self._pool.stream(tasks(), 1):
            yield from makers

    def _segments(self, rows: pl.DataFrame) -> tuple[Ints, pl.DataFrame]:
        """The map segments of some rows, in order and in their stored types, and each row's place among them."""
        ids, maps = factorize(pick(rows, self._maps))
        typed = (
            pl.DataFrame([stored(key, self._key_types[key.name].dtype) for key in maps])
            .with_row_index()
            .sort(self._maps)
        )
        return typed.to_series().to_numpy().argsort()[ids], pick(typed, self._maps)

    def _keys(self, maps: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        segment, period = np.divmod(rows, self._time_keys.height)
        return take(maps, segment).hstack(take(self._stored_times, period).get_columns())

    def _makers(
        self, keys: Callable[[int, int], pl.DataFrame], height: int, rows: Ints, cells: Cells, step: int
    ) -> Iterator[Callable[[], Block]]:
        """For `height` rows, among which those of the cells have these places."""
        categories = len(self.labels)
        places = rows[cells.counts.row] * categories + self._places[cells.counts.category]
        order = places.argsort(kind="stable")
        places, counts = places[order], cells.counts.truth[order]
        if counts.max(initial=0) >= MAX_TOTAL:
            raise diagnose.bad_counts(self.tables.sides, self._pool)

        def block(start: int, stop: int) -> Block:
            inside = slice(*places.searchsorted([start * categories, stop * categories]))
            return Block(keys(start, stop), places[inside] - start * categories, counts[inside], categories)

        return (partial(block, start, min(start + step, height)) for start in range(0, height, step))

    def _whole_segments(self, read: Callable[[], Partition], step: int) -> Iterator[Callable[[], Block]]:
        cells, periods = self._cells(read), self._time_keys.height
        segments, maps = self._segments(cells.rows)
        rows = segments.astype(np.int64) * periods + self._periods_of(cells.rows)
        return self._makers(lambda *span: self._keys(maps, np.arange(*span)), maps.height * periods, rows, cells, step)

    def _in_parts(self, readers: Iterator[Callable[[], Partition]], step: int) -> Iterator[Callable[[], Block]]:
        """Segments too large for one partition: the rows that each part lists, and then those that none does."""
        book, listed = Codebook(), np.zeros((0, self._time_keys.height), np.bool_)
        for cells in map(self._cells, readers):
            (segments, maps), periods = self._segments(cells.rows), self._periods_of(cells.rows)
            codes = book.encode(maps, 0)[segments]
            listed = np.pad(listed, ((0, book.labels.height - len(listed)), (0, 0)))
            listed[codes, periods] = True
            keys = self._keys(maps, segments.astype(np.int64) * listed.shape[1] + periods)
            yield from self._makers(partial(_rows_between, keys), keys.height, np.arange(keys.height), cells, step)
        for start in range(0, listed.size, step):
            if len(absent := start + np.flatnonzero(~listed.ravel()[start : start + step])):
                yield partial(Block, self._keys(book.labels, absent), absent[:0], np.empty(0), len(self.labels))

    def whole(self, what: str, bytes_each: int, memory: int | None, *, is_dense: bool = True) -> Block:
        """The domain as one block, in order of key. It is refused if its cells, or its filled ones, would not fit."""
        blocks, rows, filled, categories = [], 0, 0, len(self.labels)
        for block in self._pool.stream(self.blocks(are_dense=False)):
            blocks.append(block._replace(places=block.places + rows * categories))
            rows, filled = rows + block.keys.height, filled + len(block.places)
            size = None if is_dense else "The truth has too many filled cells"
            check_room(what, rows * categories if is_dense else rows + filled, bytes_each, memory, size)
        keys = pl.concat([block.keys for block in blocks])
        periods = (
            factorize_indices(pl.concat([self._stored_times, pick(keys, self._times)])).ids[-rows:]
            if self._times
            else 0
        )
        order = keys.with_row_index().with_columns(period=periods).sort(*self._maps, "period").to_series().to_numpy()
        moved, places, values = order.argsort() - np.arange(rows), np.empty(filled, np.int64), np.empty(filled)
        # A row's cells stay together, so each block's are put straight into their places.
        lengths = sum(
            (np.bincount(block.places // categories, minlength=rows) for block in blocks), np.zeros(rows, np.int64)
        )
        shifts = (lengths[order].cumsum() - lengths[order])[order.argsort()] - (lengths.cumsum() - lengths)
        first = 0
        while blocks:
            block = blocks.pop(0)
            row = block.places // categories
            at, first = first + np.arange(len(row)) + shifts[row], first + len(row)
            places[at], values[at] = block.places + moved[row] * categories, block.values
        return Block(take(keys, order), places, values, categories)

    def shape(self, whole: Block) -> tuple[int, ...]:
        """Map segments × times × categories."""
        periods = self._time_keys.height
        return whole.keys.height // periods, *[periods] * bool(self._times), whole.categories

    def as_long(self, keys: pl.DataFrame, places: Ints, counts: NDArray[np.number]) -> pl.DataFrame:
        """Some cells of the rows with these keys, under the engine's names."""
        row, category = np.divmod(places, len(self.labels))
        return pl.DataFrame([*take(keys, row), *take(self.categories, category), pl.Series(COUNT, counts)])


def _rows_between(keys: pl.DataFrame, start: int, stop: int) -> pl.DataFrame:
    return keys.slice(start, stop - start)
