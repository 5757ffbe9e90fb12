"""A summary at a glance."""

from collections.abc import Iterable, Sequence
from typing import cast

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fastscore.core.errors import plural, printable
from fastscore.report.html.overview import applied_penalties
from fastscore.results.summary import Summary, Verdict

BAR_WIDTH = 24
MOST_GROUPS = 50
PENALTIES = {
    "jsd": "Shares differ (jsd)",
    "mpp": "False categories (mpp)",
    "bp": "Totals differ (bp)",
    "rcp": "Ranks change (rcp)",
}


def plain(value: object, style: str = "") -> Text:
    """Users' text, never read as markup or as terminal codes."""
    return Text(printable(value), style)


def figure(value: float | None) -> str:
    """A number to four places, a count in full, or a dash where it is undefined."""
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}" if abs(value) < 1e6 else f"{value:.3e}"


def table_of(headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> Table:
    """Labels on the left, figures on the right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(plain(heading), justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        cells = (
            cell if isinstance(cell, Text) else plain(cell if at < labels else figure(cast(float | None, cell)))
            for at, cell in enumerate(row)
        )
        table.add_row(*cells)
    return table


def spaced(blocks: Iterable[RenderableType]) -> Group:
    """With a blank line between each two."""
    return Group(*[item for block in blocks for item in ("", block)][1:])


def _bar(value: float) -> Text:
    return Text("━" * round(min(value, 1) * BAR_WIDTH), "yellow", justify="left")


def summary_view(summary: Summary) -> Group:
    """The score, its parts, the confusion matrix, the trend and the groups."""
    size = f"{plural(summary['rows'], 'row')}, {plural(summary['categories'], 'category', 'categories')}"
    headline = Text.assemble(("Score ", "bold"), (figure(summary["score"]), "bold cyan"), f" of 1   {size}")
    others = f"Weighted by truth total {figure(summary['weighted_score'])}"
    if summary["combined_score"] is not None:
        others += f"   Combined with trend {figure(summary['combined_score'])}"
    penalties = [
        (label, summary["penalties"][name], _bar(summary["penalties"][name]))
        for name, label in PENALTIES.items()
        if name in applied_penalties(summary["settings"])
    ]
    cells = summary["confusion"]
    blocks: list[RenderableType] = [
        Group(headline, Text(others, "dim")),
        table_of(["Penalty", "mean", ""], penalties),
        table_of(
            ["Confusion matrix", "release > 0", "release = 0"],
            [
                ("truth > 0", Text(f"{cells['tp']:,} tp"), Text(f"{cells['fn']:,} fn")),
                ("truth = 0", Text(f"{cells['fp']:,} fp"), Text(f"{cells['tn']:,} tn")),
            ],
        ),
    ]
    if trend := summary["trend"]:
        fields = ("series", "undefined", "r2_mean", "r2_median", "correlation_mean")
        rows = [(name.replace("_", " "), *(figures[field] for field in fields)) for name, figures in trend.items()]
        blocks.append(table_of(["Trend", "series", "undefined", "mean r2", "median r2", "correlation"], rows))
    if errors := summary["errors"]:
        fields = ("mae", "rmse", "mean_error", "mape", "over_5_percent")
        rows = [(name, *(errors[name][field] for field in fields)) for name in ("cells", "totals")]
        rates = (
            f"{name.replace('_', ' ')} {figure(value)}"
            for name, value in errors.items()
            if isinstance(value, float | None)
        )
        table = table_of(["Errors", "MAE", "RMSE", "mean", "MAPE %", "share over 5%"], rows)
        blocks.append(Group(table, Text("   ".join(rates), "dim")))
    if groups := summary["groups"]:
        by = list(groups[0]["by"])
        rows = [
            (*group["by"].values(), group["rows"], group["score"], group["weighted_score"], group["combined_score"])
            for group in groups[:MOST_GROUPS]
        ]
        blocks.append(table_of([*by, "rows", "score", "weighted", "combined"], rows, len(by)))
        if len(groups) > MOST_GROUPS:
            blocks.append(Text(f"{len(groups) - MOST_GROUPS:,} more groups are in the summary (--json).", "dim"))
    return spaced([*blocks, *gates_table(summary["gates"])])


def gates_table(gates: Sequence[Verdict]) -> list[Table]:
    """None without gates."""
    words = {True: Text("passed", "green"), False: Text("FAILED", "bold red")}
    rows = [(gate["gate"], words[gate["passed"]], gate["checked"], gate["failed"]) for gate in gates]
    return [table_of(["Gate", "verdict", "checked", "failed"], rows, labels=2)] if gates else []
