"""The error of range queries (Hay et al., 2016)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError
from fastscore.visual.grids import as_numbers, as_pair

RECTANGLES = 1000


def apqe(truth: ArrayLike, release: ArrayLike, rectangles: ArrayLike | None = None) -> float:
    """Return the average per-query error: the mean absolute error, in counts, of the release's sums over rectangles.

    `rectangles` are rows of x0, x1, y0, y1, inclusive. By default they are 1,000 random ones, fixed for each shape.
    The release is taken raw, with its negative counts.

    >>> apqe([[1, 0], [0, 1]], [[1, 0], [0, 1]])
    0.0
    """
    truth, release = as_pair(truth, release)
    if rectangles is None:
        x0, x1, y0, y1 = _random_rectangles(truth.shape).T
    else:
        x0, x1, y0, y1 = _checked_rectangles(rectangles, truth.shape).T
    with np.errstate(over="ignore", invalid="ignore"):
        # A summed-area table: sums[x, y] is the error of all the cells that come before both x and y.
        sums = np.pad((release - truth).cumsum(axis=0).cumsum(axis=1), (1, 0))
        errors = sums[x1 + 1, y1 + 1] - sums[x0, y1 + 1] - sums[x1 + 1, y0] + sums[x0, y0]
        mean_error = np.abs(errors).mean()
    if not np.isfinite(mean_error):
        raise InputError("The counts are too large to add up.")
    return float(mean_error)


def _random_rectangles(shape: tuple[int, ...]) -> NDArray[np.intp]:
    # NumPy promises that a bit generator's stream never changes, which it does not for a Generator's.
    x_draws, y_draws = np.random.PCG64(0).random_raw((2, RECTANGLES, 2))
    x_ends = np.sort(x_draws % shape[0])
    y_ends = np.sort(y_draws % shape[1])
    return np.hstack([x_ends, y_ends]).astype(np.intp)


def _checked_rectangles(rectangles: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.intp]:
    rows = as_numbers(rectangles, "list of rectangles")
    if rows.ndim != 2 or rows.shape[1] != 4 or not len(rows):
        raise InputError("The rectangles must be one or more rows of x0, x1, y0, y1.")
    lows, highs = rows[:, ::2], rows[:, 1::2]
    is_misplaced = ((lows < 0) | (lows > highs) | (highs >= shape)).any(axis=1)
    is_fractional = (rows % 1).any(axis=1)
    is_faulty = is_misplaced | is_fractional
    if is_faulty.any():
        raise InputError(
            f"Rectangle {is_faulty.argmax() + 1:,} must have whole numbers "
            f"with 0 ≤ x0 ≤ x1 < {shape[0]} and 0 ≤ y0 ≤ y1 < {shape[1]}."
        )
    return rows.astype(np.intp)
