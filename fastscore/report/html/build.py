"""From a result folder to its report."""

from fastscore.core.errors import InputError
from fastscore.core.stores import Location
from fastscore.report.html.deep_dive import deep_dive
from fastscore.report.html.geography import read_outlines
from fastscore.report.html.overview import overview, shareable_overview
from fastscore.report.html.page import Page, destination, render, require_extra, save
from fastscore.report.html.timeline import timeline
from fastscore.report.html.views import group_label
from fastscore.results.gates import describe_failure
from fastscore.results.result import Result, load

MOST_COMPARED_GROUPS = 60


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

    >>> result = fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
    >>> "0.73" in build_report(result, "report.html").html
    True
    """
    require_extra()
    if shareable and (geojson or history):
        raise InputError("A --shareable page has no segments or job names: leave out --geojson and --history.")
    if geojson_key and not geojson:
        raise InputError("--geojson-key names a property of a map: give the map with --geojson.")
    path = None if out is None else destination(out, overwrite)
    result = result if isinstance(result, Result) else load(result)
    if shareable:
        # This template is given nothing but the allow-list, so no edit to it can leak.
        page = render("shareable.html", overview=shareable_overview(result.summary))
    else:
        page = _full_report(result, geojson, geojson_key, history)
    if path:
        save(page, path)
    return page


def _full_report(result: Result, geojson: Location | None, geojson_key: str | None, history: Location | None) -> Page:
    summary, left_out = result.summary, list[str]()
    outlines = read_outlines(geojson, geojson_key, result, left_out) if geojson else None
    lines = timeline(history, left_out) if history else None
    groups = summary["groups"][:MOST_COMPARED_GROUPS]
    if len(groups) < len(summary["groups"]):
        left_out.append(f"The comparison shows the first {len(groups)} of {len(summary['groups']):,} groups.")
    dives = deep_dive(result, outlines.names if outlines else [], left_out)
    return render(
        "report.html",
        summary=summary,
        overview=overview(summary, summary["gates"]),
        groups=[{"label": group_label(group), "figures": group, "overview": overview(group)} for group in groups],
        failures=[describe_failure(verdict) for verdict in summary["gates"] if not verdict["passed"]],
        has_time=any(key["role"] == "time" for key in summary["keys"]),
        left_out=list(dict.fromkeys(left_out)),
        charts={"dives": dives, "outlines": outlines and outlines._asdict(), "history": lines},
    )
