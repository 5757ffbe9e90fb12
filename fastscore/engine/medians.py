"""Exact medians of more values than one machine should hold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fastscore.engine.plan import GROUP
from fastscore.kernels.jit import Ints, Words

GATHER_UP_TO = 2_000_000
DIGIT_BITS = 16
POOLED = -1
_SIGN = np.uint64(1 << 63)

# Applies a function to every partition of the values, which are frames of GROUP and r2.
Scan = Callable[[Callable[[pl.DataFrame, Any], Any]], list[Any]]
Gather = Callable[[Callable[[pl.DataFrame], Any]], Any]  # And to all of them as one frame.


def medians(scan: Scan, gather: Gather, counts: list[int]) -> dict[int, float]:
    """The median of each group that has values, and of them all under POOLED."""
    total = sum(counts)
    if not total:
        return {}
    if total <= GATHER_UP_TO:
        return dict(gather(partial(_at_once, len(counts))))
    sizes = {POOLED: total} | {group: count for group, count in enumerate(counts) if count and len(counts) > 1}
    middles = _select(scan, [(group, rank) for group, size in sizes.items() for rank in ((size - 1) // 2, size // 2)])
    found = {group: (low + high) / 2 for group, low, high in zip(sizes, middles[::2], middles[1::2], strict=True)}
    return found if len(counts) > 1 else found | {0: found[POOLED]}


def _at_once(groups: int, values: pl.DataFrame) -> dict[int, float]:
    found = {POOLED: values.select(pl.median("r2")).item()}
    return found | (dict(values.group_by(GROUP).median().rows()) if groups > 1 else {0: found[POOLED]})


def _sortable(frame: pl.DataFrame) -> Words:
    """Floats as words that sort the same way."""
    bits = frame.get_column("r2").to_numpy().view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _next_digits(
    wanted: set[tuple[int, int]], shift: int, frame: pl.DataFrame, _: object
) -> dict[tuple[int, int], Ints]:
    """For each (group, leading digits), the next digits that occur and how often."""
    words, groups = _sortable(frame) >> np.uint64(shift), frame.get_column(GROUP).to_numpy()
    found = {}
    for group, prefix in wanted:
        matching = words[(words >> np.uint64(DIGIT_BITS) == prefix) & ((groups == group) | (group == POOLED))]
        counts = np.bincount(matching.astype(np.uint16))
        found[group, prefix] = np.stack([np.flatnonzero(counts), counts[counts > 0]])
    return found


def _select(scan: Scan, targets: list[tuple[int, int]]) -> list[float]:
    """The value at each (group, rank), a digit a pass."""
    states = [(group, 0, rank) for group, rank in targets]
    for shift in range(64 - DIGIT_BITS, -1, -DIGIT_BITS):
        histograms = scan(partial(_next_digits, {(group, prefix) for group, prefix, _ in states}, shift))
        for position, (group, prefix, rank) in enumerate(states):
            digits, counts = np.concatenate([histogram[group, prefix] for histogram in histograms], axis=1)
            up_to = np.bincount(digits, counts).cumsum()
            digit = int(up_to.searchsorted(rank, side="right"))
            states[position] = group, prefix << DIGIT_BITS | digit, rank - (int(up_to[digit - 1]) if digit else 0)
    words = np.array([word for _, word, _ in states], np.uint64)
    return [float(value) for value in np.where(words & _SIGN, words ^ _SIGN, ~words).view(np.float64)]
