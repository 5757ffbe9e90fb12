"""What a kind of result can say of its groups, beyond its headline."""

from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.names import measure_title
from fastscore.report.html.views import View
from fastscore.results.judging import MOST_BLIND_SHARE
from fastscore.results.kinds import Figures, release_kind_of
from fastscore.results.result import Result
from fastscore.results.summary import figure_at


class Totals(NamedTuple):
    """Both sides' totals in each group. Each frame has the `by` keys of a `View`, `truth_total` and `release_total`."""

    whole: pl.LazyFrame | None  # None if the totals are shares of 1.
    parts: list[pl.LazyFrame]  # These also name a `part`, whose lines are added up. An earlier frame wins a tie.


class Units(NamedTuple):
    """The things over which one group's figure is a mean, such as its map segments."""

    figure: str  # As a sentence names it.
    nouns: str
    lines: pl.LazyFrame  # Their keys, and a `score` that is the mean of so many `rows`.
    shared_by: int = 1  # How many units each of those rows counts in.
    is_error: bool = False  # Whether a lower figure is better.


class Ranker:
    """Ranks groups by their kind's leading figure, and says nothing more."""

    def __init__(self, result: Result) -> None:
        self.summary: Any = result.summary
        self.kind = release_kind_of(result.summary)
        self.view = View(result)

    def deciding_fields(self) -> list[str]:
        """Return the figures that lead the table."""
        return self.kind.leading_fields(self.summary)

    def loss(self, group: Figures) -> float | None:
        """Return the number by which a group is ranked, with the lowest first. One without it comes last."""
        field = self.deciding_fields()[0]
        figure, measure = figure_at(group, field), self.kind.catalogue.measure_of(field)
        if figure is None:
            return None
        return float(-figure if measure and measure.better == "higher" else figure)

    def order_in_words(self) -> str:
        """Name that number."""
        return f"“{self.title_of(self.deciding_fields()[0])}”"

    def cautions(self) -> list[str]:
        """Return sentences that a reader of the ranking must not miss."""
        return []

    def further_fields(self) -> list[str]:
        """Return the figures that are only shown."""
        return []

    def title_of(self, field: str) -> str:
        """Return the heading of one of those figures."""
        return measure_title(field)

    def objection(self, group: Figures) -> str:
        """Say why a group's figures are no praise, if they are not. It then ranks after the others."""
        is_blind = self.kind.blind_share(group, self.kind.headline) > MOST_BLIND_SHARE
        return "mostly blind" if is_blind else ""

    def totals(self) -> Totals | None:
        """Return the totals that show signed errors. They come from the kind's `ranked_tables`."""
        return None

    def units(self, group: Result) -> Units | None:
        """Return what shows whether a lead could be chance. It comes from those tables too."""
        return None


def ranker_of(result: Result) -> Ranker:
    """Return the ranker that a result's kind declares."""
    return (release_kind_of(result.summary).ranker_type() or Ranker)(result)
