"""A tabulation's report: from the grid of levels × tables to the cells, sizes and areas that are worst."""

import math
from typing import NamedTuple

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import collect, label
from fastscore.results.gates import describe_failures
from fastscore.tabulations.tabulate.result import Tabulation

LISTED = 8


class _WorstLines(NamedTuple):
    """How the page lists the worst lines of one of the result's tables."""

    keys: tuple[str, ...]  # The first names a line.
    figures: tuple[str, ...]
    ranked_by: str


_ERRORS = ("n", "mae", "mape", "max_abs_error")
_AREA_FIGURES = ("truth_total", "release_total", "score", "max_abs_error")
_LISTS = {
    "by_cell": _WorstLines(("cell",), _ERRORS, ranked_by="mae"),
    "by_size": _WorstLines(("cell", "size_from"), _ERRORS, ranked_by="mape"),
    "by_area": _WorstLines(("area",), _AREA_FIGURES, ranked_by="max_abs_error"),
}


def tabulation_page(result: Tabulation) -> Page:
    """Make the page, with a section for each level and table."""
    summary = result.summary
    sections, scores = [], []
    for level, tables in summary["tables"].items():
        for table, figures in tables.items():
            lists = {name: _worst_lines(result, name, level, table) for name in _LISTS}
            sections.append({"level": level, "table": table, "figures": figures, **lists})
            scores.append(math.inf if figures["score"] is None else figures["score"])
    return render_from(
        __package__,
        "tabulation.html",
        summary=summary,
        sections=sections,
        lowest=1 + scores.index(min(scores)),
        failures=describe_failures(summary),
    )


def _worst_lines(result: Tabulation, name: str, level: str, table: str) -> list[dict[str, object]] | None:
    """Stream one of the result's tables, if it was kept, and return its worst few lines of a level and table."""
    if name not in result.tables:
        return None
    keys, figures, ranked_by = _LISTS[name]
    by = [key["stored_name"] for key in result.summary["keys"]]
    lines = getattr(result, name).filter(level=level, table=table)
    worst_first = [-pl.col(ranked_by).fill_null(-1), *keys, *by]  # The order of a table's parts must decide no tie.
    in_order = collect(lines.bottom_k(LISTED, by=worst_first)).sort(worst_first)
    listed = []
    for line in in_order.to_dicts():
        shown = {column: line[column] for column in (*keys, *figures)}
        listed.append({"label": label(line[key] for key in (*by, keys[0])), **shown})
    return listed
