"""DAWA's second stage: a binary tree of ranges over the buckets, weighted for a workload."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Ids, Ints, kernel, step
from fastscore.mechanisms.common import Noise, check_room, noisy

WEIGHT_STEPS = 100
ERROR, MASS = range(2)


class Tree(NamedTuple):
    """Ranges of buckets, level by level from the root. A parent's two children are next to each other."""

    low: Ints
    high: Ints
    depth: Ints


class Buckets(NamedTuple):
    """Where the buckets are, and what will be asked of them."""

    edges: Ints
    x: Ids  # Of each cell along the line.
    y: Ids
    ranges: Ids  # A line each for x0, x1, y0 and y1.


def halving_tree(buckets: int) -> Tree:
    """Halve each range until it is one bucket."""
    levels = [np.array([[0, buckets]])]
    while len(parents := levels[-1][levels[-1][:, 1] - levels[-1][:, 0] > 1]):
        middle = (parents.sum(axis=1) + 1) // 2
        levels.append(np.column_stack([parents[:, 0], middle, middle, parents[:, 1]]).reshape(-1, 2))
    low, high = np.concatenate(levels).T.copy()
    return Tree(low, high, np.arange(len(levels)).repeat([len(level) for level in levels]))


def measure_buckets(totals: Floats, buckets: Buckets, epsilon: float, noise: Noise, dpcomp: bool) -> Floats:
    """Noisy totals of the buckets."""
    tree = halving_tree(len(totals))
    weights = tree_weights(tree, buckets, dpcomp)
    sums = np.concatenate([[0.0], totals.cumsum()])
    return least_squares(tree, weights, noisy(weights * (sums[tree.high] - sums[tree.low]), 1 / epsilon, noise))


def _families(tree: Tree) -> list[tuple[Ints, slice]]:
    """For each level from the root, its nodes that have children, and those children."""
    starts = np.searchsorted(tree.depth, np.arange(tree.depth[-1] + 2))
    is_parent = tree.high - tree.low > 1
    return [
        (first + np.flatnonzero(is_parent[first:end]), slice(end, after))
        for first, end, after in zip(starts, starts[1:], starts[2:], strict=False)
    ]


def tree_weights(tree: Tree, buckets: Buckets, dpcomp: bool = False) -> Floats:
    """Weights that add up to 1 over any bucket: each node takes its share of what its ancestors leave."""
    shares, height = np.ones(len(tree.low)), tree.depth[-1] + 2
    children_first = np.lexsort((-tree.depth, tree.high))
    products = _workload_products(buckets) if dpcomp else np.empty((0, 0))
    pulls, stack = np.empty((height, len(products) or buckets.ranges.shape[1])), np.empty((height, 2))
    choose_shares(tree, children_first, buckets, products, pulls, stack, shares)
    left = np.ones(len(shares))
    for parents, children in _families(tree):
        left[children] = (left[parents] * (1 - shares[parents])).repeat(2)
    return left * shares


def _workload_products(buckets: Buckets) -> Floats:
    """WᵀW, which DPComp puts in the place of the workload W. That gives more weight to long ranges."""
    count = len(buckets.edges) - 1
    check_room("dawa with dpcomp=True, which pairs its buckets,", count * count, 16)
    workload = np.empty((count, buckets.ranges.shape[1]))
    cover_all(buckets, workload)
    return workload @ workload.T


def least_squares(tree: Tree, weights: Floats, measured: Floats) -> Floats:
    """The buckets that best explain the measurements: estimates are pooled upwards, and made to agree downwards."""
    is_leaf = tree.high - tree.low == 1
    estimate, variance = np.zeros((2, len(weights)))
    estimate[is_leaf], variance[is_leaf] = measured[is_leaf] / weights[is_leaf], weights[is_leaf] ** -2.0
    for parents, children in reversed(_families(tree)):
        below, spread = (values[children].reshape(-1, 2).sum(axis=1) for values in (estimate, variance))
        variance[parents] = 1 / (1 / spread + weights[parents] ** 2)
        estimate[parents] = variance[parents] * (below / spread + weights[parents] * measured[parents])
    for parents, children in _families(tree):
        below, spread = (values[children].reshape(-1, 2).sum(axis=1) for values in (estimate, variance))
        estimate[children] += variance[children] * ((estimate[parents] - below) / spread).repeat(2)
    return np.asarray(estimate[is_leaf][tree.low[is_leaf].argsort()])


