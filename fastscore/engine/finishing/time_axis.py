"""The time axis, and its windows."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.engine.plan import WINDOW, Plan
from fastscore.kernels.jit import Floats, Ids
from fastscore.results.time_order import in_time_order, time_order
from fastscore.tables.arranging.table import Key


class TimeAxis(NamedTuple):
    """Every time segment of either table."""

    length: int
    window: int | None = None  # How many time segments a window has.
    windows: pl.DataFrame | None = None  # The time keys, and the WINDOW of each.

    @property
    def window_count(self) -> int:
        """How many windows there are. A shorter last one counts."""
        return math.ceil(self.length / (self.window or self.length))

    def window_lengths(self, windows: Ids) -> Floats:
        """Return how many time segments each of some windows has."""
        size = float(self.window or self.length)
        return np.minimum(size, self.length - windows * size)

    def window_of(self, keys: pl.DataFrame) -> pl.Series:
        """Return the window of each line of some keys."""
        assert self.windows is not None
        names = self.windows.columns[:-1]
        return keys.select(names).join(self.windows, on=names, how="left", maintain_order="left").get_column(WINDOW)


def _cut_into_windows(times: pl.DataFrame, keys: list[Key], window: int) -> TimeAxis:
    """Put all the distinct time keys in order, and number their windows."""
    for key in keys:
        if times[key.column].has_nulls() or time_order(times[key.column]) is None:
            raise InputError(
                f"--trend-window needs time in order, and the values of {quoted(key.name)} are not all numbers, dates "
                "or month names. Mend them, set --date-format, or leave --trend-window out."
            )
    window_of_time = pl.Series(WINDOW, np.arange(times.height, dtype=np.int32) // window)
    return TimeAxis(times.height, window, in_time_order(times).hstack([window_of_time]))


def time_axis(length: int, times: list[pl.DataFrame], plan: Plan) -> TimeAxis:
    """Make the axis of `length` distinct time keys. Only windows need the keys themselves, which are in `times`."""
    keys = [key for key in plan.keys if key.role == "time"]
    if plan.measures.trend_window:
        return _cut_into_windows(pl.concat(times), keys, plan.measures.trend_window)
    return TimeAxis(length if keys else 1)
