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
WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
TAPS, SIGMA = 11, 1.5
C1, C2 = 0.01**2, 0.03**2
BLOCK = 32  # Windows in one matrix product: few, so that it skips the band's zeros and stays in the cache.


class Block(NamedTuple):
    """Neighbouring windows, as weights on the distinct rows that they cover."""

    windows: slice
    rows: slice
    weights: Floats


class Axis(NamedTuple):
    """One axis at one scale."""

    blocks: list[Block]
    windows: int
    pooled: NDArray[np.intp]  # The two rows whose mean is each distinct row of the next scale.


def ms_ssim(truth: ArrayLike, release: ArrayLike) -> float:
    """From 0 to 1, where 1 is the same picture. Each grid is shaded by its own range, and drawn on 256 × 256 pixels.

    An axis of more than 256 cells keeps a pixel for each.

    >>> round(ms_ssim([[1, 0], [0, 1]], [[9, 0], [0, 9]]), 6)
    1.0
    """
    first, second = map(shaded, as_pair(truth, release))
    # In terms of the sum and the difference, SSIM needs four local moments rather than five.
    pictures = np.stack([first + second, first - second])
    similarity = 1.0
    for scale, (x, y) in enumerate(zip(*map(_scales, first.shape), strict=True)):
        mean = _mean_similarity(pictures, x, y, with_luminance=scale == len(WEIGHTS) - 1)
        similarity *= min(max(mean, 0.0), 1.0) ** WEIGHTS[scale]
        pictures = pictures.take(x.pooled[0], axis=1) + pictures.take(x.pooled[1], axis=1)
        pictures = (pictures.take(y.pooled[0], axis=2) + pictures.take(y.pooled[1], axis=2)) / 4
    return similarity


def _mean_similarity(pictures: Floats, x: Axis, y: Axis, *, with_luminance: bool) -> float:
    total = 0.0
    for strip in x.blocks:
        squared_means, variances = _local_moments(pictures[:, strip.rows], strip.weights, y).reshape(2, 2, -1)
        squared_means *= squared_means
        variances -= squared_means
        similarity = _agreement(variances, C2)
        if with_luminance:
            similarity *= _agreement(squared_means, C1)
        total += float(similarity.sum())
    return total / (x.windows * y.windows)


def _local_moments(rows: Floats, weights: Floats, y: Axis) -> Floats:
    """The windows' means of both pictures, then of their squares, for one strip."""
    along_x = (weights @ np.concatenate([rows, rows * rows])).reshape(4 * len(weights), -1)
    moments = np.empty((len(along_x), y.windows))
    for block in y.blocks:
        np.matmul(along_x[:, block.rows], block.weights.T, out=moments[:, block.windows])
    return moments


def _agreement(moments: Floats, constant: float) -> Floats:
    """(2ab + C) / (a² + b² + C), from the moments (a + b)² and (a − b)²."""
    of_sum, of_difference = moments[0] + 2 * constant, moments[1]
    ratio: Floats = (of_sum - of_difference) / (of_sum + of_difference)
    return ratio


@lru_cache(maxsize=32)
def _scales(cells: int) -> tuple[Axis, ...]:
    """An axis of so many cells, at each scale."""
    row_of_pixel = nearest_cells(cells, max(cells, PIXELS))
    scales = []
    for _ in WEIGHTS:
        windows = len(row_of_pixel) - TAPS + 1
        blocks = [_block(row_of_pixel, start, min(start + BLOCK, windows)) for start in range(0, windows, BLOCK)]
        pairs = np.pad(row_of_pixel, (0, len(row_of_pixel) % 2), mode="edge").reshape(-1, 2)
        distinct, inverse = np.unique(pairs, axis=0, return_inverse=True)
        scales.append(Axis(blocks, windows, distinct.T.copy()))
        row_of_pixel = inverse.ravel()
    return tuple(scales)


def _block(row_of_pixel: NDArray[np.intp], start: int, stop: int) -> Block:
    gaussian = np.exp(-0.5 * ((np.arange(TAPS) - TAPS // 2) / SIGMA) ** 2)
    rows = row_of_pixel[np.arange(start, stop)[:, None] + np.arange(TAPS)]
    low, high = int(rows.min()), int(rows.max()) + 1
    weights = np.zeros((stop - start, high - low), order="F")
    for tap, weight in enumerate(gaussian / gaussian.sum()):
        weights[np.arange(stop - start), rows[:, tap] - low] += weight
    return Block(slice(start, stop), slice(low, high), weights)
