"""The declaration of `tabulate`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from fastscore.core.catalogue import Catalogue
from fastscore.core.flags import DELIVERING, MEASURES, METRIC, READING_VARIABLES, flags_of
from fastscore.core.settings import Setting
from fastscore.results.kinds import Figures, Options, ReleaseKind
from fastscore.tabulations.tabulate.catalogue import BY_LEVEL_AND_TABLE, CATALOGUE
from fastscore.tabulations.tabulate.design import TabulationDesign

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType

    from fastscore.report.html.page import Page
    from fastscore.report.ranking.ranker import Ranker
    from fastscore.results.gates import Gate
    from fastscore.results.kinds import Compute
    from fastscore.tabulations.tabulate.result import Tabulation

MEASURE_OPTIONS = ("zero_truth", "size_classes")  # Those of `score` that apply here too.
_OWN_FLAGS = {
    "Tabulation": flags_of(TabulationDesign),
    "Metric": METRIC | {name: MEASURES[name] for name in MEASURE_OPTIONS},
}


class TabulateKind(ReleaseKind):
    """A census's levels and tables."""

    command = "tabulate"
    help = "Judge a release at each geographic level and on each table, in one pass."
    flags = _OWN_FLAGS | READING_VARIABLES | DELIVERING
    catalogue = CATALOGUE
    headline = "score"
    ranked_tables = ("by_area",)
    true_totals = ("unmatched.truth",)
    implied_by = ("level", "table")

    def result_type(self) -> type[Tabulation]:
        from fastscore.tabulations.tabulate.result import Tabulation

        return Tabulation

    def catalogue_for(self, options: Options) -> Catalogue:
        """Add a figure for each level, table and measure."""
        design = TabulationDesign.pick(options)
        figures = dict(CATALOGUE.figures)
        for level, table in product(design.levels, design.tables):
            figures |= BY_LEVEL_AND_TABLE.under(level, table)
        return CATALOGUE._replace(figures=figures)

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        from fastscore.tabulations.tabulate.computing import compute
        from fastscore.tabulations.tabulate.request import TabulateRequest

        return partial(compute, TabulateRequest.pick(options))

    def recorded(self, options: Options) -> dict[str, Setting]:
        from fastscore.tabulations.tabulate.request import TabulateRequest

        return TabulateRequest.pick(options).recorded()

    def view(self, result: Tabulation) -> RenderableType:
        from fastscore.report.ranking.view import ranked_view
        from fastscore.tabulations.tabulate.view import tabulation_view

        return ranked_view(result, lambda release: tabulation_view(release.summary))

    def in_words(self, result: Tabulation) -> list[str]:
        from fastscore.tabulations.tabulate.view import in_words

        return in_words(result)

    def ranker_type(self) -> type[Ranker]:
        from fastscore.tabulations.tabulate.ranker import TabulationRanker

        return TabulationRanker

    def page(self, result: Tabulation, options: Options) -> Page:
        from fastscore.tabulations.tabulate.page import tabulation_page

        return tabulation_page(result)

    def blind_share(self, figures: Figures, field: str) -> float:
        shares = {
            f"tables.{level}.{table}.score": measures.get("blind_share") or 0.0
            for level, tables in figures["tables"].items()
            for table, measures in tables.items()
        }
        if field == "score":  # The lowest of several scores rests on each of them.
            return max(shares.values())
        return shares.get(field, 0.0)

    def blind_shares(self, lines: pl.LazyFrame, column: str, by: Sequence[pl.Expr]) -> pl.LazyFrame | None:
        import polars as pl

        if column != "score":
            return None
        if "blind_share" in lines.collect_schema():
            share = pl.max("blind_share")
        else:
            is_scored = pl.col("truth_total") + pl.col("release_total") > 0
            share = pl.col("blind").filter(is_scored).mean()
        # Each level and table is a score of its own, which the others cannot vouch for.
        return lines.group_by(*by, "level", "table").agg(share=share).drop("level", "table")


KIND = TabulateKind()
