"""The row score of docs/metric.md: its steps, and one row scored exactly."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.jit import Flags, Floats, Ints, inline, kernel, step
from fastscore.kernels.lanes import (
    WIDTH,
    Mask,
    Number,
    exponent,
    floor,
    larger,
    magnitude,
    mantissa,
    multiply_add,
    smaller,
    sqrt,
    where,
)

EDGE = 1e-12  # A fractional count this close to an edge is on it.
MAX_TOTAL = 2.0**53  # Below this, sums of whole numbers are exact.
LIFT = 2.0**100  # Scaling by it is exact, and keeps 1 / total finite for the tiniest totals.
TINY = 5e-324  # The least positive float.
LN2 = math.log(2.0)


class Rules(NamedTuple):
    """The metric's settings, as kernels take them."""

    threshold: float
    threshold_numerator: int
    threshold_denominator: int
    presence_penalty: float
    bias_threshold: float
    bias_penalty: float
    bin_steps: int  # bins - 1
    rank_penalty: float
    rank_cap: float  # The most that one category adds to the rank count: 1 in flat mode.
    pie_chart: bool
    categories: int


class Side(NamedTuple):
    """One side of a row."""

    counts: Floats  # Clean, in one order on both sides. A category that neither side keeps may be left out.
    total: float  # Of all its counts.
    is_whole: bool  # Whether they are all whole, so that integer arithmetic applies.


class Rows(NamedTuple):
    """What kernels write for each row, in the order of the result's columns."""

    score: Floats
    jsd: Floats  # The Jensen-Shannon distance.
    mpp: Floats  # The misleading presence penalty.
    bp: Floats  # The bias penalty.
    rcp: Floats  # The rank change penalty.
    truth_total: Floats
    release_total: Floats
    seen: Floats  # The sum of the truth's kept counts. It is no column.
    tp: Ints
    fp: Ints
    fn: Ints
    blind: Flags

    @classmethod
    def empty(cls, rows: int, allocate: Callable[..., Any] = np.empty) -> "Rows":
        """Allocate room for `rows` rows, and for the whole last block that the vector kernel writes."""
        rows += WIDTH
        figures = allocate((8, rows))  # From `score` to `seen`.
        confusion = allocate((3, rows), np.int64)
        blind = allocate(rows, np.bool_)
        return cls._make([*figures, *confusion, blind])


