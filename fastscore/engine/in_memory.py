"""Scoring many releases of one truth that is in memory, as a sweep does. The truth is prepared only once.

Both scorers run the stages of `score` in the calling thread, and any thread may call them. No guard looks at the
counts, and the caller judges any gates.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.settings import Metric, Settings
from fastscore.core.status import Status
from fastscore.engine.cells.reading import CellReader
from fastscore.engine.consumers.categories import note_categories
from fastscore.engine.consumers.wide import Span, score_in_columns
from fastscore.engine.driver import ScoreDriver
from fastscore.engine.finishing.stages import conclude
from fastscore.engine.plan import Plan
from fastscore.engine.progress import SeenTypes
from fastscore.engine.sink import Sink
from fastscore.engine.stage_runner import StageRunner, exchange_keys
from fastscore.kernels.jit import Floats
from fastscore.results.computed import Computed
from fastscore.results.key_types import canonical_text
from fastscore.results.parts import PartStore
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.exchange import Exchange, Keys, PartitionReader, Sizes
from fastscore.runtime.pool import InlinePool, Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.pair import open_inputs, pair_inputs
from fastscore.tables.arranging.table import Key

ROWS_AT_ONCE = 65_536
ON_BOTH_SIDES = 3  # As in `Codebook.sides`.


class _OnePartition(Exchange):
    """An exchange that neither weighs, sorts nor spills. The matrices fit in memory, and so do their tallies."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.for_tallies, Keys([], []), Sizes(0, 0))
        self._frames: list[pl.DataFrame] = []

    def add(self, frame: pl.DataFrame, side: int = 0) -> None:
        if frame.height:
            self._frames.append(frame)

    def partitions(self, pool: Pool) -> Iterator[PartitionReader]:
        if self._frames:
            yield lambda: [pl.concat(self._frames)]


class MatrixScorer:
    """Scores releases that are dense matrices."""

    def __init__(
        self,
        keys: pl.DataFrame,
        categories: pl.DataFrame,
        truth: Floats,
        names: Sequence[Key],
        settings: Settings,
        kept: Collection[str],
    ) -> None:
        """Prepare a truth of rows × categories.

        `keys` are those of its rows, `names` has what the user calls each key, and `kept` names the tables to write.
        """
        self._truth = truth
        self._settings = settings
        self._categories = categories
        self._keys = pl.DataFrame([_as_canonical(key) for key in keys])
        self._key_types = SeenTypes()
        for key in (*self._keys, *categories):
            self._key_types.note(key)
        dtypes = self._keys.schema | categories.schema
        self._plan = Plan(
            metric=settings.metric,
            measures=settings.measures,
            summed=[False, False],
            kept=frozenset(kept),
            keys=[replace(key, dtype=dtypes[key.column]) for key in names],
            categories=categories.height,
            groups=pl.DataFrame(height=1),
            headers=[],
            batch_bytes=settings.resources.piece_bytes,
        )
        self._workspace = Workspace(settings.resources)  # Nothing is spilled to it, so it need not be closed.
        self._pool = InlinePool()

    def compute(self, release: Floats, metric: Metric, store: PartStore) -> Computed:
        """Score one release, whose cells are in the truth's order, into a store."""
        plan = replace(self._plan, metric=metric)
        exchanges = {name: _OnePartition(self._workspace) for name in exchange_keys(plan)}
        runner = StageRunner(plan, store, self._categories, exchanges, self._pool, Status(logs=False))
        runner.progress.key_types.merge(self._key_types)
        runner.run_here(partial(self._score_rows, release.reshape(self._truth.shape)))
        summary = conclude(runner, None, replace(self._settings, metric=metric))
        return Computed(summary, runner.progress.parts)

    def _score_rows(self, release: Floats, sink: Sink) -> None:
        note_categories(self._categories, np.full(self._categories.height, ON_BOTH_SIDES, np.uint8), sink)
        for start in range(0, len(release), ROWS_AT_ONCE):
            keys = self._keys.slice(start, ROWS_AT_ONCE)
            rows = slice(start, start + ROWS_AT_ONCE)
            span = Span(0, keys.height, array_addresses(self._truth[rows]), array_addresses(release[rows]))
            score_in_columns(keys, [span], sink)


class LongFrameScorer:
    """Scores releases that are long frames, and so list only some of the cells."""

    def __init__(self, truth: pl.DataFrame, settings: Settings, kept: Collection[str]) -> None:
        """Read and encode a long truth. `kept` names the tables to write.

        `settings.columns` names the frame's keys and its count, and neither selects lines nor derives columns.
        `settings.resources` are those of one call to `compute`.
        """
        self._settings = replace(settings, output=replace(settings.output, keep=tuple(kept) or ("none",)))
        self._pool = InlinePool()
        with Workspace(settings.resources) as workspace:
            # The truth stands in for every release, since they all have its columns and their types.
            inputs = open_inputs([truth, truth], settings.columns, settings.reading, workspace)
            self._tables = pair_inputs(inputs, typed_categories=True)
            assert [table.source for table in self._tables.sides] == inputs.sources  # Nothing is selected or derived.
            self._truth = CellReader(self._tables, settings.columns, workspace, Status(logs=False)).encode_truth()

    def compute(self, release: pl.DataFrame, metric: Metric, store: PartStore) -> Computed:
        """Score one release, which has the truth's columns and their types, into a store."""
        settings = replace(self._settings, metric=metric)
        truth_table, stand_in = self._tables.sides
        with Workspace(settings.resources) as workspace:
            release_table = stand_in.with_frame(release, settings.reading, workspace)
            tables = replace(self._tables, sides=[truth_table, release_table])
            driver = ScoreDriver(tables, settings, workspace, self._pool, Status(logs=False))
            driver.start_from(self._truth)
            scored = driver.run(store, is_guarded=False)
        return Computed(scored.summary, scored.parts)


def _as_canonical(key: pl.Series) -> pl.Series:
    """Bring a key from its stored type to the engine's."""
    return key if key.dtype in (pl.Int64, pl.Date) else canonical_text(key)
