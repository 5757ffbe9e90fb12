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
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.profiles import MOST_MARKS, Profile
from fastscore.tables.columns.synonyms import could_need_synonyms, find_synonyms
from fastscore.tables.columns.text import is_moment, is_small_integer
from fastscore.tables.source import Source, find_column, fold


class ColumnTypes:
    """The type of each of a job's columns.

    The `tables` are those that are compared. The `others` have to meet them: lookups, and a wide table's header.
    """

    def __init__(
        self, tables: Sequence[Source], reading: Reading, time_keys: Collection[str] = (), time_unit: str | None = None
    ) -> None:
        self.tables, self.others, self.reading = list(tables), list[Source](), reading
        self.rounded_codes = Notes[tuple[str, str]]()  # The table and the column of each that was met.
        self._time_keys, self._time_unit = set(map(fold, time_keys)), time_unit
        self._types: dict[str, ColumnType] = {}
        self._columns: dict[tuple[Source, str], Column] = {}
        self._lock = threading.Lock()

    def column(self, source: Source, name: str) -> Column:
        """A stored column of a source. If the source is none of the job's, it follows the type and has no say in it."""
        with self._lock:
            column = self._columns.get((source, name)) or Column(source, name, self._type_of(name))
            if source in self.tables or source in self.others:
                self._columns[source, name] = column
            return column

    def _type_of(self, name: str) -> "ColumnType":
        spellings = (find_column(name, source.sample.columns) for source in (*self.tables, *self.others))
        name = next(filter(None, spellings), name)
        if name not in self._types:
            is_time = fold(name) in self._time_keys
            self._types[name] = ColumnType(self, name, is_time, is_cut_to_unit=is_time and bool(self._time_unit))
        return self._types[name]


