"""Held lines as plain arrays of levels and of values, for the figures that look at single records."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.records import write_levels
from fastscore.runtime.allocation import empty
from fastscore.tabulations.marginals.binning import BinnedColumn, leveling_of
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import WEIGHT, Lines

MOST_VALUES = 1_000_000  # That are unpacked at one time.


class Unpacked(NamedTuple):
    """Some lines, in some columns."""

    lines: Lines
    groups: Ids  # [line]
    levels: Ids  # [column, line]

    @property
    def weights(self) -> Floats:
        return self.lines.values(WEIGHT) if self.lines.has(WEIGHT) else np.ones(self.lines.length)


class Unpacker:
    """Unpacks some columns of the lines of one batch."""

    def __init__(self, columns: Sequence[BinnedColumn], records: HeldRecords) -> None:
        self.columns = columns
        self._places = records.places_for_kernels([column.place for column in columns])
        self._leveling = leveling_of(columns, records.groups)
        self._most_lines = math.ceil(MOST_VALUES / len(self._places))

    def __call__(self, lines: Lines) -> Unpacked:
        """Find the group and the levels of some lines."""
        levels = empty((len(self.columns) + 1, lines.length), np.int32)
        write_levels(lines.addresses(self._places), self._leveling, levels)
        return Unpacked(lines, levels[0], levels[1:])

    def in_parts(self, share: Iterable[Lines]) -> Iterator[Unpacked]:
        """Unpack any number of lines, a few at a time."""
        for lines in share:
            for start in range(0, lines.length, self._most_lines):
                yield self(lines.part(start, min(self._most_lines, lines.length - start)))

    def values(self, unpacked: Unpacked, position: int, of_level: Floats | None = None) -> Floats:
        """Return each line's amount in one column or, where it has none, what stands for its level.

        By default a level is a number that is far from every amount, and from every other level.
        """
        column, levels = self.columns[position], unpacked.levels[position]
        if of_level is None:
            of_level = -np.finfo(float).max * (1 - np.arange(1, column.size + 1) / 2**32)
        if not column.is_numeric:
            return np.asarray(of_level.take(levels))
        held = unpacked.lines.values(column.place)
        amounts: Floats = held if column.numbers is None else column.numbers.take(held)
        has_none = np.isnan(amounts)
        if has_none.any():
            amounts = np.where(has_none, of_level.take(levels), amounts)
        return np.asarray(amounts)
