"""The errors of one table over some areas, from the cells of a finer table."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels import errors
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import flat, larger
from fastscore.kernels.metric import MAX_TOTAL, Rows, Rules, Side, score_kept

# A slot is one cell of the table in one class of size. It has the sums of `errors.py`, and then these.
TRUTH, LARGEST = errors.FIELDS, errors.FIELDS + 1
SLOT_FIELDS = errors.FIELDS + 2
# The table's own sums. The last three are of cells that one side lacks, or in which both agree.
SCORED, SCORE, BLIND, LARGE, LARGE_WITHIN, RELEASE, TRUTH_ALONE, RELEASE_ALONE, EQUAL = range(9)
TABLE_FIELDS = 9
LARGE_AREA, SHARE_WITHIN = 500.0, 0.05 + 1e-12  # The Census Bureau's test for redistricting.
# A percent error is counted by its leading bits, so a bin's middle is within 0.8% of all in it.
BIN_BITS = 64 - errors.DROPPED_BITS


class Areas(NamedTuple):
    """Some whole areas."""

    starts: Ints  # [area]: where its cells begin. One more says where the last one's end.
    profile: Ids  # [cell]: its combination of all the tables' variables.
    truth: Floats  # [cell]
    release: Floats  # [cell], as published.
    size: Floats  # [area]: its true total.
    size_class: Ids  # [area]
    cell_edges: (
        Floats  # If there are any, a cell's own true count decides its class: each edge that it reaches adds one.
    )


class Findings(NamedTuple):
    """What `measure_table` writes."""

    slots: Floats  # [class, cell of the table, SLOT_FIELDS]. It comes zeroed.
    sums: Floats  # [TABLE_FIELDS]. It comes zeroed.
    rows: Rows  # [area]
    largest_error: Floats  # [area]
    percents: Ints  # For each error that is not 0: its slot, and in the lowest BIN_BITS its percent's bin.
    unequal: Floats  # [cell, side]: the counts that are above 0 on both sides, and differ.


class Scratch(NamedTuple):
    """One area's cells of the table. It comes zeroed, and is left so."""

    counts: Floats  # [cell, side]
    is_touched: Bytes
    touched: Ids  # It has one spare place.
    clipped: Floats  # [side, touched cell]


@inline
def gather_area(areas: Areas, area: int, cell_of: Ids, scratch: Scratch) -> int:
    """Add one area's cells up into the table's. Returns how many of those it has touched."""
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    table_cell, profiles, found = flat(cell_of), flat(areas.profile), 0
    for i in range(areas.starts[area], areas.starts[area + 1]):
        cell = table_cell[profiles[i]]
        if cell >= 0:
            touched[found] = cell
            found += is_touched[cell] == 0
            is_touched[cell] = 1
            counts[2 * cell] += flat(areas.truth)[i]
            counts[2 * cell + 1] += flat(areas.release)[i]
    return found


@inline
def add_error(slot: Floats, t: float, r: float, zero_truth: int) -> float:
    """Add one cell's error to its slot. Returns the size of its percent error."""
    size = abs(r - t)
    base = errors.percent_base(t, size, zero_truth)
    percent = 100.0 * (r - t) / base
    slot[errors.ABSOLUTE] += size
    slot[errors.SQUARED] += size * size
    slot[errors.SIGNED] += r - t
    slot[errors.ABSOLUTE_PERCENT] += abs(percent)
    slot[errors.PERCENT] += percent
    slot[errors.OVER_5] += errors.is_over(size, base, 20.0)
    slot[errors.OVER_10] += errors.is_over(size, base, 10.0)
    slot[LARGEST] = larger(size, slot[LARGEST])
    return float(abs(percent))


@step
def keeps_largest_share(truth: Side, release: Side) -> bool:
    """Whether each of the release's largest cells has nearly its true share."""
    if truth.total <= 0 or release.total <= 0:
        return False
    largest, is_within = 0.0, True
    for count in release.counts:
        largest = larger(count, largest)
    for i in range(len(release.counts)):
        gap = abs(release.counts[i] / release.total - truth.counts[i] / truth.total)
        is_within &= (release.counts[i] < largest) | (gap <= SHARE_WITHIN)
    return is_within


@kernel
def measure_table(
    areas: Areas, cell_of: Ids, rules: Rules, zero_truth: int, scratch: Scratch, out: Findings
) -> tuple[int, int]:
    """Sum each area's cells into the table's, by `cell_of` [profile], which is -1 for none, and measure them.

    The formulas are those of docs/tabulate.md. Returns how many `out.percents` and `out.unequal` there are.
    """
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    percents = unequal = 0
    percent_values = out.percents.view(np.float64)
    for area in range(len(areas.size)):
        found = gather_area(areas, area, cell_of, scratch)
        truth_total = release_total = largest = 0.0
        truth_whole = release_whole = True
        for i in range(found):
            cell = touched[i]
            t, r = counts[2 * cell], counts[2 * cell + 1]
            counts[2 * cell], counts[2 * cell + 1], is_touched[cell] = 0.0, 0.0, 0
            size_class = areas.size_class[area]
            for edge in areas.cell_edges:
                size_class += t >= edge
            slot, kept = out.slots[size_class, cell], larger(r, 0.0)
            slot[TRUTH] += t
            slot[errors.NONZERO] += t > 0
            if r == t:
                out.sums[EQUAL] += t
            else:
                largest = larger(abs(r - t), largest)
                percent_values[percents] = percent = add_error(slot, t, r, zero_truth)
                nearest = (out.percents[percents] + (1 << errors.DROPPED_BITS - 1)) >> errors.DROPPED_BITS
                out.percents[percents] = (size_class * out.slots.shape[1] + cell) << BIN_BITS | nearest
                percents += percent > 0
                out.unequal[unequal, 0], out.unequal[unequal, 1] = t, r
                unequal += (t > 0) & (r > 0)
                out.sums[TRUTH_ALONE] += t * (r <= 0)
                out.sums[RELEASE_ALONE] += kept * (t <= 0)
            scratch.clipped[0, i], scratch.clipped[1, i] = t, kept
            truth_total, release_total = truth_total + t, release_total + kept
            truth_whole &= t == np.floor(t)
            release_whole &= kept == np.floor(kept)

        truth = Side(scratch.clipped[0, :found], truth_total, truth_whole and truth_total < MAX_TOTAL)
        release = Side(scratch.clipped[1, :found], release_total, release_whole and release_total < MAX_TOTAL)
        if areas.size[area] >= LARGE_AREA:
            out.sums[LARGE] += 1
            out.sums[LARGE_WITHIN] += keeps_largest_share(truth, release)
        if largest == 0:  # Equal sides lose nothing.
            out.rows.score[area], out.rows.truth_total[area], out.rows.release_total[area] = (
                1.0,
                truth_total,
                truth_total,
            )
            out.rows.blind[area] = False
        else:
            score_kept(truth, release, rules, out.rows, area)
        out.largest_error[area] = largest
        out.sums[RELEASE] += release_total
        if truth_total + release_total > 0:
            out.sums[SCORED] += 1
            out.sums[SCORE] += out.rows.score[area]
            out.sums[BLIND] += out.rows.blind[area]
    return percents, unequal
