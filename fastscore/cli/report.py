"""`fastscore report`."""

from typing import Annotated

import typer

from fastscore.cli.console import say


def report(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result folder, written with --out.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="The HTML file, or the .xlsx workbook, to write.")],
    geojson: Annotated[str | None, typer.Option(metavar="FILE", help="Outlines of the segments, for a map.")] = None,
    geojson_key: Annotated[
        str | None, typer.Option(metavar="PROP", help="The property that names a segment; by default the best match.")
    ] = None,
    history: Annotated[str | None, typer.Option(metavar="DIR", help="A batch's history, for a time line.")] = None,
    shareable: Annotated[bool, typer.Option("--shareable", help="Show only rounded, overall figures.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file.")] = False,
) -> int:
    """Turn a result into one offline HTML page, or a workbook."""
    from fastscore.diagnostics.reporting.building import build_report

    build_report(
        result, out, geojson=geojson, geojson_key=geojson_key, history=history, shareable=shareable, overwrite=overwrite
    )
    caution = "It is still not differentially private." if shareable else "It is as confidential as the truth."
    say("Written", f"{out}. {caution}")
    return 0
