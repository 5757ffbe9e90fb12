"""DAWA's second stage: a binary tree of ranges over the buckets, weighted for a workload."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Floats2, Ids, Ids2, Ints, inline, kernel, step
from fastscore.mechanisms.common import Noise, check_room, noisy

WEIGHT_STEPS = 100  # A node's share of the weight is chosen among so many equal steps.
ERROR, MASS = range(2)  # The fields of a subtree on the stack of `choose_shares`.


class RangeTree(NamedTuple):
    """Ranges of buckets, level by level from the root. A parent's two children are next to each other."""

    low: Ints  # [node]: its first bucket.
    high: Ints  # [node]: the bucket after its last.
    depth: Ints  # [node]


class Generation(NamedTuple):
    """The nodes of one level that have children, and those children, two for each."""

    parents: Ints
    children: slice


class Buckets(NamedTuple):
    """Where the buckets are, and what will be asked of them."""

    edges: Ints  # [bucket]: where it begins along the line. One more says where the last one ends.
    x: Ids  # [cell along the line]
    y: Ids  # [cell along the line]
    ranges: Ids2  # The workload, with a line each for x0, x1, y0 and y1.


def halving_tree(buckets: int) -> RangeTree:
    """Build the tree over so many buckets, by halving each range until it is one bucket."""
    levels = []
    ranges = np.array([[0, buckets]])
    while len(ranges):
        levels.append(ranges)
        is_parent = ranges[:, 1] - ranges[:, 0] > 1
        low, high = ranges[is_parent].T
        middle = (low + high + 1) // 2
        ranges = np.column_stack([low, middle, middle, high]).reshape(-1, 2)
    low, high = np.concatenate(levels).T.copy()
    depth = np.arange(len(levels)).repeat([len(level) for level in levels])
    return RangeTree(low, high, depth)


def measure_buckets(totals: Floats, buckets: Buckets, epsilon: float, noise: Noise, *, dpcomp: bool) -> Floats:
    """Estimate the buckets' totals from a noisy, weighted measurement of each range of the tree."""
    tree = halving_tree(len(totals))
    weights = tree_weights(tree, buckets, dpcomp=dpcomp)
    running_sums = np.concatenate([[0.0], totals.cumsum()])
    range_totals = running_sums[tree.high] - running_sums[tree.low]
    measured = noisy(weights * range_totals, 1 / epsilon, noise)
    return least_squares(tree, weights, measured)


def _generations(tree: RangeTree) -> list[Generation]:
    """Return the parents and children of each level but the last, from the root down."""
    deepest = tree.depth[-1]
    level_starts = np.searchsorted(tree.depth, np.arange(deepest + 2))
    is_parent = tree.high - tree.low > 1
    generations = []
    for level in range(deepest):
        first_parent, first_child, end = level_starts[level : level + 3]
        parents = first_parent + np.flatnonzero(is_parent[first_parent:first_child])
        generations.append(Generation(parents, slice(first_child, end)))
    return generations


def tree_weights(tree: RangeTree, buckets: Buckets, *, dpcomp: bool = False) -> Floats:
    """Weigh the nodes so that those over any bucket add up to 1. Each takes its share of what its ancestors leave."""
    if dpcomp:
        products = _workload_products(buckets)
        queries = len(products)
    else:
        products = np.empty((0, 0))
        queries = buckets.ranges.shape[1]
    children_first = np.lexsort((-tree.depth, tree.high))
    stack_height = tree.depth[-1] + 2
    pulls = np.empty((stack_height, queries))
    stack = np.empty((stack_height, 2))
    shares = np.ones(len(tree.low))
    choose_shares(tree, children_first, buckets, products, pulls, stack, shares)

    available = np.ones(len(shares))
    for parents, children in _generations(tree):
        available[children] = (available[parents] * (1 - shares[parents])).repeat(2)
    return available * shares


def _workload_products(buckets: Buckets) -> Floats:
    """Return WᵀW, which DPComp puts in the place of the workload W. That gives more weight to long ranges."""
    count = len(buckets.edges) - 1
    check_room("dawa with dpcomp=True, which pairs its buckets,", count * count, bytes_each=16)
    workload = np.empty((count, buckets.ranges.shape[1]))
    write_all_overlaps(buckets, workload)
    return workload @ workload.T


def least_squares(tree: RangeTree, weights: Floats, measured: Floats) -> Floats:
    """Return the buckets' totals that best explain the weighted measurements of the nodes."""
    is_leaf = tree.high - tree.low == 1
    estimate, variance = np.zeros((2, len(weights)))
    estimate[is_leaf] = measured[is_leaf] / weights[is_leaf]
    variance[is_leaf] = weights[is_leaf] ** -2.0
    generations = _generations(tree)

    # On the way up, pool each parent's measurement with the sum of its children.
    for parents, children in reversed(generations):
        children_total = _sum_pairs(estimate[children])
        children_variance = _sum_pairs(variance[children])
        variance[parents] = 1 / (1 / children_variance + weights[parents] ** 2)
        weighted_sum = children_total / children_variance + weights[parents] * measured[parents]
        estimate[parents] = variance[parents] * weighted_sum

    # On the way down, make the children agree with their parent. The less certain child moves more.
    for parents, children in generations:
        disagreement = estimate[parents] - _sum_pairs(estimate[children])
        estimate[children] += variance[children] * (disagreement / _sum_pairs(variance[children])).repeat(2)

    bucket_order = tree.low[is_leaf].argsort()
    return np.asarray(estimate[is_leaf][bucket_order])