@step
def cover(buckets: Buckets, bucket: int, out: Floats) -> None:
    """The share of a bucket's cells in each range."""
    first, end = buckets.edges[bucket], buckets.edges[bucket + 1]
    x, y = buckets.x[first:end], buckets.y[first:end]
    x0, x1, y0, y1 = buckets.ranges[0], buckets.ranges[1], buckets.ranges[2], buckets.ranges[3]
    for query in range(len(out)):
        out[query] = 0.0
    for cell in range(len(x)):
        across, down, part = x[cell], y[cell], 1 / len(x)
        for query in range(len(out)):
            is_inside = (x0[query] <= across) & (across <= x1[query]) & (y0[query] <= down) & (down <= y1[query])
            out[query] += part if is_inside else 0.0


@kernel
def cover_all(buckets: Buckets, out: Floats) -> None:
    """A line for each bucket."""
    for bucket in range(len(out)):
        cover(buckets, bucket, out[bucket])


@step
def start_leaf(buckets: Buckets, products: Floats, bucket: int, pull: Floats) -> float:
    """A bucket's column of the workload. Returns its error, the sum of that column's squares."""
    if not len(products):
        cover(buckets, bucket, pull)
    error = 0.0
    for query in range(len(pull)):
        pull[query] = products[bucket, query] if len(products) else pull[query]
        error += pull[query] ** 2
    return error


@kernel
def choose_shares(
    tree: Tree, order: Ints, buckets: Buckets, products: Floats, pulls: Floats, stack: Floats, shares: Floats
) -> None:
    """From the leaves up, give each node the share of weight that most lowers the workload's error.

    With C the covariance of a subtree's buckets and W the workload, the stack holds trace(W·C·Wᵀ) as
    ERROR, 1ᵀ·C·1 as MASS and W·C·1 in `pulls`. Measuring the subtree's total is a rank-one update of C,
    so these are all that is needed. As in the paper, what two halves share is discounted with depth.
    Given `products`, it follows DPComp, which discounts the node's own weight too, and passes that error up.
    """
    top = 0
    for node in order:
        if tree.high[node] - tree.low[node] == 1:
            stack[top, ERROR], stack[top, MASS] = start_leaf(buckets, products, tree.low[node], pulls[top]), 1.0
            top += 1
            continue
        top -= 1
        left, right = pulls[top - 1], pulls[top]
        error, mass = stack[top - 1, ERROR] + stack[top, ERROR], stack[top - 1, MASS] + stack[top, MASS]
        apart = shared = 0.0
        for query in range(len(left)):
            apart += left[query] ** 2 + right[query] ** 2
            shared += 2 * left[query] * right[query]
        discount = 0.5 ** (tree.depth[node] / 2)
        discounted, least, share = apart + shared * discount, error, 0.0
        for candidate in range(1, WEIGHT_STEPS):
            own, rest = (candidate / WEIGHT_STEPS) ** 2, (1 - candidate / WEIGHT_STEPS) ** 2
            own *= discount if len(products) else 1.0
            found = (error - own * discounted / (rest + own * mass)) / rest
            if found < least:
                least, share = found, candidate / WEIGHT_STEPS
        own, rest = share**2, (1 - share) ** 2
        shrink = 1 / (rest + own * mass)
        shares[node] = share
        stack[top - 1, ERROR] = least if len(products) else (error - own * (apart + shared) * shrink) / rest
        stack[top - 1, MASS] = mass * shrink
        for query in range(len(left)):
            left[query] = (left[query] + right[query]) * shrink
