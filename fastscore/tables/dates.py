"""Dates and timestamps, from their common spellings."""

import threading
from collections.abc import Callable, Iterable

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
_MACHINE_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}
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
    fields = values.str.extract_groups("^([0-9]{4})[ -]?[wW]([0-9]{1,2})(?:-([1-7]))?$").struct.unnest()
    text = fields.select(pl.format("{} {} {}", "1", "2", pl.col("3").fill_null("1"))).to_series()
    return _without_offset(text.str.to_date("%G %V %u", strict=False).cast(pl.Datetime("us")))


def _by_format(values: pl.Series, pattern: str) -> pl.DataFrame:
    try:
        if any(code in pattern for code in ("%z", "%:z", "%V")):  # The common spellings keep an offset, and know weeks.
            return pl.DataFrame(schema=_PARSED).clear(len(values))
        if "%d" not in pattern and "%e" not in pattern and "%j" not in pattern and "%F" not in pattern:
            values, pattern = values + " 01", pattern + " %d"
        return _without_offset(values.str.to_datetime(pattern, time_unit="us", strict=False))
    except pl.exceptions.PolarsError:
        return pl.DataFrame(schema=_PARSED).clear(len(values))


def parse(values: pl.Series, *, expected: bool, pattern: str | None, day_first: Callable[[], bool]) -> pl.DataFrame:
    """Columns `clock` and `offset` for text values. `day_first` is asked only if a value could be read both ways."""

    def machine_written(values: pl.Series) -> pl.DataFrame:
        written = _MACHINE_FORMATS.get(len(values[0]), "%Y-%m-%d")
        if "T" in values[0]:
            written = written.replace(" ", "T")
        clock = values.str.to_datetime(written, time_unit="us", strict=False, cache=False)
        return _without_offset(clock.set(~values.str.contains("^[0-9]{4}-"), None))

    def either_way(values: pl.Series) -> pl.DataFrame:
        fields = _fields(values, _EITHER_WAY)
        readings = _assemble(fields), _assemble(fields.rename({"day": "month", "month": "day"}))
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


def shown_orders(values: pl.Series) -> set[bool]:
    """Whether values such as 13/01/2019 put the day first; both answers if they disagree."""
    fields = _fields(values.drop_nulls().str.strip_chars(), _EITHER_WAY)
    first, second = (fields[name].cast(pl.Int32) for name in ("day", "month"))
    is_day = {True: first.is_between(13, 31) & (second <= 12), False: second.is_between(13, 31) & (first <= 12)}
    return {order for order, shown in is_day.items() if shown.any()}


class DayOrder:
    """Whether one column puts the day or the month first. The whole column is searched, once, when it matters."""

    def __init__(self, pattern: str | None, search: Callable[[], Iterable[Iterable[bool]]]) -> None:
        self._search, self._lock = search, threading.Lock()
        given = pattern and "%d" in pattern and "%m" in pattern and not pattern.lower().startswith("%y")
        self._orders = {pattern.index("%d") < pattern.index("%m")} if given and pattern else None

    def settle(self) -> set[bool]:
        """The orders that the column shows: one, unless it is ambiguous or at odds with itself."""
        with self._lock:
            if self._orders is None:
                self._orders = {order for shown in self._search() for order in shown}
            return self._orders
