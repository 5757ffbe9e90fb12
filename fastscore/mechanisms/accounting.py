"""How much Gaussian noise a budget allows, and what one kind of budget is worth in the other."""

import math
from collections.abc import Callable
from functools import cache

from fastscore.core.errors import InputError
from fastscore.core.validation import number
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON

LEAST_RHO = 1e-12


def _least_where(holds: Callable[[float], bool], low: float = 1e-30, high: float = 1e30) -> float:
    """Find the least positive number for which a condition holds. It must hold for every larger number too."""
    for _ in range(64):
        middle = math.sqrt(low * high)
        if holds(middle):
            high = middle
        else:
            low = middle
    return high


@cache
def epsilon_of(rho: float, delta: float) -> float:
    """Return the ε that ρ-zCDP gives at a δ.

    This is Corollary 13 of Canonne, Kamath and Steinke, at the order α = 1 + a that gives the least ε.
    """

    def is_past_best_order(a: float) -> bool:
        return rho * a * a + math.log1p(a) + math.log(delta) >= 0

    a = _least_where(is_past_best_order)
    epsilon = rho * (1 + a) - (math.log(delta) + math.log1p(a)) / a - math.log1p(1 / a)
    return max(epsilon, 0.0)


@cache
def rho_of(epsilon: float, delta: float) -> float:
    """Return the largest ρ that is within (ε, δ)."""

    def overspends(rho: float) -> bool:
        return epsilon_of.__wrapped__(rho, delta) > epsilon  # The search's guesses are not worth caching.

    return _least_where(overspends) * (1 - 1e-12)


@cache
def analytic_sigma(epsilon: float, delta: float) -> float:
    """Return the least σ at which continuous noise is (ε, δ)-private for Δ₂ = 1, by Theorem 8 of Balle and Wang."""
    from scipy.special import log_ndtr

    def is_private(sigma: float) -> bool:
        # The condition is Φ(upper) − e^ε·Φ(lower) ≤ δ. Logarithms keep e^ε from overflowing.
        log_upper = log_ndtr(1 / (2 * sigma) - epsilon * sigma)
        log_lower = log_ndtr(-1 / (2 * sigma) - epsilon * sigma)
        spent_delta = math.exp(log_upper) * -math.expm1(min(epsilon + log_lower - log_upper, 0))
        return bool(spent_delta <= delta)

    return _least_where(is_private)


def checked_delta(delta: object) -> float:
    """Return δ as a float, and refuse it unless it is strictly between 0 and 1."""
    return number("delta", delta, 1e-100, 1 - 1e-9)


def sigma_of(
    epsilon: float | None, rho: float | None, delta: float | None, l2_sensitivity: float, *, is_discrete: bool
) -> float:
    """Return the σ of the Gaussian noise that spends a budget, which is either ρ or (ε, δ).

    Under ρ, σ² = Δ₂² / 2ρ. Under (ε, δ), discrete noise is calibrated through zCDP.
    """
    is_under_rho = rho is not None and epsilon is None
    is_under_epsilon = rho is None and epsilon is not None and delta is not None
    if not (is_under_rho or is_under_epsilon):
        raise InputError("Gaussian noise needs either --rho, or --epsilon with --delta.")
    l2_sensitivity = number("l2_sensitivity", l2_sensitivity, 1e-3, 1e6)
    if is_under_rho:
        rho = number("rho", rho, LEAST_RHO, MOST_EPSILON)
        return l2_sensitivity / math.sqrt(2 * rho)
    epsilon = number("epsilon", epsilon, LEAST_EPSILON, MOST_EPSILON)
    delta = checked_delta(delta)
    if is_discrete:
        return l2_sensitivity / math.sqrt(2 * rho_of(epsilon, delta))
    return l2_sensitivity * analytic_sigma(epsilon, delta)
