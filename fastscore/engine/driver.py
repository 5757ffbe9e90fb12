"""The stages of `score`, in order. The pool runs each on threads, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import polars as pl

from fastscore.core.keywords import TableLike
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.cells import listing
from fastscore.engine.cells.align import Aligned, Overlap, zip_by_key
from fastscore.engine.cells.groups import settle_groups
from fastscore.engine.cells.pairing import Cells, pair_cells
from fastscore.engine.cells.reading import CellReader
from fastscore.engine.cells.repeats import RepeatFinder
from fastscore.engine.consumers.categories import Extent, note_categories
from fastscore.engine.consumers.dispatch import Consumer, consume, consumers_of
from fastscore.engine.consumers.rows import score_row_parts
from fastscore.engine.consumers.tiles import score_as_tile
from fastscore.engine.consumers.wide import score_aligned
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.finishing.stages import conclude, exchange_keys
from fastscore.engine.finishing.time_axis import time_axis
from fastscore.engine.placement import Site
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Progress, Sink
from fastscore.guards.records import refuse_counting_a_table
from fastscore.kernels.jit import Words
from fastscore.results.computed import Computed
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Summary
from fastscore.runtime.exchange import Exchange, Partition, Sizes, only_side
from fastscore.runtime.factorizing import factorize, row_hashes
from fastscore.runtime.frames import footprint, pick, sliced
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.pair import Tables, open_inputs, pair_inputs
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.faults import MixedTypesError
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import COLUMN_BYTES

Value = TypeVar("Value")

TALLY_PARTITION_BYTES = 16_000_000
BATCH_BYTES = 48_000_000  # Of one side. A larger piece is scored in several tasks.


class Outcome(NamedTuple):
    """A job that has been scored into a store of parts."""

    summary: Summary
    parts: list[Part]
    sink: Sink


def compute_score(settings: Settings, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Score a truth and a release into the site's store of parts."""
    settings = replace(settings, resources=site.workspace.resources)  # On Spark, those are a task's.
    inputs = open_inputs(tables, settings.columns, settings.reading, site.workspace, site.opener)
    outcome = score_inputs(inputs, settings, site.store, site.workspace, site.pool, status)
    return Computed(outcome.summary, outcome.parts)


def score_inputs(
    inputs: Inputs, settings: Settings, part_store: PartStore, workspace: Workspace, pool: Pool, status: Status
) -> Outcome:
    """Score a truth and a release that have been opened."""
    tables = pair_inputs(inputs, typed_categories=True)
    refuse_counting_a_table(tables.sides)
    try:
        return ScoreDriver(tables, settings, workspace, pool, status).run(part_store)
    except MixedTypesError:
        if all(key.dtype == pl.String for key in tables.keys if key.role == "category"):
            raise
    # A later file's categories are of another type. As text they all meet, and nothing has been written yet.
    return ScoreDriver(pair_inputs(inputs), settings, workspace, pool, status).run(part_store)


