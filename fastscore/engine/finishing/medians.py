"""Exact medians of the series' r2."""

from collections.abc import Callable

import polars as pl

from fastscore.runtime.quantiles import GROUP, NUMBER, POOLED, Scan, quantiles

BYTES_PER_VALUE = 64  # What one takes while it is gathered and sorted, with room to spare.

Gather = Callable[[Callable[[pl.DataFrame], dict[int, float]]], dict[int, float]]  # Applies a function to them all.


def medians(scan: Scan, gather: Gather, count: int, memory: int) -> dict[int, float]:
    """Return the median of each group that has values, and that of all `count` of them under POOLED."""
    if not count:
        return {}
    if count * BYTES_PER_VALUE <= memory:
        return gather(_medians_at_once)
    return {group: median for group, (median,) in quantiles(scan, [0.5], origin=1).items()}


def _medians_at_once(values: pl.DataFrame) -> dict[int, float]:
    pooled, first_group, last_group = values.select(pl.median(NUMBER), first=pl.min(GROUP), last=pl.max(GROUP)).row(0)
    if first_group == last_group:
        return {POOLED: pooled, first_group: pooled}
    return {POOLED: pooled} | dict(values.group_by(GROUP).median().rows())
