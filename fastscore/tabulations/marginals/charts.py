"""What the page of `marginals` draws of one release: each column's two distributions, and the nearest distances."""

from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.views import collect
from fastscore.tables.columns.amounts import Scale
from fastscore.tabulations.marginals.levels import spelt
from fastscore.tabulations.marginals.result import Marginals

MOST_COLUMNS = 60


class Distribution(NamedTuple):
    """One column."""

    name: str
    figures: dict[str, Any]  # Its line of `by_column`, if that table was kept.
    levels: list[tuple[str, float, float]]  # Each with its share of the truth and of the release.
    largest: float  # Of those shares.
    has_others: bool  # Whether rarer levels are left out.
    scale: Scale

    def spell(self, amount: float | None) -> str:
        """Write one of its figures as a number, a date or a time."""
        return "-" if amount is None else spelt(amount, self.scale)


class Curves(NamedTuple):
    """The share of each side's records that is within a distance of a true record. Positions are from 0 to 1."""

    truth: list[tuple[float, float]]
    release: list[tuple[float, float]]
    longest: float  # The distance at its right end.


def distributions(result: Marginals) -> list[Distribution]:
    """Return the columns, with the worst first."""
    if "distributions" not in result.tables:
        return []
    figures = {}
    if "by_column" in result.tables:
        figures = {line["column"]: line for line in collect(result.table("by_column")).to_dicts()}
    by_column = collect(result.table("distributions")).sort("position").partition_by("column", as_dict=True)
    shown = []
    for name in result.summary["columns"]:
        lines = by_column[name,].select("level", "truth_share", "release_share")
        shares = lines.drop("level").to_numpy()
        has_others = bool(((shares.sum(axis=0) < 1 - 1e-6) & shares.any(axis=0)).any())
        scale = result.summary["scales"].get(name, "numbers")
        shown.append(Distribution(name, figures.get(name, {}), lines.rows(), shares.max(), has_others, scale))
    shown.sort(key=lambda column: -max(column.figures.get(name) or 0 for name in ("tvd", "ks", "wasserstein")))
    return shown[:MOST_COLUMNS]


def curves(result: Marginals) -> Curves | None:
    """Return the two curves of nearest distances, if there are any."""
    if "distances" not in result.tables:
        return None
    lines = collect(result.table("distances")).sort("percentile").drop_nulls(["truth_distance", "release_distance"])
    if lines.is_empty():
        return None
    usual = lines.filter(pl.col("percentile") <= 99).select(pl.max_horizontal("truth_distance", "release_distance"))
    longest = usual.max().item() or 1.0

    def points(side: str) -> list[tuple[float, float]]:
        within = lines.filter(pl.col(f"{side}_distance") <= longest)
        return [(0.0, 0.0), *within.select(pl.col(f"{side}_distance") / longest, pl.col("percentile") / 100).rows()]

    return Curves(points("truth"), points("release"), longest)
