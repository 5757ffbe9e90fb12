"""`sweep`: the study, joined to its report."""

from collections.abc import Mapping
from typing import Unpack

from fastscore.core.config import with_config
from fastscore.core.keywords import SweepKeywords, TableLike
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.report.html.page import require_extra
from fastscore.studies.sweep import study
from fastscore.studies.sweep.page import sweep_page


def sweep(truth: TableLike, **options: Unpack[SweepKeywords]) -> study.Sweep:
    """Privatize and score a truth for each mechanism, ε and repeat, reading it once.

    The keywords are the flags of `fastscore sweep`. The metric's settings may be lists, and are then swept too.

    >>> found = sweep("data/truth.csv", map_keys="dest", time_keys="month", epsilon=[0.5, 4], repeats=2, seed=1)
    >>> found.runs["epsilon"].to_list()
    [0.5, 0.5, 4.0, 4.0]
    """
    return run_sweep(truth, options, Status())


def run_sweep(truth: TableLike, options: Mapping[str, object], status: Status) -> study.Sweep:
    """Run `sweep` with a status that another thread can watch."""
    reject_unknown(options, study.KEYWORDS)
    options = with_config(options, study.KEYWORDS)
    if "out" in options:
        require_extra()
    return study.run(truth, options, status, lambda summary: sweep_page(summary).html)
