"""Exact quantiles, by Polars, of more numbers than memory should hold.

One pass counts the numbers in narrow bins, and another looks at those within the bins that hold a wanted rank.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats

GROUP, NUMBER = "group", "number"  # The columns of the numbers' frames. Without the first, all are of the group 0.
POOLED = -1  # As a group: all of them.
BIN_SHIFT = 42  # A bin is the leading bits of a number's distance from an origin, and so is 0.1% of that wide.

Scan = Callable[[Callable[[pl.DataFrame], pl.DataFrame]], list[pl.DataFrame]]  # Applies a function to each frame.


def between(lower: Floats, upper: Floats, fraction: Floats) -> Floats:
    """Interpolate linearly. Half way is the mean of the two ends, and equal ends give their own value."""
    return np.where(lower == upper, lower, lower * (1 - fraction) + upper * fraction)


def quantiles(scan: Scan, shares: Sequence[float], origin: float = 0) -> dict[int, list[float]]:
    """Return the quantiles of each group that has numbers, and those of all under POOLED, as NumPy defines them.

    The numbers are finite, and the `origin` is where they may crowd.
    """
    by_bin = scan(partial(_count_numbers, origin, None))
    if not by_bin:
        return {}
    open_bins = pl.concat(_ranked(by_bin, share).select("bin") for share in shares).unique().collect()["bin"]
    outside = pl.concat(by_bin).filter(~pl.col("bin").is_in(open_bins.implode()))
    by_number = [outside, *scan(partial(_count_numbers, origin, open_bins))]

    found: dict[int, list[float]] = {}
    for share in shares:
        ends = {"lower": pl.min(NUMBER), "upper": pl.max(NUMBER), "fraction": pl.first("rank") % 1}
        groups, *bounds = _ranked(by_number, share).group_by(GROUP).agg(**ends).collect()
        for group, quantile in zip(groups, between(*map(pl.Series.to_numpy, bounds)).tolist(), strict=True):
            found.setdefault(group, []).append(quantile)
    return found


def _count_numbers(origin: float, open_bins: pl.Series | None, numbers: pl.DataFrame) -> pl.DataFrame:
    """Count the numbers in each bin or, if some bins are open, each number within those."""
    distances = numbers.get_column(NUMBER).to_numpy() - origin
    bins = (abs(distances).view(np.int64) >> BIN_SHIFT).astype(np.int32)
    np.negative(bins, out=bins, where=distances < 0)  # The bins then rise as the numbers do.
    groups = [GROUP] if GROUP in numbers.columns else []
    binned = numbers.lazy().with_columns(bin=bins)
    if open_bins is None:
        counts = binned.group_by(*groups, "bin").len().with_columns(pl.lit(None, pl.Float64).alias(NUMBER))
    else:
        counts = binned.filter(pl.col("bin").is_in(open_bins.implode())).group_by(*groups, "bin", NUMBER).len()
    group = pl.col(GROUP) if groups else pl.lit(0, pl.Int32).alias(GROUP)
    return counts.select(group, "bin", NUMBER, pl.col("len").cast(pl.Int64)).collect()


def _ranked(counts: list[pl.DataFrame], share: float) -> pl.LazyFrame:
    """Return the one or two lines of some counts that hold a quantile's `rank` in each group, and in the pool."""
    by_group = pl.concat(counts).lazy()
    pooled = by_group.with_columns(pl.lit(POOLED, pl.Int32).alias(GROUP))
    size, rank = pl.col("len"), pl.col("rank")
    merged = pl.concat([by_group, pooled]).group_by(GROUP, "bin", NUMBER).agg(size.sum()).sort("bin", NUMBER)
    placed = merged.with_columns(end=size.cum_sum().over(GROUP), rank=share * (size.sum().over(GROUP) - 1))
    return placed.filter(pl.col("end") > rank.floor(), pl.col("end") - size <= rank.ceil())
