"""A sweep's report: utility against ε."""

from typing import Any

from fastscore.report.html.names import measure_title
from fastscore.report.html.page import Page, render_from
from fastscore.results.kinds import release_kinds
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.view import answer, budget, findings, likeness, line_label, rankings, setting_of
from fastscore.studies.wording import interval


def _described(key: str, *, is_tabulated: bool) -> dict[str, str]:
    measure = release_kinds()["tabulate" if is_tabulated else "score"].catalogue.measure_of(key)
    assert measure
    meaning = f"{measure.meaning} {measure.better.capitalize()} is better."
    return {"key": key, "title": measure_title(key), "meaning": meaning}


def sweep_page(summary: dict[str, Any]) -> Page:
    """From the summary alone."""
    results = [
        line
        | {
            "label": label_of(line),
            "setting": setting_of(line, summary),
            "name": line_label(line, summary),
            "budget": budget(line),
        }
        for line in summary["results"]
    ]
    references = [
        line | {"setting": setting}
        for setting, own in {setting_of(own, summary): own for own in summary["results"]}.items()
        for line in summary["references"]
        if all(line[name] == own[name] for name in summary["swept"] if name in line)
    ]
    is_tabulated = any(key.startswith("tables.") for key in results[0]["measures"])
    measures = [
        _described(key, is_tabulated=is_tabulated)
        for key in results[0]["measures"]
        if key != "penalties.rcp" or summary["settings"]["metric"] != ["pie-chart"]
    ]
    charts = {"results": results, "references": references, "measures": measures}
    return render_from(
        __package__,
        "sweep.html",
        summary=summary,
        results=results,
        answer=answer(summary),
        rankings=rankings(summary),
        findings=findings(summary),
        likeness=likeness,
        interval=interval,
        charts=charts,
    )
