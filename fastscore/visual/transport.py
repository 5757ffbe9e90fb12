"""The exact earth mover's distance, by POT's network simplex."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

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
OPTIMAL = 1  # POT's result code for a solved problem.


class Piles(NamedTuple):
    """The cells in which one grid has more mass than the other."""

    centres: Floats  # [pile, 2], in the unit square.
    masses: Floats  # [pile]


class _Room:
    """Memory that all threads share: a call waits until its routes fit beside those being solved."""

    def __init__(self) -> None:
        self._taken = 0
        self._freed = threading.Condition()

    @contextmanager
    def holding(self, routes: int, capacity: int) -> Iterator[None]:
        """Wait until there is room for so many routes, and hold it while the block runs."""
        with self._freed:
            self._freed.wait_for(lambda: self._taken + routes <= capacity)
            self._taken += routes
        try:
            yield
        finally:
            with self._freed:
                self._taken -= routes
                self._freed.notify_all()


_ROOM = _Room()


def emd(truth: ArrayLike, release: ArrayLike) -> float:
    """Return the earth mover's distance between the clipped, normalised grids.

    It is the least mean distance that mass must move to turn one into the other. Distances are Euclidean, between
    cell centres in the unit square.

    >>> emd([[1, 0], [0, 0]], [[0, 1], [0, 0]])
    0.5
    """
    truth, release = as_pair(truth, release)
    # By the triangle inequality, some best plan leaves the mass that the grids share where it is.
    surplus = shares(truth, "truth") - shares(release, "release")
    ot = from_extra("ot", "studies", "The earth mover's distance")
    sources, sinks = _positive_piles(surplus), _positive_piles(-surplus)
    # The distance is symmetric, and the solver is faster with the larger side first.
    if len(sources.masses) < len(sinks.masses):
        sources, sinks = sinks, sources
    if not len(sinks.masses):
        return 0.0

    routes = len(sources.masses) * len(sinks.masses)
    capacity = machine.memory() // 2 // BYTES_A_ROUTE
    if routes > min(capacity, MOST_ROUTES):
        raise UndefinedMeasureError(
            f"The exact earth mover's distance between these {truth.shape[0]:,} × {truth.shape[1]:,} grids "
            "would not fit in memory. Use a coarser grid, or another measure."
        )
    moved_mass = sources.masses.sum()
    supply = sources.masses / moved_mass
    demand = sinks.masses / sinks.masses.sum()
    with _ROOM.holding(routes, capacity):
        # The costs and the plan get no names, so that they are freed before the room is.
        log = ot.emd(supply, demand, cdist(sources.centres, sinks.centres), numItermax=MOST_PIVOTS, log=True)[1]
    if log["result_code"] != OPTIMAL:
        raise FastscoreError("The earth mover's distance did not converge. Use a coarser grid, or another measure.")
    return float(moved_mass * log["cost"])


def _positive_piles(surplus: Floats) -> Piles:
    """Return the positive cells in a fixed shuffle, since the solver is slow on sorted ones."""
    cells = np.random.default_rng(0).permutation(np.argwhere(surplus > 0))
    return Piles(centres=(cells + 0.5) / surplus.shape, masses=surplus[cells[:, 0], cells[:, 1]])
