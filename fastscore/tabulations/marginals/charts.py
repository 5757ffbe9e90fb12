"""What the page of `marginals` draws of one release: each column's two distributions, and the nearest distances."""

from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.views import collect, label
from fastscore.tables.columns.amounts import Scale
from fastscore.tabulations.marginals.levels import spelt
from fastscore.tabulations.marginals.result import Marginals
from fastscore.tabulations.marginals.verdict import by_columns

MOST_COLUMNS = 60


class ShownGroup(NamedTuple):
    """The release that the charts are of."""

    keys: pl.DataFrame  # One line, or no column if the result has no groups.

    @property
    def name(self) -> str:
        return label(self.keys.row(0)) if self.keys.width else ""

    def lines_of(self, table: pl.LazyFrame) -> pl.DataFrame:
        """Read its lines of a table."""
        if self.keys.width:
            table = table.join(self.keys.lazy(), on=self.keys.columns, how="semi", nulls_equal=True)
        return collect(table)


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


def worst_group(result: Marginals) -> ShownGroup:
    """Choose the release that has the largest finding or, failing that, the worst column."""
    by = by_columns(result.summary)
    for table, measure in (("findings", "size"), ("by_column", "tvd"), ("distributions", "truth_share")):
        if by and table in result.tables:
            keys = collect(result.table(table).sort(-pl.col(measure), *by).head(1).select(by))
            if keys.height:
                return ShownGroup(keys)
    return ShownGroup(pl.DataFrame())


def distributions(result: Marginals, group: ShownGroup) -> list[Distribution]:
    """Return the columns, with the worst first."""
    if "distributions" not in result.tables:
        return []
    figures = {}
    if "by_column" in result.tables:
        figures = {line["column"]: line for line in group.lines_of(result.by_column).to_dicts()}
    by_column = group.lines_of(result.distributions).sort("position").partition_by("column", as_dict=True)
    shown = []
    for name in result.summary["columns"]:
        lines = by_column[name,].select("level", "truth_share", "release_share")
        shares = lines.drop("level").to_numpy()
        has_others = bool(((shares.sum(axis=0) < 1 - 1e-6) & shares.any(axis=0)).any())
        scale = result.summary["scales"].get(name, "numbers")
        shown.append(Distribution(name, figures.get(name, {}), lines.rows(), shares.max(), has_others, scale))
    shown.sort(key=lambda column: -max(column.figures.get(name) or 0 for name in ("tvd", "ks", "wasserstein")))
    return shown[:MOST_COLUMNS]


def curves(result: Marginals, group: ShownGroup) -> Curves | None:
    """Return the two curves of nearest distances, if there are any."""
    if "distances" not in result.tables:
        return None
    lines = group.lines_of(result.distances).sort("percentile").drop_nulls(["truth_distance", "release_distance"])
    if lines.is_empty():
        return None
    usual = lines.filter(pl.col("percentile") <= 99).select(pl.max_horizontal("truth_distance", "release_distance"))
    longest = usual.max().item() or 1.0

    def points(side: str) -> list[tuple[float, float]]:
        within = lines.filter(pl.col(f"{side}_distance") <= longest)
        return [(0.0, 0.0), *within.select(pl.col(f"{side}_distance") / longest, pl.col("percentile") / 100).rows()]

    return Curves(points("truth"), points("release"), longest)
