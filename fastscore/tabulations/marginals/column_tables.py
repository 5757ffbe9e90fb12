"""One batch's lines of `by_column`, `distributions` and `distances`."""

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.frames import frame_of
from fastscore.tables.source import SIDES
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.comparing import Comparison
from fastscore.tabulations.marginals.disclosure.nearest import PERCENTILES, NearestDistances
from fastscore.tabulations.marginals.figures import MeasuredMarginals, ratio
from fastscore.tabulations.marginals.ordering import natural_key
from fastscore.tabulations.marginals.spreads import Spread
from fastscore.tabulations.marginals.tables import TableLines, measure_columns

MOST_LEVELS = 40  # Of one column, in `distributions`.


def by_column(comparison: Comparison, groups: Ints) -> TableLines:
    """Make a line for each of some groups and each column."""
    measured, totals = comparison.marginals, comparison.totals
    columns = measured.columns
    figures = {name: np.full((len(totals), len(columns)), np.nan) for name in CATALOGUE.tables["by_column"].measures}
    figures["tvd"] = measured.tvd([(place,) for place in range(len(columns))])
    for place, (column, counts) in enumerate(zip(columns, measured.measurer.margins, strict=True)):
        of_column = _by_side("blank_share", ratio(counts[:, column.blank_levels].sum(axis=1), totals))
        of_column |= _of_amounts(measured.spreads[place]) if column.is_numeric else _of_levels(counts)
        for name, by_group in of_column.items():
            figures[name][:, place] = by_group
    if comparison.people:
        figures["transition_tvd"][:, list(comparison.people.pair_of_column)] = comparison.people.transition_tvds()

    group_of_line, column_of_line = np.indices((len(groups), len(columns))).reshape(2, -1)
    names = pl.Series("column", [column.name for column in columns]).gather(column_of_line)
    kinds = pl.Series("kind", [column.kind for column in columns]).gather(column_of_line)
    return TableLines(frame_of([names, kinds, *measure_columns("by_column", figures, groups)]), group_of_line)


def _by_side(name: str, values: Floats) -> dict[str, Floats]:
    return {f"{side}_{name}": of_side for side, of_side in zip(SIDES, values.T, strict=True)}


def _of_levels(counts: Floats) -> dict[str, Floats]:
    in_truth, in_release = counts[..., 0] > 0, counts[..., 1] > 0
    return {"lost_levels": (in_truth & ~in_release).sum(axis=1), "new_levels": (in_release & ~in_truth).sum(axis=1)}


def _of_amounts(spread: Spread) -> dict[str, Floats]:
    figures = {"ks": spread.ks, "wasserstein": spread.wasserstein, "outside_share": spread.outside_share}
    figures |= _by_side("mean", spread.mean) | _by_side("sd", spread.sd) | _by_side("zero_share", spread.zero_share)
    for percent in (1, 50, 99):
        figures |= _by_side(f"p{percent:02}", spread.percentile(percent))
    return figures


def distributions(measured: MeasuredMarginals, groups: Ints) -> TableLines:
    """Make a line for each level that either side has in each of some groups, in the levels' natural order."""
    by_place = []
    first_level = 0
    for place, (column, counts) in enumerate(zip(measured.columns, measured.measurer.margins, strict=True)):
        shares = counts[groups] / measured.measurer.divisors[groups, None]
        is_listed = _most_common(column, shares.max(axis=2))
        levels = _in_natural_order(column, np.flatnonzero(is_listed.any(axis=0)))
        group_of_line, listed = np.nonzero(is_listed[:, levels])
        positions = np.arange(len(listed)) - group_of_line.searchsorted(group_of_line)
        of_lines = (group_of_line, np.full(len(listed), place), positions, first_level + levels[listed])
        by_place.append((*of_lines, shares[group_of_line, levels[listed]]))
        first_level += column.size
    group_of_line, places, positions, levels, shares = map(np.concatenate, zip(*by_place, strict=True))
    columns = [
        pl.Series("column", [column.name for column in measured.columns]).gather(places),
        pl.Series("position", positions),
        pl.concat([column.labels.alias("level") for column in measured.columns]).gather(levels),
        pl.Series("truth_share", shares[:, 0]),
        pl.Series("release_share", shares[:, 1]),
    ]
    return TableLines(frame_of(columns), group_of_line)


def _most_common(column: BinnedColumn, shares: Floats) -> np.ndarray:
    """Tell which levels [group, level] are listed: all that there are, or else those with the largest shares."""
    is_listed = shares > 0
    if column.size > MOST_LEVELS and not column.cut:
        largest_first = (-shares[:, column.levels_by_label]).argsort(axis=1, kind="stable")
        np.put_along_axis(is_listed, column.levels_by_label[largest_first[:, MOST_LEVELS:]], values=False, axis=1)
    return is_listed


def _in_natural_order(column: BinnedColumn, levels: Ints) -> Ints:
    if column.cut:
        return levels
    keys = list(map(natural_key, column.labels.gather(levels)))
    return levels[sorted(range(len(levels)), key=keys.__getitem__)]


def distances(nearest: NearestDistances, groups: Ints) -> TableLines:
    """Make a line for each of some groups and each percentile of the nearest distances."""
    group_of_line, percentiles = np.indices((len(groups), len(PERCENTILES))).reshape(2, -1)
    curves = {"release_distance": nearest.release_curve, "truth_distance": nearest.truth_curve}
    columns = [pl.Series("percentile", percentiles), *measure_columns("distances", curves, groups)]
    return TableLines(frame_of(columns), group_of_line)
