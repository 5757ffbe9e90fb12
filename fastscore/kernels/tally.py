"""Partial sums that merge in any order, and the trend fits that follow from them.

A tally is a line of floats. It starts with the moments of a series of (truth, release) points,
taken about one of those points and not about a rounded mean: for whole counts they are then
exact, even for totals near 1e9 that differ by 1. Plain sums follow.
"""

import math
from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import larger, where
from fastscore.kernels.metric import Rows

# The moments: the number of points, the anchor, and the sums of the offsets from it and of their products.
# T is the truth, and R the release.
N, ANCHOR_T, ANCHOR_R, SUM_T, SUM_R, SUM_TT, SUM_RR, SUM_TR = range(8)
MOMENTS = 8
# A category's tally has these sums too.
TRUTH_TOTAL, RELEASE_TOTAL, TP, FP, FN = range(8, 13)
CATEGORY_FIELDS = 13
# A segment's tally has all those, and these.
BLIND, SCORE, JSD, MPP, BP, RCP, WEIGHTED_SCORE = range(13, 20)
SEGMENT_FIELDS = 20
# Where a tally holds each measure that merges by adding.
FIELD_OF = {
    "rows": N,
    "blind_rows": BLIND,
    "score": SCORE,
    "jsd": JSD,
    "mpp": MPP,
    "bp": BP,
    "rcp": RCP,
    "truth_total": TRUTH_TOTAL,
    "release_total": RELEASE_TOTAL,
    "tp": TP,
    "fp": FP,
    "fn": FN,
}

# What `tally_fits` adds up.
SERIES, DEFINED, R2, CLIPPED_R2, SHIFTED_R2, CORRELATED, CORRELATION = range(7)
TREND_FIELDS = 7
_LINES_AT_ONCE = 64  # So many tallies stay in the cache while `read_fields` takes each field from them.


class RowTallies(NamedTuple):
    """What `tally_rows` adds to."""

    by_map: Floats2  # [map segment, SEGMENT_FIELDS]
    by_time: Floats2  # [time, SEGMENT_FIELDS]
    empty_rows: Floats  # [time]: those that are 0 on both sides.
    seen: Floats  # [time]: the sum of the true counts that the score keeps.


@inline
def add_points(tally: Floats, truth: float, release: float, n: float) -> None:
    """Add one point, `n` times over."""
    if tally[N] == 0:
        tally[ANCHOR_T], tally[ANCHOR_R] = truth, release
    t = truth - tally[ANCHOR_T]
    r = release - tally[ANCHOR_R]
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
    t = other[ANCHOR_T] - tally[ANCHOR_T]
    r = other[ANCHOR_R] - tally[ANCHOR_R]
    tally[SUM_T] += other[SUM_T]
    tally[SUM_R] += other[SUM_R]
    tally[SUM_TT] += other[SUM_TT] + 2 * t * other[SUM_T]
    tally[SUM_RR] += other[SUM_RR] + 2 * r * other[SUM_R]
    tally[SUM_TR] += other[SUM_TR] + t * other[SUM_R] + r * other[SUM_T]


@inline
def add_row(tally: Floats, rows: Rows, row: int) -> None:
    """Add a scored row to the plain sums of a segment's tally."""
    tally[TRUTH_TOTAL] += rows.truth_total[row]
    tally[RELEASE_TOTAL] += rows.release_total[row]
    tally[TP] += rows.tp[row]
    tally[FP] += rows.fp[row]
    tally[FN] += rows.fn[row]
    tally[BLIND] += rows.blind[row]
    tally[SCORE] += rows.score[row]
    tally[JSD] += rows.jsd[row]
    tally[MPP] += rows.mpp[row]
    tally[BP] += rows.bp[row]
    tally[RCP] += rows.rcp[row]
    tally[WEIGHTED_SCORE] += rows.score[row] * rows.truth_total[row]


@kernel
def tally_rows(rows: Rows, maps: Ids, times: Ids, out: RowTallies) -> None:
    """Add scored `rows` to the tallies of their map segments and their times, which `maps` and `times` [row] give."""
    for row in range(np.uint64(len(maps))):
        truth, release = rows.truth_total[row], rows.release_total[row]
        of_map, time = out.by_map[np.uint32(maps[row])], np.uint32(times[row])
        add_points(of_map, truth, release, 1.0)
        add_row(of_map, rows, row)
        out.by_time[time, N] += 1.0  # A time is no series, so it needs no moments.
        add_row(out.by_time[time], rows, row)
        out.empty_rows[time] += (truth == 0) & (release == 0)
        out.seen[time] += rows.seen[row]


