"""The time axis of the charts: in order, and of bounded length."""

import math
from typing import NamedTuple

import polars as pl

from fastscore.report.html.views import View, collect, label
from fastscore.results.time_order import in_time_order, time_order

MOST_POINTS = 400


class Periods(NamedTuple):
    """Each period's `point` on the axis, and each point's label and number of periods."""

    points: pl.DataFrame
    labels: list[str]
    widths: list[int]


def read_periods(view: View, left_out: list[str]) -> Periods | None:
    """None without time keys, or without a table that lists them all."""
    keys, table = view.keys("time"), next(filter(view.has, ("by_time", "rows")), None)
    if not keys or not table:
        return None
    periods = collect(view.table(table).select(keys).unique())
    periods = in_time_order(periods)
    if any(time_order(key) is None for key in periods):
        left_out.append("A time key is text, so its periods are drawn in alphabetical order.")
    width = math.ceil(periods.height / MOST_POINTS)
    if width > 1:
        left_out.append(
            f"The time axis has {periods.height:,} periods, so each point is the mean of up to {width:,} in a row, "
            "and is named after the first. Every r² is still that of the single periods."
        )
    starts = range(0, periods.height, width)
    return Periods(
        periods.with_columns(point=pl.int_range(pl.len()) // width),
        [label(periods.row(start)) for start in starts],
        [min(width, periods.height - start) for start in starts],
    )
