"""`sweep`: mechanisms × ε × repeats on a table of counts."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from operator import neg
from typing import Any

import numpy as np
import polars as pl

from fastscore.core import machine
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Measures, Metric, Settings, keywords
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import branch
from fastscore.results.gates import parse_gates
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.scoring import kind as scoring
from fastscore.studies import digest, privatizing
from fastscore.studies.capping import Contributions, without_user
from fastscore.studies.cell_noise import above_threshold
from fastscore.studies.choices import Privacy, Sweeping
from fastscore.studies.domain import Block, Domain
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.mechanism import PER_CELL, Budget, Mechanism
from fastscore.studies.runner import as_table, measure_trials, mechanism_trials, run_trials
from fastscore.studies.searching import explore, passing
from fastscore.studies.sweep.measuring import Cells, CountMeasures, metric_grid, reference_trials
from fastscore.tables.deriving.derived import stored_name
from fastscore.tables.source import MAX_COLUMNS
from fastscore.tabulations.tabulate.design import TabulationDesign

KEYWORDS = [*privatizing.KEYWORDS, *keywords(Metric, Measures), "repeats", "gate", "level", "table", "domain"]
SMALL_DOMAIN = 1_000_000  # Cells, which are scored sooner as a matrix even if few are filled.
REFERENCES = "references.parquet"
CELL_BYTES_PER_CELL, OTHER_BYTES_PER_CELL = 16, 100  # For one release: with noise on each cell, and otherwise.


@dataclass(frozen=True)
class Sweep:
    """What a sweep found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat and setting.
    references: pl.DataFrame  # The same measures for samples of the truth. A share of 0 is the all-zero release.
    path: str | None = field(default=None, compare=False)  # The folder that `load` read it from.


