"""The Kolmogorov-Smirnov statistic along each axis."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.visual.grids import as_pair, shares


def ks(truth: ArrayLike, release: ArrayLike) -> tuple[float, float]:
    """The largest gap between the cumulative marginals of the clipped, normalised grids: for x, and for y.

    >>> ks([[1, 0], [0, 1]], [[1, 1], [0, 0]])
    (0.5, 0.0)
    """
    first, second = as_pair(truth, release)
    surplus = shares(first, "truth") - shares(second, "release")
    x, y = (min(float(np.abs(surplus.sum(axis=other).cumsum()).max()), 1.0) for other in (1, 0))
    return x, y
