"""The error measures, on the release as published."""

import numpy as np

from fastscore.kernels.columns import load
from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, Ints2, inline, kernel
from fastscore.kernels.lanes import (
    WIDTH,
    Mask,
    Number,
    bits_of,
    count_ones,
    flat,
    floor,
    larger,
    magnitude,
    smaller,
    spread,
    total_of,
    where,
    write,
)
from fastscore.kernels.metric import EDGE

# What is added up over all cells.
ABSOLUTE, SQUARED, SIGNED, ABSOLUTE_PERCENT, PERCENT, OVER_5, OVER_10, NONZERO = range(8)
FIELDS = 8
# What is added up for each row: its release with negatives, and the parts of the long-tail measures.
PUBLISHED, ROW_ABSOLUTE, SHARED, DROPPABLE, DROPPED, WITHIN_10, WITHIN_25, WITHIN_50 = range(8)
ROW_FIELDS = 8
SYMMETRIC, SKIP, ONE = range(3)  # The rules for a percent error where the truth is 0.
# Registers are few, so small counters share a float, as digits of this base. It is above the most columns of a table.
DIGIT = 2.0**17

# The sketch counts relative errors by their leading bits, so a bin's middle is within 0.8% of all in it.
DROPPED_BITS = 46
UNCOUNTED, ZERO, LARGEST = 2.0**-60, 2.0**-59, 2.0**55  # The first two stand for no cell, and for no error.
FIRST_BIN, LAST_BIN = (int(np.float64(edge).view(np.int64)) >> DROPPED_BITS for edge in (UNCOUNTED, LARGEST))
SKETCHES = 4  # Neighbouring cells often share a bin, and would wait for each other in one sketch.


def empty_sketches() -> Ints:
    """Allocate the sketches [bin, SKETCHES] that `measure_errors` counts into."""
    return np.zeros((LAST_BIN - FIRST_BIN + 1, SKETCHES), np.int64)


