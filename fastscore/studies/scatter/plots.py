"""One drawing of each candidate, for the report and for raters."""

import secrets
from collections.abc import Callable
from typing import Any

import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.studies.scatter.judging import ScatterJudge, picture_measures
from fastscore.studies.scatter.recommending import CANDIDATE, RELEASE, best_of
from fastscore.studies.scatter.scales import drawn, grey_levels

PLOTS = "plots.parquet"


def plot_table(runs: pl.DataFrame, judge: ScatterJudge, release_of: Callable[[dict[str, Any]], Floats]) -> pl.DataFrame:
    """Return a line for each mechanism, ε and grid, with the shades of its first repeat in its best colour scale.

    The measures of pictures are those of the pair as a rater sees it, with the truth on the same grid.
    """
    design = judge.design
    best_runs = best_of(runs, [*RELEASE, "grid"], design.objective)
    shown = best_runs.filter(repeat=0).select(*CANDIDATE, *design.measures)
    lines = []
    for run in shown.to_dicts():
        truth = judge.truths[run["grid"]]
        release = release_of(run)
        of_pair = picture_measures(drawn(truth, design.truth_scale), release, run["scale"], design.measures)
        lines.append(
            {
                "plot": secrets.token_hex(8),
                **run,
                **of_pair,
                "truth": grey_levels(truth, design.truth_scale).tolist(),
                "release": grey_levels(release, run["scale"]).tolist(),
            }
        )
    shades_type = pl.List(pl.UInt8)
    return pl.DataFrame(lines, {"plot": pl.String, **shown.schema, "truth": shades_type, "release": shades_type})
