"""`scatter`: judge a release of a scatterplot, or sweep mechanisms, ε, grids and colour scales."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fastscore.core.errors import plural
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.studies.choices import SIMULATION, SWEEP_KEYWORDS, Privacy, Sweeping, choose_sweep
from fastscore.studies.folder import OUTSIDE_THE_GUARANTEE, REPORT, RUNS, publish, stamped, study_folder
from fastscore.studies.runner import Trial, as_table, brought_release, measure_trials
from fastscore.studies.scatter import recommending
from fastscore.studies.scatter.collapse import collapse_points, grid_trials
from fastscore.studies.scatter.design import ScatterDesign
from fastscore.studies.scatter.inputs import read_grids
from fastscore.studies.scatter.judging import Judge
from fastscore.studies.scatter.plots import PLOTS, plot_table
from fastscore.studies.searching import explore, gate_findings, gates_on, passing, verdict_on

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
DRAWING = ("grid", "scale")
IMAGES = ("plot.png", "plot.svg")


@dataclass(frozen=True)
class Scatter:
    """What a scatter study found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat, grid and colour scale.
    plots: pl.DataFrame  # One drawing of each mechanism, ε and grid.


def run(
    data: TableLike, options: Mapping[str, object], status: Status, render: Callable[[Scatter], dict[str, Any]]
) -> Scatter:
    """Run the study. With `out`, write its folder, for which `render` makes the report and the images."""
    design, reading, resources = ScatterDesign.pick(options), Reading.pick(options), Resources.pick(options)
    sweep, gates = (
        choose_sweep(options, PAPER_MECHANISMS, repeats=5),
        gates_on(options.get("gate", []), design.measures),
    )
    with study_folder(options, (RUNS, PLOTS, REPORT, *IMAGES), resources.tmp) as pending:
        grids = read_grids(data, options.get("release"), design, "grid" in options, reading, resources, status)
        design = replace(design, grid=tuple(grids.truth), x_range=grids.ranges[0], y_range=grids.ranges[1])
        judge, points = Judge(grids.truth, design), float(grids.truth[design.grid[0]].sum())
        trials, brought = (
            list[Trial](),
            [brought_release(release, grid=size) for size, release in grids.release.items()],
        )
        seed = sweep.seed if sweep else 0
        status.count, status.unit = 0, "releases"
        status.begin("Sweeping")

        def lines_at(privacy: Privacy | None) -> list[dict[str, Any]]:
            some = grid_trials(judge, privacy, sweep.repeats) if sweep and privacy else brought
            trials.extend(some)
            return [
                line | verdict_on(gates, line) for line in measure_trials(some, judge, seed, resources.threads, status)
            ]

        def any_drawing_passes(lines: list[dict[str, Any]]) -> dict[Hashable, bool]:
            return {(): any(passing(lines, DRAWING).values())}

        runs = as_table(explore(sweep.privacy, lines_at, any_drawing_passes) if sweep else lines_at(None))

        def release_of(line: dict[str, Any]) -> Floats:
            first = line | {"repeat": 0}
            return np.asarray(
                next(
                    trial for trial in trials if all(first.get(name, own) == own for name, own in trial.labels.items())
                ).release(seed)
            )

        epsilons = runs["epsilon"].unique().sort().to_list() if sweep else []
        findings = {
            "settings": asdict(design) | (sweep.recorded() if sweep else {}),
            "simulation": sweep is not None,
            "measures": design.measures,
            "warnings": _warnings(sweep, runs, design) + grids.warnings,
            **gate_findings(gates, runs, sweep, DRAWING),
            "points": points,
            "lines": grids.lines,
            **recommending.recommend(runs, design),
            "collapse": collapse_points(judge, sweep, resources.threads, status) if sweep else [],
            "conversions": recommending.conversions(epsilons, points, design.records),
            "advice": recommending.advice(
                design.task, epsilons, points / (sweep.privacy.sensitivity[0] if sweep else 1)
            ),
            "comparisons": recommending.compare(runs, design.objective) if sweep else None,
            "results": recommending.candidates(runs, design),
        }
        study = Scatter(stamped("scatter", findings), runs, plot_table(runs, judge, release_of))
        if options.get("out") is not None:
            publish(pending, study.summary, {RUNS: runs, PLOTS: study.plots, **render(study)})
    return study


def _warnings(sweep: Sweeping | None, runs: pl.DataFrame, design: ScatterDesign) -> list[str]:
    releases = runs.filter(scale=design.scale[0])
    return [
        *(sweep.privacy.warnings(SIMULATION) if sweep else []),
        OUTSIDE_THE_GUARANTEE,
        *(
            f"{name} is undefined for {plural(undefined, 'release')}, with no positive count or too many cells for it."
            for name in design.measures
            if (undefined := releases[name].null_count())
        ),
    ]
