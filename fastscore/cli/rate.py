"""The command `fastscore rate`."""

from typing import Annotated

import typer

from fastscore.cli.console import say


def rate(
    folders: Annotated[list[str], typer.Argument(metavar="FOLDER...", help="Folders written by scatter --out.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="The HTML file to write.")],
    task: Annotated[
        str | None,
        typer.Option(
            metavar="TASK,…", help="Any of clusters, correlation and distribution; by default a folder's own, or all."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file.")] = False,
) -> int:
    """Make an offline page on which your team rates private scatterplots, blind."""
    from fastscore.studies.ratings.page import build_rating_page

    build_rating_page(folders, out, task=task, overwrite=overwrite)
    say("Written", f"{out}. It shows the truth, so give it only to raters who may see that.")
    return 0
