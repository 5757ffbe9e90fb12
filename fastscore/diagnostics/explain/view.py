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
    """Lay out a row's steps in the paper's order."""
    shown = _most_telling(steps["categories"])
    return spaced(
        [
            _heading(steps),
            _keeping_step(steps, shown),
            _binning_step(steps, shown),
            _penalties_step(steps),
            _score_step(steps),
        ]
    )


def _heading(steps: Explanation) -> Group:
    row = ", ".join(f"{name}={'' if value is None else value}" for name, value in steps["row"].items())
    among = f"   the worst of {steps['worst_of']:,} rows" if steps["worst_of"] > 1 else ""
    headline = Text.assemble(plain(row, "bold"), " scores ", (figure(steps["score"]), "bold cyan"), among)
    absent = [Text(f"The {side} lacks this row, so it counts as zeros.") for side in SIDES if not steps[side]["listed"]]
    return Group(headline, Text(steps["notice"], "yellow"), *absent)


def _most_telling(categories: list[CategorySteps]) -> list[CategorySteps]:
    """Return the categories to show, in order. Of too many, prefer those that cost a penalty, then those kept."""

    def interest(position: int) -> tuple[bool, bool]:
        category = categories[position]
        costs_a_penalty = category["false_presence"] or category["bins_moved"] > 0
        return costs_a_penalty, _is_kept(category)

    by_interest = sorted(range(len(categories)), key=interest, reverse=True)
    return [categories[position] for position in sorted(by_interest[:MOST_CATEGORIES])]


def _is_kept(category: CategorySteps) -> bool:
    return any(category[side]["kept"] for side in SIDES)


def _label(category: CategorySteps) -> str:
    label = category["category"]
    parts = label if isinstance(label, list) else [label]
    return " / ".join(str(part or "(blank)") for part in parts)


def _fate(cell: CellSteps) -> Text:
    if cell["kept"]:
        return Text("kept")
    if cell["count"] > 0:
        return Text("dropped", "dim")
    return Text("clipped" if cell["count"] else "", "dim")


def _keeping_step(steps: Explanation, shown: list[CategorySteps]) -> Group:
    def columns_of(cell: CellSteps) -> tuple[object, ...]:
        return cell["count"], Text(f"{cell['share']:.2%}"), _fate(cell)

    rows = [(_label(category), *columns_of(category["truth"]), *columns_of(category["release"])) for category in shown]
    totals = [Text("Total", "bold")]
    for side in SIDES:
        totals += [Text(figure(steps[side]["total"]), "bold"), Text(), Text()]
    blocks: list[RenderableType] = [
        Text(f"1. Keep the counts that are at least {steps['settings']['threshold'] * 100:g}% of their total", "bold"),
        table_of(["Category", "truth", "share", "", "release", "share", ""], [*rows, totals]),
    ]
    if hidden := len(steps["categories"]) - len(shown):
        blocks.append(Text(f"{plural(hidden, 'more category', 'more categories')} with counts: see --json.", "dim"))
    if empty := steps["empty_categories"]:
        blocks.append(Text(f"{plural(empty, 'category is', 'categories are')} 0 on both sides.", "dim"))
    if steps["release"]["negative"]:
        blocks.append(Text("A negative count is clipped to 0, also in the total.", "dim"))
    return Group(*blocks)


def _binning_step(steps: Explanation, shown: list[CategorySteps]) -> Group:
    bins = steps["settings"]["bins"]
    title = Text(f"2. Take shares of what is kept, and sort it into {plural(bins, 'bin')}", "bold")
    has_rank_penalty = steps["settings"]["metric"] != "pie-chart"

    def row_of(category: CategorySteps) -> tuple[object, ...]:
        costs = []
        if category["false_presence"]:
            costs.append("mpp")
        if has_rank_penalty and category["bins_moved"]:
            costs.append("rcp")
        truth, release = category["truth"], category["release"]
        figures = (truth["kept_share"], truth["bin"], release["kept_share"], release["bin"])
        return _label(category), *figures, Text(", ".join(costs), "yellow")

    rows = [row_of(category) for category in shown if _is_kept(category)]
    if not rows:
        return Group(title, Text("Nothing is kept on either side."))
    largest = " and ".join(f"{figure(steps[side]['largest_kept'])} in the {side}" for side in SIDES)
    rule = Text(f"bin = floor({bins - 1} * count / largest) + 1; the largest kept is {largest}.", "dim")
    return Group(title, table_of(["Category", "truth", "bin", "release", "bin", "costs"], rows), rule)


def _penalties_step(steps: Explanation) -> Group:
    reasons = {"jsd": _why_distance, "mpp": _why_presence, "bp": _why_bias, "rcp": _why_rank}
    rows = [(label, figure(steps["penalties"][name]), reasons[name](steps)) for name, label in PENALTIES.items()]
    return Group(Text("3. Add up the penalties", "bold"), table_of(["Penalty", "value", "why"], rows, labels=3))


def _score_step(steps: Explanation) -> Text:
    terms = " + ".join(map(figure, steps["penalties"].values()))
    return Text.assemble(("4. Score", "bold"), f" = 1 - min({terms}, 1) = ", (figure(steps["score"]), "bold cyan"))


def _why_distance(steps: Explanation) -> str:
    keeping_nothing = [side for side in SIDES if not steps[side]["kept"]]
    if not keeping_nothing:
        return "the Jensen-Shannon distance of the kept shares"
    if steps["blind"]:
        return "neither side keeps anything: the metric is blind to this row. Lower --threshold"
    if steps["settings"]["metric"] == "pie-chart":
        return f"nothing is kept in the {' or the '.join(keeping_nothing)}, which counts as equal shares"
    all_zero = [side for side in SIDES if not steps[side]["total"]]
    if len(all_zero) == 2:
        return "both sides are all 0"
    if all_zero:
        return f"the {all_zero[0]} is all 0, and the other side is not"
    return f"the {keeping_nothing[0]} keeps nothing, and the other side does"


def _why_presence(steps: Explanation) -> str:
    labels = [_label(category) for category in steps["categories"] if category["false_presence"]]
    if not labels:
        return "nothing is kept in the release alone"
    penalty = steps["settings"]["presence_penalty"]
    return f"{penalty:g} * {len(labels):,} kept in the release alone: {first_few(labels, 5)}"


def _why_bias(steps: Explanation) -> str:
    settings = steps["settings"]
    if not settings["bias_penalty"]:
        return "--bias-penalty is 0"
    gap = abs(steps["truth"]["total"] - steps["release"]["total"])
    verdict = "more than" if steps["penalties"]["bp"] else "not more than"
    return f"the totals differ by {figure(gap)}, {verdict} {settings['bias_threshold']:,.15g}"


def _why_rank(steps: Explanation) -> str:
    settings = steps["settings"]
    if settings["metric"] == "pie-chart":
        return "the pie chart metric has no rank penalty"
    moved = [category for category in steps["categories"] if category["bins_moved"]]
    if not moved:
        return "no category changes bin"
    if settings["rank_mode"] == "scaled":
        bins_moved = sum(category["bins_moved"] for category in moved)
        counted = f"{plural(bins_moved, 'bin')} moved"
    else:
        counted = f"{len(moved):,} in another bin"
    labels = [_label(category) for category in moved]
    return f"{settings['rank_penalty']:g} * {counted}: {first_few(labels, 5)}"
