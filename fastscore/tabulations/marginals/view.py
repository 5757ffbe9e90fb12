"""The result of `marginals` on a terminal."""

import polars as pl
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fastscore.report.terminal import gates_table, plain, spaced, table_of
from fastscore.tabulations.marginals.baselines import beside_baselines
from fastscore.tabulations.marginals.result import Marginals, MarginalsSummary
from fastscore.tabulations.marginals.verdict import Verdict, verdict_of, what_was_compared

LISTED = 6


def marginals_view(result: Marginals) -> Group:
    """Show the verdict and the scores, the worst columns and marginals, and then the gates."""
    summary, verdict = result.summary, verdict_of(result)
    title = plain(f"{verdict.title}.", "bold red" if verdict.is_bad else "bold")
    blocks: list[RenderableType] = [Group(title, _scores(summary)), _answers(verdict)]
    if "by_column" in result.tables:
        blocks.append(_worst_columns(result))
    if "by_marginal" in result.tables:
        blocks.append(_worst_marginals(result))
    blocks.append(table_of(["Whole records", "release", "honest"], beside_baselines(summary)))
    blocks.append(Group(*map(Text, what_was_compared(summary))))
    return spaced([*blocks, *gates_table(summary["gates"])])


def _scores(summary: MarginalsSummary) -> Text:
    scores = {
        "k-marginal": summary["k_marginal"],
        "by map": summary["k_marginal_by_map"],
        "within map": summary.get("k_marginal_within_map"),
    }
    line = Text()
    for name, score in scores.items():
        if score is not None:
            line.append(f"{name} ", "bold")
            line.append(f"{score:.1f}", "bold cyan")
            line.append(" of 1000   ")
    return line


def _answers(verdict: Verdict) -> Table:
    """Lay out the verdict's three answers. Any copying comes first."""
    useful = ("Useful", [plain(verdict.usefulness)])
    worst = ("Worst", [*(plain(text, "yellow") for text in verdict.faults), plain(verdict.about_faults)])
    copies = ("Copies", [*(plain(text, "red") for text in verdict.copying), plain(verdict.about_copying)])
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for name, lines in (copies, useful, worst) if verdict.copying else (useful, worst, copies):
        if said := [line for line in lines if line]:
            grid.add_row(name, Group(*said))
    return grid


def _worst_columns(result: Marginals) -> RenderableType:
    worst = result.table("by_column").sort(-pl.max_horizontal("tvd", "ks", "wasserstein"), "column").head(LISTED)
    shown = worst.select("column", "tvd", "ks", "wasserstein", "outside_share", "lost_levels", "new_levels")
    return table_of(["Worst columns", "tvd", "ks", "wasserstein", "outside", "lost", "new"], shown.collect().rows())


def _worst_marginals(result: Marginals) -> RenderableType:
    lines = result.by_marginal
    if "excess_tvd" not in lines.collect_schema():  # An older result lacks it.
        lines = lines.with_columns(excess_tvd=pl.lit(None, pl.Float64))
    worst = lines.sort(-pl.coalesce("excess_tvd", "tvd"), "columns").head(LISTED).collect()
    shown = worst.select("columns", "cells", "tvd", "excess_tvd", "s_pmse", "coverage")
    return table_of(["Worst marginals", "cells", "tvd", "over chance", "pMSE ratio", "coverage"], shown.rows())
