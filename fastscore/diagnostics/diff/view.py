"""The change between two results, on a terminal."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from fastscore.diagnostics.diff.changes import Change, Comparison, GroupChange, Movers, Tally
from fastscore.report.terminal import MOST_GROUPS, figure, plain, spaced, table_of

ROUNDING = 1e-12
_TITLES = {
    "by_cell": "Cells, by their MAE",
    "by_area": "Areas, by their largest error",
    "by_marginal": "Marginals, by their tvd",
}


def comparison_view(changes: Comparison) -> Group:
    """Warnings first, since they decide what the rest means."""
    name = "k_marginal" if "k_marginal" in changes["figures"] else "score"
    score = changes["figures"].get(name, Change(a=None, b=None, change=None))
    headline = Text.assemble(
        (f"{name.capitalize()} ", "bold"),
        (f"{figure(score['a'])} to {figure(score['b'])}   ", "bold cyan"),
        _signed(score["change"]),
    )
    blocks: list[RenderableType] = [
        Group(headline, plain(f"A: {changes['a']}", "dim"), plain(f"B: {changes['b']}", "dim"))
    ]
    if changes["chance"]:
        blocks.append(Text(changes["chance"]["verdict"]))
    if changes["warnings"]:
        blocks.append(Panel(Group(*map(plain, changes["warnings"])), title="Not like for like", border_style="red"))
    moved = [(name, *_cells(pair)) for name, pair in changes["figures"].items() if _has_moved(pair) and _is_shown(name)]
    blocks.append(table_of(["Figure", "A", "B", "change"], moved) if moved else Text("No summary figure changed."))
    if changes["groups"]:
        blocks.append(_groups(changes["groups"], name))
    if gates := changes["gates"]:
        blocks.append(table_of(["Gate", "A", "B"], [(g["gate"], _verdict(g["a"]), _verdict(g["b"])) for g in gates]))
    for movers, title in ((changes["by_map"], "Map segments"), (changes["by_time"], "Periods")):
        if movers:
            columns = {"a_score": "A", "b_score": "B", "contribution": "contribution"}
            blocks.append(_movers(movers, f"{title}, by their part in the change of score", columns))
    if changes["by_category"]:
        columns = {"a_error": "error A", "b_error": "error B", "error_change": "grew by"}
        columns |= {"fp_change": "fp change", "fn_change": "fn change"}
        blocks.append(_movers(changes["by_category"], "Categories, by the error of their total", columns))
    for table, movers in changes.get("lines", {}).items():
        blocks.append(_movers(movers, _TITLES[table], {"a": "A", "b": "B", "change": "change"}))
    return spaced(blocks)


def _is_shown(figure: str) -> bool:
    """A tabulation has hundreds, which --json lists."""
    return not figure.startswith("tables.") or figure.endswith((".score", ".mae"))


def _signed(change: float | None) -> Text:
    if change and ROUNDING < abs(change) < 5e-5:  # One of a million segments has a small part.
        return Text(f"{change:+.1e}")
    change = 0 if change is not None and abs(change) <= ROUNDING else change
    return Text(("+" if change and change > 0 else "") + figure(change))


def _has_moved(pair: Change) -> bool:
    return pair["change"] is None or abs(pair["change"]) > ROUNDING * max(abs(pair["a"] or 0), 1)


def _cells(pair: Change) -> tuple[object, ...]:
    return pair["a"], pair["b"], _signed(pair["change"])


def _verdict(gate: Tally | None) -> Text:
    if gate is None:
        return Text("not set", "dim")
    if gate["passed"]:
        return Text("passed", "green")
    return Text(f"FAILED {gate['failed']:,} of {gate['checked']:,}", "bold red")


def _groups(groups: list[GroupChange], headline: str) -> Group:
    by = list(groups[0]["by"])
    rows = [
        (*group["by"].values(), *_cells(group["figures"].get(headline, Change(a=None, b=None, change=None))))
        for group in groups[:MOST_GROUPS]
    ]
    more = [Text(f"{len(groups) - len(rows):,} more groups: see --json.", "dim")] * (len(groups) > len(rows))
    return Group(table_of([*by, "score A", "score B", "change"], rows, len(by)), *more)


def _movers(movers: Movers, title: str, columns: dict[str, str]) -> Group:
    lines, rest = movers["top"], movers["rest"]
    if not lines:
        return Group(Text(title, "bold"), Text("None to list.", "dim"))

    def cell(line: Mapping[str, Any], name: str) -> Any:
        value = line.get(name)
        if name.endswith(("error", "change")) and value is not None and float(value).is_integer():
            value = int(value)
        return _signed(value) if name in rest else value if name in line else Text()

    keys = list(lines[0]["where"])
    rows = [
        (
            *("(blank)" if key is None else key for key in line["where"].values()),
            *(cell(line, name) for name in columns),
        )
        for line in lines
    ]
    if rest["count"]:
        others = Text(f"{rest['count']:,} more", "dim")
        rows.append((others, *[""] * (len(keys) - 1), *(cell(rest, name) for name in columns)))
    alone = [
        f"{count:,} only in {side}" for side, count in (("A", movers["only_in_a"]), ("B", movers["only_in_b"])) if count
    ]
    notes = [Text(", ".join(alone) + ".", "yellow")] if alone else []
    return Group(Text(title, "bold"), table_of([*keys, *columns.values()], rows, len(keys)), *notes)
