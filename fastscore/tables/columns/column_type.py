"""What a column is, settled once for all the tables that have it.

Most values mean the same whatever else their column holds. For those that do not, such as `F`, `1.10` and `03/04/05`,
there is a question here. It is asked when such a value first turns up, and is answered from the whole of every table.
The first lines only save that search, where no later line could change what they show.
"""

import threading
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import polars as pl

from fastscore.core.settings import Reading
from fastscore.runtime.sharing import Notes
from fastscore.tables.columns import dates
from fastscore.tables.columns.column import CandidateNames, Column
from fastscore.tables.columns.profiles import MOST_MARKS, Profile
from fastscore.tables.columns.synonyms import could_need_synonyms, find_synonyms
from fastscore.tables.columns.text import is_moment, is_small_integer
from fastscore.tables.source import Source, find_column, fold


class ColumnTypes:
    """The type of each of a job's columns.

    The `tables` are those that are compared. The `others` have to meet them: lookups, and a wide table's header.
    """

    DISPOSABLE = ("_types", "_columns")  # Caches, which a cluster's task may fill for itself.

    def __init__(
        self, tables: Sequence[Source], reading: Reading, time_keys: Collection[str] = (), time_unit: str | None = None
    ) -> None:
        self.tables = list(tables)
        self.others: list[Source] = []
        self.reading = reading
        self.rounded_codes = Notes[tuple[str, str]]()  # A table's label and a column, wherever such codes were met.
        self._time_keys = set(map(fold, time_keys))
        self._time_unit = time_unit
        self._types: dict[str, ColumnType] = {}
        self._columns: dict[tuple[Source, str], Column] = {}
        self._lock = threading.Lock()

    def column(self, source: Source, name: str) -> Column:
        """Return a stored column of a source. A source that is not the job's follows the type, but has no say in it."""
        with self._lock:
            column = self._columns.get((source, name)) or self._new_column(source, name)
            if source in self.tables or source in self.others:
                self._columns[source, name] = column
            return column

    def _new_column(self, source: Source, name: str) -> Column:
        """Make a column. The names of candidates are keys like any others if they have to meet another source's."""
        only_names_candidates = name in source.candidates and not any(
            find_column(name, other.sample.columns)
            for other in (*self.tables, *self.others)
            if name not in other.candidates
        )
        return (CandidateNames if only_names_candidates else Column)(source, name, self._type_of(name))

    def _type_of(self, name: str) -> "ColumnType":
        name = self._first_spelling(name)
        if name not in self._types:
            is_time = fold(name) in self._time_keys
            is_cut_to_unit = is_time and bool(self._time_unit)
            self._types[name] = ColumnType(self, name, is_time=is_time, is_cut_to_unit=is_cut_to_unit)
        return self._types[name]

    def _first_spelling(self, name: str) -> str:
        """Return a column's name as the first source that has it spells it, so that all spellings share one type."""
        for source in (*self.tables, *self.others):
            if spelling := find_column(name, source.sample.columns):
                return spelling
        return name


