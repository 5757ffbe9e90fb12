"""One table's column: how its stored values become keys, levels and amounts."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, partial, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import take
from fastscore.tables.columns import amounts, dates, numbers, profiles, synonyms
from fastscore.tables.columns.amounts import Amounts, Scale
from fastscore.tables.columns.faults import BadValueError, MixedTypesError, convert_distinct
from fastscore.tables.columns.profiles import Profile, Profiler
from fastscore.tables.columns.text import (
    NUMBER,
    as_text,
    is_moment,
    is_opaque,
    is_plain,
    is_small_integer,
    is_textual,
    iso_text,
    never,
    plain_text,
    shortest_numbers,
    tidied,
)
from fastscore.tables.source import Source, Values, values_of

if TYPE_CHECKING:
    from fastscore.tables.columns.column_type import ColumnType

Finding = TypeVar("Finding")

_ISO_DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_DECIMAL_COMMA = r"^(-?(?:0|[1-9][0-9]*)),([0-9]+(?:[eE][+-][0-9]+)?)$"
# As a spreadsheet shows 12 digits or more. R's 2.5e+11 is a round amount.
_ROUNDED_CODE = r"^[1-9](([.,][0-9]{1,5})?E|[.,][0-9]{4,5}e)\+(1[1-9]|2[0-9])$"
_SIX_DIGITS = r"[1-9][0-9.]{4,}[1-9]"  # An amount such as 2e7 has fewer.
_SURE_DIGITS = 6  # A 32-bit float keeps any decimal of so few.
# From here on, a float cannot hold every whole number.
_LEAST_ROUNDED: dict[object, float] = {pl.Float32: 2.0**24, pl.Float64: 2.0**53}


class Column:
    """The values that are given to its methods may be any of the column's, in any order, and mean the same."""

    def __init__(self, source: Source, name: str, column_type: "ColumnType") -> None:
        self.source, self.name, self.type = source, name, column_type
        self._sample = values_of(source.sample, name)
        self.dtype = self._sample.dtype  # That of the first file.
        self._surveys: dict[object, list[Any]] = {}
        self._lock = threading.Lock()

    def fault(self, cause: str, is_faulty: pl.Series | None = None) -> BadValueError:
        """The error for the first of some values, or for the column as a whole."""
        row = None if is_faulty is None else int(is_faulty.arg_true()[0])
        return BadValueError(self.source.label, self.name, cause, row)

    # What the column shows of itself.

    def _survey(self, examine: Callable[[pl.Series], Finding]) -> list[Finding]:
        """What a function finds in the first lines and in each piece. The table is searched once for each function."""
        with self._lock:
            if examine not in self._surveys:
                self._surveys[examine] = [examine(self._sample), *self.source.survey(examine, [self.name])]
            return self._surveys[examine]

    @cached_property
    def first_profile(self) -> Profile:
        return Profiler(self.type.date_format)(self._sample)

    @cached_property
    def whole_profile(self) -> Profile:
        return reduce(or_, self._survey(Profiler(self.type.date_format)))

    @cached_property
    def has_codes_with_zeros(self) -> bool:
        """Whether it has two values such as 1.1 and 1.10."""
        if len(set[int]().union(*self._survey(profiles.fraction_lengths))) < 2:
            return False
        return profiles.differ_only_by_zeros(set[str]().union(*self._survey(profiles.fractions_in)))

    @cached_property
    def has_codes_with_exponents(self) -> bool:
        """Whether it has two values such as 2e3 and 2000."""
        spellings = set[str]().union(*self._survey(profiles.round_numbers_in))
        return len(set(map(Decimal, spellings))) < len(spellings)

    def decimal_mark(self, marked: pl.Series) -> str | None:
        """The decimal mark for some of its values, which have a point or a comma. None is doubt."""
        if self._decimal is None and self.source.separator != ";" and not marked.str.contains(",").any():
            return "."
        return self._decimal

    def _day_first(self) -> bool:
        if (stated := dates.stated_order(self.type.date_format)) is not None:
            return stated
        if len(orders := self.whole_profile.day_orders) == 1:
            return next(iter(orders))
        cause = "some dates put the day first and some the month" if orders else "the dates are ambiguous"
        raise self.fault(
            f"{cause}. 01/02/2019 could be 1 February or 2 January: say which with --date-format %d/%m/%Y or "
            "--date-format %m/%d/%Y"
        )

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark that its values show or, failing that, the flag or the rest of the file. None is doubt."""
        shown = numbers.shown_decimal(self._sample) or next(filter(None, self._survey(numbers.shown_decimal)), None)
        if shown or self.type.reading.decimal or self.source.separator in (None, ","):
            return shown or self.type.reading.decimal or "."
        neighbours = (self.type.job.column(self.source, name) for name in self.source.sample.columns)
        marks = {mark for column in neighbours for mark in column._survey(numbers.shown_decimal) if mark}
        return marks.pop() if len(marks) == 1 else None

    # Its values, converted.

    def keys(self, values: pl.Series, dtype: pl.DataType, unit: str | None = None) -> pl.Series:
        """Values as the engine holds a key: canonical text, or integers or dates where `key_dtype` has chosen them."""
        if dtype.is_integer() and (values.dtype == dtype or (dtype == pl.Int64 and is_small_integer(values.dtype))):
            return values if values.dtype == dtype else values.cast(dtype)
        if dtype == pl.Date and is_moment(values.dtype) and (unit or values.dtype == pl.Date):
            return self._on_the_clock(values, unit).cast(pl.Date)
        text = self.text(values, unit)
        if dtype == pl.String:
            return text
        typed = text.str.to_date("%Y-%m-%d", strict=False) if dtype == pl.Date else text.cast(dtype, strict=False)
        if not typed.cast(pl.String).equals(text):
            cause = f"it is {values.dtype} here and {dtype} in the first file. Give all files one type"
            raise MixedTypesError(self.source.label, self.name, cause, 0)
        return typed

    def text(self, values: pl.Series, unit: str | None = None, *, on_wall_clock: bool = False) -> pl.Series:
        """Values as canonical text. Timestamps are cut to the `unit` in their own zone."""
        if values.dtype.is_integer() and self.type.is_whole_numbers:
            return values.cast(pl.String)
        if values.dtype == pl.String and self.type.is_surely_words and is_plain(values):
            return values
        if is_moment(values.dtype):
            clock = self._on_the_clock(values, unit, on_wall_clock=on_wall_clock)
            return self._each_once(clock, lambda days: as_text(days) if days.dtype == pl.Date else iso_text(days))

        def convert(distinct: pl.Series) -> pl.Series:
            text = self._as_text(distinct)
            if not is_plain(text):
                text = tidied(text)
                self._note_rounded_codes(distinct, text)
                text = self._shortest_numbers(self._with_decimal_points(text))
            return self._with_iso_dates(self._with_synonyms(text), unit, on_wall_clock=on_wall_clock)

        return self._each_once(values, convert)

    def levels(self, values: pl.Series) -> pl.Series:
        """Values of what may be a quantity, as canonical text.

        Unlike in a key, `19,774` is a number here, and whatever `missing_values` names is a blank.
        """
        if not is_textual(values.dtype):
            return self._at_shared_precision(amounts.blanked(self.text(values), self.type.reading.missing_values))

        def convert(distinct: pl.Series) -> pl.Series:
            self._note_rounded_codes(distinct, distinct.cast(pl.String))
            return self._as_levels(distinct, lambda: self.type.keeps_zeros)

        return self._each_once(values, convert)

    def amounts(self, values: pl.Series, scale: Scale = "numbers") -> Amounts:
        """Values as floats on a scale. Whatever is no amount on it, and no blank, is a mark."""
        missing = self.type.reading.missing_values
        if scale == "numbers" and (plain := self._plain_numbers(values)) is not None:
            floats = amounts.as_floats(plain, missing)
            is_too_precise = self.type.is_narrow and plain.dtype != pl.Float32
            return Amounts(amounts.as_floats(pl.Series(floats).cast(pl.Float32)) if is_too_precise else floats)
        if scale == "dates" and is_moment(values.dtype) and not missing:
            return Amounts(amounts.seconds_of(self._on_the_clock(values, None)))
        if not is_textual(values.dtype):
            return amounts.read(self.levels(values), scale)
        ids, levels = convert_distinct(
            values.to_frame(), lambda frame: self._as_levels(frame.to_series(), never).to_frame()
        )
        return amounts.read(levels.to_series(), scale).at(ids)

    def typed_by_user(self, values: Sequence[str], flag: str, unit: str | None = None) -> pl.Series:
        """The canonical text of values that a flag gives for this column."""
        typed = pl.Series(values, dtype=pl.String)
        source = Values(flag, self.name, typed)
        source.separator = self.source.separator  # A value may be copied from the file.
        return Column(source, self.name, self.type).text(typed, unit)

    def _plain_numbers(self, values: pl.Series) -> pl.Series | None:
        """The values as numbers, if they are stored so or need no more than a cast."""
        plain = numbers.plainly(values, lambda: self._decimal) if values.dtype == pl.String else values
        if plain is None or not plain.dtype.is_numeric():
            return None
        could_be_dates = dates.is_bare(self.type.date_format) or (plain.cast(pl.Float64) >= dates.LEAST_COMPACT).any()
        return None if could_be_dates and self.type.reads_numbers_as_dates else plain

    def _at_shared_precision(self, text: pl.Series) -> pl.Series:
        """Canonical text with no more digits in a number than a 32-bit float has, if a table stores it as one."""
        if not self.type.is_narrow:
            return text
        places = (text.str.contains(NUMBER) & (text.str.len_bytes() > _SURE_DIGITS)).arg_true()
        return text.clone().scatter(places, plain_text(text.gather(places).cast(pl.Float32).cast(pl.String)))

    def _each_once(self, values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
        ids, converted = convert_distinct(values.to_frame(), lambda frame: convert(frame.to_series()).to_frame())
        return take(converted, ids).to_series()

    def _as_text(self, values: pl.Series) -> pl.Series:
        if is_opaque(values.dtype):
            raise self.fault("it holds lists or objects, which cannot be keys")
        with suppress(pl.exceptions.PolarsError):
            return as_text(values)
        raise self.fault("it holds values that are not text. Encode them first, for example as hex")

    def _as_levels(self, distinct: pl.Series, keeps_zeros: Callable[[], bool]) -> pl.Series:
        missing = self.type.reading.missing_values
        text = amounts.blanked(tidied(distinct.cast(pl.String)), missing, by_value=False)
        text = shortest_numbers(self._without_grouping(text), keeps_zeros, lambda: self.type.reads_exponents)
        text = self._with_iso_dates(self._with_synonyms(text), None)
        return self._at_shared_precision(amounts.blanked(text, missing))

    def _note_rounded_codes(self, values: pl.Series, text: pl.Series) -> None:
        if least := _LEAST_ROUNDED.get(type(values.dtype)):
            is_rounded = (values.abs() >= least) & text.str.contains(_SIX_DIGITS)
        else:
            is_rounded = text.str.contains(_ROUNDED_CODE)
        if is_rounded.any():
            self.type.job.rounded_codes.append((self.source.label, self.name))

    def _shortest_numbers(self, text: pl.Series) -> pl.Series:
        return shortest_numbers(text, lambda: self.type.keeps_zeros, lambda: self.type.reads_exponents)

    def _with_decimal_points(self, text: pl.Series) -> pl.Series:
        """A key such as 1,5 may be a list, so it is a number only if the flag, the file or the other table says so."""
        if not text.str.contains(_DECIMAL_COMMA).any():
            return text
        if stated := self.type.reading.decimal:
            has_decimal_commas = stated == ","
        else:
            has_decimal_commas = self.source.separator == ";" or (self.type.holds_fractions and self._decimal == ",")
        return text.str.replace(_DECIMAL_COMMA, "${1}.${2}") if has_decimal_commas else text

    def _without_grouping(self, text: pl.Series) -> pl.Series:
        """Numbers with a decimal point, a plain sign and no groups of digits. Other text stays as it is."""
        signed = text.str.replace("^−", "-")
        is_marked = numbers.is_marked(signed)
        decimal = self.decimal_mark(signed.filter(is_marked)) if is_marked.any() else "."
        plain = numbers.without_grouping(signed, decimal or ".")
        is_unread = is_marked if decimal is None else is_marked & plain.is_null()
        if decimal == "," and self.source.separator == "," and not self.type.reading.decimal:
            is_unread |= numbers.could_group_by_comma(signed)  # One mistyped 1,20 must not turn 1,200 into 1.2.
        if is_unread.any():
            if self.whole_profile.is_numbers:
                raise self.fault(f"the number {numbers.OTHER_MARK if decimal else numbers.AMBIGUOUS}", is_unread)
            plain = numbers.by_own_mark(signed).zip_with(is_unread.fill_null(False), plain)
        return plain.str.strip_prefix("+").str.replace(r"^(-?)\.", "${1}0.").fill_null(text)

    def _with_synonyms(self, text: pl.Series) -> pl.Series:
        if not self.type.may_have_synonyms:
            return text
        lower = text.str.to_lowercase()
        if not (lower.is_in(list(synonyms.NUMBER_OF_WORD)).any() and self.type.synonyms):
            return text
        return lower.replace_strict(self.type.synonyms, default=text)

    def _with_iso_dates(self, text: pl.Series, unit: str | None, *, on_wall_clock: bool = False) -> pl.Series:
        if unit is None:
            if self.type.is_surely_words:
                return text
            to_respell = dates.could_be_times(text, self.type.date_format) & ~text.str.contains(_ISO_DAY)
            if not (to_respell.any() and self.type.reads_dates):
                return text
        parse = partial(dates.parse, pattern=self.type.date_format, day_first=self._day_first)
        clock, offset = parse(text, expected=False)
        is_left = clock.is_null() & text.is_not_null()
        if is_left.any() and dates.could_be_times(text.filter(is_left), None).any() and self.type.reads_periods:
            clock, offset = parse(text, expected=True)
            is_left = clock.is_null() & text.is_not_null()
        if unit and is_left.any():
            raise self.fault("it is not a date, so --time-unit cannot cut it. Mend it, or set --date-format", is_left)
        clock = dates.truncated(clock, unit)
        if not on_wall_clock and offset.is_not_null().any() and self._keeps_instants(unit):
            clock -= (offset.fill_null(0).cast(pl.Int64) * 60_000_000).cast(pl.Duration("us"))
        ids, distinct = factorize(clock.to_frame())
        return iso_text(distinct.to_series()).gather(ids).fill_null(text)

    def _keeps_instants(self, unit: str | None) -> bool:
        """A day or more is always that of a timestamp's own zone."""
        return unit in (None, "hour") and self.type.meets_in_utc

    def _on_the_clock(self, moments: pl.Series, unit: str | None, *, on_wall_clock: bool = False) -> pl.Series:
        """Stored dates or timestamps, cut in their own zone, and then without one."""
        if not getattr(moments.dtype, "time_zone", None):
            return dates.truncated(moments, unit)
        wall_clock = moments.dt.replace_time_zone(None)
        cut = dates.truncated(wall_clock, unit)
        if on_wall_clock or not self._keeps_instants(unit):
            return cut
        return cut - (wall_clock - moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None))


class Labels(Column):
    """A column that is made of canonical text, such as the prefixes of codes, and that is not read a second time."""

    def __init__(self, origin: Column) -> None:
        self.source, self.name, self.type, self.dtype = origin.source, origin.name, origin.type, pl.String()

    def typed_by_user(self, values: Sequence[str], flag: str, unit: str | None = None) -> pl.Series:
        return tidied(pl.Series(values, dtype=pl.String))

    def text(self, values: pl.Series, unit: str | None = None, *, on_wall_clock: bool = False) -> pl.Series:
        return values

    def levels(self, values: pl.Series) -> pl.Series:
        return amounts.blanked(values, self.type.reading.missing_values)

    def amounts(self, values: pl.Series, scale: Scale = "numbers") -> Amounts:
        return amounts.read(self.levels(values), scale)
