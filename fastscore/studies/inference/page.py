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


def _with_names(line: dict[str, Any]) -> dict[str, Any]:
    """Add the texts by which the charts name a line's mechanism, its release and its budget."""
    return line | {
        "label": short_label(line),
        "release": release_name(line),
        "budget": None if line["epsilon"] is None else budget(line),
    }


def inference_page(summary: dict[str, Any]) -> Page:
    """Make the report of an inference study, from its summary alone."""
    measures = dict(MEASURES)
    if not summary["settings"]["trees"]:
        del measures["good_runs"]
    charts = {
        "results": [_with_names(line) for line in summary["results"]],
        "byRegression": [_with_names(line) for line in summary["results_by_regression"]],
        "oddsRatios": [_with_names(line) for line in summary["odds_ratios"]],
        "regressions": summary["regressions"],
        "flips": flips(summary),
        "measures": measures,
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
