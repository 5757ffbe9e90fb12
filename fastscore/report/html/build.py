"""From a result folder to its report."""

from fastscore.core.stores import Location
from fastscore.report.html.deep_dive import deep_dive
from fastscore.report.html.geography import read_outlines
from fastscore.report.html.overview import overview, shareable_overview
from fastscore.report.html.page import Page, render
from fastscore.report.html.timeline import timeline
from fastscore.report.html.views import group_label
from fastscore.results.gates import describe_failures
from fastscore.results.result import Result

MOST_COMPARED_GROUPS = 60


def shareable_report(result: Result) -> Page:
    """Make the shareable page. Its template is given nothing but the allow-list, so no edit to it can leak."""
    return render("shareable.html", overview=shareable_overview(result.summary))


def full_report(result: Result, geojson: Location | None, geojson_key: str | None, history: Location | None) -> Page:
    """Make the page of a score."""
    summary = result.summary
    left_out: list[str] = []  # Sentences on what the page could not show.
    outlines = read_outlines(geojson, geojson_key, result, left_out) if geojson else None
    lines = timeline(history, left_out) if history else None
    groups = summary["groups"][:MOST_COMPARED_GROUPS]
    if len(groups) < len(summary["groups"]):
        left_out.append(f"The comparison shows the first {len(groups)} of {len(summary['groups']):,} groups.")
    dives = deep_dive(result, outlines.names if outlines else [], left_out)
    return render(
        "report.html",
        summary=summary,
        overview=overview(summary, summary["settings"], summary["gates"]),
        groups=[
            {"label": group_label(group), "figures": group, "overview": overview(group, summary["settings"])}
            for group in groups
        ],
        failures=describe_failures(summary),
        has_time=any(key["role"] == "time" for key in summary["keys"]),
        left_out=list(dict.fromkeys(left_out)),
        charts={"dives": dives, "outlines": outlines and outlines._asdict(), "history": lines},
    )
