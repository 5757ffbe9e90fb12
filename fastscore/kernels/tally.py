"""Partial sums that merge in any order, and the trend fits that follow from them.

A tally is a line of floats. It starts with the moments of a series of (truth, release) points,
taken about one of those points and not about a rounded mean: for whole counts they are then
exact, even for totals near 1e9 that differ by 1. Plain sums follow.
"""

import math

import numpy as np

from fastscore.kernels.jit import Floats, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import larger, where
from fastscore.kernels.metric import Rows

N, ANCHOR_T, ANCHOR_R, SUM_T, SUM_R, SUM_TT, SUM_RR, SUM_TR = range(8)
MOMENTS = 8
TRUTH_TOTAL, RELEASE_TOTAL, TP, FP, FN = range(8, 13)
CATEGORY_FIELDS = 13
BLIND, SCORE, JSD, MPP, BP, RCP, WEIGHTED_SCORE = range(13, 20)
SEGMENT_FIELDS = 20
# Where a tally holds each measure that merges by adding.
FIELD_OF = {"rows": N, "blind_rows": BLIND, "score": SCORE, "jsd": JSD, "mpp": MPP, "bp": BP, "rcp": RCP}
FIELD_OF |= {"truth_total": TRUTH_TOTAL, "release_total": RELEASE_TOTAL, "tp": TP, "fp": FP, "fn": FN}

# What `tally_fits` adds up.
SERIES, DEFINED, R2, CLIPPED_R2, SHIFTED_R2, CORRELATED, CORRELATION = range(7)
TREND_FIELDS = 7


@inline
def add_points(tally: Floats, truth: float, release: float, n: float) -> None:
    """Add one point, `n` times over."""
    if tally[N] == 0:
        tally[ANCHOR_T], tally[ANCHOR_R] = truth, release
    t, r = truth - tally[ANCHOR_T], release - tally[ANCHOR_R]
    tally[N] += n
    tally[SUM_T] += n * t
    tally[SUM_R] += n * r
    tally[SUM_TT] += n * t * t
    tally[SUM_RR] += n * r * r
    tally[SUM_TR] += n * t * r


@inline
def merge_moments(tally: Floats, other: Floats) -> None:
    """Add another tally's points: its anchor n times, and then their offsets from it."""
    add_points(tally, other[ANCHOR_T], other[ANCHOR_R], other[N])
    t, r = other[ANCHOR_T] - tally[ANCHOR_T], other[ANCHOR_R] - tally[ANCHOR_R]
    tally[SUM_T] += other[SUM_T]
    tally[SUM_R] += other[SUM_R]
    tally[SUM_TT] += other[SUM_TT] + 2 * t * other[SUM_T]
    tally[SUM_RR] += other[SUM_RR] + 2 * r * other[SUM_R]
    tally[SUM_TR] += other[SUM_TR] + t * other[SUM_R] + r * other[SUM_T]


@kernel
def tally_rows(ids: Ids, rows: Rows, is_series: bool, out: Floats) -> None:
    """Add scored `rows` to their segments' tallies in `out` [segment, SEGMENT_FIELDS].

    `ids` [row] is each row's segment. Only a series needs the moments.
    """
    for i in range(len(ids)):
        tally = out[np.uint32(ids[i])]
        if is_series:
            add_points(tally, rows.truth_total[i], rows.release_total[i], 1.0)
        else:
            tally[N] += 1.0
        tally[TRUTH_TOTAL] += rows.truth_total[i]
        tally[RELEASE_TOTAL] += rows.release_total[i]
        tally[TP] += rows.tp[i]
        tally[FP] += rows.fp[i]
        tally[FN] += rows.fn[i]
        tally[BLIND] += rows.blind[i]
        tally[SCORE] += rows.score[i]
        tally[JSD] += rows.jsd[i]
        tally[MPP] += rows.mpp[i]
        tally[BP] += rows.bp[i]
        tally[RCP] += rows.rcp[i]
        tally[WEIGHTED_SCORE] += rows.score[i] * rows.truth_total[i]


