"""Hexagon binning, which bounds the size of the graphs."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscore.visual.grids import Floats

MOST_ACROSS = 50  # The hexagons across the first and finest lattice that is tried.
MOST_BINS = 250


def binned(x: Floats, y: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Bin points of the unit square into at most 250 occupied hexagons, and return their centroids and counts."""
    across = MOST_ACROSS
    while True:
        hexagons = _hexagon_of_points(x, y, across)
        totals = np.bincount(hexagons, counts).astype(np.float64)
        occupied = np.flatnonzero(totals)
        if len(occupied) <= MOST_BINS:
            sums = np.column_stack([np.bincount(hexagons, counts * axis)[occupied] for axis in (x, y)])
            return sums / totals[occupied, None], totals[occupied]
        across //= 2


def _hexagon_of_points(x: Floats, y: Floats, across: int) -> NDArray[np.intp]:
    """Return the number of each point's hexagon.

    The hexagons' centres are two rectangular lattices. In the coordinates u and v, the first is at the whole numbers,
    and the second is halfway between them. A point belongs to the nearest centre of either.
    """
    u = x * (across - 1)
    v = y * (across - 1) / math.sqrt(3)
    column, row = np.rint(u), np.rint(v)
    u_offset, v_offset = np.abs(u - column), np.abs(v - row)
    is_nearer_second = (0.5 - u_offset) ** 2 + 3 * (0.5 - v_offset) ** 2 < u_offset**2 + 3 * v_offset**2
    in_first = 2 * row * across + column
    in_second = (2 * np.floor(v) + 1) * across + np.floor(u)
    return np.asarray(np.where(is_nearer_second, in_second, in_first), np.intp)
