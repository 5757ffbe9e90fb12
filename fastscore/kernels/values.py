"""The errors of published values. A NaN is a blank, which is never taken for 0."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Bytes, Floats, Floats2, Ids, Ids2, kernel
from fastscore.kernels.lanes import flat, larger, where

# The sums of some cells. JUDGED counts those that have a tolerance. The last field is a maximum.
COMPARED, WITHHELD, SPURIOUS, ABSOLUTE, SQUARED, SIGNED, JUDGED, WITHIN, SAME_SIGN = range(9)
TRUTH_LINES, RELEASE_LINES, LARGEST = range(9, 12)
FIELDS = 12

UNJUDGED, FAR, CLOSE = range(3)
_ROUNDING = 2.0**-52


class Cells(NamedTuple):
    """One value in some cells."""

    truth: Floats
    release: Floats
    verdicts: Bytes  # UNJUDGED, FAR or CLOSE.
    lines: Ids2  # [side, cell]: its line on that side, or -1.


@kernel
def place_lines(cells: Ids, lines: Ids, out: Ids) -> int:
    """Write each cell's line to `out`, or -1 if it has none. Return a cell that has two, or -1."""
    for cell in range(len(out)):
        flat(out)[cell] = -1
    for i in range(len(cells)):
        cell = flat(cells)[i]
        if flat(out)[cell] >= 0:
            return int(cell)
        flat(out)[cell] = flat(lines)[i]
    return -1


@kernel
def gather_numbers(numbers: Floats, lines: Ids, out: Floats) -> None:
    """Write the number of each of some lines, or NaN for the line -1."""
    for i in range(len(lines)):
        line = flat(lines)[i]
        flat(out)[i] = flat(numbers)[line] if line >= 0 else np.nan


@kernel
def judge(truth: Floats, release: Floats, limits: Floats, out: Bytes) -> None:
    """Write whether each cell's error is within its limit. As decimals, 0.4 is within 0.3 of 0.1."""
    for cell in range(len(out)):
        t, r, limit = flat(truth)[cell], flat(release)[cell], flat(limits)[cell]
        are_whole = (t == np.floor(t)) & (r == np.floor(r))
        rounding = 0.0 if are_whole else _ROUNDING * (abs(t) + abs(r))
        excess = abs(r - t) - (limit + _ROUNDING * limit + rounding)
        flat(out)[cell] = CLOSE if excess <= 0 else (FAR if excess > 0 else UNJUDGED)


@kernel
def classify_sizes(sizes: Floats, edges: Floats, out: Ids) -> None:
    """Write the class of each size, whatever its sign. The first edge is 0, and a NaN gets the class after the last."""
    for i in range(len(sizes)):
        size, edges_passed = abs(flat(sizes)[i]), 0
        for edge in range(1, len(edges)):
            edges_passed += size >= flat(edges)[edge]
        flat(out)[i] = len(edges) if np.isnan(size) else edges_passed


@kernel
def add_errors(ids: Ids, cells: Cells, out: Floats2) -> None:
    """Add each cell to the sums of its id in `out` [id, FIELDS]."""
    truth_lines, release_lines = flat(cells.lines[0]), flat(cells.lines[1])
    for cell in range(len(ids)):
        sums = flat(out[np.uint32(flat(ids)[cell])])
        t, r, verdict = flat(cells.truth)[cell], flat(cells.release)[cell], flat(cells.verdicts)[cell]
        # Booleans are added, since whether a cell is withheld is hard to predict.
        has_truth, has_release = t == t, r == r  # Only a NaN differs from itself.
        is_compared = has_truth & has_release
        error = where(is_compared, r - t, 0.0)
        sums[COMPARED] += is_compared
        sums[WITHHELD] += has_truth > has_release
        sums[SPURIOUS] += has_release > has_truth
        sums[ABSOLUTE] += abs(error)
        sums[SQUARED] += error * error
        sums[SIGNED] += error
        sums[JUDGED] += verdict != UNJUDGED
        sums[WITHIN] += verdict == CLOSE
        sums[SAME_SIGN] += is_compared & ((t > 0) == (r > 0)) & ((t < 0) == (r < 0))
        sums[TRUTH_LINES] += truth_lines[cell] >= 0
        sums[RELEASE_LINES] += release_lines[cell] >= 0
        sums[LARGEST] = larger(sums[LARGEST], abs(error))


@kernel
def merge_errors(ids: Ids, lines: Floats2, out: Floats2) -> None:
    """Merge each of some `lines` of sums into that of its id in `out`."""
    for line in range(len(ids)):
        sums, others = flat(out[np.uint32(flat(ids)[line])]), flat(lines[line])
        for field in range(LARGEST):
            sums[field] += others[field]
        sums[LARGEST] = max(sums[LARGEST], others[LARGEST])
