"""Going through a column's amounts in order, for many groups at once. An *owner* is one side of one group."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import flat

# What is known of an owner's amounts so far.
WEIGHT, MEAN, ZEROS, DISTINCT, FRACTIONS, LEAST, GREATEST = range(7)
SQUARES = 7  # The sum of the squared deviations from the mean.
OTHERS_BELOW = 8  # The other side's weight below this side's least amount.
OTHERS_REACHED = 9  # The other side's weight up to this side's greatest amount, once the walk has left that.
OWNER_FIELDS = 10
# What is known of a group's two distribution functions so far.
LAST_VALUE, LARGEST_GAP, AREA = range(3)
GROUP_FIELDS = 3


class Stretch(NamedTuple):
    """Some amounts of both sides, rising. A value may come several times, but then in no other stretch."""

    values: Floats
    weights: Floats  # None is 0.
    owners: Ids  # Twice the group, plus the side.


@kernel
def add_repeats(weights: Floats, groups: Ids, side: int, out: Stretch) -> int:
    """Make a stretch of one side's sorted `out.values`, with one entry for neighbours of one value and group.

    NaNs, which come last, and lines without weight are left out. Either of `weights` and `groups` may be empty. Return
    the number of entries.
    """
    values, sums, owners = flat(out.values), flat(out.weights), flat(out.owners)
    count = 0
    for i in range(len(out.values)):
        value = values[i]
        weight = flat(weights)[i] if len(weights) else 1.0
        owner = 2 * flat(groups)[i] + side if len(groups) else side
        if value != value or weight == 0:
            continue
        if count and value == values[count - 1] and owner == owners[count - 1]:
            sums[count - 1] += weight
        else:
            values[count], sums[count], owners[count] = value, weight, owner
            count += 1
    return count


class Walk(NamedTuple):
    """What the amounts so far have shown. It starts as zeros."""

    owners: Floats2  # [owner, field]
    groups: Floats2  # [group, field]


@inline
def _move_on(value: float, group: int, totals: Floats, out: Walk) -> None:
    """Leave a group's last value for a greater one. Both distribution functions are level between the two."""
    gaps, truth, release = flat(out.groups[group]), flat(out.owners[2 * group]), flat(out.owners[2 * group + 1])
    gap = abs(truth[WEIGHT] / flat(totals)[2 * group] - release[WEIGHT] / flat(totals)[2 * group + 1])
    gaps[LARGEST_GAP] = max(gaps[LARGEST_GAP], gap)
    gaps[AREA] += gap * (value - gaps[LAST_VALUE])
    for ours, theirs in ((truth, release), (release, truth)):
        ours[OTHERS_BELOW] = theirs[WEIGHT] if ours[WEIGHT] == 0 else ours[OTHERS_BELOW]
        ours[OTHERS_REACHED] = theirs[WEIGHT] if ours[GREATEST] == gaps[LAST_VALUE] else ours[OTHERS_REACHED]
    gaps[LAST_VALUE] = value


@kernel
def walk_amounts(stretch: Stretch, totals: Floats, out: Walk) -> None:
    """Take in the next stretch of amounts. `totals` has each owner's whole weight, or 1 if it has none."""
    for i in range(len(stretch.values)):
        value, weight, owner = flat(stretch.values)[i], flat(stretch.weights)[i], np.uint64(flat(stretch.owners)[i])
        group = owner >> np.uint64(1)
        if value != out.groups[group, LAST_VALUE]:
            _move_on(value, int(np.int64(group)), totals, out)
        known = flat(out.owners[owner])
        if known[WEIGHT] == 0:
            known[LEAST] = value
        if known[WEIGHT] == 0 or value != known[GREATEST]:
            known[DISTINCT] += 1
            known[FRACTIONS] += value != np.floor(value)
        if value == 0:
            known[ZEROS] += weight
        known[GREATEST] = value
        known[WEIGHT] += weight
        deviation = value - known[MEAN]  # Welford's updates lose no digits to a large mean.
        known[MEAN] += deviation * (weight / known[WEIGHT])
        known[SQUARES] += weight * deviation * (value - known[MEAN])


class Ranks(NamedTuple):
    """The places at which each owner's amounts are wanted, and how far the walk has come."""

    wanted: Floats2  # [owner, rank]: rising weights, of which the last is infinite.
    values: Floats2  # [owner, rank]: the first amount that takes the owner's weight beyond each.
    weights: Floats  # [owner]: so far.
    passed: Ints  # [owner]: how many of its values are filled in.


@kernel
def walk_ranks(stretch: Stretch, out: Ranks) -> None:
    """Fill in the values at the ranks that the next stretch of amounts passes."""
    weights, passed = flat(out.weights), flat(out.passed)
    for i in range(len(stretch.values)):
        owner = np.uint64(flat(stretch.owners)[i])
        weights[owner] += flat(stretch.weights)[i]
        while flat(out.wanted[owner])[passed[owner]] < weights[owner]:
            out.values[owner, passed[owner]] = flat(stretch.values)[i]
            passed[owner] += 1
