"""The studies, each joined to its report."""

from collections.abc import Mapping
from typing import Any

from fastscore.config import with_config
from fastscore.report.html.inference import inference_page
from fastscore.report.html.page import require_extra
from fastscore.report.html.scatter import scatter_files
from fastscore.report.html.sweep import sweep_page
from fastscore.report.scatter_image import require_matplotlib
from fastscore.status import Status
from fastscore.studies import sweeping
from fastscore.studies.config import with_study_config
from fastscore.studies.inference import study as inferring
from fastscore.studies.scatter import study as scattering
from fastscore.validation import reject_unknown


def sweep(truth: Any, **options: Any) -> sweeping.Sweep:
    """Privatize and score a truth for each mechanism, ε and repeat, reading it once.

    The keywords are the flags of `fastscore sweep`. The metric's settings may be lists, and are then swept too.

    >>> sweep("truth.csv", map_keys="dest", epsilon=[0.5, 1, 4], gate="score>=0.7").summary  # doctest: +SKIP
    """
    return run_sweep(truth, options, Status())


def run_sweep(truth: Any, options: Mapping[str, Any], status: Status) -> sweeping.Sweep:
    """`sweep`, with a status that another thread can watch."""
    reject_unknown(options, sweeping.KEYWORDS)
    options = with_config(options, sweeping.KEYWORDS)
    if "out" in options:
        require_extra()
    return sweeping.run(truth, options, status, lambda summary: sweep_page(summary).html)


def scatter(data: Any, **options: Any) -> scattering.Scatter:
    """Judge a `release` of a scatterplot, or simulate releases at each `epsilon` and recommend one.

    The keywords are the flags of `fastscore scatter`. The points are binned as they are read.

    >>> scatter("points.parquet", x="age", y="pay", epsilon=0.1).summary["recommended"]  # doctest: +SKIP
    """
    return run_scatter(data, options, Status())


def run_scatter(data: Any, options: Mapping[str, Any], status: Status) -> scattering.Scatter:
    """`scatter`, with a status that another thread can watch."""
    reject_unknown(options, scattering.KEYWORDS)
    options = with_study_config(options, scattering.KEYWORDS)
    if "out" in options:
        require_extra()
        require_matplotlib()
    return scattering.run(data, options, status, scatter_files)


def inference(data: Any, **options: Any) -> inferring.Inference:
    """Compare regressions and feature rankings on a `release`, or on simulated ones, with those on the truth.

    The keywords are the flags of `fastscore inference`. `cut`, `reference` and `event` may be dicts by column.

    >>> inference("survey.csv", predictors="education,income", response="vote", epsilon=1)  # doctest: +SKIP
    """
    return run_inference(data, options, Status())


def run_inference(data: Any, options: Mapping[str, Any], status: Status) -> inferring.Inference:
    """`inference`, with a status that another thread can watch."""
    reject_unknown(options, inferring.KEYWORDS)
    options = with_study_config(options, inferring.KEYWORDS)
    if "out" in options:
        require_extra()
    return inferring.run(data, options, status, lambda summary: inference_page(summary).html)
