"""The alpha shape, and the measures that are read from it."""

import math

import numpy as np
from scipy.spatial import Delaunay

from fastscore.visual.grids import Floats

FLAT = 1e-7  # Points this near one line have no area, and Qhull may refuse them.


def convex_and_skinny(points: Floats, alpha: float) -> tuple[float, float]:
    """The alpha shape's share of the convex hull's area, and how far it is from a circle. With no area, 0 and 1.

    The shape is the Delaunay triangles whose circumcircle has a radius of at most `alpha`.
    """
    if len(points) < 3 or np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] < FLAT:
        return 0.0, 1.0
    mesh = Delaunay(points)
    corners = points[mesh.simplices]
    sides = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)  # Each faces its corner, as neighbours do.
    lengths = np.linalg.norm(sides, axis=2)
    areas = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    inside = lengths.prod(axis=1) <= 4 * areas * alpha * (1 + FLAT)
    if not inside.any():
        return 0.0, 1.0
    exposed = inside[:, None] & ((mesh.neighbors < 0) | ~inside[mesh.neighbors])
    area, perimeter = float(areas[inside].sum()), float(lengths[exposed].sum())
    return area / float(areas.sum()), 1 - math.sqrt(4 * math.pi * area) / perimeter
