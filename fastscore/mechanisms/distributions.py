"""The distributions of the noise that cell-by-cell mechanisms add.

Each is described by its upper tail, so that the large values can be drawn without drawing the rest.
"""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from fastscore.kernels.jit import Floats

TABULATED_SIGMA = 20_000  # Past it, a discrete Gaussian is a rounded one to within 1e-9.


class Distribution(Protocol):
    """A distribution of noise that is symmetric about 0."""

    def tail(self, least: float) -> float:
        """Return the chance that the noise is at least `least`, which must be above 0."""

    def quantile(self, chances: Floats) -> Floats:
        """For each chance, of up to ½, return the largest value that the noise reaches with at least that chance."""


class Laplace:
    """The Laplace distribution or, if `is_whole`, the two-sided geometric one."""

    def __init__(self, scale: float, *, is_whole: bool = False) -> None:
        self._scale = scale
        self._is_whole = is_whole
        self._tail_at_zero = 1 / (1 + math.exp(-1 / scale)) if is_whole else 0.5

    def tail(self, least: float) -> float:
        if self._is_whole:
            least = math.ceil(least)
        return self._tail_at_zero * math.exp(-least / self._scale)

    def quantile(self, chances: Floats) -> Floats:
        values = -self._scale * np.log(chances / self._tail_at_zero)
        return np.asarray(np.floor(values) if self._is_whole else values)


class Gaussian:
    """The Gaussian distribution or, if `is_whole`, the discrete one: each whole k has a chance ∝ exp(−k² / 2σ²)."""

    def __init__(self, sigma: float, *, is_whole: bool = False) -> None:
        self.sigma = sigma
        self._is_whole = is_whole
        self._is_tabulated = is_whole and sigma <= TABULATED_SIGMA

    @cached_property
    def _tails(self) -> Floats:
        """The chances that discrete noise reaches 1, 2, 3 and so on, as far as a float can tell them from 0."""
        values = np.arange(1, 39 * self.sigma + 2)
        weights = np.exp(-0.5 * (values / self.sigma) ** 2)
        total_weight = 1 + 2 * weights.sum()  # The value 0 weighs 1, and the negative values mirror these.
        return np.asarray(weights[::-1].cumsum()[::-1] / total_weight)

    def tail(self, least: float) -> float:
        if self._is_tabulated:
            value = min(math.ceil(least), len(self._tails))
            return float(self._tails[value - 1])
        if self._is_whole:
            least = math.ceil(least) - 0.5  # Continuous noise rounds up to it from here.
        return 0.5 * math.erfc(least / self.sigma / math.sqrt(2))

    def quantile(self, chances: Floats) -> Floats:
        from scipy.special import ndtri

        if self._is_tabulated:
            rarer_values = self._tails[::-1].searchsorted(chances)
            return (len(self._tails) - rarer_values).astype(np.float64)
        values = -self.sigma * ndtri(chances)
        return np.asarray(np.rint(values) if self._is_whole else values)