def _sum_pairs(values: Floats) -> Floats:
    return np.asarray(values.reshape(-1, 2).sum(axis=1))


@step
def write_overlaps(buckets: Buckets, bucket: int, out: Floats) -> None:
    """Write to `out` [query] the share of a bucket's cells that lie in each range of the workload."""
    first, end = buckets.edges[bucket], buckets.edges[bucket + 1]
    xs, ys = buckets.x[first:end], buckets.y[first:end]
    x0, x1, y0, y1 = buckets.ranges[0], buckets.ranges[1], buckets.ranges[2], buckets.ranges[3]
    for query in range(len(out)):
        out[query] = 0.0
    for cell in range(len(xs)):
        x, y = xs[cell], ys[cell]
        cell_share = 1 / len(xs)
        for query in range(len(out)):
            # With `&` in place of `and`, this loop has no branches.
            is_inside = (x0[query] <= x) & (x <= x1[query]) & (y0[query] <= y) & (y <= y1[query])
            out[query] += cell_share if is_inside else 0.0


@kernel
def write_all_overlaps(buckets: Buckets, out: Floats2) -> None:
    """Write to `out` [bucket, query] the share of each bucket's cells that lie in each range of the workload."""
    for bucket in range(len(out)):
        write_overlaps(buckets, bucket, out[bucket])


@step
def start_leaf(buckets: Buckets, products: Floats, bucket: int, pull: Floats) -> float:
    """Write a bucket's column of the workload to `pull`. Return its error, which is the sum of the column's squares."""
    is_dpcomp = len(products) > 0
    if not is_dpcomp:
        write_overlaps(buckets, bucket, pull)
    error = 0.0
    for query in range(len(pull)):
        if is_dpcomp:
            pull[query] = products[bucket, query]
        error += pull[query] ** 2
    return error


@inline
def best_share(error: float, mass: float, squared_pull: float, node_discount: float) -> tuple[float, float]:
    """Return the share of weight for a node that leaves the least error in its subtree, and that error."""
    least_error = error
    share = 0.0
    for steps in range(1, WEIGHT_STEPS):
        candidate = steps / WEIGHT_STEPS
        node_precision = candidate**2 * node_discount
        children_precision = (1 - candidate) ** 2
        saving = node_precision * squared_pull / (children_precision + node_precision * mass)
        candidate_error = (error - saving) / children_precision
        if candidate_error < least_error:
            least_error = candidate_error
            share = candidate
    return share, least_error


@kernel
def choose_shares(
    tree: RangeTree, order: Ints, buckets: Buckets, products: Floats2, pulls: Floats2, stack: Floats2, shares: Floats
) -> None:
    """Give each node the share of weight that most lowers the workload's error. `order` has children before parents.

    With C the covariance of a subtree's buckets and W the workload, the stack holds trace(W·C·Wᵀ) as
    ERROR, 1ᵀ·C·1 as MASS and W·C·1 in `pulls`. Measuring the subtree's total is a rank-one update of C,
    so these are all that is needed. As in the paper, what two halves share is discounted with depth.
    Given `products`, it follows DPComp, which discounts the node's own weight too, and passes that error up.
    """
    is_dpcomp = len(products) > 0
    top = 0
    for node in order:
        if tree.high[node] - tree.low[node] == 1:
            stack[top, ERROR] = start_leaf(buckets, products, tree.low[node], pulls[top])
            stack[top, MASS] = 1.0
            top += 1
            continue

        # The node's two children are on top of the stack, and it takes the place of the left one.
        top -= 1
        left, right = pulls[top - 1], pulls[top]
        error = stack[top - 1, ERROR] + stack[top, ERROR]
        mass = stack[top - 1, MASS] + stack[top, MASS]
        apart = shared = 0.0  # The two parts of |left + right|².
        for query in range(len(left)):
            apart += left[query] ** 2 + right[query] ** 2
            shared += 2 * left[query] * right[query]
        discount = 0.5 ** (tree.depth[node] / 2)
        node_discount = discount if is_dpcomp else 1.0
        share, discounted_error = best_share(error, mass, apart + shared * discount, node_discount)
        shares[node] = share

        node_precision = share**2
        children_precision = (1 - share) ** 2
        shrink = 1 / (children_precision + node_precision * mass)
        if is_dpcomp:
            stack[top - 1, ERROR] = discounted_error
        else:
            stack[top - 1, ERROR] = (error - node_precision * (apart + shared) * shrink) / children_precision
        stack[top - 1, MASS] = mass * shrink
        for query in range(len(left)):
            left[query] = (left[query] + right[query]) * shrink
