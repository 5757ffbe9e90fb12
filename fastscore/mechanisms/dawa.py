"""DAWA, of Li, Hay and Miklau: buckets that fit the data, measured in a way that fits the queries."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.core.validation import switch
from fastscore.kernels.jit import Floats, Ids, Ints, inline, kernel
from fastscore.mechanisms.common import Noise, Seed, check_room, noisy, start
from fastscore.mechanisms.range_tree import Buckets, measure_buckets

PARTITION_SHARE = 0.25
RANDOM_RANGES = 200
BYTES_PER_CELL = 400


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
    counts, epsilon, noise = start("dawa", counts, epsilon, sensitivity, seed, axes=[1, 2], size=BYTES_PER_CELL)
    ranges = _ranges(workload, counts.shape)
    grid = counts.reshape(len(counts), -1)
    if grid.shape[1] == 1:
        x, y = np.arange(len(grid), dtype=np.int32), np.zeros(len(grid), np.int32)
    else:
        side = 1 << (max(grid.shape) - 1).bit_length()
        check_room("dawa, which pads it to a square,", side * side, BYTES_PER_CELL)
        x, y = hilbert_curve(side)
    inside = (x < grid.shape[0]) & (y < grid.shape[1])
    line = np.zeros(len(x))
    line[inside] = grid[x[inside], y[inside]]

    for_buckets, for_totals = PARTITION_SHARE * epsilon, (1 - PARTITION_SHARE) * epsilon
    edges = choose_buckets(line, for_buckets, for_totals, noise, dpcomp=switch("dpcomp", dpcomp))
    totals = measure_buckets(np.add.reduceat(line, edges[:-1]), Buckets(edges, x, y, ranges), for_totals, noise, dpcomp)
    release = np.empty(grid.shape)
    release[x[inside], y[inside]] = (totals / np.diff(edges)).repeat(np.diff(edges))[inside]
    return release.reshape(counts.shape)


def _ranges(workload: ArrayLike | None, shape: tuple[int, ...]) -> Ids:
    """A line each for x0, x1, y0 and y1."""
    limits = np.repeat(shape, 2)
    if workload is None:  # Public, so the same each time.
        ends = np.random.default_rng(0).integers(limits, size=(RANDOM_RANGES, len(limits)))
        ranges = np.sort(ends.reshape(-1, 2)).reshape(RANDOM_RANGES, -1)
    else:
        wrong = InputError(
            f"dawa's workload must be rows of {len(limits)} whole numbers: inclusive ranges of the array."
        )
        try:
            ranges = np.asarray(workload, np.float64)
        except (ValueError, TypeError):
            raise wrong from None
        if ranges.shape[1:] != limits.shape or not len(ranges) or (ranges[:, ::2] > ranges[:, 1::2]).any():
            raise wrong
        if not ((ranges >= 0) & (ranges < limits) & (ranges == np.floor(ranges))).all():
            raise wrong
    return np.ascontiguousarray(np.pad(ranges.T, [(0, 4 - len(limits)), (0, 0)]), np.int32)


def hilbert_curve(side: int) -> tuple[Ids, Ids]:
    """The cells of a square, in an order that keeps neighbours together."""
    x = y = np.zeros(1, np.int32)
    half = 1
    while half < side:  # Four copies: the first and last are turned, so that the ends meet.
        x, y = np.concatenate([y, x, x + half, 2 * half - 1 - y]), np.concatenate([x, y + half, y + half, half - 1 - x])
        half *= 2
    return x, y


def choose_buckets(line: Floats, for_buckets: float, for_totals: float, noise: Noise, *, dpcomp: bool) -> Ints:
    """The edges of the cheapest cover by intervals whose lengths are powers of two."""
    cells = len(line)
    values, ranks = np.unique(line, return_inverse=True)
    costs = np.full((cells.bit_length(), cells), np.inf)
    for level, cost in enumerate(costs):
        length = 1 << level
        deviations = np.empty(cells - length + 1)
        window_deviations(ranks, values, length, np.zeros((len(values) + 1, 2)), deviations)
        scale = (2 - 1 / length - 1 / cells) / for_buckets
        if not dpcomp:  # The constant offsets the noise's pull towards many small buckets.
            deviations = noisy(deviations, 2 * scale, noise) + 4 / for_buckets
        elif level:
            deviations = noisy(deviations, scale, noise).clip(0)
        cost[: len(deviations)] = deviations + 1 / for_totals
    is_edge = np.zeros(cells + 1, np.int64)
    cheapest_cover(costs, np.zeros(cells + 1), np.zeros(cells + 1, np.int64), is_edge)
    return np.flatnonzero(is_edge)


@inline
def count_in(tree: Floats, rank: int, value: float, sign: float) -> None:
    """Add a value to a Fenwick tree of how many there are, and their sum, up to each rank."""
    node = rank + 1
    while node < len(tree):
        tree[node, 0] += sign
        tree[node, 1] += sign * value
        node += node & -node


@kernel
def window_deviations(ranks: Ints, values: Floats, length: int, tree: Floats, out: Floats) -> None:
    """Σ |cell − mean| in every window: twice what the cells under the mean fall short by."""
    total, top = 0.0, 1
    while 2 * top <= len(values):
        top *= 2
    for last in range(len(ranks)):
        count_in(tree, ranks[last], values[ranks[last]], 1.0)
        total += values[ranks[last]]
        first = last - length + 1
        if first < 0:
            continue
        mean, shortfall, node, stride = total / length, 0.0, 0, top
        while stride:
            if node + stride <= len(values) and values[node + stride - 1] < mean:
                node += stride
                shortfall += tree[node, 0] * mean - tree[node, 1]
            stride >>= 1
        out[first] = 2 * shortfall
        count_in(tree, ranks[first], values[ranks[first]], -1.0)
        total -= values[ranks[first]]


@kernel
def cheapest_cover(costs: Floats, best: Floats, lengths: Ints, is_edge: Ints) -> None:
    """Dynamic programming. `costs[level, i]` is for the bucket of 2^level cells from i. A tie goes to the longer."""
    for end in range(1, len(best)):
        best[end] = np.inf
        for level in range(len(costs)):
            first = end - (1 << level)
            if first >= 0 and best[first] + costs[level, first] <= best[end]:
                best[end], lengths[end] = best[first] + costs[level, first], 1 << level
    end = len(best) - 1
    while end:
        is_edge[end] = 1
        end -= lengths[end]
    is_edge[0] = 1
