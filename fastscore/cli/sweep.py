"""`fastscore sweep`."""

from fastscore.cli.console import Printer
from fastscore.cli.options import ONE_TABLE, PRIVACY, SEARCH, USER, Truth, with_flags
from fastscore.core.config import with_config
from fastscore.core.flags import CONFIG, MEASURES, METRIC, OUTPUT, PRINTING, RUNNING, Flags, flags_of, keywords_of
from fastscore.tabulations.tabulate.design import TabulationDesign

SWEPT: Flags = {name: (str, f"{word},…", text) for name, (_, word, text) in METRIC.items()}
DESIGN: Flags = {
    "repeats": (int, "N", "Releases for each mechanism and ε; 10 by default."),
} | SEARCH
FLAGS = ONE_TABLE | {
    "Privacy": PRIVACY | USER | DESIGN,
    "Judged as by tabulate": flags_of(TabulationDesign),
    "Metric": SWEPT | MEASURES,
    "Output": OUTPUT | PRINTING,
    "Running": RUNNING | CONFIG,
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
