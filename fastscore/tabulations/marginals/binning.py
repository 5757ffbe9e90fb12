"""From the numbers in which a variable is held to its levels: its own values, or bins and marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.records import Leveling
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut
from fastscore.tabulations.marginals.spreads import Spread


@dataclass(frozen=True)
class BinnedColumn:
    """One column, ready to be counted. The levels of one with a cut are its bins, the blank and then its marks."""

    name: str
    place: int  # Among the columns of the lines that are held.
    labels: pl.Series  # By level.
    of_code: Ids | None = None  # The level of each code, unless the codes are the levels.
    segments: pl.DataFrame | None = None  # The keys of each level, if it is the map.
    cut: Cut | None = None
    scale: Scale | None = None  # If it is numeric.
    numbers: Floats | None = None  # The amount of each code, if it has a cut and is held as codes.
    is_cut_by_user: bool = False
    spread: Spread | None = None  # Of the truth and the release over all the groups, if it is numeric.
    has_many_numbers: bool = False  # Whether it is categorical only because it has too many other values.

    @property
    def is_numeric(self) -> bool:
        return self.scale is not None

    @property
    def kind(self) -> str:
        """The word for its kind in a result."""
        return "numeric" if self.is_numeric else "categorical"

    @property
    def is_held_as_amounts(self) -> bool:
        return self.cut is not None and self.numbers is None

    @property
    def centre(self) -> float:
        """A number near its values, so that sums of their products lose no digits."""
        return self.cut.edges[len(self.cut.edges) // 2] if self.cut else 0.0

    @cached_property
    def size(self) -> int:
        """How many levels it has."""
        return len(self.labels)

    @cached_property
    def blank_levels(self) -> Ints:
        """Its level for blanks, if it has one."""
        return np.flatnonzero((self.labels == "").to_numpy())

    @cached_property
    def levels_by_label(self) -> Ids:
        """Its levels in an order that is the same on every run, which that of its codes is not."""
        if self.cut:
            return np.arange(self.size, dtype=np.int32)
        return self.labels.arg_sort().to_numpy().astype(np.int32)

    @cached_property
    def rank_of_level(self) -> Ids:
        """The place of each level in that order."""
        return self.levels_by_label.argsort().astype(np.int32)

    @cached_property
    def unbinned(self) -> "BinnedColumn":
        """A column that is held as codes, with a level for each different value in place of any bins.

        The labels of those levels are the rising amounts, and then NaN for the blank and each mark.
        """
        if self.numbers is None:
            return self
        bits, distinct_of_code = np.unique(self.numbers.view(np.int64), return_inverse=True)
        rising = bits.view(np.float64).argsort()
        level_of_code = rising.argsort().astype(np.int32)[distinct_of_code]
        labels = pl.Series(bits.view(np.float64)[rising])
        return BinnedColumn(self.name, self.place, labels, of_code=level_of_code)


def leveling_of(columns: Sequence[BinnedColumn], groups: int, *, bins_amounts: bool = True) -> Leveling:
    """Tell kernels how to find the group, and the levels of some columns. Unbinned amounts have no levels."""
    no_codes = np.empty(0, np.int32)
    levels_of_codes = [no_codes, *(no_codes if column.of_code is None else column.of_code for column in columns)]
    edges = [(), *(column.cut.edges if column.cut else () for column in columns)]
    sizes = [column.size if bins_amounts or not column.is_held_as_amounts else 0 for column in columns]
    return Leveling(
        sizes=np.array([groups, *sizes]),
        code_starts=np.array([0, *accumulate(map(len, levels_of_codes))]),
        level_of_code=np.concatenate(levels_of_codes),
        edge_starts=np.array([0, *accumulate(map(len, edges))]),
        edges=np.array([edge for of_column in edges for edge in of_column], np.float64),
    )
