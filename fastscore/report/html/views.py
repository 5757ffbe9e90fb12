"""A result's tables under key names that are safe in any Polars expression."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from operator import contains

import polars as pl

from fastscore.results.kinds import Figures
from fastscore.results.result import Result

LONGEST_LABEL = 400  # It only bounds a page's size. A chart shortens its labels to what tells them apart.
MOST_SPLITS = 1000


def spelled(value: object) -> str:
    """Spell a value so that a whole number has no decimals, even in a column of floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def label(values: Iterable[object]) -> str:
    """Spell the parts of a key as the page shows them. A very long one loses its middle."""
    text = " · ".join("(blank)" if value is None else spelled(value) for value in values)
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"


def group_label(group: Figures) -> str:
    """Return a group's label, such as `epsilon = 0.5`."""
    return label(f"{name} = {label([value])}" for name, value in group["by"].items())


def cell_label(cell: str | None, width: int, known: Sequence[Container[str]] = ()) -> str:
    """Set apart the `width` levels of a cell, which are stored with commas between them.

    If the levels have commas of their own, those that are `known` of each column tell where one ends.
    """
    pieces = (cell or "").split(",")
    splits = [
        [",".join(pieces[start:end]) for start, end in pairwise((0, *cuts, len(pieces)))]
        for cuts in islice(combinations(range(1, len(pieces)), width - 1), MOST_SPLITS)
    ]
    known_counts = [sum(map(contains, known, split)) for split in splits]
    likeliest = [split for split, count in zip(splits, known_counts, strict=True) if count == max(known_counts)]
    return label(level or None for level in (likeliest[0] if len(likeliest) == 1 else [cell]))


def size_label(edge: float, edges: Iterable[float]) -> str:
    """Name the class of sizes that starts at one of some edges."""
    higher = [other for other in edges if other > edge]
    return f"{edge:,.15g} to under {min(higher):,.15g}" if higher else f"{edge:,.15g} and over"


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """Run a query without holding the table that it reads."""
    return query.collect(engine="streaming")


def count_lines(table: pl.LazyFrame) -> int:
    """Count a table's lines without holding it."""
    return int(collect(table.select(pl.len())).item())


@dataclass(frozen=True)
class View:
    """A result whose keys are renamed by role and position: `map0`, `time0`, `time1`."""

    result: Result

    def keys(self, role: str) -> list[str]:
        """Return the safe names of the keys that have a role."""
        return [f"{role}{position}" for position in range(len(self._stored_names(role)))]

    def _stored_names(self, role: str) -> list[str]:
        return [key["stored_name"] for key in self.result.summary["keys"] if key["role"] == role]

    def _safe_names(self, table: str) -> dict[str, str]:
        """Map the stored names of a table's keys to their safe names."""
        roles = ["by"] if table in ("by_size", "distributions") else ["by", "map", "time", "category"]
        safe_names: dict[str, str] = {}
        for role in roles:
            safe_names.update(zip(self._stored_names(role), self.keys(role), strict=True))
        if not self._stored_names("category") and "category" in table:
            safe_names["category"] = "category0"
        return safe_names

    def table(self, name: str) -> pl.LazyFrame:
        """Return a table, with the safe names for its keys."""
        stored = self.result.table(name)
        safe_names = self._safe_names(name)
        columns = [safe_names.get(column, column) for column in stored.collect_schema()]
        return stored.select(pl.nth(position).alias(column) for position, column in enumerate(columns))

    def has(self, table: str) -> bool:
        """Say whether the result has kept a table."""
        return table in self.result.tables

    @property
    def category_keys(self) -> list[str]:
        """The keys of the category. That of a wide table is no column of the input, but is one here."""
        return self.keys("category") or ["category0"]
