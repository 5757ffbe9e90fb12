"""Counting points into a grid, exactly as `numpy.histogram2d` does."""

from fastscore.kernels.jit import Floats, Floats2, inline, kernel


@inline
def bin_of(value: float, edges: Floats, bins_per_unit: float) -> int:
    """Return the bin of a value within the edges. The product can round into a neighbour, so the edges decide."""
    last = len(edges) - 2
    place = min(int((value - edges[0]) * bins_per_unit), last)
    while value < edges[place]:
        place -= 1
    while place < last and value >= edges[place + 1]:
        place += 1
    return place


@kernel
def bin_points(x: Floats, y: Floats, weights: Floats, x_edges: Floats, y_edges: Floats, grid: Floats2) -> int:
    """Add each point's weight, or 1 if there are none, to its cell. Return how many points were within the edges."""
    x_bins_per_unit = len(grid) / (x_edges[-1] - x_edges[0])
    y_bins_per_unit = len(grid) / (y_edges[-1] - y_edges[0])
    inside = 0
    for i in range(len(x)):
        if x_edges[0] <= x[i] <= x_edges[-1] and y_edges[0] <= y[i] <= y_edges[-1]:
            x_bin = bin_of(x[i], x_edges, x_bins_per_unit)
            y_bin = bin_of(y[i], y_edges, y_bins_per_unit)
            grid[x_bin, y_bin] += weights[i] if len(weights) else 1.0
            inside += 1
    return inside