def run(
    truth: TableLike, options: Mapping[str, object], status: Status, render: Callable[[dict[str, Any]], str]
) -> Sweep:
    """Run a sweep. With `out`, write its folder, in which `render` makes the report of the summary."""
    design, user = Sweeping.pick(options, repeats=10), privatizing.user_of(options)
    settings = without_user(_settings(options), user)
    metric_grid(options)
    resources, (privacy, repeats, seed), memory = (
        settings.resources,
        design,
        privatizing.given_memory(options, settings),
    )
    is_sparse, is_per_cell = privatizing.is_sparse(privacy), all(own.is_one_of(PER_CELL) for own in privacy.mechanism)
    for_each_thread = CELL_BYTES_PER_CELL if is_per_cell and not is_sparse else OTHER_BYTES_PER_CELL
    with study_folder(options, (RUNS, REFERENCES, REPORT), resources.tmp) as pending:
        with Workspace(resources) as workspace, Pool(resources.threads) as pool:
            domain = Domain(truth, settings, workspace, pool, status)
            block = domain.whole("a sweep", 8 + for_each_thread, memory, is_dense=not is_sparse)
            persons = None if user is None else Contributions(domain, block, user, resources.piece_bytes, memory)
            del domain.exchange
        is_sparse &= block.keys.height * block.categories > SMALL_DOMAIN or block.categories > MAX_COLUMNS
        measure = CountMeasures(domain, block, options, settings, is_sparse=is_sparse)
        cells = len(block.places) if is_sparse else block.keys.height * block.categories
        threads = max(
            min(resources.threads, ((memory or machine.memory() // 2) // max(cells, 1) - 8) // for_each_thread), 1
        )
        release = _Releases(privacy, domain, block, measure.truth, persons)
        size = {"rows": block.keys.height, "categories": block.categories}
        del block
        status.count, status.unit = 0, "releases"
        status.begin("Sweeping")
        labels = [*privacy.varied, *measure.swept]
        lines = explore(
            privacy,
            lambda own: measure_trials(mechanism_trials(release, own, repeats), measure, seed, threads, status),
            partial(passing, settings=labels),
        )
        if persons:
            shares = {cap: persons.dropped_share(cap) for cap in privacy.sensitivity}
            lines = [
                line | {"dropped_share": shares[line.get("sensitivity", privacy.sensitivity[0])]} for line in lines
            ]
        status.begin("Sampling")
        runs, references = as_table(lines), run_trials(reference_trials(measure.truth), measure, seed, threads, status)
        grid = {name: list(dict.fromkeys(getattr(own, name) for own in measure.grid)) for name in keywords(Metric)}
        judged_by = {"user": user} | TabulationDesign.pick(options).recorded()
        findings = {
            "settings": settings.recorded() | grid | asdict(measure.measures) | design.recorded() | judged_by,
            "swept": labels,
            "gates": [gate.text for gate in measure.gates],
            "warnings": [*privacy.warnings(), OUTSIDE_THE_GUARANTEE, *domain.warnings],
            "equivalents": privacy.equivalents(),
            **size,
        }
        summary = stamped("counts", findings | _conclusions(runs, references, measure, labels))
        if options.get("out") is not None:
            publish(pending, summary, {RUNS: runs, REFERENCES: references, REPORT: render(summary)})
    return Sweep(summary, runs, references)


def _settings(options: Mapping[str, object]) -> Settings:
    """Where levels and tables judge the releases, their columns are by default those of the domain."""
    given = {name: options.get(name) for name in (*privatizing.TRUTH_KEYWORDS, *keywords(Measures))}
    if not options.keys() & {"level", "table"}:
        return scoring.settings_for(given, parse_gates(options.get("gate", []), scoring.CATALOGUE))
    design = TabulationDesign.pick(options)
    for role, wanted in (("map_keys", design.levels), ("category", design.tables)):
        if given[role] is None and not given["lookup"]:
            given[role] = list(dict.fromkeys(stored_name(name) for columns in wanted.values() for name in columns))
    return Settings.from_options(given)


class _Releases:
    """Makes each trial's release: capped if there are persons, and without its empty cells if it can be."""

    def __init__(
        self, privacy: Privacy, domain: Domain, block: Block, truth: Floats | Cells, persons: Contributions | None
    ) -> None:
        self._privacy, self._truth, self._persons = privacy, truth, persons
        self._block = block if persons or isinstance(truth, Cells) else None
        self._hashes = (
            (row_hashes(block.keys), privatizing.category_hashes(domain)) if isinstance(truth, Cells) else None
        )

    def __call__(self, mechanism: Mechanism, budget: Budget, seed: np.random.SeedSequence) -> Floats | Cells:
        block = self._block
        if block and self._persons:
            block = block._replace(values=self._persons.capped(budget.sensitivity, branch(seed, "cap")))
        if isinstance(self._truth, np.ndarray):
            return self._privacy.release(
                block.counts.reshape(self._truth.shape) if block else self._truth, mechanism, budget, seed
            )
        assert block
        assert self._hashes
        return Cells(*above_threshold(block, self._hashes, self._privacy, mechanism, budget, seed))


def _conclusions(
    runs: pl.DataFrame, references: pl.DataFrame, measure: CountMeasures, labels: list[str]
) -> dict[str, object]:
    def badness(name: str) -> Callable[[float], float]:
        better = measure.figures[name].better
        return abs if better == "nearer 0" else neg if better == "higher" else float

    results = digest.digest(runs, [*digest.TREATMENT, *labels, "epsilon"], list(measure.figures), badness)
    samples = digest.digest(references, [*measure.swept, "share"], list(measure.figures), badness)
    for result in results:
        alike = [sample for sample in samples if all(sample[name] == result[name] for name in measure.swept)]
        score = result["measures"]["score"]["mean"]
        matched = [sample["share"] for sample in alike if (sample["measures"]["score"]["mean"] or 0) <= (score or 0)]
        result["as_good_as_sample"] = max(matched, default=None)
    return {
        "results": results,
        "smallest_epsilon": digest.smallest_epsilons(runs, labels),
        "references": samples,
        "comparisons": digest.compare(runs, labels, "score"),
    }
