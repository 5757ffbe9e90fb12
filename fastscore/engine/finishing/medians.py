"""Exact medians of the series' r2, by Polars, even of more values than memory should hold."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from fastscore.engine.plan import GROUP

POOLED = -1
BYTES_PER_VALUE = 64  # What one takes while it is gathered and sorted, with room to spare.
BIN_SHIFT = 41  # A bin is the leading bits of 1 − r2, so it is 0.05% wide, even close to 1.

# Applies a function to every partition of the values, which are frames of GROUP and r2.
Scan = Callable[[Callable[[pl.DataFrame], pl.DataFrame]], list[pl.DataFrame]]
Gather = Callable[[Callable[[pl.DataFrame], dict[int, float]]], dict[int, float]]  # And to all of them as one frame.


def medians(scan: Scan, gather: Gather, count: int, memory: int) -> dict[int, float]:
    """The median of each group that has values, and of all `count` of them under POOLED."""
    if count * BYTES_PER_VALUE <= memory:
        return gather(_at_once) if count else {}
    bins = _middles(scan(partial(_count_values, []))).get_column("bin").to_list()
    return dict(_middles(scan(partial(_count_values, bins))).group_by(GROUP).agg(pl.mean("r2")).rows())


def _at_once(values: pl.DataFrame) -> dict[int, float]:
    pooled, first, last = values.select(pl.median("r2"), first=pl.min(GROUP), last=pl.max(GROUP)).row(0)
    return {POOLED: pooled} | ({first: pooled} if first == last else dict(values.group_by(GROUP).median().rows()))


def _count_values(bins: list[int], values: pl.DataFrame) -> pl.DataFrame:
    """How many values each bin has, and within some bins, how often each value comes."""
    binned = values.with_columns(bin=-((1 - values["r2"].to_numpy()).view(np.int64) >> BIN_SHIFT)).lazy()
    return binned.group_by(GROUP, "bin", pl.when(pl.col("bin").is_in(bins)).then("r2")).len().collect()


def _middles(counts: list[pl.DataFrame]) -> pl.DataFrame:
    """The one or two lines of some counts that hold the middle of each group."""
    own, size = pl.concat(counts).lazy(), pl.col("len")
    merged = pl.concat([own, own.with_columns(pl.lit(POOLED, pl.Int32).alias(GROUP))]).group_by(GROUP, "bin", "r2")
    up_to, total = size.cum_sum().over(GROUP), size.sum().over(GROUP)
    in_order = merged.agg(size.cast(pl.Int64).sum()).sort("bin", "r2")
    return in_order.filter(2 * up_to >= total, 2 * (up_to - size) <= total).collect()
