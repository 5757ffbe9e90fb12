"""The study of counts: what a sweep measures of each release, and the references that give a score meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, flag
from fastscore.core.measures import FIGURES
from fastscore.core.settings import Measures, Metric, Resources, keywords
from fastscore.core.status import Status
from fastscore.core.validation import listed
from fastscore.engine import scoring
from fastscore.kernels.jit import Floats
from fastscore.results.gates import Gate, figure_at
from fastscore.studies.domain import Block
from fastscore.studies.runner import Trial
from fastscore.tables.source import MAX_COLUMNS

SAMPLE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SAMPLE_REPEATS = 3


def metric_grid(options: Mapping[str, object]) -> tuple[list[Metric], list[str]]:
    """Every combination of the metric's settings, each of which may be a list, and the names of those that vary."""
    values = {name: listed(options[name]) for name in keywords(Metric) if name in options}
    if empty := [name for name in values if not values[name]]:
        raise InputError(f"{flag(empty[0])} needs a value.")
    grid = list(
        dict.fromkeys(Metric.pick(dict(zip(values, chosen, strict=True))) for chosen in product(*values.values()))
    )
    return grid, [name for name in values if len({getattr(metric, name) for metric in grid}) > 1]


class CountMeasures:
    """Scores a release under each setting, with the engine itself, so that figures and gates are those of `score`."""

    def __init__(
        self, truth: Block, options: Mapping[str, object], measures: Measures, gates: list[Gate], resources: Resources
    ) -> None:
        if truth.keys.width + truth.counts.shape[1] > MAX_COLUMNS:
            raise InputError(f"A sweep can hold {MAX_COLUMNS:,} categories. Use privatize and score instead.")
        self.grid, self.swept = metric_grid(options)
        self.measures = replace(measures, errors=measures.errors or any(gate.needs_errors for gate in gates))
        self._keys, self._has_gates = truth.keys, bool(gates)
        self._truth = self._frame(truth.counts)
        keys = {
            f"{role}_keys": [name for name in truth.keys.columns if name.startswith(role)] for role in ("map", "time")
        }
        running = {"threads": 1, "tmp": resources.tmp, "memory": max(resources.memory // resources.threads, 10**6)}
        self._options = keys | asdict(self.measures) | running | {"gate": [gate.text for gate in gates], "keep": "none"}
        absent = ("errors.",) * (not self.measures.errors) + ("trend.", "combined") * (not keys["time_keys"])
        self.names = [name for name, own in FIGURES.items() if own.better != "neither" and not name.startswith(absent)]

    def _frame(self, counts: Floats) -> pl.DataFrame:
        columns = np.ascontiguousarray(counts.reshape(self._keys.height, -1).T)
        return self._keys.hstack([pl.Series(f"c{at}", column) for at, column in enumerate(columns)])

    def __call__(self, release: Floats) -> Iterator[dict[str, Any]]:
        """A line of figures for each setting."""
        frame = self._frame(release)
        for metric in self.grid:
            result = scoring.run(self._truth, frame, self._options | asdict(metric), Status())
            figures = {name: figure_at(result.summary, name) for name in self.names}
            verdict = {"passed": result.passed} if self._has_gates else {}
            yield {name: getattr(metric, name) for name in self.swept} | figures | verdict


def reference_trials(truth: Floats) -> list[Trial]:
    """A release of zeros, which is a sample of nothing, and samples of the records scaled back up."""
    samples = [
        Trial({"share": share, "repeat": repeat}, partial(_subsample, truth, share))
        for share in SAMPLE_SHARES
        for repeat in range(SAMPLE_REPEATS)
    ]
    return [Trial({"share": 0.0, "repeat": 0}, lambda _: np.zeros(truth.shape)), *samples]


def _subsample(truth: Floats, share: float, seed: np.random.SeedSequence) -> Floats:
    """Keep each record with some chance. The fraction of a count is one more record, of that weight."""
    rng, whole = np.random.default_rng(seed), np.floor(truth)
    kept = rng.binomial(whole.astype(np.int64), share) + (truth - whole) * (rng.random(truth.shape) < share)
    return np.asarray(kept / share)
