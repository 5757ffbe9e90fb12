"""What a run learns on its way, beside its figures."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.runtime.frames import take
from fastscore.tables.arranging.table import Table
from fastscore.tables.inputs import Inputs

MOST_EXAMPLES = 20_000


class Examples(NamedTuple):
    """Some values of one or more columns, and the count of each. Of too many, the largest are kept."""

    values: pl.DataFrame
    counts: Floats

    def largest(self) -> Self:
        if len(self.counts) <= MOST_EXAMPLES:
            return self
        places = np.argpartition(-self.counts, MOST_EXAMPLES)[:MOST_EXAMPLES]
        return type(self)(take(self.values, places), self.counts[places])

    def merged(self, other: Self) -> Self:
        """With another's. They are thinned out only now and then, since that is slow."""
        both = type(self)(pl.concat([self.values, other.values]), np.concatenate([self.counts, other.counts]))
        return both.largest() if len(both.counts) > 2 * MOST_EXAMPLES else both


@dataclass(frozen=True)
class Overlap:
    """How far the two sides have the same values of a column, or the same areas. Those of separate values merge."""

    lone: tuple[Examples, Examples]  # The values that only the truth has, and those that only the release has.
    shared: Examples | None = None
    # By side. They stay 0 where the command reports what is on one side only in its own figures.
    totals: Floats = field(default_factory=lambda: np.zeros(2))
    lone_totals: Floats = field(default_factory=lambda: np.zeros(2))
    singles: Floats = field(default_factory=lambda: np.zeros(2))  # How many values have a count of at most 1.

    @classmethod
    def of(cls, values: pl.DataFrame, truth: Floats, release: Floats) -> Self:
        """From some different values, and each side's count of them."""
        in_truth, in_release = truth > 0, release > 0

        def examples(is_chosen: np.ndarray, counts: Floats, most: int | None = None) -> Examples:
            places = np.flatnonzero(is_chosen)[:most]
            return Examples(take(values, places, compacts_text=True), counts[places])

        lone = examples(in_truth & ~in_release, truth), examples(in_release & ~in_truth, release)
        return cls(
            (lone[0].largest(), lone[1].largest()),
            examples(in_truth & in_release, truth, MOST_EXAMPLES),
            np.array([truth[in_truth].sum(), release[in_release].sum()]),
            np.array([side.counts.sum() for side in lone]),
            np.array([np.count_nonzero(in_truth & (truth <= 1)), np.count_nonzero(in_release & (release <= 1))], float),
        )

    @classmethod
    def of_lone_values(cls, truth_only: pl.DataFrame, release_only: pl.DataFrame) -> Self:
        """From some values that each side has alone, among which only a cause is to be looked for."""
        return cls(
            (Examples(truth_only, np.zeros(len(truth_only))), Examples(release_only, np.zeros(len(release_only))))
        )

    def merged(self, other: Self) -> Self:
        assert self.shared
        assert other.shared
        return type(self)(
            (self.lone[0].merged(other.lone[0]), self.lone[1].merged(other.lone[1])),
            self.shared if len(self.shared.counts) >= MOST_EXAMPLES else self.shared.merged(other.shared),
            self.totals + other.totals,
            self.lone_totals + other.lone_totals,
            self.singles + other.singles,
        )


class Largest(NamedTuple):
    """The value of a column that has one side's largest count. It may be the total of the others."""

    side: int
    column: str
    value: object
    total: float
    whole: float  # The sum over all the values, this one too.
    values: int  # How many there are.
    runner_up: float | None = None  # The next largest count, if it is known.
    step: int = 1  # A number that divides every count.

    @classmethod
    def among(cls, side: int, column: str, values: Sequence[object] | pl.Series, counts: Floats) -> Self:
        """From all of a column's values, and their counts."""
        place, is_whole = int(counts.argmax()), not (counts % 1).any()
        return cls(
            side,
            column,
            values[place],
            float(counts[place]),
            float(counts.sum()),
            int(np.count_nonzero(counts > 0)),
            float(np.delete(counts, place).max(initial=0)),
            int(np.gcd.reduce(counts.astype(np.int64))) if is_whole and counts.any() else 1,
        )

    def merged(self, other: Self) -> Self:
        """With that of the column's other values."""
        return max(self, other, key=lambda largest: largest.total)._replace(
            whole=self.whole + other.whole,
            values=self.values + other.values,
            runner_up=None,
            step=math.gcd(self.step, other.step),
        )


class Extreme(NamedTuple):
    """The least or the greatest number that one side has in a numeric variable, or among its counts."""

    side: int
    value: float
    variable: str | None = None


@dataclass
class Evidence:
    """All that the guards read. What reading has shown is in the inputs and the tables, and a command adds the rest."""

    inputs: Inputs
    tables: Sequence[Table]
    keywords: Collection[str]  # The command's own, so that no warning advises a flag that it lacks.
    sums_lines: bool = True  # Whether lines with the same keys are added up, and not refused.
    keeps_unmatched: bool = False  # Whether a line that a lookup has no value for gets a blank, and stays.
    overlaps: list[tuple[str, Overlap]] = field(default_factory=list)  # Each with the name of its column or level.
    largest: list[Largest] = field(default_factory=list)
    extremes: list[Extreme] = field(default_factory=list)
    totals: tuple[float, float] | None = None  # Of the truth and of the release.
    quantities: list[str] = field(default_factory=list)  # The stored columns that were read as numbers, not as codes.
    numbers_as_levels: list[str] = field(default_factory=list)  # Columns of mostly numbers that were not binned.

    def advice(self, otherwise: str, **by_keyword: str) -> str:
        """The first sentence whose flag the command has, or the one that needs none."""
        return next((text for keyword, text in by_keyword.items() if keyword in self.keywords), otherwise)
