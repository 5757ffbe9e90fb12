"""A result's tables under key names that are safe in any Polars expression, one group at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from fastscore.results.result import Result
from fastscore.results.summary import GroupFigures, as_json

LONGEST_LABEL = 120
# The tables that make a chart by themselves. Each lists every group.
DRAWN = ("by_size", "by_map", "by_category", "rows", "map_series", "category_series")


def spelled(value: object) -> str:
    """Spell a value so that a whole number has no decimals, even in a column of floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def label(values: Iterable[object]) -> str:
    """Spell the parts of a key as the page shows them, cut short if they are very long."""
    text = " · ".join("(blank)" if value is None else spelled(value) for value in values)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def group_label(group: GroupFigures) -> str:
    """Return a group's label, such as `epsilon = 0.5`."""
    return label(f"{name} = {label([value])}" for name, value in group["by"].items())


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Run a query without holding the table that it reads."""
    return query.collect(engine="streaming")


def count_lines(table: pl.LazyFrame) -> int:
    """Count a table's lines without holding it."""
    return int(collect(table.select(pl.len())).item())


@dataclass(frozen=True)
class View:
    """A result, or one group of it, whose keys are renamed by role and position: `map0`, `time0`, `time1`."""

    result: Result
    group: pl.DataFrame | None = None  # One line, with the group's keys.

    def keys(self, role: str) -> list[str]:
        """Return the safe names of the keys that have a role."""
        return [f"{role}{position}" for position in range(len(self._stored_names(role)))]

    def _stored_names(self, role: str) -> list[str]:
        return [key["stored_name"] for key in self.result.summary["keys"] if key["role"] == role]

    def _safe_names(self, table: str) -> dict[str, str]:
        """Map the stored names of a table's keys to their safe names."""
        roles = ["by"] if table == "by_size" else ["by", "map", "time", "category"]
        safe_names: dict[str, str] = {}
        for role in roles:
            safe_names.update(zip(self._stored_names(role), self.keys(role), strict=True))
        if not self._stored_names("category") and "category" in table:
            safe_names["category"] = "category0"
        return safe_names

    def table(self, name: str) -> pl.LazyFrame:
        """Return the group's lines of a table, with the safe names for its keys."""
        stored: pl.LazyFrame = getattr(self.result, name)
        safe_names = self._safe_names(name)
        columns = [safe_names.get(column, column) for column in stored.collect_schema()]
        table = stored.select(pl.nth(position).alias(column) for position, column in enumerate(columns))
        if self.group is None:
            return table
        return table.filter(pl.col(key.name).eq_missing(pl.lit(key).first()) for key in self.group)

    def has(self, table: str) -> bool:
        """Say whether the result has kept a table."""
        return table in self.result.tables

    @property
    def category_keys(self) -> list[str]:
        """The keys of the category. That of a wide table is no column of the input, but is one here."""
        return self.keys("category") or ["category0"]

    def groups(self, most: int) -> Iterator[tuple[str, "View"]]:
        """Yield the labels and the views of the first few groups or, without `--by`, those of the whole result."""
        groups = self.result.summary["groups"]
        if not groups:
            yield "", self
            return
        # The summary has each group's keys as JSON, and a filter needs them in their stored types.
        table = next(filter(self.has, DRAWN))
        stored_keys = collect(self.table(table).select(self.keys("by")).unique())
        positions = {tuple(map(as_json, values)): position for position, values in enumerate(stored_keys.iter_rows())}
        for group in groups[:most]:
            position = positions[tuple(group["by"].values())]
            yield group_label(group), View(self.result, stored_keys.slice(position, 1))
