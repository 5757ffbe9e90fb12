"""`fastscore score`."""

from typing import Any

from fastscore.cli.console import Printer
from fastscore.cli.options import OUTPUT, PRINTING, RUNNING, SCORING, Release, Truth, with_flags


@with_flags(SCORING | {"Output": OUTPUT | PRINTING, "Running": RUNNING})
def score(truth: Truth, release: Release, **options: Any) -> int:
    """Score a release against its truth."""
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.scoring import run

        result = run(truth, release, options, status)
    from fastscore.report.terminal import summary_view

    printer.show(result.summary, lambda: summary_view(result.summary), result.summary["warnings"])
    return 0
