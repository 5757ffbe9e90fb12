"""The amounts of a numeric column in order, in bounded memory.

The values are taken one range at a time. Tasks sort their own amounts in that range and add up the repeats, so a
very common value takes no room. Other tasks then merge those into stretches.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.walks import Stretch, add_repeats
from fastscore.runtime.allocation import copied, empty
from fastscore.runtime.frames import gathered
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import GROUP, WEIGHT, Lines

BYTES_PER_VALUE = 24  # While it waits to be merged.
SAMPLED_VALUES = 1000  # For each range, to choose the ranges by.
STRETCH_VALUES = 500_000
BYTES_PER_MERGED_VALUE = 52


class _Amounts(NamedTuple):
    """Some lines' amounts, with NaN for the lines that have none."""

    values: Floats
    weights: Floats | None
    groups: Ids | None

    def chosen(self, lines: np.ndarray) -> "_Amounts":
        """Return those of the lines at some positions."""
        values, weights, groups = self
        return _Amounts(
            gathered(values, lines),
            None if weights is None else gathered(weights, lines),
            None if groups is None else gathered(groups, lines),
        )


class _Sizes(NamedTuple):
    """How much some lines of one side hold."""

    side: int
    weights: Floats  # [group]: of their amounts.
    lines: Floats  # [group]: that have an amount. One without weight is no record, and does not count.
    sample: Floats


class SortedAmounts:
    """Both sides' amounts of one variable that is held as amounts."""

    def __init__(self, place: int, records: HeldRecords, workspace: Workspace) -> None:
        self._place = place
        self._records = records
        self._stretch_values = min(workspace.resources.piece_bytes // BYTES_PER_MERGED_VALUE, STRETCH_VALUES)
        lines = sum(records.lines)
        ranges = math.ceil(lines * BYTES_PER_VALUE / (workspace.resources.memory // 3))
        self.totals = np.zeros((records.groups, 2))  # [group, side]
        self.lines = np.zeros((records.groups, 2))  # [group, side]
        samples = []
        for sizes in records.values(partial(self._sizes_of, max(lines // (SAMPLED_VALUES * ranges), 1))):
            self.totals[:, sizes.side] += sizes.weights
            self.lines[:, sizes.side] += sizes.lines
            samples.append(sizes.sample)
        sample = np.concatenate(samples)
        self._edges = _edges_for(sample[~np.isnan(sample)], ranges)

    def stretches(self) -> Iterator[Stretch]:
        """Yield all the amounts in order."""
        for low, high in pairwise(self._edges):
            yield from self._stretches_between(low, high)

    def _stretches_between(self, low: float, high: float) -> Iterator[Stretch]:
        sorted_by_task = self._records.values(partial(self._sort_between, low, high))
        runs = [run for of_task in sorted_by_task for run in of_task]
        length = sum(len(run.values) for run in runs)
        count = math.ceil(length / self._stretch_values)
        if not count:
            return
        step = max(length // (SAMPLED_VALUES * count), 1)
        edges = _edges_for(np.concatenate([run.values[::step] for run in runs]), count)
        starts = np.array([run.values.searchsorted(edges) for run in runs]).T.tolist()  # [edge, run]
        tasks = (partial(_merged, runs, firsts, ends) for firsts, ends in pairwise(starts))
        yield from self._records.pool.stream(tasks, ahead=None if count > 1 else 0)

    def _amounts_in(self, lines: Lines) -> _Amounts:
        weights = lines.values(WEIGHT) if lines.has(WEIGHT) else None
        return _Amounts(lines.values(self._place), weights, lines.values(GROUP) if self._records.groups > 1 else None)

    def _sizes_of(self, step: int, side: int, share: Iterator[Lines]) -> _Sizes:
        """Weigh the amounts of some lines, and sample every `step`th."""
        totals, lines = np.zeros((2, self._records.groups))
        samples = []
        for values, weights, groups in map(self._amounts_in, share):
            is_counted = ~np.isnan(values)
            if weights is not None:
                is_counted &= weights > 0
            if groups is None:
                counted = np.count_nonzero(is_counted)
                lines += counted
                totals += counted if weights is None else weights[is_counted].sum()
            else:
                lines += np.bincount(groups[is_counted], minlength=len(lines))
                totals += np.bincount(groups[is_counted], None if weights is None else weights[is_counted], len(totals))
            samples.append(values[::step].copy())
        return _Sizes(side, totals, lines, np.concatenate(samples))

    def _sort_between(self, low: float, high: float, side: int, share: Iterator[Lines]) -> list[Stretch]:
        """Return each chunk's amounts from `low` to under `high`, in order and with their repeats added up."""
        runs = []
        for lines in share:
            amounts = self._amounts_in(lines)
            if math.isfinite(low) or math.isfinite(high):
                amounts = amounts.chosen(np.flatnonzero((amounts.values >= low) & (amounts.values < high)))
            runs.append(_in_order(amounts, side))
        return runs


def _edges_for(sample: Floats, ranges: int) -> list[float]:
    """Choose edges that split values like those of a sample into ranges of about one size. The outer ones are open."""
    if ranges <= 1 or not len(sample):
        return [-math.inf, math.inf]
    inner_edges = np.unique(np.sort(sample)[np.arange(1, ranges) * len(sample) // ranges])
    return [-math.inf, *inner_edges.tolist(), math.inf]


def _in_order(amounts: _Amounts, side: int) -> Stretch:
    """Sort one side's amounts, and add up the repeats of each group."""
    if amounts.weights is None and amounts.groups is None:
        amounts = amounts._replace(values=copied(amounts.values))
        amounts.values.sort()
    else:  # The lines are in order of group, and a stable sort keeps a group's repeats together.
        amounts = amounts.chosen(amounts.values.argsort(kind=None if amounts.groups is None else "stable"))
    length = len(amounts.values)
    run = Stretch(amounts.values, empty(length), empty(length, np.int32))
    weights = np.empty(0) if amounts.weights is None else amounts.weights
    groups = np.empty(0, np.int32) if amounts.groups is None else amounts.groups
    count = add_repeats(weights, groups, side, run)
    fields = (field[:count] for field in run)
    return Stretch._make(fields if 8 * count > 7 * length else map(copied, fields))


def _merged(runs: Sequence[Stretch], firsts: Sequence[int], ends: Sequence[int]) -> Stretch:
    """Merge a slice of each of some sorted runs."""
    slices = list(map(slice, firsts, ends))
    joined = []
    for arrays in zip(*runs, strict=True):
        out = empty(sum(ends) - sum(firsts), arrays[0].dtype)
        joined.append(np.concatenate([array[part] for array, part in zip(arrays, slices, strict=True)], out=out))
    order = joined[0].argsort().astype(np.int32)
    return Stretch._make(gathered(array, order) for array in joined)
