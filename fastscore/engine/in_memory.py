"""Scoring many releases of one truth that is a matrix in memory, with no source, exchange or folder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import polars as pl

from fastscore.core.settings import Metric, Settings
from fastscore.engine.consumers.categories import note_categories
from fastscore.engine.consumers.wide import Span, score_in_columns
from fastscore.engine.finishing.stages import conclude
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Progress, Sink
from fastscore.kernels.jit import Floats
from fastscore.results.judging import GateJudge
from fastscore.results.key_types import canonical_text, possible_types
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Summary
from fastscore.runtime.buffers import array_addresses
from fastscore.tables.arranging.table import Key

Value = TypeVar("Value")
ROWS_AT_ONCE = 65_536


@dataclass(frozen=True)
class _Frames(PartStore):
    """Keeps the tables that gates read."""

    frames: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def write(self, table: str, frame: pl.DataFrame) -> Part:
        self.frames[table].append(frame)
        return Part(f"{table}/", 0)


class _Driver:
    """Every exchange is one partition."""

    def __init__(self, plan: Plan, store: _Frames, labels: pl.DataFrame) -> None:
        self._sent: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.sink = Sink(plan, store, lambda name, frame: self._sent[name].append(frame), labels)

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Sink], Value]) -> list[Value]:
        frames = [frame for frame in self._sent[exchange] if frame.height]
        return [function(pl.concat(frames), self.sink)] if frames else []

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        return function(pl.concat(self._sent[exchange]))

    def each(self, function: Callable[[Value, Sink], None], items: Sequence[Value]) -> None:
        for item in items:
            function(item, self.sink)

    def discard(self, parts: list[Part]) -> None:
        pass


class MatrixScorer:
    """It runs the engine's own stages, so its figures and gates are those of `score`. Any thread may call it."""

    def __init__(
        self,
        keys: pl.DataFrame,
        categories: pl.DataFrame,
        truth: Floats,
        names: Sequence[Key],
        settings: Settings,
        judge: GateJudge,
    ) -> None:
        """`keys` are the rows', and `truth` is rows × categories. `names` has what the user calls each key."""
        self._truth, self._settings, self._judge, self._labels = truth, settings, judge, categories
        self._keys = pl.DataFrame([own if own.dtype in (pl.Int64, pl.Date) else canonical_text(own) for own in keys])
        types = self._keys.schema | categories.schema
        own = [replace(key, dtype=types[key.column]) for key in names]
        kept = frozenset(gate.table for gate in judge.gates if gate.table)
        self._plan = Plan(
            settings.metric,
            settings.measures,
            [False, False],
            kept,
            own,
            categories.height,
            pl.DataFrame(height=1),
            [],
            settings.resources.piece_bytes,
        )
        self._types = {key.name: possible_types(key) for key in (*self._keys, *categories)}

    def __call__(self, release: Floats, metric: Metric) -> Summary:
        """The summary of one release, with its gates' verdicts."""
        store, release = _Frames("", ""), release.reshape(self._truth.shape)
        driver = _Driver(replace(self._plan, metric=metric), store, self._labels)
        driver.sink.report(Progress(key_types=self._types))
        note_categories(self._labels, np.full(self._labels.height, 3, np.uint8), driver.sink)
        for start in range(0, len(release), ROWS_AT_ONCE):
            keys, rows = self._keys.slice(start, ROWS_AT_ONCE), slice(start, start + ROWS_AT_ONCE)
            sides = array_addresses(self._truth[rows]), array_addresses(release[rows])
            score_in_columns(keys, [Span(0, keys.height, *sides)], driver.sink)
        summary = conclude(driver, None, self._settings)
        summary["gates"] = self._judge(summary, lambda table: pl.concat(store.frames[table]).lazy())
        return summary
