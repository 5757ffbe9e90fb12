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
    """All of a table's counts have one decimal mark. Only a release may withhold some."""

    def __init__(self, source: Source, layout: Layout, reading: Reading, *, is_release: bool) -> None:
        self._source, self._layout, self._is_release = source, layout, is_release
        self._stated_decimal, self._missing = reading.decimal, list(reading.missing_values)
        self._missing_numbers = numbers.among(reading.missing_values)
        self._shown_decimal: list[str | None] = []  # Empty until the table has been searched.
        self._lock = threading.Lock()
        self.warnings = Notes[Notice]()

    def _decimal(self) -> str | None:
        """The mark of the first count that can be read in one way only. None if there is doubt."""
        if self._stated_decimal:
            return self._stated_decimal
        with self._lock:
            if not self._shown_decimal:
                source, names = self._source, self._layout.counts
                text = [name for name in names if is_textual(source.sample[name].dtype)]
                shown = numbers.shown_decimal(stacked(source.sample, text)) if text else None
                shown = shown or next(filter(None, source.survey(numbers.shown_decimal, text or names)), None)
                self._shown_decimal.append(shown or ("." if source.separator in (None, ",") else None))
            return self._shown_decimal[0]

    def read(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """The counts of a piece, with null for a blank."""
        found = self._as_numbers(raw, locate)
        if not self._missing_numbers or not found.width:
            return found
        columns = (values_of(found, name) for name in found.columns)
        blanked = (counts.set(counts.cast(pl.Float64).is_in(self._missing_numbers), None) for counts in columns)
        return pl.DataFrame(dict(zip(found.columns, blanked, strict=True)))

    def _as_numbers(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        # Whole-frame calls where they will do: one for each of hundreds of columns holds the GIL for too long.
        names = self._layout.counts
        first = raw.width - len(names)
        if raw.columns[first:] == names and NATIVE_COUNTS.issuperset(map(type, raw.dtypes[first:])):
            frame = raw.clone()
            for name in raw.columns[:first]:
                frame.drop_in_place(name)
            return frame
        counts = {name: values_of(raw, name) for name in names}
        text = []
        for name, values in counts.items():
            dtype = values.dtype
            if dtype.base_type() in NATIVE_COUNTS:
                continue
            if dtype.is_numeric() or dtype == pl.Null:
                is_short = dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
                counts[name] = values.cast(pl.Int32 if is_short else pl.Float64)
            elif is_textual(dtype):
                text.append(name)
            else:
                raise InputError(f"In {locate(0)}, column {quoted(name)} holds {dtype.base_type()} values, not counts.")
        if text:
            parsed = self._parse(stacked(raw, text), text, locate)
            counts |= {name: parsed.slice(position * raw.height, raw.height) for position, name in enumerate(text)}
        return pl.DataFrame(counts)

    def _parse(self, cells: pl.Series, columns: list[str], locate: Locate) -> pl.Series:
        """Stacked text columns as numbers. Those that are not plain repeat, so each spelling is parsed once."""
        if (plain := numbers.plainly(cells, self._decimal)) is not None:
            return plain
        ids, distinct = factorize(cells.to_frame())
        text = self._without_marks(numbers.tidy(distinct.to_series()))

        def refuse(is_faulty: pl.Series, cause: str) -> None:
            if is_faulty.any():
                row, column = np.argwhere(is_faulty.fill_null(False).to_numpy()[ids].reshape(len(columns), -1).T)[0]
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
        text = text.set(text.is_in(self._missing), None)
        if not (self._is_release and (is_withheld := numbers.is_withheld(text)).any()):
            return text
        if not self.warnings:
            said = f"In {self._source.label}, some counts are suppressed, with marks such as <10 or *."
            self.warnings.append(Notice("withheld-cells", f"{said} They count as blanks, and so as 0."))
        return text.set(is_withheld, None)
