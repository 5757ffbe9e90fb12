"""One spelling for each key, so that keys meet by meaning.

Inside the engine a key column is an integer or a Date if both tables have it so, and otherwise
canonical text: unpadded, with 1.0 as 1, dates in ISO form, and null for a blank.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.kernels.texts import find_unusual
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import key_addresses
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import indices, take
from fastscore.tables import dates

NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
# With a sign or a point, as R's 1e+05 and Spark's 1.0E7 have: 2E3 may well be an identifier.
_SCIENTIFIC = r"^-?[0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,3}$"
_NEEDS_WORK = r"^\s|\s$|^$|^-?[0-9]+[.,eE]|^-0$|[\u0300-\u036f\u00a0\u2007\u202f]"
_BARE_EXPONENT = r"^[0-9]+[eE][0-9]{1,2}$"
_PADDED_FRACTION = r"^-?(0|[1-9][0-9]*)\.[0-9]*[1-9]0+$"
_TRUNCATIONS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}


class KeyColumnError(InputError):
    """A fault in a key column, which its table gives a place."""

    def __init__(self, cause: str, value: object = None) -> None:
        super().__init__(cause)
        self.value = value


class MixedTypesError(KeyColumnError):
    """A later file's keys do not fit the type that the first file's have."""


@dataclass(frozen=True)
class Spelling:
    """How both tables' values of one key are brought together."""

    dtype: pl.DataType
    reads_dates: bool = False
    expects_dates: bool = False  # Then 2019-01 and 20190101 are dates too.
    unit: str | None = None
    in_utc: bool = False  # Where both sides know their zones, instants meet; otherwise wall clocks do.
    synonyms: tuple[
        tuple[str, str], ...
    ] = ()  # From lower case, where the tables spell months or booleans differently.
    exponents: bool = False  # Among keys that are all numbers, 2e3 is one too.
    date_format: str | None = None


@dataclass(frozen=True)
class KeyConventions:
    """How one table writes one key."""

    day_first: Callable[[], bool] = lambda: True
    decimal_comma: bool = False
    keeps_zeros: Callable[[], bool] = bool  # Asked only if a value such as 1.10 turns up.


def is_small_integer(dtype: pl.DataType) -> bool:
    """Whether Int64 holds every value of a type."""
    return dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128)


def is_moment(dtype: pl.DataType) -> bool:
    """Dates and timestamps."""
    return dtype == pl.Date or isinstance(dtype, pl.Datetime)


def as_text(values: pl.Series) -> pl.Series:
    """Any plain type as text; NaN is a blank."""
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise KeyColumnError("it holds lists or objects, which cannot be keys")
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    try:
        return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise KeyColumnError("it holds values that are not text. Encode them first, for example as hex") from None


def _is_plain(text: pl.Series) -> bool:
    if text.is_empty():
        return True
    found = empty(len(text), np.int32)
    with key_addresses(text.to_frame()) as table:
        unusual = found[: find_unusual(table[0], found)]
    return not (len(unusual) and text.gather(indices(unusual)).str.contains(_NEEDS_WORK).any())


def plain_text(text: pl.Series, conventions: KeyConventions | None = None, *, exponents: bool = False) -> pl.Series:
    """Text without padding, and with each number in its shortest form."""
    if _is_plain(text):
        return text
    value = pl.lit(text).str.strip_chars().str.normalize("NFC").str.replace_all("[\u00a0\u2007\u202f]", " ")
    if conventions and conventions.decimal_comma:
        value = value.str.replace(r"^(-?(?:0|[1-9][0-9]*)),([0-9]+)$", "${1}.${2}")
    text = pl.select(pl.when(value != "").then(value)).to_series()
    scientific = text.str.contains(f"{_SCIENTIFIC}|{_BARE_EXPONENT}" if exponents else _SCIENTIFIC).arg_true()
    if len(scientific):
        text = text.scatter(scientific, [f"{Decimal(number):f}" for number in text.gather(scientific)])
    value = pl.lit(text)
    shortest = value.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}").str.replace("^-0$", "0")
    is_number, is_padded = text.str.contains(NUMBER), text.str.contains(_PADDED_FRACTION)
    if conventions and is_padded.any() and conventions.keeps_zeros():
        is_number &= ~is_padded
    return pl.select(pl.when(is_number).then(shortest).otherwise(value)).to_series()


