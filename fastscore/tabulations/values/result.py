"""The result of `values`, and the shape of its summary."""

from typing import TypedDict, cast

import polars as pl

from fastscore.results.result import Result
from fastscore.results.summary import Heading, KeyValue

ValueFigures = dict[str, float | None]  # By measure. One that has nothing under it is None.


class ValuesGroup(TypedDict):
    """One of the releases that `by` splits a table into."""

    by: dict[str, KeyValue]
    values: dict[str, ValueFigures]


class ValuesSummary(Heading):
    """What the summary.json of `values` holds."""

    values: dict[str, ValueFigures]  # By name.
    groups: list[ValuesGroup]


class Values(Result):
    """The result of `values`. Its `score` is NaN."""

    @property
    def summary(self) -> ValuesSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(ValuesSummary, self._summary)

    @property
    def cells(self) -> pl.LazyFrame:
        """Both sides of each value in each cell."""
        return self.table("cells")

    @property
    def by_part(self) -> pl.LazyFrame:
        """The errors of each value by map segment, time, category, size, level of the nest and breakdown."""
        return self.table("by_part")
