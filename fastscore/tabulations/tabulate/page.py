"""A tabulation's report: from the grid of levels × tables to the cells, sizes and areas that are worst."""

import math

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import collect, label
from fastscore.results.gates import describe_failures
from fastscore.tabulations.tabulate.result import Tabulation

LISTED = 8
_ERRORS = ("n", "mae", "mape", "max_abs_error")


def tabulation_page(result: Tabulation) -> Page:
    """Each table is streamed, and only its worst few lines are kept."""
    summary, by = result.summary, [key["stored_name"] for key in result.summary["keys"]]
    worst = {
        "by_cell": (["cell"], _ERRORS, "mae"),
        "by_size": (["cell", "size_from"], _ERRORS, "mape"),
        "by_area": (["area"], ("truth_total", "release_total", "score", "max_abs_error"), "max_abs_error"),
    }

    def lines(name: str, level: str, table: str) -> list[dict[str, object]] | None:
        if name not in result.tables:
            return None
        keys, figures, order = worst[name]
        own = getattr(result, name).filter(level=level, table=table)
        found = collect(own.top_k(LISTED, by=pl.col(order).fill_null(-1))).sort(
            order, *keys, descending=[True, *[False] * len(keys)], nulls_last=True
        )
        return [
            {"label": label(line[key] for key in (*by, keys[0])), **{name: line[name] for name in (*keys, *figures)}}
            for line in found.to_dicts()
        ]

    sections = [
        {"level": level, "table": table, "figures": figures, **{name: lines(name, level, table) for name in worst}}
        for level, tables in summary["tables"].items()
        for table, figures in tables.items()
    ]
    pooled = (figures["score"] for tables in summary["tables"].values() for figures in tables.values())
    scores = [math.inf if score is None else score for score in pooled]
    return render_from(
        __package__,
        "tabulation.html",
        summary=summary,
        sections=sections,
        lowest=1 + scores.index(min(scores)),
        failures=describe_failures(result.summary),
    )