@kernel
def tally_points(ids: Ids, points: Floats, out: Floats) -> None:
    """Add `points` [point, field] to the tallies of their series in `out` [series, MOMENTS + field].

    `ids` [point] is each one's series. A point's fields are its truth, its release, and whatever else is to be summed.
    """
    for i in range(len(ids)):
        tally = out[np.uint32(ids[i])]
        add_points(tally, points[i, 0], points[i, 1], 1.0)
        for field in range(points.shape[1]):
            tally[MOMENTS + field] += points[i, field]


@kernel
def merge_tallies(ids: Ids, tallies: Floats, has_moments: bool, out: Floats) -> None:
    """Merge `tallies` [line, field] into `out` [id, field], by their `ids` [line]. Moments move to one anchor."""
    first = MOMENTS if has_moments else 0
    for i in range(len(ids)):
        tally, other = out[np.uint32(ids[i])], tallies[i]
        if has_moments:
            merge_moments(tally, other)
        sums, more = tally[first:], other[first:]
        for field in range(len(sums)):
            sums[field] += more[field]


@kernel
def read_fields(tallies: Floats, fields: Ints, out: Floats) -> None:
    """Copy some fields of `tallies` [line, field] to `out` [field, line], in one pass."""
    for first in range(0, len(tallies), 64):
        for column in range(len(fields)):
            for line in range(np.uint64(first), np.uint64(min(first + 64, len(tallies)))):
                out[column, line] = tallies[line, np.uint64(fields[column])]


@inline
def varies(squares: float, mean: float, n: float) -> bool:
    """Whether a series moves by more than the rounding of fractional sums. Whole counts move by 1 or more."""
    return squares > min(n * (1e-10 * mean) ** 2, 0.25) and squares > 1e-200


@kernel
def fit_series(tallies: Floats, lengths: Floats, out: Floats) -> None:
    """Write each series' r2, shifted_r2 and correlation to `out` [3, series], or NaN where one is undefined.

    `tallies` is [series, field], and `lengths` [series] says how many points each should have: those that it lacks are
    added to it as 0. r2 is 1 − Σ(t − r)² / Σ(t − mean t)², shifted_r2 is the same with the means made equal, and the
    correlation is Pearson's.
    """
    for i in range(len(tallies)):
        tally, n = tallies[i], lengths[i]
        absent = n - tally[N]
        add_points(tally, 0.0, 0.0, absent)
        tally[N] -= absent
        t, r = tally[SUM_T] / n, tally[SUM_R] / n
        truth_squares, release_squares = tally[SUM_TT] - tally[SUM_T] * t, tally[SUM_RR] - tally[SUM_R] * r
        products = tally[SUM_TR] - tally[SUM_T] * r
        shifted_error = max(truth_squares + release_squares - 2 * products, 0.0)
        shift = (tally[ANCHOR_T] - tally[ANCHOR_R]) + (t - r)

        out[0, i] = out[1, i] = out[2, i] = np.nan
        if varies(truth_squares, tally[ANCHOR_T] + t, n):
            out[0, i] = 1.0 - (shifted_error + n * shift * shift) / truth_squares
            out[1, i] = 1.0 - shifted_error / truth_squares
            if varies(release_squares, tally[ANCHOR_R] + r, n):
                correlation = products / truth_squares * math.sqrt(truth_squares / release_squares)
                out[2, i] = min(max(correlation, -1.0), 1.0)


@kernel
def tally_fits(groups: Ids, fits: Floats, out: Floats) -> None:
    """Add each series' `fits` [3, series], as `fit_series` writes them, to its group's line of `out`."""
    for i in range(len(groups)):
        line, r2, correlation = out[np.uint32(groups[i])], fits[0, i], fits[2, i]
        is_defined, is_correlated = not np.isnan(r2), not np.isnan(correlation)
        line[SERIES] += 1.0
        line[DEFINED] += is_defined
        line[R2] += where(is_defined, r2, 0.0)
        line[CLIPPED_R2] += larger(r2, 0.0)
        line[SHIFTED_R2] += where(is_defined, fits[1, i], 0.0)
        line[CORRELATED] += is_correlated
        line[CORRELATION] += where(is_correlated, correlation, 0.0)
