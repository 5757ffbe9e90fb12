"""`where` and `exclude`: which lines of a table count."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Columns, Reading
from fastscore.core.validation import by_column
from fastscore.kernels.jit import Flags
from fastscore.runtime.factorizing import factorize
from fastscore.tables.dates import shown_orders
from fastscore.tables.keys import KeyColumnError, KeyConventions, Spelling, canonical

_DAY = r"^\d{4}-\d\d-\d\d$"


@dataclass(frozen=True)
class Selection:
    """Some values of a column, which meet its own as keys do. A date stands for its whole day."""

    column: str
    values: tuple[str, ...]
    is_wanted: bool  # Or their lines are left out.
    date_format: str | None = None

    def __str__(self) -> str:
        flag = "--where" if self.is_wanted else "--exclude"
        return " ".join(f"{flag} {quoted(f'{self.column}={value}')}" for value in self.values)

    def _spelt(self, values: pl.Series) -> pl.Series:
        def day_first() -> bool:
            if len(orders := shown_orders(values)) != 1:
                raise KeyColumnError("its dates could be read in two ways. Set --date-format")
            return orders.pop()

        spelling = Spelling(pl.String(), reads_dates=True, date_format=self.date_format)
        try:
            text = canonical(values, spelling, KeyConventions(day_first)).fill_null("")
        except KeyColumnError as fault:
            raise InputError(f"{self} cannot be applied to column {quoted(self.column)}: {fault}.") from None
        return text.str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")

    @cached_property
    def _texts(self) -> pl.Series:
        return self._spelt(pl.Series(self.values))

    def keeps(self, values: pl.Series) -> Flags:
        """For each value of the column, whether its line counts."""
        ids, distinct = factorize(values.alias("").to_frame())
        text, days = self._spelt(distinct.to_series()), self._texts.filter(self._texts.str.contains(_DAY))
        is_named = text.is_in(self._texts.to_list()) | text.str.head(11).is_in((days + " ").to_list())
        return (is_named if self.is_wanted else ~is_named).to_numpy()[ids]

    def may_keep(self, lowest: object, highest: object) -> bool:
        """Whether any line with a value within these bounds could count. Text has too many spellings to tell."""
        if not self.is_wanted or "" in self._texts:
            return True
        if lowest == highest and isinstance(lowest, str):
            return bool(self.keeps(pl.Series([lowest]))[0])
        if isinstance(lowest, date) and isinstance(highest, date):
            slack = isinstance(lowest, datetime)  # Statistics are in UTC, and a day is that of the column's own zone.
            first, last = lowest.toordinal() - slack, highest.toordinal() + slack
            days = self._texts.str.head(10).str.to_date("%Y-%m-%d", strict=False).drop_nulls()
            return any(first <= day.toordinal() <= last for day in days)
        if type(lowest) is int and type(highest) is int:
            return any(lowest <= int(text) <= highest for text in self._texts if text.removeprefix("-").isdecimal())
        return True


def selections_of(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """A line counts if every one of them keeps it."""
    return tuple(
        Selection(column, tuple(values), is_wanted, reading.date_format)
        for texts, is_wanted in ((columns.where, True), (columns.exclude, False))
        for column, values in by_column(texts).items()
    )


def nothing_selected(label: str, selections: Sequence[Selection]) -> InputError:
    """The error for a table of which no line counts."""
    return InputError(f"No line of {label} is left after {' '.join(map(str, selections))}. Check the values.")
