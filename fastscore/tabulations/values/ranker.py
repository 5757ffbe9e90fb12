"""How releases of published values are compared with each other."""

import statistics

import polars as pl

from fastscore.report.ranking.ranker import Ranker, Units
from fastscore.results.kinds import Figures
from fastscore.results.result import Result

MOST_SIGNED = 6  # Values whose mean error is shown.
MOST_WITHHELD = 0.5
_TITLES = {
    "within": "share within tolerance",
    "withheld_rate": "share withheld",
    "spurious_rate": "share spurious",
    "mae": "MAE",
}


class ValuesRanker(Ranker):
    """Counts withheld and spurious cells against a release, since its errors are only those of the others."""

    def deciding_fields(self) -> list[str]:
        missing = [
            f"values.{name}.{status}_rate"
            for status in ("withheld", "spurious")
            for name, figures in self.summary["values"].items()
            if figures[status]
        ]
        return [*super().deciding_fields(), *missing]

    def loss(self, group: Figures) -> float:
        return statistics.fmean(map(_loss_of_value, group["values"].values()))

    def order_in_words(self) -> str:
        return "their errors, with a cell that is withheld or spurious counted as wholly wrong"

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
        judged = [name for name, figures in self.summary["values"].items() if figures["within"] is not None]
        if judged:
            cells = (pl.col("compared") + pl.col("withheld") + pl.col("spurious")).sum()
            good_cells = (pl.col("within") * pl.col("compared")).sum()
            lines = (
                levels.filter(pl.col("value").is_in(judged)).group_by("level").agg(rows=cells, score=good_cells / cells)
            )
            return Units(
                "the share of all cells that are within tolerance", nouns[part], lines.filter(pl.col("rows") > 0)
            )
        first = next(iter(self.summary["values"]))
        lines = levels.filter(value=first).drop_nulls("mae").select("level", rows="compared", score="mae")
        return Units(f"the MAE of {first}", nouns[part], lines, is_error=True)


def _loss_of_value(figures: Figures) -> float:
    """A compared cell loses the share beyond tolerance, or else the median relative error. Any other cell loses 1."""
    if figures["within"] is not None:
        loss = 1 - figures["within"]
    elif figures["median_relative_error"] is not None:
        loss = figures["median_relative_error"]
    else:  # Every true value is 0.
        loss = float(bool(figures["mae"]))
    others = figures["withheld"] + figures["spurious"]
    return float((loss * figures["compared"] + others) / max(figures["compared"] + others, 1))