class ScoreDriver:
    """Runs one job."""

    sink: Sink

    def __init__(self, tables: Tables, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        self._tables, self._settings, self._workspace = tables, settings, workspace
        self._pool, self._status = pool, status
        self._row_keys = tables.columns("map", "time")
        self._reader = CellReader(tables, settings.columns, workspace, status)
        # Pieces of very many columns outgrow their share however few rows they have, so only one is in hand at a time.
        widest = max(len(table.layout.counts) for table in tables.sides)
        self._has_room = widest * COLUMN_BYTES <= 2 * workspace.resources.piece_bytes
        self._repeats = RepeatFinder(workspace)
        self._exchanges: dict[str, Exchange] = {}

    def run(self, part_store: PartStore) -> Outcome:
        """Score the tables into a store of parts."""
        try:
            self._read(part_store)
            self._status.begin("Joining")
            (self._score_by_row if self._reader.encoder.major == "row" else self._score_by_category)()
        except BadCounts:
            raise diagnose.bad_counts(self._tables.sides, self._pool) from None
        except RepeatedKeys as fault:
            self._refuse_repeats(row_hashes(fault.keys), row_hashes(fault.category))
            raise
        self._status.begin("Summing")
        categories_are_written = self._reader.encoder.major == "category"
        del self._reader
        summary = conclude(self, self._tables, self._settings, categories_are_written=categories_are_written)
        return Outcome(summary, self.sink.progress.parts, self.sink)

    def _read(self, part_store: PartStore) -> None:
        """Wide tables are walked together, and the rows that line up are scored in place. The rest become lists."""
        columns, reader, pool = self._settings.columns, self._reader, self._pool
        if self._tables.all_wide and not columns.by and not columns.sum_duplicates:
            self._begin(part_store)
            reader.settle_encoding([])
            pool.scanning(self._read_side_by_side, self._tables.stored_columns())
        else:
            reader.read(pool)
            self._begin(part_store)

    def _read_side_by_side(self) -> None:
        truths, releases = map(self._clean_pieces, self._tables.sides)
        tasks = chain.from_iterable(map(self._tasks, zip_by_key(truths, releases, self._row_keys)))
        self._pool.run(tasks, None if self._has_room else 0)

    def _clean_pieces(self, table: Table) -> Iterator[pl.DataFrame]:
        tasks = (partial(table.read, piece) for piece in self._reader.pieces(table))
        return self._pool.stream(tasks, (self._pool.threads + 1) // 2 * self._has_room)

    def _begin(self, part_store: PartStore) -> None:
        """Make the plan, now that the groups and the minor axis are known."""
        tables, reader, workspace = self._tables, self._reader, self._workspace
        groups = settle_groups(reader.groups[0].labels, reader.groups[1].labels, tables.keys)
        plan = Plan.of(tables, self._settings, groups, reader.headers, reader.encoder.codebook.labels.height)
        sizes = Sizes(TALLY_PARTITION_BYTES, workspace.resources.piece_bytes)
        exchanges = self._exchanges = {
            name: Exchange(workspace, workspace.for_tallies, keys, sizes) for name, keys in exchange_keys(plan).items()
        }
        self.sink = Sink(
            plan, part_store, lambda name, frame: exchanges[name].add(frame), reader.encoder.codebook.labels
        )
        self.sink.note_types(reader.encoder.codebook.labels)

    def _tasks(self, batch: Aligned | Overlap) -> Iterator[Callable[[], None]]:
        if isinstance(batch, Overlap):
            yield partial(self._score_overlap, batch)
        elif batch.truth is None or batch.release is None:
            yield partial(self._leave_for_later, batch)
        else:
            step = -(-batch.truth.height // -(-footprint(batch.truth) // BATCH_BYTES))
            for start in range(0, batch.truth.height, step):
                yield partial(self._score_aligned, sliced(batch.truth, start, step), sliced(batch.release, start, step))

    def _score_aligned(self, truth: pl.DataFrame, release: pl.DataFrame) -> None:
        self._repeats.note(pick(truth, self._row_keys))
        score_aligned(truth, release, self.sink)

    def _score_overlap(self, shared: Overlap) -> None:
        self._score_aligned(*shared.matched())
        for batch in shared.unmatched():
            self._leave_for_later(batch)

    def _leave_for_later(self, batch: Aligned) -> None:
        for side, frame in enumerate(batch):
            if frame is not None and frame.height:
                self._reader.exchange.add(listing.list_rows(frame, self.sink.plan.headers[side]), side)

    def _score_by_row(self) -> None:
        consumers, codebook = consumers_of(self.sink.plan), self._reader.encoder.codebook
        if self._repeats.has_rows:  # A row that lined up may have come again out of line.
            consumers.append(Consumer("row", self._note_rows))
        note_categories(codebook.labels, codebook.sides, self.sink)
        self._consume(consumers)
        for hashes in self._repeats.suspects(self._pool):
            self._refuse_repeats(hashes)

    def _note_rows(self, cells: Cells, _: Sink) -> None:
        self._repeats.note(pick(cells.rows, self._row_keys))

    def _score_by_category(self) -> None:
        plan, reader = self.sink.plan, self._reader
        self.sink.report(Progress(key_types=reader.category_types))
        times = factorize(pick(reader.encoder.codebook.labels, plan.columns("time"))).distinct
        self._consume(
            consumers_of(plan, Extent(time_axis(times.height, [times], plan), reader.rows_by_group(plan.groups)))
        )
        self.sink.plan = replace(plan, categories=int(self.sink.progress.sums["categories"][0]))
        self.reduce("row_parts", score_row_parts)

    def _consume(self, consumers: list[Consumer]) -> None:
        reader = self._reader
        self._tries_tiles = reader.encoder.major == "row" and not self._repeats.has_rows

        def task(read: Callable[[], Partition]) -> None:
            partition = read()
            if self._tries_tiles and score_as_tile(partition, reader.encoder, self.sink):
                return
            self._tries_tiles = False  # Partitions are hashed, so they are all much alike.
            consume(pair_cells(partition, reader.encoder, self.sink.plan), consumers, self.sink)

        self._on_partitions(reader.exchange, task)

    def _on_partitions(self, exchange: Exchange, task: Callable[[Callable[[], Partition]], Value]) -> list[Value]:
        def stage() -> list[Value]:
            return list(self._pool.stream(partial(task, read) for read in self._tracked(exchange)))

        return [value for values in self._pool.reducing(stage, exchange) for value in values]

    def _tracked(self, exchange: Exchange) -> Iterator[Callable[[], Partition]]:
        for read in exchange.partitions(self._pool):
            yield read
            self._status.done = exchange.handed_out

    def _refuse_repeats(self, hashes: Words, categories: Words | None = None) -> None:
        """Raise the error for keys with these hashes, unless they merely collided."""
        for start in range(0, len(hashes), 16):
            if error := diagnose.repeated_keys(self._tables, self._pool, hashes[start : start + 16], categories):
                raise error from None

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Sink], Value]) -> list[Value]:
        """Apply a function to each partition of an exchange."""
        return self._on_partitions(self._exchanges[exchange], lambda read: function(only_side(read()), self.sink))

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Apply a function to the whole of a small exchange."""
        own, pool = self._exchanges[exchange], self._pool

        def stage() -> Value:
            return function(pl.concat(map(only_side, pool.stream(own.partitions(pool)))))

        return pool.reducing(stage, own, whole=True)[0]

    def each(self, function: Callable[[Value, Sink], None], items: Sequence[Value]) -> None:
        """Apply a function to each item."""
        self._pool.sharing(lambda some: self._pool.run(partial(function, item, self.sink) for item in some), items)

    def discard(self, parts: list[Part]) -> None:
        """Remove parts that have been written again."""
        for part in parts:
            self.sink.part_store.remove(part.path)
