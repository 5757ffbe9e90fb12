"""How releases of published values are compared with each other."""

import polars as pl

from fastscore.report.ranking.ranker import Ranker, Units
from fastscore.results.kinds import Figures
from fastscore.results.result import Result

MOST_SIGNED = 6  # Values whose mean error is shown.
MOST_WITHHELD = 0.5
_TITLES = {"within": "share within tolerance", "withheld_rate": "share withheld", "mae": "MAE"}


class ValuesRanker(Ranker):
    """Counts what a release withholds against it, since its errors are only those of the cells that it publishes."""

    def deciding_fields(self) -> list[str]:
        withheld = [name for name, figures in self.summary["values"].items() if figures["withheld"]]
        return [*super().deciding_fields(), *(f"values.{name}.withheld_rate" for name in withheld)]

    def further_fields(self) -> list[str]:
        names = list(self.summary["values"])[:MOST_SIGNED]
        return [f"values.{name}.{measure}" for name in names for measure in ("mae", "mean_error")]

    def title_of(self, field: str) -> str:
        name, _, measure = field.removeprefix("values.").rpartition(".")
        return f"{name}: {_TITLES.get(measure, measure.replace('_', ' '))}"

    def objection(self, group: Figures) -> str:
        withholds_most = any((figures["withheld_rate"] or 0) > MOST_WITHHELD for figures in group["values"].values())
        return "withholds most" if withholds_most else ""

    def units(self, group: Result) -> Units | None:
        """Pair them by map segment or, without a map, by category or period. Errors of unlike values do not add up."""
        roles = {key["role"] for key in self.summary["keys"]}
        nouns = {"map": "map segments", "category": "categories", "time": "periods"}
        part = next((role for role in nouns if role in roles), None)
        if part is None:
            return None
        levels = group.table("by_part").filter(part=part)
        if any(figures["within"] is not None for figures in self.summary["values"].values()):
            figure, measure = "the share of all cells within tolerance", "within"
        else:
            first = next(iter(self.summary["values"]))
            figure, measure, levels = f"the MAE of {first}", "mae", levels.filter(value=first)
        mean = (pl.col(measure) * pl.col("compared")).sum() / pl.sum("compared")
        return Units(
            figure, nouns[part], levels.drop_nulls(measure).group_by("level").agg(rows=pl.sum("compared"), score=mean)
        )
