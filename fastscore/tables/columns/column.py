"""One table's column: how its stored values become keys, levels and amounts.

A *key* identifies something, so its text is kept as far as possible. A *level* is the text of a value that may be a
quantity, so numbers are read generously in it. An *amount* is such a value as a float.
"""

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
    PADDED_FRACTION,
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
# A code of 12 digits or more, as a spreadsheet shows it. R's 2.5e+11 is a round amount, and does not match.
_ROUNDED_CODE = r"^[1-9](([.,][0-9]{1,5})?E|[.,][0-9]{4,5}e)\+(1[1-9]|2[0-9])$"
_SIX_DIGITS = r"[1-9][0-9.]{4,}[1-9]"  # A round amount such as 2e7 has fewer.
_SURE_DIGITS = 6  # A 32-bit float keeps any decimal of so few digits.
# From here on, a float cannot hold every whole number.
_LEAST_ROUNDED: dict[object, float] = {pl.Float32: 2.0**24, pl.Float64: 2.0**53}
_MICROSECONDS_PER_MINUTE = 60_000_000


class Column:
    """One source's part in a column type, which converts that source's stored values.

    Its methods may be given any of the column's values, in any order, and each value always means the same.
    """

    DISPOSABLE = ("_surveys",)  # A cache, which a cluster's task may fill for itself.

    def __init__(self, source: Source, name: str, column_type: "ColumnType") -> None:
        self.source = source
        self.name = name
        self.type = column_type
        self._sample = values_of(source.sample, name)
        self.dtype = self._sample.dtype  # That of the first file. A later file may have another.
        self._surveys: dict[object, list[Any]] = {}  # The findings of each function that has searched the column.
        self._lock = threading.Lock()

    def fault(self, cause: str, is_faulty: pl.Series | None = None) -> BadValueError:
        """Make the error for the first faulty value or, without `is_faulty`, for the column as a whole."""
        row = None if is_faulty is None else int(is_faulty.arg_true()[0])
        return BadValueError(self.source.label, self.name, cause, row)

    # What the column shows of itself.

    def _survey(self, examine: Callable[[pl.Series], Finding]) -> list[Finding]:
        """Return what a function finds in the first lines and in each piece. Each function searches the table once."""
        with self._lock:
            if examine not in self._surveys:
                self._surveys[examine] = [examine(self._sample), *self.source.survey(examine, [self.name])]
            return self._surveys[examine]

    @cached_property
    def first_profile(self) -> Profile:
        """The profile of the first lines."""
        return Profiler(self.type.date_format)(self._sample)

    @cached_property
    def whole_profile(self) -> Profile:
        """The profile of all the lines, which costs a pass over the column."""
        return reduce(or_, self._survey(Profiler(self.type.date_format)))

    @cached_property
    def has_codes_with_zeros(self) -> bool:
        """Whether the column has two values such as 1.1 and 1.10."""
        fraction_lengths = set[int]().union(*self._survey(profiles.fraction_lengths))
        if len(fraction_lengths) < 2:  # That rules it out without collecting every fraction.
            return False
        fractions = set[str]().union(*self._survey(profiles.fractions_in))
        return profiles.differ_only_by_zeros(fractions)

    @cached_property
    def has_codes_with_exponents(self) -> bool:
        """Whether the column has two values such as 2e3 and 2000."""
        spellings = set[str]().union(*self._survey(profiles.round_numbers_in))
        return len(set(map(Decimal, spellings))) < len(spellings)

    def decimal_mark(self, marked: pl.Series) -> str | None:
        """Return the decimal mark by which to read values that have a point or a comma, or None if it is in doubt."""
        if self._decimal is None and self.source.separator != ";" and not marked.str.contains(",").any():
            return "."
        return self._decimal

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark that its values show or, failing that, the flag or the rest of the file. None is doubt."""
        if shown := numbers.shown_decimal(self._sample):
            return shown
        for shown in self._survey(numbers.shown_decimal):
            if shown:
                return shown
        if stated := self.source.decimal or self.type.reading.decimal:
            return stated
        if self.source.separator in (None, ","):
            return "."
        return self._decimal_of_file()

    def _decimal_of_file(self) -> str | None:
        """Return the decimal mark that the columns of this source show, if they show exactly one."""
        marks: set[str] = set()
        for name in self.source.sample.columns:
            neighbour = self.type.job.column(self.source, name)
            marks.update(mark for mark in neighbour._survey(numbers.shown_decimal) if mark)
        return marks.pop() if len(marks) == 1 else None

    def _day_first(self) -> bool:
        """Tell whether a date such as 01/02/2019 puts the day first. Refuse the column if nothing settles that."""
        stated_order = dates.stated_order(self.type.date_format)
        if stated_order is not None:
            return stated_order
        shown_orders = self.whole_profile.day_orders
        if len(shown_orders) == 1:
            return next(iter(shown_orders))
        cause = "some dates put the day first and some the month" if shown_orders else "the dates are ambiguous"
        raise self.fault(
            f"{cause}. 01/02/2019 could be 1 February or 2 January: say which with --date-format %d/%m/%Y or "
            "--date-format %m/%d/%Y"
        )

    # Its values, converted.

    def keys(self, values: pl.Series, dtype: pl.DataType, unit: str | None = None) -> pl.Series:
        """Convert values to keys of the type that `key_dtype` has chosen: canonical text, integers or dates."""
        if dtype.is_integer() and values.dtype == dtype:
            return values
        if dtype == pl.Int64 and is_small_integer(values.dtype):
            return values.cast(dtype)
        if dtype == pl.Date and is_moment(values.dtype) and (unit or values.dtype == pl.Date):
            return self._on_the_clock(values, unit).cast(pl.Date)
        text = self.text(values, unit)
        if dtype == pl.String:
            return text
        # These values are from a file with another type than the first. They pass if converting them loses nothing.
        typed = text.str.to_date("%Y-%m-%d", strict=False) if dtype == pl.Date else text.cast(dtype, strict=False)
        if not typed.cast(pl.String).equals(text):
            cause = f"it is {values.dtype} here and {dtype} in the first file. Give all files one type"
            raise MixedTypesError(self.source.label, self.name, cause, row=0)
        return typed

    def text(self, values: pl.Series, unit: str | None = None, *, on_wall_clock: bool = False) -> pl.Series:
        """Convert values to canonical text. Timestamps are cut to the `unit` in their own zone.

        With `on_wall_clock`, they also keep that zone's time where the tables would otherwise meet in UTC.
        """
        if values.dtype.is_integer() and self.type.is_whole_numbers:
            return values.cast(pl.String)
        if values.dtype == pl.String and self.type.is_surely_words and is_plain(values):
            return values
        if is_moment(values.dtype):
            clock = self._on_the_clock(values, unit, on_wall_clock=on_wall_clock)
            return _convert_each_once(clock, as_text if clock.dtype == pl.Date else iso_text)

        def convert(distinct: pl.Series) -> pl.Series:
            text = self._as_text(distinct)
            if not is_plain(text):
                text = tidied(text)
                self._note_rounded_codes(distinct, text)
                text = self._with_decimal_points(text)
                text = shortest_numbers(text, lambda: self.type.keeps_zeros, lambda: self.type.reads_exponents)
            text = self._with_synonyms(text)
            return self._with_iso_dates(text, unit, on_wall_clock=on_wall_clock)

        return _convert_each_once(values, convert)

    def levels(self, values: pl.Series) -> pl.Series:
        """Convert the values of what may be a quantity to canonical text.

        Unlike in a key, `19,774` is a number here, and whatever `missing_values` names is a blank.
        """
        if not is_textual(values.dtype):
            text = amounts.blanked(self.text(values), self.type.reading.missing_values)
            return self._at_shared_precision(text)

        def convert(distinct: pl.Series) -> pl.Series:
            self._note_rounded_codes(distinct, distinct.cast(pl.String))
            return self._as_levels(distinct, keeps_zeros=lambda: self.type.keeps_zeros)

        return _convert_each_once(values, convert)

    def amounts(self, values: pl.Series, scale: Scale = "numbers") -> Amounts:
        """Convert values to floats on a scale. Whatever is no amount on it, and no blank, is a mark."""
        missing = self.type.reading.missing_values
        if scale == "numbers" and (plain := self._plain_numbers(values)) is not None:
            floats = amounts.as_floats(plain, missing)
            if self.type.is_narrow and plain.dtype != pl.Float32:  # Round as the table with 32-bit floats has.
                floats = amounts.as_floats(pl.Series(floats).cast(pl.Float32))
            return Amounts(floats)
        if scale == "dates" and is_moment(values.dtype) and not missing:
            return Amounts(amounts.seconds_of(self._on_the_clock(values, unit=None)))
        if not is_textual(values.dtype):
            return amounts.read(self.levels(values), scale)

        def convert(distinct: pl.DataFrame) -> pl.DataFrame:
            return self._as_levels(distinct.to_series(), keeps_zeros=never).to_frame()

        ids, levels = convert_distinct(values.to_frame(), convert)
        return amounts.read(levels.to_series(), scale).gather(ids)

    def respelt(self, values: pl.Series, *, with_decimal_points: bool) -> pl.Series:
        """Convert values to text that can stand in one column with that of the job's other sources.

        It is not canonical, since the column has yet to meet the truth's. Only booleans, months and marks change.
        """

        def convert(distinct: pl.Series) -> pl.Series:
            text = self._as_text(distinct)
            if with_decimal_points and is_textual(distinct.dtype):
                is_marked = numbers.is_marked(tidied(text))
                if is_marked.any() and self.decimal_mark(text.filter(is_marked)) != ".":
                    text = self._without_grouping(tidied(text))
            return self._with_synonyms(text)

        return _convert_each_once(values, convert)

    def typed_by_user(self, values: Sequence[str], flag: str, unit: str | None = None) -> pl.Series:
        """Return the canonical text of values that a flag gives for this column."""
        typed = pl.Series(values, dtype=pl.String)
        source = Values(flag, self.name, typed)
        source.separator = self.source.separator  # A value may be copied from the file.
        return Column(source, self.name, self.type).text(typed, unit)

    # The steps of those conversions.

    def _plain_numbers(self, values: pl.Series) -> pl.Series | None:
        """Return the values as numbers if they are stored so or need no more than a cast, and otherwise None."""
        plain = numbers.plainly(values, lambda: self._decimal) if values.dtype == pl.String else values
        if plain is None or not plain.dtype.is_numeric():
            return None
        could_be_dates = dates.is_bare(self.type.date_format) or (plain.cast(pl.Float64) >= dates.LEAST_COMPACT).any()
        if could_be_dates and self.type.reads_numbers_as_dates:
            return None
        return plain

    def _at_shared_precision(self, text: pl.Series) -> pl.Series:
        """Round the numbers among canonical text to the digits of a 32-bit float, if a table stores them as such."""
        if not self.type.is_narrow:
            return text
        is_long_number = text.str.contains(NUMBER) & (text.str.len_bytes() > _SURE_DIGITS)
        positions = is_long_number.arg_true()
        rounded = text.gather(positions).cast(pl.Float32).cast(pl.String)
        return text.clone().scatter(positions, plain_text(rounded))

    def _as_text(self, values: pl.Series) -> pl.Series:
        """Cast values to text, or refuse those of a type that has none."""
        if is_opaque(values.dtype):
            raise self.fault("it holds lists or objects, which cannot be keys")
        with suppress(pl.exceptions.PolarsError):
            return as_text(values)
        raise self.fault("it holds values that are not text. Encode them first, for example as hex")

    def _as_levels(self, distinct: pl.Series, keeps_zeros: Callable[[], bool]) -> pl.Series:
        """Convert stored text to levels. `keeps_zeros` tells whether 1.10 is other than 1.1."""
        missing = self.type.reading.missing_values
        text = tidied(distinct.cast(pl.String))
        text = amounts.blanked(text, missing, by_value=False)  # As it is written, before its numbers are read.
        text = self._without_grouping(text)
        text = shortest_numbers(text, keeps_zeros, lambda: self.type.reads_exponents)
        text = self._with_synonyms(text)
        text = self._with_iso_dates(text, unit=None)
        text = amounts.blanked(text, missing)
        return self._at_shared_precision(text)

    def _note_rounded_codes(self, values: pl.Series, text: pl.Series) -> None:
        """Tell the job if some values look like long codes that a float or a spreadsheet has rounded."""
        if least_rounded := _LEAST_ROUNDED.get(type(values.dtype)):
            is_rounded = (values.abs() >= least_rounded) & text.str.contains(_SIX_DIGITS)
        else:
            is_rounded = text.str.contains(_ROUNDED_CODE)
        if is_rounded.any():
            self.type.job.rounded_codes.append((self.source.label, self.name))

    def _with_decimal_points(self, text: pl.Series) -> pl.Series:
        """Write a key such as 1,5 as 1.5, but only if the flag, the file or the other table says that it is a number.

        Otherwise it may be a list.
        """
        if not text.str.contains(_DECIMAL_COMMA).any():
            return text
        if stated := self.type.reading.decimal:
            has_decimal_commas = stated == ","
        else:
            has_decimal_commas = self.source.separator == ";" or (self.type.holds_fractions and self._decimal == ",")
        return text.str.replace(_DECIMAL_COMMA, "${1}.${2}") if has_decimal_commas else text

    def _without_grouping(self, text: pl.Series) -> pl.Series:
        """Write numbers with a decimal point, a plain sign and no groups of digits. Other text stays as it is."""
        signed = text.str.replace("^−", "-")
        is_marked = numbers.is_marked(signed)
        decimal = self.decimal_mark(signed.filter(is_marked)) if is_marked.any() else "."
        plain = numbers.without_grouping(signed, decimal or ".")
        is_unread = is_marked if decimal is None else is_marked & plain.is_null()
        if decimal == "," and self.source.separator == "," and not self.type.reading.decimal:
            is_unread |= numbers.could_group_by_comma(signed)  # One mistyped 1,20 must not turn 1,200 into 1.2.
        if is_unread.any():
            if self.whole_profile.is_numbers:
                problem = numbers.OTHER_MARK if decimal else numbers.AMBIGUOUS
                raise self.fault(f"the number {problem}", is_unread)
            plain = numbers.unambiguous_without_grouping(signed).zip_with(is_unread.fill_null(False), plain)
        with_leading_zero = plain.str.strip_prefix("+").str.replace(r"^(-?)\.", "${1}0.")
        return with_leading_zero.fill_null(text)

    def _with_synonyms(self, text: pl.Series) -> pl.Series:
        """Write booleans and months in the truth's way, if the tables write them in different ways."""
        if not self.type.may_have_synonyms:
            return text
        lower = text.str.to_lowercase()
        has_known_words = lower.is_in(list(synonyms.NUMBER_OF_WORD)).any()
        if not (has_known_words and self.type.synonyms):
            return text
        return lower.replace_strict(self.type.synonyms, default=text)

    def _with_iso_dates(self, text: pl.Series, unit: str | None, *, on_wall_clock: bool = False) -> pl.Series:
        """Write the dates among some text in ISO form, cut to the `unit`. With a unit, other text is refused."""
        if unit is None and not self._has_dates_to_respell(text):
            return text
        parse = partial(dates.parse, pattern=self.type.date_format, day_first=self._day_first)
        clock, offset = parse(text, expected=False)
        is_unread = clock.is_null() & text.is_not_null()
        could_have_periods = is_unread.any() and dates.could_be_times(text.filter(is_unread), pattern=None).any()
        if could_have_periods and self.type.reads_periods:
            clock, offset = parse(text, expected=True)
            is_unread = clock.is_null() & text.is_not_null()
        if unit and is_unread.any():
            raise self.fault("it is not a date, so --time-unit cannot cut it. Mend it, or set --date-format", is_unread)
        clock = dates.truncated(clock, unit)
        if not on_wall_clock and offset.is_not_null().any() and self._keeps_instants(unit):
            clock -= (offset.fill_null(0).cast(pl.Int64) * _MICROSECONDS_PER_MINUTE).cast(pl.Duration("us"))
        ids, distinct = factorize(clock.to_frame())
        return iso_text(distinct.to_series()).gather(ids).fill_null(text)

    def _has_dates_to_respell(self, text: pl.Series) -> bool:
        """Tell whether some text may have dates that are not in ISO form yet."""
        if self.type.is_surely_words:
            return False
        is_in_other_form = dates.could_be_times(text, self.type.date_format) & ~text.str.contains(_ISO_DAY)
        return is_in_other_form.any() and self.type.reads_dates

    def _keeps_instants(self, unit: str | None) -> bool:
        """Tell whether timestamps are moved to UTC. A day or more is always that of a timestamp's own zone."""
        return unit in (None, "hour") and self.type.meets_in_utc

    def _on_the_clock(self, moments: pl.Series, unit: str | None, *, on_wall_clock: bool = False) -> pl.Series:
        """Cut stored dates or timestamps to the `unit` in their own zone, and return them without a zone."""
        if not getattr(moments.dtype, "time_zone", None):
            return dates.truncated(moments, unit)
        wall_clock = moments.dt.replace_time_zone(None)
        truncated = dates.truncated(wall_clock, unit)
        if on_wall_clock or not self._keeps_instants(unit):
            return truncated
        utc_offset = wall_clock - moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return truncated - utc_offset


