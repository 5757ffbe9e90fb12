"""The row score for long tables: time and memory follow the cells that exist."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.grouping import PLACES_AHEAD
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints, kernel, step
from fastscore.kernels.lanes import larger, prefetch
from fastscore.kernels.metric import Rows, Rules, score_row

MISSING, CLIPPED, INVALID, REPEATED, TRUTH_ONLY, RELEASE_ONLY = range(6)
CELL_FIELDS = 5  # Truth, release, tp, fp, fn.


class Entries(NamedTuple):
    """Both tables' lines, in order of row."""

    starts: Ints  # Where each row's entries begin.
    code: Ids  # 2 · category + side
    counts: Floats


class Cells(NamedTuple):
    """The cells that either table lists, in order of row."""

    starts: Ints
    category: Ids
    counts: Floats  # [side, cell], as published


class Scratch(NamedTuple):
    """Working space, which comes zeroed."""

    place: Ids  # For each category, 1 + its latest cell.
    listed: Bytes  # For each cell, a bit for each side that has it.
    one_row: Floats  # [side, category]


@kernel
def sort_entries(row: Ids, category: Ids, count: Floats, truth_entries: int, out: Entries) -> None:
    """A counting sort by row. The truth's entries come first; `starts` comes zeroed, with two spare places."""
    for i in range(len(row)):
        out.starts[np.uint32(row[i] + 2)] += 1
    for i in range(1, len(out.starts)):
        out.starts[i] += out.starts[i - 1]
    for i in range(len(row)):
        soon = out.starts[np.uint32(row[min(i + PLACES_AHEAD, len(row) - 1)] + 1)]
        prefetch(out.code, soon)
        prefetch(out.counts, soon)
        cursor = np.uint32(row[i] + 1)
        place = np.uint64(out.starts[cursor])
        out.code[place], out.counts[place] = 2 * category[i] + (i >= truth_entries), count[i]
        out.starts[cursor] += 1


@step
def pair_up(entries: Entries, row: int, cells: Cells, scratch: Scratch, oddities: Ints) -> None:
    """Merge a row's entries into cells. It has no branch on the data, which would be a coin toss."""
    first = end = cells.starts[row]
    sides = missing = 0
    repeated = False
    for i in range(np.uint64(entries.starts[row]), np.uint64(entries.starts[row + 1])):
        category, side = np.uint32(entries.code[i] >> 1), np.uint32(entries.code[i] & 1)
        is_new = scratch.place[category] <= first
        cell = np.uint64(end if is_new else scratch.place[category] - 1)
        end += is_new
        scratch.place[category], cells.category[cell] = cell + np.uint64(1), category
        repeated |= bool(scratch.listed[cell] >> side & 1)
        scratch.listed[cell] |= side + 1
        sides |= int(side + 1)
        blank = np.isnan(entries.counts[i])
        missing += blank
        cells.counts[side, cell] += 0.0 if blank else entries.counts[i]
    cells.starts[row + 1] = end
    oddities[MISSING] += missing
    oddities[REPEATED] |= repeated
    oddities[TRUTH_ONLY] += sides == 1
    oddities[RELEASE_ONLY] += sides == 2


@kernel
def score_entries(entries: Entries, rules: Rules, scratch: Scratch, cells: Cells, out: Rows, oddities: Ints) -> None:
    """Score every row, and leave its cells in `cells`, which comes zeroed."""
    for row in range(len(cells.starts) - 1):
        pair_up(entries, row, cells, scratch, oddities)
        first, end = cells.starts[row], cells.starts[row + 1]
        truth, release = cells.counts[0, first:end], cells.counts[1, first:end]
        in_truth = in_release = in_both = clipped = invalid = 0
        for i in range(len(truth)):
            t, r = truth[i], release[i]
            scratch.one_row[0, i], scratch.one_row[1, i] = t, larger(r, 0.0)
            in_truth += t > 0
            in_release += r > 0
            in_both += (t > 0) & (r > 0)
            clipped += r < 0
            invalid += (t < 0) | (r == -np.inf)
        oddities[CLIPPED] += clipped
        oddities[INVALID] += invalid
        out.tp[row], out.fp[row], out.fn[row] = in_both, in_release - in_both, in_truth - in_both
        score_row(scratch.one_row[0, : len(truth)], scratch.one_row[1, : len(truth)], rules, out, row)


@kernel
def name_cells(cells: Cells, times: Ids, categories: int, out: Ints) -> None:
    """Give each cell one number for its time and category."""
    for row in range(len(times)):
        for i in range(np.uint64(cells.starts[row]), np.uint64(cells.starts[row + 1])):
            out[i] = times[row] * categories + cells.category[i]


@kernel
def tally_cells(ids: Ints, cells: Cells, out: Floats) -> None:
    """Add up totals and confusion counts by id."""
    for i in range(len(ids)):
        tally, t, r = out[np.uint64(ids[i])], cells.counts[0, i], cells.counts[1, i]
        tally[0] += t
        tally[1] += larger(r, 0.0)
        tally[2] += (t > 0) & (r > 0)
        tally[3] += (t <= 0) & (r > 0)
        tally[4] += (t > 0) & (r <= 0)
