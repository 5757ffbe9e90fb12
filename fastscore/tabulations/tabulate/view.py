"""A tabulation on a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.report.terminal import MOST_GROUPS, figure, gates_table, spaced, table_of
from fastscore.tabulations.tabulate.result import TabulationSummary

_SHOWN = {
    "areas": "areas",
    "cells": "cells",
    "score": "score",
    "mae": "MAE",
    "mape": "MAPE %",
    "max_abs_error": "largest",
}


def tabulation_view(summary: TabulationSummary) -> Group:
    """A line for each level and table."""
    tables = [(level, table, figures) for level, found in summary["tables"].items() for table, figures in found.items()]
    rows = [(level, table, *(_short(figures[name], name) for name in _SHOWN)) for level, table, figures in tables]
    blocks: list[RenderableType] = [
        Text.assemble(
            ("Lowest score ", "bold"), (figure(summary["score"]), "bold cyan"), f" of 1   in {len(rows):,} tables"
        ),
        table_of(["Level", "table", *_SHOWN.values()], rows, labels=2),
    ]
    if blind := [f"{table} by {level}" for level, table, figures in tables if (figures.get("blind_share") or 0) > 0.5]:
        blocks.append(
            Text(f"These scores say nothing, since in most areas no cell reaches the threshold: {', '.join(blind)}.")
        )
    if groups := summary["groups"][:MOST_GROUPS]:
        by = list(groups[0]["by"])
        blocks.append(table_of([*by, "lowest score"], [(*own["by"].values(), own["score"]) for own in groups], len(by)))
    return spaced([*blocks, *gates_table(summary["gates"])])


def _short(value: float | None, name: str) -> Text | float | None:
    return Text(f"{value:,.2f}") if isinstance(value, float) and name != "score" else value
