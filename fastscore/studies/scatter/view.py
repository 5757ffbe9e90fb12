"""A scatter study's conclusions, as the terminal and the page both word them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.scatter.design import COUNT_MEASURES, PICTURE_MEASURES
from fastscore.studies.sweep.view import most_important, ranking
from fastscore.visual.utility import LEVELS

Record = dict[str, Any]  # A summary, or one of its lines.
_COLLAPSE = {
    "found": "collapses below ε ≈ {:.2g}",
    "survives_down_to": "has not collapsed even at ε = {:.2g}",
    "collapsed_up_to": "is still collapsed at ε = {:.2g}",
}


def described(line: Record) -> str:
    """Describe a candidate, as in 'dawa at ε = 0.1, 32 × 32 bins, linear scale'."""
    return f"{wording.release_name(line, label_of(line))}, {line['grid']} × {line['grid']} bins, {line['scale']} scale"


def verdict(line: Record) -> str:
    """Give a candidate's level, and the mean utility behind it."""
    return f"{line['level']} (utility {line['measures']['utility']['mean']:.2f})"


def headline(summary: Record) -> str:
    """Say what is recommended, and why. In a sweep, it is the most private drawing that is good enough."""
    best = summary["recommended"]
    name = wording.release_name(best, label_of(best)) if best else None
    if summary["gates"]:
        return wording.gate_headline(summary, name)
    if not summary["simulation"]:
        return f"At its best, your release {best['level'].replace(' it', ' the picture')}"
    if best["level"] == LEVELS[-1]:
        return f"Choose {name}: the smallest budget tried that preserves the picture well"
    return f"No budget tried preserves the picture well: at best, {name} {best['level']}"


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
        row = rows.setdefault(line["epsilon"], [wording.epsilon_text(line["epsilon"])])
        row.append(f"{line['equivalent_epsilon']:.3g}")
    sizes = [f"{size:,}" for size in summary["settings"]["records"]]
    return ConversionTable(headings=["ε here", *sizes], rows=list(rows.values()))


def in_words(summary: Record) -> list[str]:
    """Give the answer, the drawing that is recommended, and how sure that is."""
    best = summary["recommended"]
    recommendation = [f"Recommended: {described(best)}: {verdict(best)}"] if best else []
    return [f"{headline(summary)}.", *recommendation, *wording.assurance(summary, best)]


def scatter_view(summary: Record) -> Group:
    """Lay out for the terminal the best candidate at each budget, or every drawing of a release that was brought."""
    answer, *details = in_words(summary)
    choice = Group(plain(answer, "bold"), *map(plain, details))
    if not summary["simulation"]:
        sentences = wording.budgets(summary, label_of) + summary["advice"]
        return spaced([choice, *_release_tables(summary), *map(plain, sentences)])

    headings, conversions = conversion_table(summary)
    blocks: list[RenderableType] = [
        Text(f"Simulation: {wording.repeats(summary)}, seed {summary['settings']['seed']}", "bold"),
        choice,
        _recommendations_table(summary),
        Group(*map(plain, findings(summary) + summary["advice"])),
        Group("The same picture from other numbers of records:", table_of(headings, conversions, labels=len(headings))),
    ]
    return spaced(blocks)


def _recommendations_table(summary: Record) -> RenderableType:
    lines = summary["recommendations"]
    gated = [gate["measure"] for gate in summary["limits"]]
    measures = list(dict.fromkeys([summary["settings"]["objective"], *gated]))
    rows = []
    for line in lines:
        names = [wording.amount(line), label_of(line), line["grid"], line["scale"], line["level"]]
        means = [line["measures"][measure]["mean"] for measure in measures]
        tally = [Text(wording.tally(line, summary))] if gated else []
        rows.append([*names, *means, *tally])
    headings = [wording.symbol(lines[0]), "Mechanism", "Grid", "Scale", "Level", *measures]
    return table_of([*headings, "gates"] if gated else headings, rows, labels=5)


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
