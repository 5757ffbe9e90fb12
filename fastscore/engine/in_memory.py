"""Scoring many releases of one truth that is a matrix in memory, with no source or folder."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from fastscore.core.settings import Metric, Settings
from fastscore.core.status import Status
from fastscore.engine.consumers.categories import note_categories
from fastscore.engine.consumers.wide import Span, score_in_columns
from fastscore.engine.finishing.stages import conclude
from fastscore.engine.plan import Plan
from fastscore.engine.progress import SeenTypes
from fastscore.engine.sink import Sink
from fastscore.engine.stage_runner import StageRunner, exchange_keys
from fastscore.kernels.jit import Floats
from fastscore.results.judging import GateJudge
from fastscore.results.key_types import canonical_text
from fastscore.results.parts import MemoryStore
from fastscore.results.summary import Summary
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.exchange import Exchange, Keys, Sizes
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import MemoryBudget, Workspace
from fastscore.tables.arranging.table import Key

Value = TypeVar("Value")

ROWS_AT_ONCE = 65_536
ON_BOTH_SIDES = 3  # As in `Codebook.sides`.


class _CallingThread(Pool):
    """A pool that runs each task in the thread that asks for it. It starts no thread, so it need not be closed."""

    def __init__(self) -> None:
        super().__init__(1)

    def stream(self, tasks: Iterable[Callable[[], Value]], ahead: int | None = None) -> Iterator[Value]:
        return super().stream(tasks, 0)


class MatrixScorer:
    """Scores releases that are dense matrices. It runs the stages of `score`, and any thread may call it."""

    def __init__(
        self,
        keys: pl.DataFrame,
        categories: pl.DataFrame,
        truth: Floats,
        names: Sequence[Key],
        settings: Settings,
        judge: GateJudge,
    ) -> None:
        """Prepare a truth of rows × categories. `keys` are its rows', and `names` has what the user calls each key."""
        self._judge = judge
        kept = [gate.table for gate in judge.gates if gate.table]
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
        self._pool = _CallingThread()

    def __call__(self, release: Floats, metric: Metric) -> Summary:
        """Return the summary of one release, with its gates' verdicts."""
        store = MemoryStore()
        plan = replace(self._plan, metric=metric)
        exchanges = {name: self._single_partition() for name in exchange_keys(plan)}
        runner = StageRunner(plan, store, self._categories, exchanges, self._pool, Status(logs=False))
        runner.progress.key_types.merge(self._key_types)
        runner.run_here(partial(self._score_rows, release.reshape(self._truth.shape)))
        summary = conclude(runner, None, self._settings)
        summary["gates"] = self._judge(summary, partial(store.scan, runner.progress.parts))
        return summary

    def _single_partition(self) -> Exchange:
        """Return an exchange that neither sorts nor spills. The matrices fit in memory, and so do their tallies."""
        unbounded = sys.maxsize
        return Exchange(self._workspace, MemoryBudget(unbounded), Keys([], []), Sizes(unbounded, unbounded))

    def _score_rows(self, release: Floats, sink: Sink) -> None:
        note_categories(self._categories, np.full(self._categories.height, ON_BOTH_SIDES, np.uint8), sink)
        for start in range(0, len(release), ROWS_AT_ONCE):
            keys = self._keys.slice(start, ROWS_AT_ONCE)
            rows = slice(start, start + ROWS_AT_ONCE)
            span = Span(0, keys.height, array_addresses(self._truth[rows]), array_addresses(release[rows]))
            score_in_columns(keys, [span], sink)


def _as_canonical(key: pl.Series) -> pl.Series:
    """Bring a key from its stored type to the engine's."""
    return key if key.dtype in (pl.Int64, pl.Date) else canonical_text(key)
