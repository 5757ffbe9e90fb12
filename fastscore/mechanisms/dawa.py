"""DAWA, of Li, Hay and Miklau: buckets that fit the data, measured in a way that fits the queries."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.core.validation import switch
from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, inline, kernel
from fastscore.mechanisms.common import Noise, Seed, check_arguments, check_room, noisy
from fastscore.mechanisms.range_tree import Buckets, measure_buckets

PARTITION_SHARE = 0.25  # The share of ε that goes on choosing the buckets.
RANDOM_RANGES = 200  # The size of the default workload.
BYTES_PER_CELL = 400
COUNT, SUM = range(2)  # The fields of a node of a Fenwick tree.


def dawa(
    counts: ArrayLike,
    epsilon: float,
    *,
    seed: Seed = None,
    sensitivity: float = 1,
    workload: ArrayLike | None = None,
    dpcomp: bool = False,
) -> Floats:
    """Choose buckets with a quarter of ε, and measure a tree of them with the rest. For simulation only.

    `workload` is the ranges to be accurate on, inclusive: rows of (x0, x1), or of (x0, x1, y0, y1) in 2-D.
    `dpcomp=True` reproduces DPComp, whose choice of buckets is **not** differentially private at this ε.

    >>> dawa([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = check_arguments(
        "dawa", counts, epsilon, sensitivity, seed, axes=[1, 2], bytes_per_cell=BYTES_PER_CELL
    )
    ranges = _workload_ranges(workload, counts.shape)

    # Buckets are intervals, so the cells are first laid along one line.
    grid = counts.reshape(len(counts), -1)
    x, y = _path_through(grid)
    is_inside = (x < grid.shape[0]) & (y < grid.shape[1])
    line = np.zeros(len(x))
    line[is_inside] = grid[x[is_inside], y[is_inside]]

    buckets_epsilon = PARTITION_SHARE * epsilon
    totals_epsilon = (1 - PARTITION_SHARE) * epsilon
    edges = choose_buckets(line, buckets_epsilon, totals_epsilon, noise, dpcomp=switch("dpcomp", dpcomp))
    true_totals = np.add.reduceat(line, edges[:-1])
    noisy_totals = measure_buckets(true_totals, Buckets(edges, x, y, ranges), totals_epsilon, noise, dpcomp=dpcomp)

    lengths = np.diff(edges)
    release = np.empty(grid.shape)
    release[x[is_inside], y[is_inside]] = (noisy_totals / lengths).repeat(lengths)[is_inside]
    return release.reshape(counts.shape)


def _workload_ranges(workload: ArrayLike | None, shape: tuple[int, ...]) -> Ids:
    """Return the workload as an array with a line each for x0, x1, y0 and y1. In 1-D, y0 and y1 are 0."""
    limits = np.repeat(shape, 2)  # What each end of a range must stay below.
    ranges = _random_ranges(limits) if workload is None else _checked_ranges(workload, limits)
    missing_lines = 4 - len(limits)
    return np.ascontiguousarray(np.pad(ranges.T, [(0, missing_lines), (0, 0)]), np.int32)


def _random_ranges(limits: Ints) -> Ints:
    """Draw the default workload. It is public, so it is the same each time."""
    ends = np.random.default_rng(0).integers(limits, size=(RANDOM_RANGES, len(limits)))
    return np.sort(ends.reshape(-1, 2)).reshape(RANDOM_RANGES, -1)


def _checked_ranges(workload: ArrayLike, limits: Ints) -> Floats:
    refusal = InputError(f"dawa's workload must be rows of {len(limits)} whole numbers: inclusive ranges of the array.")
    try:
        ranges = np.asarray(workload, np.float64)
    except (ValueError, TypeError):
        raise refusal from None
    if ranges.shape[1:] != limits.shape or not len(ranges):
        raise refusal
    is_backwards = ranges[:, ::2] > ranges[:, 1::2]
    is_index = (ranges >= 0) & (ranges < limits) & (ranges == np.floor(ranges))
    if is_backwards.any() or not is_index.all():
        raise refusal
    return ranges


def _path_through(grid: Floats) -> tuple[Ids, Ids]:
    """Return the x and y of each step of a path through every cell. In 2-D, it also crosses padding round the grid."""
    if grid.shape[1] == 1:
        return np.arange(len(grid), dtype=np.int32), np.zeros(len(grid), np.int32)
    side = 1 << (max(grid.shape) - 1).bit_length()
    check_room("dawa, which pads it to a square,", side * side, BYTES_PER_CELL)
    return hilbert_curve(side)


def hilbert_curve(side: int) -> tuple[Ids, Ids]:
    """Return the x and y of the cells of a square, in an order that keeps neighbours together."""
    x = y = np.zeros(1, np.int32)
    half = 1
    while half < side:
        # Four copies of the curve so far. The first and last are turned, so that the ends meet.
        next_x = np.concatenate([y, x, x + half, 2 * half - 1 - y])
        next_y = np.concatenate([x, y + half, y + half, half - 1 - x])
        x, y = next_x, next_y
        half *= 2
    return x, y


def choose_buckets(line: Floats, buckets_epsilon: float, totals_epsilon: float, noise: Noise, *, dpcomp: bool) -> Ints:
    """Return the edges of the cheapest cover of a line by intervals whose lengths are powers of two.

    An interval costs its cells' noisy deviation from their mean, plus the error of measuring its total.
    """
    cells = len(line)
    values, ranks = np.unique(line, return_inverse=True)
    costs = np.full((cells.bit_length(), cells), np.inf)
    for level in range(len(costs)):
        length = 1 << level
        deviations = np.empty(cells - length + 1)
        fenwick_tree = np.zeros((len(values) + 1, 2))
        window_deviations(ranks, values, length, fenwick_tree, deviations)
        scale = (2 - 1 / length - 1 / cells) / buckets_epsilon
        if not dpcomp:  # The constant offsets the noise's pull towards many small buckets.
            deviations = noisy(deviations, 2 * scale, noise) + 4 / buckets_epsilon
        elif length > 1:
            deviations = noisy(deviations, scale, noise).clip(0)
        costs[level, : len(deviations)] = deviations + 1 / totals_epsilon

    least_costs = np.zeros(cells + 1)
    last_lengths = np.zeros(cells + 1, np.int64)
    is_edge = np.zeros(cells + 1, np.int64)
    cheapest_cover(costs, least_costs, last_lengths, is_edge)
    return np.flatnonzero(is_edge)


@inline
def update_tree(tree: Floats, rank: int, value: float, sign: float) -> None:
    """Add a value to a Fenwick tree, or take it out if `sign` is -1. The tree counts and sums values by rank."""
    node = rank + 1
    while node < len(tree):
        tree[node, COUNT] += sign
        tree[node, SUM] += sign * value
        node += node & -node


@kernel
def window_deviations(ranks: Ints, values: Floats, length: int, tree: Floats2, out: Floats) -> None:
    """Write Σ |cell − mean| for every window of `length` cells. It is twice what those under the mean fall short by.

    `values` are the distinct counts in order, and `ranks` [cell] has each cell's place among them. `tree` is zeroed
    room for a Fenwick tree of the window's cells.
    """
    total = 0.0
    longest_stride = 1
    while 2 * longest_stride <= len(values):
        longest_stride *= 2
    for last in range(len(ranks)):
        update_tree(tree, ranks[last], values[ranks[last]], 1.0)
        total += values[ranks[last]]
        first = last - length + 1
        if first < 0:
            continue

        # Walk down the tree to the last value that is under the mean.
        mean = total / length
        shortfall = 0.0
        node = 0
        stride = longest_stride
        while stride:
            if node + stride <= len(values) and values[node + stride - 1] < mean:
                node += stride
                shortfall += tree[node, COUNT] * mean - tree[node, SUM]
            stride >>= 1
        out[first] = 2 * shortfall

        update_tree(tree, ranks[first], values[ranks[first]], -1.0)
        total -= values[ranks[first]]


@kernel
def cheapest_cover(costs: Floats2, least_costs: Floats, last_lengths: Ints, is_edge: Ints) -> None:
    """Mark the edges of the cheapest buckets in `is_edge`, by dynamic programming. A tie goes to the longer bucket.

    `costs[level, i]` is the cost of the bucket of 2^level cells from i. `least_costs` and `last_lengths` are zeroed
    room for the cost of the best cover of the first so many cells, and for the length of its last bucket.
    """
    for end in range(1, len(least_costs)):
        least_costs[end] = np.inf
        for level in range(len(costs)):
            length = 1 << level
            first = end - length
            if first < 0:
                continue
            cost = least_costs[first] + costs[level, first]
            if cost <= least_costs[end]:
                least_costs[end] = cost
                last_lengths[end] = length
    end = len(least_costs) - 1
    while end:
        is_edge[end] = 1
        end -= last_lengths[end]
    is_edge[0] = 1
