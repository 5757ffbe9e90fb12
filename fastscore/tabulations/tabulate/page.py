"""A tabulation's report: from the grid of levels × tables to the cells, sizes and areas that are worst."""

import math
from typing import Any, NamedTuple, cast

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import cell_label, collect, label, size_label
from fastscore.report.ranking.page import ranked_page
from fastscore.results.gates import describe_failures
from fastscore.tabulations.tabulate.design import TabulationDesign
from fastscore.tabulations.tabulate.result import Tabulation

LISTED = 8
MOST_ACROSS = 8  # Tables in one grid. More go into further grids, so that none scrolls or is cut on paper.

Lines = list[dict[str, Any]]


class _WorstLines(NamedTuple):
    """How the page lists the worst lines of one of the result's tables."""

    table: str
    keys: tuple[str, ...]
    badness: tuple[pl.Expr, ...]  # The first ranks them, and a line is listed only if it is above 0.


_LISTS = {
    "cells": _WorstLines("by_cell", ("cell",), (pl.col("mae"),)),
    "sizes": _WorstLines("by_size", ("cell", "size_from"), (pl.col("mape"),)),
    "lowest": _WorstLines("by_area", ("area",), (1 - pl.col("score"), pl.col("truth_total"))),
    "furthest": _WorstLines("by_area", ("area",), (pl.col("max_abs_error"),)),
}


def tabulation_page(result: Tabulation) -> Page:
    """Make the page."""
    return ranked_page(
        result, _body, title="Levels and tables", paper="the US Census Bureau's Detailed Summary Metrics"
    )


def _body(result: Tabulation) -> Page:
    """Show one release, with a section for each level and table."""
    summary = result.summary
    sections: Lines = []
    for level, tables in summary["tables"].items():
        for table, figures in tables.items():
            lists = {name: _worst_lines(result, worst, level, table) for name, worst in _LISTS.items()}
            section = {"number": len(sections) + 1, "level": level, "table": table, "figures": figures, **lists}
            sections.append(section | {"zeros": _areas_that_score_0(result, level, table)})
    names = list(summary["tables"]["all"])
    across = math.ceil(len(names) / math.ceil(len(names) / MOST_ACROSS))
    columns_by_table = TabulationDesign.pick({"table": summary["settings"]["table"]}).tables
    return render_from(
        __package__,
        "tabulation.html",
        summary=summary,
        sections=sections,
        bands=[names[start : start + across] for start in range(0, len(names), across)],
        weakest=min(sections, key=lambda section: _score_or_infinity(section["figures"]["score"])),
        failures=describe_failures(summary, shows_truth=True),
        area_of=lambda line: label([line["area"]]),
        cell_of=lambda line: cell_label(line["cell"], len(columns_by_table[line["table"]]) or 1),
        size_of=lambda line: size_label(line["size_from"], cast(list[float], summary["settings"]["size_classes"])),
    )


def _score_or_infinity(score: float | None) -> float:
    return math.inf if score is None else score


def _worst_lines(result: Tabulation, worst: _WorstLines, level: str, table: str) -> Lines | None:
    """Stream one of the result's tables, if it was kept, and return its worst few lines of a level and table."""
    if worst.table not in result.tables:
        return None
    lines = result.table(worst.table).filter(worst.badness[0] > 0, level=level, table=table)
    worst_first = [*(-figure for figure in worst.badness), *map(pl.col, worst.keys)]  # No tie is left to the parts.
    return collect(lines.bottom_k(LISTED, by=worst_first)).sort(worst_first).to_dicts()


def _areas_that_score_0(result: Tabulation, level: str, table: str) -> int:
    if "by_area" not in result.tables:
        return 0
    return int(collect(result.table("by_area").filter(level=level, table=table, score=0).select(pl.len())).item())
