"""The command `fastscore ratings`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer
from fastscore.cli.options import with_flags
from fastscore.core.errors import InputError
from fastscore.core.flags import OUTPUT, PRINTING
from fastscore.core.validation import location

Paths = Annotated[
    list[str],
    typer.Argument(metavar="FOLDER... FILE...", help="The folders given to rate, and the files that raters saved."),
]


@with_flags({"Output": OUTPUT | PRINTING})
def ratings(paths: Paths, **options: object) -> int:
    """Turn your raters' files into median ratings, their agreement, and each measure's τ."""
    printer = Printer(options)
    from fastscore.studies.ratings import analysis
    from fastscore.studies.ratings.plots import local_paths
    from fastscore.studies.ratings.view import ratings_view

    given = local_paths(paths, "folder")
    for path in given:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    folders = [path for path in given if path.is_dir()]
    files = [path for path in given if not path.is_dir()]
    out = location("out", options["out"])
    summary = analysis.ratings(folders, files, out=out, overwrite=bool(options["overwrite"])).summary
    printer.show(summary, lambda: ratings_view(summary), summary["warnings"])
    return 0
