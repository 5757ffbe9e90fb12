"""What is added up for one level and table, and the figures that it gives."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fastscore.kernels import errors, tabulating
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.tabulating import BIN_BITS, LARGEST, SLOT_FIELDS, TRUTH
from fastscore.tabulations.tabulate.catalogue import CELL_ERRORS, TABULATED

LEAST_WAITING = 200_000  # Bins of percent errors, before they are merged.
_BIN_MASK = (1 << BIN_BITS) - 1


class PercentBins(NamedTuple):
    """A histogram of the absolute percent errors that are not 0."""

    keys: Ints  # As the kernel makes them: a slot, and in the lowest BIN_BITS the leading bits of an error.
    counts: Ints


@dataclass
class TableSums:
    """The sums of one table over some areas. They grow with the table's cells, but not with the areas.

    A *slot* is one cell of the table in one class of size. `kernels/tabulating.py` names the fields.
    """

    areas: Floats  # [class]
    slots: Floats  # [class, cell, SLOT_FIELDS]
    table: Floats  # [TABLE_FIELDS]
    percents: list[PercentBins]  # They are merged into the first only now and then, since that is slow.
    is_sized_by_cell: bool
    unequal_gaps: float = 0.0  # Σ |p − q| where both sides have a count and they differ. It does not merge.

    @classmethod
    def empty(cls, classes: int, cells: int, *, is_sized_by_cell: bool) -> Self:
        """Return the sums of no area."""
        return cls(
            areas=np.zeros(classes),
            slots=np.zeros((classes, cells, SLOT_FIELDS)),
            table=np.zeros(tabulating.TABLE_FIELDS),
            percents=[PercentBins(np.empty(0, np.int64), np.empty(0, np.int64))],
            is_sized_by_cell=is_sized_by_cell,
        )

    def merge(self, other: Self) -> None:
        """Take in the sums of other areas."""
        largest = np.maximum(self.slots[..., LARGEST], other.slots[..., LARGEST])
        self.areas += other.areas
        self.table += other.table
        self.slots += other.slots
        self.slots[..., LARGEST] = largest
        self.percents += other.percents
        waiting = sum(len(bins.keys) for bins in self.percents[1:])
        if waiting > max(LEAST_WAITING, len(self.percents[0].keys)):
            self.percents = [self._merged_percents()]

    def _merged_percents(self) -> PercentBins:
        keys, ids = np.unique(np.concatenate([bins.keys for bins in self.percents]), return_inverse=True)
        counts = np.bincount(ids, np.concatenate([bins.counts for bins in self.percents]), len(keys))
        return PercentBins(keys, counts.astype(np.int64))

    def errors(self, *, by_class: bool, by_cell: bool, skips_zeros: bool) -> dict[str, Floats]:
        """Return each error measure as [class, cell], with NaN where it is not defined.

        An axis that is not kept apart is pooled, and has one place.
        """
        pooled_axes = tuple(axis for axis, is_kept in enumerate((by_class, by_cell)) if not is_kept)
        sums = self.slots.sum(axis=pooled_axes, keepdims=True)
        largest = self.slots[..., LARGEST].max(axis=pooled_axes, keepdims=True, initial=0)
        compared = self._areas_by_slot().sum(axis=pooled_axes, keepdims=True)
        with_a_percent = sums[..., errors.NONZERO] if skips_zeros else compared
        true_total = sums[..., TRUTH]
        with np.errstate(invalid="ignore", divide="ignore"):
            rmse = np.sqrt(sums[..., errors.SQUARED] / compared)
            figures = {
                "n": compared,
                "mae": sums[..., errors.ABSOLUTE] / compared,
                "rmse": rmse,
                "mean_error": sums[..., errors.SIGNED] / compared,
                "mape": sums[..., errors.ABSOLUTE_PERCENT] / with_a_percent,
                "malpe": sums[..., errors.PERCENT] / with_a_percent,
                "over_5_percent": sums[..., errors.OVER_5] / with_a_percent,
                "over_10_percent": sums[..., errors.OVER_10] / with_a_percent,
                "max_abs_error": np.where(compared > 0, largest, np.nan),
                "cv": np.where(true_total > 0, 100 * rmse * compared / true_total, np.nan),
                "p90_abs_percent_error": self._ninetieth_percentiles(with_a_percent),
            }
        return {name: figures[name] for name in CELL_ERRORS}

    def _areas_by_slot(self) -> Floats:
        """Count the areas that each [class, cell] is of."""
        areas = np.repeat(self.areas[:, None], self.slots.shape[1], axis=1)
        if self.is_sized_by_cell:  # All areas were put in the first class. A cell in a later one has a count above 0.
            areas[1:] = self.slots[1:, :, errors.NONZERO]
            areas[0] -= areas[1:].sum(axis=0)
        return areas

    def _ninetieth_percentiles(self, with_a_percent: Floats) -> Floats:
        """Return the ⌈0.9 n⌉-th smallest of the n percent errors of each line, which is one or more pooled slots.

        `with_a_percent` has each line's n. The errors that no bin has counted are 0.
        """
        shape = with_a_percent.shape
        sizes = with_a_percent.ravel().astype(np.int64)
        line_of_slot = np.broadcast_to(np.arange(len(sizes)).reshape(shape), self.slots.shape[:2]).ravel()

        # Put the bins in order of line, and within a line in order of error.
        slot_keys, counts = self._merged_percents()
        keys = (line_of_slot[slot_keys >> BIN_BITS] << BIN_BITS) | (slot_keys & _BIN_MASK)
        order = keys.argsort()
        keys = keys[order]
        counted_before = np.append(0, counts[order].cumsum())
        line_edges = counted_before[keys.searchsorted(np.arange(len(sizes) + 1) << BIN_BITS)]

        # The zeros are not among them, so count down from each line's largest error.
        above_percentile = sizes // 10
        ranks = line_edges[1:] - above_percentile
        bins = np.append(keys, 0)[counted_before.searchsorted(ranks) - 1] & _BIN_MASK
        percentiles = np.where(ranks > line_edges[:-1], (bins << errors.DROPPED_BITS).view(np.float64), 0)
        return np.where(sizes > 0, percentiles, np.nan).reshape(shape)

    def totals(self) -> tuple[float, float]:
        """Return the total of the truth, and that of the release."""
        return self.slots[..., TRUTH].sum(), self.table[tabulating.RELEASE]

    def tvd(self) -> float:
        """Return ½ Σ |p − q|. A cell that one side lacks, or in which both agree, adds in proportion to its count."""
        truth, release = self.totals()
        if not (truth and release):
            return np.nan
        gaps = self.table[tabulating.TRUTH_ALONE] / truth + self.table[tabulating.RELEASE_ALONE] / release
        gaps += self.table[tabulating.EQUAL] * abs(1 / truth - 1 / release)
        return float((gaps + self.unequal_gaps) / 2)

    def figures(self, *, skips_zeros: bool) -> dict[str, float | None]:
        """Return a line of `by_table`."""
        table = self.table
        with np.errstate(invalid="ignore"):
            figures = {
                "areas": self.areas.sum(),
                "cells": self.slots.shape[1],
                "score": table[tabulating.SCORE] / table[tabulating.SCORED],
                "tvd": self.tvd(),
                "largest_share_within": table[tabulating.LARGE_WITHIN] / table[tabulating.LARGE],
                "blind_share": table[tabulating.BLIND] / table[tabulating.SCORED],
            }
        for name, pooled in self.errors(by_class=False, by_cell=False, skips_zeros=skips_zeros).items():
            figures[name] = pooled.item()
        return {name: _as_figure(figures[name], is_count=measure.is_count) for name, measure in TABULATED.items()}


def _as_figure(value: float, *, is_count: bool) -> float | None:
    if np.isnan(value):
        return None
    return int(value) if is_count else float(value)
