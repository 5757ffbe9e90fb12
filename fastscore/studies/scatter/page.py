"""A scatter study's report: the truth beside each candidate."""

from base64 import b64encode
from typing import Any

from fastscore.report.html.names import measure_title
from fastscore.report.html.page import Page, render_from
from fastscore.studies.digest import label_of
from fastscore.studies.folder import REPORT
from fastscore.studies.scatter.image import scatter_images
from fastscore.studies.scatter.recommending import CANDIDATE
from fastscore.studies.scatter.study import Scatter
from fastscore.studies.scatter.view import conversion_table, described, findings, headline, verdict
from fastscore.studies.sweep.view import budget, epsilon_text, ranking
from fastscore.visual.utility import LEVEL_CUTS, LEVELS


def _key(line: dict[str, Any]) -> tuple[object, ...]:
    return tuple(line[name] for name in CANDIDATE)


def scatter_page(study: Scatter) -> Page:
    """Each candidate is drawn from its first repeat, and captioned with its means."""
    summary, plots = study.summary, study.plots.to_dicts()
    results = {_key(line): line for line in summary["results"]}
    objective, finest = summary["settings"]["objective"], max(plots, key=lambda plot: plot["grid"])
    candidates = [
        results[_key(plot)]
        | {
            "label": label_of(plot),
            "budget": plot["epsilon"] and budget(results[_key(plot)]),
            "shades": b64encode(bytes(plot["release"])).decode(),
        }
        for plot in plots
    ]
    candidates.sort(key=lambda line: (line["epsilon"] or 0, -line["measures"][objective]["mean"]))
    charts = {
        "truth": {"shades": b64encode(bytes(finest["truth"])).decode(), "grid": finest["grid"]},
        "candidates": candidates,
        "recommended": list(map(_key, candidates)).index(_key(summary["recommended"])),
        "measures": {key: measure_title(key) for key in summary["measures"]},
        "levels": list(zip(LEVEL_CUTS, LEVELS[1:], strict=True)),
    }
    wording = {
        "described": described,
        "verdict": verdict,
        "ranking": ranking,
        "epsilon_text": epsilon_text,
        "findings": findings(summary),
        "headline": headline(summary),
    }
    return render_from(
        __package__, "scatter.html", summary=summary, charts=charts, conversions=conversion_table(summary), **wording
    )


def scatter_files(study: Scatter) -> dict[str, Any]:
    """The report and the recommended plot, by file name."""
    best = next(plot for plot in study.plots.to_dicts() if _key(plot) == _key(study.summary["recommended"]))
    return {REPORT: scatter_page(study).html, **scatter_images(study.summary, best["release"])}
