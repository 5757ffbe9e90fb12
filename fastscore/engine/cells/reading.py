"""Reading tables into an exchange of cells."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.settings import Columns
from fastscore.core.status import Status
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.groups import in_groups
from fastscore.engine.cells.listing import CODE, MAJOR_ROLES, Axis, with_each_code
from fastscore.engine.plan import is_summed
from fastscore.engine.progress import SeenTypes
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.exchange import Exchange, Keys, Sizes
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.runtime.partial import merge_into
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import SEARCH_BYTES, Piece

PARTITION_BYTES = 64_000_000

Look = Callable[[pl.DataFrame], None]  # It is shown each encoded piece, in any thread.


class EncodedTruth(NamedTuple):
    """A long truth that has been read once, to be scored against many releases. Nothing changes it."""

    encoder: Encoder
    pieces: list[pl.DataFrame]


class CellReader:
    """Holds the cells of some tables, and what reading them has shown."""

    def __init__(
        self, tables: Tables, columns: Columns, workspace: Workspace, status: Status, keys: Keys | None = None
    ) -> None:
        """Prepare to read. `keys` are map and time keys to partition by; else the first lines choose the major axis."""
        self._tables = tables
        self._unread = tables.sides
        self._columns = columns
        self._workspace = workspace
        self._status = status
        self._keys = keys
        self._lock = threading.Lock()
        self._exchange: Exchange | None = None
        self.encoder = Encoder(adapts=keys is None and not any(table.is_wide for table in tables.sides))
        self.groups = [Codebook() for _ in tables.sides]  # Each side's `by` keys.
        # If categories are the major axis, their tables are written as their partitions come. Reading must then find
        # the categories' types, and each side's `by` keys beside its rows' codes.
        self.category_types = SeenTypes()
        self._grouped_rows = [Codebook() for _ in tables.sides]
        self.headers: list[Ids] = []  # For each side, the codes of its wide columns. `encode_headers` fills it.

    def encode_headers(self) -> None:
        """Give the wide tables' columns their codes. Call it once the long tables are read: their spellings win."""
        self.headers = self._tables.encode_headers(self.encoder.codebook)

    @property
    def exchange(self) -> Exchange:
        """The cells, by major key. It is made at its first use, by when the major axis has been chosen."""
        with self._lock:
            if self._exchange is None:
                self._exchange = self._new_exchange(self.encoder.major)
            return self._exchange

    def _new_exchange(self, major: Axis) -> Exchange:
        tables, workspace = self._tables, self._workspace
        major_columns = tables.columns(*MAJOR_ROLES[major])
        if major == "category":
            keys = Keys(major_columns, major_columns)
        else:
            keys = self._keys or Keys(tables.columns("map"), [*tables.sides[0].columns("by"), *major_columns])
        sizes = Sizes(PARTITION_BYTES, workspace.resources.task_bytes // 3)
        return Exchange(workspace, workspace.for_counts, keys, sizes)

    def pieces(self, table: Table, *, ends_stage: bool = True) -> Iterator[Piece]:
        """Yield a table's pieces, whose reading shows in the status. At the end of a stage they shrink."""

        def read(piece: Piece) -> pl.DataFrame:
            frame = piece.read()
            self._status.count += frame.height
            self._status.done += piece.share / len(self._tables.sides)
            return frame

        resources = self._workspace.resources
        piece_bytes = resources.piece_bytes if table.is_wide else resources.task_bytes
        for piece in table.raw_pieces(piece_bytes, threads=resources.threads if ends_stage else 1):
            yield piece._replace(read=partial(read, piece))

    def read(self, pool: Pool, look: Look | None = None) -> None:
        """Read every table to its end."""
        long_tables = [table for table in self._unread if not table.is_wide]
        wide_tables = [table for table in self._unread if table.is_wide]
        if not pool.is_local:
            self.settle_encoding(long_tables)
        books = [self.encoder.codebook, *self.encoder.label_books.values()]
        read_long = partial(self._read_tables, long_tables, pool, look)
        merge_into(self.category_types, pool.scanning(read_long, _stored_columns(long_tables), books))
        self.encode_headers()
        if wide_tables:
            pool.scanning(partial(self._read_tables, wide_tables, pool, look), _stored_columns(wide_tables))

    def encode_truth(self) -> EncodedTruth:
        """Read only the truth, which must be long, and return it for other readers to start from."""
        truth = self._tables.sides[0]
        pieces = (self._encode(truth, piece) for piece in self.pieces(truth))
        return EncodedTruth(self.encoder, [cells for cells in pieces if cells is not None])

    def start_from(self, truth: EncodedTruth) -> None:
        """Take in a truth that another reader has encoded, so that `read` reads only the release."""
        self.encoder = truth.encoder.copy()
        for cells in truth.pieces:
            self._take_in(self._tables.sides[0], cells, self.category_types)
        self._unread = self._tables.sides[1:]

    def settle_encoding(self, long_tables: list[Table]) -> None:
        """Make the choices that tasks on other machines must share."""
        for table in long_tables:
            piece = next(table.raw_pieces(SEARCH_BYTES))
            first_lines = piece.read()
            if not first_lines.height:
                first_lines = table.source.sample
            self.encoder.adapt(table, first_lines, piece.locate, summed=is_summed(table, self._columns))
        self._exchange = self.exchange

    def _read_tables(self, tables: list[Table], pool: Pool, look: Look | None) -> SeenTypes:
        """Run a stage that reads some tables, and return the types that their categories allow."""
        merged = SeenTypes()

        def task(table: Table, piece: Piece) -> SeenTypes:
            cells = self._encode(table, piece)
            category_types = merged.copy()
            if cells is not None:
                if look:
                    look(cells)
                self._take_in(table, cells, category_types)
            return category_types

        pieces = ((table, piece) for table in tables for piece in self.pieces(table, ends_stage=table is tables[-1]))
        tasks = (partial(task, table, piece) for table, piece in pieces)
        return merge_into(merged, pool.stream(tasks))

    def _encode(self, table: Table, piece: Piece) -> pl.DataFrame | None:
        """Read and encode a piece. Return None if it has no lines."""
        raw = piece.read()
        if not raw.height:
            return None
        summed = is_summed(table, self._columns)
        if table.is_wide:
            return self.encoder.encode_rows(table, raw, piece.locate, self.headers[table.side], summed=summed)
        return self.encoder.encode_lines(table, raw, piece.locate, summed=summed)

    def _take_in(self, table: Table, cells: pl.DataFrame, category_types: SeenTypes) -> None:
        """Add an encoded piece to the exchange, and note what has to be known before its cells are paired."""
        by = table.columns("by")
        if by:
            self.groups[table.side].encode(factorize(pick(cells, by)).distinct, table.side)
        if self.encoder.major == "category":
            for name in table.columns("category"):
                book = self.encoder.label_books.get(name)
                labels = cells if book is None else book.labels
                category_types.note(labels.get_column(name))
            if self._columns.by:
                self._grouped_rows[table.side].encode(factorize(with_each_code(cells, by)).distinct, 0)
        self.exchange.add(cells, table.side)

    def rows_by_group(self, groups: pl.DataFrame) -> Floats:
        """Return how many rows each group has. Rows must be the minor axis."""
        if not groups.width:
            return np.array([float(self.encoder.codebook.labels.height)])
        sides = [(in_groups(book.labels, groups), book.labels[CODE].to_numpy()) for book in self._grouped_rows]
        row_counts = np.empty(groups.height)
        for group in range(groups.height):
            only_group = range(group, group + 1)
            in_truth, in_release = (codes[membership.members_of(only_group).lines] for membership, codes in sides)
            row_counts[group] = len(np.union1d(in_truth, in_release))
        return row_counts


def _stored_columns(tables: list[Table]) -> dict[int, list[str]]:
    return {table.side: table.stored_columns() for table in tables}
