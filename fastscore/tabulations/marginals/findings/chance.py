"""How far two samples of one population can differ by chance. The bounds are cautious."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats

FALSE_ALARM = 0.002  # The bound on each rule's chance to find a fault anywhere in an honest release.


class Chance(NamedTuple):
    """What decides how far an honest release can be off."""

    sizes: Floats  # [group, side]: how many independent records would vary as much as the side's do.
    groups: int  # In all the batches. Each is one more chance of a false alarm.

    def limit_for(self, tests: Floats | int) -> Floats:
        """Return the surprise that none of so many tests in each group should reach."""
        return np.asarray(np.log(np.maximum(tests, 1) * self.groups / FALSE_ALARM))

    def margin(self, tests: int) -> Floats:
        """Return how far [group] a distance between the sides' shares can pass its mean, by McDiarmid's inequality."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.sqrt(self.limit_for(tests) / 2 * (1 / self.sizes).sum(axis=-1)))


def surprise(shares: Floats, sizes: Floats) -> Floats:
    """Return how unlikely two samples are to have such different `shares` [..., side] of something.

    It is half the G statistic of the two counts, so the chance is at most e to the minus that.
    """
    counts = shares * sizes
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled_share = counts.sum(axis=-1, keepdims=True) / sizes.sum(axis=-1, keepdims=True)
        return np.asarray(np.where(counts == 0, 0, counts * np.log(shares / pooled_share)).sum(axis=-1))
