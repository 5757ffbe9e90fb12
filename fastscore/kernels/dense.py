"""The row score for wide tables.

Data stays in columns. A block of sixteen rows fills the lanes; each step loops over the
columns, and keeps its sums for those rows in registers.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import load
from fastscore.kernels.errors import DIGIT, digits_of
from fastscore.kernels.jit import Floats, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits_of,
    count_ones,
    flat,
    floor,
    larger,
    magnitude,
    multiply_add,
    read,
    smaller,
    spread,
    total_of,
    where,
    write,
)
from fastscore.kernels.metric import (
    EDGE,
    Rows,
    Rules,
    bias_penalty,
    bin_scale,
    distance,
    divergence,
    final_score,
    kept,
    near_bin,
    near_cutoff,
    on_one_side,
    reciprocal,
    score_kept,
    share,
    whole_side,
)

TRUTH, RELEASE = range(2)
MISSING, CLIPPED, INVALID = range(3)
IN_TRUTH, IN_RELEASE, IN_BOTH = range(3)
IN_TURN, ALL_AT_ONCE, IN_NO_ORDER = range(3)
ROWS_PER_COUNT = 1 << 16
PATTERNS = 13  # A prime, so that the usual periods do not share a place.


class Scratch(NamedTuple):
    """Working space for one thread."""

    block: Floats  # [column, side, lane]
    patterns: Ids  # [pattern, lane]: the times of some blocks, or -1
    pattern_sums: Floats  # [pattern, column, side, lane]
    presence: Floats  # [column], as three digits
    surviving_columns: Ints
    one_row: Floats  # [side, column]

    @classmethod
    def for_columns(cls, columns: int) -> "Scratch":
        """Allocate it, with blocks on cache lines: a vector that straddles two costs double."""
        places = PATTERNS if columns < 2000 else 1
        room = np.zeros((1 + places) * columns * 2 * WIDTH + 8)
        first = -room.ctypes.data % 64 // 8
        blocks = room[first : first + len(room) - 8].reshape(-1, columns, 2, WIDTH)
        patterns = np.full((places, WIDTH), -1, np.int32)
        return cls(
            blocks[0], patterns, blocks[1:], np.zeros(columns), np.empty(columns, np.int64), np.empty((2, columns))
        )


class ColumnSums(NamedTuple):
    """What the kernel adds up for each category."""

    presence: Ints  # [column, IN_TRUTH | IN_RELEASE | IN_BOTH]
    curves: Floats  # [column, side, time]. Time runs on for WIDTH more places, which wrap round.
    oddities: Ints  # [MISSING | CLIPPED | INVALID]
    lowest: Floats  # [lane]: the release's most negative counts.

    @classmethod
    def zeros(cls, columns: int, times: int) -> "ColumnSums":
        """Start at 0."""
        return cls(
            np.zeros((columns, 3), np.int64),
            np.zeros((columns, 2, times + WIDTH)),
            np.zeros(3, np.int64),
            np.zeros(WIDTH),
        )


@inline
def in_block(column: int, side: int) -> int:
    """Where a column's lanes are in the flat block."""
    return (2 * column + side) * WIDTH


@step
def move_presence(counted: Floats, presence: Ints) -> None:
    """Empty each column's digits into `ColumnSums.presence`, before one overflows."""
    for column in range(len(counted)):
        for field, cells in enumerate(digits_of(counted[column])):
            presence[column, field] += int(cells)
        counted[column] = 0.0


