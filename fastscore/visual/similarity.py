"""Multi-scale structural similarity (Wang, Simoncelli and Bovik, 2003) of two grids as they are drawn.

The enlarged picture is never made. It only repeats the grid's rows and columns, so along each axis
enlarging and filtering are together one banded matrix, which is applied to the distinct rows.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.visual.grids import Floats, as_pair, nearest_cells, shaded

PIXELS = 256
SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)  # From the finest scale to the coarsest.
TAPS, SIGMA = 11, 1.5  # The width of the Gaussian window, and its σ, in pixels.
C1, C2 = 0.01**2, 0.03**2  # The paper's constants, which steady its ratios of means and of variances.
WINDOWS_PER_BLOCK = 32  # In one matrix product: few, so that it skips the band's zeros and stays in the cache.


class WindowBlock(NamedTuple):
    """Neighbouring windows, as weights on the distinct rows that they cover."""

    windows: slice
    rows: slice
    weights: Floats  # [window, row]


class AxisFilter(NamedTuple):
    """How one axis is filtered at one scale, and then halved for the next."""

    blocks: list[WindowBlock]
    windows: int
    pooled_rows: NDArray[np.intp]  # [2, distinct row of the next scale]: the two rows whose mean it is.


def ms_ssim(truth: ArrayLike, release: ArrayLike) -> float:
    """Return the multi-scale structural similarity of two grids, from 0 to 1, where 1 is the same picture.

    Each grid is shaded by its own range, and drawn on 256 × 256 pixels. An axis of more than 256 cells keeps a pixel
    for each.

    >>> round(ms_ssim([[1, 0], [0, 1]], [[9, 0], [0, 9]]), 6)
    1.0
    """
    truth_shades, release_shades = map(shaded, as_pair(truth, release))
    # In terms of the sum and the difference, SSIM needs four local moments rather than five.
    pictures = np.stack([truth_shades + release_shades, truth_shades - release_shades])
    x_filters = _filters_by_scale(truth_shades.shape[0])
    y_filters = _filters_by_scale(truth_shades.shape[1])
    similarity = 1.0
    for scale, weight in enumerate(SCALE_WEIGHTS):
        is_coarsest = scale == len(SCALE_WEIGHTS) - 1
        mean = _mean_similarity(pictures, x_filters[scale], y_filters[scale], with_luminance=is_coarsest)
        similarity *= min(max(mean, 0.0), 1.0) ** weight
        pictures = _halved(pictures, x_filters[scale], y_filters[scale])
    return similarity


def _halved(pictures: Floats, x: AxisFilter, y: AxisFilter) -> Floats:
    """Return the pictures at the next scale, where each pixel is the mean of four."""
    along_x = pictures.take(x.pooled_rows[0], axis=1) + pictures.take(x.pooled_rows[1], axis=1)
    sums: Floats = along_x.take(y.pooled_rows[0], axis=2) + along_x.take(y.pooled_rows[1], axis=2)
    return sums / 4


def _mean_similarity(pictures: Floats, x: AxisFilter, y: AxisFilter, *, with_luminance: bool) -> float:
    """Return the mean of SSIM over all the windows of one scale."""
    total = 0.0
    for strip in x.blocks:
        means, mean_squares = _local_moments(pictures[:, strip.rows], strip.weights, y).reshape(2, 2, -1)
        squared_means = np.multiply(means, means, out=means)
        variances = np.subtract(mean_squares, squared_means, out=mean_squares)
        similarity = _agreement(variances, C2)
        if with_luminance:
            similarity *= _agreement(squared_means, C1)
        total += float(similarity.sum())
    return total / (x.windows * y.windows)


def _local_moments(rows: Floats, x_weights: Floats, y: AxisFilter) -> Floats:
    """Return the means of both pictures in each window of one strip, and after them the means of their squares."""
    along_x = (x_weights @ np.concatenate([rows, rows * rows])).reshape(4 * len(x_weights), -1)
    moments = np.empty((len(along_x), y.windows))
    for block in y.blocks:
        np.matmul(along_x[:, block.rows], block.weights.T, out=moments[:, block.windows])
    return moments


def _agreement(moments: Floats, constant: float) -> Floats:
    """Work out (2ab + C) / (a² + b² + C) from the moments (a + b)² and (a − b)²."""
    sum_moment = moments[0] + 2 * constant
    difference_moment = moments[1]
    ratio: Floats = (sum_moment - difference_moment) / (sum_moment + difference_moment)
    return ratio


@lru_cache(maxsize=32)
def _filters_by_scale(cells: int) -> tuple[AxisFilter, ...]:
    """Build the filter of each scale for an axis of so many cells."""
    row_of_pixel = nearest_cells(cells, max(cells, PIXELS))
    filters = []
    for _ in SCALE_WEIGHTS:
        windows = len(row_of_pixel) - TAPS + 1
        blocks = [
            _window_block(row_of_pixel, start, min(start + WINDOWS_PER_BLOCK, windows))
            for start in range(0, windows, WINDOWS_PER_BLOCK)
        ]
        # Two pixels make one of the next scale. An odd one at the end is paired with itself.
        pairs = np.pad(row_of_pixel, (0, len(row_of_pixel) % 2), mode="edge").reshape(-1, 2)
        distinct_pairs, next_row_of_pixel = np.unique(pairs, axis=0, return_inverse=True)
        filters.append(AxisFilter(blocks, windows, pooled_rows=distinct_pairs.T.copy()))
        row_of_pixel = next_row_of_pixel.ravel()
    return tuple(filters)


def _window_block(row_of_pixel: NDArray[np.intp], start: int, stop: int) -> WindowBlock:
    """Build the weights of the windows that begin at the pixels from `start` up to `stop`."""
    gaussian = np.exp(-0.5 * ((np.arange(TAPS) - TAPS // 2) / SIGMA) ** 2)
    rows = row_of_pixel[np.arange(start, stop)[:, None] + np.arange(TAPS)]  # [window, tap]
    first_row, end_row = int(rows.min()), int(rows.max()) + 1
    weights = np.zeros((stop - start, end_row - first_row), order="F")
    for tap, weight in enumerate(gaussian / gaussian.sum()):
        weights[np.arange(stop - start), rows[:, tap] - first_row] += weight
    return WindowBlock(windows=slice(start, stop), rows=slice(first_row, end_row), weights=weights)
