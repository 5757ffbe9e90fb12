"""What `tabulate` and `marginals` share: their options for reading, their groups, and the writing of tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Setting
from fastscore.core.status import Status
from fastscore.core.validation import names
from fastscore.engine import diagnose
from fastscore.engine.cells.groups import as_stored, settle_groups
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.results.gates import as_json
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import KeyValue, StoredKey
from fastscore.runtime.factorizing import Factorized
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Notes
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Key, Table
from fastscore.tables.arranging.variables import Variables, unknown_column
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import SIDES, Locate, Piece, Source, find_column, sentence

_SHARED = ("by", "ignore", "where", "exclude", "lookup", "cut")


class ReadingRequest(NamedTuple):
    """The options that say how both commands read."""

    columns: Columns
    counts: tuple[str, ...]  # What either side may call its column of counts.
    reading: Reading

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "ReadingRequest":
        """From flat keywords."""
        shared = {name: options.get(name) for name in _SHARED}
        return cls(Columns.pick(shared), names(options.get("count")), Reading.pick(options))

    def recorded(self) -> dict[str, Setting]:
        """As a summary holds them."""
        own = {name: value for name, value in self.columns.deciding().items() if name in _SHARED}
        return own | {"count": list(self.counts)}


def open_sides(
    tables: Sequence[TableLike], request: ReadingRequest, site: Site, aliases: Mapping[str, str] | None = None
) -> Inputs:
    """Open both sides, and check that they have the columns that the flags name."""
    columns, _, reading = request
    sources = open_sources(tables, columns, reading, site.workspace, site.opener)
    for source in sources:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to compare.")
    for role, wanted in (("count", request.counts), ("ignore", columns.ignore), ("by", columns.by)):
        for name in wanted:
            if not any(find_column(name, own.sample.columns) for own in sources[role == "by" :]):
                raise unknown_column(name, f"--{role}", sources[1])
    return Inputs(sources, columns, reading, aliases)


def count_of(source: Source, request: ReadingRequest, taken: Sequence[str] = ()) -> str | None:
    """A side's column of counts. Without one, its lines are records."""
    found = (find_column(name, source.sample.columns) for name in request.counts or ["count"])
    skipped = {*taken, *request.columns.ignore, *source.descriptive}
    return next((name for name in found if name is not None and name not in skipped), None)


def as_count(total: float) -> float:
    """A total as a summary shows it: without a fraction, unless it has one."""
    return int(total) if float(total).is_integer() else float(total)


class Reader:
    """Reads both sides on a pool, and learns their groups on the way."""

    def __init__(self, variables: Variables) -> None:
        self.variables, self._group_books = variables, [Codebook() for _ in SIDES]

    def read(
        self,
        task: Callable[[Table, Piece], None],
        books: Sequence[Codebook],
        pool: Pool,
        piece_bytes: int,
        status: Status,
    ) -> None:
        """Show a function the pieces of one side and then the other. It numbers values with the `books`."""

        def tracked(piece: Piece) -> pl.DataFrame:
            frame = piece.read()
            status.count, status.done = status.count + frame.height, status.done + piece.share / len(SIDES)
            return frame

        tables = self.variables.tables

        def stage() -> None:
            pool.run(
                partial(task, table, piece._replace(read=partial(tracked, piece)))
                for table in tables
                for piece in table.raw_pieces(piece_bytes)
            )

        try:
            pool.scanning(stage, {table.side: table.stored_columns() for table in tables}, books)
        except BadCounts:
            raise diagnose.bad_counts(tables, pool) from None

    def encode_in_groups(self, table: Table, raw: pl.DataFrame, locate: Locate, names: Sequence[str]) -> Factorized:
        """Number lines by their `by` keys and some variables, as `Variables.encode` does."""
        found = self.variables.encode(table, raw, locate, names, by=True)
        if by := table.columns("by"):
            self._group_books[table.side].encode(pick(found.distinct, by).unique(), table.side)
        return found

    def groups(self) -> "Groups":
        """Call it once both sides have been read."""
        keys = self.variables.by_keys
        return Groups(settle_groups(self._group_books[0].labels, self._group_books[1].labels, keys), keys)


class Groups(NamedTuple):
    """The releases that `by` splits a table into."""

    labels: pl.DataFrame  # Without any `by`, one row and no columns.
    keys: list[Key]


class Writer:
    """Writes a result's tables, with the `by` columns in front. Any thread may use it."""

    def __init__(
        self, store: PartStore, groups: Groups, kept: Sequence[str], taken: set[str], *, as_text: bool
    ) -> None:
        self._store, self._kept, self.parts, self.as_text = store, kept, Notes[Part](), as_text
        self._taken, self._labels = set(taken), as_stored(groups.labels, as_text=as_text)
        self.keys = [self.stored_key("by", key.name) for key in groups.keys]
        self.by: list[dict[str, KeyValue]] = [
            {key.name: as_json(value) for key, value in zip(groups.keys, line, strict=True)}
            for line in (self._labels.rows() if groups.keys else [])
        ]

    def stored_key(self, role: str, name: str) -> StoredKey:
        """A name that no other column has."""
        stored = name
        while stored in self._taken:
            stored = f"key_{stored}"
        self._taken.add(stored)
        return {"role": role, "name": name, "stored_name": stored}

    def write(self, table: str, group: int, lines: Callable[[], pl.DataFrame]) -> None:
        """The lines are made only if the table is kept."""
        if table in self._kept:
            frame = lines()
            labels = take(self._labels, np.full(frame.height, group))
            front = [own.alias(key["stored_name"]) for own, key in zip(labels, self.keys, strict=False)]
            self.parts.append(self._store.write(table, pl.DataFrame([*front, *frame])))
