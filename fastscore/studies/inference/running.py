"""The public function `inference`, which joins the study to its report."""

from collections.abc import Mapping
from typing import Unpack

from fastscore.core.keywords import InferenceKeywords, TableLike
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.report.html.page import require_extra
from fastscore.studies.config import with_study_config
from fastscore.studies.inference import study
from fastscore.studies.inference.page import inference_page


def inference(data: TableLike, **options: Unpack[InferenceKeywords]) -> study.Inference:
    """Compare regressions and feature rankings on a `release`, or on simulated ones, with those on the truth.

    The keywords are the flags of `fastscore inference`. `cut`, `reference` and `event` may be dicts by column.

    >>> model = dict(predictors="income,leaning", response="vote", trees=0)
    >>> inference("data/survey.csv", **model, mechanism="cell", epsilon=1, repeats=3).runs.height
    3
    """
    return run_inference(data, options, Status())


def run_inference(data: TableLike, options: Mapping[str, object], status: Status) -> study.Inference:
    """Run `inference` with a status that another thread can watch."""
    reject_unknown(options, study.KEYWORDS)
    options = with_study_config(options, study.KEYWORDS)
    if "out" in options:
        require_extra()
    return study.run(data, options, status, render=lambda summary: inference_page(summary).html)