def sketch_median(sketch: Ints) -> float | None:
    """Return the median of the relative errors that a summed sketch has counted, or None if it has counted none."""
    running_counts = sketch[1:].cumsum()  # The first bin is UNCOUNTED's.
    count = running_counts[-1]
    if not count:
        return None
    middle_ranks = [(count - 1) // 2, count // 2]
    bins = running_counts.searchsorted(middle_ranks, side="right") + 1 + FIRST_BIN
    middles = (bins << DROPPED_BITS).view(np.float64)
    return float(np.where(middles > ZERO, middles, 0.0).mean())


@inline
def nearest_bin(float_bits: int) -> int:
    """Round a float's bits, given as an integer, to the leading ones that number its bin in a sketch."""
    return (float_bits + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS


@inline
def is_over(size: Number, truth: Number, one_in: float) -> Mask:
    """Return whether an error's size is strictly more than truth / one_in. For whole counts, this is exact."""
    return size * one_in > truth + smaller(truth * EDGE, 0.5)


@inline
def percent_base(truth: Number, size: Number, zero_truth: int) -> Number:
    """Return what an error of some size is a share of. That is the truth, unless the truth is 0.

    There, SYMMETRIC is the Census Bureau's rule, by which any error is 200%. ONE divides by 1, and SKIP makes it 0%.
    """
    if zero_truth == SYMMETRIC:
        share_of_size, least = 0.5, 1e-280
    else:
        share_of_size = 0.0
        least = 1.0 if zero_truth == ONE else np.inf
    return where(truth > 0.0, larger(truth, 1e-280), larger(share_of_size * size, least))


@inline
def tail_digits(t: Number, r: Number, drop_above: float) -> tuple[Number, Number]:
    """Return one cell's long-tail counters, as the digits of two floats.

    From the lowest digit, the first has DROPPABLE and DROPPED, and the second has WITHIN_10, WITHIN_25 and WITHIN_50.
    """
    size = magnitude(r - t)
    base = larger(t, 1.0)
    limit = where(r > 0.0, base - smaller(base * EDGE, 0.5), -1.0)  # A cell that is not released is within nothing.
    within_25_and_50 = where(size * 4.0 < limit, DIGIT**2 + DIGIT, where(size * 2.0 < limit, DIGIT**2, 0.0))
    droppable_and_dropped = where(t > drop_above, where(r > 0.0, 1.0, 1.0 + DIGIT), 0.0)
    within_10 = where(size * 10.0 < limit, 1.0, 0.0)
    return droppable_and_dropped, within_25_and_50 + within_10


@inline
def digits_of(counters: Number) -> tuple[Number, Number, Number]:
    """Split a float into the three counters that are its digits, from the lowest."""
    upper_two = floor(counters * (1 / DIGIT))
    highest = floor(upper_two * (1 / DIGIT))
    return counters - upper_two * DIGIT, upper_two - highest * DIGIT, highest


@kernel
def measure_errors(
    truth: Ints2, release: Ints2, rows: int, zero_truth: int, sums: Floats, sketches: Ints2, relative: Floats
) -> None:
    """Add the errors of `rows` rows to `sums` [FIELDS], and their relative errors to `sketches`.

    `truth` and `release` are [column, FIELDS of `columns.py`], and `relative` is room for WIDTH floats. The formulas
    are those of the Census Bureau's Detailed Summary Metrics.
    """
    relative_bits = relative.view(np.int64)
    for column in range(len(truth)):
        absolute = squared = signed = absolute_percent = percent = spread(0.0)
        over_5 = over_10 = nonzero = 0
        for start in range(0, rows, WIDTH):
            t, _ = load(truth, column, start, min(WIDTH, rows - start))
            r, _ = load(release, column, start, min(WIDTH, rows - start))
            error = r - t
            size = magnitude(error)
            base = percent_base(t, size, zero_truth)
            ratio = error / base
            absolute += size
            squared += error * error
            signed += error
            absolute_percent += magnitude(ratio)
            percent += ratio
            over_5 += count_ones(bits_of(is_over(size, base, 20.0)))
            over_10 += count_ones(bits_of(is_over(size, base, 10.0)))
            nonzero += count_ones(bits_of(t > 0.0))

            relative_error = smaller(larger(where(t > 1.0, magnitude(ratio), size), ZERO), LARGEST)
            write(relative, 0, where(r > 0.0, relative_error, UNCOUNTED))
            for lane in range(WIDTH):
                sketches[np.uint64(nearest_bin(relative_bits[lane]) - FIRST_BIN), lane % SKETCHES] += 1

        sums[ABSOLUTE] += total_of(absolute)
        sums[SQUARED] += total_of(squared)
        sums[SIGNED] += total_of(signed)
        sums[ABSOLUTE_PERCENT] += 100.0 * total_of(absolute_percent)
        sums[PERCENT] += 100.0 * total_of(percent)
        sums[OVER_5] += over_5
        sums[OVER_10] += over_10
        sums[NONZERO] += nonzero


@kernel
def sum_rows_in_columns(truth: Ints2, release: Ints2, drop_above: float, out: Floats2) -> None:
    """Write each row's sums to `out` [ROW_FIELDS, row], which has WIDTH spare rows.

    `truth` and `release` are [column, FIELDS of `columns.py`].
    """
    length = out.shape[1]
    for start in range(0, length - WIDTH, WIDTH):
        rows = min(WIDTH, length - WIDTH - start)
        published = absolute = shared = drop_digits = within_digits = spread(0.0)
        for column in range(len(truth)):
            t, _ = load(truth, column, start, rows)
            r, _ = load(release, column, start, rows)
            cell_drop_digits, cell_within_digits = tail_digits(t, r, drop_above)
            published += r
            absolute += magnitude(r - t)
            shared += smaller(t, larger(r, 0.0))
            drop_digits += cell_drop_digits
            within_digits += cell_within_digits
        droppable, dropped, _unused = digits_of(drop_digits)
        within_10, within_25, within_50 = digits_of(within_digits)
        row_sums = (published, absolute, shared, droppable, dropped, within_10, within_25, within_50)
        for field, values in enumerate(row_sums):
            write(out, field * length + start, values)


@kernel
def sum_rows_of_cells(rows: Ids, truth: Floats, release: Floats, drop_above: float, out: Floats2) -> None:
    """Add each cell to its row's sums in `out` [row, ROW_FIELDS]. The other arrays are [cell]."""
    for cell in range(len(rows)):
        t, r = flat(truth)[cell], flat(release)[cell]
        row_sums = out[np.uint32(flat(rows)[cell])]
        size = abs(r - t)
        base = larger(t, 1.0)
        limit = base - smaller(base * EDGE, 0.5) if r > 0.0 else -1.0
        row_sums[PUBLISHED] += r
        row_sums[ROW_ABSOLUTE] += size
        row_sums[SHARED] += smaller(t, larger(r, 0.0))
        # Booleans are added, so that this loop has no branches.
        is_droppable = t > drop_above
        is_dropped = is_droppable & (r <= 0.0)
        is_within_10 = size * 10.0 < limit
        is_within_25 = size * 4.0 < limit
        is_within_50 = size * 2.0 < limit
        row_sums[DROPPABLE] += is_droppable
        row_sums[DROPPED] += is_dropped
        row_sums[WITHIN_10] += is_within_10
        row_sums[WITHIN_25] += is_within_25
        row_sums[WITHIN_50] += is_within_50


@kernel
def collect_large(truth: Ints2, release: Ints2, rows: int, least: float, lanes: Floats, out: Floats) -> int:
    """Write to `out` [rows] the true counts of one column that are at least `least`. Return how many there are.

    A count is negated if the release lacks its cell. `lanes` is room for WIDTH floats.
    """
    collected = 0
    for start in range(0, rows, WIDTH):
        t, _ = load(truth, 0, start, min(WIDTH, rows - start))
        large_lanes = bits_of((t >= least) & (t > 0.0))
        if large_lanes:
            r, _ = load(release, 0, start, min(WIDTH, rows - start))
            write(lanes, 0, where(r > 0.0, t, 0.0 - t))
            for lane in range(WIDTH):
                if (large_lanes >> lane) & 1:
                    out[collected] = lanes[lane]
                    collected += 1
    return collected
