"""What the amounts of a numeric column show when they are in order: their spread, and how far the sides are apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastscore.kernels import walks as kernels
from fastscore.kernels.jit import Floats
from fastscore.kernels.walks import Stretch
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.stretches import SortedAmounts

MOST_BINS = 20
BIN_PERCENTS = tuple(range(0, 101, 100 // MOST_BINS))
PERCENTS = tuple(sorted((*BIN_PERCENTS, 1, 99)))


class AmountShape(NamedTuple):
    """What the truth's amounts show over all the groups, which decides a column's kind and bins."""

    quantiles: Floats  # At the BIN_PERCENTS.
    distinct: int
    lines: float  # That have an amount.
    is_whole: bool


@dataclass(frozen=True)
class Spread:
    """The figures of one column's amounts. Each is [group, side] or [group], with NaN where a side has no amount."""

    _owners: Floats  # [group, side, field]
    _groups: Floats  # [group, field]
    _percentiles: Floats  # [group, side, percent]
    _lines: Floats

    def _field(self, field: int) -> Floats:
        return np.where(self.weights > 0, self._owners[..., field], np.nan)

    @property
    def weights(self) -> Floats:
        """How many records have an amount."""
        return self._owners[..., kernels.WEIGHT]

    @property
    def least(self) -> Floats:
        return self._field(kernels.LEAST)

    @property
    def greatest(self) -> Floats:
        return self._field(kernels.GREATEST)

    @property
    def mean(self) -> Floats:
        return self._field(kernels.MEAN)

    @property
    def sd(self) -> Floats:
        """The standard deviation, which divides by the number of records."""
        return np.asarray(np.sqrt(self._field(kernels.SQUARES).clip(0) / self.weights))

    @property
    def zero_share(self) -> Floats:
        return self._field(kernels.ZEROS) / self.weights

    def percentile(self, percent: int) -> Floats:
        """Return one of the PERCENTS, as NumPy interpolates it."""
        return self._percentiles[..., PERCENTS.index(percent)]

    @property
    def below_others(self) -> Floats:
        """How many of a side's records have an amount below all of the other side's."""
        return self._field(kernels.OTHERS_BELOW)[:, ::-1]

    @property
    def above_others(self) -> Floats:
        """How many have one above all of the other side's."""
        is_above = self.greatest > self.greatest[:, ::-1]
        return np.where(is_above, self.weights - self._owners[:, ::-1, kernels.OTHERS_REACHED], 0)

    @property
    def outside_share(self) -> Floats:
        """The share of the release's amounts that are beyond the truth's range."""
        outside = (self.below_others + self.above_others)[:, 1]
        return (outside / self._field(kernels.WEIGHT)[:, 1]).clip(max=1)

    @property
    def ks(self) -> Floats:
        """The Kolmogorov-Smirnov distance."""
        return np.where(self.weights.all(axis=1), self._groups[:, kernels.LARGEST_GAP].clip(max=1), np.nan)

    @property
    def wasserstein(self) -> Floats:
        """The earth mover's distance over the truth's standard deviation. A constant truth has none, unless it is 0."""
        area = np.where(self.weights.all(axis=1), self._groups[:, kernels.AREA], np.nan)
        true_sd = self.sd[:, 0]
        with np.errstate(over="ignore", invalid="ignore"):
            distance = area / np.where(true_sd > 0, true_sd, np.nan)
        return np.where(area == 0, 0, distance.clip(max=np.finfo(float).max))

    @property
    def true_shape(self) -> AmountShape:
        """The shape of the first group's truth."""
        return AmountShape(
            quantiles=np.array([self.percentile(percent)[0, 0] for percent in BIN_PERCENTS]),
            distinct=int(self._owners[0, 0, kernels.DISTINCT]),
            lines=self._lines[0, 0],
            is_whole=not self._owners[0, 0, kernels.FRACTIONS],
        )


def spread_of_amounts(place: int, records: HeldRecords, workspace: Workspace) -> Spread:
    """Return the spread of a variable that is held as amounts."""
    amounts = SortedAmounts(place, records, workspace)
    return _spread_of(amounts.stretches(), amounts.totals, amounts.lines)


def spread_of_codes(numbers: Floats, weights: Floats, lines: Floats) -> Spread:
    """Return that of one held as codes, from each code's amount, and its weights and lines [group, code, side]."""
    rising_codes = numbers.argsort()[: np.count_nonzero(~np.isnan(numbers))]
    weights, lines = weights[:, rising_codes], lines[:, rising_codes]
    by_owner = weights.swapaxes(0, 1).reshape(len(rising_codes), 2 * len(weights))
    positions, owners = np.nonzero(by_owner)
    stretch = Stretch(numbers[rising_codes[positions]], by_owner[positions, owners], owners.astype(np.int32))
    return _spread_of([stretch], weights.sum(axis=1), np.where(weights > 0, lines, 0).sum(axis=1))


def ranks_to_find(wanted: Floats) -> kernels.Ranks:
    """Start a walk that finds the amounts at some rising weights [owner, rank]."""
    wanted = np.pad(wanted, ((0, 0), (0, 1)), constant_values=np.inf)
    owners = len(wanted)
    return kernels.Ranks(wanted, np.full(wanted.shape, np.nan), np.zeros(owners), np.zeros(owners, np.int64))


def _spread_of(stretches: Iterable[Stretch], totals: Floats, lines: Floats) -> Spread:
    """Go through the amounts once. `totals` [group, side] has their weights."""
    groups = len(totals)
    # Weights that come to less than their lines are shares, and are scaled up to them.
    records = np.maximum(totals, lines).reshape(-1, 1).clip(1)
    places, hundredths = np.divmod((records - 1) * PERCENTS, 100)  # So that a whole number comes out whole.
    whole_places = np.hstack([places, places + (hundredths > 0)])
    rising = whole_places.argsort(axis=1)
    ranks = ranks_to_find(np.take_along_axis(whole_places, rising, axis=1) * (totals.reshape(-1, 1) / records))

    walk = kernels.Walk(np.zeros((2 * groups, kernels.OWNER_FIELDS)), np.zeros((groups, kernels.GROUP_FIELDS)))
    divisors = np.where(totals > 0, totals, 1.0).ravel()
    for stretch in stretches:
        kernels.walk_ranks(stretch, ranks)
        kernels.walk_amounts(stretch, divisors, walk)

    greatest = np.where(totals.ravel() > 0, walk.owners[:, kernels.GREATEST], np.nan)
    found = np.fmin(ranks.values[:, :-1], greatest[:, None])  # Rounding may leave the last ranks unpassed.
    below, above = np.hsplit(np.take_along_axis(found, rising.argsort(axis=1), axis=1), 2)
    percentiles = below + (above - below) * hundredths / 100
    return Spread(walk.owners.reshape(groups, 2, -1), walk.groups, percentiles.reshape(groups, 2, -1), lines)