class Labels(Column):
    """A column that is made of canonical text, such as the prefixes of codes, and that is not read a second time."""

    def __init__(self, origin: Column) -> None:
        self.source = origin.source
        self.name = origin.name
        self.type = origin.type
        self.dtype = pl.String()
        self._origin = origin

    def decimal_mark(self, marked: pl.Series) -> str | None:
        return self._origin.decimal_mark(marked)

    def typed_by_user(self, values: Sequence[str], flag: str, unit: str | None = None) -> pl.Series:
        return tidied(pl.Series(values, dtype=pl.String))

    def text(self, values: pl.Series, unit: str | None = None, *, on_wall_clock: bool = False) -> pl.Series:
        return values

    def levels(self, values: pl.Series) -> pl.Series:
        return amounts.blanked(values, self.type.reading.missing_values)

    def amounts(self, values: pl.Series, scale: Scale = "numbers") -> Amounts:
        return amounts.read(self.levels(values), scale)


class CandidateNames(Column):
    """The names that a path gives to releases. They stay as they are written if keys would merge or disguise them."""

    @cached_property
    def _stay_as_written(self) -> bool:
        names = values_of(self.source.candidates, self.name).unique()
        try:
            keys = super().text(names)
        except BadValueError:  # Such as 01-02-2024, which needs no reading as a date.
            return True
        return keys.n_unique() < len(names) or names.str.contains(PADDED_FRACTION).any()

    def text(self, values: pl.Series, unit: str | None = None, *, on_wall_clock: bool = False) -> pl.Series:
        return values if self._stay_as_written else super().text(values, unit, on_wall_clock=on_wall_clock)

    def typed_by_user(self, values: Sequence[str], flag: str, unit: str | None = None) -> pl.Series:
        return (
            pl.Series(values, dtype=pl.String) if self._stay_as_written else super().typed_by_user(values, flag, unit)
        )


def _convert_each_once(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert all the values by converting only the distinct ones."""
    ids, converted = convert_distinct(values.to_frame(), lambda distinct: convert(distinct.to_series()).to_frame())
    return take(converted, ids).to_series()
