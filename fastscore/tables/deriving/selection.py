"""`where` and `exclude`: which lines of a table count."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Columns, Reading
from fastscore.core.validation import by_column
from fastscore.kernels.jit import Flags
from fastscore.tables.columns import dates, synonyms
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.faults import convert_distinct
from fastscore.tables.columns.text import as_text, shortest_numbers, tidied
from fastscore.tables.source import Values

_ISO_DAY = r"^\d{4}-\d\d-\d\d$"
_TICKS_IN_A_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


class Bounds(NamedTuple):
    """The least and the greatest value that some lines could have in a column, blanks apart."""

    lowest: int | str
    highest: int | str
    are_days: bool = False  # Whether they count days from 1970. Python's own dates end at the years 1 and 9999.

    @classmethod
    def of_times(cls, earliest: int, latest: int, unit: str) -> Self:
        """Return the days of some timestamps. They are counted in UTC, and a day is in its own zone."""
        ticks = _TICKS_IN_A_DAY[unit]
        return cls(earliest // ticks - 1, latest // ticks + 1, are_days=True)


@dataclass(frozen=True)
class Selection:
    """Some values of a column, which meet the stored ones as keys do. A date or a period stands for all of its time.

    Files and row groups are passed over before the column's type is known. The methods for that therefore allow for
    every type that it could have, and `keeps` then decides each line.
    """

    column: str
    values: tuple[str, ...]
    is_wanted: bool  # If it is false, the lines with these values are left out.
    date_format: str | None = None

    def __str__(self) -> str:
        flag = "--where" if self.is_wanted else "--exclude"
        assignments = (f"{self.column}={value}" for value in self.values)
        return " ".join(f"{flag} {quoted(assignment)}" for assignment in assignments)

    def keeps(self, values: pl.Series, column: Column) -> Flags:
        """Tell for each of some values of a column whether its line counts."""
        on_wall_clock = not self._names_an_instant
        named = _comparable(column.typed_by_user(self.values, str(self)))
        named_days = named.filter(named.str.contains(_ISO_DAY)).to_list()
        named_days += [day.isoformat() for day in self._days_of_periods]

        def convert(distinct: pl.DataFrame) -> pl.DataFrame:
            return _comparable(column.text(distinct.to_series(), on_wall_clock=on_wall_clock)).to_frame()

        ids, distinct = convert_distinct(values.to_frame(), convert)
        text = distinct.to_series()
        is_during_named_day = text.str.head(len("2019-01-05 ")).is_in([f"{day} " for day in named_days])
        is_named = text.is_in([*named, *named_days]) | is_during_named_day
        is_kept = is_named if self.is_wanted else ~is_named
        return is_kept.to_numpy()[ids]

    def keeps_among(self, values: pl.Series, label: str) -> Flags:
        """Do as `keeps` does, where these values are all that there is of the column. Errors name the `label`."""
        source = Values(label, self.column, values)
        types = ColumnTypes([source], Reading(date_format=self.date_format))
        return self.keeps(values, types.column(source, self.column))

    def may_keep(self, values: pl.Series) -> Flags:
        """Tell for each of some stored values whether its line could count, whatever the column's type."""
        text = as_text(values).fill_null("")
        if not self.is_wanted:
            # A 1.10 that is left out shows that 1.1 is another code.
            is_fraction = text.str.contains(r"^\s*-?[0-9]+[.,][0-9]")
            return (~text.is_in(list(self.values)) | is_fraction).to_numpy()
        could_be_named = _loosely(text).is_in(self._loose_values).to_numpy(writable=True)
        if self._days:
            text = tidied(text)
            positions = np.flatnonzero(dates.could_be_times(text, self.date_format))
            for parsed in self._parse_both_ways(text.gather(positions)):
                could_be_named[positions] |= _day_numbers(parsed["clock"]).is_in(self._days).fill_null(False).to_numpy()
        return could_be_named

    def may_keep_within(self, bounds: Bounds | None) -> bool:
        """Tell whether any line within some bounds could count. A range of text has too many spellings to tell."""
        if bounds is None or not self.is_wanted or "" in self._loose_values:
            return True
        lowest, highest, are_days = bounds
        if are_days:
            return any(int(lowest) <= day <= int(highest) for day in self._days)
        if lowest == highest:
            return bool(self.may_keep(pl.Series([str(lowest)]))[0])
        if isinstance(lowest, str) or isinstance(highest, str) or self._whole_numbers is None:
            return True
        return any(lowest <= number <= highest for number in self._whole_numbers)

    @cached_property
    def _loose_values(self) -> list[str]:
        return _loosely(pl.Series(self.values)).to_list()

    @cached_property
    def _whole_numbers(self) -> list[int] | None:
        """The values as integers, or None if one of them could name a date that integers stand for."""
        numbers = pl.Series(self._loose_values).cast(pl.Int128, strict=False)
        return None if numbers.has_nulls() or self._days_of_periods else numbers.to_list()

    def _parse_both_ways(self, text: pl.Series) -> list[pl.DataFrame]:
        """Parse text as dates twice: with the day first, and with the month first."""
        return [
            dates.parse(text, expected=True, pattern=self.date_format, day_first=lambda: True),
            dates.parse(text, expected=True, pattern=self.date_format, day_first=lambda: False),
        ]

    def _tidy_values(self) -> pl.Series:
        return tidied(pl.Series(self.values)).drop_nulls()

    @cached_property
    def _values_as_dates(self) -> pl.DataFrame:
        """The `clock` and the `offset` of each way to read each value as a date."""
        return pl.concat(self._parse_both_ways(self._tidy_values()))

    @property
    def _names_an_instant(self) -> bool:
        """Whether a value is a timestamp with a zone."""
        return self._values_as_dates["offset"].is_not_null().any()

    @cached_property
    def _days_of_periods(self) -> list[date]:
        return dates.days_of_periods(self._tidy_values())

    @cached_property
    def _days(self) -> list[int]:
        """The days from 1970 that the values could fall on. An instant may be on another day in another zone."""
        days = _day_numbers(self._values_as_dates["clock"].drop_nulls())
        shifts = (-1, 0, 1) if self._names_an_instant else (0,)
        days_of_periods = _day_numbers(pl.Series(self._days_of_periods, dtype=pl.Date))
        return [*(day + shift for shift in shifts for day in days), *days_of_periods]


def _day_numbers(times: pl.Series) -> pl.Series:
    return times.cast(pl.Date).cast(pl.Int32)


def _comparable(text: pl.Series) -> pl.Series:
    """Write the blanks among canonical text as empty text, and true and false in lower case."""
    return text.fill_null("").str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")


def _loosely(text: pl.Series) -> pl.Series:
    """Give one text to all the spellings that a column's type could make meet, apart from those of dates."""
    plain = shortest_numbers(tidied(text).str.replace(",", "."), reads_exponents=lambda: True)
    return plain.str.to_lowercase().replace(synonyms.NUMBER_OF_WORD).fill_null("")


def selections_of(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """Return the selections of a job. A line counts if every one of them keeps it."""
    selections = []
    for assignments, is_wanted in ((columns.where, True), (columns.exclude, False)):
        for column, values in by_column(assignments).items():
            selections.append(Selection(column, tuple(values), is_wanted, reading.date_format))
    return tuple(selections)


def nothing_selected(label: str, selections: Sequence[Selection]) -> InputError:
    """Make the error for a table of which no line counts."""
    return InputError(f"No line of {label} is left after {' '.join(map(str, selections))}. Check the values.")
