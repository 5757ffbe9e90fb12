"""The ranking on a terminal."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from fastscore.report.html.views import label
from fastscore.report.ranking.columns import Cell, Column
from fastscore.report.ranking.ranking import Ranking, in_bands
from fastscore.report.ranking.standings import Standing
from fastscore.report.terminal import MOST_GROUPS, gates_table, plain, spaced, table_of
from fastscore.results.result import Result

MOST_COLUMNS = 4  # Of figures, in one table.


def ranked_view(result: Result, view_of_one: Callable[[Any], RenderableType]) -> RenderableType:
    """Lay a result out. With groups, rank them, and then lay out the first."""
    if not result.summary["groups"]:
        return view_of_one(result)
    ranking = Ranking(result, MOST_GROUPS)
    best = ranking.standings[0]
    first, *others = (
        band
        for columns in (ranking.deciding, ranking.signed, ranking.further)
        for band in in_bands(columns, MOST_COLUMNS)
    )
    return spaced(
        [
            plain(f"{ranking.title}.", "bold"),
            _table(ranking.standings, first, has_verdicts=any(standing.verdict for standing in ranking.standings)),
            Group(*map(plain, ranking.sentences)),
            *(_table(ranking.standings, band) for band in others),
            *gates_table(result.gates),
            Group(Rule(style="dim"), plain(f"The first, {best.name}. Its report has the others too.", "bold")),
            view_of_one(ranking.result_of(best)),
        ]
    )


def _table(standings: Sequence[Standing], columns: Sequence[Column], *, has_verdicts: bool = False) -> Table:
    headings = ["#", label(standings[0].group["by"]), *(["verdict"] if has_verdicts else [])]
    rows = []
    for line, standing in enumerate(standings):
        verdict = Text(standing.verdict, "green" if standing.verdict == "passed" else "bold red")
        labels = [standing.place, label(standing.group["by"].values()), verdict][: len(headings)]
        rows.append([*labels, *(_text(column.cells[line], is_hidden=column.is_true_count) for column in columns)])
    table = table_of([*headings, *(column.heading for column in columns)], rows, labels=len(headings))
    table.columns[0].no_wrap = True
    return table


def _text(cell: Cell, *, is_hidden: bool) -> Text:
    text = "confidential" if is_hidden else cell.text
    if cell.has_failed:
        return Text(f"✗ {text}", "red")
    return plain(f"{text} in {cell.note}" if cell.note else text)
