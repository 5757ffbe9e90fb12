"""A sweep's report: utility against ε."""

from typing import Any

from fastscore.report.html.names import measure_title
from fastscore.report.html.page import Page, render_from
from fastscore.results.kinds import release_kinds
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.view import answer, budget, findings, likeness, line_label, rankings, setting_of
from fastscore.studies.wording import interval


def _described_measures(summary: dict[str, Any]) -> list[dict[str, str]]:
    settings = summary["settings"]
    is_tabulated = any(field.startswith("tables.") for field in summary["results"][0]["measures"])
    catalogue = release_kinds()["tabulate" if is_tabulated else "score"].catalogue
    described = []
    for field in summary["results"][0]["measures"]:
        is_always_zero = field == "penalties.rcp" and settings["metric"] == ["pie-chart"]
        if (measure := catalogue.measure_of(field)) and not is_always_zero:
            meaning = f"{measure.meaning} {measure.better.capitalize()} is better."
            described.append({"key": field, "title": measure_title(field), "meaning": meaning})
    return described


def _has_same_settings(sample: dict[str, Any], result: dict[str, Any], swept: list[str]) -> bool:
    """Compare the swept settings that a sample has. It has no sensitivity."""
    return all(sample[name] == result[name] for name in swept if name in sample)


def _references(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Give each setting of the results the samples that were scored under it."""
    result_by_setting = {setting_of(result, summary): result for result in summary["results"]}
    references = []
    for setting, result in result_by_setting.items():
        samples = [sample for sample in summary["references"] if _has_same_settings(sample, result, summary["swept"])]
        references += [sample | {"setting": setting} for sample in samples]
    return references


def sweep_page(summary: dict[str, Any]) -> Page:
    """Make the page from the summary alone."""
    results = [
        {
            **line,
            "label": label_of(line),
            "setting": setting_of(line, summary),
            "name": line_label(line, summary),
            "budget": budget(line),
        }
        for line in summary["results"]
    ]
    charts = {"results": results, "references": _references(summary), "measures": _described_measures(summary)}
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