class ColumnType:
    """The answers to the questions about one column, each worked out when it is first asked."""

    def __init__(self, job: ColumnTypes, name: str, *, is_time: bool, is_cut_to_unit: bool) -> None:
        self.job = job
        self.reading = job.reading
        self._name = name
        self._is_time = is_time
        self._expects_periods = is_cut_to_unit or "%V" in (job.reading.date_format or "")
        # A format that is only a year would fit many codes, so it applies to time keys alone.
        would_misread_codes = not is_time and job.reading.date_format in ("%Y", "%y")
        self.date_format = None if would_misread_codes else job.reading.date_format

    # The column in each source, and its profiles.

    def _columns_in(self, sources: Sequence[Source]) -> list[Column]:
        columns = []
        for source in sources:
            stored_name = find_column(self._name, source.sample.columns)
            if stored_name is not None:
                columns.append(self.job.column(source, stored_name))
        return columns

    @cached_property
    def _columns(self) -> list[Column]:
        """The column in each source that has it, with those of the tables first."""
        return self._columns_in([*self.job.tables, *self.job.others])

    @cached_property
    def _deciding_count(self) -> int:
        """How many of `_columns` are the tables'. A column that no table stores is decided by all the others."""
        return len(self._columns_in(self.job.tables)) or len(self._columns)

    def _first_profiles(self) -> list[Profile]:
        return [column.first_profile for column in self._columns]

    def _profiles(self, is_beyond_doubt: Callable[[list[Profile]], bool]) -> list[Profile]:
        """Return the profiles of the first lines if those leave no doubt, and otherwise the profiles of all lines."""
        first_profiles = self._first_profiles()
        if is_beyond_doubt(first_profiles):
            return first_profiles
        return [column.whole_profile for column in self._columns]

    # What needs no care.

    @cached_property
    def is_whole_numbers(self) -> bool:
        """Whether every source stores the column as integers, which stand for no dates."""
        if not all(column.dtype.is_integer() for column in self._columns):
            return False
        could_be_dates = self._expects_periods or dates.is_bare(self.date_format)
        return not (could_be_dates and self.holds_times)

    @cached_property
    def is_surely_words(self) -> bool:
        """Whether the first lines show that no value can be a date, a boolean or a month."""
        first_profiles = self._first_profiles()
        if self._is_time or self._expects_periods or self.may_have_synonyms:
            return False
        return all(profile.cannot_be_dates for profile in first_profiles)

    # Booleans and months.

    def _values_in(self, profiles: list[Profile]) -> tuple[list[frozenset[str]], list[frozenset[str]]]:
        """Return the values of each deciding source, and then those of each other source."""
        values = [profile.values for profile in profiles]
        return values[: self._deciding_count], values[self._deciding_count :]

    def _could_need_synonyms(self, profiles: list[Profile]) -> bool:
        return could_need_synonyms(*self._values_in(profiles))

    @cached_property
    def _has_booleans(self) -> bool:
        return any(column.dtype == pl.Boolean for column in self._columns)

    @cached_property
    def may_have_synonyms(self) -> bool:
        """Whether the first lines leave it open that the tables write booleans or months in different ways."""
        return self._has_booleans or self._could_need_synonyms(self._first_profiles())

    @cached_property
    def synonyms(self) -> dict[str, str]:
        """The truth's word for each word in lower case, if the tables write booleans or months in different ways."""
        profiles = self._profiles(is_beyond_doubt=lambda first: not self._could_need_synonyms(first))
        if synonyms := find_synonyms(*self._values_in(profiles)):
            return synonyms
        return {"true": "true", "false": "false"} if self._has_booleans else {}

    # Dates and periods.

    @cached_property
    def _holds_dates(self) -> bool:
        """Whether a source stores the column as dates, or has text in it that is dates but for a few marks."""
        if any(is_moment(column.dtype) for column in self._columns):
            return True
        return any(
            not column.first_profile.cannot_be_dates and column.whole_profile.is_dates for column in self._columns
        )

    @property
    def reads_dates(self) -> bool:
        """Whether a value such as `5 Jan 2019` is a date. Among many other texts, it is one more of them."""
        return self._is_time or self._holds_dates or self.reads_periods

    @cached_property
    def holds_times(self) -> bool:
        """Whether the column holds dates or periods that a `time_unit` can cut. Any other value is then refused."""
        if not self._expects_periods:
            return self._holds_dates
        profiles = self._profiles(is_beyond_doubt=_settle_whether_times)
        return any(profile.is_times for profile in profiles)

    @cached_property
    def reads_periods(self) -> bool:
        """Whether a value such as `2019-01` or `20190101` is a date. It stays as it is if all write it alike."""
        if self._expects_periods:
            return self.holds_times
        if not self._is_time and not self._holds_dates:
            return False
        profiles = self._profiles(is_beyond_doubt=_share_a_period_shape)
        if _share_a_period_shape(profiles):
            return False
        return self._holds_dates or all(profile.is_times for profile in profiles)

    @cached_property
    def reads_numbers_as_dates(self) -> bool:
        """Whether a value such as 20190101 is a date."""
        return self.reads_periods or (dates.is_bare(self.date_format) and self.holds_times)

    @cached_property
    def meets_in_utc(self) -> bool:
        """Whether every table knows its zones, so that instants meet. Otherwise wall clocks do."""

        def all_have_zones(profiles: list[Profile]) -> bool:
            return all(profile.has_zone for profile in profiles[: self._deciding_count])

        return all_have_zones(self._profiles(is_beyond_doubt=all_have_zones))

    # Numbers.

    @cached_property
    def is_narrow(self) -> bool:
        """Whether a source stores the column as 32-bit floats, so that amounts compare only to that precision."""
        return any(column.dtype == pl.Float32 for column in self._columns)

    @cached_property
    def keeps_zeros(self) -> bool:
        """Whether 1.10 is a code, and other than 1.1. If one source tells them apart, all must."""
        return any(column.has_codes_with_zeros for column in self._columns)

    @cached_property
    def reads_exponents(self) -> bool:
        """Whether 2e3 is a number. It is one among whole numbers, unless a source has 2000 too."""
        profiles = self._profiles(is_beyond_doubt=_any_has_more_than_digits)
        if _any_has_more_than_digits(profiles):
            return False
        has_numbers = any(profile.has_digits_alone for profile in profiles)
        return has_numbers and not any(column.has_codes_with_exponents for column in self._columns)

    @cached_property
    def holds_fractions(self) -> bool:
        """Whether every source has numbers in the column, and one writes some with a point, so that 1,5 is 1.5."""
        profiles = self._profiles(is_beyond_doubt=lambda first: not _all_are_numbers(first))
        return _all_are_numbers(profiles) and any(profile.has_decimal_point for profile in profiles)


def _settle_whether_times(profiles: list[Profile]) -> bool:
    """Tell whether one source has nothing but dates and periods, or every source has too many other values."""
    has_only_times = any(profile.is_times and not profile.undated for profile in profiles)
    return has_only_times or all(len(profile.undated) > MOST_MARKS for profile in profiles)


def _share_a_period_shape(profiles: list[Profile]) -> bool:
    shapes = [profile.period_shapes for profile in profiles]
    return bool(shapes and frozenset.intersection(*shapes))


def _any_has_more_than_digits(profiles: list[Profile]) -> bool:
    return any(profile.has_more_than_digits for profile in profiles)


def _all_are_numbers(profiles: list[Profile]) -> bool:
    return all(profile.is_numbers for profile in profiles)


def key_dtype(columns: Sequence[Column], unit: str | None) -> pl.DataType:
    """Choose the type in which the engine holds a key: integers or dates if every table stores it so, or else text."""
    dtypes = [column.dtype for column in columns]
    if all(map(is_small_integer, dtypes)) and all(column.type.is_whole_numbers for column in columns):
        return pl.Int32() if all(dtype == pl.Int32 for dtype in dtypes) else pl.Int64()
    is_cut_to_days = unit not in (None, "hour")
    if all(dtype == pl.Date or (is_cut_to_days and is_moment(dtype)) for dtype in dtypes):
        return pl.Date()
    return pl.String()
