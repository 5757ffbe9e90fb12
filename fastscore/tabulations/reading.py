"""Reading both sides piece by piece, and learning on the way which groups `by` splits them into."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.cells.groups import settle_groups, unknown_groups
from fastscore.engine.faults import BadCounts
from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import pick
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Key, Table
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.source import RELEASE, Locate, Piece

Value = TypeVar("Value")


class Groups(NamedTuple):
    """The releases that `by` splits a table into."""

    labels: pl.DataFrame  # Without any `by`, one row and no columns.
    keys: list[Key]


class PairReader:
    """Reads both sides on a pool, and learns their groups on the way."""

    def __init__(self, tables: Sequence[Table], keys: Sequence[Key], also: Sequence[Sequence[str]] = ()) -> None:
        """`also` has the columns that each side reads beside those of its layout."""
        self._tables = tables
        self._by_keys = [key for key in keys if key.role == "by"]
        self._also = also or [() for _ in tables]
        self._group_books = [Codebook() for _ in tables]

    def scan(self, stage: Callable[[], Value], books: Sequence[Codebook], pool: Pool) -> list[Value]:
        """Run a stage that does the `tasks`, and that numbers values with the `books`."""
        columns = {table.side: table.stored_columns(self._also[table.side]) for table in self._tables}
        try:
            return pool.scanning(stage, columns, books)
        except BadCounts:
            raise diagnose.bad_counts(self._tables, pool) from None

    def tasks(
        self, read_piece: Callable[[Table, Piece], Value], piece_bytes: int, status: Status, threads: int = 1
    ) -> Iterator[Callable[[], Value]]:
        """Yield a task that calls a function for each piece of the truth, and then for those of the other tables.

        The last table's last pieces are smaller, so that the `threads` end together.
        """
        for table in self._tables:
            sharing_threads = threads if table is self._tables[-1] else 1
            for piece in table.raw_pieces(piece_bytes, self._also[table.side], sharing_threads):
                read = partial(_read_with_progress, piece, status, len(self._tables))
                yield partial(read_piece, table, piece._replace(read=read))

    def note_groups(self, table: Table, keys: pl.DataFrame) -> None:
        """Learn the groups of some lines, from a frame that has their `by` keys."""
        if by_columns := table.columns("by"):
            self._group_books[table.side].encode(factorize(pick(keys, by_columns)).distinct, table.side)

    def groups(self) -> Groups:
        """Return the groups, once both sides have been read."""
        in_truth, in_release, *in_holdouts = (book.labels for book in self._group_books)
        for in_holdout in in_holdouts:
            if unknown_groups(in_truth, in_holdout).height:  # It is real, and so is not quoted.
                raise InputError("The holdout has a group (--by) that the truth does not. Mend or remove it.")
        return Groups(settle_groups(in_truth, in_release, self._tables[RELEASE]), self._by_keys)


class SidesReader(PairReader):
    """A reader of the variables that a command names."""

    def __init__(self, variables: Variables) -> None:
        super().__init__(variables.tables, variables.by_keys)
        self.variables = variables

    def encode_in_groups(self, table: Table, raw: pl.DataFrame, locate: Locate, names: Sequence[str]) -> Factorized:
        """Number lines by their `by` keys and some variables, as `Variables.encode` does."""
        encoded = self.variables.encode(table, raw, locate, names, by=True)
        self.note_groups(table, encoded.distinct)
        return encoded


def read_weights(table: Table, raw: pl.DataFrame, locate: Locate, warnings: list[Notice]) -> Floats:
    """Return each line's count, with 0 for a blank. A negative one of the release is 0 too, and adds a warning."""
    counts = table.counts(raw, locate).to_series().alias("").cast(pl.Float64).to_numpy()
    weights = np.nan_to_num(counts, posinf=np.inf)
    has_negatives = weights.min() < 0
    if abs(weights).max() >= MAX_TOTAL or (has_negatives and table.side != RELEASE):
        raise BadCounts
    if has_negatives:
        text = f"In {table.source.label}, negative counts of {quoted(table.layout.counts[0])} were taken as 0."
        warnings.append(Notice("clipped-cells", text))
    return np.asarray(weights.clip(0))


def _read_with_progress(piece: Piece, status: Status, tables: int) -> pl.DataFrame:
    frame = piece.read()
    status.count += frame.height
    status.done += piece.share / tables
    return frame
