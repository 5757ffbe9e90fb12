"""The errors of one table over some areas, from the cells of a finer table."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels import errors
from fastscore.kernels.jit import Bytes, Floats, Floats2, Floats3, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import flat, larger
from fastscore.kernels.metric import MAX_TOTAL, Rows, Rules, Side, score_kept

# A slot is one cell of the table in one class of size. It has the sums of `errors.py`, and then these.
TRUTH, LARGEST = errors.FIELDS, errors.FIELDS + 1
SLOT_FIELDS = errors.FIELDS + 2
# The table's own sums. The last three are of cells that one side lacks, or in which both agree.
SCORED, SCORE, BLIND, LARGE, LARGE_WITHIN, RELEASE, TRUTH_ALONE, RELEASE_ALONE, EQUAL = range(9)
TABLE_FIELDS = 9
# The Census Bureau's test for redistricting: in an area this large, the largest group's share must be this close.
LARGE_AREA, SHARE_WITHIN = 500.0, 0.05 + 1e-12
# A percent error is counted by its leading bits, so a bin's middle is within 0.8% of all in it.
BIN_BITS = 64 - errors.DROPPED_BITS


class Areas(NamedTuple):
    """The cells of the finer table in some whole areas."""

    starts: Ints  # [area]: where its cells begin. One more says where the last one's end.
    profile: Ids  # [cell]: its combination of all the tables' variables.
    truth: Floats  # [cell]
    release: Floats  # [cell], as published.
    size: Floats  # [area]: its true total.
    size_class: Ids  # [area]
    # If there are any of these, a cell's own true count decides its class: each edge that it reaches adds one.
    cell_edges: Floats


class TableOutputs(NamedTuple):
    """What `measure_table` writes."""

    slots: Floats3  # [class, cell of the table, SLOT_FIELDS]. It comes zeroed.
    sums: Floats  # [TABLE_FIELDS]. It comes zeroed.
    rows: Rows  # [area]
    largest_error: Floats  # [area]
    percents: Ints  # For each error that is not 0: its slot, and in the lowest BIN_BITS its percent's bin.
    unequal: Floats2  # [cell, side]: the counts that are above 0 on both sides, and differ.


class AreaScratch(NamedTuple):
    """One area's cells of the table. It comes zeroed, and is left so."""

    counts: Floats2  # [cell, side]
    is_touched: Bytes  # [cell]
    touched: Ids  # The cells that the area has. It has one spare place.
    clipped: Floats2  # [side, touched cell]: the counts, with 0 for negative ones.


@inline
def gather_area(areas: Areas, area: int, cell_of: Ids, scratch: AreaScratch) -> int:
    """Add one area's cells up into the table's. Return how many of those it has touched."""
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    cell_of_profile, profiles = flat(cell_of), flat(areas.profile)
    touched_count = 0
    for i in range(areas.starts[area], areas.starts[area + 1]):
        cell = cell_of_profile[profiles[i]]
        if cell >= 0:
            touched[touched_count] = cell
            is_new = is_touched[cell] == 0
            touched_count += is_new  # This keeps a new cell without a branch.
            is_touched[cell] = 1
            counts[2 * cell] += flat(areas.truth)[i]
            counts[2 * cell + 1] += flat(areas.release)[i]
    return touched_count


@inline
def add_error(slot: Floats, t: float, r: float, zero_truth: int) -> float:
    """Add one cell's error to its slot. Return the size of its percent error."""
    size = abs(r - t)
    base = errors.percent_base(t, size, zero_truth)
    percent = 100.0 * (r - t) / base
    slot[errors.ABSOLUTE] += size
    slot[errors.SQUARED] += size * size
    slot[errors.SIGNED] += r - t
    slot[errors.ABSOLUTE_PERCENT] += abs(percent)
    slot[errors.PERCENT] += percent
    # Booleans are added, so that the caller's loop has no more branches.
    slot[errors.OVER_5] += errors.is_over(size, base, 20.0)
    slot[errors.OVER_10] += errors.is_over(size, base, 10.0)
    slot[LARGEST] = larger(size, slot[LARGEST])
    return float(abs(percent))


