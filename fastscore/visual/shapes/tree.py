"""The minimum spanning tree, and the measures that are read from it."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from fastscore.visual.grids import Floats

DECIMALS = 9  # Lengths are rounded, so that those of a lattice tie exactly.
STRAIGHT = -0.75  # The cosine below which two edges continue one line.


class SpanningTree(NamedTuple):
    """Two or more points, and the edges between them from the shortest to the longest."""

    points: Floats  # [point, 2]
    counts: Floats  # [point]
    edges: NDArray[np.intp]  # [edge, 2]: the points at its ends.
    lengths: Floats  # [edge]

    @property
    def degrees(self) -> NDArray[np.intp]:
        """The number of edges at each point."""
        return np.bincount(self.edges.ravel())


def spanning_tree(points: Floats, counts: Floats) -> SpanningTree:
    """Join the points by their minimum spanning tree."""
    # SciPy takes a length of 0 for no edge.
    distances = squareform(pdist(points).round(DECIMALS).clip(min=10.0**-DECIMALS))
    graph = minimum_spanning_tree(csr_array(np.triu(distances))).tocoo()
    edges = np.column_stack([graph.row, graph.col]).astype(np.intp)
    shortest_first = graph.data.argsort(kind="stable")
    return SpanningTree(points, counts, edges[shortest_first], lengths=graph.data[shortest_first])


def peel_outliers(whole: SpanningTree) -> tuple[SpanningTree, float]:
    """Return the tree without its outliers, and the share of the whole tree's length that led to them.

    An outlier's edges are all longer than the boxplot's fence. Removing some can expose others.
    """
    tree = whole
    kept_points = np.arange(len(whole.points))
    while True:
        lower_quartile, upper_quartile = np.quantile(tree.lengths, [0.25, 0.75])
        fence = upper_quartile + 1.5 * (upper_quartile - lower_quartile)
        inliers = np.unique(tree.edges[tree.lengths <= fence + 10.0**-DECIMALS])
        if len(inliers) == len(kept_points):
            break
        tree = spanning_tree(tree.points[inliers], tree.counts[inliers])
        kept_points = kept_points[inliers]
    leads_to_outlier = ~np.isin(whole.edges, kept_points).all(axis=1)
    return tree, float(whole.lengths[leads_to_outlier].sum() / whole.lengths.sum())


def clumpy(tree: SpanningTree) -> float:
    """Measure how clearly the points fall into clusters.

    An edge joins two clusters, of which the lighter is the runt. It scores by how much longer it is than the runt's
    longest edge, times the runt's weight. The measure is the best score of any edge.
    """
    cluster_of_point = np.arange(len(tree.points))
    weights = tree.counts.tolist()  # [cluster]
    longest_edges = [0.0] * len(tree.points)  # [cluster]
    best_score = 0.0
    lengths_and_edges = zip(tree.lengths.tolist(), tree.edges, strict=True)
    for length, equally_long in groupby(lengths_and_edges, key=itemgetter(0)):
        # A cluster is held together by strictly shorter edges, so equal ones are all judged before any joins.
        edges = [edge for _, edge in equally_long]
        for edge in edges:
            clusters = cluster_of_point[edge]
            runt_weight, runt_longest = min((weights[cluster], longest_edges[cluster]) for cluster in clusters)
            if runt_longest:
                best_score = max(best_score, runt_weight * (1 - runt_longest / length))
        for edge in edges:
            growing, absorbed = cluster_of_point[edge]
            cluster_of_point[cluster_of_point == absorbed] = growing
            weights[growing] += weights[absorbed]
            longest_edges[growing] = length
    return 2 * best_score / float(tree.counts.sum())


def striated(tree: SpanningTree) -> float:
    """Return the share of edges that go on nearly straight, and without branching, at both ends."""
    starts, ends = tree.edges.T
    directions = (tree.points[ends] - tree.points[starts]) / tree.lengths[:, None]
    summed_directions = np.zeros_like(tree.points)  # [point, 2]: the sum of the unit vectors along its edges.
    np.add.at(summed_directions, starts, directions)
    np.add.at(summed_directions, ends, -directions)
    cosines = (summed_directions**2).sum(axis=1) / 2 - 1  # For two unit vectors, |a + b|² = 2 + 2 cos.
    is_straight = (tree.degrees == 2) & (cosines < STRAIGHT)
    return float(is_straight[tree.edges].all(axis=1).mean())


def stringy(tree: SpanningTree) -> float:
    """Return the cube of the share of inner points that do not branch."""
    inner_degrees = tree.degrees[tree.degrees > 1]
    if not len(inner_degrees):
        return 1.0
    return float((inner_degrees == 2).mean() ** 3)
