"""How far two samples of one population can differ by chance. The bounds are cautious."""

import numpy as np

from fastscore.kernels.jit import Floats

FALSE_ALARM = 0.002  # The bound on each rule's chance to find a fault anywhere in an honest release.


def limit_for(tests: Floats | int) -> Floats:
    """Return the surprise that none of so many tests should reach."""
    return np.asarray(np.log(np.maximum(tests, 1) / FALSE_ALARM))


def surprise(shares: Floats, sizes: Floats) -> Floats:
    """Return how unlikely two samples are to have such different `shares` [..., side] of something.

    It is half the G statistic of the two counts, so the chance is at most e to the minus that.
    """
    counts = shares * sizes
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled_share = counts.sum(axis=-1, keepdims=True) / sizes.sum(axis=-1, keepdims=True)
        return np.asarray(np.where(counts == 0, 0, counts * np.log(shares / pooled_share)).sum(axis=-1))


def margin(sizes: Floats, tests: int) -> Floats:
    """Return how far [group] a distance between two samples' shares can pass its mean, by McDiarmid's inequality."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.sqrt(limit_for(tests) / 2 * (1 / sizes).sum(axis=-1)))
