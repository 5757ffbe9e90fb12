"""The error measures, on the release as published."""

import numpy as np

from fastscore.kernels.columns import load
from fastscore.kernels.jit import Floats, Ids, Ints, inline, kernel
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

ABSOLUTE, SQUARED, SIGNED, ABSOLUTE_PERCENT, PERCENT, OVER_5, OVER_10, NONZERO = range(8)
FIELDS = 8
# What is added up for each row: its release with negatives, and the parts of the long-tail measures.
PUBLISHED, ROW_ABSOLUTE, SHARED, DROPPABLE, DROPPED, WITHIN_10, WITHIN_25, WITHIN_50 = range(8)
ROW_FIELDS = 8
SYMMETRIC, SKIP, ONE = range(3)  # The rules for a percent error where the truth is 0.
DIGIT = 2.0**17  # Registers are few, so small counters share a float. It is above the most columns of a table.

# The sketch counts relative errors by their leading bits, so a bin's middle is within 0.8% of all in it.
DROPPED_BITS = 46
UNCOUNTED, ZERO, LARGEST = 2.0**-60, 2.0**-59, 2.0**55  # The first two stand for no cell, and for no error.
FIRST_BIN, LAST_BIN = (int(np.float64(edge).view(np.int64)) >> DROPPED_BITS for edge in (UNCOUNTED, LARGEST))
SKETCHES = 4  # Neighbouring cells often share a bin, and would wait for each other in one sketch.


def empty_sketches() -> Ints:
    """What `measure_errors` counts into."""
    return np.zeros((LAST_BIN - FIRST_BIN + 1, SKETCHES), np.int64)


def sketch_median(sketch: Ints) -> float | None:
    """The median of the relative errors that a summed sketch has counted."""
    up_to = sketch[1:].cumsum()
    if not up_to[-1]:
        return None
    bins = up_to.searchsorted([(up_to[-1] - 1) // 2, up_to[-1] // 2], side="right") + 1 + FIRST_BIN
    middles = (bins << DROPPED_BITS).view(np.float64)
    return float(np.where(middles > ZERO, middles, 0.0).mean())


@inline
def is_over(size: Number, truth: Number, one_in: float) -> Mask:
    """Whether an error's size is strictly more than truth / one_in: exactly, for whole counts."""
    return size * one_in > truth + smaller(truth * EDGE, 0.5)


@inline
def percent_base(truth: Number, size: Number, zero_truth: int) -> Number:
    """What an error is a share of. By the Census Bureau's rule, any error where the truth is 0 is 200%."""
    half, least = (0.5, 1e-280) if zero_truth == SYMMETRIC else (0.0, 1.0 if zero_truth == ONE else np.inf)
    return where(truth > 0.0, larger(truth, 1e-280), larger(half * size, least))


@inline
def tail_digits(t: Number, r: Number, drop_above: float) -> tuple[Number, Number]:
    """One cell's counters, as digits: whether it is droppable and dropped, and within 10, 25 and 50%."""
    size, base = magnitude(r - t), larger(t, 1.0)
    limit = where(r > 0.0, base - smaller(base * EDGE, 0.5), -1.0)
    within = where(size * 4.0 < limit, DIGIT**2 + DIGIT, where(size * 2.0 < limit, DIGIT**2, 0.0))
    dropped = where(t > drop_above, where(r > 0.0, 1.0, 1.0 + DIGIT), 0.0)
    return dropped, within + where(size * 10.0 < limit, 1.0, 0.0)


@inline
def digits_of(counters: Number) -> tuple[Number, Number, Number]:
    """Three counters, from the lowest digit."""
    upper = floor(counters * (1 / DIGIT))
    highest = floor(upper * (1 / DIGIT))
    return counters - upper * DIGIT, upper - highest * DIGIT, highest


@kernel
def measure_errors(
    truth: Ints, release: Ints, rows: int, zero_truth: int, sums: Floats, sketches: Ints, relative: Floats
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
                nearest = (relative_bits[lane] + (1 << DROPPED_BITS - 1)) >> DROPPED_BITS
                sketches[np.uint64(nearest - FIRST_BIN), lane % SKETCHES] += 1

        sums[ABSOLUTE] += total_of(absolute)
        sums[SQUARED] += total_of(squared)
        sums[SIGNED] += total_of(signed)
        sums[ABSOLUTE_PERCENT] += 100.0 * total_of(absolute_percent)
        sums[PERCENT] += 100.0 * total_of(percent)
        sums[OVER_5] += over_5
        sums[OVER_10] += over_10
        sums[NONZERO] += nonzero


@kernel
def sum_rows_in_columns(truth: Ints, release: Ints, drop_above: float, out: Floats) -> None:
    """Write each row's sums to `out` [ROW_FIELDS, row], which has WIDTH spare rows. The tables are as above."""
    length = out.shape[1]
    for start in range(0, length - WIDTH, WIDTH):
        rows = min(WIDTH, length - WIDTH - start)
        published = absolute = shared = dropped = within = spread(0.0)
        for column in range(len(truth)):
            t, _ = load(truth, column, start, rows)
            r, _ = load(release, column, start, rows)
            drops, nears = tail_digits(t, r, drop_above)
            published, absolute = published + r, absolute + magnitude(r - t)
            shared, dropped, within = shared + smaller(t, larger(r, 0.0)), dropped + drops, within + nears
        for field, values in enumerate((published, absolute, shared, *digits_of(dropped)[:2], *digits_of(within))):
            write(out, field * length + start, values)


@kernel
def sum_rows_of_cells(rows: Ids, truth: Floats, release: Floats, drop_above: float, out: Floats) -> None:
    """Add each cell to its row's sums in `out` [row, ROW_FIELDS]. The other arrays are [cell]."""
    for i in range(len(rows)):
        t, r, line = flat(truth)[i], flat(release)[i], out[np.uint32(flat(rows)[i])]
        size, base = abs(r - t), larger(t, 1.0)
        limit = base - smaller(base * EDGE, 0.5) if r > 0.0 else -1.0
        line[PUBLISHED] += r
        line[ROW_ABSOLUTE] += size
        line[SHARED] += smaller(t, larger(r, 0.0))
        line[DROPPABLE] += t > drop_above
        line[DROPPED] += (t > drop_above) & (r <= 0.0)
        line[WITHIN_10] += size * 10.0 < limit
        line[WITHIN_25] += size * 4.0 < limit
        line[WITHIN_50] += size * 2.0 < limit


@kernel
def collect_large(truth: Ints, release: Ints, rows: int, least: float, lanes: Floats, out: Floats) -> int:
    """Write to `out` [rows] the true counts of one column that are at least `least`. Returns how many there are.

    One that the release lacks is negated. `lanes` is room for WIDTH floats.
    """
    found = 0
    for start in range(0, rows, WIDTH):
        t, _ = load(truth, 0, start, min(WIDTH, rows - start))
        large = bits_of((t >= least) & (t > 0.0))
        if large:
            r, _ = load(release, 0, start, min(WIDTH, rows - start))
            write(lanes, 0, where(r > 0.0, t, 0.0 - t))
            for lane in range(WIDTH):
                if large >> lane & 1:
                    out[found], found = lanes[lane], found + 1
    return found
