"""Whole categories at once: from their cells to their points, their sums and their fits, with no tally in between."""

from typing import NamedTuple

from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, Ints2, kernel
from fastscore.kernels.lanes import flat, larger
from fastscore.kernels.sparse import Counts
from fastscore.kernels.tally import MOMENTS, add_points, fit_one


class Periods(NamedTuple):
    """The times of some rows."""

    of_row: Ids  # Each row's period, which is a time in one group.
    points: Ids  # [period]: working space, which comes full of -1.
    axis_length: int


class Points(NamedTuple):
    """Each category at each period at which either side counts it. Every array is [point]."""

    category: Ids
    period: Ids
    truth: Floats
    release: Floats


class WholeCategories(NamedTuple):
    """What `sum_categories` writes. A line is a category in a group, in order of group."""

    points: Points  # It has room for a point for each cell.
    totals: Floats2  # [truth | release, line]
    confusion: Ints2  # [tp | fp | fn | tn, line]
    fits: Floats2  # [3, line], as `fit_series` writes them.


@kernel
def sum_categories(
    cells: Counts, group_starts: Ints, group_rows: Floats, periods: Periods, tally: Floats, out: WholeCategories
) -> int:
    """Add up cells that are in order of group and then of category. Return how many points they make.

    `group_starts` says where each group's cells begin and the last one's end, and `group_rows` how many rows each has.
    `tally` is room for MOMENTS floats.
    """
    points, point_of_period = out.points, flat(periods.points)
    truths, releases = flat(points.truth), flat(points.release)
    categories = out.totals.shape[1] // len(group_rows)
    count = 0
    for group in range(len(group_rows)):
        cell, end = group_starts[group], group_starts[group + 1]
        for category in range(categories):
            first_point = count
            in_truth = in_release = in_both = 0
            while cell < end and flat(cells.category)[cell] == category:
                t, r = flat(cells.truth)[cell], larger(flat(cells.release)[cell], 0.0)
                period = flat(periods.of_row)[flat(cells.row)[cell]]
                cell += 1
                # Booleans are added, so that these take no branches.
                in_truth += t > 0
                in_release += r > 0
                in_both += (t > 0) & (r > 0)
                point = point_of_period[period]
                if point >= first_point:  # Any earlier point is another category's.
                    truths[point] += t
                    releases[point] += r
                elif t + r > 0:
                    point_of_period[period] = count
                    flat(points.category)[count], flat(points.period)[count] = category, period
                    truths[count], releases[count] = t, r
                    count += 1

            for field in range(MOMENTS):
                tally[field] = 0.0
            truth_total = release_total = 0.0
            for point in range(first_point, count):
                add_points(tally, truths[point], releases[point], 1.0)
                truth_total += truths[point]
                release_total += releases[point]
            line = group * categories + category
            fit_one(tally, float(periods.axis_length), out.fits, line)
            out.totals[0, line], out.totals[1, line] = truth_total, release_total
            out.confusion[0, line] = in_both
            out.confusion[1, line] = in_release - in_both
            out.confusion[2, line] = in_truth - in_both
            out.confusion[3, line] = int(group_rows[group]) - (in_truth + in_release - in_both)
    return count
