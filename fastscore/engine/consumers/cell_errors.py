"""The errors of a group's cells, in a form that merges."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels import errors
from fastscore.kernels.jit import Floats, Ints

SKETCH_BINS = len(errors.empty_sketches())


class CellErrors(NamedTuple):
    """The sums of some cells' errors, and a sketch of their relative errors.

    Only the filled bins of the sketch are kept. They are few, and every task returns one of these for each group.
    """

    sums: Floats  # [errors.FIELDS]
    bins: Ints
    cells_in_bin: Ints

    @classmethod
    def of(cls, sums: Floats, sketch: Ints) -> "CellErrors":
        """Make it from a sketch that has a count for every bin."""
        bins = np.flatnonzero(sketch != 0)
        return cls(sums, bins, sketch[bins])

    def sketch(self) -> Ints:
        """Return the count of every bin."""
        sketch = np.zeros(SKETCH_BINS, np.int64)
        sketch[self.bins] = self.cells_in_bin
        return sketch

    def merged(self, other: "CellErrors") -> "CellErrors":
        """Return the errors of the cells of both."""
        sketch = self.sketch()
        sketch[other.bins] += other.cells_in_bin
        return CellErrors.of(self.sums + other.sums, sketch)
