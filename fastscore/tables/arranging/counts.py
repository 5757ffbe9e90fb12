"""A table's columns of counts, as numbers."""

import threading

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Reading
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import take
from fastscore.runtime.sharing import Notes
from fastscore.tables.arranging.layout import Layout
from fastscore.tables.columns import numbers
from fastscore.tables.columns.text import is_textual
from fastscore.tables.source import Locate, Source, stacked, values_of

# The kernels read these as they are.
NATIVE_COUNTS = frozenset([pl.Int32, pl.Int64, pl.UInt32, pl.Float32, pl.Float64])


class CountReader:
    """The reader of one table's counts. They all have one decimal mark, and only a release may withhold some."""

    def __init__(self, source: Source, layout: Layout, reading: Reading, *, is_release: bool) -> None:
        self._source = source
        self._layout = layout
        self._is_release = is_release
        self._missing_marks = list(reading.missing_values)
        self._missing_numbers = numbers.among(reading.missing_values)
        self._stated_decimal = source.decimal or reading.decimal
        self._shown_decimal: str | None = None
        self._has_searched_for_decimal = False
        self._lock = threading.Lock()
        self.warnings = Notes[Notice]()

    def read(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Return the counts of a piece, with null for a blank."""
        counts = self._as_numbers(raw, locate)
        if not self._missing_numbers or not counts.width:
            return counts
        return pl.DataFrame({name: self._without_missing_numbers(values_of(counts, name)) for name in counts.columns})

    def _without_missing_numbers(self, counts: pl.Series) -> pl.Series:
        return counts.set(counts.cast(pl.Float64).is_in(self._missing_numbers), None)

    def _as_numbers(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Return the columns of counts in types that the kernels read."""
        # Whole-frame calls where they will do: one for each of hundreds of columns holds the GIL for too long.
        names = self._layout.counts
        first_count = raw.width - len(names)
        if raw.columns[first_count:] == names and NATIVE_COUNTS.issuperset(map(type, raw.dtypes[first_count:])):
            frame = raw.clone()
            for name in raw.columns[:first_count]:
                frame.drop_in_place(name)
            return frame
        counts = {name: values_of(raw, name) for name in names}
        text_columns = []
        for name, values in counts.items():
            dtype = values.dtype
            if dtype.base_type() in NATIVE_COUNTS:
                continue
            if dtype.is_numeric() or dtype == pl.Null:
                is_short = dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
                counts[name] = values.cast(pl.Int32 if is_short else pl.Float64)
            elif is_textual(dtype):
                text_columns.append(name)
            else:
                raise InputError(f"In {locate(0)}, column {quoted(name)} holds {dtype.base_type()} values, not counts.")
        if text_columns:
            parsed = self._parse(stacked(raw, text_columns), text_columns, locate)
            for position, name in enumerate(text_columns):
                counts[name] = parsed.slice(position * raw.height, raw.height)
        return pl.DataFrame(counts)

    def _parse(self, cells: pl.Series, columns: list[str], locate: Locate) -> pl.Series:
        """Convert stacked text columns to numbers. Texts that need more than a cast repeat, so each is parsed once."""
        plain = numbers.plainly(cells, self._decimal)
        if plain is not None:
            return plain
        ids, distinct = factorize(cells.to_frame())
        text = self._without_marks(numbers.tidy(distinct.to_series()))

        def refuse(is_faulty: pl.Series, cause: str) -> None:
            """Raise the error for the first cell, line by line, that has a faulty one of the distinct texts."""
            if is_faulty.any():
                is_faulty_cell = is_faulty.fill_null(False).to_numpy()[ids].reshape(len(columns), -1).T
                row, column = np.argwhere(is_faulty_cell)[0]
                raise InputError(f"In {locate(int(row))}, column {quoted(columns[column])}: the count {cause}.")

        is_marked = numbers.is_marked(text)
        decimal = self._decimal() if is_marked.any() else "."
        if decimal is None:
            refuse(is_marked, numbers.AMBIGUOUS)
        parsed = numbers.without_grouping(text, decimal or ".").cast(pl.Float64, strict=False)
        is_unread = parsed.is_null() & text.is_not_null()
        if decimal == "," and self._source.separator == "," and not self._stated_decimal:
            is_unread |= numbers.could_group_by_comma(text)  # One mistyped 1,20 must not turn every 1,200 into 1.2.
        refuse(is_unread & is_marked, numbers.OTHER_MARK)
        remedy = "leave the column out with --ignore" if self._layout.kind == "wide" else "leave it blank for 0"
        refuse(is_unread, f"is not a number. Mend it, name its mark with --missing-values, or {remedy}")
        return take(parsed.to_frame(), ids).to_series()

    def _without_marks(self, text: pl.Series) -> pl.Series:
        """Blank the marks that the user has named and, in a release, those of withheld counts."""
        text = text.set(text.is_in(self._missing_marks), None)
        if not self._is_release:
            return text
        is_withheld = numbers.is_withheld(text)
        if not is_withheld.any():
            return text
        if not self.warnings:
            message = (
                f"In {self._source.label}, some counts are suppressed, with marks such as <10 or *. "
                "They count as blanks, and so as 0. `fastscore values` counts withheld cells apart."
            )
            self.warnings.append(Notice("withheld-cells", message))
        return text.set(is_withheld, None)

    def _decimal(self) -> str | None:
        """Return the decimal mark of the counts, or None if it is in doubt. The table is searched at most once."""
        if self._stated_decimal:
            return self._stated_decimal
        with self._lock:
            if not self._has_searched_for_decimal:
                self._shown_decimal = self._search_for_decimal()
                self._has_searched_for_decimal = True
            return self._shown_decimal

    def _search_for_decimal(self) -> str | None:
        """Return the mark of the first count that can be read in one way only or, failing that, the format's."""
        source = self._source
        text_columns = [name for name in self._layout.counts if is_textual(source.sample[name].dtype)]
        if text_columns and (shown := numbers.shown_decimal(stacked(source.sample, text_columns))):
            return shown
        for shown in source.survey(numbers.shown_decimal, text_columns or self._layout.counts):
            if shown:
                return shown
        return "." if source.separator in (None, ",") else None
