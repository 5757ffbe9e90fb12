"""The nine scagnostics of points or of a grid."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.visual.grids import Floats, UndefinedMeasureError, as_grid, as_numbers, as_pair, shaded, shares
from fastscore.visual.shapes.hexagons import binned
from fastscore.visual.shapes.outline import convex_and_skinny
from fastscore.visual.shapes.tree import clumpy, peel_outliers, spanning_tree, striated, stringy

NAMES = ("outlying", "skewed", "clumpy", "sparse", "striated", "convex", "skinny", "stringy", "monotonic")
MOST_ALPHA = 0.1  # The largest radius of the alpha shape, in the unit square.
SAME_LENGTH = 1e-8  # Edges whose lengths differ by no more than this count as equal.


def scagnostics(x: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Return Wilkinson's nine measures of a scatterplot's shape, by name, each from 0 to 1.

    >>> round(scagnostics(range(50), range(50))["monotonic"], 6)
    1.0
    """
    xs, ys = as_numbers(x, "x column"), as_numbers(y, "y column")
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise InputError("x and y must each have one dimension, and the same length.")
    if not len(xs):
        raise UndefinedMeasureError("There are no points, so scagnostics are undefined.")
    return _measure_points(xs, ys, weights=np.ones(len(xs)), records=len(xs))


def grid_scagnostics(grid: ArrayLike) -> dict[str, float]:
    """Return the scagnostics of a grid whose counts are points at the cells' centres. Negative counts are clipped.

    >>> round(grid_scagnostics(np.eye(16))["monotonic"], 6)
    1.0
    """
    return _measure_grid(as_grid(grid), "grid")


def scagnostics_distance(truth: ArrayLike, release: ArrayLike) -> float:
    """Return the Euclidean distance between two grids' nine scagnostics.

    >>> scagnostics_distance(np.eye(16), np.eye(16))
    0.0
    """
    truth, release = as_pair(truth, release)
    return math.dist(_measure_grid(truth, "truth").values(), _measure_grid(release, "release").values())


def _measure_grid(grid: Floats, name: str) -> dict[str, float]:
    weights = shares(grid, name)
    x, y = np.nonzero(weights)
    records = float(grid.max()) / float(weights.max())  # The sum of the positive counts.
    return _measure_points(x.astype(np.float64), y.astype(np.float64), weights[x, y], records)


def _measure_points(x: Floats, y: Floats, weights: Floats, records: float) -> dict[str, float]:
    """Return the scagnostics of weighted points, which together stand for so many records."""
    centroids, counts = binned(shaded(x), shaded(y), weights)
    if len(centroids) == 1:
        return dict.fromkeys(NAMES, 0.0)
    tree, outlying = peel_outliers(spanning_tree(centroids, counts))
    q10, q50, q90 = np.quantile(tree.lengths, [0.1, 0.5, 0.9]).tolist()
    skew = (q90 - q50) / (q90 - q10) if q90 - q10 > SAME_LENGTH else 0.0
    convex, skinny = convex_and_skinny(tree.points, alpha=min(q90, MOST_ALPHA))
    # Wilkinson's correction: binning makes large samples look more even, sparse and convex than they are.
    relative_size = records / 500
    damping = 0.7 + 0.3 / (1 + relative_size * relative_size)
    measures = {
        "outlying": outlying,
        "skewed": 1 - damping * (1 - skew),
        "clumpy": clumpy(tree),
        "sparse": damping * min(q90, 1.0),
        "striated": striated(tree),
        "convex": damping * convex,
        "skinny": skinny,
        "stringy": stringy(tree),
        "monotonic": _squared_spearman(x, y, weights),
    }
    return {name: min(max(measures[name], 0.0), 1.0) for name in NAMES}


def _squared_spearman(x: Floats, y: Floats, weights: Floats) -> float:
    x_ranks, y_ranks = _centred_ranks(x, weights), _centred_ranks(y, weights)
    product_of_variances = float(weights @ (x_ranks * x_ranks)) * float(weights @ (y_ranks * y_ranks))
    if not product_of_variances:
        return 0.0
    covariance = float(weights @ (x_ranks * y_ranks))
    return covariance**2 / product_of_variances


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    """Return the mid-ranks less their mean, as if each value were repeated by its weight."""
    _, level_of_value = np.unique(values, return_inverse=True)
    level_weights = np.bincount(level_of_value, weights)
    running_weights = level_weights.cumsum()
    level_ranks: Floats = running_weights - level_weights / 2 - running_weights[-1] / 2
    return level_ranks[level_of_value]
