"""AHP, of Zhang et al.: cells with similar noisy counts share one measurement."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.kernels.jit import Floats, Ints, kernel, step
from fastscore.mechanisms.common import Seed, noisy, release_groups, start

SORTING_SHARE = 0.85
ZEROING = 0.35


def ahp(counts: ArrayLike, epsilon: float, *, seed: Seed = None, sensitivity: float = 1) -> Floats:
    """Sort and group the cells with 85% of ε, and measure the groups with the rest. For simulation only.

    >>> ahp([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = start("ahp", counts, epsilon, sensitivity, seed)
    for_sorting, for_totals = SORTING_SHARE * epsilon, (1 - SORTING_SHARE) * epsilon
    values = noisy(counts.ravel(), 1 / for_sorting, noise)
    values[values <= ZEROING * math.log(len(values)) / for_sorting] = 0.0
    order = values.argsort()
    ascending, groups = values[order], np.empty(len(values), np.int64)
    group_sorted(ascending, np.concatenate([[0.0], ascending.cumsum()]), 2 / for_totals**2, order, groups)
    return release_groups(counts, groups, for_totals, noise)


@step
def can_cost_at_most(limit: float, values: Floats, sums: Floats, j: int, variance: float) -> bool:
    """Whether some run from j, of length L, has (values[j] − its mean)² + variance / L² ≤ limit.

    The first term only grows with L. So what it leaves of the limit gives the next L worth trying,
    and nothing has to scan every run, which would be quadratic.
    """
    length = 1
    while j + length <= len(values):
        left = limit - ((sums[j + length] - sums[j]) / length - values[j]) ** 2
        if left * length * length >= variance:
            return True
        if left * len(values) * len(values) < variance:
            return False
        length = max(length + 1, int(math.sqrt(variance / left)))
    return False


@kernel
def group_sorted(values: Floats, sums: Floats, variance: float, order: Ints, groups: Ints) -> None:
    """A value joins the open group unless it could do as well at the start of a new one."""
    group, size, mean = 0, 1, values[0]
    groups[order[0]] = 0
    for j in range(1, len(values)):
        added_cost = size / (size + 1) * (values[j] - mean) ** 2 + variance / (size + 1) - variance / size
        if can_cost_at_most(added_cost, values, sums, j, variance):
            group, size, mean = group + 1, 0, 0.0
        size += 1
        mean += (values[j] - mean) / size
        groups[order[j]] = group
