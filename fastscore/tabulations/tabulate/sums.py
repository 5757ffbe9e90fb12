"""What is added up for one level and table, and the figures that it gives."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fastscore.kernels import errors, tabulating
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.tabulating import BIN_BITS, LARGEST, SLOT_FIELDS, TRUTH
from fastscore.tabulations.tabulate.catalogue import CELL_ERRORS

LEAST_WAITING = 200_000  # Bins of percent errors, before they are merged.


@dataclass
class Sums:
    """It merges, and grows with the table's cells but not with the areas."""

    areas: Floats  # [class]
    slots: Floats  # [class, cell, SLOT_FIELDS]
    table: Floats  # [TABLE_FIELDS]
    percents: list[tuple[Ints, Ints]] = field(default_factory=list)  # Keys as the kernel makes them, and how often.
    is_sized_by_cell: bool = False
    unequal_gaps: float = 0.0  # Σ |p − q| where both sides have a count and they differ. It does not merge.

    def merge(self, other: "Sums") -> None:
        """Take in another's."""
        largest = np.maximum(self.slots[..., LARGEST], other.slots[..., LARGEST])
        self.areas, self.slots, self.table = (
            self.areas + other.areas,
            self.slots + other.slots,
            self.table + other.table,
        )
        self.slots[..., LARGEST] = largest
        self.percents = self.percents + other.percents
        if sum(len(keys) for keys, _ in self.percents[1:]) > max(LEAST_WAITING, len(self.percents[0][0])):
            self.percents = [self._bins()]

    def _bins(self) -> tuple[Ints, Ints]:
        keys, counts = map(np.concatenate, zip(*self.percents, strict=True))
        distinct, ids = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(ids, counts, len(distinct)).astype(np.int64)

    def errors(self, *, by_class: bool, by_cell: bool, skips_zeros: bool) -> dict[str, Floats]:
        """Each error measure [class, cell], where an axis that is not kept apart has one place. NaN is undefined."""
        axes = tuple(axis for axis, is_kept in enumerate((by_class, by_cell)) if not is_kept)
        sums = self.slots.sum(axis=axes, keepdims=True)
        n = self._areas_by_slot().sum(axis=axes, keepdims=True)
        in_percents = sums[..., errors.NONZERO] if skips_zeros else n
        with np.errstate(invalid="ignore", divide="ignore"):
            mae, squared, mean = (sums[..., own] / n for own in range(errors.ABSOLUTE_PERCENT))
            percents = [sums[..., own] / in_percents for own in range(errors.ABSOLUTE_PERCENT, errors.NONZERO)]
            cv = np.where(sums[..., TRUTH] > 0, 100 * np.sqrt(squared) * n / sums[..., TRUTH], np.nan)
        largest = np.where(n > 0, self.slots[..., LARGEST].max(axis=axes, keepdims=True, initial=0), np.nan)
        line_of_slot = np.broadcast_to(np.arange(n.size).reshape(n.shape), self.slots.shape[:2]).ravel()
        p90 = self._p90(line_of_slot, in_percents.ravel().astype(np.int64)).reshape(n.shape)
        return dict(zip(CELL_ERRORS, (n, mae, np.sqrt(squared), mean, *percents, largest, cv, p90), strict=True))

    def _areas_by_slot(self) -> Floats:
        """How many areas each [class, cell] is of."""
        found = np.repeat(self.areas[:, None], self.slots.shape[1], axis=1)
        if self.is_sized_by_cell:  # All areas were put in the first class. A cell in a later one has a count above 0.
            found[1:] = self.slots[1:, :, errors.NONZERO]
            found[0] -= found[1:].sum(axis=0)
        return found

    def _p90(self, line_of_slot: Ints, n: Ints) -> Floats:
        """The ⌈0.9 n⌉-th smallest of each line. The errors that no bin has counted are 0."""
        keys, counts = self._bins()
        keys = line_of_slot[keys >> BIN_BITS] << BIN_BITS | keys & (1 << BIN_BITS) - 1
        order = keys.argsort()
        keys, up_to = keys[order], np.append(0, counts[order].cumsum())
        edges = up_to[keys.searchsorted(np.arange(len(n) + 1) << BIN_BITS)]
        wanted = edges[1:] - (n - -(-9 * n // 10))
        bins = np.append(keys, 0)[up_to.searchsorted(wanted) - 1] & (1 << BIN_BITS) - 1
        return np.where(n > 0, np.where(wanted > edges[:-1], (bins << errors.DROPPED_BITS).view(np.float64), 0), np.nan)

    @property
    def totals(self) -> tuple[float, float]:
        """The truth's and the release's."""
        return self.slots[..., TRUTH].sum(), self.table[tabulating.RELEASE]

    def tvd(self) -> float:
        """½ Σ |p − q|. A cell that one side lacks, or in which both agree, adds in proportion to its count."""
        truth, release = self.totals
        if not (truth and release):
            return np.nan
        gaps = self.table[tabulating.TRUTH_ALONE] / truth + self.table[tabulating.RELEASE_ALONE] / release
        gaps += self.table[tabulating.EQUAL] * abs(1 / truth - 1 / release)
        return float((gaps + self.unequal_gaps) / 2)

    def figures(self, *, skips_zeros: bool) -> dict[str, float | None]:
        """A line of `by_table`."""
        own = self.table
        with np.errstate(invalid="ignore"):
            found = {
                "areas": self.areas.sum(),
                "cells": self.slots.shape[1],
                "score": own[tabulating.SCORE] / own[tabulating.SCORED],
                "tvd": self.tvd(),
                "largest_share_within": own[tabulating.LARGE_WITHIN] / own[tabulating.LARGE],
            }
        found |= {
            name: one.item()
            for name, one in self.errors(by_class=False, by_cell=False, skips_zeros=skips_zeros).items()
        }
        found["blind_share"] = own[tabulating.BLIND] / own[tabulating.SCORED] if own[tabulating.SCORED] else np.nan
        kinds = dict.fromkeys(("areas", "cells", "n"), int)
        return {name: None if np.isnan(value) else kinds.get(name, float)(value) for name, value in found.items()}


def no_sums(classes: int, cells: int, *, is_sized_by_cell: bool) -> Sums:
    """Of no area."""
    nothing = np.empty(0, np.int64)
    return Sums(
        np.zeros(classes),
        np.zeros((classes, cells, SLOT_FIELDS)),
        np.zeros(tabulating.TABLE_FIELDS),
        [(nothing, nothing)],
        is_sized_by_cell,
    )


def as_columns(figures: dict[str, Floats]) -> dict[str, pl.Series]:
    """Error measures as a table holds them."""
    columns = {name: pl.Series(values.ravel(), nan_to_null=True) for name, values in figures.items()}
    return columns | {"n": columns["n"].cast(pl.Int64)}
