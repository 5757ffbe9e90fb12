"""The time axis, and its windows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.plan import WINDOW, Plan
from fastscore.errors import InputError, quoted
from fastscore.kernels.jit import Floats, Ids
from fastscore.results.key_types import fits_of, stored
from fastscore.tables import dates
from fastscore.tables.table import Key


class TimeAxis(NamedTuple):
    """Every time segment of either table."""

    length: int
    window: int | None = None
    windows: pl.DataFrame | None = None  # The time keys, and the WINDOW of each.

    @property
    def window_count(self) -> int:
        """A shorter last window counts."""
        return -(-self.length // (self.window or self.length))

    def window_lengths(self, windows: Ids) -> Floats:
        """How many time segments each has."""
        size = float(self.window or self.length)
        return np.minimum(size, self.length - windows * size)

    def window_of(self, keys: pl.DataFrame) -> pl.Series:
        """The window of each row."""
        assert self.windows is not None
        names = self.windows.columns[:-1]
        return keys.select(names).join(self.windows, on=names, how="left", maintain_order="left").get_column(WINDOW)


def in_time_order(values: pl.Series, key: Key) -> pl.Series:
    """Something to sort a time key by: its numbers, dates or months."""
    if not values.has_nulls():
        if fits := fits_of(values):
            return stored(values, fits.dtype)
        readings = (
            lambda: values.cast(pl.Float64, strict=False).fill_nan(None),
            lambda: values.str.to_lowercase().str.strip_suffix(".").replace_strict(dates.MONTHS, default=None),
            lambda: dates.parse(values, expected=True, pattern=None, day_first=lambda: True).to_series(),
        )
        for read in readings:
            if not (order := read()).has_nulls():  # type: ignore[no-untyped-call]
                return order.alias(values.name)
    raise InputError(
        f"--trend-window needs time in order, and the values of {quoted(key.name)} are not all numbers, dates or "
        "month names. Mend them, set --date-format, or leave --trend-window out."
    )


def _cut_into_windows(times: pl.DataFrame, keys: list[Key], window: int) -> TimeAxis:
    """From all the distinct time keys."""
    orders = [in_time_order(times.get_column(key.column), key) for key in keys]
    in_order = times.sort([*orders, *times.columns])
    return TimeAxis(
        times.height, window, in_order.hstack([pl.Series(WINDOW, np.arange(times.height, dtype=np.int32) // window)])
    )


def time_axis(length: int, times: list[pl.DataFrame], plan: Plan) -> TimeAxis:
    """From how many distinct time keys there are. Only windows need the keys themselves."""
    keys, window = [key for key in plan.keys if key.role == "time"], plan.measures.trend_window
    return _cut_into_windows(pl.concat(times), keys, window) if window else TimeAxis(length if keys else 1)
