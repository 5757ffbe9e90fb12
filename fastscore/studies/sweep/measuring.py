"""Measuring each release of a sweep, with the stages of `score` or of `tabulate` and a truth that is prepared once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.settings import Columns, Metric, Reading, Resources
from fastscore.engine.in_memory import LongFrameScorer, MatrixScorer
from fastscore.results.computed import Computed
from fastscore.results.gates import Gate
from fastscore.results.judging import GateJudge, Scan
from fastscore.results.kinds import Figures
from fastscore.results.parts import MemoryStore, PartStore
from fastscore.results.summary import figure_at
from fastscore.studies.domain import Domain
from fastscore.studies.gating import gated_measure
from fastscore.studies.sweep.criteria import Criteria
from fastscore.studies.sweep.releases import Counts, SparseCounts
from fastscore.tables.arranging.pair import SOLE_CATEGORY
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import MAX_COLUMNS
from fastscore.tabulations.tabulate.prepared import TabulatedTruth
from fastscore.tabulations.tabulate.request import TabulateRequest

_COUNT = "simulated count"  # No key of the user's is likely to have this name.
LEAST_TRIAL_MEMORY = 10**6
FAR_OUT = 1e10  # Beyond a table's figures, yet near enough that their distances from it differ to five places.


class PreparedTruth(Protocol):
    """A truth against which any thread can compute the result of a release."""

    def compute(self, release: Any, metric: Metric, store: PartStore) -> Computed: ...


def _worst_line(gate: Gate, judge: GateJudge, summary: Figures, scan: Scan) -> float | None:
    """Return the value of the line of a table that fares worst at a gate, whether it passes or not.

    A verdict lists the lines that miss the limit, farthest first. So the judge is asked for a value that none has, far
    out on the side that passes.
    """
    target = {">": FAR_OUT, "<": -FAR_OUT, "=": gate.limit}[gate.operator[0]]
    (verdict,) = replace(judge, gates=[replace(gate, operator="==", limit=target)])(summary, scan)
    if verdict["failures"]:
        return verdict["failures"][0]["value"]
    return target if verdict["checked"] else None


class CountMeasures:
    """The measurer of a sweep's releases. A dense one is scored as a matrix, and any other as a long frame."""

    def __init__(self, domain: Domain, keys: pl.DataFrame, truth: Counts, criteria: Criteria) -> None:
        """Prepare a truth, whose rows have these `keys`."""
        self._domain = domain
        self._keys = keys
        self._criteria = criteria
        self._prepared: PreparedTruth
        if criteria.tabulating_options is not None:
            self._prepared = self._for_tabulating(truth, criteria.tabulating_options)
        elif isinstance(truth, SparseCounts):
            self._prepared = self._for_scoring_cells(truth)
        elif len(domain.labels) > MAX_COLUMNS:
            raise InputError(f"A sweep can hold {MAX_COLUMNS:,} categories, unless it has a --release-threshold.")
        else:
            matrix = truth.reshape(keys.height, -1)
            names = domain.tables.keys
            self._prepared = MatrixScorer(keys, domain.labels, matrix, names, criteria.settings, criteria.judge.tables)

    def __call__(self, release: Counts) -> Iterator[dict[str, object]]:
        """Yield a line of figures for each setting of the metric."""
        criteria = self._criteria
        given = release if isinstance(self._prepared, MatrixScorer) else self._long_frame(release)
        for metric in criteria.grid:
            store = MemoryStore()
            summary, parts = self._prepared.compute(given, metric, store)
            line = {name: getattr(metric, name) for name in criteria.swept}
            line |= {field: figure_at(summary, field) for field in criteria.figures}
            if criteria.judge.gates:
                scan = partial(store.scan, parts)
                table_gates = [gate for gate in criteria.judge.gates if gate.table]
                line |= {gated_measure(gate): _worst_line(gate, criteria.judge, summary, scan) for gate in table_gates}
                line["passed"] = criteria.judge.passes(summary, scan)
            yield line

    def _for_tabulating(self, truth: Counts, options: dict[str, object]) -> TabulatedTruth:
        request = TabulateRequest.pick(options | {"count": [_COUNT], "keep": self._criteria.judge.tables})
        return TabulatedTruth(self._long_frame(truth), request, self._trial_resources())

    def _for_scoring_cells(self, truth: Counts) -> LongFrameScorer:
        given = self._criteria.settings.columns
        columns = Columns(given.map_keys, given.time_keys, category=given.category or ("category",), count=(_COUNT,))
        settings = replace(
            self._criteria.settings, columns=columns, reading=Reading(), resources=self._trial_resources()
        )
        return LongFrameScorer(self._long_frame(truth), settings, self._criteria.judge.tables)

    def _trial_resources(self) -> Resources:
        """Share half of the memory among the trials that run at once, each on one thread."""
        resources = self._criteria.settings.resources
        memory = max(resources.memory // 2 // resources.threads, LEAST_TRIAL_MEMORY)
        return replace(resources, memory=memory, threads=1)

    def _long_frame(self, counts: Counts) -> pl.DataFrame:
        """List some counts under the user's names. Every row lists a cell, since an empty row is scored too."""
        if not isinstance(counts, SparseCounts):
            counts = SparseCounts(np.arange(counts.size), counts.ravel())
        first_cells = np.arange(self._keys.height) * len(self._domain.labels)
        unlisted = np.setdiff1d(first_cells, counts.places, assume_unique=True)
        places = np.append(counts.places, unlisted)
        values = np.append(counts.values, np.zeros(len(unlisted)))
        user_names = {SOLE_CATEGORY: "category", COUNT: _COUNT} | {
            key.column: key.name for key in self._domain.tables.keys
        }
        return self._domain.as_long(self._keys, places, values).rename(user_names, strict=False)
