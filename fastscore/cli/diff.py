"""`fastscore diff`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer
from fastscore.cli.options import PRINTING, with_flags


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

    changes = compare(a, b, top=top)
    # The view leads with its warnings, so only JSON needs them said beside it.
    printer.show(changes, lambda: comparison_view(changes), changes["warnings"] if printer.json else ())
    return 0
