"""`fastscore tabulate`."""

from fastscore.cli.console import Printer, conclude
from fastscore.cli.options import MEASURES, METRIC, TABULATING, Release, Truth, flags_of, keywords_of, with_flags
from fastscore.core.config import with_config
from fastscore.tabulations.tabulate.design import TabulationDesign

FLAGS = {
    "Tabulation": flags_of(TabulationDesign),
    "Metric": METRIC | {name: MEASURES[name] for name in ("zero_truth", "size_classes")},
} | TABULATING


@with_flags(FLAGS)
def tabulate(truth: Truth, release: Release, **options: object) -> int:
    """Judge a release at each geographic level and on each table, in one pass."""
    options = with_config(options, keywords_of(FLAGS))
    if "out" not in options:  # Nobody could read the tables.
        options["keep"] = "none"
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.tabulations.tabulate.running import run

        result = run(truth, release, options, status)
    from fastscore.tabulations.tabulate.view import tabulation_view

    return conclude(printer, result, lambda: tabulation_view(result.summary))
