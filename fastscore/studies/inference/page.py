"""An inference study's report: the paper's figures, a forest plot, and what flipped."""

from typing import Any

from fastscore.report.html.page import Page, render_from
from fastscore.studies import wording
from fastscore.studies.inference.view import (
    MEASURES,
    answer,
    choice,
    findings,
    flips,
    rankings,
    release_name,
    result_rows,
    short_label,
)

CHARTED = {"good_run": "good_runs"}  # A gate names the figure of one run, and a chart that of many.


def _with_names(line: dict[str, Any], chosen: dict[str, Any] | None) -> dict[str, Any]:
    """Add the texts by which the charts name a line's mechanism, its release and its budget, and mark the choice."""
    return line | {
        "label": short_label(line),
        "release": release_name(line),
        "budget": None if line["epsilon"] is None else wording.budget(line),
        "isChoice": chosen is not None and release_name(line) == release_name(chosen),
    }


def inference_page(summary: dict[str, Any]) -> Page:
    """Make the report of an inference study, from its summary alone."""
    measures = dict(MEASURES)
    if not summary["settings"]["trees"]:
        del measures["good_runs"]
    chosen = choice(summary)
    charts = {
        "results": [_with_names(line, chosen) for line in summary["results"]],
        "byRegression": [_with_names(line, chosen) for line in summary["results_by_regression"]],
        "oddsRatios": [_with_names(line, chosen) for line in summary["odds_ratios"]],
        "limits": [gate | {"measure": CHARTED.get(gate["measure"], gate["measure"])} for gate in summary["limits"]],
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
        assurance=wording.assurance(summary, chosen),
        wording=wording,
        rankings=rankings(summary),
        findings=findings(summary),
        headings=list(MEASURES.values()),
        rows=result_rows(summary),
    )
