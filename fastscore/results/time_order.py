"""The order of time, for trend windows, charts and the axes that mechanisms see."""

from collections.abc import Callable

import polars as pl

from fastscore.results.key_types import possible_types, stored
from fastscore.tables.columns import dates

_READINGS: tuple[Callable[[pl.Series], pl.Series], ...] = (
    lambda text: text.cast(pl.Float64, strict=False).fill_nan(None),
    lambda text: text.str.to_lowercase().str.strip_suffix(".").replace_strict(dates.MONTHS, default=None),
    lambda text: dates.parse(text, expected=True, pattern=None, day_first=lambda: True).to_series(),
)


def time_order(values: pl.Series) -> pl.Series | None:
    """Return the numbers, dates or months by which a time key sorts, or None for other text. A blank stays blank."""
    if values.dtype != pl.String:
        return values
    if key_types := possible_types(values):
        return stored(values, key_types.dtype)
    orders = (read(values).alias(values.name) for read in _READINGS)
    return next((order for order in orders if order.null_count() == values.null_count()), None)


def in_time_order(times: pl.DataFrame) -> pl.DataFrame:
    """Sort distinct time keys column by column. Text that has no order of time goes by the alphabet."""
    if pl.String not in times.dtypes:
        return times.sort(times.columns)
    orders = []
    for key in times:
        order = time_order(key)
        orders.append(key if order is None else order)
    return times.sort([*map(pl.lit, orders), *times.columns])
