"""From a score's result folder to its report."""

from fastscore.core.stores import Location
from fastscore.report.html.deep_dive import deep_dive
from fastscore.report.html.geography import read_outlines
from fastscore.report.html.overview import overview, shareable_overview
from fastscore.report.html.page import Page, render
from fastscore.report.html.timeline import timeline
from fastscore.report.ranking.page import Frame
from fastscore.results.gates import describe_failures
from fastscore.results.result import Result


def shareable_report(result: Result) -> Page:
    """Make the shareable page. Its template is given nothing but the allow-list, so no edit to it can leak."""
    frame = Frame(result)
    verdicts = zip(frame.releases, _verdicts(frame), strict=True)
    overviews = [shareable_overview(release.summary, passed) for release, passed in verdicts]
    return render("shareable.html", overviews=overviews, places=[standing.place for standing in frame.picked])


def full_report(result: Result, geojson: Location | None, geojson_key: str | None, history: Location | None) -> Page:
    """Make the page of a score."""
    left_out: list[str] = []  # Sentences on what the page could not show.
    outlines = read_outlines(geojson, geojson_key, result, left_out) if geojson else None
    lines = timeline(history, left_out) if history else None
    frame = Frame(result)
    dives = deep_dive(result, frame.releases, outlines.names if outlines else [], left_out)
    return frame.render(
        "report.html",
        list(map(_top_of_page, frame.releases, _verdicts(frame))),
        has_time=any(key["role"] == "time" for key in result.summary["keys"]),
        left_out=list(dict.fromkeys(left_out)),
        charts={"dives": dives, "outlines": outlines and outlines._asdict(), "history": lines},
    )


def _verdicts(frame: Frame) -> list[bool | None]:
    """Tell whether each of a page's releases passed every gate, with None if there is no gate."""
    if frame.picked:
        return [standing.passed for standing in frame.picked]
    return [release.passed if release.gates else None for release in frame.releases]


def _top_of_page(release: Result, passed: bool | None) -> Page:
    summary = release.summary
    failures = describe_failures(summary, shows_truth=True)
    return render("score.html", summary=summary, overview=overview(summary, passed), failures=failures)
