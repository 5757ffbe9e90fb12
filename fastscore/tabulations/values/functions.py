"""The sums, means and percentiles of each cell's amounts."""

from typing import NamedTuple, Self

import numpy as np

from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.quantiles import between
from fastscore.tabulations.values.design import Value

ROUNDING = 1e-14  # Of the sum of the sizes of some amounts: what adding them up may leave, where they cancel.


def without_rounding(sums: Floats, sizes: Floats) -> Floats:
    """Set to 0 each sum that is only what rounding has left of amounts that cancel, as 0.1 + 0.2 − 0.3 is."""
    return np.where(abs(sums) <= np.minimum(ROUNDING * sizes, 0.5), 0.0, sums)


class CellAmounts(NamedTuple):
    """Each cell's amounts, from the least, with the blanks last. No order of the records changes any sum of them."""

    starts: Ints  # Where each cell's begin, and the last one's end. Every cell has some.
    amounts: Floats
    weights: Floats | None  # How many records each stands for. Without them, one.

    @classmethod
    def sorted(cls, starts: Ints, amounts: Floats, weights: Floats | None) -> Self:
        """Put each cell's amounts in order.

        NumPy sorts all the cells of one length at once, as rows. Polars' sort of lists takes twenty times as long.
        """
        in_order = cls(starts, empty(len(amounts)), None if weights is None else empty(len(weights)))
        lengths = np.diff(starts)
        by_length = lengths.argsort()
        for cells in np.split(by_length, np.flatnonzero(np.diff(lengths[by_length])) + 1):
            places = starts[cells, None] + np.arange(lengths[cells[0]])
            if weights is None or in_order.weights is None:
                in_order.amounts[places] = np.sort(amounts[places])
            else:
                sources = np.take_along_axis(places, np.lexsort((weights[places], amounts[places])), axis=1)
                in_order.amounts[places], in_order.weights[places] = amounts[sources], weights[sources]
        return in_order

    def apply(self, value: Value) -> Floats:
        """Return a value's function of each cell. A mean or a percentile of no amounts is NaN."""
        is_amount = ~np.isnan(self.amounts)
        weights = is_amount if self.weights is None else np.where(is_amount, self.weights, 0.0)
        records = self._by_cell(weights)
        if value.function == "percentile":
            return np.where(records > 0, self._percentiles(value.share, weights, records), np.nan)
        terms = np.where(is_amount, self.amounts, 0.0) * weights
        sums = without_rounding(self._by_cell(terms), self._by_cell(abs(terms)))
        return sums if value.function == "sum" else sums / np.where(records > 0, records, np.nan)

    def _by_cell(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self.starts[:-1], dtype=np.float64)

    def _percentiles(self, share: float, weights: Floats, records: Floats) -> Floats:
        """Interpolate between two records of each cell, as NumPy's `quantile` does by default."""
        rank = share * np.maximum(records - 1, 0)
        ranks = np.stack([np.floor(rank), np.ceil(rank)])
        if self.weights is None:
            places = self.starts[:-1] + ranks.astype(np.int64)
        else:
            records_before = records.cumsum() - records
            places = weights.cumsum().searchsorted(records_before + ranks, side="right")
        lower, upper = self.amounts.take(places, mode="clip")
        return between(lower, upper, rank - ranks[0])
