"""The exact earth mover's distance, by POT's network simplex."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from fastscore.core import machine
from fastscore.core.errors import FastscoreError
from fastscore.core.extras import from_extra
from fastscore.visual.grids import Floats, UndefinedMeasureError, as_pair, shares

BYTES_A_ROUTE = 48  # The costs, the plan, and the solver's own arcs.
MOST_ROUTES = 2**30  # Older versions of POT number the arcs with 32 bits.
MOST_PIVOTS = 2**31 - 1
OPTIMAL = 1


class _Room:
    """Memory that all threads share: a call waits until its routes fit beside those being solved."""

    def __init__(self) -> None:
        self._taken, self._freed = 0, threading.Condition()

    @contextmanager
    def holding(self, routes: int, most: int) -> Iterator[None]:
        with self._freed:
            self._freed.wait_for(lambda: self._taken + routes <= most)
            self._taken += routes
        try:
            yield
        finally:
            with self._freed:
                self._taken -= routes
                self._freed.notify_all()


_ROOM = _Room()


def emd(truth: ArrayLike, release: ArrayLike) -> float:
    """The least mean distance that mass must move to turn one clipped, normalised grid into the other.

    Distances are Euclidean, between cell centres in the unit square.

    >>> emd([[1, 0], [0, 0]], [[0, 1], [0, 0]])
    0.5
    """
    first, second = as_pair(truth, release)
    # By the triangle inequality, some best plan leaves the mass that the grids share where it is.
    surplus = shares(first, "truth") - shares(second, "release")
    ot = from_extra("ot", "studies", "The earth mover's distance")
    # The distance is symmetric, and the solver is faster with the larger side first.
    (sources, supply), (sinks, demand) = sorted([_piles(surplus), _piles(-surplus)], key=lambda side: -len(side[1]))
    if not len(demand):
        return 0.0
    routes, most = len(supply) * len(demand), machine.memory() // 2 // BYTES_A_ROUTE
    if routes > min(most, MOST_ROUTES):
        raise UndefinedMeasureError(
            f"The exact earth mover's distance between these {first.shape[0]:,} × {first.shape[1]:,} grids "
            "would not fit in memory. Use a coarser grid, or another measure."
        )
    moved = supply.sum()
    with _ROOM.holding(routes, most):
        log = ot.emd(supply / moved, demand / demand.sum(), cdist(sources, sinks), numItermax=MOST_PIVOTS, log=True)[1]
    if log["result_code"] != OPTIMAL:
        raise FastscoreError("The earth mover's distance did not converge. Use a coarser grid, or another measure.")
    return float(moved * log["cost"])


def _piles(surplus: Floats) -> tuple[Floats, Floats]:
    """The centres and masses of the positive cells, in a fixed shuffle, since the solver is slow on sorted ones."""
    cells = np.random.default_rng(0).permutation(np.argwhere(surplus > 0))
    return (cells + 0.5) / surplus.shape, surplus[cells[:, 0], cells[:, 1]]
