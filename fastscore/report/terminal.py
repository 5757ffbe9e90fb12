"""The summary of a score on a terminal, and the parts that every terminal view is built from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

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
    """Wrap a user's text, so that it is never read as markup or as terminal codes."""
    return Text(printable(value), style)


def figure(value: float | None) -> str:
    """Spell a number to four places, a count in full, or a dash where it is undefined."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if abs(value) < 1e6 else f"{value:.3e}"


def table_of(headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> Table:
    """Build a table whose first `labels` columns are text, set to the left. The rest are figures, set to the right."""

    def as_text(cell: object, position: int) -> Text:
        if isinstance(cell, Text):
            return cell
        if position < labels:
            return plain(cell)
        return plain(figure(cast(float | None, cell)))

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(plain(heading), justify="left" if position < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(as_text(cell, position) for position, cell in enumerate(row)))
    return table


def spaced(blocks: Iterable[RenderableType]) -> Group:
    """Stack some blocks, with a blank line between each two."""
    parts: list[RenderableType] = []
    for block in blocks:
        if parts:
            parts.append("")
        parts.append(block)
    return Group(*parts)


def gates_table(gates: Sequence[Verdict]) -> list[Table]:
    """Return a list that holds the table of the gates' verdicts, or that is empty if there are no gates."""
    if not gates:
        return []
    words = {True: Text("passed", "green"), False: Text("FAILED", "bold red")}
    rows = [(gate["gate"], words[gate["passed"]], gate["checked"], gate["failed"]) for gate in gates]
    return [table_of(["Gate", "verdict", "checked", "failed"], rows, labels=2)]


def summary_view(summary: Summary) -> Group:
    """Lay out the score, its penalties and the confusion matrix, and then whichever other sections it has."""
    blocks: list[RenderableType] = [_headline(summary), _penalties_table(summary), _confusion_table(summary)]
    if summary["trend"]:
        blocks.append(_trend_table(summary["trend"]))
    if summary["errors"]:
        blocks.append(_errors_view(summary["errors"]))
    return spaced([*blocks, *gates_table(summary["gates"])])


def _headline(summary: Summary) -> Group:
    size = f"{plural(summary['rows'], 'row')}, {plural(summary['categories'], 'category', 'categories')}"
    headline = Text.assemble(("Score ", "bold"), (figure(summary["score"]), "bold cyan"), f" of 1   {size}")
    other_scores = f"Weighted by truth total {figure(summary['weighted_score'])}"
    if summary["combined_score"] is not None:
        other_scores += f"   Combined with trend {figure(summary['combined_score'])}"
    if summary["settings"]["metric"] == "pie-chart":  # Its challenge ranked by the sum.
        headline.append(f"\nSum of the scores (score_sum) {summary['score_sum']:,.4f}")
    return Group(headline, Text(other_scores, "dim"))


def _penalties_table(summary: Summary) -> Table:
    means = summary["penalties"]
    rows = [(PENALTIES[name], means[name], _bar(means[name])) for name in applied_penalties(summary["settings"])]
    return table_of(["Penalty", "mean", ""], rows)


def _bar(value: float) -> Text:
    return Text("━" * round(min(value, 1) * BAR_WIDTH), "yellow", justify="left")


def _confusion_table(summary: Summary) -> Table:
    cells = summary["confusion"]
    rows = [
        ("truth > 0", Text(f"{cells['tp']:,} tp"), Text(f"{cells['fn']:,} fn")),
        ("truth = 0", Text(f"{cells['fp']:,} fp"), Text(f"{cells['tn']:,} tn")),
    ]
    return table_of(["Confusion matrix", "release > 0", "release = 0"], rows)


def _trend_table(trend: Mapping[str, Any]) -> Table:
    fields = ("series", "undefined", "r2_mean", "r2_median", "correlation_mean")
    rows = [(name.replace("_", " "), *(figures[field] for field in fields)) for name, figures in trend.items()]
    return table_of(["Trend", "series", "undefined", "mean r2", "median r2", "correlation"], rows)


def _errors_view(errors: Mapping[str, Any]) -> Group:
    """Lay out the errors of cells and of totals as a table, with the section's single figures on a line below it."""
    fields = ("mae", "rmse", "mean_error", "mape", "over_5_percent")
    rows = [(name, *(errors[name][field] for field in fields)) for name in ("cells", "totals")]
    table = table_of(["Errors", "MAE", "RMSE", "mean", "MAPE %", "share over 5%"], rows)
    rates = [
        f"{name.replace('_', ' ')} {figure(value)}" for name, value in errors.items() if isinstance(value, float | None)
    ]
    return Group(table, Text("   ".join(rates), "dim"))
