"""The Laplace mechanism."""

from numpy.typing import ArrayLike

from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import Seed, check_arguments, noisy


def laplace(counts: ArrayLike, epsilon: float, *, seed: Seed = None, sensitivity: float = 1) -> Floats:
    """Add Lap(sensitivity / ε) to every cell, as in Hill et al.'s cell-based method. For simulation only.

    >>> laplace([900, 40], epsilon=100, seed=1).round()
    array([900.,  40.])
    """
    counts, epsilon, noise = check_arguments("laplace", counts, epsilon, sensitivity, seed, bytes_per_cell=24)
    return noisy(counts, 1 / epsilon, noise)