@kernel
def tally_points(ids: Ids, points: Floats2, out: Floats2) -> None:
    """Add `points` [point, field] to the tallies of their series in `out` [series, MOMENTS + field].

    `ids` [point] is each one's series. A point's fields are its truth, its release, and whatever else is to be summed.
    """
    for i in range(len(ids)):
        tally = out[np.uint32(ids[i])]
        add_points(tally, points[i, 0], points[i, 1], 1.0)
        for field in range(points.shape[1]):
            tally[MOMENTS + field] += points[i, field]


@kernel
def merge_tallies(ids: Ids, tallies: Floats2, has_moments: bool, out: Floats2) -> None:
    """Merge `tallies` [line, field] into `out` [id, field], by their `ids` [line]. Moments move to one anchor."""
    first_sum = MOMENTS if has_moments else 0
    for i in range(len(ids)):
        tally, other = out[np.uint32(ids[i])], tallies[i]
        if has_moments:
            merge_moments(tally, other)
        sums, other_sums = tally[first_sum:], other[first_sum:]
        for field in range(len(sums)):
            sums[field] += other_sums[field]


@kernel
def read_fields(tallies: Floats2, fields: Ints, out: Floats2) -> None:
    """Copy some fields of `tallies` [line, field] to `out` [field, line], in one pass."""
    for first in range(0, len(tallies), _LINES_AT_ONCE):
        for column in range(len(fields)):
            end = min(first + _LINES_AT_ONCE, len(tallies))
            for line in range(np.uint64(first), np.uint64(end)):
                out[column, line] = tallies[line, np.uint64(fields[column])]


@inline
def varies(squares: float, mean: float, n: float) -> bool:
    """Return whether a series moves by more than the rounding of fractional sums. Whole counts move by 1 or more."""
    return squares > min(n * (1e-10 * mean) ** 2, 0.25) and squares > 1e-200


@inline
def fit_one(tally: Floats, n: float, out: Floats2, series: int) -> None:
    """Write one series' r2, shifted_r2 and correlation to `out` [3, series], or NaN where one is undefined.

    It should have `n` points, and those that its tally lacks are added to it as 0. r2 is
    1 − Σ(t − r)² / Σ(t − mean t)², shifted_r2 is the same with the means made equal, and the correlation is Pearson's.
    """
    absent_points = n - tally[N]
    add_points(tally, 0.0, 0.0, absent_points)
    tally[N] -= absent_points

    # Move the moments from the anchor to the means, which are themselves offsets from the anchor.
    truth_mean = tally[SUM_T] / n
    release_mean = tally[SUM_R] / n
    truth_squares = tally[SUM_TT] - tally[SUM_T] * truth_mean
    release_squares = tally[SUM_RR] - tally[SUM_R] * release_mean
    products = tally[SUM_TR] - tally[SUM_T] * release_mean
    shifted_error = max(truth_squares + release_squares - 2 * products, 0.0)
    shift = (tally[ANCHOR_T] - tally[ANCHOR_R]) + (truth_mean - release_mean)

    out[0, series] = out[1, series] = out[2, series] = np.nan
    if varies(truth_squares, tally[ANCHOR_T] + truth_mean, n):
        out[0, series] = 1.0 - (shifted_error + n * shift * shift) / truth_squares
        out[1, series] = 1.0 - shifted_error / truth_squares
        if varies(release_squares, tally[ANCHOR_R] + release_mean, n):
            correlation = products / truth_squares * math.sqrt(truth_squares / release_squares)
            out[2, series] = min(max(correlation, -1.0), 1.0)


@kernel
def fit_series(tallies: Floats2, lengths: Floats, out: Floats2) -> None:
    """Write the fits of `tallies` [series, field] to `out` [3, series]. `lengths` [series] are those of their axes."""
    for series in range(len(tallies)):
        fit_one(tallies[series], lengths[series], out, series)


@kernel
def tally_fits(groups: Ids, fits: Floats2, out: Floats2) -> None:
    """Add each series' `fits` [3, series], as `fit_series` writes them, to its group's line of `out`."""
    for series in range(len(groups)):
        sums = out[np.uint32(groups[series])]
        r2 = fits[0, series]
        correlation = fits[2, series]
        # Booleans are added, so that this loop has no branches.
        is_defined = not np.isnan(r2)
        is_correlated = not np.isnan(correlation)
        sums[SERIES] += 1.0
        sums[DEFINED] += is_defined
        sums[R2] += where(is_defined, r2, 0.0)
        sums[CLIPPED_R2] += larger(r2, 0.0)  # A NaN gives 0.
        shifted_r2 = fits[1, series]
        sums[SHIFTED_R2] += where(is_defined, shifted_r2, 0.0)
        sums[CORRELATED] += is_correlated
        sums[CORRELATION] += where(is_correlated, correlation, 0.0)
