"""The Kolmogorov-Smirnov statistic along each axis."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.visual.grids import Floats, as_pair, shares


def ks(truth: ArrayLike, release: ArrayLike) -> tuple[float, float]:
    """Return the largest gap between the cumulative marginals of the clipped, normalised grids, for x and for y.

    >>> ks([[1, 0], [0, 1]], [[1, 1], [0, 0]])
    (0.5, 0.0)
    """
    truth, release = as_pair(truth, release)
    surplus = shares(truth, "truth") - shares(release, "release")
    return _largest_gap(surplus.sum(axis=1)), _largest_gap(surplus.sum(axis=0))


def _largest_gap(marginal_surplus: Floats) -> float:
    gap = float(np.abs(marginal_surplus.cumsum()).max())
    return min(gap, 1.0)  # Rounding can take it just past 1.
