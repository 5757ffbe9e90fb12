"""The public function `scatter`, which joins the study to its report."""

from collections.abc import Mapping
from typing import Unpack

from fastscore.core.keywords import ScatterKeywords, TableLike
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.report.html.page import require_extra
from fastscore.studies.config import with_study_config
from fastscore.studies.scatter import study
from fastscore.studies.scatter.image import require_matplotlib
from fastscore.studies.scatter.page import scatter_files


def scatter(data: TableLike, **options: Unpack[ScatterKeywords]) -> study.Scatter:
    """Judge a `release` of a scatterplot, or simulate releases at each `epsilon` and recommend one.

    The keywords are the flags of `fastscore scatter`. The points are binned as they are read.

    >>> plot = dict(x="distance", y="air_time", grid=32, measures="ms_ssim")
    >>> scatter("data/points.csv", **plot, release="data/points.csv").runs["ms_ssim"].max()
    1.0
    """
    return run_scatter(data, options, Status())


def run_scatter(data: TableLike, options: Mapping[str, object], status: Status) -> study.Scatter:
    """Run `scatter` with a status that another thread can watch."""
    reject_unknown(options, study.KEYWORDS)
    options = with_study_config(options, study.KEYWORDS)
    if "out" in options:
        require_extra()
        require_matplotlib()
    return study.run(data, options, status, render=scatter_files)
