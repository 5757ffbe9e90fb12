"""Reading tables into an exchange of cells."""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from fastscore.core.settings import Columns
from fastscore.core.status import Status
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.groups import in_groups
from fastscore.engine.cells.listing import CODE, MAJOR_ROLES, Axis, with_each_code
from fastscore.engine.plan import is_summed
from fastscore.kernels.jit import Floats, Ids
from fastscore.results.key_types import KeyTypes, possible_types
from fastscore.runtime.exchange import Exchange, Keys, Sizes
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Shared
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import SEARCH_BYTES, Piece

PARTITION_BYTES: dict[Axis, int] = {"row": 16_000_000, "category": 12_000_000}


class CellReader(Shared[dict[str, KeyTypes]]):
    """Holds the cells of some tables, and what reading them has shown."""

    def __init__(
        self, tables: Tables, columns: Columns, workspace: Workspace, status: Status, keys: Keys | None = None
    ) -> None:
        """`keys` are map and time keys to partition by. Without them, the first lines choose the major axis."""
        self._tables, self._columns, self._workspace = tables, columns, workspace
        self._status, self._keys = status, keys
        self._lock = threading.Lock()
        self._exchange: Exchange | None = None
        self.encoder = Encoder(adapts=keys is None and not any(table.is_wide for table in tables.sides))
        self.groups = [Codebook() for _ in tables.sides]  # Each side's `by` keys.
        # Tables by category are written as their partitions come, so these must be known beforehand.
        self.category_types: dict[str, KeyTypes] = {}
        self._grouped_rows = [Codebook() for _ in tables.sides]  # Each side's `by` keys beside its rows' codes.

    @cached_property
    def headers(self) -> list[Ids]:
        """The codes of each wide table's columns. Ask once the long tables have been read: their spellings win."""
        return self._tables.encode_headers(self.encoder.codebook)

    @property
    def exchange(self) -> Exchange:
        """The cells, by major key."""
        with self._lock:
            if self._exchange is None:
                self._exchange = self._new_exchange(self.encoder.major)
            return self._exchange

    def _new_exchange(self, major: Axis) -> Exchange:
        tables, workspace, names = self._tables, self._workspace, self._tables.columns(*MAJOR_ROLES[major])
        by_row = self._keys or Keys(tables.columns("map"), [*tables.sides[0].columns("by"), *names])
        sizes = Sizes(PARTITION_BYTES[major], workspace.resources.piece_bytes // 3)
        return Exchange(workspace, workspace.for_counts, by_row if major == "row" else Keys(names, names), sizes)

    def pieces(self, table: Table) -> Iterator[Piece]:
        """A table's pieces, whose reading shows in the status."""

        def read(piece: Piece) -> pl.DataFrame:
            frame = piece.read()
            self._status.count += frame.height
            self._status.done += piece.share / len(self._tables.sides)
            return frame

        for piece in table.raw_pieces(self._workspace.resources.piece_bytes):
            yield piece._replace(read=partial(read, piece))

    def read(self, pool: Pool, look: Callable[[pl.DataFrame], None] = lambda _: None) -> None:
        """Read every table to its end. `look` is shown each piece, encoded."""

        def stage(tables: list[tuple[Table, Ids | None]]) -> None:
            pool.run(
                partial(self._read_piece, table, piece, codes, look)
                for table, codes in tables
                for piece in self.pieces(table)
            )

        long, wide = ([table for table in self._tables.sides if table.is_wide == is_wide] for is_wide in (False, True))
        if not pool.is_local:
            self.settle_encoding(long)
        books = [self.encoder.codebook, *self.encoder.label_books.values()]
        pool.scanning(partial(stage, [(own, None) for own in long]), _columns_of(long), books)
        pool.scanning(partial(stage, [(own, self.headers[own.side]) for own in wide]), _columns_of(wide))

    def settle_encoding(self, long: list[Table]) -> None:
        """Make the choices that tasks on other machines must share."""
        for table in long:
            piece = next(table.raw_pieces(SEARCH_BYTES))
            first = raw if (raw := piece.read()).height else table.source.sample
            self.encoder.adapt(table, first, piece.locate, summed=is_summed(table, self._columns))
        self._exchange = self.exchange

    def learnt(self) -> dict[str, KeyTypes]:
        return self.category_types

    def learn(self, learnt: dict[str, KeyTypes]) -> None:
        with self._lock:
            for name, found in learnt.items():
                self.category_types[name] = self.category_types.get(name, KeyTypes.ANY) & found

    def _read_piece(self, table: Table, piece: Piece, codes: Ids | None, look: Callable[[pl.DataFrame], None]) -> None:
        raw, summed = piece.read(), is_summed(table, self._columns)
        if not raw.height:
            return
        if codes is None:
            cells = self.encoder.encode_lines(table, raw, piece.locate, summed=summed)
        else:
            cells = self.encoder.encode_rows(table, raw, piece.locate, codes, summed=summed)
        del raw
        if by := table.columns("by"):
            self.groups[table.side].encode(factorize(pick(cells, by)).distinct, table.side)
        if self.encoder.major == "category":
            self._note_extent(table, cells)
        look(cells)
        self.exchange.add(cells, table.side)

    def _note_extent(self, table: Table, cells: pl.DataFrame) -> None:
        for name in table.columns("category"):
            book = self.encoder.label_books.get(name)
            labels = book.labels.to_series() if book else cells.get_column(name)
            self.learn({name: possible_types(labels, self.category_types.get(name, KeyTypes.ANY))})
        if self._columns.by:
            lines = with_each_code(cells, table.columns("by"))
            self._grouped_rows[table.side].encode(factorize(lines).distinct, 0)

    def rows_by_group(self, groups: pl.DataFrame) -> Floats:
        """How many rows each group has, if rows are the minor axis."""
        if not groups.width:
            return np.array([float(self.encoder.codebook.labels.height)])
        sides = [(in_groups(own.labels, groups), own.labels[CODE].to_numpy()) for own in self._grouped_rows]
        found = ([codes[lines.lines_of(range(at, at + 1))[0]] for lines, codes in sides] for at in range(groups.height))
        return np.array([len(np.union1d(*own)) for own in found], float)


def _columns_of(tables: list[Table]) -> dict[int, list[str]]:
    return {table.side: table.stored_columns() for table in tables}
