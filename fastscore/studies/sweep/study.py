"""`sweep`: mechanisms × ε × repeats on a table of counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import product
from operator import neg
from typing import Any, NamedTuple

import polars as pl

from fastscore.core import machine
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Measures, Metric, keywords
from fastscore.core.status import Status
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies import digest, privatizing
from fastscore.studies.capping import Cap, Contributions
from fastscore.studies.choices import Privacy, SweepDesign
from fastscore.studies.display import DisplayedStudy
from fastscore.studies.domain import Domain
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.gating import gate_findings
from fastscore.studies.mechanism import PER_CELL
from fastscore.studies.runner import as_table, measure_trials, mechanism_trials, run_trials
from fastscore.studies.searching import explore, passing
from fastscore.studies.sweep.choice import choice_of
from fastscore.studies.sweep.criteria import Criteria
from fastscore.studies.sweep.measuring import CountMeasures
from fastscore.studies.sweep.releases import ReleaseMaker, reference_trials
from fastscore.tables.source import MAX_COLUMNS
from fastscore.tabulations.tabulate.design import TabulationDesign

KEYWORDS = [*privatizing.KEYWORDS, *keywords(Metric, Measures), "repeats", "gate", "level", "table", "domain"]
SMALL_DOMAIN = 1_000_000  # Cells, which are scored sooner as a matrix even if few are filled.
REFERENCES = "references.parquet"
# Bytes for each cell of the domain: of the truth, of one release with noise on each cell, and of any other release.
TRUTH_BYTES, CELL_NOISE_BYTES, OTHER_NOISE_BYTES = 8, 16, 100
# By which way a figure is better, a function of its values that is largest for the worst.
_BADNESS: dict[str, Callable[[float], float]] = {"higher": neg, "lower": float, "nearer 0": abs}


@dataclass(frozen=True, repr=False)
class Sweep(DisplayedStudy):
    """What a sweep found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat and setting.
    references: pl.DataFrame  # The same measures for samples of the truth. A share of 0 is the all-zero release.
    path: str | None = field(default=None, compare=False)  # The folder that `load` read it from.


def run(
    truth: TableLike, options: Mapping[str, object], status: Status, render: Callable[[dict[str, Any]], str]
) -> Sweep:
    """Run a sweep. With `out`, write its folder too, whose report `render` makes from the summary."""
    design = SweepDesign.pick(options, repeats=10)
    criteria = Criteria.pick(options)
    with study_folder(options, (RUNS, REFERENCES, REPORT), criteria.settings.resources.tmp) as pending:
        prepared = _prepare(truth, options, design.privacy, criteria, status)
        status.count, status.unit = 0, "releases"
        status.begin("Sweeping")
        varied = [*design.privacy.varied, *criteria.swept]
        runs = _run_mechanisms(prepared, design, criteria.swept, status)
        status.begin("Sampling")
        samples = reference_trials(prepared.releases.truth)
        references = run_trials(samples, prepared.measure, design.seed, prepared.threads, status)
        findings = {
            "settings": _recorded(options, design, criteria),
            "swept": varied,
            **gate_findings(criteria.judge.gates, runs, design, settings=varied),
            "warnings": [*design.privacy.warnings(), OUTSIDE_THE_GUARANTEE, *prepared.warnings],
            "rows": prepared.rows,
            "categories": prepared.categories,
            **_conclusions(runs, references, criteria, varied),
        }
        summary = stamped("counts", findings | {"recommended": choice_of(findings)})
        if options.get("out") is not None:
            publish(pending, summary, {RUNS: runs, REFERENCES: references, REPORT: render(summary)})
    return Sweep(summary, runs, references)


class _Prepared(NamedTuple):
    """A truth that has been read, ready for any number of trials."""

    releases: ReleaseMaker
    measure: CountMeasures
    rows: int
    categories: int
    threads: int  # How many trials fit in memory at once.
    warnings: Sequence[str]


