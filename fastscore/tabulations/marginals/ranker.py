"""How synthetic releases are compared with each other."""

from itertools import combinations

import polars as pl

from fastscore.core.errors import plural
from fastscore.report.ranking.ranker import Ranker, Totals, Units
from fastscore.results.kinds import Figures
from fastscore.results.result import Result
from fastscore.tabulations.marginals.catalogue import HIDDEN_COPIES


class MarginalsRanker(Ranker):
    """Puts a release that copies last, and pairs the releases by their columns."""

    def further_fields(self) -> list[str]:
        return ["k_marginal_by_map", "equivalent_sample", "new_record_share", "findings"]

    def objection(self, group: Figures) -> str:
        if "copying_findings" in group:
            is_copying = group["copying_findings"] > 0
        else:  # An older result can show only a whole copy.
            is_copying = group["new_record_share"] == 0 and 0 < group["truth_unique"] == group["unique_matches"]
        return "copies or discloses" if is_copying else ""

    def cautions(self) -> list[str]:
        if "unshared-columns" not in self.summary.get("warning_codes", ()):
            return []
        shared = plural(len(self.summary["columns"]), "column")
        return [f"Only the {shared} that all have could be compared. {HIDDEN_COPIES}"]

    def totals(self) -> Totals:
        """A part is a level of one column, and its totals are its shares."""
        part = pl.format("{} {}", "column", pl.col("level").replace("", None).fill_null("(blank)"))
        levels = self.view.table("distributions")
        return Totals(None, [levels.with_columns(part=part, truth_total="truth_share", release_total="release_share")])

    def units(self, group: Result) -> Units | None:
        """Pairs that share a column rise and fall together, so a unit is a column with all its pairs."""
        members = [(column, "+".join(pair)) for pair in combinations(self.summary["columns"], 2) for column in pair]
        if len(self.summary["columns"]) < 3:  # With one pair, both its columns would only repeat it.
            return None
        pairs = group.table("by_marginal").filter(way=2).drop_nulls("tvd")
        of_columns = pl.LazyFrame(members, ["column", "columns"], orient="row").join(pairs, on="columns")
        lines = of_columns.group_by("column").agg(rows=pl.len(), score=1000 * (1 - pl.mean("tvd")))
        return Units("the k-marginal score", "columns", lines, shared_by=2)
