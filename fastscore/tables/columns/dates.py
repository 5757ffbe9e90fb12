"""Dates and timestamps, from their common spellings.

Parsing gives a frame of two columns. `clock` is the wall clock, or null where a value is no date. `offset` is the
minutes east of UTC, or null where a value names no zone.
"""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

import polars as pl

# Written out, since `calendar` follows the locale.
MONTH_NAMES = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
MONTHS = {
    **{name: number for number, name in enumerate(MONTH_NAMES, 1)},
    **{name[:3]: number for number, name in enumerate(MONTH_NAMES, 1)},
    "sept": 9,
}

# A date in any spelling may have a weekday before it, and a time after it.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)?)?"
)
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_EITHER_WAY = f"(?P<day>[0-9]{{1,2}})[/-](?P<month>[0-9]{{1,2}})[/-]{_YEAR}"  # 01/02/2019
_DAY_SPELLINGS = [
    "(?P<year>[0-9]{4})[/.-](?P<month>[0-9]{1,2}|[a-z]{3,9})[/.-](?P<day>[0-9]{1,2})",  # 2019/1/5
    rf"(?P<day>[0-9]{{1,2}})\. ?(?P<month>[0-9]{{1,2}})\. ?{_YEAR}",  # 5.1.2019
    f"{_DAY}[ ./-]*{_MONTH_NAME}[ ,/-]*{_YEAR}",  # 5th Jan 2019
    f"{_MONTH_NAME}[ -]{_DAY}[ ,-]+{_YEAR}",  # January 5, 2019
]
# These could as well be labels or numbers, so they are dates only where dates are expected.
MONTH_SPELLINGS = [
    "(?P<year>[0-9]{4})[/m-](?P<month>[0-9]{1,2})",  # 2019-01
    "(?P<month>[0-9]{1,2})/(?P<year>[0-9]{4})",  # 1/2019
    f"{_MONTH_NAME}[ ,-]*(?P<year>[0-9]{{4}})",  # Jan 2019
    f"(?P<year>[0-9]{{4}})[ -]{_MONTH_NAME}",  # 2019 Jan
    "(?P<year>[0-9]{4})[ /-]?q(?P<quarter>[1-4])",  # 2019Q1
    "q(?P<quarter>[1-4])[ /-]?(?P<year>[0-9]{4})",  # Q1 2019
]
_COMPACT_SPELLINGS = [
    "(?P<year>[12][0-9]{3})(?P<month>[0-9]{2})(?P<day>[0-9]{2})?",  # 201901 and 20190105
    f"{_MONTH_NAME}-(?P<year>[0-9]{{2}})",  # Such as Jan-19.
]
LEAST_COMPACT = 100_001  # The least whole number that a compact spelling reads as a date.
_ISO_WEEK = "([0-9]{4})[ -]?[wW]([0-9]{1,2})(?:-([1-7]))?"
_EVERY_SPELLING = "|".join([*_DAY_SPELLINGS, _EITHER_WAY, *MONTH_SPELLINGS, *_COMPACT_SPELLINGS, _ISO_WEEK])
# The groups lose their names here, since a pattern cannot have one name twice.
_ANY_TIME = re.sub(r"\?P<\w+>", "?:", f"(?i-u)^{_WEEKDAY}(?:{_EVERY_SPELLING}){_CLOCK}$")

# Quick tests, which rule out most text that is no date before it is parsed.
_HINT_OF_A_DAY = "[0-9][^0-9]+[0-9].*[0-9]|^[0-9]+[a-zA-Z]{3}[0-9]"
_HINT_OF_A_PERIOD = "[0-9]{2}"

_ISO_FORMAT_OF_LENGTH = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}
_LENGTH_OF_UNIT = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}
_PARSED_SCHEMA = {"clock": pl.Datetime("us"), "offset": pl.Int32()}

_Parser = Callable[[pl.Series], pl.DataFrame]


def parse(
    values: pl.Series, *, expected: bool, pattern: str | None, day_first: Callable[[], bool] | None
) -> pl.DataFrame:
    """Parse text into the columns `clock` and `offset`. Each value is read in the first spelling that it fits.

    The user's `pattern` comes first. Periods and compact dates count only where dates are `expected`. `day_first` is
    asked only if a value could be read both ways. Without it, either reading will do.
    """
    clock, offset = _all_null(len(values))
    hint = _HINT_OF_A_PERIOD if expected or pattern else _HINT_OF_A_DAY
    unread = values.str.contains(hint).arg_true()
    for parser in _parsers(expected=expected, pattern=pattern, day_first=day_first):
        if unread.is_empty():
            break
        parsed = parser(values.gather(unread))
        clock = clock.scatter(unread, parsed["clock"])
        offset = offset.scatter(unread, parsed["offset"])
        unread = unread.filter(parsed["clock"].is_null())
    return pl.DataFrame([clock, offset])


