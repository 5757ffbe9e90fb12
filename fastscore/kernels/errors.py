"""The error measures, on the release as published."""

import numpy as np

from fastscore.kernels.columns import load
from fastscore.kernels.jit import Floats, Ints, inline, kernel
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits_of,
    count_ones,
    larger,
    magnitude,
    read,
    smaller,
    spread,
    total_of,
    where,
    write,
)
from fastscore.kernels.metric import EDGE

ABSOLUTE, SQUARED, SIGNED, ABSOLUTE_PERCENT, PERCENT, OVER_5, OVER_10, DROPPABLE, DROPPED = range(9)
FIELDS = 9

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
def is_over(error: Lanes, truth: Lanes, one_in: float) -> Mask:
    """Whether an error is strictly more than truth / one_in: exactly, for whole counts."""
    return error * one_in > truth + smaller(truth * EDGE, 0.5)


@kernel
def measure_errors(
    truth: Ints, release: Ints, drop_above: float, published: Floats, sums: Floats, sketches: Ints, relative: Floats
) -> None:
    """Add up the errors of two tables of column addresses, and each row's release total with its negatives.

    `published` comes zeroed, with WIDTH spare places; `relative` is room for WIDTH floats.
    """
    rows, relative_bits = len(published) - WIDTH, relative.view(np.int64)
    for column in range(len(truth)):
        absolute = squared = signed = absolute_percent = percent = spread(0.0)
        over_5 = over_10 = droppable = dropped = 0
        for start in range(0, rows, WIDTH):
            t, _ = load(truth, column, start, min(WIDTH, rows - start))
            r, _ = load(release, column, start, min(WIDTH, rows - start))
            write(published, start, read(published, start) + r)
            error = r - t
            size = magnitude(error)
            # The Census Bureau's rule: where the truth is 0, any error is 200%.
            ratio = 2.0 * error / larger(where(t > 0.0, 2.0 * t, size), 1e-280)
            absolute += size
            squared += error * error
            signed += error
            absolute_percent += magnitude(ratio)
            percent += ratio
            over_5 += count_ones(bits_of(is_over(size, t, 20.0)))
            over_10 += count_ones(bits_of(is_over(size, t, 10.0)))
            droppable += count_ones(bits_of(t > drop_above))
            dropped += count_ones(bits_of(t > drop_above) & ~bits_of(r > 0.0))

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
        sums[DROPPABLE] += droppable
        sums[DROPPED] += dropped
