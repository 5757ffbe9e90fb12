"""One side of a job: its pieces, with canonical keys and numeric counts under the engine's names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple, cast

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Reading
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import frame_of
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.counts import CountReader
from fastscore.tables.arranging.layout import Layout
from fastscore.tables.columns import numbers
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.faults import convert_distinct, placing
from fastscore.tables.columns.remembering import Conversions
from fastscore.tables.columns.text import ShortTexts
from fastscore.tables.formats.opening import open_source
from fastscore.tables.source import (
    MAX_PIECE_CELLS,
    MAX_PIECE_ROWS,
    TABLE_NAMES,
    Locate,
    OpenOptions,
    Piece,
    PieceRequest,
    Source,
    values_of,
)

COUNT = "count"
_TOTAL_LABELS = ShortTexts(
    ["total", "Total", "TOTAL", "totals", "Totals", "TOTALS", "grand total", "Grand Total", "GRAND TOTAL"]
)

Role = Literal["by", "map", "time", "category"]


@dataclass(frozen=True)
class Key:
    """A key column of the job."""

    role: Role
    name: str  # As the user gave it.
    column: str  # The engine's name for it, such as map0, which nothing can clash with.
    dtype: pl.DataType  # The type in which the engine holds it.
    unit: str | None = None  # What its dates are cut to.


class TableKey(NamedTuple):
    """A key as one table has it."""

    key: Key
    stored_name: str
    column: Column


def count_column(position: int) -> str:
    """Return the engine's name for a wide table's column of counts."""
    return f"n{position}"


class Table:
    """A source, read by its layout.

    A wide piece has the key columns, and then a column for each of `layout.counts`. A long one
    has the key columns, among them the parts of its category, and COUNT; records have no COUNT.
    """

    def __init__(self, side: int, source: Source, layout: Layout, keys: Sequence[TableKey], reading: Reading) -> None:
        self.side = side
        self.source = source
        self.layout = layout
        self.keys = list(keys)  # Those of the job's keys that this table has.
        self._counts = CountReader(source, layout, reading, is_release=side == 1)
        self._conversions = Conversions()
        # Evidence for the guards, which grows as the table is read.
        self.named_totals = Notes[tuple[str, str]]()  # A column, and a label such as Total in it.
        self.extreme_counts = Notes[float]()  # The least and the greatest of some of its counts.

    @property
    def name(self) -> str:
        """The name of the side: 'truth', 'release' or 'holdout'."""
        return TABLE_NAMES[self.side]

    @property
    def is_wide(self) -> bool:
        """Whether the table has a column for each category."""
        return self.layout.kind == "wide"

    @property
    def warnings(self) -> list[Notice]:
        """The warnings about what was skipped or mended in reading the table."""
        return [*self.source.warnings, *self.layout.warnings, *self._counts.warnings]

    def with_frame(self, frame: pl.DataFrame, reading: Reading, workspace: Workspace) -> "Table":
        """Return a table that reads a frame by this one's layout and keys. The frame has its columns and types."""
        source = open_source(frame, OpenOptions(self.name, reading), workspace)
        return Table(self.side, source, self.layout, self.keys, reading)

    def wanted_columns(self, also: Sequence[str] = ()) -> list[str]:
        """Return the columns that the layout needs, and those in `also`, in the source's order."""
        sample = self.source.sample
        # Skipped text is read too, in order to refuse a number further down in it.
        watched = [name for name in self.layout.text if sample[name].dtype in (pl.String, pl.Null)]
        wanted = {*self.layout.keys, *self.layout.counts, *watched, *also}
        return [name for name in sample.columns if name in wanted]

    def stored_columns(self, also: Sequence[str] = ()) -> list[str]:
        """Return the columns of the table's files or frame that `raw_pieces` reads."""
        return self.source.stored_columns(self.wanted_columns(also))

    def raw_pieces(self, piece_bytes: int, also: Sequence[str] = (), threads: int = 1) -> Iterator[Piece]:
        """Return the pieces with their columns under the table's own names, as `clean` takes them."""
        request = PieceRequest(
            self.wanted_columns(also),
            piece_bytes,
            numbers=frozenset(self.layout.counts),
            most_rows=MAX_PIECE_ROWS if self.is_wide else MAX_PIECE_CELLS,
            threads=threads,
        )
        return self.source.pieces(request)

    def columns(self, *roles: Role) -> list[str]:
        """Return the engine's names for the table's keys of some roles."""
        return [table_key.key.column for table_key in self.keys if table_key.key.role in roles]

    def candidate_keys(self) -> pl.DataFrame:
        """Return the `by` keys of the candidates that its path names, whether or not they have any lines."""
        candidates = self.source.candidates
        keys = [key for key in self.keys if key.key.role == "by" and key.stored_name in candidates]
        return pl.DataFrame([self._canonical(values_of(candidates, key.stored_name), key) for key in keys])

    def read(self, piece: Piece) -> pl.DataFrame:
        """Read and clean a piece."""
        return self.clean(piece.read(), piece.locate)

    def clean(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Turn rows as they were read into canonical keys and numeric counts, under the engine's names."""
        keys = self.clean_keys(raw, locate)
        counts = self.counts(raw, locate)
        if not counts.width:
            return keys
        counts.columns = self._count_columns
        for position, key in enumerate(keys):  # `hstack` would make an object for each of hundreds of columns.
            counts.insert_column(position, key)
        return counts

    @cached_property
    def _count_columns(self) -> list[str]:
        return list(map(count_column, range(len(self.layout.counts)))) if self.is_wide else [COUNT]

    def clean_keys(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Do all that `clean` does, but for the counts."""
        keys = pl.DataFrame([self.key_column(raw, locate, table_key.key.column) for table_key in self.keys])
        self._refuse_numbers_among_text(raw, locate)
        return keys

    def key_column(self, raw: pl.DataFrame, locate: Locate, column: str) -> pl.Series:
        """Return the canonical values of one key. `column` is the engine's name for it."""
        table_key = next(table_key for table_key in self.keys if table_key.key.column == column)
        with placing(locate):
            return self._canonical(values_of(raw, table_key.stored_name), table_key)

    def encode(self, raw: pl.DataFrame, locate: Locate, columns: list[str]) -> Factorized:
        """Number the lines by some of their keys, and clean each distinct key once.

        Two spellings of one key get two numbers, with equal labels.
        """
        keys = {table_key.key.column: table_key for table_key in self.keys if table_key.key.column in columns}

        def clean(distinct: pl.DataFrame) -> pl.DataFrame:
            return frame_of([self._canonical(values_of(distinct, name), key) for name, key in keys.items()])

        stored = frame_of([raw.get_column(key.stored_name).alias(name) for name, key in keys.items()])
        with placing(locate):
            return convert_distinct(stored, partial(self._conversions.apply, clean))

    def _canonical(self, values: pl.Series, table_key: TableKey) -> pl.Series:
        key, stored_name, column = table_key
        canonical = column.keys(values, key.dtype, key.unit)
        if key.role != "by":
            self.note_totals(stored_name, canonical)
        return canonical.alias(key.column)

    def note_totals(self, column: str, labels: pl.Series) -> None:
        """Note a label such as Total among some of a column's."""
        if labels.dtype == pl.String and (total := _TOTAL_LABELS.first_in(labels)):
            self.named_totals.append((column, total))

    @cached_property
    def sample_counts(self) -> pl.DataFrame:
        """The counts of the first lines, which several guards look at."""
        return self.counts(self.source.sample, lambda _: self.source.label)

    def counts(self, raw: pl.DataFrame, locate: Locate) -> pl.DataFrame:
        """Return the columns of `layout.counts`, as numbers."""
        counts = self._counts.read(raw, locate)
        if counts.width == 1:  # The kernel that scores wide tables finds their extremes on its way.
            values = counts.to_series().alias("")
            extremes = (values.min(), values.max())
            self.extreme_counts += [float(cast(float, count)) for count in extremes if count is not None]
        return counts

    def _refuse_numbers_among_text(self, raw: pl.DataFrame, locate: Locate) -> None:
        """Refuse a number in a column that was skipped because its first rows have none."""
        for name in self.layout.text:
            if name not in raw.columns:
                continue
            values = values_of(raw, name)
            if values.dtype != pl.String:
                continue
            ids, distinct = factorize(values.to_frame())
            is_number = numbers.looks_numeric(numbers.tidy(distinct.to_series())).fill_null(False)
            if is_number.any():
                row = int(is_number.to_numpy()[ids].argmax())
                raise InputError(
                    f"In {locate(row)}, column {quoted(name)} holds a number, "
                    "but its first rows do not. Mend them, or leave the column out with --ignore."
                )
