"""The truth's largest cells, and how many of them the release lacks."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats


class TopCells(NamedTuple):
    """The `most` largest, and any that tie with the last. Equal counts share a line, so ties take no room."""

    most: int
    lines: Floats  # [line, count | cells | dropped cells], largest first.

    @classmethod
    def of(cls, counts: Floats, most: int) -> "TopCells":
        """From true counts, of which the dropped ones are negated."""
        if len(counts) > most:
            counts = counts[abs(counts) >= np.partition(abs(counts), -most)[-most]]
        return cls(most, np.empty((0, 3))).merged(cls(most, np.column_stack([abs(counts), counts != 0, counts < 0])))

    def merged(self, other: "TopCells") -> "TopCells":
        """The largest of both."""
        both = np.concatenate([self.lines, other.lines])
        values, ids = np.unique(-both[:, 0], return_inverse=True)
        cells, dropped = (np.bincount(ids, both[:, at], len(values)) for at in (1, 2))
        return TopCells(self.most, np.column_stack([-values, cells, dropped])[cells.cumsum() - cells < self.most])

    @property
    def least(self) -> float:
        """No smaller count can still be among them."""
        return float(self.lines[-1, 0]) if self.lines[:, 1].sum() >= self.most else 0.0

    @property
    def drop_rate(self) -> float | None:
        """None if the truth has no count above 0."""
        return float(self.lines[:, 2].sum() / self.lines[:, 1].sum()) if len(self.lines) else None
