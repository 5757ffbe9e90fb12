"""The amounts of a numeric column in order, in bounded memory, and the bins that the truth's quantiles make of them."""

import datetime as dt
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut

MOST_BINS = 20
BYTES_PER_VALUE = 64  # While it is gathered and sorted.
SAMPLED_VALUES = 1000  # For each range, to choose the ranges by.


class Part(NamedTuple):
    """Some of one side's amounts, with NaN for the lines that have none."""

    side: int
    values: Floats
    weights: Floats | None = None
    lines: Floats | None = None  # How many lines each value stands for, if not one.


Parts = Callable[[Callable[[Part], Any]], list[Any]]  # Gives a function's value on each part, wherever that is.


class Tally(NamedTuple):
    """Some distinct values, rising, and how many records have each."""

    values: Floats
    counts: Floats  # [side, value]


class Shape(NamedTuple):
    """What decides a column's kind and bins. All but the extremes is of the truth alone."""

    quantiles: Floats  # At 0, 5% … 100%, as NumPy interpolates them.
    distinct: int
    lines: float  # That have an amount.
    is_whole: bool
    extremes: tuple[tuple[int, float], ...]  # Each side's least and greatest amount, with the side.

    def cut(self) -> Cut:
        """Bins between the quantiles, of which the outer ones are open. A value that is two of them has its own."""
        values, repeats = np.unique(self.quantiles, return_counts=True)
        just_above = np.nextafter(values[repeats > 1], np.inf)
        return Cut(tuple(np.union1d(self.quantiles[1:-1], just_above).tolist()))


class Distribution:
    """Both sides' amounts. If they are too many to sort at once, they are gone through one range at a time."""

    def __init__(self, parts: Parts, memory: int) -> None:
        self._parts, self._totals, self._lines, length = parts, np.zeros(2), np.zeros(2), 0
        for side, total, lines, size in parts(_size_of):
            self._totals[side] += total
            self._lines[side] += lines
            length += size
        self._edges = [-np.inf, *self._inner_edges(length, math.ceil(length * BYTES_PER_VALUE / memory)), np.inf]
        self._kept = list(self._sorted()) if len(self._edges) == 2 else None

    def _inner_edges(self, length: int, ranges: int) -> list[float]:
        if ranges <= 1:
            return []
        step = max(length // (SAMPLED_VALUES * ranges), 1)
        sample = np.concatenate(self._parts(lambda part: part.values[::step].copy()))
        sample = sample[~np.isnan(sample)]
        return list(np.unique(np.quantile(sample, np.arange(1, ranges) / ranges))) if len(sample) else []

    def _sorted(self) -> Iterator[Tally]:
        for low, high in pairwise(self._edges):
            found: list[Part] = self._parts(partial(_between, low, high))
            distinct, ids = np.unique(np.concatenate([part.values for part in found]), return_inverse=True)
            sides = np.repeat([part.side for part in found], [len(part.values) for part in found])
            weights = np.concatenate([part.weights for part in found if part.weights is not None])
            counts = np.bincount(sides * len(distinct) + ids, weights, 2 * len(distinct))
            yield Tally(distinct, counts.astype(np.float64).reshape(2, -1))

    def _tallies(self) -> Iterator[Tally]:
        return self._sorted() if self._kept is None else iter(self._kept)

    def ks_distance(self) -> float | None:
        """The largest gap between the two sides' distribution functions."""
        if not self._totals.all():
            return None
        before, largest = 0.0, 0.0
        for _, counts in self._tallies():
            gaps = before + (counts[0] / self._totals[0] - counts[1] / self._totals[1]).cumsum()
            before, largest = np.append(before, gaps)[-1], abs(gaps).max(initial=largest)
        return float(min(largest, 1))

    def shape(self) -> Shape:
        """Weights that come to less than the truth's lines are shares, and are scaled up to them."""
        total = max(self._totals[0], self._lines[0])
        scale = total / self._totals[0] if self._totals[0] else 1
        ranks = np.arange(MOST_BINS + 1) * (total - 1) / MOST_BINS
        wanted = np.concatenate([np.floor(ranks), np.ceil(ranks)])
        at_rank, before, distinct, is_whole = np.full(len(wanted), np.nan), 0.0, 0, True
        extremes: list[tuple[int, float]] = []
        for values, counts in self._tallies():
            truth, release = (values[of_side > 0] for of_side in counts)
            extremes += [
                (side, float(found[end]))
                for side, found in enumerate((truth, release))
                if len(found)
                for end in (0, -1)
            ]
            if len(truth):
                up_to, is_open = before + scale * counts[0][counts[0] > 0].cumsum(), wanted >= before
                at_rank[is_open] = truth[up_to.searchsorted(wanted[is_open], side="right").clip(max=len(truth) - 1)]
                before, distinct = up_to[-1], distinct + len(truth)
                is_whole = is_whole and bool((truth == np.floor(truth)).all())
        low, high = at_rank.reshape(2, -1)
        return Shape(low + (high - low) * (ranks % 1), distinct, self._lines[0], is_whole, tuple(extremes))


def _size_of(part: Part) -> tuple[int, float, float, int]:
    """Its side, the weight and the lines of its amounts, and its length. A line without weight is no record."""
    has_amount = ~np.isnan(part.values)
    if part.weights is not None:
        has_amount &= part.weights > 0
    total, lines = (
        np.count_nonzero(has_amount) if each is None else each[has_amount].sum() for each in (part.weights, part.lines)
    )
    return part.side, float(total), float(lines), len(part.values)


def _between(low: float, high: float, part: Part) -> Part:
    is_inside = (part.values >= low) & (part.values < high)
    if part.weights is not None:
        return Part(part.side, part.values[is_inside], part.weights[is_inside])
    distinct, repeats = np.unique(part.values[is_inside], return_counts=True)
    return Part(part.side, distinct, repeats.astype(np.float64))


def _spelt(edge: float, scale: Scale) -> str:
    if scale == "numbers":
        return f"{edge:.0f}" if 1e5 <= abs(edge) < 1e15 else f"{edge:.6g}"
    if scale == "times":
        return str(dt.timedelta(seconds=round(edge)))
    return str(np.datetime64(round(edge), "s")).replace("T", " ").removesuffix(" 00:00:00")


def bin_labels(cut: Cut, scale: Scale) -> list[str]:
    """The label of each bin, with short edges."""
    alone = {low: high for low, high in pairwise(cut.edges) if high == math.nextafter(low, math.inf)}
    # The edge just above a value with a bin of its own is named after that value.
    starts = {edge: _spelt(edge, scale) for edge in cut.edges} | {
        high: f"over {_spelt(low, scale)}" for low, high in alone.items()
    }
    inner = [
        starts[low] if low in alone else f"{starts[low]} to under {starts[high]}" for low, high in pairwise(cut.edges)
    ]
    last = starts[cut.edges[-1]]
    return [f"under {starts[cut.edges[0]]}", *inner, last if cut.edges[-1] in alone.values() else f"{last} or more"]