@step
def keeps_largest_share(truth: Side, release: Side) -> bool:
    """Return whether each of the release's largest cells has nearly its true share."""
    if truth.total <= 0 or release.total <= 0:
        return False
    largest = 0.0
    is_within = True
    for count in release.counts:
        largest = larger(count, largest)
    for i in range(len(release.counts)):
        gap = abs(release.counts[i] / release.total - truth.counts[i] / truth.total)
        is_within &= (release.counts[i] < largest) | (gap <= SHARE_WITHIN)
    return is_within


@inline
def score_area(truth: Side, release: Side, largest_error: float, rules: Rules, out: TableOutputs, area: int) -> None:
    """Score one area as a row, and add it to the table's sums."""
    if largest_error == 0:  # Equal sides lose nothing.
        out.rows.score[area] = 1.0
        out.rows.truth_total[area] = truth.total
        out.rows.release_total[area] = truth.total
        out.rows.blind[area] = False
    else:
        score_kept(truth, release, rules, out.rows, area)
    out.largest_error[area] = largest_error
    out.sums[RELEASE] += release.total
    if truth.total + release.total > 0:
        out.sums[SCORED] += 1
        out.sums[SCORE] += out.rows.score[area]
        out.sums[BLIND] += out.rows.blind[area]


@kernel
def measure_table(
    areas: Areas, cell_of: Ids, rules: Rules, zero_truth: int, scratch: AreaScratch, out: TableOutputs
) -> tuple[int, int]:
    """Sum each area's cells into the table's, by `cell_of` [profile], which is -1 for none, and measure them.

    The formulas are those of docs/tabulate.md. Return how many `out.percents` and `out.unequal` there are.
    """
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    percent_count = unequal_count = 0
    percents_as_floats = out.percents.view(np.float64)
    for area in range(len(areas.size)):
        touched_count = gather_area(areas, area, cell_of, scratch)

        # Measure each cell. Booleans are added and multiplied by, so that this loop branches as little as it can.
        truth_total = release_total = largest_error = 0.0
        is_truth_whole = is_release_whole = True
        for i in range(touched_count):
            cell = touched[i]
            t, r = counts[2 * cell], counts[2 * cell + 1]
            counts[2 * cell] = counts[2 * cell + 1] = 0.0
            is_touched[cell] = 0
            size_class = areas.size_class[area]
            for edge in areas.cell_edges:
                reaches_edge = t >= edge
                size_class += reaches_edge
            slot = out.slots[size_class, cell]
            clipped = larger(r, 0.0)
            is_in_truth = t > 0
            slot[TRUTH] += t
            slot[errors.NONZERO] += is_in_truth
            if r == t:
                out.sums[EQUAL] += t
            else:
                largest_error = larger(abs(r - t), largest_error)
                percent = add_error(slot, t, r, zero_truth)
                percents_as_floats[percent_count] = percent  # It is read back as an integer, to get its bits.
                percent_bin = errors.nearest_bin(out.percents[percent_count])
                slot_number = size_class * out.slots.shape[1] + cell
                out.percents[percent_count] = (slot_number << BIN_BITS) | percent_bin
                has_percent = percent > 0
                percent_count += has_percent

                out.unequal[unequal_count, 0], out.unequal[unequal_count, 1] = t, r
                is_in_both = is_in_truth & (r > 0)
                unequal_count += is_in_both
                release_lacks_it = r <= 0
                truth_lacks_it = t <= 0
                out.sums[TRUTH_ALONE] += t * release_lacks_it
                out.sums[RELEASE_ALONE] += clipped * truth_lacks_it
            scratch.clipped[0, i], scratch.clipped[1, i] = t, clipped
            truth_total += t
            release_total += clipped
            is_truth_whole &= t == np.floor(t)
            is_release_whole &= clipped == np.floor(clipped)

        is_truth_whole = is_truth_whole and truth_total < MAX_TOTAL
        is_release_whole = is_release_whole and release_total < MAX_TOTAL
        truth = Side(scratch.clipped[0, :touched_count], truth_total, is_truth_whole)
        release = Side(scratch.clipped[1, :touched_count], release_total, is_release_whole)
        if areas.size[area] >= LARGE_AREA:
            out.sums[LARGE] += 1
            out.sums[LARGE_WITHIN] += keeps_largest_share(truth, release)
        score_area(truth, release, largest_error, rules, out, area)
    return percent_count, unequal_count
