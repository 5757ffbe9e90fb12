"""How well a released scatterplot keeps the picture, fitted to the ratings of Panavas et al.'s experts.

docs/visual.md explains the formula, and scripts/fit_utility.py chooses its constants.
"""

from bisect import bisect_right
from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from fastscore.core.errors import InputError
from fastscore.visual.grids import Floats, as_pair, shaded


class Constants(NamedTuple):
    """The fitted constants of the formula. Widths are a Gaussian's σ, in pixels."""

    blur: float  # Cells this close merge in the eye.
    knee: float  # Darker shades count by their ratio, and fainter ones by their difference.
    window: float  # What varies within this width is detail.
    lean: float  # How far the truth's coarseness moves the weight from detail to shape.


FITTED = Constants(blur=0.7, knee=0.03, window=2.0, lean=0.5)
LEVELS = ("loses it", "hints at it", "partly preserves it", "preserves it well")
LEVEL_CUTS = (0.38, 0.64, 0.83)
PIXELS = 64  # The finest plots that were rated.
ROUNDING = 1e-12


def utility(truth: ArrayLike, release: ArrayLike) -> float:
    """Rate a released grid from 0, when nothing of the truth's picture is left, to 1 for the same picture.

    Each grid is shaded by its own range, so neither's scale or offset matters. A constant grid is blank: it scores 1
    with another blank grid, and 0 with any other.

    >>> round(utility([[1, 0], [0, 1]], [[9, 0], [0, 9]]), 6)
    1.0
    """
    truth, release = as_pair(truth, release)
    return likeness(drawn(truth), drawn(release), FITTED)


def utility_level(value: float) -> str:
    """Return the experts' level, one of `LEVELS`, that a utility stands for.

    A cut point belongs to the level above it.

    >>> utility_level(1.0) == LEVELS[-1]
    True
    """
    if not isinstance(value, Real) or not 0 <= value <= 1:
        raise InputError(f"A utility is a number from 0 to 1, not {value!r}.")
    return LEVELS[bisect_right(LEVEL_CUTS, value)]


def drawn(grid: Floats) -> Floats:
    """Draw a grid on the same pixels whatever its bins. Each pixel has the mean shade of the area that it covers."""
    along_x = _rows_to_pixels(shaded(grid))
    return _rows_to_pixels(along_x.T).T


def likeness(truth: Floats, release: Floats, constants: Constants) -> float:
    """Return the utility of two `drawn` pictures: a weighted mean of how they agree in shape and in detail."""
    if np.abs(truth - release).max() < ROUNDING:
        return 1.0
    if min(np.ptp(truth), np.ptp(release)) < ROUNDING:  # One of them is blank.
        return 0.0
    # These stacks have the truth first, and the release second.
    perceived = np.log1p(_blurred(np.stack([truth, release]), constants.blur) / constants.knee)
    perceived -= perceived.mean(axis=(1, 2), keepdims=True)
    local_means = _blurred(perceived, constants.window)

    shape = np.corrcoef(perceived.reshape(2, -1))[0, 1]
    detail = _agreement_in_detail(perceived, local_means, constants.window)
    coarseness = local_means[0].var() / perceived[0].var()
    shape_weight = 0.5 + constants.lean * (coarseness - 0.5)
    return float(min(shape_weight * max(shape, 0) + (1 - shape_weight) * max(detail, 0), 1))


def _agreement_in_detail(perceived: Floats, local_means: Floats, window: float) -> float:
    """Return how alike two stacked pictures vary within each window, on average, from -1 to 1."""
    variances = (_blurred(perceived * perceived, window) - local_means * local_means).clip(min=0)
    covariance = _blurred(perceived[0] * perceived[1], window) - local_means[0] * local_means[1]
    agreement = 2 * covariance / (variances.sum(axis=0) + ROUNDING)
    # Weighted by the truth's local contrast, so that empty background earns nothing.
    return float(np.average(agreement, weights=np.sqrt(variances[0])))


def _rows_to_pixels(shades: Floats) -> Floats:
    """Resample the first axis to PIXELS rows, each of which is the mean of the cells and parts of cells under it."""
    cells = len(shades)
    # On an axis of cells × PIXELS units, every edge of a cell or of a pixel is a whole number.
    pixel_edges = np.arange(PIXELS + 1) * cells
    edges = np.union1d(np.arange(cells) * PIXELS, pixel_edges)
    pieces = shades[edges[:-1] // PIXELS] * (np.diff(edges) / cells)[:, None]
    pixels: Floats = np.add.reduceat(pieces, np.searchsorted(edges, pixel_edges[:-1]))
    return pixels


def _blurred(pictures: Floats, sigma: float) -> Floats:
    matrix = _blur_matrix(sigma)
    return matrix @ pictures @ matrix.T


@lru_cache(maxsize=8)
def _blur_matrix(sigma: float) -> Floats:
    """Return the matrix that blurs one axis. On so few pixels, a matrix product is faster than a filter."""
    matrix: Floats = gaussian_filter1d(np.eye(PIXELS), sigma, axis=0, mode="reflect")
    return matrix
