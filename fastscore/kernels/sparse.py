"""The row score and the sums by category, from cells in any order. Time and memory follow the cells that exist.

A row's score needs only a few sums, and the cells that reach the threshold. A cell that reaches it in the whole row
also does in any part of the row, so parts can be reduced on their own, and merged.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Bytes, Floats, Ids, Ints, kernel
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
    listed: Bytes  # 1 if the truth lists it, and 2 if the release does.


@kernel
def sum_rows(cells: Counts, sums: Floats) -> None:
    """Add each cell to `sums` [row, ROW_FIELDS]. A run of one row's cells is added up in registers."""
    rows, truths, releases, i = flat(cells.row), flat(cells.truth), flat(cells.release), 0
    while i < len(cells.row):
        row = rows[i]
        truth = release = 0.0
        in_truth = in_release = in_both = clipped = flags = 0
        while i < len(cells.row) and rows[i] == row:
            t, r = truths[i], larger(releases[i], 0.0)
            truth, release = truth + t, release + r
            in_truth += t > 0
            in_release += r > 0
            in_both += (t > 0) & (r > 0)
            clipped += releases[i] < 0
            flags |= flat(cells.listed)[i] | (t != np.floor(t)) << 2 | (r != np.floor(r)) << 3
            i += 1
        line = sums[np.uint32(row)]
        line[TRUTH] += truth
        line[RELEASE] += release
        line[TP] += in_both
        line[FP] += in_release - in_both
        line[FN] += in_truth - in_both
        line[CLIPPED] += clipped
        for bit in range(4):
            line[IN_TRUTH + bit] += flags >> bit & 1


@kernel
def find_candidates(cells: Counts, sums: Floats, threshold: float, found: Ids) -> int:
    """Write to `found` the cells that may reach the threshold on either side. Returns how many there are."""
    share, count = threshold * (1.0 - 1e-9), 0  # Rounding must lose none. `score_kept` has the last word.
    for i in range(len(cells.row)):
        first = flat(cells.row)[i] * ROW_FIELDS
        flat(found)[count] = i
        in_truth = flat(cells.truth)[i] >= larger(share * flat(sums)[first + TRUTH], TINY)
        count += in_truth | (flat(cells.release)[i] >= larger(share * flat(sums)[first + RELEASE], TINY))
    return count


@kernel
def score_candidates(sums: Floats, starts: Ints, counts: Floats, rules: Rules, room: Floats, out: Rows) -> None:
    """Score whole rows from `sums` [row, ROW_FIELDS] and their candidates' `counts` [cell, side].

    `starts` says where each row's candidates begin, and the last one's end. `room` is [side, the most of any row].
    """
    for row in range(len(sums)):
        line, first, cells = sums[row], starts[row], starts[row + 1] - starts[row]
        for i in range(cells):
            room[0, i], room[1, i] = counts[first + i, 0], larger(counts[first + i, 1], 0.0)
        truth = Side(room[0, :cells], line[TRUTH], line[TRUTH_FRACTIONS] == 0 and line[TRUTH] < MAX_TOTAL)
        release = Side(room[1, :cells], line[RELEASE], line[RELEASE_FRACTIONS] == 0 and line[RELEASE] < MAX_TOTAL)
        score_kept(truth, release, rules, out, row)
        out.tp[row], out.fp[row], out.fn[row] = line[TP], line[FP], line[FN]


@kernel
def sum_points(cells: Counts, firsts: Ids, offsets: Ids, sums: Floats) -> None:
    """Add each cell to `sums` [point, POINT_FIELDS]. Its point is `firsts` of its row + `offsets` of the cell."""
    for i in range(len(offsets)):
        line = sums[np.uint32(firsts[np.uint32(cells.row[i])] + offsets[i])]
        t, r = cells.truth[i], cells.release[i]
        line[TRUTH] += t
        line[RELEASE] += larger(r, 0.0)
        line[TP] += (t > 0) & (r > 0)
        line[FP] += (t <= 0) & (r > 0)
        line[FN] += (t > 0) & (r <= 0)
