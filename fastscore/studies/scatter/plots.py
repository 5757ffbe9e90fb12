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
    """The first repeat at each grid's best colour scale. Its measures are of the pair as a rater sees it."""
    design, lines = judge.design, []
    shown = best_of(runs, [*RELEASE, "grid"], design.objective).filter(repeat=0).select(*CANDIDATE, *design.measures)
    for run in shown.to_dicts():
        truth, release = judge.truths[run["grid"]], release_of(run)
        of_pair = picture_measures(drawn(truth, design.truth_scale), release, run["scale"], design.measures)
        shades = {"truth": grey_levels(truth, design.truth_scale), "release": grey_levels(release, run["scale"])}
        lines.append(
            {"plot": secrets.token_hex(8)} | run | of_pair | {side: own.tolist() for side, own in shades.items()}
        )
    shades_type = pl.List(pl.UInt8)
    return pl.DataFrame(lines, {"plot": pl.String, **shown.schema, "truth": shades_type, "release": shades_type})
