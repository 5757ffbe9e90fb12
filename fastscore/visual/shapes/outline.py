"""The alpha shape, and the measures that are read from it."""

import math

import numpy as np
from scipy.spatial import Delaunay

from fastscore.visual.grids import Floats

FLAT = 1e-7  # Points this near one line have no area, and Qhull may refuse them.


def convex_and_skinny(points: Floats, alpha: float) -> tuple[float, float]:
    """Return the alpha shape's share of the convex hull's area, and how far the shape is from a circle.

    The shape is the Delaunay triangles whose circumcircle has a radius of at most `alpha`. If it has no area, the
    answers are 0 and 1.
    """
    if _is_collinear(points):
        return 0.0, 1.0
    mesh = Delaunay(points)
    corners = points[mesh.simplices]
    sides = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)  # Each faces its corner, as neighbours do.
    lengths = np.linalg.norm(sides, axis=2)
    areas = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    is_inside = lengths.prod(axis=1) <= 4 * areas * alpha * (1 + FLAT)  # The radius is abc / (4 · area).
    if not is_inside.any():
        return 0.0, 1.0
    faces_outside = (mesh.neighbors < 0) | ~is_inside[mesh.neighbors]
    area = float(areas[is_inside].sum())
    perimeter = float(lengths[is_inside[:, None] & faces_outside].sum())
    convex = area / float(areas.sum())
    skinny = 1 - math.sqrt(4 * math.pi * area) / perimeter
    return convex, skinny


def _is_collinear(points: Floats) -> bool:
    if len(points) < 3:
        return True
    _, narrower_spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(narrower_spread < FLAT)