def _parsers(*, expected: bool, pattern: str | None, day_first: Callable[[], bool] | None) -> list[_Parser]:
    """List the ways in which `parse` tries to read a value, in order."""
    parsers: list[_Parser] = []
    if pattern:
        parsers.append(partial(_read_by_format, pattern=pattern))
    parsers.append(_read_iso)
    parsers += [partial(read_spelling, spelling=spelling) for spelling in _DAY_SPELLINGS]
    parsers.append(partial(_read_either_way, day_first=day_first))
    if expected:
        parsers += [partial(read_spelling, spelling=spelling) for spelling in (*MONTH_SPELLINGS, *_COMPACT_SPELLINGS)]
        parsers.append(_read_iso_weeks)
    return parsers


def read_spelling(values: pl.Series, spelling: str) -> pl.DataFrame:
    """Parse values in one spelling."""
    return _assemble(_fields(values, spelling))


def _read_by_format(values: pl.Series, pattern: str) -> pl.DataFrame:
    """Parse values by the user's format. If that has no day, a value stands for the first of its month."""
    if any(code in pattern for code in ("%z", "%:z", "%V")):  # The common spellings keep an offset, and know weeks.
        return _all_null(len(values))
    has_day = any(code in pattern for code in ("%d", "%e", "%j", "%F"))
    if not has_day:
        values = values + " 01"
        pattern += " %d"
    try:
        return _without_offset(values.str.to_datetime(pattern, time_unit="us", strict=False))
    except pl.exceptions.PolarsError:
        return _all_null(len(values))


def _read_iso(values: pl.Series) -> pl.DataFrame:
    """Parse the values that have the same ISO form as the first. This is the quick way for what a program wrote."""
    first_value = values[0]
    iso_format = _ISO_FORMAT_OF_LENGTH.get(len(first_value), "%Y-%m-%d")
    if "T" in first_value:
        iso_format = iso_format.replace(" ", "T")
    clock = values.str.to_datetime(iso_format, time_unit="us", strict=False, cache=False)
    starts_with_year = values.str.contains("^[0-9]{4}-")
    return _without_offset(clock.set(~starts_with_year, None))


def _read_either_way(values: pl.Series, day_first: Callable[[], bool] | None) -> pl.DataFrame:
    """Parse values such as 01/02/2019, which may put the day or the month first."""
    fields = _fields(values, _EITHER_WAY)
    by_day = _assemble(fields)
    by_month = _assemble(fields.rename({"day": "month", "month": "day"}))
    if day_first is None:
        return pl.DataFrame([by_day[name].fill_null(by_month[name]) for name in by_day.columns])
    if by_day.equals(by_month) or day_first():
        return by_day
    return by_month


def _read_iso_weeks(values: pl.Series) -> pl.DataFrame:
    """Parse values such as 2020-W53, which stands for its Monday, and 2020-W53-4."""
    fields = values.str.extract_groups(f"^{_ISO_WEEK}$").struct.unnest()
    year, week, weekday = pl.col("1"), pl.col("2"), pl.col("3")
    text = fields.select(pl.format("{} {} {}", year, week, weekday.fill_null("1"))).to_series()
    return _without_offset(text.str.to_date("%G %V %u", strict=False).cast(pl.Datetime("us")))


def _fields(values: pl.Series, spelling: str) -> pl.DataFrame:
    """Split values into a column of text for each named group of a spelling, and of the time after it."""
    return values.str.to_lowercase().str.extract_groups(f"^{_WEEKDAY}{spelling}{_CLOCK}$").struct.unnest()


