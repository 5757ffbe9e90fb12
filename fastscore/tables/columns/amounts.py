"""Quantities as floats: numbers themselves, and dates, times of day and durations in seconds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ids, read_only
from fastscore.kernels.widening import widen
from fastscore.runtime.allocation import empty
from fastscore.tables.columns import numbers

Scale = Literal["numbers", "dates", "times"]
SCALES: tuple[Scale, ...] = ("numbers", "dates", "times")

BLANKS_BESIDE_AMOUNTS = [*numbers.MISSING, "."]
# As a clock shows it, or as pandas and Python write a duration.
_CLOCK = (
    r"(?i)^(?:(?P<days>-?[0-9]+) days?,? \+?)?(?P<hours>[0-9]{1,3}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<half>[ap]m)?$"
)
_ISO_DURATION = (
    r"^(?P<sign>-?)P(?:(?P<days>[0-9]+)D)?"
    r"(?:T(?:(?P<hours>[0-9]+)H)?(?:(?P<minutes>[0-9]+)M)?(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)S)?)?$"
)
_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class Amounts(NamedTuple):
    """The values of a column on one scale."""

    numbers: Floats  # NaN for a blank, and for a mark.
    marks: pl.Series | None = None  # The text of each value that is a mark, if any is, and null for the others.

    def at(self, places: Ids) -> "Amounts":
        """Those at some places."""
        return Amounts(self.numbers[places], None if self.marks is None else self.marks.gather(places))


def blanked(text: pl.Series, missing: Sequence[str], *, by_value: bool = True) -> pl.Series:
    """Text with a null for each of the marks that `missing` names and, if `by_value`, for each number among them."""
    if not missing:
        return text
    is_named = text.is_in(list(missing))
    if by_value:
        is_named |= text.cast(pl.Float64, strict=False).is_in(numbers.among(missing))
    return text.set(is_named.fill_null(False), None)


def as_floats(values: pl.Series, missing: Sequence[str] = ()) -> Floats:
    """Stored numbers, with NaN for a blank. A 32-bit float is the decimal that it shows, so that its 0.1 is 0.1."""
    if values.dtype == pl.Float32:
        floats = empty(len(values))
        widen(read_only(values.to_numpy()), floats)
    else:
        floats = values.cast(pl.Float64).to_numpy()
    return np.where(np.isin(floats, numbers.among(missing)), np.nan, floats) if missing else floats


def seconds_of(clock: pl.Series) -> Floats:
    """Dates or wall clocks as seconds since 1970, with NaN for a blank."""
    return np.asarray(clock.cast(pl.Datetime("us")).dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6)


def _seconds_in(fields: pl.DataFrame) -> pl.Series:
    parts = [pl.col(name).cast(pl.Float64) * seconds for name, seconds in _SECONDS.items()]
    has_any = pl.any_horizontal(pl.col(name).is_not_null() for name in _SECONDS)
    return fields.select(pl.when(has_any).then(pl.sum_horizontal(parts))).to_series()


def _times(text: pl.Series) -> Floats:
    clock = text.str.extract_groups(_CLOCK).struct.unnest()
    hours, half = pl.col("hours").cast(pl.Int32), pl.col("half").str.to_lowercase()
    of_the_day = pl.when(half == "am").then(hours % 12).when(half == "pm").then(hours % 12 + 12).otherwise(hours)
    duration = text.str.extract_groups(_ISO_DURATION).struct.unnest()
    length = _seconds_in(duration)
    signed = (-length).zip_with((duration["sign"] == "-").fill_null(False), length)
    return _seconds_in(clock.with_columns(hours=of_the_day)).fill_null(signed).to_numpy()


def read(levels: pl.Series, scale: Scale) -> Amounts:
    """The amounts that some canonical texts stand for."""
    if scale == "numbers":
        floats = levels.cast(pl.Float64, strict=False).to_numpy()
    elif scale == "dates":
        full = (levels + " 00:00:00").zip_with((levels.str.len_bytes() == 10).fill_null(False), levels)
        floats = seconds_of(full.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False))
    else:
        floats = _times(levels)
    is_blank = levels.str.to_lowercase().is_in(BLANKS_BESIDE_AMOUNTS).fill_null(True)
    is_mark = pl.Series(np.isnan(floats)) & ~is_blank
    return Amounts(floats, levels.set(~is_mark, None) if is_mark.any() else None)
