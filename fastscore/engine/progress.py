"""The partial state of `score`: what each task makes and returns, and what the summary is finished from."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.engine.cells.repeats import KeyRange
from fastscore.engine.consumers.cell_errors import CellErrors
from fastscore.engine.consumers.top_cells import TopCells
from fastscore.results.key_types import KeyTypes, possible_types
from fastscore.results.parts import Part

Name = TypeVar("Name")
Value = TypeVar("Value")

EXAMPLES = 8  # Of the categories that only one side has.
MOST_LONE_ROWS = 20_000

# The names in `Progress.sums`, each with the shape of its array. A count under `coverage` has the name of its measure,
# and the shape [group].
SEGMENTS = "segments"  # [group, field]: the tally of all the group's rows, followed by their error sums if wanted.
SEEN = "seen"  # [group]: the sum of the true counts that the score keeps.
BY_SIZE = "by_size"  # [group, class of size, field]: the errors of the rows' totals.
TRENDS = {"map": "map_trend", "category": "category_trend"}  # [group, tally.TREND_FIELDS], by the series' subject.


@dataclass
class SeenTypes:
    """The types that each key column could be stored as, by those of its values that have been seen."""

    by_column: dict[str, KeyTypes] = field(default_factory=dict)

    def note(self, keys: pl.Series) -> None:
        """Narrow a column's types by some more of its values."""
        self.by_column[keys.name] = possible_types(keys, self.by_column.get(keys.name, KeyTypes.ANY))

    def merge(self, other: "SeenTypes") -> None:
        """Keep the types that the other allows too. Taking the same findings in twice changes nothing."""
        for column, key_types in other.by_column.items():
            self.by_column[column] = self.by_column.get(column, KeyTypes.ANY) & key_types

    def copy(self) -> "SeenTypes":
        """Return a copy to start a task from, so that it tries no type that has been ruled out."""
        return SeenTypes(self.by_column.copy())


class LargestTotal(NamedTuple):
    """The largest true total of a map segment, a time segment or a category, in the first group."""

    total: float
    labels: dict[str, object]  # Its key, by column.
    lines: int  # How many totals have been looked at, in all the groups.

    def merged(self, other: "LargestTotal") -> "LargestTotal":
        """Return the larger of the two, with the lines of both."""
        larger = other if other.total > self.total else self
        return larger._replace(lines=self.lines + other.lines)


@dataclass
class Progress:
    """What some tasks have written and learnt. It is small, and merges."""

    parts: list[Part] = field(default_factory=list)
    key_types: SeenTypes = field(default_factory=SeenTypes)
    sums: dict[str, NDArray[Any]] = field(default_factory=dict)  # The names are listed above.
    cell_errors: dict[int, CellErrors] = field(default_factory=dict)  # By group.
    top_cells: dict[int, TopCells] = field(default_factory=dict)  # By group.
    category_count: int = 0
    time_count: int = 0
    time_keys: list[pl.DataFrame] = field(default_factory=list)  # The distinct ones, kept only to cut windows.
    key_ranges: list[KeyRange | None] = field(default_factory=list)  # Of each batch that a `RepeatFinder` has noted.

    # The rest is evidence for warnings. A lone category or row is one that only one side has, and those are by side.
    lone_category_counts: Counter[int] = field(default_factory=Counter)
    lone_categories: dict[int, pl.DataFrame] = field(default_factory=dict)  # The first few, in order.
    lone_rows: dict[int, pl.DataFrame] = field(default_factory=dict)  # Enough to look for a cause among.
    largest: dict[str, LargestTotal] = field(default_factory=dict)  # By the role of the key.
    extremes: set[tuple[int, float]] = field(default_factory=set)  # A side, and the least or greatest of some counts.

    def merge(self, other: "Progress") -> None:
        """Take in what other tasks have written and learnt."""
        self.parts += other.parts
        self.key_types.merge(other.key_types)
        _merge_by_name(self.sums, other.sums, np.add)
        _merge_by_name(self.cell_errors, other.cell_errors, CellErrors.merged)
        _merge_by_name(self.top_cells, other.top_cells, TopCells.merged)
        self.category_count += other.category_count
        self.time_count += other.time_count
        self.time_keys += other.time_keys
        self.key_ranges += other.key_ranges
        self.lone_category_counts.update(other.lone_category_counts)
        _merge_by_name(self.lone_categories, other.lone_categories, _first_categories)
        _merge_by_name(self.lone_rows, other.lone_rows, _first_rows)
        _merge_by_name(self.largest, other.largest, LargestTotal.merged)
        self.extremes |= other.extremes


def _merge_by_name(
    ours: dict[Name, Value], theirs: Mapping[Name, Value], merged: Callable[[Value, Value], Value]
) -> None:
    """Merge one mapping into another. A value is replaced and never changed, since a task may be reading it."""
    for name, value in theirs.items():
        ours[name] = merged(ours[name], value) if name in ours else value


def _first_categories(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([ours, theirs]).sort(ours.columns).head(EXAMPLES)


def _first_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([ours, theirs]).head(MOST_LONE_ROWS)
