"""A sweep's report: utility against ε."""

from typing import Any

from fastscore.report.html.page import Page, render_from
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.view import findings, likeness, line_label, setting_of
from fastscore.studies.wording import interval


def sweep_page(summary: dict[str, Any]) -> Page:
    """From the summary alone."""
    results = [
        line | {"label": label_of(line), "setting": setting_of(line, summary), "name": line_label(line, summary)}
        for line in summary["results"]
    ]
    references = [
        line | {"setting": setting}
        for setting, own in {setting_of(own, summary): own for own in summary["results"]}.items()
        for line in summary["references"]
        if all(line[name] == own[name] for name in summary["swept"] if name in line)
    ]
    charts = {"results": results, "references": references}
    return render_from(
        __package__,
        "sweep.html",
        summary=summary,
        results=results,
        findings=findings(summary),
        likeness=likeness,
        interval=interval,
        charts=charts,
    )
