"""`where` and `exclude`: which lines of a table count."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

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
            is_fraction = text.str.contains("[0-9][.,][0-9]")  # A 1.10 that is left out shows that 1.1 is another code.
            return (~text.is_in(list(self.values)) | is_fraction).to_numpy()
        named = _loosely(pl.Series(self.values)).to_list()
        could_be_named = _loosely(text).is_in(named).to_numpy(writable=True)
        if self._days:
            text = tidied(text)
            positions = np.flatnonzero(dates.could_be_times(text, self.date_format))
            for parsed in self._parse_both_ways(text.gather(positions)):
                could_be_named[positions] |= parsed["clock"].dt.date().is_in(self._days).fill_null(False).to_numpy()
        return could_be_named

    def may_keep_between(self, lowest: object, highest: object) -> bool:
        """Tell whether any line with a value within these bounds could count. Text has too many spellings to tell."""
        if not self.is_wanted or "" in self.values:
            return True
        if lowest == highest and isinstance(lowest, str | int):
            return bool(self.may_keep(pl.Series([str(lowest)]))[0])
        if isinstance(lowest, date) and isinstance(highest, date):
            slack = 1 if isinstance(lowest, datetime) else 0  # Statistics are in UTC, and a day is in its own zone.
            first_day = lowest.toordinal() - slack
            last_day = highest.toordinal() + slack
            return any(first_day <= day.toordinal() <= last_day for day in self._days)
        if type(lowest) is int and type(highest) is int:
            numbers = _loosely(pl.Series(self.values)).cast(pl.Int128, strict=False)
            could_be_dates = numbers.has_nulls() or bool(self._days_of_periods)
            return could_be_dates or any(lowest <= number <= highest for number in numbers)
        return True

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
    def _days(self) -> list[date]:
        """The days that the values could fall on. An instant may be on another day in another zone."""
        days = self._values_as_dates["clock"].drop_nulls().dt.date()
        shifts = ("-1d", "0d", "1d") if self._names_an_instant else ("0d",)
        return [day for shift in shifts for day in days.dt.offset_by(shift)] + self._days_of_periods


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
