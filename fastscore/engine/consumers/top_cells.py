"""The truth's largest cells, and how many of them the release lacks."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats


class TopCells(NamedTuple):
    """The `most` largest cells, and any that tie with the last. Equal counts share a place, so ties take no room."""

    most: int
    counts: Floats  # The distinct true counts, largest first.
    cells: Floats  # How many cells have each count.
    dropped: Floats  # How many of those the release lacks.

    @classmethod
    def none(cls, most: int) -> "TopCells":
        """Start with no cells."""
        return cls(most, np.empty(0), np.empty(0), np.empty(0))

    @classmethod
    def of(cls, signed_counts: Floats, most: int) -> "TopCells":
        """Pick the largest of some true counts above 0. Those that the release lacks are given negated."""
        if len(signed_counts) > most:
            sizes = abs(signed_counts)
            signed_counts = signed_counts[sizes >= np.partition(sizes, -most)[-most]]
        is_dropped = signed_counts < 0
        return cls._largest(most, abs(signed_counts), np.ones(len(signed_counts)), is_dropped.astype(np.float64))

    def merged(self, other: "TopCells") -> "TopCells":
        """Return the largest cells of both."""
        return self._largest(
            self.most,
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.cells, other.cells]),
            np.concatenate([self.dropped, other.dropped]),
        )

    @classmethod
    def _largest(cls, most: int, counts: Floats, cells: Floats, dropped: Floats) -> "TopCells":
        """Add up the cells that have equal counts, and keep the largest."""
        negated, ids = np.unique(-counts, return_inverse=True)
        cells = np.asarray(np.bincount(ids, cells, len(negated)), np.float64)
        dropped = np.asarray(np.bincount(ids, dropped, len(negated)), np.float64)
        is_kept = cells.cumsum() - cells < most
        return cls(most, -negated[is_kept], cells[is_kept], dropped[is_kept])

    @property
    def least(self) -> float:
        """The count below which no cell can still come among them."""
        return float(self.counts[-1]) if self.cells.sum() >= self.most else 0.0

    @property
    def drop_rate(self) -> float | None:
        """The share of them that the release lacks, or None if the truth has no count above 0."""
        return float(self.dropped.sum() / self.cells.sum()) if len(self.counts) else None
