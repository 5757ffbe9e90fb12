"""The time axis of the charts: in order, and of bounded length."""

import math
from typing import NamedTuple

import polars as pl

from fastscore.report.html.views import View, collect, label
from fastscore.results.time_order import in_time_order, time_order

MOST_POINTS = 400


class Periods(NamedTuple):
    """The points of the time axis. If there are too many periods, several in a row share a point."""

    points: pl.DataFrame  # The time keys of each period, and its `point`.
    labels: list[str]  # One for each point.
    widths: list[int]  # How many periods each point has.


def read_periods(view: View, left_out: list[str]) -> Periods | None:
    """Return the time axis, or None without time keys, or without a table that lists every period."""
    keys = view.keys("time")
    table = next(filter(view.has, ("by_time", "rows")), None)
    if not keys or not table:
        return None
    periods = in_time_order(collect(view.table(table).select(keys).unique()))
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
        points=periods.with_columns(point=pl.int_range(pl.len()) // width),
        labels=[label(periods.row(start)) for start in starts],
        widths=[min(width, periods.height - start) for start in starts],
    )
