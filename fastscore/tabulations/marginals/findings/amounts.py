"""Findings about the numbers of a column, which its bins would hide."""

from collections.abc import Iterator

import numpy as np

from fastscore.core.errors import quoted
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.comparing import Comparison
from fastscore.tabulations.marginals.figures import ratio
from fastscore.tabulations.marginals.findings.chance import surprise
from fastscore.tabulations.marginals.findings.finding import Finding, percent, times
from fastscore.tabulations.marginals.levels import spelt
from fastscore.tabulations.marginals.spreads import Spread

LEAST_LOST_TAIL = 0.005
LEAST_WASSERSTEIN = 0.1
LEAST_RECORDS = 300  # With fewer, the truth says too little about its tails.
FAR_BEYOND_A_SHORT_TAIL = 5  # As a multiple of that tail's length.
FAR_BEYOND_ANY_TAIL, NEVER_FAR = 1000, 0.25  # As multiples of the truth's range.
INFINITE = 1e150  # An infinity is held as this.
STANDARD_ERRORS = 5
OUTLIER = 30  # An honest number may be so many times as far from the median as any true one.


def find(comparison: Comparison) -> Iterator[Finding]:
    """Yield what is wrong with the numeric columns."""
    measured = comparison.marginals
    limit = comparison.chance.limit_for(2 * len(measured.spreads))
    for place, spread in measured.spreads.items():
        column = measured.columns[place]
        sizes = spread.weights * ratio(comparison.chance.sizes, comparison.totals)
        yield from _of_tail(column, spread, sizes, limit, is_upper=False)
        yield from _of_tail(column, spread, sizes, limit, is_upper=True)
        yield from _moved(column, spread, sizes)


def _of_tail(
    column: BinnedColumn, spread: Spread, sizes: Floats, limit: Floats, *, is_upper: bool
) -> Iterator[Finding]:
    """Find numbers beyond one end of the other side's range: too many of them, or some that are absurdly far."""
    assert column.scale
    name = quoted(column.name)
    ends = spread.greatest if is_upper else spread.least
    beyond = ratio(spread.above_others if is_upper else spread.below_others, spread.weights)
    is_many = surprise(beyond, sizes) > limit
    direction, extreme = ("above", "highest") if is_upper else ("below", "lowest")
    if column.scale == "dates":
        direction, extreme = ("after", "latest") if is_upper else ("before", "earliest")

    # A tail is short if it ends about where a normal one would, or sooner. That end moves out with more records.
    true_end, tail_start = ends[:, 0], spread.percentile(95 if is_upper else 5)[:, 0]
    tail, true_range = abs(true_end - tail_start), (spread.greatest - spread.least)[:, 0]
    is_short = tail <= abs(tail_start - spread.percentile(50)[:, 0]) * np.log(sizes[:, 0]) / 5
    far = np.where(is_short, FAR_BEYOND_A_SHORT_TAIL * tail, FAR_BEYOND_ANY_TAIL * true_range)
    far = np.maximum(far * (sizes[:, 1] / sizes[:, 0]).clip(1), NEVER_FAR * true_range)  # More records reach further.
    is_far = (sizes[:, 0] >= LEAST_RECORDS) & (far > 0) & (abs(ends[:, 1] - true_end) > far)
    for group in np.flatnonzero((is_many | is_far) & (beyond[:, 1] > 0)).tolist():
        size, end = beyond[group, 1], ends[group, 1]
        text = (
            f"In {name}, {percent(size)} of the release's values are {direction} every true one. "
            f"The {extreme} is {spelt(end, column.scale) if abs(end) < INFINITE else 'infinite'}."
        )
        yield Finding(group, "outside", column.name, size, text)
    for group in np.flatnonzero(is_many & (beyond[:, 0] >= LEAST_LOST_TAIL)).tolist():
        text = f"In {name}, the release has lost the {extreme} values: it has none in the truth's tail."
        yield Finding(group, "lost-tail", column.name, beyond[group, 0], text)


def _moved(column: BinnedColumn, spread: Spread, sizes: Floats) -> Iterator[Finding]:
    """Find numbers that are far from the truth's on average."""
    true_sd, median = spread.sd[:, 0], spread.percentile(50)[:, 0]
    furthest = np.maximum(spread.greatest[:, 0] - median, median - spread.least[:, 0])
    by_chance = STANDARD_ERRORS * np.sqrt((1 / sizes).sum(axis=1)) + OUTLIER * furthest / true_sd / sizes.min(axis=1)
    distances = spread.wasserstein
    for group in np.flatnonzero(distances > np.maximum(by_chance, LEAST_WASSERSTEIN)).tolist():
        means, sds = spread.mean[group], spread.sd[group]
        text = (
            f"In {quoted(column.name)}, the values are off by {distances[group]:.3g} of the truth's standard "
            f"deviations. Their mean is too {'high' if means[1] > means[0] else 'low'}, and their spread is "
            f"{times(sds[1] / sds[0])} the truth's."
        )
        yield Finding(group, "moved", column.name, spread.ks[group], text)
