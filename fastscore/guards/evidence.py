"""What a run learns on its way, beside its figures."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Flags, Floats
from fastscore.runtime.frames import take
from fastscore.tables.arranging.table import Table
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES

MOST_EXAMPLES = 20_000


class Examples(NamedTuple):
    """Some values of one or more columns, and the count of each. Of too many, the largest are kept."""

    values: pl.DataFrame
    counts: Floats

    @classmethod
    def where(cls, is_chosen: Flags, values: pl.DataFrame, counts: Floats, most: int | None = None) -> Self:
        """Take the chosen values with their counts, or only the first `most` of them."""
        positions = np.flatnonzero(is_chosen)[:most]
        return cls(take(values, positions, compacts_text=True), counts[positions])

    def largest(self) -> Self:
        """Keep only the `MOST_EXAMPLES` values with the largest counts."""
        if len(self.counts) <= MOST_EXAMPLES:
            return self
        positions = np.argpartition(-self.counts, MOST_EXAMPLES)[:MOST_EXAMPLES]
        return type(self)(take(self.values, positions), self.counts[positions])

    def merged(self, other: Self) -> Self:
        """Put these examples together with others. They are thinned out only now and then, since that is slow."""
        both = type(self)(pl.concat([self.values, other.values]), np.concatenate([self.counts, other.counts]))
        return both.largest() if len(both.counts) > 2 * MOST_EXAMPLES else both


@dataclass(frozen=True)
class Overlap:
    """How far the two sides have the same values of a column, or the same areas.

    A *lone* value is one that only one side has. The overlaps of separate sets of values merge.
    """

    lone: tuple[Examples, Examples]  # The values that only the truth has, and those that only the release has.
    shared: Examples | None = None  # Values that both have, with the truth's counts. None if they are not known.
    # The rest are by side. They stay 0 where the command reports what is on one side only in its own figures.
    totals: Floats = field(default_factory=lambda: np.zeros(2))  # The count of all the values.
    lone_totals: Floats = field(default_factory=lambda: np.zeros(2))  # The count of the lone values.
    singles: Floats = field(default_factory=lambda: np.zeros(2))  # How many values have a count of at most 1.

    @classmethod
    def of(cls, values: pl.DataFrame, truth: Floats, release: Floats) -> Self:
        """Work out the overlap from some different values, and each side's count of them."""
        in_truth = truth > 0
        in_release = release > 0
        truth_only = Examples.where(in_truth & ~in_release, values, truth)
        release_only = Examples.where(in_release & ~in_truth, values, release)
        truth_singles = np.count_nonzero(in_truth & (truth <= 1))
        release_singles = np.count_nonzero(in_release & (release <= 1))
        return cls(
            lone=(truth_only.largest(), release_only.largest()),
            shared=Examples.where(in_truth & in_release, values, truth, most=MOST_EXAMPLES),
            totals=np.array([truth[in_truth].sum(), release[in_release].sum()]),
            lone_totals=np.array([truth_only.counts.sum(), release_only.counts.sum()]),
            singles=np.array([truth_singles, release_singles], float),
        )

    @classmethod
    def of_lone_values(cls, truth_only: pl.DataFrame, release_only: pl.DataFrame) -> Self:
        """Make an overlap from values that each side has alone, among which only a cause is to be looked for."""
        truth_examples = Examples(truth_only, counts=np.zeros(len(truth_only)))
        release_examples = Examples(release_only, counts=np.zeros(len(release_only)))
        return cls(lone=(truth_examples, release_examples))

    @property
    def lone_values(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The lone values of the truth and of the release, without their counts."""
        return self.lone[0].values, self.lone[1].values

    def merged(self, other: Self) -> Self:
        """Put this overlap together with that of other values. Both have to come from `of`."""
        assert self.shared
        assert other.shared
        has_enough_shared = len(self.shared.counts) >= MOST_EXAMPLES
        return type(self)(
            lone=(self.lone[0].merged(other.lone[0]), self.lone[1].merged(other.lone[1])),
            shared=self.shared if has_enough_shared else self.shared.merged(other.shared),
            totals=self.totals + other.totals,
            lone_totals=self.lone_totals + other.lone_totals,
            singles=self.singles + other.singles,
        )


class Largest(NamedTuple):
    """The value of a column that has one side's largest count. It may be the total of the others."""

    side: int
    column: str
    value: object
    total: float  # This value's count.
    whole: float  # The sum over all the values, this one too.
    values: int  # How many values the column has.
    runner_up: float | None = None  # The next largest count, if it is known.
    step: int = 1  # A number that divides every count.

    @classmethod
    def among(cls, side: int, column: str, values: Sequence[object] | pl.Series, counts: Floats) -> Self:
        """Find the largest among all of a column's values, from their counts."""
        position = int(counts.argmax())
        are_whole = not (counts % 1).any()
        return cls(
            side=side,
            column=column,
            value=values[position],
            total=float(counts[position]),
            whole=float(counts.sum()),
            values=int(np.count_nonzero(counts > 0)),
            runner_up=float(np.delete(counts, position).max(initial=0)),
            step=int(np.gcd.reduce(counts.astype(np.int64))) if are_whole and counts.any() else 1,
        )

    def merged(self, other: Self) -> Self:
        """Put this together with the largest among the column's other values."""
        larger = other if other.total > self.total else self
        return larger._replace(
            whole=self.whole + other.whole,
            values=self.values + other.values,
            runner_up=None,
            step=math.gcd(self.step, other.step),
        )


class Extreme(NamedTuple):
    """The least or the greatest number that one side has in a numeric variable, or among its counts."""

    side: int
    value: float
    variable: str | None = None  # None stands for the counts.


@dataclass
class Evidence:
    """All that the guards read. What reading has shown is in the inputs and the tables, and a command adds the rest."""

    inputs: Inputs
    tables: Sequence[Table]
    keywords: Collection[str]  # The command's own, so that no warning advises a flag that it lacks.
    side_names: Sequence[str] = SIDES  # Those of the two tables of the overlaps.
    sums_lines: bool = True  # Whether lines with the same keys are added up, and not refused.
    keeps_unmatched: bool = False  # Whether a line that a lookup has no value for gets a blank, and stays.
    overlaps: list[tuple[str, Overlap]] = field(default_factory=list)  # Each with the name of its column or level.
    largest: list[Largest] = field(default_factory=list)
    extremes: list[Extreme] = field(default_factory=list)
    totals: tuple[float, float] | None = None  # Of the truth and of the release.
    quantities: list[str] = field(default_factory=list)  # The stored columns that were read as numbers, not as codes.
    numbers_as_levels: list[str] = field(default_factory=list)  # Columns of mostly numbers that were not binned.

    def advice(self, otherwise: str, **by_keyword: str) -> str:
        """Return the first text in `by_keyword` whose keyword the command has, or `otherwise` if it has none."""
        return next((text for keyword, text in by_keyword.items() if keyword in self.keywords), otherwise)
