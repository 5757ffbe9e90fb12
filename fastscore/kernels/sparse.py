"""The row score and the sums by category, from cells in any order. Time and memory follow the cells that exist.

A row's score needs only a few sums, and the cells that reach the threshold. A cell that reaches it in the whole row
also does in any part of the row, so parts can be reduced on their own, and merged.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Bytes, Floats, Floats2, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import flat, larger
from fastscore.kernels.metric import MAX_TOTAL, TINY, Rows, Rules, Side, score_kept

# The sums of a row. The last four count nothing exactly, and only say whether there is any such cell.
TRUTH, RELEASE, TP, FP, FN, CLIPPED, IN_TRUTH, IN_RELEASE, TRUTH_FRACTIONS, RELEASE_FRACTIONS = range(10)
ROW_FIELDS = 10
POINT_FIELDS = 5  # A category at a time has only the first few.


class Counts(NamedTuple):
    """Each cell that either side lists. Every array is [cell]."""

    row: Ids
    category: Ids
    truth: Floats
    release: Floats  # As published.
    listed: Bytes  # It has the bit 1 if the truth lists the cell, and the bit 2 if the release does.


@kernel
def sum_rows(cells: Counts, sums: Floats2) -> None:
    """Add each cell to `sums` [row, ROW_FIELDS]. A run of one row's cells is added up in registers."""
    rows, truths, releases = flat(cells.row), flat(cells.truth), flat(cells.release)
    cell = 0
    while cell < len(cells.row):
        row = rows[cell]
        truth_total = release_total = 0.0
        in_truth = in_release = in_both = clipped = 0
        flags = 0  # A bit for each of the last four sums.
        while cell < len(cells.row) and rows[cell] == row:
            t, r = truths[cell], larger(releases[cell], 0.0)
            truth_total += t
            release_total += r
            # Booleans are added and shifted, so that this loop does not branch on a count.
            is_in_truth = t > 0
            in_truth += is_in_truth
            is_in_release = r > 0
            in_release += is_in_release
            in_both += is_in_truth & is_in_release
            is_clipped = releases[cell] < 0
            clipped += is_clipped
            listed = flat(cells.listed)[cell]
            is_truth_fraction = t != np.floor(t)
            is_release_fraction = r != np.floor(r)
            flags |= listed | (is_truth_fraction << 2) | (is_release_fraction << 3)
            cell += 1
        row_sums = sums[np.uint32(row)]
        row_sums[TRUTH] += truth_total
        row_sums[RELEASE] += release_total
        row_sums[TP] += in_both
        row_sums[FP] += in_release - in_both
        row_sums[FN] += in_truth - in_both
        row_sums[CLIPPED] += clipped
        for bit in range(4):
            row_sums[IN_TRUTH + bit] += (flags >> bit) & 1


@kernel
def find_candidates(cells: Counts, sums: Floats2, threshold: float, candidates: Ids) -> int:
    """Write to `candidates` the cells that may reach the threshold on either side. Return how many there are."""
    least_share = threshold * (1.0 - 1e-9)  # Rounding must lose none. `score_kept` has the last word.
    count = 0
    for cell in range(len(cells.row)):
        row_start = flat(cells.row)[cell] * ROW_FIELDS
        flat(candidates)[count] = cell
        truth_reaches = flat(cells.truth)[cell] >= larger(least_share * flat(sums)[row_start + TRUTH], TINY)
        release_reaches = flat(cells.release)[cell] >= larger(least_share * flat(sums)[row_start + RELEASE], TINY)
        count += truth_reaches | release_reaches  # This keeps the cell without a branch.
    return count


@inline
def side_from_sums(candidates: Floats, total: float, fractions: float) -> Side:
    """Make one side of a row from its candidates' counts, and from two sums over all its cells."""
    return Side(candidates, total, fractions == 0 and total < MAX_TOTAL)


@kernel
def score_candidates(sums: Floats2, starts: Ints, counts: Floats2, rules: Rules, room: Floats2, out: Rows) -> None:
    """Score whole rows from `sums` [row, ROW_FIELDS] and their candidates' `counts` [cell, side].

    `starts` says where each row's candidates begin, and the last one's end. `room` is [side, the most of any row].
    """
    for row in range(len(sums)):
        row_sums = sums[row]
        first = starts[row]
        cells = starts[row + 1] - starts[row]
        for i in range(cells):
            room[TRUTH, i], room[RELEASE, i] = counts[first + i, TRUTH], larger(counts[first + i, RELEASE], 0.0)
        truth = side_from_sums(room[TRUTH, :cells], row_sums[TRUTH], row_sums[TRUTH_FRACTIONS])
        release = side_from_sums(room[RELEASE, :cells], row_sums[RELEASE], row_sums[RELEASE_FRACTIONS])
        score_kept(truth, release, rules, out, row)
        out.tp[row], out.fp[row], out.fn[row] = row_sums[TP], row_sums[FP], row_sums[FN]


@kernel
def sum_points(cells: Counts, firsts: Ids, offsets: Ids, sums: Floats2) -> None:
    """Add each cell to `sums` [point, POINT_FIELDS]. Its point is `firsts` of its row + `offsets` of the cell."""
    for cell in range(len(offsets)):
        point = firsts[np.uint32(cells.row[cell])] + offsets[cell]
        point_sums = sums[np.uint32(point)]
        t, r = cells.truth[cell], cells.release[cell]
        point_sums[TRUTH] += t
        point_sums[RELEASE] += larger(r, 0.0)
        # Booleans are added, so that this loop has no branches.
        is_in_both = (t > 0) & (r > 0)
        point_sums[TP] += is_in_both
        is_only_in_release = (t <= 0) & (r > 0)
        point_sums[FP] += is_only_in_release
        is_only_in_truth = (t > 0) & (r <= 0)
        point_sums[FN] += is_only_in_truth
