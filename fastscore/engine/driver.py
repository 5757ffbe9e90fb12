"""The stages of `score`, in order. The pool runs each on threads, or on a cluster."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from fastscore.core.keywords import TableLike
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.cells.groups import settle_groups
from fastscore.engine.cells.pairing import Cells, pair_cells
from fastscore.engine.cells.reading import CellReader, EncodedTruth
from fastscore.engine.cells.repeats import RepeatFinder
from fastscore.engine.consumers.categories import Extent, note_categories
from fastscore.engine.consumers.dispatch import Consumer, consume, consumers_by_category, consumers_by_row
from fastscore.engine.consumers.rows import score_row_parts
from fastscore.engine.consumers.tiles import score_as_tile
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.finishing.stages import conclude
from fastscore.engine.finishing.time_axis import time_axis
from fastscore.engine.placement import Site
from fastscore.engine.plan import Plan
from fastscore.engine.progress import Progress
from fastscore.engine.side_by_side import SideBySide
from fastscore.engine.sink import Sink
from fastscore.engine.stage_runner import ReadPartition, StageRunner, exchange_keys, tracked_partitions
from fastscore.guards.records import refuse_counting_a_table
from fastscore.kernels.jit import Words
from fastscore.results.computed import Computed
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Summary
from fastscore.runtime.exchange import Exchange, Sizes
from fastscore.runtime.factorizing import factorize, row_hashes
from fastscore.runtime.frames import pick
from fastscore.runtime.partial import merge_into
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.pair import Tables, open_inputs, pair_inputs
from fastscore.tables.columns.faults import MixedTypesError
from fastscore.tables.inputs import Inputs

TALLY_PARTITION_BYTES = 32_000_000
SUSPECTS_AT_ONCE = 16  # Hashes that one more reading of the tables looks for.


class ScoredJob(NamedTuple):
    """A job that has been scored into a store of parts."""

    summary: Summary
    parts: list[Part]
    plan: Plan
    categories: pl.DataFrame  # The labels that the codes in `plan.headers` stand for.


def compute_score(settings: Settings, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Score a truth and a release into the site's store of parts."""
    settings = replace(settings, resources=site.workspace.resources)  # On Spark, those are a task's.
    inputs = open_inputs(tables, settings.columns, settings.reading, site.workspace, site.opener)
    scored = score_inputs(inputs, settings, site.store, site.workspace, site.pool, status)
    return Computed(scored.summary, scored.parts)


