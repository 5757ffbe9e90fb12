"""One side of a job: its pieces, with canonical keys and numeric counts under the engine's names."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Reading
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import take
from fastscore.runtime.sharing import Shared
from fastscore.tables import numbers
from fastscore.tables.dates import DayOrder, shown_orders
from fastscore.tables.keys import KeyColumnError, KeyConventions, MixedTypesError, Spelling, canonical
from fastscore.tables.layout import Layout
from fastscore.tables.source import (
    MAX_PIECE_CELLS,
    MAX_PIECE_ROWS,
    Locate,
    Piece,
    Request,
    Source,
    stacked,
    values_of,
)
from fastscore.tables.totals import total_line

SIDES = ("truth", "release")
COUNT = "count"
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
    keeps_zeros: Callable[[], bool] = field(default=bool, compare=False, repr=False)  # Whether 1.10 is other than 1.1.


def count_column(position: int) -> str:
    """The engine's name for a wide table's column of counts."""
    return f"n{position}"


class Table(Shared[list[Notice]]):
    """A source, read by its layout.

    A wide piece has the key columns, and then a column for each of `layout.counts`. A long one
    has the key columns, among them the parts of its category, and COUNT; records have no COUNT.
    """

    def __init__(
        self, side: int, source: Source, layout: Layout, keys: Sequence[tuple[Key, str]], reading: Reading
    ) -> None:
        self.side, self.source, self.layout = side, source, layout
        self._lock = threading.Lock()
        self.keys = list(keys)  # Those that it has, each with its own name for it.
        self._orders = {
            own: DayOrder(reading.date_format, partial(source.survey, shown_orders, [own])) for _, own in keys
        }
        self._warnings, self._missing = list(layout.warnings), list(reading.missing_values)
        self._missing_numbers = pl.Series(self._missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        marks = partial(source.survey, numbers.shown_decimal, layout.counts)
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

    @property
    def warnings(self) -> list[Notice]:
        """All that there is to say of it so far."""
        return list(dict.fromkeys([*self.source.warnings, *self._warnings]))

    def warn(self, notice: Notice) -> None:
        """From any thread. Of those with one remedy, the first is enough."""
        with self._lock:
            if not any(own == notice or (own.remedy and own.remedy == notice.remedy) for own in self._warnings):
                self._warnings.append(notice)

    def learnt(self) -> list[Notice]:
        return self._warnings

    def learn(self, learnt: list[Notice]) -> None:
        for notice in learnt:
            self.warn(notice)

    @property
    def has_missing_numbers(self) -> bool:
        """Whether some numbers stand for blanks."""
        return not self._missing_numbers.is_empty()

    def wanted_columns(self, also: Sequence[str] = ()) -> list[str]:
        """Those that `clean` looks at."""
        layout, sample = self.layout, self.source.sample
        watched = [name for name in layout.text if sample[name].dtype in (pl.String, pl.Null)]
        wanted = {*(own for _, own in self.keys), *layout.counts, *watched, *also}
        return [name for name in sample.columns if name in wanted]

    def stored_columns(self, also: Sequence[str] = ()) -> list[str]:
        """Those of its files or its frame that `raw_pieces` reads."""
        return self.source.stored_columns(self.wanted_columns(also))

    def raw_pieces(self, piece_bytes: int, also: Sequence[str] = ()) -> Iterator[Piece]:
        """Pieces under the table's own names, for `clean`."""
        counts, most = frozenset(self.layout.counts), MAX_PIECE_ROWS if self.is_wide else MAX_PIECE_CELLS
        request = Request(self.wanted_columns(also), piece_bytes, counts, most_rows=most)
        return self.source.pieces(request)

    def columns(self, *roles: Role) -> list[str]:
        """The engine's names for its keys of some roles."""
        return [key.column for key, _ in self.keys if key.role in roles]

    def read(self, piece: Piece) -> pl.DataFrame:
        """Read and clean a piece."""
        return self.clean(piece.read(), piece.locate)

    def clean(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Bring rows under the table's own names to the engine's."""
        keys, counts = self.clean_keys(raw, locate), self.counts(raw, locate)
        counts.columns = [count_column(position) if self.is_wide else COUNT for position in range(counts.width)]
        return pl.concat([keys, counts], how="horizontal") if counts.width else keys

    def clean_keys(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """All of `clean` but the counts."""
        keys = pl.DataFrame([self._canonical(values_of(raw, own), key, own, locate) for key, own in self.keys])
        self._refuse_numbers_among_text(raw, locate)
        return keys

    def key_column(self, raw: pl.DataFrame, locate: Locate, column: str) -> pl.Series:
        """One of the keys, by the engine's name for it."""
        key, own = next(pair for pair in self.keys if pair[0].column == column)
        return self._canonical(values_of(raw, own), key, own, locate)

    def encode(self, raw: pl.DataFrame, locate: Locate, columns: list[str]) -> Factorized:
        """Number the lines by some of their keys, and clean each distinct key once.

        Two spellings of one key get two numbers, with equal labels.
        """
        keys = [(key, own) for key, own in self.keys if key.column in columns]
        values = {key.column: values_of(raw, own) for key, own in keys}
        for key, own in keys:
            if values[key.column].dtype.is_nested() or values[key.column].dtype == pl.Object:
                self._canonical(values[key.column], key, own, locate)  # It refuses them.
        ids, distinct = factorize(pl.DataFrame(values))

        def locate_first(number: int) -> str:
            return locate(int((ids == number).argmax()))

        labels = [self._canonical(values_of(distinct, key.column), key, own, locate_first) for key, own in keys]
        return Factorized(ids, pl.DataFrame(labels))

    def _canonical(self, values: pl.Series, key: Key, own: str, locate: Locate) -> pl.Series:
        try:
            found = canonical(
                values,
                key.spelling,
                KeyConventions(partial(self._day_first, own), self._comma_in_keys, key.keeps_zeros),
            )
        except KeyColumnError as fault:
            row = 0 if fault.value is None else values.index_of(fault.value) or 0  # type: ignore[arg-type]
            kind = MixedTypesError if isinstance(fault, MixedTypesError) else InputError
            raise kind(f"In {locate(row)}, column {quoted(own)}: {fault}.") from None
        if key.role != "by" and found.dtype == pl.String and (is_total := found.is_in(_TOTAL_ROWS)).any():
            self.warn(total_line(self.source.label, own, found.filter(is_total)[0]))
        return found.alias(key.column)

    def _day_first(self, own: str) -> bool:
        orders = self._orders[own].settle()
        if len(orders) != 1:
            cause = "some dates put the day first and some the month" if orders else "the dates are ambiguous"
            raise InputError(
                f"In {self.source.label}, column {quoted(own)}: {cause}. 01/02/2019 could be 1 February or "
                "2 January: say which with --date-format %d/%m/%Y or --date-format %m/%d/%Y."
            )
        return next(iter(orders))

    def counts(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """The columns of `layout.counts`, as numbers."""
        found = self._as_numbers(raw, locate)
        if not self.has_missing_numbers or not found.width:
            return found
        columns = (values_of(found, name) for name in found.columns)
        blanked = (own.set(own.cast(pl.Float64).is_in(self._missing_numbers.to_list()), None) for own in columns)
        return pl.DataFrame(dict(zip(found.columns, blanked, strict=True)))

    def _as_numbers(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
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

    def _parse(self, cells: pl.Series, columns: list[str], locate: Locate) -> pl.Series:
        """Stacked text columns as numbers. Those that are not plain repeat, so each spelling is parsed once."""
        if (
            self._decimal.known == "."
            and (plain := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count()
        ):
            return plain
        ids, distinct = factorize(cells.to_frame())
        text, noun = numbers.tidy(distinct.to_series()), self.layout.noun
        text = text.set(text.is_in(self._missing), None)
        if self.side and noun == "count" and (is_withheld := numbers.is_withheld(text)).any():
            text = text.set(is_withheld, None)
            said = f"In {self.source.label}, some counts are suppressed, with marks such as <10 or *."
            self.warn(Notice("withheld-cells", f"{said} They count as blanks, and so as 0."))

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
        refuse(unread, f"is not a number. Mend it, name its mark with --missing-values, or {remedy}")
        return take(parsed.to_frame(), ids).to_series()

    def _refuse_numbers_among_text(self, raw: pl.DataFrame, locate: Locate) -> None:
        for name in self.layout.text:
            if name in raw.columns and (values := values_of(raw, name)).dtype == pl.String:
                ids, distinct = factorize(values.to_frame())
                is_number = numbers.looks_numeric(numbers.tidy(distinct.to_series())).fill_null(False)
                if is_number.any():
                    raise InputError(
                        f"In {locate(int(is_number.to_numpy()[ids].argmax()))}, column {quoted(name)} holds a number, "
                        "but its first rows do not. Mend them, or leave the column out with --ignore."
                    )
