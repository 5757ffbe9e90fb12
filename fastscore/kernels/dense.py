"""The row score for wide tables.

Data stays in columns. A block of sixteen rows fills the lanes; each step loops over the
columns, and keeps its sums for those rows in registers.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import load
from fastscore.kernels.errors import DIGIT, digits_of
from fastscore.kernels.jit import Floats, Floats2, Floats3, Floats4, Ids, Ids2, Ints, Ints2, inline, kernel, step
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
MISSING, CLIPPED, INVALID = range(3)  # The fields of `ColumnSums.oddities`.
IN_TRUTH, IN_RELEASE, IN_BOTH = range(3)  # The fields of `ColumnSums.presence`.
IN_TURN, ALL_AT_ONCE, IN_NO_ORDER = range(3)  # The answers of `time_order`.
ROWS_PER_COUNT = 1 << 16  # `BlockScratch.presence` is emptied after so many rows, before a digit can overflow.
PATTERNS = 13  # The places for patterns of times. It is a prime, so that the usual periods do not share a place.


class BlockScratch(NamedTuple):
    """Working space for one thread."""

    block: Floats3  # [column, side, lane]
    patterns: Ids2  # [pattern, lane]: the times of some blocks, or -1
    pattern_sums: Floats4  # [pattern, column, side, lane]
    presence: Floats  # [column]: IN_TRUTH, IN_RELEASE and IN_BOTH, as three digits of base DIGIT
    surviving_columns: Ints
    one_row: Floats2  # [side, column]

    @classmethod
    def for_columns(cls, columns: int) -> "BlockScratch":
        """Allocate the space for a table, with blocks on cache lines: a vector that straddles two costs double."""
        patterns = PATTERNS if columns < 2000 else 1
        floats = (1 + patterns) * columns * 2 * WIDTH
        room = np.zeros(floats + 8)
        first_aligned = -room.ctypes.data % 64 // 8  # A cache line is 64 bytes, or 8 floats.
        blocks = room[first_aligned : first_aligned + floats].reshape(-1, columns, 2, WIDTH)
        return cls(
            block=blocks[0],
            patterns=np.full((patterns, WIDTH), -1, np.int32),
            pattern_sums=blocks[1:],
            presence=np.zeros(columns),
            surviving_columns=np.empty(columns, np.int64),
            one_row=np.empty((2, columns)),
        )


class ColumnSums(NamedTuple):
    """What the kernel adds up for each category."""

    presence: Ints2  # [column, IN_TRUTH | IN_RELEASE | IN_BOTH]
    curves: Floats3  # [column, side, time]. Time runs on for WIDTH more places, which wrap round.
    oddities: Ints  # [MISSING | CLIPPED | INVALID]
    lowest: Floats  # [lane]: the release's most negative counts.

    @classmethod
    def zeros(cls, columns: int, times: int) -> "ColumnSums":
        """Allocate the sums for so many columns and times, all at 0."""
        return cls(
            presence=np.zeros((columns, 3), np.int64),
            curves=np.zeros((columns, 2, times + WIDTH)),
            oddities=np.zeros(3, np.int64),
            lowest=np.zeros(WIDTH),
        )


@inline
def in_block(column: int, side: int) -> int:
    """Return where a column's lanes are in the flat block."""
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
    truth: Ints, release: Ints, start: int, rows: int, scratch: BlockScratch, out: Rows, sums: ColumnSums
) -> tuple[Lanes, Lanes]:
    """Load and clean a block, and count its confusion matrix. Return both sides' row totals."""
    truth_total = release_total = presence = spread(0.0)
    missing = clipped = invalid = 0
    block = scratch.block
    presence_by_column = flat(scratch.presence)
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
        # A cell counts 1 if it is in the truth, DIGIT if it is in the release, and DIGIT² more if it is in both.
        truth_digit = where(t > 0.0, 1.0, 0.0)
        release_digit = where(r > 0.0, DIGIT, 0.0)
        digits = multiply_add(truth_digit, multiply_add(release_digit, DIGIT, 1.0), release_digit)
        presence += digits
        presence_by_column[column] += total_of(digits)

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
    """Tell whether a block's rows take the times in turn, wrapping round, or all have one time, or neither."""
    is_in_turn = is_all_at_once = True
    for i in range(1, len(times)):
        is_in_turn &= (times[i] == times[i - 1] + 1) | (times[i] == times[i - 1] + 1 - period)
        is_all_at_once &= times[i] == times[0]
    if is_in_turn:
        return IN_TURN
    return ALL_AT_ONCE if is_all_at_once else IN_NO_ORDER


