"""The scatter study, which judges a release of a scatterplot, or sweeps mechanisms, ε, grids and colour scales."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import plural
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.results.gates import Gate
from fastscore.studies.choices import SIMULATION, SWEEP_KEYWORDS, Privacy, SweepDesign, choose_sweep
from fastscore.studies.display import DisplayedStudy
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.gating import gate_findings, gates_on, verdict_on
from fastscore.studies.runner import Trial, as_table, brought_release, measure_trials
from fastscore.studies.scatter import recommending
from fastscore.studies.scatter.collapse import collapse_points, grid_trials
from fastscore.studies.scatter.design import ScatterDesign
from fastscore.studies.scatter.inputs import Grids, read_grids
from fastscore.studies.scatter.judging import ScatterJudge
from fastscore.studies.scatter.plots import PLOTS, plot_table
from fastscore.studies.searching import explore, passing

PAPER_MECHANISMS = ("laplace", "geometric", "dawa", "ahp", "agrid")
KEYWORDS = [
    *keywords(ScatterDesign, Reading, Resources),
    *SWEEP_KEYWORDS,
    "release",
    "gate",
    "out",
    "overwrite",
    "config",
    "quiet",
    "json",
]
DRAWING = ("grid", "scale")  # The settings that choose how a release is drawn.
IMAGES = ("plot.png", "plot.svg")


@dataclass(frozen=True, repr=False)
class Scatter(DisplayedStudy):
    """What a scatter study found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat, grid and colour scale.
    plots: pl.DataFrame  # One drawing of each mechanism, ε and grid.
    path: str | None = field(default=None, compare=False)  # The folder that `load` read it from.


class _JudgedReleases(NamedTuple):
    """The figures of every release, and the trials by which any of those releases can be made again."""

    runs: pl.DataFrame
    trials: list[Trial]
    seed: int

    def first_repeat(self, line: dict[str, Any]) -> Floats:
        """Make the release of the first repeat with the mechanism, ε and grid of a line of the runs."""
        wanted = line | {"repeat": 0}

        def is_wanted(trial: Trial) -> bool:
            return all(wanted[name] == label for name, label in trial.labels.items() if name in wanted)

        trial = next(filter(is_wanted, self.trials))
        return np.asarray(trial.release(self.seed))


def run(
    data: TableLike, options: Mapping[str, object], status: Status, render: Callable[[Scatter], dict[str, Any]]
) -> Scatter:
    """Run the study. With `out`, write its folder too, for which `render` makes the report and the images."""
    design = ScatterDesign.pick(options)
    reading = Reading.pick(options)
    resources = Resources.pick(options)
    sweep = choose_sweep(options, PAPER_MECHANISMS, repeats=5)
    gates = gates_on(options.get("gate", []), design.measures)

    with study_folder(options, (RUNS, PLOTS, REPORT, *IMAGES), resources.tmp) as pending:
        grids = read_grids(
            data, options.get("release"), design, reading, resources, status, grid_given="grid" in options
        )
        x_range, y_range = grids.ranges
        design = replace(design, grid=tuple(grids.truth), x_range=x_range, y_range=y_range)
        judge = ScatterJudge(grids.truth, design)

        judged = _judge_releases(judge, grids, sweep, gates, threads=resources.threads, status=status)
        collapse = collapse_points(judge, sweep, resources.threads, status) if sweep else []
        study = Scatter(
            summary=_summary(judged.runs, collapse, grids, design, sweep, gates),
            runs=judged.runs,
            plots=plot_table(judged.runs, judge, judged.first_repeat),
        )
        if options.get("out") is not None:
            publish(pending, study.summary, {RUNS: study.runs, PLOTS: study.plots, **render(study)})
    return study


def _judge_releases(
    judge: ScatterJudge, grids: Grids, sweep: SweepDesign | None, gates: list[Gate], *, threads: int, status: Status
) -> _JudgedReleases:
    """Measure each release of the sweep or, without a sweep, the release that was brought."""
    seed = sweep.seed if sweep else 0
    all_trials: list[Trial] = []

    def measure(trials: list[Trial]) -> list[dict[str, Any]]:
        all_trials.extend(trials)
        lines = measure_trials(trials, judge, seed, threads, status)
        return [line | verdict_on(gates, line) for line in lines]

    status.count = 0
    status.unit = "releases"
    status.begin("Sweeping")
    if sweep is None:
        lines = measure([brought_release(release, grid=size) for size, release in grids.release.items()])
    else:

        def simulate(privacy: Privacy, repeats: range) -> list[dict[str, Any]]:
            return measure(grid_trials(judge, privacy, repeats))

        lines = explore(sweep, simulate, _any_drawing_passes)
    return _JudgedReleases(as_table(lines), all_trials, seed)


def _any_drawing_passes(lines: list[dict[str, Any]]) -> dict[Hashable, bool]:
    """Give a search its one verdict on a budget: whether some grid and colour scale pass in every repeat."""
    by_drawing = passing(lines, DRAWING)
    return {(): any(by_drawing.values())}


def _summary(
    runs: pl.DataFrame,
    collapse: list[dict[str, object]],
    grids: Grids,
    design: ScatterDesign,
    sweep: SweepDesign | None,
    gates: list[Gate],
) -> dict[str, Any]:
    points = float(grids.truth[design.grid[0]].sum())
    epsilons = runs["epsilon"].unique().sort().to_list() if sweep else []
    sensitivity = sweep.privacy.sensitivity[0] if sweep else 1
    findings: dict[str, Any] = {
        "settings": asdict(design) | (sweep.recorded() if sweep else {}),
        "simulation": sweep is not None,
        "measures": design.measures,
        "warnings": [*_warnings(sweep, runs, design), *grids.warnings],
        **gate_findings(gates, runs, sweep, alternatives=DRAWING),
        "points": points,
        "lines": grids.lines,
        "recommendations": recommending.best_by_budget(runs, design),
        "collapse": collapse,
        "conversions": recommending.conversions(epsilons, points, design.records),
        "advice": recommending.advice(design.task, epsilons, points / sensitivity),
        "comparisons": recommending.compare(runs, design.objective) if sweep else None,
        "results": recommending.candidates(runs, design),
    }
    return stamped("scatter", findings | {"recommended": recommending.recommend(findings)})


def _warnings(sweep: SweepDesign | None, runs: pl.DataFrame, design: ScatterDesign) -> Iterator[str]:
    if sweep:
        yield from sweep.privacy.warnings(SIMULATION)
    yield OUTSIDE_THE_GUARANTEE
    releases = runs.filter(scale=design.scale[0])  # A release has a line for each colour scale, and counts once.
    for measure in design.measures:
        if undefined := releases[measure].null_count():
            yield (
                f"{measure} is undefined for {plural(undefined, 'release')}, "
                "with no positive count or too many cells for it."
            )
