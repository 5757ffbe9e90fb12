"""`sweep`: the study of counts, with its report."""

from collections.abc import Mapping
from typing import Any

from fastscore.report.html.page import require_extra
from fastscore.report.html.sweep import sweep_page
from fastscore.status import Status
from fastscore.studies import sweeping


def sweep(truth: Any, **options: Any) -> sweeping.Sweep:
    """Privatize and score a truth for each mechanism, ε and repeat, reading it once.

    The keywords are the flags of `fastscore sweep`. The metric's settings may be lists, and are then swept too.

    >>> sweep("truth.csv", map_keys="dest", epsilon=[0.5, 1, 4], gate="score>=0.7").summary  # doctest: +SKIP
    """
    return run(truth, options, Status())


def run(truth: Any, options: Mapping[str, Any], status: Status) -> sweeping.Sweep:
    """`sweep`, with a status that another thread can watch."""
    if options.get("out") is not None:
        require_extra()
    return sweeping.run(truth, options, status, lambda summary: sweep_page(summary).html)
