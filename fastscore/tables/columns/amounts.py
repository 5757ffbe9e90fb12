"""Quantities as floats: numbers themselves, and dates, times of day and durations in seconds.

A *mark* is a value that is neither an amount nor a blank, such as `90+` or `unknown` in a column of ages.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.widening import widen
from fastscore.runtime.allocation import empty
from fastscore.tables.columns import numbers

Scale = Literal["numbers", "dates", "times"]
SCALES: tuple[Scale, ...] = ("numbers", "dates", "times")

BLANKS_BESIDE_AMOUNTS = [*numbers.MISSING, "."]
# A time as a clock shows it, or a duration as pandas and Python write it.
_CLOCK = (
    r"(?i)^(?:(?P<days>-?[0-9]+) days?,? \+?)?(?P<hours>[0-9]{1,3}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<half>[ap]m)?$"
)
_ISO_DURATION = (
    r"^(?P<sign>-?)P(?:(?P<days>[0-9]+)D)?"
    r"(?:T(?:(?P<hours>[0-9]+)H)?(?:(?P<minutes>[0-9]+)M)?(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)S)?)?$"
)
_SECONDS_PER_UNIT = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class Amounts(NamedTuple):
    """The values of a column on one scale."""

    numbers: Floats  # NaN for a blank, and for a mark.
    marks: pl.Series | None = None  # The text of each mark, and null for the other values. None if there is no mark.

    def gather(self, positions: Ids) -> "Amounts":
        """Return the amounts at the given positions."""
        marks = None if self.marks is None else self.marks.gather(positions)
        return Amounts(self.numbers[positions], marks)


def blanked(text: pl.Series, missing: Sequence[str], *, by_value: bool = True) -> pl.Series:
    """Replace each text that `missing` names with a null. With `by_value`, a named -9 also blanks -9.0."""
    if not missing:
        return text
    is_named = text.is_in(list(missing))
    if by_value:
        is_named |= text.cast(pl.Float64, strict=False).is_in(numbers.among(missing))
    return text.set(is_named.fill_null(False), None)


def as_floats(values: pl.Series, missing: Sequence[str] = ()) -> Floats:
    """Convert stored numbers to 64-bit floats, with NaN for a blank and for each number that `missing` names.

    A 32-bit float becomes the decimal that it prints as, so that its 0.1 is 0.1.
    """
    if values.dtype == pl.Float32:
        floats = empty(len(values))
        widen(np.ascontiguousarray(values.to_numpy()), floats)
    else:
        floats = values.cast(pl.Float64).to_numpy()
    if not missing:
        return floats
    return np.where(np.isin(floats, numbers.among(missing)), np.nan, floats)


def seconds_of(clock: pl.Series) -> Floats:
    """Convert dates or wall clocks to seconds since 1970, with NaN for a blank."""
    microseconds = clock.cast(pl.Datetime("us")).dt.epoch("us").cast(pl.Float64).to_numpy()
    return np.asarray(microseconds / 1e6)


def read(levels: pl.Series, scale: Scale) -> Amounts:
    """Return the amounts that canonical texts stand for on a scale, and the marks among those texts."""
    if scale == "numbers":
        floats = levels.cast(pl.Float64, strict=False).to_numpy()
    elif scale == "dates":
        floats = _read_dates(levels)
    else:
        floats = _read_times(levels)
    is_blank = levels.str.to_lowercase().is_in(BLANKS_BESIDE_AMOUNTS).fill_null(True)
    is_mark = pl.Series(np.isnan(floats)) & ~is_blank
    marks = levels.set(~is_mark, None) if is_mark.any() else None
    return Amounts(floats, marks)


def _read_dates(text: pl.Series) -> Floats:
    """Convert ISO dates and timestamps to seconds since 1970, with NaN for any other text."""
    is_day_alone = (text.str.len_bytes() == len("2019-01-05")).fill_null(False)
    timestamps = (text + " 00:00:00").zip_with(is_day_alone, text)
    return seconds_of(timestamps.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False))


def _read_times(text: pl.Series) -> Floats:
    """Convert times of day and durations to seconds, with NaN for any other text."""
    return _read_clocks(text).fill_null(_read_iso_durations(text)).to_numpy()


def _read_clocks(text: pl.Series) -> pl.Series:
    fields = text.str.extract_groups(_CLOCK).struct.unnest()
    hours = pl.col("hours").cast(pl.Int32)
    half = pl.col("half").str.to_lowercase()
    hours_of_24 = pl.when(half == "am").then(hours % 12).when(half == "pm").then(hours % 12 + 12).otherwise(hours)
    return _total_seconds(fields.with_columns(hours=hours_of_24))


def _read_iso_durations(text: pl.Series) -> pl.Series:
    fields = text.str.extract_groups(_ISO_DURATION).struct.unnest()
    seconds = _total_seconds(fields)
    is_negative = (fields["sign"] == "-").fill_null(False)
    return (-seconds).zip_with(is_negative, seconds)


def _total_seconds(fields: pl.DataFrame) -> pl.Series:
    """Add up the days, hours, minutes and seconds of each line. A line that has none of them gives a null."""
    parts = [pl.col(unit).cast(pl.Float64) * seconds for unit, seconds in _SECONDS_PER_UNIT.items()]
    has_any = pl.any_horizontal(pl.col(unit).is_not_null() for unit in _SECONDS_PER_UNIT)
    return fields.select(pl.when(has_any).then(pl.sum_horizontal(parts))).to_series()
