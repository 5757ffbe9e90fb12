"""The minimum spanning tree, and the measures that are read from it."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from fastscore.visual.grids import Floats

DECIMALS = 9  # Lengths are rounded, so that those of a lattice tie exactly.
STRAIGHT = -0.75  # The cosine below which two edges continue one line.


class Tree(NamedTuple):
    """Two or more points, and the edges between them from the shortest to the longest."""

    points: Floats
    counts: Floats
    edges: NDArray[np.intp]
    lengths: Floats

    @property
    def degrees(self) -> NDArray[np.intp]:
        return np.bincount(self.edges.ravel())


def spanning(points: Floats, counts: Floats) -> Tree:
    # SciPy takes a length of 0 for no edge.
    distances = squareform(pdist(points).round(DECIMALS).clip(min=10.0**-DECIMALS))
    found = minimum_spanning_tree(csr_array(np.triu(distances))).tocoo()
    order = found.data.argsort(kind="stable")
    return Tree(points, counts, np.column_stack([found.row, found.col])[order].astype(np.intp), found.data[order])


def peeled(whole: Tree) -> tuple[Tree, float]:
    """The tree without its outliers, and the share of the whole tree's length that led to them.

    An outlier's edges are all longer than the boxplot's fence. Removing some can expose others.
    """
    tree, kept = whole, np.arange(len(whole.points))
    while True:
        lower, upper = np.quantile(tree.lengths, [0.25, 0.75])
        fence = upper + 1.5 * (upper - lower)
        inliers = np.unique(tree.edges[tree.lengths <= fence + 10.0**-DECIMALS])
        if len(inliers) == len(kept):
            outlying = ~np.isin(whole.edges, kept).all(axis=1)
            return tree, float(whole.lengths[outlying].sum() / whole.lengths.sum())
        tree, kept = spanning(tree.points[inliers], tree.counts[inliers]), kept[inliers]


def clumpy(tree: Tree) -> float:
    """The most that an edge outdoes those within the lighter cluster at its ends, times that cluster's weight."""
    cluster_of = np.arange(len(tree.points))
    weight, longest = tree.counts.tolist(), [0.0] * len(cluster_of)
    best = 0.0
    for length, group in groupby(zip(tree.lengths.tolist(), tree.edges, strict=True), key=lambda pair: pair[0]):
        # A cluster is held together by strictly shorter edges, so equal ones are all judged before any joins.
        edges = [edge for _, edge in group]
        for edge in edges:
            runt_weight, runt_longest = min((weight[side], longest[side]) for side in cluster_of[edge])
            if runt_longest:
                best = max(best, runt_weight * (1 - runt_longest / length))
        for edge in edges:
            one, other = cluster_of[edge]
            cluster_of[cluster_of == other] = one
            weight[one], longest[one] = weight[one] + weight[other], length
    return 2 * best / float(tree.counts.sum())


def striated(tree: Tree) -> float:
    """The share of edges that go on nearly straight, and without branching, at both ends."""
    starts, ends = tree.edges.T
    steps = tree.points[ends] - tree.points[starts]
    directions = steps / tree.lengths[:, None]
    pull = np.zeros_like(tree.points)
    np.add.at(pull, starts, directions)
    np.add.at(pull, ends, -directions)
    cosines = (pull**2).sum(axis=1) / 2 - 1  # For two unit vectors, |a + b|² = 2 + 2 cos.
    straight = (tree.degrees == 2) & (cosines < STRAIGHT)
    return float(straight[tree.edges].all(axis=1).mean())


def stringy(tree: Tree) -> float:
    """The cube of the share of inner points that do not branch."""
    inner = tree.degrees[tree.degrees > 1]
    return float((inner == 2).mean() ** 3) if len(inner) else 1.0