@inline
def read_block(
    truth: Ints, release: Ints, start: int, rows: int, scratch: Scratch, out: Rows, sums: ColumnSums
) -> tuple[Lanes, Lanes]:
    """Load and clean a block, and count its confusion matrix. Returns both sides' row totals."""
    truth_total = release_total = presence = spread(0.0)
    missing = clipped = invalid = 0
    block, by_column = scratch.block, flat(scratch.presence)
    for column in range(len(truth)):
        t, truth_missing = load(truth, column, start, rows)
        r, release_missing = load(release, column, start, rows)
        missing += truth_missing + release_missing
        if bits_of(smaller(t, r) < 0.0):
            invalid |= bits_of(t < 0.0)
            write(sums.lowest, 0, smaller(r, read(sums.lowest, 0)))
            clipped += count_ones(bits_of(r < 0.0))
            r = larger(r, 0.0)
        write(block, in_block(column, TRUTH), t)
        write(block, in_block(column, RELEASE), r)

        truth_total += t
        release_total += r
        in_truth, in_release = where(t > 0.0, 1.0, 0.0), where(r > 0.0, DIGIT, 0.0)
        digits = multiply_add(in_truth, multiply_add(in_release, DIGIT, 1.0), in_release)
        presence += digits
        by_column[column] += total_of(digits)

    sums.oddities[MISSING] += missing
    sums.oddities[CLIPPED] += clipped
    sums.oddities[INVALID] |= invalid
    write(out.truth_total, start, truth_total)
    write(out.release_total, start, release_total)
    in_truth, in_release, in_both = digits_of(presence)
    write(out.tp, start, in_both)
    write(out.fp, start, in_release - in_both)
    write(out.fn, start, in_truth - in_both)
    return truth_total, release_total


@inline
def time_order(times: Ids, period: int) -> int:
    """How a block's rows move along the time axis."""
    in_turn = all_at_once = True
    for i in range(1, len(times)):
        in_turn &= (times[i] == times[i - 1] + 1) | (times[i] == times[i - 1] + 1 - period)
        all_at_once &= times[i] == times[0]
    return IN_TURN if in_turn else ALL_AT_ONCE if all_at_once else IN_NO_ORDER


@step
def add_to_curves(block: Floats, times: Ids, curves: Floats) -> None:
    """Add a block to its categories' totals by time. Tables sorted by either key need no scatter."""
    length, first = curves.shape[2], times[0]
    order = time_order(times, length - WIDTH)
    for column in range(len(block)):
        for side in range(2):
            if order == IN_TURN:
                place = (2 * column + side) * length + first
                write(curves, place, read(curves, place) + read(block, in_block(column, side)))
            elif order == ALL_AT_ONCE:
                curves[column, side, first] += total_of(read(block, in_block(column, side)))
            else:
                for lane in range(len(times)):
                    curves[column, side, np.uint32(times[lane])] += block[column, side, lane]


@step
def add_to_pattern(times: Ids, scratch: Scratch) -> bool:
    """Add a block to those with the same times, lane by lane, if there is a place for them.

    A monthly table has only three kinds of block, so its curves need be touched only at the end.
    """
    which = times[0] % len(scratch.patterns)
    pattern, sums = scratch.patterns[which], scratch.pattern_sums[which]
    is_free, is_same = pattern[0] < 0, len(times) == WIDTH
    for lane in range(WIDTH if is_same else 0):
        pattern[lane] = times[lane] if is_free else pattern[lane]
        is_same &= pattern[lane] == times[lane]
    for place in range(0, sums.size if is_same else 0, WIDTH):
        write(sums, place, read(sums, place) + read(scratch.block, place))
    return is_same


@inline
def is_delicate(total: Lanes, cutoff: Lanes, largest: Lanes, rules: Rules) -> Mask:
    """Whether a whole count could lie within the allowance for rounding of an edge, yet not on it."""
    safe = 0.5 / EDGE
    whole_near_cutoff = floor(cutoff * (1.0 + 2 * EDGE)) >= cutoff
    fine_threshold = total * float(rules.threshold_numerator) >= safe
    return (fine_threshold & whole_near_cutoff) | (largest * float(rules.bin_steps) >= safe)


