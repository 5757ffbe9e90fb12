"""Hexagon binning, which bounds the size of the graphs."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscore.visual.grids import Floats

ACROSS, MOST_BINS = 50, 250


def binned(x: Floats, y: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The centroids and counts of at most 250 occupied hexagons, for points in the unit square."""
    across = ACROSS
    while True:
        hexagons = _hexagons(x, y, across)
        totals = np.bincount(hexagons, counts).astype(np.float64)
        occupied = np.flatnonzero(totals)
        if len(occupied) <= MOST_BINS:
            sums = np.column_stack([np.bincount(hexagons, counts * axis)[occupied] for axis in (x, y)])
            return sums / totals[occupied, None], totals[occupied]
        across //= 2


def _hexagons(x: Floats, y: Floats, across: int) -> NDArray[np.intp]:
    """A number for each point's hexagon. Their centres are two rectangular lattices, one amid the other."""
    u, v = x * (across - 1), y * (across - 1) / math.sqrt(3)
    column, row = np.rint(u), np.rint(v)
    off_u, off_v = np.abs(u - column), np.abs(v - row)
    amid = (0.5 - off_u) ** 2 + 3 * (0.5 - off_v) ** 2 < off_u**2 + 3 * off_v**2
    numbers = np.where(amid, (2 * np.floor(v) + 1) * across + np.floor(u), 2 * row * across + column)
    return np.asarray(numbers, np.intp)