class ColumnType:
    """The answers for one column."""

    def __init__(self, job: ColumnTypes, name: str, is_time: bool, *, is_cut_to_unit: bool) -> None:
        self.job, self.reading, self._name = job, job.reading, name
        self._is_time = is_time
        self._expects_periods = is_cut_to_unit or "%V" in (job.reading.date_format or "")
        is_for_codes_too = not is_time and job.reading.date_format in ("%Y", "%y")
        self.date_format = None if is_for_codes_too else job.reading.date_format

    def _columns_in(self, sources: Sequence[Source]) -> list[Column]:
        found = ((source, find_column(self._name, source.sample.columns)) for source in sources)
        return [self.job.column(source, name) for source, name in found if name is not None]

    @cached_property
    def _all(self) -> list[Column]:
        """The column in each source that has it, with those of the tables first."""
        return self._columns_in([*self.job.tables, *self.job.others])

    @cached_property
    def _deciding(self) -> int:
        """How many of those are the tables'. A column that no table stores is decided by the others."""
        return len(self._columns_in(self.job.tables)) or len(self._all)

    def _profiles(self, is_beyond_doubt: Callable[[list[Profile]], bool]) -> list[Profile]:
        """Those of the first lines if no later line could change the answer, and otherwise those of all lines."""
        first = [column.first_profile for column in self._all]
        return first if is_beyond_doubt(first) else [column.whole_profile for column in self._all]

    @cached_property
    def is_whole_numbers(self) -> bool:
        """Whether every source stores it as integers, which stand for no dates."""
        if not all(column.dtype.is_integer() for column in self._all):
            return False
        return not ((self._expects_periods or dates.is_bare(self.date_format)) and self.holds_times)

    @cached_property
    def is_surely_words(self) -> bool:
        """Whether the first lines show that no value can be a date, a boolean or a month."""
        first = [column.first_profile for column in self._all]
        if self._is_time or self._expects_periods or self.may_have_synonyms:
            return False
        return all(profile.cannot_be_dates for profile in first)

    def _values(self, profiles: list[Profile]) -> tuple[list[frozenset[str]], list[frozenset[str]]]:
        values = [profile.values for profile in profiles]
        return values[: self._deciding], values[self._deciding :]

    @cached_property
    def _has_booleans(self) -> bool:
        return any(column.dtype == pl.Boolean for column in self._all)

    @cached_property
    def may_have_synonyms(self) -> bool:
        """Whether the first lines leave it open."""
        return self._has_booleans or could_need_synonyms(*self._values([column.first_profile for column in self._all]))

    @cached_property
    def synonyms(self) -> dict[str, str]:
        """From lower case to the truth's word, if the tables write booleans or months in different ways."""
        profiles = self._profiles(lambda first: not could_need_synonyms(*self._values(first)))
        found = find_synonyms(*self._values(profiles))
        return found or ({"true": "true", "false": "false"} if self._has_booleans else {})

    @cached_property
    def _holds_dates(self) -> bool:
        if any(is_moment(column.dtype) for column in self._all):
            return True
        return any(not column.first_profile.cannot_be_dates and column.whole_profile.is_dates for column in self._all)

    @property
    def reads_dates(self) -> bool:
        """Whether a value such as `5 Jan 2019` is a date. Among many other texts, it is one more of them."""
        return self._is_time or self._holds_dates or self.reads_periods

    @cached_property
    def holds_times(self) -> bool:
        """Whether it holds dates or periods that a `time_unit` can cut. Any other value is then refused."""

        def is_beyond_doubt(first: list[Profile]) -> bool:
            has_only_times = any(profile.is_times and not profile.undated for profile in first)
            return has_only_times or all(len(profile.undated) > MOST_MARKS for profile in first)

        if not self._expects_periods:
            return self._holds_dates
        return any(profile.is_times for profile in self._profiles(is_beyond_doubt))

    @cached_property
    def reads_periods(self) -> bool:
        """Whether a value such as `2019-01` or `20190101` is a date. It is left as it is if all write it alike."""
        if self._expects_periods:
            return self.holds_times

        def share_a_shape(profiles: list[Profile]) -> bool:
            shapes = [profile.period_shapes for profile in profiles]
            return bool(shapes and frozenset.intersection(*shapes))

        if not self._is_time and not self._holds_dates:
            return False
        profiles = self._profiles(share_a_shape)
        if share_a_shape(profiles):
            return False
        return self._holds_dates or all(profile.is_times for profile in profiles)

    @cached_property
    def reads_numbers_as_dates(self) -> bool:
        """Whether a value such as 20190101 is a date."""
        return self.reads_periods or (dates.is_bare(self.date_format) and self.holds_times)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether a source stores it as 32-bit floats, so that its amounts can be compared only to that precision."""
        return any(column.dtype == pl.Float32 for column in self._all)

    @cached_property
    def meets_in_utc(self) -> bool:
        """Whether every table knows its zones, so that instants meet. Otherwise wall clocks do."""

        def all_have_zones(profiles: list[Profile]) -> bool:
            return all(profile.has_zone for profile in profiles[: self._deciding])

        return all_have_zones(self._profiles(all_have_zones))

    @cached_property
    def keeps_zeros(self) -> bool:
        """Whether 1.10 is a code, and other than 1.1. If one source tells them apart, all must."""
        return any(column.has_codes_with_zeros for column in self._all)

    @cached_property
    def reads_exponents(self) -> bool:
        """Whether 2e3 is a number: it is among whole numbers, unless a source has 2000 too."""
        profiles = self._profiles(lambda first: any(profile.has_more_than_digits for profile in first))
        if any(profile.has_more_than_digits for profile in profiles):
            return False
        has_numbers = any(profile.has_digits_alone for profile in profiles)
        return has_numbers and not any(column.has_codes_with_exponents for column in self._all)

    @cached_property
    def holds_fractions(self) -> bool:
        """Whether it holds numbers in every source, and one writes some with a point, so that 1,5 must be 1.5."""
        profiles = self._profiles(lambda first: not all(profile.is_numbers for profile in first))
        is_numbers = all(profile.is_numbers for profile in profiles)
        return is_numbers and any(profile.has_decimal_point for profile in profiles)


def key_dtype(columns: Sequence[Column], unit: str | None) -> pl.DataType:
    """The type in which the engine holds a key: integers or dates if every table stores it so, and otherwise text."""
    dtypes = [column.dtype for column in columns]
    if all(map(is_small_integer, dtypes)) and all(column.type.is_whole_numbers for column in columns):
        return pl.Int32() if all(dtype == pl.Int32 for dtype in dtypes) else pl.Int64()
    is_cut_to_days = unit not in (None, "hour")
    if all(dtype == pl.Date or (is_cut_to_days and is_moment(dtype)) for dtype in dtypes):
        return pl.Date()
    return pl.String()
