"""A tabulation on a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.report.terminal import MOST_GROUPS, figure, gates_table, spaced, table_of
from fastscore.tabulations.tabulate.result import TabulationSummary

_HEADINGS = {  # By the measures that are shown.
    "areas": "areas",
    "cells": "cells",
    "score": "score",
    "mae": "MAE",
    "mape": "MAPE %",
    "max_abs_error": "largest",
}


def tabulation_view(summary: TabulationSummary) -> Group:
    """Show a line for each level and table, and then the groups and the gates."""
    rows, blind = [], []
    for level, tables in summary["tables"].items():
        for table, figures in tables.items():
            rows.append((level, table, *(_shortened(figures[name], name) for name in _HEADINGS)))
            if (figures.get("blind_share") or 0) > 0.5:
                blind.append(f"{table} by {level}")

    headline = Text.assemble(
        ("Lowest score ", "bold"), (figure(summary["score"]), "bold cyan"), f" of 1   in {len(rows):,} tables"
    )
    blocks: list[RenderableType] = [headline, table_of(["Level", "table", *_HEADINGS.values()], rows, labels=2)]
    if blind:
        blocks.append(
            Text(f"These scores say nothing, since in most areas no cell reaches the threshold: {', '.join(blind)}.")
        )
    if groups := summary["groups"][:MOST_GROUPS]:
        by = list(groups[0]["by"])
        lines = [(*group["by"].values(), group["score"]) for group in groups]
        blocks.append(table_of([*by, "lowest score"], lines, labels=len(by)))
    return spaced([*blocks, *gates_table(summary["gates"])])


def _shortened(value: float | None, name: str) -> Text | float | None:
    """Give an error two decimal places. A score keeps the usual ones, and a count has none."""
    if isinstance(value, float) and name != "score":
        return Text(f"{value:,.2f}")
    return value
