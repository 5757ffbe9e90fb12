"""From the numbers in which a variable is held to its levels: its own values, or bins and marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.allocation import empty
from fastscore.runtime.factorizing import factorize, looked_up
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut
from fastscore.tabulations.marginals.held import FIRST_MARK


@dataclass(frozen=True)
class BinnedColumn:
    """One column, ready to be counted. The levels of one with a cut are its bins, the blank and then its marks."""

    name: str
    place: int  # In the frames that are held.
    labels: pl.Series  # By level.
    of_code: Ids | None = None  # The level of each code, unless the codes are the levels.
    segments: pl.DataFrame | None = None  # The keys of each level, if it is the map.
    cut: Cut | None = None
    scale: Scale | None = None  # If it is numeric.
    numbers: Floats | None = None  # The amount of each code, if it has a cut and is held as codes.
    ks: float | None = None  # The Kolmogorov-Smirnov distance of the two sides, if it is numeric.
    extremes: tuple[tuple[int, float], ...] = ()  # Each side's least and greatest amount, with the side.
    has_many_numbers: bool = False  # Whether it is categorical only because it has too many other values.

    @property
    def is_numeric(self) -> bool:
        return self.scale is not None

    @property
    def is_held_as_amounts(self) -> bool:
        return self.cut is not None and self.numbers is None

    @property
    def centre(self) -> float:
        """A number near its values, so that sums of their products lose no digits."""
        return self.cut.edges[len(self.cut.edges) // 2] if self.cut else 0.0

    def values(self, frame: pl.DataFrame) -> Floats:
        """Return each line's amount before binning. Only a column with a cut has those."""
        held = frame.to_series(self.place).to_numpy()
        return held if self.numbers is None else self.numbers[held]

    def unbinned(self) -> "BinnedColumn":
        """Return a column that is held as codes with a level for each different value, in place of any bins."""
        if self.numbers is None:
            return self
        ids, distinct = factorize(pl.DataFrame({"bits": self.numbers.view(np.int64)}))
        return BinnedColumn(self.name, self.place, labels=distinct.to_series(), of_code=ids)

    def write_levels(self, frame: pl.DataFrame, out: Ids) -> None:
        """Write each line's level."""
        held = frame.to_series(self.place).to_numpy()
        if self.is_held_as_amounts:
            self._write_bins_and_marks(held, out)
            return
        out[:] = held
        if self.of_code is not None:
            out[:] = looked_up(self.of_code, out)

    def _write_bins_and_marks(self, amounts: Floats, out: Ids) -> None:
        assert self.cut is not None
        out[:] = self.cut.bands_of(amounts)
        if self.of_code is not None:
            bits = amounts.view(np.int64)
            is_mark = bits >= FIRST_MARK
            out[is_mark] = self.of_code[bits[is_mark] - FIRST_MARK]


def levels_of(columns: Sequence[BinnedColumn], frame: pl.DataFrame) -> Ids:
    """Return the levels of some lines, as [column, line]."""
    levels = empty((len(columns), frame.height), np.int32)
    for column, out in zip(columns, levels, strict=True):
        column.write_levels(frame, out)
    return levels
