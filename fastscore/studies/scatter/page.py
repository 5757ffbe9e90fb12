"""A scatter study's report: the truth beside each candidate."""

from base64 import b64encode
from typing import Any

from fastscore.report.html.names import measure_title
from fastscore.report.html.page import Page, render_from
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.folder import REPORT
from fastscore.studies.scatter.image import scatter_images
from fastscore.studies.scatter.recommending import CANDIDATE
from fastscore.studies.scatter.study import Scatter
from fastscore.studies.scatter.view import conversion_table, described, findings, headline, verdict
from fastscore.studies.sweep.view import ranking
from fastscore.visual.utility import LEVEL_CUTS, LEVELS


def _key(line: dict[str, Any]) -> tuple[object, ...]:
    """Return the labels that tell one candidate from another."""
    return tuple(line[name] for name in CANDIDATE)


def _as_base64(shades: list[int]) -> str:
    return b64encode(bytes(shades)).decode()


def _candidates(summary: dict[str, Any], plots: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join each plot to its figures, and order them by budget, by their verdict and then from best to worst."""
    results = {_key(line): line for line in summary["results"]}
    candidates = []
    for plot in plots:
        line = results[_key(plot)]
        for_drawing = {
            "label": label_of(plot),
            "budget": None if plot["epsilon"] is None else wording.budget(line),
            "isChoice": line == summary["recommended"],
            "shades": _as_base64(plot["release"]),
        }
        candidates.append(line | for_drawing)
    objective = summary["settings"]["objective"]

    def place(line: dict[str, Any]) -> tuple[float, bool, float]:
        return line["epsilon"] or 0, not line["passed"], -line["measures"][objective]["mean"]

    return sorted(candidates, key=place)


def scatter_page(study: Scatter) -> Page:
    """Make the report, in which each candidate is drawn from its first repeat and captioned with its means."""
    summary = study.summary
    plots = study.plots.to_dicts()
    finest = max(plots, key=lambda plot: plot["grid"])
    candidates = _candidates(summary, plots)
    charts = {
        "truth": {"shades": _as_base64(finest["truth"]), "grid": finest["grid"]},
        "candidates": candidates,
        "recommended": next((index for index, line in enumerate(candidates) if line["isChoice"]), None),
        "limits": summary["limits"],
        "measures": {measure: measure_title(measure) for measure in summary["measures"]},
        "levels": list(zip(LEVEL_CUTS, LEVELS[1:], strict=True)),
    }
    return render_from(
        __package__,
        "scatter.html",
        summary=summary,
        charts=charts,
        headline=headline(summary),
        findings=findings(summary),
        conversions=conversion_table(summary),
        described=described,
        verdict=verdict,
        ranking=ranking,
        wording=wording,
    )


def scatter_files(study: Scatter) -> dict[str, Any]:
    """Return the report and, if a plot is recommended, its images, by file name."""
    if study.summary["recommended"] is None:
        return {REPORT: scatter_page(study).html}
    recommended = _key(study.summary["recommended"])
    recommended_plot = next(plot for plot in study.plots.to_dicts() if _key(plot) == recommended)
    return {REPORT: scatter_page(study).html, **scatter_images(study.summary, recommended_plot["release"])}