def _prepare(
    truth: TableLike, options: Mapping[str, object], privacy: Privacy, criteria: Criteria, status: Status
) -> _Prepared:
    resources = criteria.settings.resources
    memory = privatizing.given_memory(options, criteria.settings)
    user = privatizing.user_of(options)
    may_be_sparse = privatizing.is_sparse(privacy)
    is_per_cell = all(mechanism.is_one_of(PER_CELL) for mechanism in privacy.mechanism)
    release_bytes = CELL_NOISE_BYTES if is_per_cell and not may_be_sparse else OTHER_NOISE_BYTES
    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        domain = Domain(truth, criteria.settings, workspace, pool, status)
        block = domain.whole("a sweep", TRUTH_BYTES + release_bytes, memory, is_dense=not may_be_sparse)
        persons = None if user is None else Contributions(domain, block, user, resources.piece_bytes, memory)
        del domain.exchange  # The block has all its cells now, so their memory is let go.
    cells = block.keys.height * block.categories
    is_sparse = may_be_sparse and (cells > SMALL_DOMAIN or block.categories > MAX_COLUMNS)
    held_cells = len(block.places) if is_sparse else cells
    bytes_per_cell = (memory or machine.memory() // 2) // max(held_cells, 1)
    releases = ReleaseMaker(privacy, domain, block, persons, is_sparse=is_sparse)
    return _Prepared(
        releases=releases,
        measure=CountMeasures(domain, block.keys, releases.truth, criteria),
        rows=block.keys.height,
        categories=block.categories,
        threads=max(min(resources.threads, (bytes_per_cell - TRUTH_BYTES) // release_bytes), 1),
        warnings=domain.warnings,
    )


def _run_mechanisms(prepared: _Prepared, design: SweepDesign, swept: list[str], status: Status) -> pl.DataFrame:
    def lines_at(privacy: Privacy, repeats: range) -> list[dict[str, Any]]:
        trials = mechanism_trials(prepared.releases, privacy, repeats)
        return measure_trials(trials, prepared.measure, design.seed, prepared.threads, status)

    lines = explore(design, lines_at, partial(passing, settings=swept))
    if persons := prepared.releases.persons:
        privacy = design.privacy
        dropped_shares = {
            (str(mechanism), budget.sensitivity): persons.dropped_share(Cap.of(mechanism, budget))
            for mechanism, budget in product(privacy.mechanism, privacy.budgets)
        }
        for line in lines:
            sensitivity = line.get("sensitivity", privacy.sensitivity[0])
            line["dropped_share"] = dropped_shares[digest.label_of(line), sensitivity]
    return as_table(lines)


def _recorded(options: Mapping[str, object], design: SweepDesign, criteria: Criteria) -> dict[str, object]:
    """Return the summary's `settings`, in which each setting of the metric lists the values that were tried."""
    tried = {name: list(dict.fromkeys(getattr(metric, name) for metric in criteria.grid)) for name in keywords(Metric)}
    return {
        **criteria.settings.recorded(),
        **tried,
        **asdict(criteria.settings.measures),
        **design.recorded(),
        "user": privatizing.user_of(options),
        **TabulationDesign.pick(options).recorded(),
    }


def _conclusions(
    runs: pl.DataFrame, references: pl.DataFrame, criteria: Criteria, varied: list[str]
) -> dict[str, object]:
    figures = criteria.figures

    def badness(name: str) -> Callable[[float], float]:
        return _BADNESS[figures[name].better]

    results = digest.digest(runs, [*digest.TREATMENT, *varied, "epsilon"], list(figures), badness)
    samples = digest.digest(references, [*criteria.swept, "share"], list(figures), badness)
    for result in results:
        alike = [sample for sample in samples if all(sample[name] == result[name] for name in criteria.swept)]
        no_better = [sample["share"] for sample in alike if _mean_score(sample) <= _mean_score(result)]
        result["as_good_as_sample"] = max(no_better, default=None)
    return {
        "results": results,
        "references": samples,
        "comparisons": digest.compare(runs, varied, "score"),
    }


def _mean_score(line: Mapping[str, Any]) -> float:
    return line["measures"]["score"]["mean"] or 0.0
