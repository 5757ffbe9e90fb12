"""Gaussian noise, as the 2020 US Census and Wikimedia use it."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import sigma_of
from fastscore.mechanisms.common import Noise, Seed, branch, check_arguments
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
    if l2_sensitivity is None:
        l2_sensitivity = sensitivity
    sigma = sigma_of(epsilon, rho, delta, l2_sensitivity, is_discrete=False)
    return _add_noise("gaussian", counts, sigma, seed, is_whole=False)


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
    """Add a whole number k to every cell, with probability ∝ exp(−k² / 2σ²). For simulation only.

    This is the mechanism of Canonne, Kamath and Steinke. Under ρ, σ is the same as for `gaussian`. Under (ε, δ),
    it is the σ of the largest ρ that is within them.

    >>> discrete_gaussian([900, 40], rho=100, seed=1)
    array([900.,  40.])
    """
    if l2_sensitivity is None:
        l2_sensitivity = sensitivity
    sigma = sigma_of(epsilon, rho, delta, l2_sensitivity, is_discrete=True)
    return _add_noise("discrete_gaussian", counts, sigma, seed, is_whole=True)


def _add_noise(name: str, counts: ArrayLike, sigma: float, seed: Seed, *, is_whole: bool) -> Floats:
    # The budget is all in σ, so σ tells one release's noise from another's, and ε is only a placeholder.
    if not isinstance(seed, Noise):
        seed = branch(seed, sigma)
    counts, _, noise = check_arguments(name, counts, epsilon=1, sensitivity=1, seed=seed)
    if is_whole and (counts != np.floor(counts)).any():
        raise InputError("discrete_gaussian needs whole counts. Use gaussian for fractional ones.")
    if isinstance(noise, np.random.Generator) and not is_whole:
        return np.asarray(counts + noise.normal(0.0, sigma, counts.shape))
    # A Laplace value is a sign and the logarithm of a uniform one, and every source of noise can draw it.
    draws = noise.laplace(0.0, 1.0, counts.shape)
    gaussian_draws = Gaussian(sigma, is_whole=is_whole).quantile(chances=0.5 * np.exp(-abs(draws)))
    gaussian_draws *= np.sign(draws)
    return np.asarray(counts + gaussian_draws)
