"""Gaussian noise, as the 2020 US Census and Wikimedia use it."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import sigma_of
from fastscore.mechanisms.common import Noise, Seed, branch, start
from fastscore.mechanisms.distributions import Gaussian


def gaussian(
    counts: ArrayLike,
    epsilon: float | None = None,
    *,
    rho: float | None = None,
    delta: float | None = None,
    sensitivity: float = 1,
    l2_sensitivity: float | None = None,
    seed: Seed = None,
) -> Floats:
    """Add N(0, σ²) to every cell, under `rho` or under `epsilon` and `delta`. For simulation only.

    Under ρ-zCDP, σ² = Δ₂² / 2ρ, where Δ₂ is `sensitivity` unless it is given. Under (ε, δ), σ is the least that
    Balle and Wang's exact condition allows.

    >>> round(float(gaussian(np.zeros(10**6), rho=0.015, l2_sensitivity=10**0.5, seed=1).std()))
    18
    """
    l2 = sensitivity if l2_sensitivity is None else l2_sensitivity
    return _noisy("gaussian", counts, sigma_of(epsilon, rho, delta, l2, is_discrete=False), seed)


def discrete_gaussian(
    counts: ArrayLike,
    epsilon: float | None = None,
    *,
    rho: float | None = None,
    delta: float | None = None,
    sensitivity: float = 1,
    l2_sensitivity: float | None = None,
    seed: Seed = None,
) -> Floats:
    """Add a whole k, with probability ∝ exp(−k² / 2σ²): Canonne, Kamath and Steinke. For simulation only.

    σ is as for `gaussian` under ρ. Under (ε, δ), it is that of the largest ρ within them.

    >>> discrete_gaussian([900, 40], rho=100, seed=1)
    array([900.,  40.])
    """
    l2 = sensitivity if l2_sensitivity is None else l2_sensitivity
    return _noisy("discrete_gaussian", counts, sigma_of(epsilon, rho, delta, l2, is_discrete=True), seed)


def _noisy(name: str, counts: ArrayLike, sigma: float, seed: Seed) -> Floats:
    is_whole = name == "discrete_gaussian"
    counts, _, noise = start(name, counts, 1, 1, seed if isinstance(seed, Noise) else branch(seed, sigma))
    if is_whole and (counts != np.floor(counts)).any():
        raise InputError("discrete_gaussian needs whole counts. Use gaussian for fractional ones.")
    if isinstance(noise, np.random.Generator) and not is_whole:
        return np.asarray(counts + noise.normal(0.0, sigma, counts.shape))
    # A Laplace value is a sign and the logarithm of a uniform one, and every source of noise can draw it.
    draws = noise.laplace(0.0, 1.0, counts.shape)
    return np.asarray(counts + np.sign(draws) * Gaussian(sigma, is_whole=is_whole).quantile(0.5 * np.exp(-abs(draws))))
