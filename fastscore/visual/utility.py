"""How well a released scatterplot keeps the picture, fitted to the ratings of Panavas et al.'s experts."""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from fastscore.visual.grids import as_pair, shaded

LEVELS = ("loses it", "hints at it", "partly preserves it", "preserves it well")
LEVEL_CUTS = (0.65, 0.87, 0.97)


def utility(truth: ArrayLike, release: ArrayLike) -> float:
    """From 0, when nothing of the truth's picture is left, to 1 for the same picture."""
    first, second = (shaded(grid) for grid in as_pair(truth, release))
    if np.array_equal(first, second):
        return 1.0
    if not (first.any() and second.any()):
        return 0.0
    blurred = [gaussian_filter(shades, 0.7).ravel() for shades in (first, second)]
    return float(np.corrcoef(blurred)[0, 1].clip(0, 1))


def utility_level(value: float) -> str:
    """The experts' level, one of `LEVELS`, that a utility stands for."""
    return LEVELS[bisect_right(LEVEL_CUTS, value)]
