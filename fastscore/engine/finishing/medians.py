"""Exact medians of the series' r2, by Polars, even of more values than memory should hold."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from fastscore.engine.plan import GROUP

POOLED = -1
BYTES_PER_VALUE = 64  # What one takes while it is gathered and sorted, with room to spare.
BIN_SHIFT = 41  # A bin is the leading bits of 1 − r2, so it is 0.05% wide, even close to 1.

# The values are frames of GROUP and r2. A scan applies a function to each partition of them, and a gather to the whole.
Scan = Callable[[Callable[[pl.DataFrame], pl.DataFrame]], list[pl.DataFrame]]
Gather = Callable[[Callable[[pl.DataFrame], dict[int, float]]], dict[int, float]]


def medians(scan: Scan, gather: Gather, count: int, memory: int) -> dict[int, float]:
    """Return the median of each group that has values, and that of all `count` of them under POOLED."""
    if not count:
        return {}
    if count * BYTES_PER_VALUE <= memory:
        return gather(_medians_at_once)
    # One pass finds the bins that hold the middles, and another looks at the values within those bins.
    middle_bins = _middles(scan(partial(_count_values, []))).get_column("bin").to_list()
    middle_values = _middles(scan(partial(_count_values, middle_bins)))
    return dict(middle_values.group_by(GROUP).agg(pl.mean("r2")).rows())


def _medians_at_once(values: pl.DataFrame) -> dict[int, float]:
    pooled, first_group, last_group = values.select(pl.median("r2"), first=pl.min(GROUP), last=pl.max(GROUP)).row(0)
    if first_group == last_group:
        return {POOLED: pooled, first_group: pooled}
    return {POOLED: pooled} | dict(values.group_by(GROUP).median().rows())


def _count_values(open_bins: list[int], values: pl.DataFrame) -> pl.DataFrame:
    """Count the values in each bin. Within the `open_bins`, count each value by itself."""
    shortfall_bits = (1 - values["r2"].to_numpy()).view(np.int64)
    binned = values.with_columns(bin=-(shortfall_bits >> BIN_SHIFT)).lazy()  # Negated, the bins rise as r2 does.
    value_if_open = pl.when(pl.col("bin").is_in(open_bins)).then("r2")
    return binned.group_by(GROUP, "bin", value_if_open).len().collect()


def _middles(counts: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the one or two lines of some counts that hold the middle of each group, and of the pool."""
    by_group = pl.concat(counts).lazy()
    pooled = by_group.with_columns(pl.lit(POOLED, pl.Int32).alias(GROUP))
    size = pl.col("len")
    merged = pl.concat([by_group, pooled]).group_by(GROUP, "bin", "r2").agg(size.cast(pl.Int64).sum())
    up_to = size.cum_sum().over(GROUP)
    total = size.sum().over(GROUP)
    return merged.sort("bin", "r2").filter(2 * up_to >= total, 2 * (up_to - size) <= total).collect()
