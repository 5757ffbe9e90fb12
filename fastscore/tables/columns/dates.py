"""Dates and timestamps, from their common spellings."""

import re
from collections.abc import Callable
from datetime import date

import polars as pl

# Written out, since `calendar` follows the locale.
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 9)} | {
    "sept": 9
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)?)?"
)
_DAY, _YEAR, _NAME = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?", "(?P<year>[0-9]{4}|[0-9]{2})", r"(?P<month>[a-z]{3,9})\.?"
_EITHER_WAY = f"(?P<day>[0-9]{{1,2}})[/-](?P<month>[0-9]{{1,2}})[/-]{_YEAR}"
_SPELLINGS = [
    "(?P<year>[0-9]{4})[/.-](?P<month>[0-9]{1,2}|[a-z]{3,9})[/.-](?P<day>[0-9]{1,2})",
    rf"(?P<day>[0-9]{{1,2}})\. ?(?P<month>[0-9]{{1,2}})\. ?{_YEAR}",
    f"{_DAY}[ ./-]*{_NAME}[ ,/-]*{_YEAR}",
    f"{_NAME}[ -]{_DAY}[ ,-]+{_YEAR}",
]
# These could as well be labels or numbers, so they are dates only where dates are expected.
MONTH_SPELLINGS = [
    "(?P<year>[0-9]{4})[/m-](?P<month>[0-9]{1,2})",
    "(?P<month>[0-9]{1,2})/(?P<year>[0-9]{4})",
    f"{_NAME}[ ,-]*(?P<year>[0-9]{{4}})",
    f"(?P<year>[0-9]{{4}})[ -]{_NAME}",
    "(?P<year>[0-9]{4})[ /-]?q(?P<quarter>[1-4])",
    "q(?P<quarter>[1-4])[ /-]?(?P<year>[0-9]{4})",
]
_COMPACT = ["(?P<year>[12][0-9]{3})(?P<month>[0-9]{2})(?P<day>[0-9]{2})?", f"{_NAME}-(?P<year>[0-9]{{2}})"]
LEAST_COMPACT = 100_001  # The least whole number that one of those spells.
_ISO_WEEK = "([0-9]{4})[ -]?[wW]([0-9]{1,2})(?:-([1-7]))?"
_EVERY_SPELLING = "|".join([*_SPELLINGS, _EITHER_WAY, *MONTH_SPELLINGS, *_COMPACT, _ISO_WEEK])
_ANY_TIME = re.sub(r"\?P<\w+>", "?:", f"(?i-u)^{_WEEKDAY}(?:{_EVERY_SPELLING}){_CLOCK}$")
_MACHINE_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}
_TRUNCATIONS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}
_PERIOD_LENGTHS = {"[0-9]{8}|w[0-9]+-": "1d", "w[0-9]": "1w", "q[1-4]": "1q", "": "1mo"}
_PARSED = {"clock": pl.Datetime("us"), "offset": pl.Int32()}


def _fields(values: pl.Series, spelling: str) -> pl.DataFrame:
    return values.str.to_lowercase().str.extract_groups(f"^{_WEEKDAY}{spelling}{_CLOCK}$").struct.unnest()


def _assemble(fields: pl.DataFrame) -> pl.DataFrame:
    """The wall clock, null where the fields are no date, and minutes east of UTC where they say."""

    def whole(name: str, default: int | None = None) -> pl.Expr:
        value = pl.col(name).cast(pl.Int32, strict=False) if name in fields.columns else pl.lit(None, pl.Int32)
        return value if default is None else value.fill_null(default)

    century = pl.when(pl.col("year").str.len_bytes() == 4).then(0).when(whole("year") < 69).then(2000).otherwise(1900)
    month = 3 * whole("quarter") - 2
    if "month" in fields.columns:
        month = pl.col("month").replace_strict(MONTHS, default=whole("month"), return_dtype=pl.Int32)
    half = pl.when(pl.col("half") == "pm").then(12).otherwise(0)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(whole("hour", 0))
        .when(whole("hour") <= 12)
        .then(whole("hour") % 12 + half)
    )
    text = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        *(whole("year") + century, month, whole("day", 1), hour, whole("minute", 0), whole("second", 0)),
        pl.col("fraction").fill_null("0"),
    )
    digits = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int32, strict=False)
    minutes = digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100)
    return fields.select(
        clock=text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
        offset=pl.when(pl.col("zone").is_not_null()).then(minutes.fill_null(0)).cast(pl.Int32),
    )


def _without_offset(clock: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"clock": clock}).with_columns(offset=pl.lit(None, pl.Int32))


def read_spelling(values: pl.Series, spelling: str) -> pl.DataFrame:
    """Parse values in one spelling."""
    return _assemble(_fields(values, spelling))


def _iso_weeks(values: pl.Series) -> pl.DataFrame:
    """Such as 2020-W53, which is its Monday, or 2020-W53-4."""
    fields = values.str.extract_groups(f"^{_ISO_WEEK}$").struct.unnest()
    text = fields.select(pl.format("{} {} {}", "1", "2", pl.col("3").fill_null("1"))).to_series()
    return _without_offset(text.str.to_date("%G %V %u", strict=False).cast(pl.Datetime("us")))


