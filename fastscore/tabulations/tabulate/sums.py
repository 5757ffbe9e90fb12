"""What is added up for every table at one level, and the figures that it gives."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.kernels import errors, tabulating
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.tabulating import LARGEST, SLOT_FIELDS, TABLE_FIELDS, TRUTH, Sums
from fastscore.runtime.factorizing import factorize_indices
from fastscore.tabulations.tabulate.catalogue import CELL_ERRORS, TABULATED
from fastscore.tabulations.tabulate.layout import CellLayout

LEAST_WAITING = 200_000  # Bins of percent errors, before they are merged.


class PercentBins(NamedTuple):
    """A histogram of the absolute percent errors that are not 0. A key may be repeated."""

    keys: Ints  # As the kernel makes them: the leading bits of an error, and in the lowest SLOT_BITS a slot.
    counts: Floats


@dataclass
class LevelSums:
    """The sums of every table over some areas. They grow with the tables' cells, but not with the areas."""

    sums: Sums  # `kernels/tabulating.py` names the fields.
    percents: list[PercentBins]  # They are merged into the first only now and then, since that is slow.

    @classmethod
    def empty(cls, layout: CellLayout) -> Self:
        """Return the sums of no area."""
        sums = Sums(
            areas=np.zeros(layout.classes),
            slots=np.zeros((layout.slots, SLOT_FIELDS)),
            tables=np.zeros((len(layout.tables), TABLE_FIELDS)),
        )
        return cls(sums, [PercentBins(np.empty(0, np.int64), np.empty(0))])

    def merge(self, other: Self) -> None:
        """Take in the sums of other areas."""
        largest = np.maximum(self.sums.slots[:, LARGEST], other.sums.slots[:, LARGEST])
        for ours, theirs in zip(self.sums, other.sums, strict=True):
            np.add(ours, theirs, out=ours)
        self.sums.slots[:, LARGEST] = largest
        self.add_percents(other.percents)

    def add_percents(self, percents: list[PercentBins]) -> None:
        """Take in some percent errors."""
        self.percents += percents
        waiting = sum(len(bins.keys) for bins in self.percents[1:])
        if waiting > max(LEAST_WAITING, len(self.percents[0].keys)):
            keys, counts = self._all_percents()
            ids, firsts = factorize_indices(pl.Series(keys).to_frame())
            self.percents = [PercentBins(keys[firsts], np.bincount(ids, counts).astype(np.float64, copy=False))]

    def _all_percents(self) -> PercentBins:
        return PercentBins._make(map(np.concatenate, zip(*self.percents, strict=True)))

    def percents_in_order(self) -> PercentBins:
        """Return the percent errors, from the smallest."""
        keys, counts = self._all_percents()
        order = keys.argsort()
        return PercentBins(keys[order], counts[order])

    def totals(self, layout: CellLayout) -> Floats:
        """Return the totals [table, side]."""
        truth = np.bincount(layout.table_of_slot, self.sums.slots[:, TRUTH], len(layout.tables))
        return np.stack([truth, self.sums.tables[:, tabulating.RELEASE]], axis=1)


