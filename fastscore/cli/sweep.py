"""`fastscore sweep`."""

from fastscore.cli import options as shared
from fastscore.cli.console import Printer
from fastscore.cli.options import Flags, Truth, keywords_of, with_flags
from fastscore.core.config import with_config
from fastscore.tabulations.tabulate.design import TabulationDesign

SWEPT: Flags = {name: (str, f"{word},…", text) for name, (_, word, text) in shared.METRIC.items()}
DESIGN: Flags = {
    "repeats": (int, "N", "Releases for each mechanism and ε; 10 by default."),
} | shared.SEARCH
FLAGS = shared.ONE_TABLE | {
    "Privacy": shared.PRIVACY | shared.USER | DESIGN,
    "Judged as by tabulate": shared.flags_of(TabulationDesign),
    "Metric": SWEPT | shared.MEASURES,
    "Output": shared.OUTPUT | shared.PRINTING,
    "Running": shared.RUNNING | shared.CONFIG,
}


@with_flags(FLAGS)
def sweep(truth: Truth, **options: object) -> int:
    """Try mechanisms and values of ε on a truth, before there is a release."""
    options = with_config(options, keywords_of(FLAGS))
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.studies.sweep.running import run_sweep

        summary = run_sweep(truth, options, status).summary
    from fastscore.studies.sweep.view import sweep_view

    printer.show(summary, lambda: sweep_view(summary), summary["warnings"])
    return 0
