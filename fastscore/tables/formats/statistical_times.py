"""The dates and times of Stata, SPSS and SAS. Each is a number, and only its display format says what it is."""

import datetime as dt
import re
from collections.abc import Callable
from functools import partial

import polars as pl

Convert = Callable[[pl.Expr], pl.Expr]

_SECONDS_A_DAY = 86_400
_SAS_EPOCH, _SPSS_EPOCH = dt.datetime(1960, 1, 1), dt.datetime(1582, 10, 14)  # Stata has SAS's.
_MOST_CLOCK_HOURS = 1000


def _moments(epoch: dt.datetime, seconds_each: float, numbers: pl.Expr) -> pl.Expr:
    """A double has few digits left beside so many seconds, so they are rounded to ten microseconds."""
    microseconds = (numbers * (seconds_each * 1e5)).round().cast(pl.Int64) * 10
    return pl.lit(epoch) + pl.duration(microseconds=microseconds)


def _days(epoch: dt.datetime, seconds_each: float, numbers: pl.Expr) -> pl.Expr:
    return _moments(epoch, seconds_each, numbers).dt.date()


def _months(months_each: int, periods: pl.Expr) -> pl.Expr:
    months = periods.cast(pl.Int64) * months_each
    return pl.date(_SAS_EPOCH.year + months // 12, 1 + months % 12, 1)


def _stata_weeks(weeks: pl.Expr) -> pl.Expr:
    """Each year has 52, of which the last takes in the days that are left over."""
    whole = weeks.cast(pl.Int64)
    return pl.date(_SAS_EPOCH.year + whole // 52, 1, 1) + pl.duration(weeks=whole % 52)


def _clocks(seconds: pl.Expr) -> pl.Expr:
    """Write a time of day or a duration as a text file would have it. It may be negative, or pass 24 hours."""
    is_plain = seconds.is_between(0, _MOST_CLOCK_HOURS * 3600, closed="left")
    days = pl.when(is_plain).then(0).otherwise(seconds // _SECONDS_A_DAY).cast(pl.Int64)
    rest = seconds - days * _SECONDS_A_DAY
    hours = (rest // 3600).cast(pl.Int64).cast(pl.String).str.zfill(2)
    clock = hours + _moments(_SAS_EPOCH, 1, rest % 3600).dt.to_string(":%M:%S%.f")
    return pl.when(is_plain).then(clock).otherwise(pl.format("{} days, {}", days, clock))


_SAS_DAYS = (
    "DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MONYY|MONNAME|MONTH|QTRR?|YEAR|(YY)?WEEK[UVW]"
    "|WEEKDAY|(WEEK|WORD)DAT[EX]|JULIAN|JULDAY|DOWNAME|NLDATE[A-Z]*|EURDF[A-Z]+|([BE]|IS)8601DA"
)
_SAS_MOMENTS = (
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT|([BE]|IS)8601(D[TNXZ]|LX)"
)
_SAS_FORMATS: dict[str, Convert] = {  # A width follows each name. A user's own format, such as YEARFMT, fits none.
    rf"({_SAS_MOMENTS})[\d.]*$": partial(_moments, _SAS_EPOCH, 1),
    r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIME|NLTIMAP|([BE]|IS)8601(T[MXZ]|LZ))[\d.]*$": _clocks,
    rf"({_SAS_DAYS})[\d.]*$": partial(_days, _SAS_EPOCH, _SECONDS_A_DAY),
}
# By package, how the names of such formats begin. The first that fits is used.
_FORMATS: dict[str, dict[str, Convert]] = {
    "Stata": {
        "%-?t?d": partial(_days, _SAS_EPOCH, _SECONDS_A_DAY),
        "%-?t[cC]": partial(_moments, _SAS_EPOCH, 0.001),
        "%-?tw": _stata_weeks,
        "%-?tm": partial(_months, 1),
        "%-?tq": partial(_months, 3),
        "%-?th": partial(_months, 6),
    },
    "SPSS": {
        "DATETIME|YMDHMS": partial(_moments, _SPSS_EPOCH, 1),
        "[DM]?TIME": _clocks,
        "[AEJS]?DATE|QYR|MOYR|WKYR": partial(_days, _SPSS_EPOCH, 1),
    },
    "SAS": _SAS_FORMATS,
    "SAS transport": _SAS_FORMATS,
}


def conversion_for(package: str, display_format: str) -> Convert | None:
    """Return what turns the numbers of a format into dates or times, or None if they are plain numbers."""
    return next((convert for start, convert in _FORMATS[package].items() if re.match(start, display_format)), None)