class LevelErrors:
    """The figures of every table at one level, once all its areas have been measured."""

    def __init__(self, sums: LevelSums, layout: CellLayout) -> None:
        self._sums = sums.sums
        self._totals = sums.totals(layout)
        self._percents = sums.percents_in_order()
        self._layout = layout

    def by_line(self, line_of_slot: Ids, lines: int) -> dict[str, Floats]:
        """Return each error measure for some lines, each of which pools some slots. It is NaN where not defined."""

        def pooled(by_slot: Floats) -> Floats:
            return np.bincount(line_of_slot, by_slot, lines).astype(np.float64, copy=False)

        sums = [pooled(field) for field in self._sums.slots.T]
        largest = np.zeros(lines)
        np.maximum.at(largest, line_of_slot, self._sums.slots[:, LARGEST])
        compared = pooled(self._areas_by_slot())
        with_a_percent = sums[errors.NONZERO] if self._layout.skips_zeros else compared
        with np.errstate(invalid="ignore", divide="ignore"):
            rmse = np.sqrt(sums[errors.SQUARED] / compared)
            figures = {
                "n": compared,
                "mae": sums[errors.ABSOLUTE] / compared,
                "rmse": rmse,
                "mean_error": sums[errors.SIGNED] / compared,
                "mape": sums[errors.ABSOLUTE_PERCENT] / with_a_percent,
                "malpe": sums[errors.PERCENT] / with_a_percent,
                "over_5_percent": sums[errors.OVER_5] / with_a_percent,
                "over_10_percent": sums[errors.OVER_10] / with_a_percent,
                "max_abs_error": np.where(compared > 0, largest, np.nan),
                "cv": np.where(sums[TRUTH] > 0, 100 * rmse * compared / sums[TRUTH], np.nan),
                "p90_abs_percent_error": self._ninetieth_percentiles(line_of_slot, with_a_percent),
            }
        return {name: figures[name] for name in CELL_ERRORS}

    def _areas_by_slot(self) -> Floats:
        """Count the areas that each slot is of."""
        areas = np.tile(self._sums.areas, (self._layout.cells, 1))
        # If cells are sized by their own counts, all areas are in the first class. A later one has counts above 0.
        if self._layout.is_sized_by_cell:
            areas[:, 1:] = self._sums.slots[:, errors.NONZERO].reshape(areas.shape)[:, 1:]
            areas[:, 0] -= areas[:, 1:].sum(axis=1)
        return areas.ravel()

    def _ninetieth_percentiles(self, line_of_slot: Ids, with_a_percent: Floats) -> Floats:
        """Return the ⌈0.9 n⌉-th smallest of each line's n percent errors. Those that no bin has counted are 0."""
        bits = np.zeros(len(with_a_percent), np.int64)
        tabulating.find_percentiles(*self._percents, line_of_slot, with_a_percent // 10, bits)
        return np.where(with_a_percent > 0, bits.view(np.float64), np.nan)

    def _tvd(self, unequal_gaps: Floats) -> Floats:
        """Return ½ Σ |p − q|. A cell that one side lacks, or in which both agree, adds in proportion to its count."""
        tables = self._sums.tables.T
        truth, release = self._totals.T
        gaps = tables[tabulating.TRUTH_ALONE] / truth + tables[tabulating.RELEASE_ALONE] / release
        gaps += tables[tabulating.EQUAL] * abs(1 / truth - 1 / release)
        return np.where((truth > 0) & (release > 0), (gaps + unequal_gaps) / 2, np.nan)

    def by_table(self, unequal_gaps: Floats) -> dict[str, dict[str, float | None]]:
        """Return each table's line of `by_table`, given its Σ |p − q| where both sides have a count and they differ."""
        layout, tables = self._layout, self._sums.tables.T
        with np.errstate(invalid="ignore", divide="ignore"):
            figures = {
                "areas": np.full(len(layout.tables), self._sums.areas.sum()),
                "cells": layout.cell_counts,
                "score": tables[tabulating.SCORE] / tables[tabulating.SCORED],
                "tvd": self._tvd(unequal_gaps),
                "largest_share_within": tables[tabulating.LARGE_WITHIN] / tables[tabulating.LARGE],
                "blind_share": tables[tabulating.BLIND] / tables[tabulating.SCORED],
                **self.by_line(layout.table_of_slot, len(layout.tables)),
            }
        lines: dict[str, dict[str, float | None]] = {table: {} for table in layout.tables}
        for name, measure in TABULATED.items():
            for line, value in zip(lines.values(), figures[name].tolist(), strict=True):
                line[name] = _as_figure(value, is_count=measure.is_count)
        return lines


def _as_figure(value: float, *, is_count: bool) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if is_count else float(value)
