"""A result's tables under key names that are safe in any Polars expression, one group at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from fastscore.results.gates import as_json
from fastscore.results.result import Result
from fastscore.results.summary import GroupFigures

LONGEST_LABEL = 120
# The tables that make a chart by themselves. Each lists every group.
DRAWN = ("by_size", "by_map", "by_category", "rows", "map_series", "category_series")


def spelled(value: object) -> str:
    """A whole number has no decimals, even in a column of floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def label(values: Iterable[object]) -> str:
    """A key as the page shows it."""
    text = " · ".join("(blank)" if value is None else spelled(value) for value in values)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def group_label(group: GroupFigures) -> str:
    """Such as `epsilon = 0.5`."""
    return label(f"{name} = {label([value])}" for name, value in group["by"].items())


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Without holding the table that is read."""
    return query.collect(engine="streaming")


@dataclass(frozen=True)
class View:
    """The keys are renamed by role and position: `map0`, `time0`, `time1`."""

    result: Result
    group: pl.DataFrame | None = None

    def keys(self, role: str) -> list[str]:
        """The columns of one role."""
        return [f"{role}{at}" for at in range(len(self._stored(role)))]

    def _stored(self, role: str) -> list[str]:
        return [key["stored_name"] for key in self.result.summary["keys"] if key["role"] == role]

    def table(self, name: str) -> pl.LazyFrame:
        """The group's lines of a table."""
        renamed = {
            stored: safe
            for role in (("by",) if name == "by_size" else ("by", "map", "time", "category"))
            for stored, safe in zip(self._stored(role), self.keys(role), strict=True)
        }
        if not self._stored("category") and "category" in name:
            renamed["category"] = "category0"
        table: pl.LazyFrame = getattr(self.result, name)
        table = table.select(pl.nth(at).alias(renamed.get(old, old)) for at, old in enumerate(table.collect_schema()))
        if self.group is None:
            return table
        return table.filter(pl.col(key.name).eq_missing(pl.lit(key).first()) for key in self.group)

    def has(self, table: str) -> bool:
        """Whether the result has a table."""
        return table in self.result.tables

    @property
    def category_keys(self) -> list[str]:
        """A wide table's category is no column of the input, but is one here."""
        return self.keys("category") or ["category0"]

    def groups(self, most: int) -> Iterator[tuple[str, "View"]]:
        """The first few groups with their labels; without `--by`, the whole result."""
        if not (groups := self.result.summary["groups"]):
            yield "", self
            return
        found = collect(self.table(next(filter(self.has, DRAWN))).select(self.keys("by")).unique())
        places = {tuple(map(as_json, values)): at for at, values in enumerate(found.iter_rows())}
        for group in groups[:most]:
            yield group_label(group), View(self.result, found.slice(places[tuple(group["by"].values())], 1))
