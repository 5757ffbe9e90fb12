"""A scatter study's conclusions, as the terminal and the page both word them."""

from collections.abc import Iterable
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.scatter.design import OF_COUNTS, OF_PICTURES
from fastscore.studies.sweep.view import budget, epsilon_text, most_important, ranking
from fastscore.visual.utility import LEVELS

Record = dict[str, Any]  # A summary, or one of its lines.
_COLLAPSE = {
    "found": "collapses below ε ≈ {:.2g}",
    "survives_down_to": "has not collapsed even at ε = {:.2g}",
    "collapsed_up_to": "is still collapsed at ε = {:.2g}",
}


def described(line: Record) -> str:
    """Such as 'dawa at ε = 0.1, 32 × 32 bins, linear scale'."""
    at = "" if line["epsilon"] is None else f" at {budget(line)}"
    return f"{label_of(line)}{at}, {line['grid']} × {line['grid']} bins, {line['scale']} scale"


def verdict(line: Record) -> str:
    """The level, and the figure behind it."""
    return f"{line['level']} (utility {line['measures']['utility']['mean']:.2f})"


def headline(summary: Record) -> str:
    """Why the recommended drawing was chosen: of a sweep, it is the most private that is good enough."""
    best = summary["recommended"]
    if not summary["simulation"]:
        return f"At its best, your release {best['level'].replace(' it', ' the picture')}"
    if best["level"] == LEVELS[-1]:
        return f"The smallest ε tried that preserves the picture well is {epsilon_text(best['epsilon'])}"
    return f"At no ε tried does the best drawing preserve the picture well: it {best['level']}"


def findings(summary: Record) -> list[str]:
    """Where the picture collapses, and the comparisons, in sentences."""
    lines = wording.budgets(summary, label_of) + [
        f"With {label_of(line)}, the picture {_COLLAPSE[line['outcome']].format(line['epsilon'])}."
        for line in summary["collapse"]
    ]
    if tests := summary["comparisons"]:
        lines += [f"Mechanisms by mean rank: {ranking(test)}." for test in tests["mechanisms"][:1]]
        lines += [f"Grids by mean rank: {ranking(tests['grids'])}."] if tests["grids"] else []
        lines += most_important(tests["aic_without"], "the picture")
    return lines


def conversion_table(summary: Record) -> tuple[list[str], list[list[str]]]:
    """Headings, and for each ε its equivalent at other numbers of records."""
    rows: dict[float, list[str]] = {}
    for line in summary["conversions"]:
        rows.setdefault(line["epsilon"], [epsilon_text(line["epsilon"])]).append(f"{line['equivalent_epsilon']:.3g}")
    return ["ε here", *(f"{size:,}" for size in summary["settings"]["records"])], list(rows.values())


def _release_tables(summary: Record) -> list[RenderableType]:
    """Each drawing, and apart from those the measures that no colour scale changes."""

    def table(lines: Iterable[Record], labels: list[str], measures: list[str]) -> RenderableType:
        rows = [
            (*(line[name] for name in labels), *(line["measures"][name]["mean"] for name in measures)) for line in lines
        ]
        return table_of([*map(str.title, labels), *measures], rows, labels=len(labels))

    of_pictures, of_counts = (
        [name for name in kind if name in summary["measures"]] for kind in (OF_PICTURES, OF_COUNTS)
    )
    drawings = table(summary["results"], ["grid", "scale", "level"], of_pictures)
    by_grid = {line["grid"]: line for line in summary["results"]}
    return [drawings, table(by_grid.values(), ["grid"], of_counts)] if of_counts else [drawings]


def scatter_view(summary: Record) -> Group:
    """The recommendation for each ε, or every drawing of a release that was brought."""
    design, best = summary["settings"], summary["recommended"]
    choice = Group(Text(f"{headline(summary)}.", "bold"), plain(f"Recommended: {described(best)}: {verdict(best)}"))
    if not summary["simulation"]:
        return spaced(
            [choice, *_release_tables(summary), *map(plain, wording.budgets(summary, label_of) + summary["advice"])]
        )
    objective = design["objective"]
    rows = [
        (
            epsilon_text(own["epsilon"]),
            label_of(own),
            own["grid"],
            own["scale"],
            own["level"],
            own["measures"][objective]["mean"],
        )
        for own in summary["recommendations"]
    ]
    headings, conversions = conversion_table(summary)
    blocks: list[RenderableType] = [
        Text(f"Simulation: {plural(design['repeats'], 'repeat')}, seed {design['seed']}", "bold"),
        choice,
        table_of(["ε", "Mechanism", "Grid", "Scale", "Level", objective], rows, labels=5),
        Group(*map(plain, findings(summary) + summary["advice"])),
        Group("The same picture from other numbers of records:", table_of(headings, conversions, len(headings))),
    ]
    return spaced(blocks)
