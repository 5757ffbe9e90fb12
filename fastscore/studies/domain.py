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

BLOCK_CELLS = 1_000_000  # The most cells in a block that is to be made dense.
SPARSE_ROWS = 65_536  # The most rows in any other block.


class Block(NamedTuple):
    """Some rows of the domain, and the cells of them that the truth lists."""

    keys: pl.DataFrame  # Map and time keys, in their stored types, under the engine's names.
    places: Ints  # Of the listed cells, in rising order. A cell's place is row × categories + category.
    values: Floats
    categories: int

    @property
    def counts(self) -> Floats:
        """The counts as a dense array of rows × categories."""
        dense = np.zeros(self.keys.height * self.categories)
        dense[self.places] = self.values
        return dense.reshape(-1, self.categories)


# Partitions and blocks are handed out as functions, so that the thread that uses one also does the work of making it.
PartitionReader = Callable[[], Partition]
BlockMaker = Callable[[], Block]


class Domain:
    """A truth that has been read once, and is held partitioned by map segment."""

    def __init__(self, truth: TableLike, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        columns = settings.columns
        tables = pair_inputs(open_inputs([truth], columns, settings.reading, workspace))
        refuse_counting_a_table(tables.sides)
        self.tables = tables
        (self.table,) = tables.sides
        self._pool = pool
        self._map_columns = tables.columns("map")
        self._time_columns = tables.columns("time")
        self._block_cells = min(BLOCK_CELLS, workspace.resources.piece_bytes // 16)

        # The threads that read fill these in, through `_note_keys`.
        self._lock = threading.Lock()
        self._key_types = dict.fromkeys(self._map_columns, KeyTypes.ANY)
        self._times_met: list[pl.DataFrame] = []
        partition_keys = Keys(self._map_columns, [*self._map_columns, *self._time_columns])
        reader = CellReader(tables, columns, workspace, status, partition_keys)
        reader.read(pool, self._note_keys)
        workspace.check_inputs()
        self.exchange = reader.exchange
        self._encoder = reader.encoder
        labels = reader.encoder.codebook.labels
        self._plan = Plan.of(tables, settings, pl.DataFrame(height=1), reader.headers, labels.height)

        # Without time keys there is one period, which has no columns.
        periods = in_time_order(self._take_distinct_times()) if self._time_columns else pl.DataFrame(height=1)
        self._period_count = periods.height
        self._periods_of = KeyIndex(periods)
        self._stored_times = as_stored(periods)

        # Threads number a long table's categories as they meet them, so they are put in order.
        categories = as_stored(labels)
        order = reader.headers[0] if self.table.is_wide else _sorting_order(categories, categories.columns)
        self.labels = take(labels, order)  # As canonical text.
        self.categories = take(categories, order)  # In their stored types.
        self._category_of_code = order.argsort()

        if self.table.layout.kind == "records":
            self._refuse_forgotten_count()
        self.warnings = review(Evidence(tables.inputs, tables.sides, KEYWORDS, sums_lines=columns.sum_duplicates))

    def _note_keys(self, lines: pl.DataFrame) -> None:
        """Note the periods of some lines, and the types in which their map keys could be stored."""
        if self._time_columns:
            times = factorize(pick(lines, self._time_columns)).distinct
            with self._lock:
                self._times_met.append(times)
                # Most pieces bring the same periods, so the repeats are dropped now and then.
                if sum(frame.height for frame in self._times_met) > 4 * self._times_met[0].height:
                    self._times_met = [self._take_distinct_times()]
        for key in factorize(pick(lines, self._map_columns)).distinct:
            key_types = possible_types(key, self._key_types[key.name])
            with self._lock:
                self._key_types[key.name] &= key_types

    def _take_distinct_times(self) -> pl.DataFrame:
        """Return the periods that were met so far, each once, and forget them."""
        times = pl.concat(self._times_met, rechunk=True)
        self._times_met = []
        return factorize(times).distinct

    def _refuse_forgotten_count(self) -> None:
        """Refuse records that seem to have a column of counts, unless some cell has several of them."""
        error = forgotten_count(self.table)
        if not error:
            return
        searches = (partial(self._has_repeats, read) for read in self.exchange.partitions(self._pool))
        if not any(self._pool.stream(searches)):
            raise error

    def _has_repeats(self, read: PartitionReader) -> bool:
        return bool(self._read_cells(read).counts.truth.max() > 1)

    def _read_cells(self, read: PartitionReader) -> Cells:
        """Read a partition's cells. If they have a fault, raise an error that says where it is."""
        try:
            (cells,) = pair_cells(read(), self._encoder, self._plan, at_once=True)
        except BadCounts:
            raise diagnose.bad_counts(self.tables.sides, self._pool) from None
        except RepeatedKeys as fault:
            raise diagnose.repeated_keys(self.tables, self._pool, row_hashes(fault.keys)) or fault from None
        return cells

    def blocks(self, *, are_dense: bool = True) -> Iterator[BlockMaker]:
        """Yield a function that makes each block of the domain. Blocks that are to be made dense have few rows."""
        block_rows = max(self._block_cells // len(self.labels), 1) if are_dense else SPARSE_ROWS

        def tasks() -> Iterator[Callable[[], Iterator[BlockMaker]]]:
            for reader_or_readers in self.exchange.ranges(self._pool):
                if callable(reader_or_readers):
                    yield partial(self._blocks_of_whole_segments, reader_or_readers, block_rows)
                else:
                    yield partial(self._blocks_of_split_segments, reader_or_readers, block_rows)

        for makers in self._pool.stream(tasks(), 1):
            yield from makers

    def _blocks_of_whole_segments(self, read: PartitionReader, block_rows: int) -> Iterator[BlockMaker]:
        """Cut a partition into blocks. It holds all the cells of its segments, each of which gets every period."""
        cells = self._read_cells(read)
        segment_of_row, segments = self._segments_of(cells.rows)
        positions = segment_of_row.astype(np.int64) * self._period_count + self._periods_of(cells.rows)

        def keys_between(start: int, stop: int) -> pl.DataFrame:
            return self._keys_at(segments, np.arange(start, stop))

        return self._cut_into_blocks(cells, positions, segments.height * self._period_count, keys_between, block_rows)

    def _blocks_of_split_segments(self, readers: Iterator[PartitionReader], block_rows: int) -> Iterator[BlockMaker]:
        """Cut segments that are too large for one partition into blocks.

        The rows that each part lists come first, and then those that none does.
        """
        all_segments = Codebook()
        is_listed = np.zeros((0, self._period_count), np.bool_)  # Segments × periods.
        for read in readers:
            cells = self._read_cells(read)
            segment_of_row, segments = self._segments_of(cells.rows)
            period_of_row = self._periods_of(cells.rows)
            segment_codes = all_segments.encode(segments, 0)
            is_listed = np.pad(is_listed, ((0, all_segments.labels.height - len(is_listed)), (0, 0)))
            is_listed[segment_codes[segment_of_row], period_of_row] = True
            keys = self._keys_at(segments, segment_of_row.astype(np.int64) * self._period_count + period_of_row)
            keys_between = partial(_rows_between, keys)
            yield from self._cut_into_blocks(cells, np.arange(keys.height), keys.height, keys_between, block_rows)

        for start in range(0, is_listed.size, block_rows):
            absent = start + np.flatnonzero(~is_listed.ravel()[start : start + block_rows])
            if len(absent):
                keys = self._keys_at(all_segments.labels, absent)
                yield partial(
                    Block, keys, places=np.empty(0, np.int64), values=np.empty(0), categories=len(self.labels)
                )

    def _segments_of(self, rows: pl.DataFrame) -> tuple[Ints, pl.DataFrame]:
        """Return the number of each row's map segment, and those segments, in order and in their stored types."""
        ids, distinct = factorize(pick(rows, self._map_columns))
        typed = pl.DataFrame([stored(key, self._key_types[key.name].dtype) for key in distinct])
        in_order = typed.with_row_index().sort(self._map_columns)
        number_of_id = in_order.to_series().to_numpy().argsort()
        return number_of_id[ids], pick(in_order, self._map_columns)

    def _keys_at(self, segments: pl.DataFrame, positions: Ints) -> pl.DataFrame:
        """Return the map and time keys at some positions in the grid of `segments` × periods."""
        segment, period = np.divmod(positions, self._period_count)
        return take(segments, segment).hstack(take(self._stored_times, period).get_columns())

    def _cut_into_blocks(
        self,
        cells: Cells,
        positions: Ints,
        row_count: int,
        keys_between: Callable[[int, int], pl.DataFrame],
        block_rows: int,
    ) -> Iterator[BlockMaker]:
        """Cut `row_count` rows of the domain into blocks. `positions` says where the rows of `cells` are among them."""
        categories = len(self.labels)
        places = positions[cells.counts.row] * categories + self._category_of_code[cells.counts.category]
        order = places.argsort(kind="stable")
        places, counts = places[order], cells.counts.truth[order]
        if counts.max(initial=0) >= MAX_TOTAL:
            raise diagnose.bad_counts(self.tables.sides, self._pool)

        def make_block(start: int) -> Block:
            stop = min(start + block_rows, row_count)
            inside = slice(*places.searchsorted([start * categories, stop * categories]))
            return Block(keys_between(start, stop), places[inside] - start * categories, counts[inside], categories)

        return (partial(make_block, start) for start in range(0, row_count, block_rows))

    def whole(self, what: str, bytes_each: int, memory: int | None, *, is_dense: bool = True) -> Block:
        """Return the domain as one block, in order of key.

        It is refused if its cells, or without `is_dense` its filled ones, would not fit in memory at `bytes_each`.
        `what` names, for that message, whatever needs to hold them.
        """
        categories = len(self.labels)
        blocks = []
        rows = filled_cells = 0
        for block in self._pool.stream(self.blocks(are_dense=False), ahead=self._pool.threads):
            blocks.append(block._replace(places=block.places + rows * categories))
            rows += block.keys.height
            filled_cells += len(block.places)
            if is_dense:
                check_room(what, rows * categories, bytes_each, memory)
            else:
                check_room(what, rows + filled_cells, bytes_each, memory, "The truth has too many filled cells")
        keys = pl.concat([block.keys for block in blocks])
        order = self._order_of_keys(keys)
        places, values = _merge_cells(blocks, order, categories)
        return Block(take(keys, order), places, values, categories)

    def _order_of_keys(self, keys: pl.DataFrame) -> Ints:
        """Return the order that sorts rows by their map segment, and then by time."""
        if not self._time_columns:
            return _sorting_order(keys, self._map_columns)
        # The known periods come first, so they are numbered in order of time.
        times = pl.concat([self._stored_times, pick(keys, self._time_columns)])
        periods = factorize_indices(times).ids[self._period_count :]
        return _sorting_order(keys.with_columns(period=periods), [*self._map_columns, "period"])

    def shape(self, whole: Block) -> tuple[int, ...]:
        """Return the shape of the domain: map segments × periods × categories, without periods if it has no time."""
        if not self._time_columns:
            return whole.keys.height, whole.categories
        return whole.keys.height // self._period_count, self._period_count, whole.categories

    def as_long(self, keys: pl.DataFrame, places: Ints, counts: NDArray[np.number]) -> pl.DataFrame:
        """Return some cells of the rows with these keys as a long table, under the engine's names."""
        row, category = np.divmod(places, len(self.labels))
        return pl.DataFrame([*take(keys, row), *take(self.categories, category), pl.Series(COUNT, counts)])


def _sorting_order(frame: pl.DataFrame, by: list[str]) -> Ints:
    return frame.with_row_index().sort(by).to_series().to_numpy()


def _rows_between(keys: pl.DataFrame, start: int, stop: int) -> pl.DataFrame:
    return keys.slice(start, stop - start)


def _merge_cells(blocks: list[Block], order: Ints, categories: int) -> tuple[Ints, Floats]:
    """Return the places and the values of the cells of all the blocks, once their rows are put in `order`.

    The blocks' places must count from the first row of the first block. A row's cells stay together, so each is put
    straight where it belongs, without a sort. `blocks` is emptied on the way, to free its memory.
    """
    rows = len(order)
    cells_per_row = np.zeros(rows, np.int64)
    for block in blocks:
        cells_per_row += np.bincount(block.places // categories, minlength=rows)
    new_position = order.argsort()
    row_shifts = new_position - np.arange(rows)
    cell_shifts = _starts(cells_per_row[order])[new_position] - _starts(cells_per_row)

    cell_count = int(cells_per_row.sum())
    places, values = np.empty(cell_count, np.int64), np.empty(cell_count)
    cells_done = 0
    while blocks:
        block = blocks.pop(0)
        row_of_cell = block.places // categories
        targets = cells_done + np.arange(len(row_of_cell)) + cell_shifts[row_of_cell]
        places[targets] = block.places + row_shifts[row_of_cell] * categories
        values[targets] = block.values
        cells_done += len(row_of_cell)
    return places, values


def _starts(lengths: Ints) -> Ints:
    """Return where each of some runs starts, if they are laid end to end."""
    return np.asarray(lengths.cumsum() - lengths)
