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

_DAY = r"^\d{4}-\d\d-\d\d$"


@dataclass(frozen=True)
class Selection:
    """Some values of a column, which meet its own as keys do. A date or a period stands for all of its time.

    Files and row groups are passed over before the column's type is known. The methods for that therefore allow for
    every type that it could have, and `keeps` then decides each line.
    """

    column: str
    values: tuple[str, ...]
    is_wanted: bool  # Or their lines are left out.
    date_format: str | None = None

    def __str__(self) -> str:
        flag = "--where" if self.is_wanted else "--exclude"
        return " ".join(f"{flag} {quoted(f'{self.column}={value}')}" for value in self.values)

    def keeps(self, values: pl.Series, column: Column) -> Flags:
        """For each of some values of a column, whether its line counts."""
        on_wall_clock = not self._names_an_instant

        def comparable(text: pl.Series) -> pl.Series:
            return text.fill_null("").str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")

        def spelt(distinct: pl.DataFrame) -> pl.DataFrame:
            return comparable(column.text(distinct.to_series(), on_wall_clock=on_wall_clock)).to_frame()

        named = comparable(column.typed_by_user(self.values, str(self)))
        days = [*named.filter(named.str.contains(_DAY)), *map(date.isoformat, self._days_of_periods)]
        ids, distinct = convert_distinct(values.to_frame(), spelt)
        text = distinct.to_series()
        is_named = text.is_in([*named, *days]) | text.str.head(11).is_in([f"{day} " for day in days])
        return (is_named if self.is_wanted else ~is_named).to_numpy()[ids]

    def keeps_among(self, values: pl.Series, label: str) -> Flags:
        """The same, where these values are all that there is of the column."""
        source = Values(label, self.column, values)
        return self.keeps(
            values, ColumnTypes([source], Reading(date_format=self.date_format)).column(source, self.column)
        )

    def may_keep(self, values: pl.Series) -> Flags:
        """For each of some stored values, whether its line could count."""
        text = as_text(values).fill_null("")
        if not self.is_wanted:  # A 1.10 that is left out still shows that 1.1 is another code.
            return (~text.is_in(list(self.values)) | text.str.contains("[0-9][.,][0-9]")).to_numpy()
        could_be_named = _loosely(text).is_in(_loosely(pl.Series(self.values)).to_list()).to_numpy(writable=True)
        if self._days:
            places = np.flatnonzero(dates.could_be_times(text := tidied(text), self.date_format))
            for reading in self._readings(text.gather(places)):
                could_be_named[places] |= reading["clock"].dt.date().is_in(self._days).fill_null(False).to_numpy()
        return could_be_named

    def may_keep_between(self, lowest: object, highest: object) -> bool:
        """Whether any line with a value within these bounds could count. Text has too many spellings to tell."""
        if not self.is_wanted or "" in self.values:
            return True
        if lowest == highest and isinstance(lowest, str | int):
            return bool(self.may_keep(pl.Series([str(lowest)]))[0])
        if isinstance(lowest, date) and isinstance(highest, date):
            slack = 1 if isinstance(lowest, datetime) else 0  # Statistics are in UTC, and a day is in its own zone.
            return any(
                lowest.toordinal() - slack <= day.toordinal() <= highest.toordinal() + slack for day in self._days
            )
        if type(lowest) is int and type(highest) is int:
            numbers = _loosely(pl.Series(self.values)).cast(pl.Int128, strict=False)
            could_be_dates = numbers.has_nulls() or bool(self._days_of_periods)
            return could_be_dates or any(lowest <= number <= highest for number in numbers)
        return True

    def _readings(self, text: pl.Series) -> list[pl.DataFrame]:
        """Some values as dates, with the day first and with the month first."""
        orders = (lambda: True, lambda: False)
        return [dates.parse(text, expected=True, pattern=self.date_format, day_first=order) for order in orders]

    @cached_property
    def _own_readings(self) -> pl.DataFrame:
        return pl.concat(self._readings(tidied(pl.Series(self.values)).drop_nulls()))

    @property
    def _names_an_instant(self) -> bool:
        return self._own_readings["offset"].is_not_null().any()

    @cached_property
    def _days_of_periods(self) -> list[date]:
        return dates.days_of_periods(tidied(pl.Series(self.values)).drop_nulls())

    @cached_property
    def _days(self) -> list[date]:
        """The days that its values could fall on. An instant may be on another day in another zone."""
        days = self._own_readings["clock"].drop_nulls().dt.date()
        shifts = ("-1d", "0d", "1d") if self._names_an_instant else ("0d",)
        return [day for shift in shifts for day in days.dt.offset_by(shift)] + self._days_of_periods


def _loosely(text: pl.Series) -> pl.Series:
    """One text for all the spellings that a column's type could make meet, dates apart."""
    plain = shortest_numbers(tidied(text).str.replace(",", "."), reads_exponents=lambda: True)
    return plain.str.to_lowercase().replace(synonyms.NUMBER_OF_WORD).fill_null("")


def selections_of(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """The selections of a job. A line counts if every one of them keeps it."""
    return tuple(
        Selection(column, tuple(values), is_wanted, reading.date_format)
        for texts, is_wanted in ((columns.where, True), (columns.exclude, False))
        for column, values in by_column(texts).items()
    )


def nothing_selected(label: str, selections: Sequence[Selection]) -> InputError:
    """The error for a table of which no line counts."""
    return InputError(f"No line of {label} is left after {' '.join(map(str, selections))}. Check the values.")
