"""An inference study's report: the paper's figures, a forest plot, and what flipped."""

from typing import Any

from fastscore.report.html.page import Page, render_from
from fastscore.studies.inference.view import MEASURES, findings, flips, release_name, result_rows, short_label


def inference_page(summary: dict[str, Any]) -> Page:
    """From the summary alone."""

    def named(part: str) -> list[dict[str, Any]]:
        return [line | {"label": short_label(line), "release": release_name(line)} for line in summary[part]]

    charts = {
        "results": named("results"),
        "byRegression": named("results_by_regression"),
        "oddsRatios": named("odds_ratios"),
        "regressions": summary["regressions"],
        "flips": flips(summary),
        "measures": MEASURES,
    }
    return render_from(
        __package__,
        "inference.html",
        summary=summary,
        charts=charts,
        findings=findings(summary),
        rows=result_rows(summary),
    )