@step
def add_to_curves(block: Floats, times: Ids, curves: Floats) -> None:
    """Add a block to its categories' totals by time. Tables sorted by either key need no scatter."""
    length = curves.shape[2]
    first_time = times[0]
    order = time_order(times, length - WIDTH)
    for column in range(len(block)):
        for side in range(2):
            if order == IN_TURN:
                place = (2 * column + side) * length + first_time
                write(curves, place, read(curves, place) + read(block, in_block(column, side)))
            elif order == ALL_AT_ONCE:
                curves[column, side, first_time] += total_of(read(block, in_block(column, side)))
            else:
                for lane in range(len(times)):
                    curves[column, side, np.uint32(times[lane])] += block[column, side, lane]


@step
def add_to_pattern(times: Ids, scratch: BlockScratch) -> bool:
    """Add a block, lane by lane, to the earlier ones with the same times. Return whether there was a place for it.

    A monthly table has only three kinds of block, so its curves need be touched only at the end.
    """
    if len(times) != WIDTH:
        return False
    slot = times[0] % len(scratch.patterns)
    pattern, sums = scratch.patterns[slot], scratch.pattern_sums[slot]
    is_free = pattern[0] < 0
    is_same = True
    for lane in range(WIDTH):
        pattern[lane] = times[lane] if is_free else pattern[lane]
        is_same &= pattern[lane] == times[lane]
    floats_to_add = sums.size if is_same else 0  # An `if` round the loop would compile to a branch for each lane.
    for place in range(0, floats_to_add, WIDTH):
        write(sums, place, read(sums, place) + read(scratch.block, place))
    return is_same


@inline
def is_delicate(total: Lanes, cutoff: Lanes, largest: Lanes, rules: Rules) -> Mask:
    """Return whether a whole count could lie within the allowance for rounding of an edge, yet not on it."""
    safe_limit = 0.5 / EDGE
    has_whole_near_cutoff = floor(cutoff * (1.0 + 2 * EDGE)) >= cutoff
    has_fine_threshold = total * float(rules.threshold_numerator) >= safe_limit
    has_fine_bins = largest * float(rules.bin_steps) >= safe_limit
    return (has_fine_threshold & has_whole_near_cutoff) | has_fine_bins


