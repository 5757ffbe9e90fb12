"""The time axis of the charts: in order, and of bounded length."""

import math
from typing import NamedTuple

import polars as pl

from fastscore.report.html.views import View, collect, label
from fastscore.tables.dates import MONTHS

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
    periods = periods.sort([pl.lit(_sortable(column, left_out)) for column in periods], nulls_last=True)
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


def _sortable(column: pl.Series, left_out: list[str]) -> pl.Series:
    if column.dtype != pl.String:
        return column
    months = column.str.to_lowercase().str.strip_suffix(".").replace_strict(MONTHS, default=None)
    for reading in (column.cast(pl.Float64, strict=False), months):
        if reading.null_count() == column.null_count():
            return reading
    left_out.append("A time key is text, so its periods are drawn in alphabetical order.")
    return column
