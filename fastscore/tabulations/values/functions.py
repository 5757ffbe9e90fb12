"""The sums, means and percentiles of each cell's amounts."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.frames import list_column, list_parts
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
        """Put each cell's amounts in order."""
        if weights is None:
            return cls(starts, list_parts(list_column("", starts, amounts).list.sort())[1], None)
        cells = np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
        lines = pl.DataFrame({"cell": cells, "amount": amounts, "weight": weights}).sort("cell", "amount", "weight")
        return cls(starts, lines["amount"].to_numpy(), lines["weight"].to_numpy())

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