@inline
def log(x: Number) -> Number:
    """Return the natural logarithm, by a series that vectorises, as libm's does not. It is finite at 0."""
    # With s = (m − 1) / (m + 1), the mantissa has ln m = 2s + 2s³/3 + 2s⁵/5 + …
    s = (mantissa(x) - 1.0) / (mantissa(x) + 1.0)
    s_squared = s * s
    series = multiply_add(s_squared, 2 / 19, 2 / 17)
    for coefficient in (2 / 15, 2 / 13, 2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
        series = multiply_add(s_squared, series, coefficient)
    return multiply_add(exponent(x), LN2, s * series)


@inline
def divergence(p: Number, q: Number) -> Number:
    """Return one category's part of the Jensen-Shannon divergence, in bits.

    The two ratios to the mean add up to exactly 2, so rounding shrinks with their
    difference, and survives the square root.
    """
    above = 1.0 + magnitude(p - q) / larger(p + q, 1e-300)
    below = 2.0 - above
    return (p + q) * multiply_add(above, log(above), below * log(below)) * (0.25 / LN2)


@inline
def reciprocal(total: Number) -> Number:
    """Return the factor that `share` needs for a total. It is 0 for a total of 0."""
    return where(total > 0.0, 1.0 / (total * LIFT), 0.0)


@inline
def share(count: Number, per_total: Number) -> Number:
    """Return count / total, given `reciprocal(total)`."""
    return count * LIFT * per_total


@inline
def near_cutoff(total: Number, rules: Rules) -> Number:
    """Return the least count that is kept, allowing for rounding. It is always above 0."""
    return larger(rules.threshold * (1.0 - EDGE) * total, TINY)


@inline
def kept(count: Number, least: Number) -> Number:
    """Return a count, or 0 if it is dropped for being under `least`."""
    return where(count >= least, count, 0.0)


@inline
def bin_scale(largest: Number, rules: Rules) -> Number:
    """Return the factor that `near_bin` needs, given the largest kept count of a side."""
    return reciprocal(largest) * (rules.bin_steps * (1.0 + EDGE))


@inline
def near_bin(count: Number, scale: Number) -> Number:
    """Return a kept count's bin, from 0, allowing for rounding."""
    return floor(share(count, scale))


@inline
def cross_difference(a: float, b: int, c: float, d: int) -> int:
    """Return a·b − c·d for whole numbers. The products may wrap round, but a small difference is still exact."""
    return int(np.int64(np.uint64(a) * np.uint64(b) - np.uint64(c) * np.uint64(d)))


@step
def cutoff(total: float, is_whole: bool, rules: Rules) -> float:
    """Return the least count that is kept. Where the counts are whole, integer arithmetic decides it."""
    if not is_whole:
        return float(near_cutoff(total, rules))
    least = larger(np.floor(rules.threshold * total) - 2.0, 0.0)  # Rounding cannot have put this above the answer.
    while cross_difference(least, rules.threshold_denominator, total, rules.threshold_numerator) < 0:
        least += 1.0
    return float(larger(least, 1.0))


@step
def rank_bin(count: float, largest: float, is_whole: bool, rules: Rules) -> float:
    """Return a kept count's bin, from 0. Where the counts are whole, integer arithmetic decides it."""
    estimate = float(near_bin(count, bin_scale(largest, rules)))
    if is_whole and cross_difference(count, rules.bin_steps, largest, int(estimate)) < 0:
        return estimate - 1.0
    return estimate


@inline
def bias_penalty(truth_total: Number, release_total: Number, rules: Rules) -> Number:
    """Return the bias penalty where the totals differ by strictly more than the bias threshold, and otherwise 0."""
    are_whole = (truth_total == floor(truth_total)) & (release_total == floor(release_total))
    rounding = EDGE * (rules.bias_threshold + 0.01 * larger(truth_total, release_total))
    is_biased = magnitude(truth_total - release_total) > rules.bias_threshold + where(are_whole, 0.0, rounding)
    return where(is_biased, rules.bias_penalty, 0.0)


@inline
def on_one_side(truth: Number, release: Number) -> Mask:
    """Return whether exactly one of the two is above 0."""
    return (truth > 0.0) ^ (release > 0.0)


@inline
def distance(bits: Number) -> Number:
    """Return the square root of a divergence. One below 1e-30 is only the rounding of proportional rows, so gives 0."""
    return sqrt(where(bits > 1e-30, smaller(bits, 1.0), 0.0))


@inline
def final_score(jsd: Number, mpp: Number, bp: Number, rcp: Number) -> Number:
    """Return 1 less the penalties, but no less than 0."""
    return larger(1.0 - (jsd + mpp + bp + rcp), 0.0)


@step
def whole_side(counts: Floats) -> Side:
    """Make one side of a row from all its counts."""
    total = 0.0
    is_whole = True
    for i in range(len(counts)):
        total += counts[i]
        is_whole &= counts[i] == np.floor(abs(counts[i]))  # A negative one is about to be refused.
    return Side(counts, total, is_whole and total < MAX_TOTAL)


@kernel
def keep_and_bin(counts: Floats, rules: Rules, kept_counts: Floats, bins: Floats) -> None:
    """Write the decisions about one side of a row, for `explain` to show. Every array is [category].

    Each clean count goes to `kept_counts`, or 0 if it is dropped, and its bin, from 0, goes to `bins`.
    """
    _, total, is_whole = whole_side(counts)
    least = cutoff(total, is_whole, rules)
    largest = 0.0
    for i in range(len(counts)):
        kept_counts[i] = kept(counts[i], least)
        largest = larger(kept_counts[i], largest)
    for i in range(len(counts)):
        bins[i] = rank_bin(kept_counts[i], largest, is_whole, rules)


@step
def score_kept(truth_side: Side, release_side: Side, rules: Rules, out: Rows, row: int) -> None:
    """Score one row into `out`, all but its confusion counts. This overwrites the sides' counts."""
    truth, truth_total, is_truth_whole = truth_side
    release, release_total, is_release_whole = release_side
    truth_cutoff = cutoff(truth_total, is_truth_whole, rules)
    release_cutoff = cutoff(release_total, is_release_whole, rules)

    # Move the categories that either side keeps to the front. Booleans are added, so that the loops need not branch.
    truth_largest = release_largest = 0.0
    survivors = 0
    for i in range(len(truth)):
        t, r = kept(truth[i], truth_cutoff), kept(release[i], release_cutoff)
        truth[survivors], release[survivors] = t, r
        truth_largest = larger(t, truth_largest)
        release_largest = larger(r, release_largest)
        survives = t + r > 0
        survivors += survives

    truth_kept = release_kept = spurious = bins_moved = 0.0
    for i in range(survivors):
        truth_kept += truth[i]
        release_kept += release[i]
        is_spurious = truth[i] == 0
        spurious += is_spurious
        truth_bin = rank_bin(truth[i], truth_largest, is_truth_whole, rules)
        release_bin = rank_bin(release[i], release_largest, is_release_whole, rules)
        bins_moved += smaller(magnitude(truth_bin - release_bin), rules.rank_cap)

    is_one_sided = on_one_side(truth_kept, release_kept)
    uniform = 1.0 / rules.categories  # The pie chart metric's view of a side that keeps nothing.
    bits = 0.5 * uniform * (rules.categories - survivors) if is_one_sided else 0.0
    for i in range(survivors):
        p = share(truth[i], reciprocal(truth_kept)) if truth_kept > 0 else uniform
        q = share(release[i], reciprocal(release_kept)) if release_kept > 0 else uniform
        bits += divergence(p, q)
    has_vanished = is_one_sided or on_one_side(truth_total, release_total)

    out.jsd[row] = 1.0 if has_vanished and not rules.pie_chart else distance(bits)
    out.seen[row] = truth_kept
    out.mpp[row] = rules.presence_penalty * spurious
    out.bp[row] = bias_penalty(truth_total, release_total, rules)
    out.rcp[row] = rules.rank_penalty * bins_moved
    out.score[row] = final_score(out.jsd[row], out.mpp[row], out.bp[row], out.rcp[row])
    out.truth_total[row] = truth_total
    out.release_total[row] = release_total
    out.blind[row] = survivors == 0 and truth_total > 0 and release_total > 0