def _assemble(fields: pl.DataFrame) -> pl.DataFrame:
    """Put the fields of a spelling together, as the columns `clock` and `offset`."""

    def whole(name: str, default: int | None = None) -> pl.Expr:
        value = pl.col(name).cast(pl.Int32, strict=False) if name in fields.columns else pl.lit(None, pl.Int32)
        return value if default is None else value.fill_null(default)

    has_century = pl.col("year").str.len_bytes() == 4
    century = pl.when(has_century).then(0).when(whole("year") < 69).then(2000).otherwise(1900)
    if "month" in fields.columns:
        month = pl.col("month").replace_strict(MONTHS, default=whole("month"), return_dtype=pl.Int32)
    else:
        month = 3 * whole("quarter") - 2
    hours_before_half = pl.when(pl.col("half") == "pm").then(12).otherwise(0)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(whole("hour", default=0))
        .when(whole("hour") <= 12)  # 13:00 pm stays null.
        .then(whole("hour") % 12 + hours_before_half)
    )
    text = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        whole("year") + century,
        month,
        whole("day", default=1),
        hour,
        whole("minute", default=0),
        whole("second", default=0),
        pl.col("fraction").fill_null("0"),
    )
    return fields.select(
        clock=text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
        offset=_minutes_east(pl.col("zone")),
    )


def _minutes_east(zone: pl.Expr) -> pl.Expr:
    """Convert a zone such as `+05:30` to minutes east of UTC. One in letters, such as `z`, is UTC itself."""
    hhmm = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int32, strict=False)
    minutes = hhmm.sign() * (hhmm.abs() // 100 * 60 + hhmm.abs() % 100)
    return pl.when(zone.is_not_null()).then(minutes.fill_null(0)).cast(pl.Int32)


def _without_offset(clock: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"clock": clock}).with_columns(offset=pl.lit(None, pl.Int32))


def _all_null(length: int) -> pl.DataFrame:
    return pl.DataFrame(schema=_PARSED_SCHEMA).clear(length)


def is_bare(pattern: str | None) -> bool:
    """Tell whether a pattern has digits alone, as %Y%m%d has, so that whole numbers can fit it."""
    return pattern is not None and not pattern.replace("%", "").strip("YymdHMSj")


def could_be_times(values: pl.Series, pattern: str | None) -> pl.Series:
    """Tell for each value whether it has the form of a date or a period. This is far quicker than parsing it."""
    has_form = values.str.contains(_ANY_TIME).fill_null(False)
    if pattern is None:
        return has_form
    clock = _read_by_format(values, pattern)["clock"]
    if is_bare(pattern):  # Many a code fits such a pattern loosely.
        is_exact = (clock.dt.to_string(pattern) == values) & clock.dt.year().is_between(1800, 2199)
        return has_form | is_exact.fill_null(False)
    return has_form | clock.is_not_null()


def days_of_periods(values: pl.Series) -> list[date]:
    """List every day of those values that name a week, a month or a quarter."""
    starts = parse(values, expected=True, pattern=None, day_first=None)["clock"].dt.date()
    is_full_date = parse(values, expected=False, pattern=None, day_first=None)["clock"].is_not_null()
    periods = pl.DataFrame({"text": values, "start": starts}).filter(~is_full_date).drop_nulls()
    days = []
    for text, start in periods.rows():
        end = pl.lit(start).dt.offset_by(_length_of_period(text))
        days += pl.select(pl.date_range(start, end, closed="left")).to_series().to_list()
    return days


def _length_of_period(period: str) -> str:
    """Return how long a period lasts, as Polars writes a duration."""
    period = period.lower()
    if re.search("[0-9]{8}|w[0-9]+-", period):  # 20190105 and 2020-W53-4 are single days.
        return "1d"
    if re.search("w[0-9]", period):
        return "1w"
    if re.search("q[1-4]", period):
        return "1q"
    return "1mo"


def shown_orders(values: pl.Series) -> set[bool]:
    """Return a set with True if a value such as 13/01/2019 has the day first, and False if one has the month first."""
    fields = _fields(values.drop_nulls().str.strip_chars(), _EITHER_WAY)
    first = fields["day"].cast(pl.Int32)
    second = fields["month"].cast(pl.Int32)
    orders = set()
    if (first.is_between(13, 31) & (second <= 12)).any():
        orders.add(True)
    if (second.is_between(13, 31) & (first <= 12)).any():
        orders.add(False)
    return orders


def stated_order(pattern: str | None) -> bool | None:
    """Tell whether a pattern puts the day before the month. Return None unless it is about dates such as 01/02/2019."""
    if pattern and "%d" in pattern and "%m" in pattern and not pattern.lower().startswith("%y"):
        return pattern.index("%d") < pattern.index("%m")
    return None


def truncated(clock: pl.Series, unit: str | None) -> pl.Series:
    """Cut dates or wall clocks to the start of their `time_unit`."""
    if unit is None or (unit == "hour" and clock.dtype == pl.Date):
        return clock
    return clock.dt.truncate(_LENGTH_OF_UNIT[unit])
