"""The study of counts: what a sweep measures of each release, and the references that give a score meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Measures, Metric, Settings, keywords
from fastscore.core.status import Status
from fastscore.core.validation import listed
from fastscore.engine.in_memory import MatrixScorer
from fastscore.engine.running import run
from fastscore.kernels.jit import Floats, Ints
from fastscore.results.gates import figure_at, parse_gates
from fastscore.results.judging import GateJudge
from fastscore.results.parts import MemoryStore
from fastscore.scoring import kind as scoring
from fastscore.studies.domain import Block, Domain
from fastscore.studies.runner import Trial
from fastscore.tables.arranging.pair import SOLE_CATEGORY
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import MAX_COLUMNS
from fastscore.tabulations.tabulate import kind as tabulating

SAMPLE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SAMPLE_REPEATS = 3
STEADY_CELLS = 1_000_000  # Past this many, one sample scores as its repeats would, to three places.
CELLS_AT_ONCE = 65_536
_COUNT = "simulated count"


def metric_grid(options: Mapping[str, object]) -> tuple[list[Metric], list[str]]:
    """Every combination of the metric's settings, each of which may be a list, and the names of those that vary."""
    values = {name: listed(options[name]) for name in keywords(Metric) if name in options}
    if empty := [name for name in values if not values[name]]:
        raise InputError(f"{flag(empty[0])} needs a value.")
    grid = list(
        dict.fromkeys(Metric.pick(dict(zip(values, chosen, strict=True))) for chosen in product(*values.values()))
    )
    return grid, [name for name in values if len({getattr(metric, name) for metric in grid}) > 1]


class Cells(NamedTuple):
    """A release that lists only some cells of the domain."""

    places: Ints
    values: Floats


class CountMeasures:
    """Measures a release under each setting with the engine of `score`, or of `tabulate` if levels are given."""

    def __init__(
        self, domain: Domain, truth: Block, options: Mapping[str, object], settings: Settings, *, is_sparse: bool
    ) -> None:
        self.grid, self.swept = metric_grid(options)
        self._domain, self._keys = domain, truth.keys
        self._is_tabulated = bool(options.keys() & {"level", "table"})
        self._kind = tabulating.KIND if self._is_tabulated else scoring.KIND
        catalogue = self._kind.catalogue_for(options)
        self.gates = parse_gates(options.get("gate", []), catalogue)
        needs_errors = False
        self.measures = replace(settings.measures, errors=settings.measures.errors or needs_errors)
        absent = ("errors.",) * (not self.measures.errors) + ("trend.", "combined") * (not settings.columns.time_keys)
        self.figures = {
            name: own
            for name, own in catalogue.figures.items()
            if own.better != "neither" and not name.startswith(absent)
        }
        self.truth: Floats | Cells = (
            Cells(truth.places, truth.values) if is_sparse else truth.counts.reshape(domain.shape(truth))
        )
        self._scorer = None
        if self._is_tabulated or is_sparse:
            self._options, self._long_truth = (
                _long_options(options, settings, self.measures, self._is_tabulated),
                self._as_long(self.truth),
            )
        elif truth.categories > MAX_COLUMNS:
            raise InputError(f"A sweep can hold {MAX_COLUMNS:,} categories, unless it has a --release-threshold.")
        elif isinstance(self.truth, np.ndarray):
            matrix, self._judge = self.truth.reshape(truth.keys.height, -1), GateJudge(self.gates, self._kind)
            self._scorer = MatrixScorer(
                truth.keys,
                domain.labels,
                matrix,
                domain.tables.keys,
                replace(settings, measures=self.measures),
                self._judge.tables,
            )

    def _as_long(self, release: Floats | Cells) -> pl.DataFrame:
        """Under the user's names. Each row lists a cell, since an empty row is scored too."""
        places, values = release if isinstance(release, Cells) else (np.arange(release.size), release.ravel())
        firsts = np.setdiff1d(np.arange(self._keys.height) * len(self._domain.labels), places, assume_unique=True)
        lines = self._domain.as_long(self._keys, np.append(places, firsts), np.append(values, np.zeros(len(firsts))))
        return lines.rename(
            {SOLE_CATEGORY: "category"} | {key.column: key.name for key in self._domain.tables.keys} | {COUNT: _COUNT},
            strict=False,
        )

    def __call__(self, release: Floats | Cells) -> Iterator[dict[str, object]]:
        """A line of figures for each setting."""
        lines = None if self._scorer else self._as_long(release)
        for metric in self.grid:
            if lines is None:
                assert self._scorer
                store = MemoryStore()
                summary, parts = self._scorer.compute(np.asarray(release), metric, store)
                summary["gates"] = self._judge(summary, partial(store.scan, parts))
            else:
                summary = run(
                    self._kind, self._long_truth, lines, self._options | asdict(metric), Status(logs=False)
                ).summary
            figures = {name: figure_at(summary, name) for name in self.figures}
            verdict = {"passed": all(gate["passed"] for gate in summary["gates"])} if self.gates else {}
            yield {name: getattr(metric, name) for name in self.swept} | figures | verdict


def _long_options(
    options: Mapping[str, object], settings: Settings, measures: Measures, is_tabulated: bool
) -> dict[str, object]:
    resources, columns = settings.resources, settings.columns
    shared = {"threads": 1, "tmp": resources.tmp, "memory": max(resources.memory // 2 // resources.threads, 10**6)}
    given = shared | {"count": [_COUNT], "gate": options.get("gate"), "keep": "none"}
    if is_tabulated:
        return given | {
            name: options.get(name)
            for name in ("level", "table", "domain", "lookup", "cut", "zero_truth", "size_classes")
        }
    keys = {"map_keys": columns.map_keys, "time_keys": columns.time_keys, "category": columns.category or "category"}
    return given | keys | asdict(measures)


def reference_trials(truth: Floats | Cells) -> list[Trial]:
    """A release of zeros, which is a sample of nothing, and samples of the records scaled back up."""
    counts = truth.values if isinstance(truth, Cells) else truth

    def sample(share: float, seed: np.random.SeedSequence) -> Floats | Cells:
        values = _subsample(counts, share, seed) if share else np.zeros(counts.shape)
        return truth._replace(values=values) if isinstance(truth, Cells) else values

    repeats = range(1 if counts.size > STEADY_CELLS else SAMPLE_REPEATS)
    labels = [(0.0, 0), *product(SAMPLE_SHARES, repeats)]
    return [Trial({"share": share, "repeat": repeat}, partial(sample, share)) for share, repeat in labels]


def _subsample(truth: Floats, share: float, seed: np.random.SeedSequence) -> Floats:
    """Keep each record with some chance. The fraction of a count is one more record, of that weight."""
    rng, counts, kept = np.random.default_rng(seed), truth.ravel(), np.empty(truth.size)
    parts = [slice(start, start + CELLS_AT_ONCE) for start in range(0, truth.size, CELLS_AT_ONCE)]
    for part in parts:
        kept[part] = rng.binomial(counts[part].astype(np.int64), share)
    for part in parts if any((counts[part] != np.floor(counts[part])).any() for part in parts) else ():
        kept[part] += counts[part] % 1 * (rng.random(len(counts[part])) < share)
    kept /= share
    return kept.reshape(truth.shape)
