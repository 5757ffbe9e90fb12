"""`fastscore explain`."""

from fastscore.cli.console import Printer
from fastscore.cli.options import Release, Truth, with_flags
from fastscore.core.config import with_config
from fastscore.core.flags import CONFIG, PRINTING, RUNNING, SCORING, Flags
from fastscore.scoring import kind as scoring

ROW: Flags = {"row": (str, "KEYS", "Such as area=north,month=2, or north,2. By default the worst row.")}


@with_flags({"Row": ROW} | SCORING | {"Output": PRINTING, "Running": RUNNING | CONFIG})
def explain(truth: Truth, release: Release, **options: object) -> int:
    """Walk one row through the metric. It shows true counts."""
    row = options.pop("row")
    options = with_config(options, scoring.KIND.keywords)
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.diagnostics.explain.explaining import explain_row

        explanation = explain_row(truth, release, row, options, status)
    from fastscore.diagnostics.explain.view import explanation_view

    printer.show(explanation, lambda: explanation_view(explanation), explanation["warnings"])
    return 0
