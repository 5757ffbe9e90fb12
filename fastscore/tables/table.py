"""One side of a job: its pieces, with canonical keys and numeric counts under the engine's names."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from fastscore.errors import InputError, quoted
from fastscore.frames import number_rows, take
from fastscore.settings import Reading
from fastscore.tables import numbers
from fastscore.tables.categories import Codebook, join_parts
from fastscore.tables.dates import DayOrder, shown_orders
from fastscore.tables.keys import Habits, KeyColumnError, Spelling, canonical, distinct_keys
from fastscore.tables.layout import Layout, stacked
from fastscore.tables.source import MAX_PIECE_CELLS, MAX_PIECE_ROWS, Piece, Request, Scattered, Source, values_of

SIDES = ("truth", "release")
CATEGORY, COUNT = "category", "count"
SEARCH_BYTES = 16_000_000
_TOTAL_ROWS = [spell(name) for name in ("total", "totals", "grand total") for spell in (str, str.title, str.upper)]

Role = Literal["by", "map", "time", "category"]

# The kernels read these as they are.
NATIVE_COUNTS = frozenset([pl.Int32, pl.Int64, pl.UInt32, pl.Float32, pl.Float64])


@dataclass(frozen=True)
class Key:
    """A key column of the job."""

    role: Role
    name: str  # As the user gave it.
    column: str  # The engine's name for it, such as map0, which nothing can clash with.
    spelling: Spelling


def count_column(position: int) -> str:
    """The engine's name for a wide table's column of counts."""
    return f"n{position}"


class Table:
    """A source, read by its layout.

    A wide piece has the key columns, and then a column for each of `layout.counts`. A long one
    has the key columns, CATEGORY and COUNT; records have no COUNT.
    """

    def __init__(
        self, side: int, source: Source, layout: Layout, keys: Sequence[tuple[Key, str]], reading: Reading
    ) -> None:
        self.side, self.source, self.layout = side, source, layout
        self._lock = threading.Lock()
        self.keys = [(key, own) for key, own in keys if key.role != "category"]
        self._category_keys = [(key, own) for key, own in keys if key.role == "category"]
        survey = source.survey if isinstance(source, Scattered) else self.survey
        self._orders = {own: DayOrder(reading.date_format, partial(survey, shown_orders, [own])) for _, own in keys}
        marks = partial(survey, numbers.shown_decimal, layout.counts)
        self._decimal = numbers.DecimalMark(self._first_decimal(reading), marks)
        self._commas_group = source.separator == "," and reading.decimal is None
        self._comma_in_keys = self._decimal.known == "," or (self._decimal.known is None and source.separator == ";")

    @property
    def name(self) -> str:
        """'truth' or 'release'."""
        return SIDES[self.side]

    @property
    def is_wide(self) -> bool:
        """Whether it has a column for each category."""
        return self.layout.kind == "wide"

    def _first_decimal(self, reading: Reading) -> str | None:
        text = [name for name in self.layout.counts if self.source.sample[name].dtype == pl.String]
        if not text and not self.source.separator:
            return "."
        shown = reading.decimal or (numbers.shown_decimal(stacked(self.source.sample, text)) if text else None)
        return shown or ("." if self.source.separator in (None, ",") else None)

    def survey(self, examine: Callable[[pl.Series], Any], columns: list[str]) -> Iterator[Any]:
        """What `examine` finds in the distinct text of some columns, in each of the source's pieces."""
        for piece in self.source.pieces(Request(columns, SEARCH_BYTES)):
            yield examine(stacked(piece.read(), columns).unique(maintain_order=True))

    def wanted_columns(self, also: Sequence[str] = ()) -> list[str]:
        """Those that `clean` looks at."""
        layout, sample = self.layout, self.source.sample
        watched = [name for name in layout.text if sample[name].dtype in (pl.String, pl.Null)]
        wanted = {*(own for _, own in self.keys), *layout.category, *layout.counts, *watched, *also}
        return [name for name in sample.columns if name in wanted]

    def raw_pieces(self, piece_bytes: int, also: Sequence[str] = ()) -> Iterator[Piece]:
        """Pieces under the table's own names, for `clean`."""
        counts, most = frozenset(self.layout.counts), MAX_PIECE_ROWS if self.is_wide else MAX_PIECE_CELLS
        request = Request(self.wanted_columns(also), piece_bytes, counts, self._decimal.number_type, most_rows=most)
        return self.source.pieces(request)

    def read(self, piece: Piece, codebook: Codebook | None) -> pl.DataFrame:
        """Read and clean a piece. Without a codebook, categories stay labels."""
        return self.clean(piece.read(), piece.locate, codebook)

    def clean(self, raw: pl.DataFrame, locate: Callable[[int], str], codebook: Codebook | None) -> pl.DataFrame:
        """Bring rows under the table's own names to the engine's."""
        columns, counts = self.clean_keys(raw, locate, codebook), self.counts(raw, locate)
        counts.columns = [count_column(position) if self.is_wide else COUNT for position in range(counts.width)]
        return pl.concat([pl.DataFrame(columns), counts], how="horizontal") if counts.width else pl.DataFrame(columns)

    def clean_keys(self, raw: pl.DataFrame, locate: Callable[[int], str], codebook: Codebook | None) -> list[pl.Series]:
        """All of `clean` but the counts."""
        columns = self.key_columns(raw, locate)
        self._note_total_row(columns)
        if self.is_wide:
            self._refuse_numbers_among_text(raw, locate)
        else:
            columns.append(self._categories(raw, locate, codebook))
        return columns

    def census_columns(self) -> list[str]:
        """Those that `census` looks at."""
        return [own for key, own in (*self.keys, *self._category_keys) if key.role in ("by", "category")]

    def census(self, piece: Piece, codebook: Codebook) -> pl.DataFrame:
        """Put a piece's categories in a codebook. Returns its distinct `by` keys."""
        raw, by = piece.read(), [(key, own) for key, own in self.keys if key.role == "by"]
        if not self.is_wide:
            self._categories(raw, piece.locate, codebook)
        keys = [self._placing_faults(canonical, raw, key, own, piece.locate).alias(key.column) for key, own in by]
        return number_rows(pl.DataFrame(keys)).distinct

    def key_columns(self, raw: pl.DataFrame, locate: Callable[[int], str]) -> list[pl.Series]:
        """The canonical `by`, map and time keys."""
        return [self._placing_faults(canonical, raw, key, own, locate).alias(key.column) for key, own in self.keys]

    def _note_total_row(self, columns: list[pl.Series]) -> None:
        """A spreadsheet's line of totals would pass for one more map segment."""
        for (key, own), values in zip(self.keys, columns, strict=True):
            if key.role != "by" and values.dtype == pl.String and values.is_in(_TOTAL_ROWS).any():
                warning = (
                    f"In {self.source.label}, column {quoted(own)} holds 'Total': that looks like a sum of other "
                    "rows, but was scored like them. Remove it if it is one."
                )
                with self._lock:
                    if warning not in self.layout.warnings:
                        self.layout.warnings.append(warning)

    def _placing_faults(
        self, convert: Callable[..., pl.Series], raw: pl.DataFrame, key: Key, own: str, locate: Callable[[int], str]
    ) -> pl.Series:
        values = values_of(raw, own)
        try:
            return convert(values, key.spelling, Habits(partial(self._day_first, own), self._comma_in_keys))
        except KeyColumnError as fault:
            row = 0 if fault.value is None else values.index_of(fault.value) or 0  # type: ignore[arg-type]
            raise InputError(f"In {locate(row)}, column {quoted(own)}: {fault}.") from None

    def _day_first(self, own: str) -> bool:
        orders = self._orders[own].settle()
        if len(orders) != 1:
            cause = "some dates put the day first and some the month" if orders else "the dates are ambiguous"
            raise InputError(
                f"In {self.source.label}, column {quoted(own)}: {cause}. 01/02/2019 could be 1 February or "
                "2 January: say which with --date-format %d/%m/%Y or --date-format %m/%d/%Y."
            )
        return next(iter(orders))

    def _categories(self, raw: pl.DataFrame, locate: Callable[[int], str], codebook: Codebook | None) -> pl.Series:
        def encoded(labels: pl.Series) -> pl.Series:
            return pl.Series(codebook.encode(labels, self.side)) if codebook else labels

        def single(values: pl.Series, spelling: Spelling, habits: Habits) -> pl.Series:
            text, ids = distinct_keys(values, spelling, habits)
            return encoded(text.fill_null("")).to_frame()[ids].to_series()  # Twice as fast as `gather`.

        if len(self._category_keys) == 1:
            return self._placing_faults(single, raw, *self._category_keys[0], locate).alias(CATEGORY)
        parts = [
            self._placing_faults(canonical, raw, key, own, locate).alias(key.column) for key, own in self._category_keys
        ]
        ids, distinct = number_rows(pl.DataFrame(parts))
        return take(encoded(join_parts(distinct)).to_frame(CATEGORY), ids).to_series()

    def counts(self, raw: pl.DataFrame, locate: Callable[[int], str]) -> pl.DataFrame:
        """The columns of `layout.counts`, as numbers."""
        # Whole-frame calls where they will do: one for each of hundreds of columns holds the GIL for too long.
        first = raw.width - len(self.layout.counts)
        if raw.columns[first:] == self.layout.counts and NATIVE_COUNTS.issuperset(map(type, raw.dtypes[first:])):
            frame = raw.clone()
            for name in raw.columns[:first]:
                frame.drop_in_place(name)
            return frame
        counts = {name: values_of(raw, name) for name in self.layout.counts}
        text = []
        for name, values in counts.items():
            dtype = values.dtype
            if dtype.base_type() in NATIVE_COUNTS:
                continue
            if dtype.is_numeric() or dtype == pl.Null:
                counts[name] = values.cast(
                    pl.Int32 if dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16) else pl.Float64
                )
            elif dtype in (pl.String, pl.Categorical, pl.Enum):
                text.append(name)
            else:
                found = f"{dtype.base_type()} values, not {'counts' if self.layout.noun == 'count' else 'numbers'}"
                raise InputError(f"In {locate(0)}, column {quoted(name)} holds {found}.")
        if text:
            parsed = self._parse(stacked(raw, text), text, locate)
            counts |= {name: parsed.slice(position * raw.height, raw.height) for position, name in enumerate(text)}
        return pl.DataFrame(counts)

    def _parse(self, cells: pl.Series, columns: list[str], locate: Callable[[int], str]) -> pl.Series:
        """Stacked text columns as numbers. Counts repeat, so each spelling is parsed once."""
        ids, distinct = number_rows(cells.to_frame())
        text, noun = numbers.tidy(distinct.to_series()), self.layout.noun

        def refuse(faulty: pl.Series, cause: str) -> None:
            if faulty.any():
                row, column = np.argwhere(faulty.fill_null(False).to_numpy()[ids].reshape(len(columns), -1).T)[0]
                raise InputError(f"In {locate(int(row))}, column {quoted(columns[column])}: the {noun} {cause}.")

        is_marked = text.str.contains("[.,]") & numbers.looks_numeric(text)
        decimal = self._decimal.settle() if is_marked.any() else "."
        if decimal is None:
            refuse(is_marked, "is ambiguous: its mark may be a decimal one, or group thousands. Set --decimal")
        parsed = numbers.parse(text, decimal or ".")
        unread = parsed.is_null() & text.is_not_null()
        if self._commas_group and decimal == ",":  # One mistyped 1,20 must not turn every 1,200 into 1.2.
            unread |= numbers.could_group_by_comma(text)
        refuse(unread & is_marked, "has another decimal mark than the rest. Mend it, or set --decimal")
        remedy = (
            "leave the column out with --ignore" if self.is_wide else "leave it blank" + " for 0" * (noun == "count")
        )
        refuse(unread, f"is not a number. Mend it, or {remedy}")
        return take(parsed.to_frame(), ids).to_series()

    def _refuse_numbers_among_text(self, raw: pl.DataFrame, locate: Callable[[int], str]) -> None:
        for name in self.layout.text:
            if name in raw.columns and not (values := values_of(raw, name)).dtype.is_nested():
                ids, distinct = number_rows(values.to_frame())
                is_number = numbers.looks_numeric(numbers.tidy(distinct.to_series())).fill_null(False)
                if is_number.any():
                    raise InputError(
                        f"In {locate(int(is_number.to_numpy()[ids].argmax()))}, column {quoted(name)} holds a number, "
                        "but its first rows do not. Mend them, or leave the column out with --ignore."
                    )
