"""The two-sided geometric mechanism."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.errors import InputError
from fastscore.core.validation import whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import Seed, check_arguments


def geometric(
    counts: ArrayLike,
    epsilon: float,
    *,
    seed: Seed = None,
    sensitivity: float = 1,
    lower: int | None = 0,
    upper: int | None = None,
) -> Floats:
    """Add a whole number k to every cell, with probability ∝ exp(−ε·|k| / sensitivity). For simulation only.

    The results are clamped between `lower` and `upper`. Either may be None, for no bound.

    >>> geometric([900, 40], epsilon=100, seed=1).round()
    array([900.,  40.])
    """
    counts, epsilon, noise = check_arguments("geometric", counts, epsilon, sensitivity, seed)
    low = -math.inf if lower is None else whole_number("lower", lower, -(2**53))
    high = math.inf if upper is None else whole_number("upper", upper, -(2**53))
    if low > high:
        raise InputError("geometric needs lower to be at most upper.")
    if (counts != np.floor(counts)).any():
        raise InputError("geometric needs whole counts. Use laplace for fractional ones.")
    # The floor of an exponential value is geometric, and the difference of two of those is two-sided.
    up = np.floor(abs(noise.laplace(0.0, 1 / epsilon, counts.shape)))
    down = np.floor(abs(noise.laplace(0.0, 1 / epsilon, counts.shape)))
    return np.asarray(np.clip(counts + up - down, low, high))
