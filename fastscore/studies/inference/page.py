"""An inference study's report: the paper's figures, a forest plot, and what flipped."""

from typing import Any

from fastscore.report.html.page import Page, render_from
from fastscore.studies.inference.view import (
    MEASURES,
    answer,
    findings,
    flips,
    rankings,
    release_name,
    result_rows,
    short_label,
)
from fastscore.studies.sweep.view import budget


def inference_page(summary: dict[str, Any]) -> Page:
    """From the summary alone."""

    def named(part: str) -> list[dict[str, Any]]:
        return [
            line
            | {"label": short_label(line), "release": release_name(line), "budget": line["epsilon"] and budget(line)}
            for line in summary[part]
        ]

    charts = {
        "results": named("results"),
        "byRegression": named("results_by_regression"),
        "oddsRatios": named("odds_ratios"),
        "regressions": summary["regressions"],
        "flips": flips(summary),
        "measures": {
            key: title for key, title in MEASURES.items() if summary["settings"]["trees"] or key != "good_runs"
        },
    }
    return render_from(
        __package__,
        "inference.html",
        summary=summary,
        charts=charts,
        answer=answer(summary),
        rankings=rankings(summary),
        findings=findings(summary),
        headings=list(MEASURES.values()),
        rows=result_rows(summary),
    )
