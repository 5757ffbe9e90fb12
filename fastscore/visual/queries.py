"""The error of range queries (Hay et al., 2016)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError
from fastscore.visual.grids import as_numbers, as_pair

RECTANGLES = 1000


def apqe(truth: ArrayLike, release: ArrayLike, rectangles: ArrayLike | None = None) -> float:
    """Average per-query error: the mean absolute error, in counts, of the raw release's sums over rectangles.

    `rectangles` are rows of x0, x1, y0, y1, inclusive. By default they are 1,000 random ones, fixed for each shape.

    >>> apqe([[1, 0], [0, 1]], [[1, 0], [0, 1]])
    0.0
    """
    first, second = as_pair(truth, release)
    x0, x1, y0, y1 = (_random(first.shape) if rectangles is None else _checked(rectangles, first.shape)).T
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.pad((second - first).cumsum(axis=0).cumsum(axis=1), (1, 0))
        error = np.abs(sums[x1 + 1, y1 + 1] - sums[x0, y1 + 1] - sums[x1 + 1, y0] + sums[x0, y0]).mean()
    if not np.isfinite(error):
        raise InputError("The counts are too large to add up.")
    return float(error)


def _random(shape: tuple[int, ...]) -> NDArray[np.intp]:
    # NumPy promises that a bit generator's stream never changes, which it does not for a Generator's.
    draws = np.random.PCG64(0).random_raw((2, RECTANGLES, 2))
    return np.hstack([np.sort(ends % cells).astype(np.intp) for ends, cells in zip(draws, shape, strict=True)])


def _checked(rectangles: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.intp]:
    rows = as_numbers(rectangles, "list of rectangles")
    if rows.ndim != 2 or rows.shape[1] != 4 or not len(rows):
        raise InputError("The rectangles must be one or more rows of x0, x1, y0, y1.")
    lows, highs = rows[:, ::2], rows[:, 1::2]
    faulty = ((lows < 0) | (lows > highs) | (highs >= shape)).any(axis=1) | (rows % 1).any(axis=1)
    if faulty.any():
        raise InputError(
            f"Rectangle {faulty.argmax() + 1:,} must have whole numbers "
            f"with 0 ≤ x0 ≤ x1 < {shape[0]} and 0 ≤ y0 ≤ y1 < {shape[1]}."
        )
    return rows.astype(np.intp)
