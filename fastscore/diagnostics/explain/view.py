"""One row's steps through the metric, on a terminal."""

from typing import Final

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import first_few, plural
from fastscore.diagnostics.explain.steps import CategorySteps, CellSteps, Explanation
from fastscore.report.terminal import PENALTIES, figure, plain, spaced, table_of

MOST_CATEGORIES = 25
SIDES: Final = ("truth", "release")


def explanation_view(steps: Explanation) -> Group:
    """The steps in the paper's order."""
    place = ", ".join(f"{name}={'' if value is None else value}" for name, value in steps["row"].items())
    among = f"   the worst of {steps['worst_of']:,} rows" if steps["worst_of"] > 1 else ""
    headline = Text.assemble(plain(place, "bold"), " scores ", (figure(steps["score"]), "bold cyan"), among)
    absent = [Text(f"The {side} lacks this row, so it counts as zeros.") for side in SIDES if not steps[side]["listed"]]
    shown = _most_telling(steps["categories"])
    penalties = [(label, figure(steps["penalties"][name]), _REASONS[name](steps)) for name, label in PENALTIES.items()]
    terms = " + ".join(map(figure, steps["penalties"].values()))
    return spaced(
        [
            Group(headline, Text(steps["notice"], "yellow"), *absent),
            _keeping(steps, shown),
            _ranking(steps, shown),
            Group(Text("3. Add up the penalties", "bold"), table_of(["Penalty", "value", "why"], penalties, labels=3)),
            Text.assemble(("4. Score", "bold"), f" = 1 - min({terms}, 1) = ", (figure(steps["score"]), "bold cyan")),
        ]
    )


def _most_telling(categories: list[CategorySteps]) -> list[CategorySteps]:
    """In their own order. Where there are too many, those that cost a penalty or were kept go first."""

    def interest(at: int) -> tuple[bool, bool]:
        line = categories[at]
        return line["false_presence"] or line["bins_moved"] > 0, _is_kept(line)

    return [
        categories[at] for at in sorted(sorted(range(len(categories)), key=interest, reverse=True)[:MOST_CATEGORIES])
    ]


def _is_kept(line: CategorySteps) -> bool:
    return any(line[side]["kept"] for side in SIDES)


def _label(line: CategorySteps) -> str:
    label = line["category"]
    return " / ".join(str(part or "(blank)") for part in (label if isinstance(label, list) else [label]))


def _fate(cell: CellSteps) -> Text:
    if cell["kept"]:
        return Text("kept")
    return Text("dropped" if cell["count"] > 0 else "clipped" if cell["count"] else "", "dim")


def _keeping(steps: Explanation, shown: list[CategorySteps]) -> Group:
    def cells(cell: CellSteps) -> tuple[object, ...]:
        return cell["count"], Text(f"{cell['share']:.2%}"), _fate(cell)

    rows = [(_label(line), *cells(line["truth"]), *cells(line["release"])) for line in shown]
    totals = (cell for side in SIDES for cell in (Text(figure(steps[side]["total"]), "bold"), Text(), Text()))
    blocks: list[RenderableType] = [
        Text(f"1. Keep the counts that are at least {steps['settings']['threshold'] * 100:g}% of their total", "bold"),
        table_of(["Category", "truth", "share", "", "release", "share", ""], [*rows, (Text("Total", "bold"), *totals)]),
    ]
    if hidden := len(steps["categories"]) - len(shown):
        blocks.append(Text(f"{plural(hidden, 'more category', 'more categories')} with counts: see --json.", "dim"))
    if empty := steps["empty_categories"]:
        blocks.append(Text(f"{plural(empty, 'category is', 'categories are')} 0 on both sides.", "dim"))
    if steps["release"]["negative"]:
        blocks.append(Text("A negative count is clipped to 0, also in the total.", "dim"))
    return Group(*blocks)


def _ranking(steps: Explanation, shown: list[CategorySteps]) -> Group:
    bins = steps["settings"]["bins"]
    title = Text(f"2. Take shares of what is kept, and sort it into {plural(bins, 'bin')}", "bold")
    ranks_count = steps["settings"]["metric"] != "pie-chart"

    def cells(line: CategorySteps) -> tuple[object, ...]:
        costs = ["mpp"] * line["false_presence"] + ["rcp"] * (ranks_count and line["bins_moved"] > 0)
        figures = (own for side in SIDES for own in (line[side]["kept_share"], line[side]["bin"]))
        return _label(line), *figures, Text(", ".join(costs), "yellow")

    rows = [cells(line) for line in shown if _is_kept(line)]
    if not rows:
        return Group(title, Text("Nothing is kept on either side."))
    largest = " and ".join(f"{figure(steps[side]['largest_kept'])} in the {side}" for side in SIDES)
    rule = Text(f"bin = floor({bins - 1} * count / largest) + 1; the largest kept is {largest}.", "dim")
    return Group(title, table_of(["Category", "truth", "bin", "release", "bin", "costs"], rows), rule)


def _why_distance(steps: Explanation) -> str:
    bare = [side for side in SIDES if not steps[side]["kept"]]
    if not bare:
        return "the Jensen-Shannon distance of the kept shares"
    if steps["blind"]:
        return "neither side keeps anything: the metric is blind to this row. Lower --threshold"
    if steps["settings"]["metric"] == "pie-chart":
        return f"nothing is kept in the {' or the '.join(bare)}, which counts as equal shares"
    empty = [side for side in SIDES if not steps[side]["total"]]
    if empty:
        return "both sides are all 0" if len(empty) == 2 else f"the {empty[0]} is all 0, and the other side is not"
    return f"the {bare[0]} keeps nothing, and the other side does"


def _why_presence(steps: Explanation) -> str:
    labels = [_label(line) for line in steps["categories"] if line["false_presence"]]
    if not labels:
        return "nothing is kept in the release alone"
    return (
        f"{steps['settings']['presence_penalty']:g} * {len(labels):,} kept in the release alone: {first_few(labels, 5)}"
    )


def _why_bias(steps: Explanation) -> str:
    gap, settings = abs(steps["truth"]["total"] - steps["release"]["total"]), steps["settings"]
    if not settings["bias_penalty"]:
        return "--bias-penalty is 0"
    verdict = "more than" if steps["penalties"]["bp"] else "not more than"
    return f"the totals differ by {figure(gap)}, {verdict} {settings['bias_threshold']:,.15g}"


def _why_rank(steps: Explanation) -> str:
    settings, moved = steps["settings"], [line for line in steps["categories"] if line["bins_moved"]]
    if settings["metric"] == "pie-chart":
        return "the pie chart metric has no rank penalty"
    if not moved:
        return "no category changes bin"
    bins = sum(line["bins_moved"] for line in moved)
    what = f"{plural(bins, 'bin')} moved" if settings["rank_mode"] == "scaled" else f"{len(moved):,} in another bin"
    return f"{settings['rank_penalty']:g} * {what}: {first_few([_label(line) for line in moved], 5)}"


_REASONS = {"jsd": _why_distance, "mpp": _why_presence, "bp": _why_bias, "rcp": _why_rank}