def score_inputs(
    inputs: Inputs, settings: Settings, part_store: PartStore, workspace: Workspace, pool: Pool, status: Status
) -> ScoredJob:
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

    def __init__(self, tables: Tables, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        self._tables = tables
        self._settings = settings
        self._workspace = workspace
        self._pool = pool
        self._status = status
        self._reader = CellReader(tables, settings.columns, workspace, status)
        self._repeats = RepeatFinder(workspace)

    def start_from(self, truth: EncodedTruth) -> None:
        """Use a truth that has been encoded, in place of reading the truth's table."""
        self._reader.start_from(truth)

    def run(self, part_store: PartStore, *, is_guarded: bool = True) -> ScoredJob:
        """Score the tables into a store of parts. Unless `is_guarded`, no guard warns of them or refuses them."""
        try:
            runner = self._read(part_store)
            self._status.begin("Joining")
            is_by_category = self._reader.encoder.major == "category"
            if is_by_category:
                self._score_by_category(runner)
            else:
                self._score_by_row(runner)
        except BadCounts:
            raise diagnose.bad_counts(self._tables.sides, self._pool) from None
        except RepeatedKeys as fault:
            self._refuse_repeats(row_hashes(fault.keys), row_hashes(fault.category))
            raise
        self._status.begin("Summing")
        del self._reader  # This frees the cells.
        guarded_tables = self._tables if is_guarded else None
        summary = conclude(runner, guarded_tables, self._settings, categories_are_written=is_by_category)
        return ScoredJob(summary, runner.progress.parts, runner.plan, runner.categories)

    def _read(self, part_store: PartStore) -> StageRunner:
        """Read both tables into the exchange of cells, except for wide rows that line up, which are scored at once."""
        tables, reader, columns = self._tables, self._reader, self._settings.columns
        if not tables.all_wide or columns.by or columns.sum_duplicates:
            reader.read(self._pool)
            return self._new_runner(part_store)
        reader.encode_headers()
        reader.settle_encoding([])
        runner = self._new_runner(part_store)
        walk = SideBySide(tables.sides, reader, self._repeats, runner.setup())
        merge_into(runner.progress, self._pool.scanning(walk.score, tables.stored_columns()))
        return runner

    def _new_runner(self, part_store: PartStore) -> StageRunner:
        """Make the plan and the exchanges of tallies, now that the groups and the minor axis are known."""
        reader, workspace = self._reader, self._workspace
        groups = settle_groups(reader.groups[0].labels, reader.groups[1].labels, self._tables.sides[1])
        labels = reader.encoder.codebook.labels
        plan = Plan.of(self._tables, self._settings, groups, reader.headers, labels.height)
        sizes = Sizes(TALLY_PARTITION_BYTES, workspace.resources.piece_bytes)
        exchanges = {
            name: Exchange(workspace, workspace.for_tallies, keys, sizes) for name, keys in exchange_keys(plan).items()
        }
        runner = StageRunner(plan, part_store, labels, exchanges, self._pool, self._status)
        for key in labels:
            runner.progress.key_types.note(key)
        runner.progress.key_types.merge(reader.category_types)
        return runner

    def _score_by_row(self, runner: StageRunner) -> None:
        """Score cells that come with the rest of their row."""
        codebook = self._reader.encoder.codebook
        runner.run_here(partial(note_categories, codebook.labels, codebook.sides))
        consumers = consumers_by_row(runner.plan)
        rows_lined_up = bool(runner.progress.key_ranges)
        if rows_lined_up:  # One of them may have come again out of line.
            consumers.append(partial(_note_rows, self._repeats))
        self._consume(runner, consumers, may_tile=not rows_lined_up)
        for hashes in self._repeats.suspects(runner.progress.key_ranges, self._pool):
            self._refuse_repeats(hashes)

    def _score_by_category(self, runner: StageRunner) -> None:
        """Score cells that come with the rest of their category, and then put their rows together."""
        plan, reader = runner.plan, self._reader
        times = factorize(pick(reader.encoder.codebook.labels, plan.columns("time"))).distinct
        extent = Extent(time_axis(times.height, [times], plan), reader.rows_by_group(plan.groups))
        self._consume(runner, consumers_by_category(plan, extent), may_tile=False)
        runner.plan = replace(plan, categories=runner.progress.category_count)
        runner.reduce("row_parts", score_row_parts)

    def _consume(self, runner: StageRunner, consumers: list[Consumer], *, may_tile: bool) -> None:
        """Give each partition's cells to the consumers or, if they nearly fill a tile, to the vector kernel."""
        setup, status = runner.setup(), self._status
        exchange, encoder = self._reader.exchange, self._reader.encoder

        def stage() -> Progress:
            tries_tiles = may_tile

            def task(read: ReadPartition, sink: Sink) -> None:
                nonlocal tries_tiles
                partition = read()
                if tries_tiles and score_as_tile(partition, encoder, sink):
                    return
                tries_tiles = False  # Partitions are hashed, so they are all much alike.
                consume(pair_cells(partition, encoder, sink.plan), consumers, sink)

            return setup.run(partial(task, read) for read in tracked_partitions(exchange, setup.pool, status))

        merge_into(runner.progress, self._pool.reducing(stage, exchange))

    def _refuse_repeats(self, hashes: Words, categories: Words | None = None) -> None:
        """Raise the error for keys with these hashes, unless they merely collided."""
        for start in range(0, len(hashes), SUSPECTS_AT_ONCE):
            suspects = hashes[start : start + SUSPECTS_AT_ONCE]
            if error := diagnose.repeated_keys(self._tables, self._pool, suspects, categories):
                raise error from None


def _note_rows(repeats: RepeatFinder, cells: Cells, sink: Sink) -> None:
    if cells.rows.height:
        keys = pick(cells.rows, sink.plan.columns("map", "time"))
        sink.progress.key_ranges.append(repeats.note(keys))
