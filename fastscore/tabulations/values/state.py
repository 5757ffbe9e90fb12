"""What a task of `values` returns, once it has compared some cells."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from fastscore.kernels import tally
from fastscore.kernels import values as kernels
from fastscore.kernels.jit import Floats, Ids
from fastscore.results.parts import Part
from fastscore.runtime.allocation import zeros

MOST_LONE_LEVELS = 2000  # Enough to look for a cause among.

# The sums over top lists and over the parents of a nest. The last is a maximum.
SEGMENTS, OVERLAP, RANKED_SEGMENTS, NDCG, PARENTS, INCONSISTENT, LARGEST_GAP = range(7)


def merged_errors(ids: Ids, lines: Floats, id_count: int) -> Floats:
    """Merge the lines of sums of errors that share an id."""
    sums = zeros((id_count, kernels.FIELDS))
    kernels.merge_errors(ids, np.ascontiguousarray(lines), sums)
    return sums


@dataclass
class ValueSums:
    """All the sums of one value, each with a line for each group."""

    errors: Floats  # `kernels/values.py` names its fields.
    moments: Floats  # Of the compared cells, as a tally holds those of a series.
    others: Floats  # Its fields are named above.

    @classmethod
    def empty(cls, groups: int) -> Self:
        """Return the sums of no cell."""
        return cls(*(np.zeros((groups, width)) for width in (kernels.FIELDS, tally.MOMENTS + 2, LARGEST_GAP + 1)))

    def merge(self, other: Self, groups: Ids | None = None) -> None:
        """Take in the sums of other cells. `groups` has the line here for each of its lines, if that is another."""
        if groups is None:
            groups = np.arange(len(self.errors), dtype=np.int32)
        kernels.merge_errors(groups, other.errors, self.errors)
        tally.merge_tallies(groups, other.moments, True, self.moments)
        np.add.at(self.others[:, :LARGEST_GAP], groups, other.others[:, :LARGEST_GAP])
        np.maximum.at(self.others[:, LARGEST_GAP], groups, other.others[:, LARGEST_GAP])

    def pooled(self) -> Self:
        """Return the sums of all the groups together."""
        pool = self.empty(1)
        pool.merge(self, np.zeros(len(self.errors), np.int32))
        return pool


@dataclass
class ValuesState:
    """What some cells have shown."""

    sums: dict[int, ValueSums] = field(default_factory=dict)  # By the value's position.
    parts: list[Part] = field(default_factory=list)  # Those of the tables that have been written.
    shared_cells: int = 0  # How many have a line on both sides.
    # Some of the levels that only one side has, by the name of their part and by that side.
    lone_levels: dict[tuple[str, int], pl.DataFrame] = field(default_factory=dict)

    def sums_of(self, position: int, groups: int) -> ValueSums:
        """Return a value's sums, which may be added to."""
        if position not in self.sums:
            self.sums[position] = ValueSums.empty(groups)
        return self.sums[position]

    def note_lone_levels(self, part: str, side: int, levels: pl.DataFrame) -> None:
        """Keep some more of the levels that only one side has."""
        known = self.lone_levels.get((part, side))
        if known is None or known.height < MOST_LONE_LEVELS:
            self.lone_levels[part, side] = levels if known is None else pl.concat([known, levels])

    def merge(self, other: Self) -> None:
        """Take in what other cells have shown."""
        for position, sums in other.sums.items():
            self.sums_of(position, len(sums.errors)).merge(sums)
        self.parts += other.parts
        self.shared_cells += other.shared_cells
        for (part, side), levels in other.lone_levels.items():
            self.note_lone_levels(part, side, levels)
