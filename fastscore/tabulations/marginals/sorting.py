"""What the amounts of a numeric column show when they are in order: quantiles, and the distance of the two sides."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats
from fastscore.kernels.marginals import Stretch
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.stretches import SortedAmounts

MOST_BINS = 20


class AmountShape(NamedTuple):
    """What decides a column's kind and bins. All but the extremes and the distance is of the truth alone."""

    quantiles: Floats  # At 0, 5% … 100%, as NumPy interpolates them.
    distinct: int
    lines: float  # That have an amount.
    is_whole: bool
    extremes: tuple[tuple[int, float], ...]  # Each side's least and greatest amount, with the side.
    ks: float  # The Kolmogorov-Smirnov distance, or NaN if a side has no amount.


def shape_of_amounts(place: int, records: HeldRecords, workspace: Workspace) -> AmountShape:
    """Return the shape of a variable that is held as amounts."""
    amounts = SortedAmounts(place, records, workspace)
    return _shape_of(amounts.stretches(), amounts.totals, amounts.true_lines)


def shape_of_codes(numbers: Floats, weights: Floats, true_lines: Floats) -> AmountShape:
    """Return the shape of a variable that is held as codes, from each code's amount, weights [code, side] and lines."""
    is_counted = ~np.isnan(numbers)[:, None] & (weights > 0)
    totals = np.array([[weights[is_counted[:, side], side].sum() for side in range(2)]])
    codes, sides = np.nonzero(is_counted)
    order = numbers[codes].argsort()
    codes, sides = codes[order], sides[order]
    stretch = Stretch(numbers[codes], weights[codes, sides], sides.astype(np.int32))
    return _shape_of([stretch], totals, true_lines[is_counted[:, 0]].sum())


def _shape_of(stretches: Iterable[Stretch], totals: Floats, true_lines: float) -> AmountShape:
    """Go through the amounts of one group once. `totals` [1, side] has their weights."""
    # Weights that come to less than the truth's lines are shares, and are scaled up to them.
    true_weight = totals[0, 0]
    records = max(true_weight, true_lines)
    records_per_weight = records / true_weight if true_weight else 1.0
    ranks = np.arange(MOST_BINS + 1) * (records - 1) / MOST_BINS
    whole_ranks, places = np.unique(np.concatenate([np.floor(ranks), np.ceil(ranks)]), return_inverse=True)

    extremes = np.array([[np.inf, np.nan], [np.inf, np.nan]])
    shape = kernels.Shape(np.zeros(kernels.SHAPE_FIELDS), np.empty(len(whole_ranks)), extremes)
    gaps = np.zeros((1, 2))
    for stretch in stretches:
        kernels.walk_shape(stretch, whole_ranks, records_per_weight, shape)
        kernels.walk_distances(stretch, totals, gaps)

    shape.value_at_rank[int(shape.progress[kernels.RANKS_PASSED]) :] = extremes[0, 1]  # Rounding may leave the last.
    below, above = shape.value_at_rank[places].reshape(2, -1)
    return AmountShape(
        quantiles=below + (above - below) * (ranks % 1),
        distinct=int(shape.progress[kernels.DISTINCT]),
        lines=true_lines,
        is_whole=not shape.progress[kernels.FRACTIONS],
        extremes=tuple((side, end) for side in range(2) if totals[0, side] for end in extremes[side].tolist()),
        ks=float(_finished(gaps[:, 1], totals)[0]),
    )


def distances_of_amounts(column: BinnedColumn, records: HeldRecords, workspace: Workspace) -> Floats:
    """Return each group's Kolmogorov-Smirnov distance in a column that is held as amounts."""
    amounts = SortedAmounts(column.place, records, workspace)
    gaps = np.zeros((records.groups, 2))
    for stretch in amounts.stretches():
        kernels.walk_distances(stretch, amounts.totals, gaps)
    return _finished(gaps[:, 1], amounts.totals)


def distances_of_codes(column: BinnedColumn, unbinned_counts: Floats) -> Floats:
    """Return those of a column that is held as codes, from the counts [group, level, side] of its unbinned levels."""
    counts = unbinned_counts[:, ~np.isnan(column.unbinned.labels.to_numpy())]
    totals = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        shares = counts / totals[:, None]
    gaps = (shares[..., 0] - shares[..., 1]).cumsum(axis=1)
    return _finished(abs(gaps).max(axis=1), totals)


def _finished(largest_gaps: Floats, totals: Floats) -> Floats:
    """Return the groups' distances, with NaN where a side has no amount."""
    return np.where(totals.all(axis=1), largest_gaps.clip(max=1), np.nan)