@inline
def score_block(
    truth_total: Lanes, release_total: Lanes, scratch: BlockScratch, rules: Rules, out: Rows, start: int
) -> int:
    """Score a block. Return a bit for each row that needs the exact scalar code instead."""
    block = scratch.block
    truth_cutoff, release_cutoff = near_cutoff(truth_total, rules), near_cutoff(release_total, rules)

    # At most 1 / threshold categories survive in a row, so most columns end at the test.
    truth_kept = release_kept = truth_largest = release_largest = spread(0.0)
    survivors = 0
    for column in range(len(block)):
        t, r = read(block, in_block(column, TRUTH)), read(block, in_block(column, RELEASE))
        if bits_of((t >= truth_cutoff) | (r >= release_cutoff)):
            t, r = kept(t, truth_cutoff), kept(r, release_cutoff)
            truth_kept += t
            truth_largest = larger(t, truth_largest)
            release_kept += r
            release_largest = larger(r, release_largest)
            scratch.surviving_columns[survivors] = column
            survivors += 1

    per_truth = reciprocal(truth_kept)
    truth_scale = bin_scale(truth_largest, rules)
    per_release = reciprocal(release_kept)
    release_scale = bin_scale(release_largest, rules)
    bits = spurious = bins_moved = spread(0.0)
    for column in scratch.surviving_columns[:survivors]:
        t = kept(read(block, in_block(column, TRUTH)), truth_cutoff)
        r = kept(read(block, in_block(column, RELEASE)), release_cutoff)
        spurious = where((t == 0.0) & (r > 0.0), spurious + 1.0, spurious)
        bins_moved += smaller(magnitude(near_bin(t, truth_scale) - near_bin(r, release_scale)), rules.rank_cap)
        p, q = share(t, per_truth), share(r, per_release)
        # A share on one side alone needs no logarithm.
        bits += divergence(p, q) if bits_of((t > 0.0) & (r > 0.0)) else 0.5 * (p + q)

    is_one_sided = on_one_side(truth_kept, release_kept)
    has_vanished = (is_one_sided | on_one_side(truth_total, release_total)) & (not rules.pie_chart)
    jsd = where(has_vanished, 1.0, distance(bits))
    mpp = rules.presence_penalty * spurious
    rcp = rules.rank_penalty * bins_moved
    bp = bias_penalty(truth_total, release_total, rules)
    write(out.seen, start, truth_kept)
    write(out.jsd, start, jsd)
    write(out.mpp, start, mpp)
    write(out.bp, start, bp)
    write(out.rcp, start, rcp)
    write(out.score, start, final_score(jsd, mpp, bp, rcp))
    write(out.blind, start, (truth_kept + release_kept == 0.0) & (truth_total > 0.0) & (release_total > 0.0))

    needs_scalar_code = (
        (is_one_sided & rules.pie_chart)
        | is_delicate(truth_total, truth_cutoff, truth_largest, rules)
        | is_delicate(release_total, release_cutoff, release_largest, rules)
    )
    return int(bits_of(needs_scalar_code))


@kernel
def score_columns(
    truth: Ints2, release: Ints2, times: Ids, rules: Rules, scratch: BlockScratch, out: Rows, sums: ColumnSums
) -> None:
    """Score rows by the formulas of `metric.py`, sixteen at a time.

    `truth` and `release` are [category, FIELDS]: each category's column, as `columns.py` describes it. `times` [row]
    is each row's place on the time axis of `sums.curves`. Each row's figures go to `out`, whose arrays have WIDTH
    spare places, and each category's totals and cells are added to `sums`.
    """
    block, one_row = scratch.block, scratch.one_row
    for start in range(0, len(times), WIDTH):
        rows = min(WIDTH, len(times) - start)
        truth_total, release_total = read_block(truth, release, start, rows, scratch, out, sums)
        if start % ROWS_PER_COUNT == 0 or start + rows == len(times):
            move_presence(scratch.presence, sums.presence)
        has_time_axis = sums.curves.shape[2] > WIDTH
        if has_time_axis and not add_to_pattern(times[start : start + rows], scratch):
            add_to_curves(block, times[start : start + rows], sums.curves)
        delicate_lanes = score_block(truth_total, release_total, scratch, rules, out, start)
        if not delicate_lanes:
            continue
        for lane in range(rows):
            if (delicate_lanes >> lane) & 1:
                for column in range(len(block)):
                    one_row[TRUTH, column] = block[column, TRUTH, lane]
                    one_row[RELEASE, column] = block[column, RELEASE, lane]
                score_kept(whole_side(one_row[TRUTH]), whole_side(one_row[RELEASE]), rules, out, start + lane)
    for slot in range(len(scratch.patterns)):
        if scratch.patterns[slot, 0] >= 0:
            add_to_curves(scratch.pattern_sums[slot], scratch.patterns[slot], sums.curves)
