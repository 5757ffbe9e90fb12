"""`sweep`: mechanisms × ε × repeats on a table of counts."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from operator import neg
from typing import Any

import polars as pl

from fastscore.core.keywords import TableLike
from fastscore.core.measures import FIGURES
from fastscore.core.settings import Measures, Metric, Settings, keywords
from fastscore.core.status import Status
from fastscore.results.gates import check_gates_apply, parse_gates
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies import digest, privatizing
from fastscore.studies.choices import Sweeping
from fastscore.studies.domain import Domain
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.runner import mechanism_trials, run_trials
from fastscore.studies.sweep.measuring import CountMeasures, metric_grid, reference_trials

KEYWORDS = [*privatizing.KEYWORDS, *keywords(Metric, Measures), "repeats", "gate"]
REFERENCES = "references.parquet"


@dataclass(frozen=True)
class Sweep:
    """What a sweep found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat and setting.
    references: pl.DataFrame  # The same measures for samples of the truth. A share of 0 is the all-zero release.


def _badness(measure: str) -> Callable[[float], float]:
    better = FIGURES[measure].better
    return abs if better == "nearer 0" else neg if better == "higher" else float


def run(
    truth: TableLike, options: Mapping[str, object], status: Status, render: Callable[[dict[str, Any]], str]
) -> Sweep:
    """Run a sweep. With `out`, write its folder, in which `render` makes the report of the summary."""
    design, gates = Sweeping.pick(options, repeats=10), parse_gates(options.get("gate", []))
    settings = Settings.from_options(
        {name: options.get(name) for name in (*privatizing.TRUTH_KEYWORDS, *keywords(Measures))}
    )
    check_gates_apply(gates, settings)
    metric_grid(options)
    resources, (privacy, repeats, seed) = settings.resources, design
    with study_folder(options, (RUNS, REFERENCES, REPORT), resources.tmp) as pending:
        with Workspace(resources) as workspace, Pool(resources.threads) as pool:
            domain = Domain(truth, settings, workspace, pool, status)
            block, shape = domain.whole("a sweep", 100 * resources.threads)
            warnings = domain.table.warnings
            del domain
        measure = CountMeasures(block, options, settings.measures, gates, resources)
        counts = block.counts.reshape(shape)
        status.count, status.unit = 0, "releases"
        status.begin("Sweeping")
        runs = run_trials(mechanism_trials(counts, privacy, repeats), measure, seed, resources.threads, status)
        status.begin("Sampling")
        references = run_trials(reference_trials(counts), measure, seed, resources.threads, status)

        grid = {name: list(dict.fromkeys(getattr(own, name) for own in measure.grid)) for name in keywords(Metric)}
        findings = {
            "settings": settings.recorded() | grid | asdict(measure.measures) | design.recorded(),
            "swept": measure.swept,
            "gates": [gate.text for gate in gates],
            "warnings": [*privacy.warnings(), OUTSIDE_THE_GUARANTEE, *warnings],
            "rows": block.keys.height,
            "categories": shape[-1],
        }
        summary = stamped("counts", findings | _conclusions(runs, references, measure))
        if options.get("out") is not None:
            publish(pending, summary, {RUNS: runs, REFERENCES: references, REPORT: render(summary)})
    return Sweep(summary, runs, references)


def _conclusions(runs: pl.DataFrame, references: pl.DataFrame, measure: CountMeasures) -> dict[str, Any]:
    results = digest.digest(runs, [*digest.TREATMENT, *measure.swept, "epsilon"], measure.names, _badness)
    samples = digest.digest(references, [*measure.swept, "share"], measure.names, _badness)
    for result in results:
        alike = [sample for sample in samples if all(sample[name] == result[name] for name in measure.swept)]
        score = result["measures"]["score"]["mean"]
        matched = [sample["share"] for sample in alike if sample["measures"]["score"]["mean"] <= score]
        result["as_good_as_sample"] = max(matched, default=None)
    return {
        "results": results,
        "smallest_epsilon": digest.smallest_epsilons(runs, measure.swept),
        "references": samples,
        "comparisons": digest.compare(runs, measure.swept, "score"),
    }