def is_bare(pattern: str | None) -> bool:
    """Whether a pattern has digits alone, as %Y%m%d has, so that whole numbers can fit it."""
    return pattern is not None and not pattern.replace("%", "").strip("YymdHMSj")


def _by_format(values: pl.Series, pattern: str) -> pl.DataFrame:
    nothing = pl.DataFrame(schema=_PARSED).clear(len(values))
    if any(code in pattern for code in ("%z", "%:z", "%V")):  # The common spellings keep an offset, and know weeks.
        return nothing
    has_day = any(code in pattern for code in ("%d", "%e", "%j", "%F"))
    text, full_pattern = (values, pattern) if has_day else (values + " 01", pattern + " %d")
    try:
        return _without_offset(text.str.to_datetime(full_pattern, time_unit="us", strict=False))
    except pl.exceptions.PolarsError:
        return nothing


def could_be_times(values: pl.Series, pattern: str | None) -> pl.Series:
    """Whether each value has the form of a date or a period. This is far quicker to tell than it is to parse them."""
    has_form = values.str.contains(_ANY_TIME).fill_null(False)
    if pattern is None:
        return has_form
    clock = _by_format(values, pattern)["clock"]
    if is_bare(pattern):  # Many a code fits such a pattern loosely.
        is_exact = (clock.dt.to_string(pattern) == values) & clock.dt.year().is_between(1800, 2199)
        return has_form | is_exact.fill_null(False)
    return has_form | clock.is_not_null()


def parse(
    values: pl.Series, *, expected: bool, pattern: str | None, day_first: Callable[[], bool] | None
) -> pl.DataFrame:
    """Columns `clock` and `offset` for text values.

    `day_first` is asked only if a value could be read both ways. Without it, either reading will do.
    """

    def machine_written(values: pl.Series) -> pl.DataFrame:
        written = _MACHINE_FORMATS.get(len(values[0]), "%Y-%m-%d")
        if "T" in values[0]:
            written = written.replace(" ", "T")
        clock = values.str.to_datetime(written, time_unit="us", strict=False, cache=False)
        return _without_offset(clock.set(~values.str.contains("^[0-9]{4}-"), None))

    def either_way(values: pl.Series) -> pl.DataFrame:
        fields = _fields(values, _EITHER_WAY)
        readings = _assemble(fields), _assemble(fields.rename({"day": "month", "month": "day"}))
        if day_first is None:
            return pl.DataFrame([first.fill_null(second) for first, second in zip(*readings, strict=True)])
        return readings[0] if readings[0].equals(readings[1]) or day_first() else readings[1]

    def spelt(spelling: str) -> Callable[[pl.Series], pl.DataFrame]:
        return lambda values: read_spelling(values, spelling)

    readers = [machine_written, *map(spelt, _SPELLINGS), either_way]
    if pattern:
        readers.insert(0, lambda values: _by_format(values, pattern))
    if expected:
        readers += [*map(spelt, MONTH_SPELLINGS + _COMPACT), _iso_weeks]

    clock, offset = pl.DataFrame(schema=_PARSED).clear(len(values))
    hint = "[0-9]{2}" if expected or pattern else "[0-9][^0-9]+[0-9].*[0-9]|^[0-9]+[a-zA-Z]{3}[0-9]"
    left = values.str.contains(hint).arg_true()
    for reader in readers:
        if left.is_empty():
            break
        found = reader(values.gather(left))
        clock, offset = clock.scatter(left, found["clock"]), offset.scatter(left, found["offset"])
        left = left.filter(found["clock"].is_null())
    return pl.DataFrame([clock, offset])


def days_of_periods(values: pl.Series) -> list[date]:
    """Every day of those values that name a week, a month or a quarter."""
    days = []
    starts = parse(values, expected=True, pattern=None, day_first=None)["clock"].dt.date()
    is_full = parse(values, expected=False, pattern=None, day_first=None)["clock"].is_not_null()
    for text, start in pl.DataFrame({"text": values, "start": starts}).filter(~is_full).drop_nulls().rows():
        length = next(length for pattern, length in _PERIOD_LENGTHS.items() if re.search(pattern, text.lower()))
        days += pl.select(pl.date_range(start, pl.lit(start).dt.offset_by(length), closed="left")).to_series().to_list()
    return days


def shown_orders(values: pl.Series) -> set[bool]:
    """Whether values such as 13/01/2019 put the day first; both answers if they disagree."""
    fields = _fields(values.drop_nulls().str.strip_chars(), _EITHER_WAY)
    first, second = (fields[name].cast(pl.Int32) for name in ("day", "month"))
    is_day = {True: first.is_between(13, 31) & (second <= 12), False: second.is_between(13, 31) & (first <= 12)}
    return {order for order, shown in is_day.items() if shown.any()}


def stated_order(pattern: str | None) -> bool | None:
    """Whether a pattern puts the day before the month, if it speaks of dates such as 01/02/2019."""
    if pattern and "%d" in pattern and "%m" in pattern and not pattern.lower().startswith("%y"):
        return pattern.index("%d") < pattern.index("%m")
    return None


def truncated(clock: pl.Series, unit: str | None) -> pl.Series:
    """Dates or wall clocks, cut to a `time_unit`."""
    if unit is None or (unit == "hour" and clock.dtype == pl.Date):
        return clock
    return clock.dt.truncate(_TRUNCATIONS[unit])
