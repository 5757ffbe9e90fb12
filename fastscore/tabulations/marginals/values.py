"""Numeric columns: their values in order, in bounded memory, and the bins that the truth's quantiles make of them."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.tables import dates, numbers
from fastscore.tables.cuts import Cut
from fastscore.tables.keys import is_moment

MOST_BINS = 20
BYTES_PER_VALUE = 64  # While it is gathered and sorted.
SAMPLED_VALUES = 1000  # Of each part, to choose the ranges by.
Part = tuple[int, Floats, Floats | None]  # A side, some of its values, and their weights.
Parts = Callable[[Callable[[Part], Any]], list[Any]]  # Gives a function's value on each part, wherever that is.


class Tally(NamedTuple):
    """Some distinct values, rising, and how many records have each."""

    values: Floats
    counts: Floats  # [side, value]


def as_numbers(values: pl.Series) -> tuple[Floats, bool] | None:
    """A column as floats, with NaN for a blank, and whether they are dates, in seconds. None for other values."""
    if is_moment(values.dtype):
        return (values.cast(pl.Datetime("us")).dt.epoch("us") / 1e6).to_numpy(), True
    if values.dtype.is_numeric():
        parsed = values.cast(pl.Float64)
    elif values.dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return None
    elif (parsed := (text := values.cast(pl.String)).cast(pl.Float64, strict=False)).null_count() > values.null_count():
        parsed = (text := numbers.tidy(text)).cast(pl.Float64, strict=False)
        if parsed.null_count() > text.null_count():
            clock = dates.parse(text, expected=False, pattern=None, day_first=lambda: True).to_series()
            return as_numbers(clock) if clock.null_count() == text.null_count() else None
    found = parsed.to_numpy() + 0.0  # One zero, and one NaN, so that equal values have equal bits.
    return np.where(np.isnan(found), np.nan, found.clip(-1e150, 1e150)), False


def tallies(parts: Parts, lines: int, memory: int) -> Iterator[Tally]:
    """All the values of some parts, in order. If they are too many to sort at once, one range of them at a time."""
    edges = [-np.inf, np.inf]
    if (ranges := -(-lines * BYTES_PER_VALUE // memory)) > 1:
        step = max(lines // (SAMPLED_VALUES * ranges), 1)
        sample = np.concatenate(parts(lambda part: part[1][::step].copy()))
        if len(sample := sample[~np.isnan(sample)]):
            edges[1:1] = np.unique(np.quantile(sample, np.arange(1, ranges) / ranges)).tolist()
    for low, high in pairwise(edges):
        found = parts(partial(_between, low, high))
        distinct, ids = np.unique(np.concatenate([values for _, values, _ in found]), return_inverse=True)
        sides = np.repeat([side for side, _, _ in found], [len(values) for _, values, _ in found])
        counts = np.bincount(sides * len(distinct) + ids, np.concatenate([own for *_, own in found]), 2 * len(distinct))
        yield Tally(distinct, counts.astype(np.float64).reshape(2, -1))


def _between(low: float, high: float, part: Part) -> tuple[int, Floats, Floats]:
    side, values, weights = part
    inside = (values >= low) & (values < high)
    if weights is not None:
        return side, values[inside], weights[inside]
    own, times = np.unique(values[inside], return_counts=True)
    return side, own, times.astype(np.float64)


def ks_distance(found: Iterable[Tally], totals: Floats) -> float | None:
    """The largest gap between the two sides' distribution functions. `totals` has how many values each side has."""
    if not totals.all():
        return None
    before, largest = 0.0, 0.0
    for _, counts in found:
        gaps = before + (counts[0] / totals[0] - counts[1] / totals[1]).cumsum()
        before, largest = np.append(before, gaps)[-1], abs(gaps).max(initial=largest)
    return float(min(largest, 1))


def quantile_cut(found: Iterable[Tally], total: float, lines: float) -> Cut | None:
    """Edges at the truth's quantiles, as NumPy interpolates them. None if it has too few values to count as numeric.

    `total` is the sum of the truth's weights. Those that come to less than its `lines` are shares, and are scaled up.
    """
    scale = max(lines / total, 1) if total else 1
    ranks = np.arange(1, MOST_BINS) * (total * scale - 1) / MOST_BINS
    wanted = np.concatenate([np.floor(ranks), np.ceil(ranks)])
    at_rank, before, distinct = np.full(len(wanted), np.nan), 0.0, 0
    for values, counts in found:
        own, up_to = values[counts[0] > 0], before + scale * counts[0][counts[0] > 0].cumsum()
        if len(own):
            is_open = wanted >= before
            at_rank[is_open] = own[up_to.searchsorted(wanted[is_open], side="right").clip(max=len(own) - 1)]
            before, distinct = up_to[-1], distinct + len(own)
    low, high = at_rank.reshape(2, -1)
    return Cut(tuple(np.unique(low + (high - low) * (ranks % 1)).tolist())) if distinct > MOST_BINS else None


def bin_labels(cut: Cut, *, are_moments: bool) -> list[str]:
    """With short edges, and the blank last."""

    def spelt(edge: float) -> str:
        return (
            str(dt.datetime(1970, 1, 1) + dt.timedelta(seconds=round(edge))).removesuffix(" 00:00:00")
            if are_moments
            else f"{edge:.6g}"
        )

    edges = list(map(spelt, cut.edges))
    return [
        f"under {edges[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(edges)),
        f"{edges[-1]} or more",
        "",
    ]
