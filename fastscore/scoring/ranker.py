"""How the groups of a score are compared."""

import polars as pl

from fastscore.report.html.views import View
from fastscore.report.ranking.ranker import Ranker, Totals, Units
from fastscore.report.ranking.signed import size_class_of
from fastscore.results.result import Result


class ScoreRanker(Ranker):
    """Pairs groups by their map segments, as `diff` pairs two results."""

    def further_fields(self) -> list[str]:
        sums = ["score_sum"] if self.summary["settings"]["metric"] == "pie-chart" else []
        return [*sums, "weighted_score", "combined_score"]

    def totals(self) -> Totals:
        """A part is a value of any one map key, or a class of segments by their size."""
        segments = self.view.table("by_map")
        names = [key["name"] for key in self.summary["keys"] if key["role"] == "map"]
        parts = [
            pl.lit(f"{name} ") + pl.col(key).cast(pl.String).fill_null("(blank)")
            for name, key in zip(names, self.view.keys("map"), strict=True)
        ]
        parts.append(size_class_of(pl.lit("areas")))
        return Totals(segments, [segments.with_columns(part=part) for part in parts])

    def units(self, group: Result) -> Units:
        view = View(group)
        return Units("the score", "map segments", view.table("by_map").select(*view.keys("map"), "rows", "score"))
