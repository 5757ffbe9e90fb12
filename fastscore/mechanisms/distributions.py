"""The noise that each cell-by-cell mechanism adds, by its upper tail, which can be drawn without the rest."""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from fastscore.kernels.jit import Floats

TABULATED_SIGMA = 20_000  # Past it, a discrete Gaussian is a rounded one to within 1e-9.


class Distribution(Protocol):
    """Noise that is symmetric about 0."""

    def tail(self, least: float) -> float:
        """The chance of at least so much, which is above 0."""

    def quantile(self, chances: Floats) -> Floats:
        """The largest values that have at least those chances, up to ½, of being reached."""


class Laplace:
    """Or, if `is_whole`, two-sided geometric."""

    def __init__(self, scale: float, *, is_whole: bool = False) -> None:
        self._scale, self._is_whole = scale, is_whole
        self._at_zero = 1 / (1 + math.exp(-1 / scale)) if is_whole else 0.5

    def tail(self, least: float) -> float:
        return self._at_zero * math.exp(-(math.ceil(least) if self._is_whole else least) / self._scale)

    def quantile(self, chances: Floats) -> Floats:
        values = -self._scale * np.log(chances / self._at_zero)
        return np.asarray(np.floor(values) if self._is_whole else values)


class Gaussian:
    """Or, if `is_whole`, discrete: each whole k has a chance ∝ exp(−k² / 2σ²)."""

    def __init__(self, sigma: float, *, is_whole: bool = False) -> None:
        self.sigma, self._is_whole = sigma, is_whole
        self._is_tabulated = is_whole and sigma <= TABULATED_SIGMA

    @cached_property
    def _tails(self) -> Floats:
        """Of 1, 2, 3…, as far as a float can tell from 0."""
        weights = np.exp(-0.5 * (np.arange(1, 39 * self.sigma + 2) / self.sigma) ** 2)
        return np.asarray(weights[::-1].cumsum()[::-1] / (1 + 2 * weights.sum()))

    def tail(self, least: float) -> float:
        if self._is_tabulated:
            return float(self._tails[min(math.ceil(least), len(self._tails)) - 1])
        return 0.5 * math.erfc((math.ceil(least) - 0.5 if self._is_whole else least) / self.sigma / math.sqrt(2))

    def quantile(self, chances: Floats) -> Floats:
        from scipy.special import ndtri

        if self._is_tabulated:
            return (len(self._tails) - self._tails[::-1].searchsorted(chances)).astype(np.float64)
        values = -self.sigma * ndtri(chances)
        return np.asarray(np.rint(values) if self._is_whole else values)
