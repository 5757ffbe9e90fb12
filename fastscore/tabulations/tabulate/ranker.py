"""How the groups of a tabulation are compared."""

from typing import Any

import polars as pl

from fastscore.report.ranking.ranker import Ranker, Totals, Units
from fastscore.report.ranking.signed import size_class_of
from fastscore.results.result import Result


class TabulationRanker(Ranker):
    """Pairs groups by the areas of their weakest tables."""

    def title_of(self, field: str) -> str:
        return "Lowest score"

    def totals(self) -> Totals:
        """A part is an area of any level, or a class of one level's areas by their size."""
        totals = self.view.table("by_area").filter(table="total")
        areas = totals.filter(pl.col("level") != "all")
        parts = [pl.format("{} {}", "level", pl.col("area").fill_null("(blank)"))]
        parts.append(size_class_of(pl.col("level") + " areas"))
        return Totals(totals.filter(level="all"), [areas.with_columns(part=part) for part in parts])

    def units(self, group: Result) -> Units | None:
        summary: Any = group.summary
        scores = [
            (figures["score"], level, table)
            for level, tables in summary["tables"].items()
            for table, figures in tables.items()
            if figures["areas"] > 1 and figures["score"] is not None
        ]
        if not scores:
            return None
        _, level, table = min(scores)
        is_scored = pl.col("truth_total") + pl.col("release_total") > 0
        areas = group.table("by_area").filter(is_scored, level=level, table=table)
        lines = areas.select("level", "area", "score", rows=1)
        return Units("the lowest score of a table with several areas", "areas", lines)
