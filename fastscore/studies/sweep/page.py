"""A sweep's report: utility against the budget."""

from typing import Any

from fastscore.report.html.names import measure_title
from fastscore.report.html.page import Page, render_from
from fastscore.results.kinds import release_kinds
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.choice import choice_of
from fastscore.studies.sweep.view import answer, findings, likeness, rankings, release_name, setting_of, worst_columns


def _described_measures(summary: dict[str, Any]) -> list[dict[str, str]]:
    """Give each measure its title, its meaning and its name in a gate."""
    fields = summary["results"][0]["measures"]
    gated = [gate["measure"] for gate in summary["limits"]]
    is_tabulated = any(field.startswith("tables.") for field in fields)
    catalogue = release_kinds()["tabulate" if is_tabulated else "score"].catalogue
    described = []
    for field in fields:
        is_always_zero = field == "penalties.rcp" and summary["settings"]["metric"] == ["pie-chart"]
        if is_always_zero and field not in gated:
            continue
        if field in summary["gates"]:
            meaning = "Of the lines that this gate checks, the value of the one that fares worst in each release."
            described.append({"key": field, "title": f"Worst line for {field}", "meaning": meaning})
        elif measure := catalogue.measure_of(field):
            better = "" if measure.better == "neither" else f" {measure.better.capitalize()} is better."
            described.append({"key": field, "title": measure_title(field), "meaning": measure.meaning + better})
    return described


def _has_same_settings(sample: dict[str, Any], result: dict[str, Any], swept: list[str]) -> bool:
    """Compare the swept settings that a sample has. It has no sensitivity or release threshold."""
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
    choice = choice_of(summary)
    results = [
        {
            **line,
            "label": label_of(line),
            "setting": setting_of(line, summary),
            "name": release_name(line, summary),
            "budget": wording.budget(line),
            "worst": [line["measures"][measure]["worst"] for measure in worst_columns(summary).values()],
            "isChoice": line is choice,
        }
        for line in summary["results"]
    ]
    charts = {
        "results": results,
        "references": _references(summary),
        "measures": _described_measures(summary),
        "limits": summary["limits"],
    }
    return render_from(
        __package__,
        "sweep.html",
        summary=summary,
        results=results,
        answer=answer(summary),
        rankings=rankings(summary),
        findings=findings(summary),
        likeness=likeness,
        choice=choice,
        worst_headings=[heading[0].upper() + heading[1:] for heading in worst_columns(summary)],
        wording=wording,
        charts=charts,
    )
