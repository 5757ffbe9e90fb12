"""A scatter study's conclusions, as the terminal and the page both word them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.scatter.design import COUNT_MEASURES, PICTURE_MEASURES
from fastscore.studies.sweep.view import budget, epsilon_text, most_important, ranking
from fastscore.visual.utility import LEVELS

Record = dict[str, Any]  # A summary, or one of its lines.
_COLLAPSE = {
    "found": "collapses below ε ≈ {:.2g}",
    "survives_down_to": "has not collapsed even at ε = {:.2g}",
    "collapsed_up_to": "is still collapsed at ε = {:.2g}",
}


def described(line: Record) -> str:
    """Describe a candidate, as in 'dawa at ε = 0.1, 32 × 32 bins, linear scale'."""
    at_budget = "" if line["epsilon"] is None else f" at {budget(line)}"
    return f"{label_of(line)}{at_budget}, {line['grid']} × {line['grid']} bins, {line['scale']} scale"


def verdict(line: Record) -> str:
    """Give a candidate's level, and the mean utility behind it."""
    return f"{line['level']} (utility {line['measures']['utility']['mean']:.2f})"


def headline(summary: Record) -> str:
    """Say why the recommended drawing was chosen. In a sweep, it is the most private that is good enough."""
    best = summary["recommended"]
    if not summary["simulation"]:
        return f"At its best, your release {best['level'].replace(' it', ' the picture')}"
    if best["level"] == LEVELS[-1]:
        return f"The smallest ε tried that preserves the picture well is {epsilon_text(best['epsilon'])}"
    return f"At no ε tried does the best drawing preserve the picture well: it {best['level']}"


def findings(summary: Record) -> list[str]:
    """Return sentences on the smallest budgets, on where the picture collapses, and on the comparisons."""
    sentences = wording.budgets(summary, label_of)
    for line in summary["collapse"]:
        outcome = _COLLAPSE[line["outcome"]].format(line["epsilon"])
        sentences.append(f"With {label_of(line)}, the picture {outcome}.")
    if tests := summary["comparisons"]:
        if tests["mechanisms"]:
            sentences.append(f"Mechanisms by mean rank: {ranking(tests['mechanisms'][0])}.")
        if tests["grids"]:
            sentences.append(f"Grids by mean rank: {ranking(tests['grids'])}.")
        sentences += most_important(tests["aic_without"], "the picture")
    return sentences


class ConversionTable(NamedTuple):
    """A table with a row for each ε, which gives its equivalent at other numbers of records."""

    headings: list[str]
    rows: list[list[str]]


def conversion_table(summary: Record) -> ConversionTable:
    rows: dict[float, list[str]] = {}
    for line in summary["conversions"]:
        row = rows.setdefault(line["epsilon"], [epsilon_text(line["epsilon"])])
        row.append(f"{line['equivalent_epsilon']:.3g}")
    sizes = [f"{size:,}" for size in summary["settings"]["records"]]
    return ConversionTable(headings=["ε here", *sizes], rows=list(rows.values()))


def scatter_view(summary: Record) -> Group:
    """Lay out for the terminal the recommendation for each ε, or every drawing of a release that was brought."""
    best = summary["recommended"]
    choice = Group(Text(f"{headline(summary)}.", "bold"), plain(f"Recommended: {described(best)}: {verdict(best)}"))
    if not summary["simulation"]:
        sentences = wording.budgets(summary, label_of) + summary["advice"]
        return spaced([choice, *_release_tables(summary), *map(plain, sentences)])

    design = summary["settings"]
    headings, conversions = conversion_table(summary)
    blocks: list[RenderableType] = [
        Text(f"Simulation: {plural(design['repeats'], 'repeat')}, seed {design['seed']}", "bold"),
        choice,
        _recommendations_table(summary),
        Group(*map(plain, findings(summary) + summary["advice"])),
        Group("The same picture from other numbers of records:", table_of(headings, conversions, labels=len(headings))),
    ]
    return spaced(blocks)


def _recommendations_table(summary: Record) -> RenderableType:
    objective = summary["settings"]["objective"]
    rows = []
    for line in summary["recommendations"]:
        mean = line["measures"][objective]["mean"]
        rows.append((epsilon_text(line["epsilon"]), label_of(line), line["grid"], line["scale"], line["level"], mean))
    return table_of(["ε", "Mechanism", "Grid", "Scale", "Level", objective], rows, labels=5)


def _release_tables(summary: Record) -> list[RenderableType]:
    """Make a table of the drawings of a brought release, and one of the measures that no colour scale changes."""
    picture_measures = [name for name in PICTURE_MEASURES if name in summary["measures"]]
    count_measures = [name for name in COUNT_MEASURES if name in summary["measures"]]
    tables = [_means_table(summary["results"], ["grid", "scale", "level"], picture_measures)]
    if count_measures:
        line_of_grid = {line["grid"]: line for line in summary["results"]}
        tables.append(_means_table(line_of_grid.values(), ["grid"], count_measures))
    return tables


def _means_table(lines: Iterable[Record], labels: list[str], measures: list[str]) -> RenderableType:
    rows = []
    for line in lines:
        names = [line[label] for label in labels]
        means = [line["measures"][measure]["mean"] for measure in measures]
        rows.append((*names, *means))
    return table_of([*map(str.title, labels), *measures], rows, labels=len(labels))