def fractions_in(text: pl.Series) -> set[str]:
    """The values that are numbers with a fraction."""
    text = text.str.strip_chars()
    return set(text.filter(text.str.contains(r"^-?[0-9]+\.[0-9]*[1-9]0*$")))


def are_codes(fractions: set[str]) -> bool:
    """Whether one table has two of them that differ only by zeros at the end, as 1.1 and 1.10 do."""
    return len({own.rstrip("0") for own in fractions}) < len(fractions)


def iso_text(clock: pl.Series) -> pl.Series:
    """Timestamps as text. Midnight is the date itself."""
    return clock.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")


def _on_the_clock(moments: pl.Series, spelling: Spelling) -> pl.Series:
    """Native dates or timestamps, cut in their own zone, and then without one."""
    if moments.dtype == pl.Date:
        return moments.dt.truncate(_TRUNCATIONS[spelling.unit]) if spelling.unit not in (None, "hour") else moments
    clock = moments.dt.replace_time_zone(None)
    cut = clock.dt.truncate(_TRUNCATIONS[spelling.unit]) if spelling.unit else clock
    if spelling.in_utc and getattr(moments.dtype, "time_zone", None):
        return cut - (clock - moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
    return cut


def _respell(values: pl.Series, spelling: Spelling, conventions: KeyConventions) -> pl.Series:
    """The canonical text of some distinct values."""
    if is_moment(values.dtype):
        return values.cast(pl.String) if values.dtype == pl.Date else iso_text(values)
    text = plain_text(as_text(values), conventions, exponents=spelling.exponents)
    if spelling.synonyms:
        text = text.str.to_lowercase().replace_strict(dict(spelling.synonyms), default=text)
    if not spelling.reads_dates:
        return text
    clock, offset = dates.parse(
        text, expected=spelling.expects_dates, pattern=spelling.date_format, day_first=conventions.day_first
    )
    if spelling.unit and len(odd := (clock.is_null() & text.is_not_null()).arg_true()):
        raise KeyColumnError(
            "it is not a date, so --time-unit cannot cut it. Mend it, or set --date-format", values[odd[0]]
        )
    if clock.null_count() == len(clock):
        return text
    clock = _on_the_clock(clock, spelling)
    if spelling.in_utc:
        clock -= (offset.fill_null(0).cast(pl.Int64) * 60_000_000).cast(pl.Duration("us"))
    return _by_distinct(clock, iso_text).fill_null(text)


def _by_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Keys repeat, so each is converted once."""
    ids, distinct = factorize(values.to_frame())
    converted = convert(distinct.to_series())
    return values if converted.equals(distinct.to_series(), check_dtypes=True) else converted.gather(indices(ids))


def canonical(values: pl.Series, spelling: Spelling, conventions: KeyConventions) -> pl.Series:
    """A key column as the engine has it."""
    if values.dtype == spelling.dtype and spelling.dtype.is_integer():
        return values
    if spelling.dtype == pl.Int64 and is_small_integer(values.dtype):
        return values.cast(pl.Int64)
    if spelling.dtype == pl.Date and is_moment(values.dtype) and (spelling.unit or values.dtype == pl.Date):
        return _on_the_clock(values, spelling).cast(pl.Date)
    if (
        values.dtype == spelling.dtype == pl.String
        and not (spelling.reads_dates or spelling.synonyms)
        and _is_plain(values)
    ):
        return values
    if values.dtype.is_nested() or values.dtype == pl.Object:
        as_text(values)
    ids, distinct = factorize((_on_the_clock(values, spelling) if is_moment(values.dtype) else values).to_frame())
    text = _respell(distinct.to_series(), spelling, conventions)
    if spelling.dtype != pl.String:  # A later file has another type than the first.
        typed = (
            text.str.to_date("%Y-%m-%d", strict=False)
            if spelling.dtype == pl.Date
            else text.cast(spelling.dtype, strict=False)
        )
        if not typed.cast(pl.String).equals(text):
            raise MixedTypesError(
                f"it is {values.dtype} here and {spelling.dtype} in the first file. Give all files one type"
            )
        text = typed
    is_unchanged = values.dtype == pl.String and text.equals(distinct.to_series(), check_dtypes=True)
    return values if is_unchanged else take(text.to_frame(), ids).to_series()
