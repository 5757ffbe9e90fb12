"""The change between two results, on a terminal."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from fastscore.core.catalogue import Catalogue
from fastscore.diagnostics.diff.changes import Change, Comparison, GateCounts, GroupChange, Movers
from fastscore.report.terminal import MOST_GROUPS, figure, plain, spaced, table_of
from fastscore.results.kinds import ReleaseKind

ROUNDING = 1e-12
_UNDEFINED = Change(a=None, b=None, change=None)
# The heading of each field of a line that moved, by the figure that ranks such lines.
_HEADINGS = {
    "contribution": {"a_score": "A", "b_score": "B", "contribution": "contribution"},
    "error": {
        "a_error": "error A",
        "b_error": "error B",
        "error_change": "grew by",
        "fp_change": "fp change",
        "fn_change": "fn change",
    },
}
_USUAL_HEADINGS = {"a": "A", "b": "B", "change": "change"}


def comparison_view(changes: Comparison, kind: ReleaseKind) -> Group:
    """Lay out a comparison. Its warnings come early, since they decide what the rest means."""
    leading = [kind.headline] if kind.headline else [field for field in changes["figures"] if field.endswith(".mae")]
    lines: list[RenderableType] = [_headline(changes, field) for field in leading]
    if changes["groups"]:  # Each is a release of its own, so their pool comes second.
        lines = [*(_groups(changes["groups"], field) for field in leading), "", Text("All the groups pooled:"), *lines]
    blocks: list[RenderableType] = [
        Group(*lines, plain(f"A: {changes['a']}", "dim"), plain(f"B: {changes['b']}", "dim"))
    ]
    if changes["chance"]:
        blocks.append(Text(changes["chance"]["verdict"]))
    if changes["warnings"]:
        blocks.append(Panel(Group(*map(plain, changes["warnings"])), title="Not like for like", border_style="red"))
    moved = [
        (field, *_cells(pair))
        for field, pair in changes["figures"].items()
        if _has_moved(pair) and _is_shown(field, kind.catalogue)
    ]
    blocks.append(table_of(["Figure", "A", "B", "change"], moved) if moved else Text("No summary figure changed."))
    if changes["gates"]:
        verdicts = [(gate["gate"], _verdict(gate["a"]), _verdict(gate["b"])) for gate in changes["gates"]]
        blocks.append(table_of(["Gate", "A", "B"], verdicts))
    fields: Mapping[str, Any] = changes
    for name, table in kind.catalogue.tables.items():
        if movement := table.movement:
            movers = fields[f"by_{movement.role}"] if movement.role else changes["lines"].get(name)
            if movers:
                blocks.append(_movers(movers, movement.title, _HEADINGS.get(movement.figure, _USUAL_HEADINGS)))
    return spaced(blocks)


def _headline(changes: Comparison, field: str) -> Text:
    pair = changes["figures"].get(field, _UNDEFINED)
    return Text.assemble(
        plain(f"{field if '.' in field else field.capitalize()} ", "bold"),
        (f"{figure(pair['a'])} to {figure(pair['b'])}   ", "bold cyan"),
        _signed(pair["change"]),
    )


def _is_shown(field: str, catalogue: Catalogue) -> bool:
    """Leave most nested figures to --json, since there may be hundreds."""
    return all(field.rpartition(".")[2] in nested.briefly for nested in catalogue.nested if nested.holds(field))


def _signed(change: float | None) -> Text:
    if change is None:
        return Text(figure(None))
    if abs(change) <= ROUNDING:
        return Text(figure(0))
    if abs(change) < 5e-5:  # One of a million segments has a small part.
        return Text(f"{change:+.1e}")
    return Text(f"+{figure(change)}" if change > 0 else figure(change))


def _has_moved(pair: Change) -> bool:
    return pair["change"] is None or abs(pair["change"]) > ROUNDING * max(abs(pair["a"] or 0), 1)


def _cells(pair: Change) -> tuple[object, ...]:
    return pair["a"], pair["b"], _signed(pair["change"])


def _verdict(gate: GateCounts | None) -> Text:
    if gate is None:
        return Text("not set", "dim")
    if gate["passed"]:
        return Text("passed", "green")
    return Text(f"FAILED {gate['failed']:,} of {gate['checked']:,}", "bold red")


def _groups(groups: list[GroupChange], headline: str) -> Group:
    by = list(groups[0]["by"])
    rows = [
        (*group["by"].values(), *_cells(group["figures"].get(headline, _UNDEFINED))) for group in groups[:MOST_GROUPS]
    ]
    blocks: list[RenderableType] = [table_of([*by, f"{headline} A", f"{headline} B", "change"], rows, len(by))]
    if len(groups) > len(rows):
        blocks.append(Text(f"{len(groups) - len(rows):,} more groups: see --json.", "dim"))
    return Group(*blocks)


def _movers(movers: Movers, title: str, headings: dict[str, str]) -> Group:
    lines, rest = movers["top"], movers["rest"]
    if not lines:
        return Group(Text(title, "bold"), Text("None to list.", "dim"))

    def cell(line: Mapping[str, Any], field: str) -> object:
        if field not in line:
            return Text()
        value = line[field]
        if field.endswith(("error", "change")) and value is not None and float(value).is_integer():
            value = int(value)
        is_a_change = field in rest
        return _signed(value) if is_a_change else value

    key_names = list(lines[0]["where"])
    rows: list[list[object]] = []
    for line in lines:
        keys = ["(blank)" if key is None else key for key in line["where"].values()]
        rows.append([*keys, *(cell(line, field) for field in headings)])
    if rest["count"]:
        padding = [""] * (len(key_names) - 1)
        rows.append([Text(f"{rest['count']:,} more", "dim"), *padding, *(cell(rest, field) for field in headings)])
    blocks: list[RenderableType] = [
        Text(title, "bold"),
        table_of([*key_names, *headings.values()], rows, len(key_names)),
    ]
    lone_counts = {"A": movers["only_in_a"], "B": movers["only_in_b"]}
    if alone := [f"{count:,} only in {side}" for side, count in lone_counts.items() if count]:
        blocks.append(Text(", ".join(alone) + ".", "yellow"))
    return Group(*blocks)
