"""A tabulation on a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.report.terminal import figure, gates_table, spaced, table_of
from fastscore.tabulations.tabulate.result import Tabulation, TabulationSummary

_HEADINGS = {  # By the measures that are shown.
    "areas": "areas",
    "cells": "cells",
    "score": "score",
    "mae": "MAE",
    "mean_error": "signed",
    "mape": "MAPE %",
    "max_abs_error": "largest",
}


def in_words(result: Tabulation) -> list[str]:
    """Name the weakest table, and say how far off it is."""
    scored = [
        (figures["score"], figures["mae"], f"{table} by {level}")
        for level, tables in result.summary["tables"].items()
        for table, figures in tables.items()
        if figures["score"] is not None
    ]
    if not scored:
        return ["No table has a count above 0."]
    score, mae, name = min(scored, key=lambda table: table[:1])
    return [
        f"The weakest table is {name}.",
        f"It scores {score:.4f} out of 1, and its counts are off by {mae:,.2f} on average.",
    ]


def tabulation_view(summary: TabulationSummary) -> Group:
    """Show a line for each level and table, and then the gates."""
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
    return spaced([*blocks, *gates_table(summary["gates"])])


def _shortened(value: float | None, name: str) -> Text | float | None:
    """Give an error two decimal places. A score keeps the usual ones, and a count has none."""
    if isinstance(value, float) and name != "score":
        return Text(f"{value:z,.2f}")
    return value
