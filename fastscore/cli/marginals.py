"""`fastscore marginals`."""

from fastscore.cli.console import Printer, conclude
from fastscore.cli.options import TABULATING, Release, Truth, flags_of, keywords_of, with_flags
from fastscore.core.config import with_config
from fastscore.tabulations.marginals.design import MarginalsDesign

FLAGS = {"Marginals": flags_of(MarginalsDesign)} | TABULATING


@with_flags(FLAGS)
def marginals(truth: Truth, release: Release, **options: object) -> int:
    """Judge synthetic records on every column and pair of columns. It needs no flags."""
    options = with_config(options, keywords_of(FLAGS))
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.tabulations.marginals.running import run

        result = run(truth, release, options, status)
    from fastscore.tabulations.marginals.view import marginals_view

    return conclude(printer, result, lambda: marginals_view(result))