@inline
def score_block(truth_total: Lanes, release_total: Lanes, scratch: Scratch, rules: Rules, out: Rows, start: int) -> int:
    """Score a block. Returns a bit for each row that needs the exact scalar code instead."""
    block = scratch.block
    truth_cutoff, release_cutoff = near_cutoff(truth_total, rules), near_cutoff(release_total, rules)

    # At most 1 / threshold categories survive in a row, so most columns end at the test.
    truth_kept = release_kept = truth_largest = release_largest = spread(0.0)
    surviving = 0
    for column in range(len(block)):
        t, r = read(block, in_block(column, TRUTH)), read(block, in_block(column, RELEASE))
        if bits_of((t >= truth_cutoff) | (r >= release_cutoff)):
            t, r = kept(t, truth_cutoff), kept(r, release_cutoff)
            truth_kept, truth_largest = truth_kept + t, larger(t, truth_largest)
            release_kept, release_largest = release_kept + r, larger(r, release_largest)
            scratch.surviving_columns[surviving] = column
            surviving += 1

    per_truth, truth_bins = reciprocal(truth_kept), bin_scale(truth_largest, rules)
    per_release, release_bins = reciprocal(release_kept), bin_scale(release_largest, rules)
    bits = spurious = moved = spread(0.0)
    for column in scratch.surviving_columns[:surviving]:
        t = kept(read(block, in_block(column, TRUTH)), truth_cutoff)
        r = kept(read(block, in_block(column, RELEASE)), release_cutoff)
        spurious = where((t == 0.0) & (r > 0.0), spurious + 1.0, spurious)
        moved += smaller(magnitude(near_bin(t, truth_bins) - near_bin(r, release_bins)), rules.rank_cap)
        p, q = share(t, per_truth), share(r, per_release)
        # A share on one side alone needs no logarithm.
        bits += divergence(p, q) if bits_of((t > 0.0) & (r > 0.0)) else 0.5 * (p + q)

    one_sided = on_one_side(truth_kept, release_kept)
    vanished = (one_sided | on_one_side(truth_total, release_total)) & (not rules.pie_chart)
    jsd = where(vanished, 1.0, distance(bits))
    mpp, rcp = rules.presence_penalty * spurious, rules.rank_penalty * moved
    bp = bias_penalty(truth_total, release_total, rules)
    write(out.seen, start, truth_kept)
    write(out.jsd, start, jsd)
    write(out.mpp, start, mpp)
    write(out.bp, start, bp)
    write(out.rcp, start, rcp)
    write(out.score, start, final_score(jsd, mpp, bp, rcp))
    write(out.blind, start, (truth_kept + release_kept == 0.0) & (truth_total > 0.0) & (release_total > 0.0))
    return int(
        bits_of(
            (one_sided & rules.pie_chart)
            | is_delicate(truth_total, truth_cutoff, truth_largest, rules)
            | is_delicate(release_total, release_cutoff, release_largest, rules)
        )
    )


@kernel
def score_columns(
    truth: Ints, release: Ints, times: Ids, rules: Rules, scratch: Scratch, out: Rows, sums: ColumnSums
) -> None:
    """Score rows by the formulas of `metric.py`, sixteen at a time.

    `truth` and `release` are [category, FIELDS]: each category's column, as `columns.py` describes it. `times` [row]
    is each row's place on the time axis of `sums.curves`. Writes each row's figures to `out`, whose arrays have WIDTH
    spare places, and adds each category's totals and cells to `sums`.
    """
    block, one_row = scratch.block, scratch.one_row
    for start in range(0, len(times), WIDTH):
        rows = min(WIDTH, len(times) - start)
        truth_total, release_total = read_block(truth, release, start, rows, scratch, out, sums)
        if start % ROWS_PER_COUNT == 0 or start + rows == len(times):
            move_presence(scratch.presence, sums.presence)
        if sums.curves.shape[2] > WIDTH and not add_to_pattern(times[start : start + rows], scratch):
            add_to_curves(block, times[start : start + rows], sums.curves)
        delicate = score_block(truth_total, release_total, scratch, rules, out, start)
        for lane in range(rows if delicate else 0):
            if delicate >> lane & 1:
                for column in range(len(block)):
                    one_row[TRUTH, column] = block[column, TRUTH, lane]
                    one_row[RELEASE, column] = block[column, RELEASE, lane]
                score_kept(whole_side(one_row[TRUTH]), whole_side(one_row[RELEASE]), rules, out, start + lane)
    for pattern in range(len(scratch.patterns)):
        if scratch.patterns[pattern, 0] >= 0:
            add_to_curves(scratch.pattern_sums[pattern], scratch.patterns[pattern], sums.curves)
