"""Pearson's r of the numeric columns, from their own values and not from their bins."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations

import numpy as np

from fastscore.kernels import records as kernels
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.held import HeldRecords, SumsBySide
from fastscore.tabulations.marginals.lines import Lines

LEAST_VARIATION = 1e-3  # As a share of the sum of squares. Any less would lose over three digits.


def correlations(columns: Sequence[BinnedColumn], records: HeldRecords) -> dict[Marginal, Floats]:
    """Return Pearson's r [group, side] of each pair of numeric columns, with NaN where it is not defined."""
    numeric = {place: column for place, column in enumerate(columns) if column.is_numeric}
    if len(numeric) < 2:
        return {}
    chosen = list(numeric.values())
    centres = np.tile([column.centre for column in chosen], (2, records.groups, 1))
    moments = _moments_of(chosen, centres, records)
    if _lose_digits(moments):  # A group, or a side, lies far from the truth's centre, and so gets one of its own.
        sums, weights = moments[..., kernels.AMOUNTS].sum(axis=-1), moments[..., kernels.WEIGHTS].sum(axis=-1)
        moments = _moments_of(chosen, centres + sums / np.where(weights > 0, weights, 1), records)
    by_side = [_correlations_from(of_side) for of_side in moments]
    both = np.stack(by_side, axis=-1)
    return {(first, second): both[:, x, y] for (x, first), (y, second) in combinations(enumerate(numeric), 2)}


def _lose_digits(moments: Floats) -> bool:
    """Tell whether some amounts vary little beside their distance from their centre."""
    weights, amounts, squares = (moments[..., field] for field in (kernels.WEIGHTS, kernels.AMOUNTS, kernels.SQUARES))
    return bool(((amounts / np.where(weights > 0, weights, 1)) * amounts > (1 - LEAST_VARIATION) * squares).any())


def _moments_of(columns: Sequence[BinnedColumn], centres: Floats, records: HeldRecords) -> Floats:
    """Return the weighted sums [side, group, x, y, moment] over the records that have an amount in x and in y.

    They are of the amounts less their `centres` [side, group, column].
    """
    shape = (records.groups, len(columns), len(columns), kernels.MOMENTS)
    places = records.places_for_kernels([column.place for column in columns])
    no_codes = np.empty(0)
    amounts_of_codes = [no_codes, *(no_codes if column.numbers is None else column.numbers for column in columns)]
    code_starts, amount_of_code = (
        np.array([0, *accumulate(map(len, amounts_of_codes))]),
        np.concatenate(amounts_of_codes),
    )

    def add_up(side: int, share: Iterator[Lines]) -> SumsBySide:
        by_place = np.pad(centres[side], ((0, 0), (1, 0)))  # The first place is the group's.
        amounts = kernels.Amounts(by_place, code_starts, amount_of_code)
        moments = np.zeros(shape)
        space = kernels.MomentSpace(
            amounts=np.zeros((len(places), kernels.MOMENT_BLOCK)),
            has_amount=np.zeros((len(places), kernels.MOMENT_BLOCK)),
            weights=np.zeros(kernels.MOMENT_BLOCK),
            codes=np.zeros(kernels.MOMENT_BLOCK, np.int32),
        )
        for lines in share:
            kernels.add_moments(lines.addresses(places), lines.length, amounts, space, moments)
        return SumsBySide({side: moments})

    return np.stack(records.merged(SumsBySide, add_up).both(shape))


def _correlations_from(moments: Floats) -> Floats:
    """Return r [group, x, y], with NaN where a column does not vary by more than rounding could explain."""
    weights, amounts = moments[..., kernels.WEIGHTS], moments[..., kernels.AMOUNTS]
    squares, products = moments[..., kernels.SQUARES], moments[..., kernels.PRODUCTS]
    with np.errstate(invalid="ignore", divide="ignore"):
        variation = squares - amounts * amounts / weights
        spread = np.sqrt(np.where(variation > 1e-12 * squares, variation, np.nan))
        covariation = products - amounts * amounts.mT / weights
        return np.asarray((covariation / spread / spread.mT).clip(-1, 1))
