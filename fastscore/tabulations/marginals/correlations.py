"""Pearson's r of the numeric columns, from their own values and not from their bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import LINES_AT_ONCE, HeldRecords, weights_of


@dataclass
class PairMoments:
    """Weighted sums [side, x, y] over the records that have an amount in both of two numeric columns x and y."""

    weights: Floats  # Σ 1
    amounts: Floats  # Σ x
    squares: Floats  # Σ x²
    products: Floats  # Σ x y

    @classmethod
    def empty(cls, columns: int) -> Self:
        """Return the sums over no record."""
        shape = (2, columns, columns)
        return cls(weights=np.zeros(shape), amounts=np.zeros(shape), squares=np.zeros(shape), products=np.zeros(shape))

    def merge(self, other: Self) -> None:
        """Add the sums over other records."""
        self.weights += other.weights
        self.amounts += other.amounts
        self.squares += other.squares
        self.products += other.products

    def correlations(self, side: int) -> Floats:
        """Return r [x, y], with NaN where a column does not vary by more than rounding could explain."""
        weights, amounts, squares = self.weights[side], self.amounts[side], self.squares[side]
        with np.errstate(invalid="ignore", divide="ignore"):
            variation = squares - amounts * amounts / weights
            spread = np.sqrt(np.where(variation > 1e-12 * squares, variation, np.nan))
            covariation = self.products[side] - amounts * amounts.T / weights
            return np.asarray((covariation / spread / spread.T).clip(-1, 1))


def correlations(columns: Sequence[BinnedColumn], records: HeldRecords) -> Floats:
    """Return Pearson's r [side, column, column] of each two numeric columns, and NaN for the other pairs."""
    of_all_pairs = np.full((2, len(columns), len(columns)), np.nan)
    places = [place for place, column in enumerate(columns) if column.is_numeric]
    if len(places) >= 2:
        numeric = [columns[place] for place in places]
        moments = records.merged(partial(PairMoments.empty, len(numeric)), partial(_moments_of, numeric))
        for side in range(2):
            of_all_pairs[side][np.ix_(places, places)] = moments.correlations(side)
    return of_all_pairs


def _moments_of(columns: Sequence[BinnedColumn], side: int, frame: pl.DataFrame) -> PairMoments:
    moments = PairMoments.empty(len(columns))
    for lines in frame.iter_slices(LINES_AT_ONCE // 8):
        amounts = np.array([column.values(lines) - column.centre for column in columns])
        has_amount = (~np.isnan(amounts)).astype(np.float64)
        amounts = np.where(has_amount, amounts, 0.0)
        weights = weights_of(lines)
        if weights is None:
            weighted_ones, weighted_amounts = has_amount, amounts
        else:
            weighted_ones, weighted_amounts = has_amount * weights, amounts * weights
        moments.weights[side] += has_amount @ weighted_ones.T
        moments.amounts[side] += amounts @ weighted_ones.T
        moments.squares[side] += amounts**2 @ weighted_ones.T
        moments.products[side] += amounts @ weighted_amounts.T
    return moments
