"""`report`: the page or the workbook of any result."""

import io
from html import escape
from pathlib import Path
from typing import Any, Protocol

from rich.console import Console

from fastscore.core.errors import InputError, flag
from fastscore.core.stores import Location
from fastscore.core.validation import switch
from fastscore.diagnostics.reporting.workbook import save_workbook
from fastscore.report.html.page import Page, destination, render, require_extra, save
from fastscore.results.kinds import Figures, Kind, kind_of, table_names
from fastscore.results.loading import opened
from fastscore.results.schema import MANIFEST, SUMMARY

VIEW_COLUMNS = 120


class Summarised(Protocol):
    """A result or a study, as its function or `load` returns it."""

    @property
    def summary(self) -> Figures: ...


def build_report(
    result: Summarised | Location,
    out: Location | None = None,
    *,
    geojson: Location | None = None,
    geojson_key: str | None = None,
    history: Location | None = None,
    shareable: bool = False,
    overwrite: bool = False,
    quiet: bool | None = None,
) -> Page:
    """Make one offline page about a result or a study, and save it if `out` is given.

    Unless it is `shareable`, it reveals the truth. If `out` ends in .xlsx, a workbook of the result's tables is
    saved instead, and the page only says so.

    >>> result = fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
    >>> "0.73" in build_report(result, "report.html").html
    True
    """
    options = {
        "shareable": switch("shareable", shareable),
        "geojson": geojson,
        "geojson_key": geojson_key,
        "history": history,
    }
    asked_for = [name for name, value in options.items() if value]
    path = None if out is None else destination(out, overwrite)
    if shareable and (geojson or history):
        raise InputError("A --shareable page has no segments or job names: leave out --geojson and --history.")
    if geojson_key and not geojson:
        raise InputError("--geojson-key names a property of a map: give the map with --geojson.")
    if path and _is_part_of_a_result(path):
        raise InputError(f"{path} is a part of a result, which a report must not replace. Choose another --out.")
    if path and path.suffix.lower() == ".xlsx":
        if asked_for:
            raise InputError(
                "A workbook holds a result's tables as they are: leave out --shareable, --geojson and --history."
            )
        save_workbook(opened(result), path)
        return Page(f"<p>The workbook is {escape(str(path))}.</p>")
    require_extra()
    result = opened(result)
    kind = kind_of(result.summary)
    for name in asked_for:
        if name not in kind.page_options:
            raise InputError(f"{flag(name)} is for a result of score, and this is one of {kind.command}.")
    page = kind.page(result, options) or _page_of_view(kind, result)
    if path:
        save(page, path)
    return page


def _page_of_view(kind: Kind, result: Any) -> Page:
    """Show what a terminal would, for a kind that has no page of its own."""
    text = io.StringIO()
    Console(file=text, width=VIEW_COLUMNS, color_system=None, highlight=False).print(kind.view(result))
    return render("view.html", command=kind.command, view=text.getvalue(), warnings=result.summary["warnings"])


def _is_part_of_a_result(path: Path) -> bool:
    path = path.resolve()
    if path.parent.name in table_names() and (path.parent.parent / SUMMARY).exists():
        return True
    return (path.name in (SUMMARY, MANIFEST) or path.suffix == ".parquet") and (path.parent / SUMMARY).exists()
