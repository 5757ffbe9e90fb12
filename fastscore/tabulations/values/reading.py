"""From the lines of both sides to frames of keys and floats, which are what is exchanged.

A frame of cells has the keys, a column for each breakdown that its side gives, and one of floats for each value and
each margin. A NaN is a blank.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.engine.cells.labels import FEW_LABELS, LabelBooks
from fastscore.engine.progress import SeenTypes
from fastscore.guards.evidence import Extreme
from fastscore.kernels.jit import Floats
from fastscore.runtime.frames import chunked_like, column_of, frame_of, pick, take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Role, Table
from fastscore.tables.columns import numbers
from fastscore.tables.columns.faults import convert_distinct, placing
from fastscore.tables.columns.text import is_textual
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.source import SEARCH_BYTES, Locate
from fastscore.tabulations.values.choosing import without_signs
from fastscore.tabulations.values.sides import OpenedSides

KEY_ROLES: tuple[Role, ...] = ("map", "time", "category")
SIZE = "size"  # How many true records a cell has, if the truth is records.
LARGEST_NUMBER = 1e140  # The squares of a trillion such numbers still have a finite sum.
PROBED_LINES = 100_000


def value_column(position: int) -> str:
    """Return the name under which a frame of cells has a value."""
    return f"value{position}"


def margin_column(position: int) -> str:
    """Return the name under which the release's cells have a value's promised margin."""
    return f"margin{position}"


def breakdown_column(position: int) -> str:
    """Return the name under which a frame of cells has its levels of a breakdown."""
    return f"breakdown{position}"


@dataclass
class Seen:
    """What reading some pieces has shown."""

    key_types: SeenTypes = field(default_factory=SeenTypes)
    extremes: set[Extreme] = field(default_factory=set)

    def merge(self, other: Self) -> None:
        """Take in what other pieces have shown."""
        self.key_types.merge(other.key_types)
        self.extremes |= other.extremes


def probe(sides: OpenedSides) -> list[pl.DataFrame]:
    """Return the keys of each side's first lines. They choose how the cells travel, and never a figure."""
    keys = []
    for table in sides.tables.sides:
        piece = next(table.raw_pieces(SEARCH_BYTES))
        first_lines = piece.read().head(PROBED_LINES)
        keys.append(table.encode(first_lines, piece.locate, table.columns(*KEY_ROLES)).distinct)
    return keys


def books_for(first_keys: list[pl.DataFrame]) -> LabelBooks:
    """Give a book to each key of text that has few values. Lines of numbers alone move far faster."""

    def has_few_texts(key: pl.Series) -> bool:
        return key.dtype == pl.String and key.n_unique() <= min(FEW_LABELS, len(key) // 16)

    names = first_keys[0].columns
    return LabelBooks({name: Codebook() for name in names if all(has_few_texts(keys[name]) for keys in first_keys)})


@dataclass(frozen=True)
class PieceReader:
    """Converts the columns of one piece."""

    table: Table
    raw: pl.DataFrame
    locate: Locate
    seen: Seen

    def numbers(self, way: Derived, *, is_margin: bool = False) -> Floats:
        """Return a column as floats. Only the release may have marks such as * or <10 in place of numbers."""
        column = way.column
        with placing(self.locate):
            stored = way.values_once_each(self.raw)
            floats, marks = column.amounts(stored.cast(pl.Int32) if stored.dtype == pl.Boolean else stored)
            if marks is not None and is_textual(stored.dtype):
                floats, marks = column.amounts(without_signs(stored))
            if marks is not None:
                is_text = marks.is_not_null()
                if self.table.side:
                    is_text &= ~numbers.is_withheld(numbers.tidy(marks))
                if is_text.any():
                    remedy = "Mend it, name its mark with --missing-values, or set --decimal"
                    raise column.fault(f"the value is not a number. {remedy}", is_text)
            least, greatest = float(np.fmin.reduce(floats)), float(np.fmax.reduce(floats))
            if max(-least, greatest) > LARGEST_NUMBER:
                is_huge = pl.Series(abs(floats) > LARGEST_NUMBER)
                raise column.fault(f"the value is infinite, or larger than {LARGEST_NUMBER:.0e}. Mend it", is_huge)
            if is_margin and least < 0:
                raise column.fault("the margin is negative. Name its code with --missing-values", pl.Series(floats < 0))
        if not np.isnan(least):
            self.seen.extremes |= {Extreme(self.table.side, value, column.name) for value in (least, greatest)}
        return floats

    def breakdowns(self, sides: OpenedSides) -> Iterator[pl.Series]:
        """Yield each line's level of each breakdown that this side gives."""
        for position, ways in enumerate(sides.breakdowns.values()):
            if way := ways[self.table.side]:
                with placing(self.locate):
                    ids, levels = convert_distinct(pick(self.raw, list(way.needs)), partial(_levels_of, way))
                yield take(levels, ids).to_series().alias(breakdown_column(position))

    def note_types(self, keys: pl.DataFrame, books: LabelBooks) -> None:
        """Learn what types some keys can be stored as. A book shows that of its own labels in the end."""
        for name in self.table.columns(*KEY_ROLES):
            if name not in books:
                self.seen.key_types.note(keys.get_column(name))

    def check_codes(self, is_fit: pl.Series, nest: tuple[int, ...]) -> None:
        """Refuse the first line whose map code has a length that does not fit the nest."""
        if not is_fit.fill_null(False).all():
            place = self.locate(int((~is_fit.fill_null(False)).arg_true()[0]))
            raise InputError(
                f"In {place}, the length of the code in {quoted(self.table.layout.map[0])} does not fit --nest "
                f"{','.join(map(str, nest))}. If it has lost its leading zeros, write the column as text."
            )


def _levels_of(way: Derived, lines: pl.DataFrame) -> pl.DataFrame:
    return way.text(lines).to_frame()


def cells_of(piece: PieceReader, sides: OpenedSides, books: LabelBooks, nest: tuple[int, ...]) -> pl.DataFrame:
    """Convert a piece whose lines are cells."""
    table = piece.table
    names = table.columns("by", *KEY_ROLES)
    keys = frame_of([books.key_of_lines(table, piece.raw, piece.locate, name) for name in names])
    piece.note_types(keys, books)
    if nest:
        piece.check_codes(keys.get_column(table.columns("map")[0]).str.len_chars().is_in(nest), nest)
    columns = [*keys, *piece.breakdowns(sides)]
    for position, opened in enumerate(sides.values):
        way = opened.release if table.side else opened.truth
        assert way
        columns.append(column_of(value_column(position), piece.numbers(way)))
        if table.side and opened.margin:
            columns.append(column_of(margin_column(position), piece.numbers(opened.margin, is_margin=True)))
    most_chunked = max(columns, key=pl.Series.n_chunks)
    return frame_of([chunked_like(column, most_chunked) for column in columns])
