"""`report`: the page or the workbook of any result."""

from html import escape
from pathlib import Path

from fastscore.core.errors import InputError
from fastscore.core.measures import ALL_TABLES
from fastscore.core.stores import Location
from fastscore.core.validation import switch
from fastscore.diagnostics.reporting.workbook import save_workbook
from fastscore.report.html.build import full_report, shareable_report
from fastscore.report.html.page import Page, destination, require_extra, save
from fastscore.results.result import Marginals, Result, Tabulation, load
from fastscore.results.schema import MANIFEST, SUMMARY
from fastscore.tabulations.marginals.page import marginals_page
from fastscore.tabulations.tabulate.page import tabulation_page


def build_report(
    result: Result | Location,
    out: Location | None = None,
    *,
    geojson: Location | None = None,
    geojson_key: str | None = None,
    history: Location | None = None,
    shareable: bool = False,
    overwrite: bool = False,
    quiet: bool | None = None,
) -> Page:
    """One offline page about a result, saved if `out` is given. Unless `shareable`, it reveals the truth.

    If `out` ends in .xlsx, a workbook of the result's tables is saved instead, and the page only says so.

    >>> result = fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
    >>> "0.73" in build_report(result, "report.html").html
    True
    """
    shareable, path = switch("shareable", shareable), None if out is None else destination(out, overwrite)
    if shareable and (geojson or history):
        raise InputError("A --shareable page has no segments or job names: leave out --geojson and --history.")
    if geojson_key and not geojson:
        raise InputError("--geojson-key names a property of a map: give the map with --geojson.")
    if path and _is_part_of_a_result(path):
        raise InputError(f"{path} is a part of a result, which a report must not replace. Choose another --out.")
    if path and path.suffix.lower() == ".xlsx":
        if shareable or geojson or history:
            raise InputError(
                "A workbook holds a result's tables as they are: leave out --shareable, --geojson and --history."
            )
        save_workbook(result, path)
        return Page(f"<p>The workbook is {escape(str(path))}.</p>")
    require_extra()
    result = result if isinstance(result, Result) else load(result)
    if result.command != "score" and (shareable or geojson or history):
        raise InputError(
            f"--shareable, --geojson and --history are for a result of score, and this is one of {result.command}."
        )
    if isinstance(result, Tabulation | Marginals):
        page = tabulation_page(result) if isinstance(result, Tabulation) else marginals_page(result)
    else:
        page = shareable_report(result) if shareable else full_report(result, geojson, geojson_key, history)
    if path:
        save(page, path)
    return page


def _is_part_of_a_result(path: Path) -> bool:
    path = path.resolve()
    if path.parent.name in ALL_TABLES and (path.parent.parent / SUMMARY).exists():
        return True
    return (path.name in (SUMMARY, MANIFEST) or path.suffix == ".parquet") and (path.parent / SUMMARY).exists()
