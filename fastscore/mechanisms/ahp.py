"""AHP, of Zhang et al.: cells with similar noisy counts share one measurement."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.kernels.jit import Floats, Ints, kernel, step
from fastscore.mechanisms.common import Seed, check_arguments, noisy, release_groups

SORTING_SHARE = 0.85  # The share of ε that goes on sorting the cells.
ZEROING_FACTOR = 0.35  # A noisy count of up to this many times ln(cells) / ε is taken for 0.


def ahp(counts: ArrayLike, epsilon: float, *, seed: Seed = None, sensitivity: float = 1) -> Floats:
    """Sort and group the cells with 85% of ε, and measure the groups with the rest. For simulation only.

    >>> ahp([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = check_arguments("ahp", counts, epsilon, sensitivity, seed)
    sorting_epsilon = SORTING_SHARE * epsilon
    totals_epsilon = (1 - SORTING_SHARE) * epsilon

    values = noisy(counts.ravel(), 1 / sorting_epsilon, noise)
    values[values <= ZEROING_FACTOR * math.log(len(values)) / sorting_epsilon] = 0.0
    order = values.argsort()
    ascending = values[order]
    running_sums = np.concatenate([[0.0], ascending.cumsum()])
    variance = 2 / totals_epsilon**2
    group_of_cell = np.empty(len(values), np.int64)
    group_sorted(ascending, running_sums, variance, order, group_of_cell)
    return release_groups(counts, group_of_cell, totals_epsilon, noise)


@step
def can_cost_at_most(limit: float, values: Floats, running_sums: Floats, first: int, variance: float) -> bool:
    """Return whether some run from `first`, of length L, has (values[first] − its mean)² + variance / L² ≤ limit.

    The first term only grows with L. So what it leaves of the limit gives the next L worth trying,
    and nothing has to scan every run, which would be quadratic.
    """
    length = 1
    while first + length <= len(values):
        mean = (running_sums[first + length] - running_sums[first]) / length
        remainder = limit - (mean - values[first]) ** 2
        if remainder * length * length >= variance:
            return True
        if remainder * len(values) * len(values) < variance:
            return False
        length = max(length + 1, int(math.sqrt(variance / remainder)))
    return False


@kernel
def group_sorted(values: Floats, running_sums: Floats, variance: float, order: Ints, group_of_cell: Ints) -> None:
    """Write each cell's group. A value joins the open group unless it could do as well at the start of a new one.

    `values` are ascending, `order` has the cell of each, and `running_sums` has the sum of those before each.
    `variance` is that of the noise that a group's total will get.
    """
    group = 0
    size = 1
    mean = values[0]
    group_of_cell[order[0]] = 0
    for rank in range(1, len(values)):
        added_cost = size / (size + 1) * (values[rank] - mean) ** 2 + variance / (size + 1) - variance / size
        if can_cost_at_most(added_cost, values, running_sums, rank, variance):
            group += 1
            size = 0
            mean = 0.0
        size += 1
        mean += (values[rank] - mean) / size
        group_of_cell[order[rank]] = group
