"""The amounts of a numeric column in order, in bounded memory, and what they show: quantiles and a distance."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats

MOST_BINS = 20
BYTES_PER_VALUE = 64  # While it is gathered and sorted.
SAMPLED_VALUES = 1000  # For each range, to choose the ranges by.


class AmountPortion(NamedTuple):
    """Some of one side's amounts, with NaN for the lines that have none."""

    side: int
    values: Floats
    weights: Floats | None = None
    lines: Floats | None = None  # How many lines each value stands for, if not one.


# It calls a function on each portion of a column, wherever that is held, and lists what the function returns.
MapPortions = Callable[[Callable[[AmountPortion], Any]], list[Any]]


class _PortionSize(NamedTuple):
    """How much a portion holds."""

    side: int
    weight: float  # Of its amounts.
    lines: float  # That have an amount. One without weight is no record, and does not count.
    length: int  # With the NaNs.


class _AmountCounts(NamedTuple):
    """Some distinct amounts, rising, and how many records have each."""

    values: Floats
    counts: Floats  # [side, value]


class AmountShape(NamedTuple):
    """What decides a column's kind and bins. All but the extremes is of the truth alone."""

    quantiles: Floats  # At 0, 5% … 100%, as NumPy interpolates them.
    distinct: int
    lines: float  # That have an amount.
    is_whole: bool
    extremes: tuple[tuple[int, float], ...]  # Each side's least and greatest amount, with the side.


class SortedAmounts:
    """Both sides' amounts. If they are too many to sort at once, they are gone through one range at a time."""

    def __init__(self, map_portions: MapPortions, memory: int) -> None:
        self._map_portions = map_portions
        self._totals = np.zeros(2)  # [side]
        self._lines = np.zeros(2)  # [side]
        length = 0
        sizes: list[_PortionSize] = map_portions(_size_of)
        for size in sizes:
            self._totals[size.side] += size.weight
            self._lines[size.side] += size.lines
            length += size.length
        inner_edges = self._inner_edges(length, ranges=math.ceil(length * BYTES_PER_VALUE / memory))
        self._edges = [-np.inf, *inner_edges, np.inf]
        self._kept = None if inner_edges else list(self._sort_each_range())

    def _inner_edges(self, length: int, ranges: int) -> list[float]:
        """Choose edges, from a sample of the values, that split them into ranges of about one size."""
        if ranges <= 1:
            return []
        step = max(length // (SAMPLED_VALUES * ranges), 1)
        sample = np.concatenate(self._map_portions(lambda portion: portion.values[::step].copy()))
        sample = sample[~np.isnan(sample)]
        if not len(sample):
            return []
        return list(np.unique(np.quantile(sample, np.arange(1, ranges) / ranges)))

    def _sort_each_range(self) -> Iterator[_AmountCounts]:
        for low, high in pairwise(self._edges):
            portions: list[AmountPortion] = self._map_portions(partial(_between, low, high))
            distinct, ids = np.unique(np.concatenate([portion.values for portion in portions]), return_inverse=True)
            sides = np.repeat([portion.side for portion in portions], [len(portion.values) for portion in portions])
            weights = np.concatenate([portion.weights for portion in portions if portion.weights is not None])
            counts = np.bincount(sides * len(distinct) + ids, weights, 2 * len(distinct))
            yield _AmountCounts(distinct, counts.astype(np.float64).reshape(2, -1))

    def _ranges(self) -> Iterator[_AmountCounts]:
        """Yield the amounts of each range in turn."""
        return self._sort_each_range() if self._kept is None else iter(self._kept)

    def ks_distance(self) -> float | None:
        """Return the largest gap between the two sides' distribution functions, if both have amounts."""
        if not self._totals.all():
            return None
        gap_before, largest = 0.0, 0.0
        for _, (truth, release) in self._ranges():
            gaps = gap_before + (truth / self._totals[0] - release / self._totals[1]).cumsum()
            if len(gaps):
                gap_before = gaps[-1]
                largest = max(largest, abs(gaps).max())
        return float(min(largest, 1))

    def shape(self) -> AmountShape:
        """Find the truth's quantiles, and all else that decides the column's kind, in one pass."""
        # Weights that come to less than the truth's lines are shares, and are scaled up to them.
        records = max(self._totals[0], self._lines[0])
        records_per_weight = records / self._totals[0] if self._totals[0] else 1
        ranks = np.arange(MOST_BINS + 1) * (records - 1) / MOST_BINS
        whole_ranks = np.concatenate([np.floor(ranks), np.ceil(ranks)])

        value_at_rank = np.full(len(whole_ranks), np.nan)
        records_before = 0.0
        distinct = 0
        is_whole = True
        extremes: list[tuple[int, float]] = []
        for values, counts in self._ranges():
            is_true = counts[0] > 0
            truth = values[is_true]
            extremes += _ends_of(0, truth) + _ends_of(1, values[counts[1] > 0])
            if not len(truth):
                continue
            # A rank that lies past this range gets its last value for now, and a later range mends that.
            records_up_to = records_before + records_per_weight * counts[0][is_true].cumsum()
            is_open = whole_ranks >= records_before
            places = records_up_to.searchsorted(whole_ranks[is_open], side="right")
            value_at_rank[is_open] = truth[places.clip(max=len(truth) - 1)]
            records_before = records_up_to[-1]
            distinct += len(truth)
            is_whole = is_whole and bool((truth == np.floor(truth)).all())

        below, above = value_at_rank.reshape(2, -1)
        quantiles = below + (above - below) * (ranks % 1)
        return AmountShape(quantiles, distinct, self._lines[0], is_whole, tuple(extremes))


def _ends_of(side: int, rising: Floats) -> list[tuple[int, float]]:
    if not len(rising):
        return []
    return [(side, float(rising[0])), (side, float(rising[-1]))]


def _size_of(portion: AmountPortion) -> _PortionSize:
    is_counted = ~np.isnan(portion.values)
    if portion.weights is not None:
        is_counted &= portion.weights > 0

    def total(of_each_value: Floats | None) -> float:
        return float(np.count_nonzero(is_counted) if of_each_value is None else of_each_value[is_counted].sum())

    return _PortionSize(portion.side, total(portion.weights), total(portion.lines), len(portion.values))


def _between(low: float, high: float, portion: AmountPortion) -> AmountPortion:
    """Return a portion's amounts from `low` to under `high`, always with weights."""
    is_inside = (portion.values >= low) & (portion.values < high)
    if portion.weights is not None:
        return AmountPortion(portion.side, portion.values[is_inside], portion.weights[is_inside])
    distinct, repeats = np.unique(portion.values[is_inside], return_counts=True)
    return AmountPortion(portion.side, distinct, repeats.astype(np.float64))
