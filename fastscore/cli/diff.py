"""`fastscore diff`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer
from fastscore.cli.options import with_flags
from fastscore.core.flags import PRINTING
from fastscore.results.kinds import release_kind_of


@with_flags({"Output": PRINTING})
def diff(
    a: Annotated[str, typer.Argument(metavar="A", help="The earlier result folder.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The later one.")],
    top: Annotated[int, typer.Option(metavar="N", help="How many segments, periods and categories to list.")] = 10,
    **options: object,
) -> int:
    """Say what changed between two results, and what accounts for it."""
    printer = Printer(options)
    from fastscore.diagnostics.diff.comparison import diff as compare
    from fastscore.diagnostics.diff.view import comparison_view
    from fastscore.results.loading import load

    earlier = load(a)
    changes = compare(earlier, b, top=top)
    kind = release_kind_of(earlier.summary)
    # The view leads with its warnings, so only JSON needs them said beside it.
    printer.show(changes, lambda: comparison_view(changes, kind), changes["warnings"] if printer.json else ())
    return 0
