"""How much Gaussian noise a budget allows, and what one kind of budget is worth in the other."""

import math
from collections.abc import Callable
from functools import cache

from fastscore.core.errors import InputError
from fastscore.core.validation import number
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON

LEAST_RHO = 1e-12


def _least(holds: Callable[[float], bool], low: float = 1e-30, high: float = 1e30) -> float:
    """The least positive number of which something holds that also holds of every larger one."""
    for _ in range(64):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@cache
def epsilon_of(rho: float, delta: float) -> float:
    """The ε of ρ-zCDP at a δ, by Corollary 13 of Canonne, Kamath and Steinke, at its best order α = 1 + a."""
    a = _least(lambda a: rho * a * a + math.log1p(a) + math.log(delta) >= 0)
    return max(rho * (1 + a) - (math.log(delta) + math.log1p(a)) / a - math.log1p(1 / a), 0.0)


@cache
def rho_of(epsilon: float, delta: float) -> float:
    """The largest ρ that is within (ε, δ)."""
    return _least(lambda rho: epsilon_of.__wrapped__(rho, delta) > epsilon) * (1 - 1e-12)


@cache
def analytic_sigma(epsilon: float, delta: float) -> float:
    """The least σ at which continuous noise is (ε, δ)-private for Δ₂ = 1: Theorem 8 of Balle and Wang."""
    from scipy.special import log_ndtr

    def is_private(sigma: float) -> bool:
        above, below = (log_ndtr(sign / (2 * sigma) - epsilon * sigma) for sign in (1, -1))
        return bool(math.exp(above) * -math.expm1(min(epsilon + below - above, 0)) <= delta)

    return _least(is_private)


def checked_delta(delta: object) -> float:
    """A chance strictly between 0 and 1."""
    return number("delta", delta, 1e-100, 1 - 1e-9)


def sigma_of(
    epsilon: float | None, rho: float | None, delta: float | None, l2_sensitivity: float, *, is_discrete: bool
) -> float:
    """Under ρ, σ² = Δ₂² / 2ρ. Under (ε, δ), discrete noise is calibrated through zCDP."""
    if (epsilon is None) == (rho is None) or (rho is None and delta is None):
        raise InputError("Gaussian noise needs either --rho, or --epsilon with --delta.")
    l2 = number("l2_sensitivity", l2_sensitivity, 1e-3, 1e6)
    if rho is not None:
        return l2 / math.sqrt(2 * number("rho", rho, LEAST_RHO, MOST_EPSILON))
    budget = number("epsilon", epsilon, LEAST_EPSILON, MOST_EPSILON), checked_delta(delta)
    return l2 / math.sqrt(2 * rho_of(*budget)) if is_discrete else l2 * analytic_sigma(*budget)
