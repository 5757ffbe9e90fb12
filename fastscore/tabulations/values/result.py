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
    def within(self) -> dict[str, float]:
        """The share of cells within the tolerance, for each value that has one."""
        return self._by_value("within")

    @property
    def median_relative_error(self) -> dict[str, float]:
        """The median relative error of each value for which it is defined."""
        return self._by_value("median_relative_error")

    def _by_value(self, measure: str) -> dict[str, float]:
        figures = {name: of_value[measure] for name, of_value in self.summary["values"].items()}
        return {name: figure for name, figure in figures.items() if figure is not None}

    def _headlines(self) -> list[str]:
        return ["within" if self.within else "median_relative_error"]

    @property
    def cells(self) -> pl.LazyFrame:
        """Both sides of each value in each cell."""
        return self.table("cells")

    @property
    def by_part(self) -> pl.LazyFrame:
        """The errors of each value by map segment, time, category, size, level of the nest and breakdown."""
        return self.table("by_part")
