"""`fastscore score`."""

from fastscore.cli.console import Printer, conclude
from fastscore.cli.options import (
    CONFIG,
    ENGINE,
    GATES,
    KEEP,
    OUTPUT,
    PRINTING,
    RUNNING,
    SCORING,
    Release,
    Truth,
    keywords_of,
    with_flags,
)
from fastscore.core.config import with_config
from fastscore.core.settings import Output

FLAGS = SCORING | {"Output": GATES | OUTPUT | KEEP | PRINTING, "Running": ENGINE | RUNNING | CONFIG}


@with_flags(FLAGS)
def score(truth: Truth, release: Release, **options: object) -> int:
    """Score a release against its truth."""
    options = with_config(options, keywords_of(FLAGS))
    if "out" not in options:  # Nobody could read the tables.
        Output.pick(options)
        options["keep"] = "none"
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.scoring.running import run

        result = run(truth, release, options, status)
    from fastscore.report.terminal import summary_view

    return conclude(printer, result, lambda: summary_view(result.summary))
