"""Both sides' records, read once and held as numbers: a code for each level, or the value of a continuous column."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats, Words
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.runtime.factorizing import row_hashes, sort_by_id
from fastscore.runtime.frames import pick, take
from fastscore.runtime.holding import Chunk, Holding
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Collected
from fastscore.tables.codebook import Codebook
from fastscore.tables.derived import Derivations, Derived
from fastscore.tables.layout import is_index, quotable_names
from fastscore.tables.source import SEARCH_BYTES, Piece, Source, find_column, values_of
from fastscore.tables.source import Request as PieceRequest
from fastscore.tables.table import Table
from fastscore.tabulations.marginals.design import Design
from fastscore.tabulations.marginals.values import as_numbers
from fastscore.tabulations.reading import Request, Variables, count_of, unknown_column

Value = TypeVar("Value")
WEIGHT = "weight"
MANY_VALUES = 300  # In a sample. A numeric column with more is held as its values, and any other as codes.
NEARLY_UNIQUE, LEAST_IDENTIFIED = 0.9, 20
SKETCHED_HASHES = 4096


@dataclass
class Column:
    """One variable of the records."""

    parts: tuple[str, ...]  # Several only for a map of several columns.
    is_categorical: bool  # By the user's word.
    is_continuous: bool = False
    are_moments: bool = False  # Whether its continuous values are seconds since 1970.
    levels: Codebook = field(default_factory=Codebook)

    @property
    def name(self) -> str:
        """As `by_marginal` has it."""
        return ",".join(self.parts)


class Group(NamedTuple):
    """Both sides' records of one group. A frame of them has a column for each variable, and WEIGHT if they have one."""

    held: Holding
    labels: list[Hashable]  # Each side's, there.
    lines: list[int]  # Of each side.
    truth_has_weights: bool
    pool: Pool

    def each(self, task: Callable[[int, pl.DataFrame], Value], *, in_parallel: bool = True) -> list[Value]:
        """A function's value on each frame, which it is given with its side."""
        return [value for part in self.parts(partial(self.stream, task, in_parallel=in_parallel)) for value in part]

    def parts(self, stage: Callable[[], Value]) -> list[Value]:
        """The values of a stage that calls `stream`."""
        return self.pool.reducing(stage, self.held)

    def stream(self, task: Callable[[int, pl.DataFrame], Value], *, in_parallel: bool = True) -> list[Value]:
        """As `each`, of the frames that are in this process."""
        chunks = ((side, chunk) for side, label in enumerate(self.labels) for chunk in self.held.chunks.get(label, ()))
        return list(self.pool.stream((partial(_on_frame, task, *own) for own in chunks), None if in_parallel else 0))


def weights_of(frame: pl.DataFrame) -> Floats | None:
    """None where each line is one record."""
    return frame.get_column(WEIGHT).to_numpy() if WEIGHT in frame.columns else None


class NotAllNumbersError(Exception):
    """A column whose first values are numbers has other ones later."""


class Records:
    """Chooses the columns, and then reads them."""

    def __init__(self, sources: list[Source], ways: Derivations, design: Design, request: Request, site: Site) -> None:
        self._sources, self._ways, self._request = sources, ways, request
        self._workspace, self._pool = site.workspace, site.pool
        self.warnings: list[Notice] = []
        self.columns = self._choose_columns(design)
        self.map_column = next((at for at, own in enumerate(self.columns) if own.parts == self._map), None)

    def _spelt(self, name: str, role: str) -> str:
        for source in self._sources:
            if not self._ways.resolve(name, source.sample.columns):
                raise unknown_column(name, role, source, self._ways.added_columns)
        return find_column(name, self._sources[0].sample.columns) or name

    def _choose_columns(self, design: Design) -> list[Column]:
        request, (truth, _) = self._request, self._sources
        self._map = tuple(self._spelt(name, "--map") for name in design.map_keys)
        named = [self._spelt(name, "--columns") for name in design.columns]
        categorical = {self._spelt(name, "--categorical") for name in design.categorical} | set(self._map)
        skipped = [*request.columns.by, *request.columns.ignore]
        ours, theirs = (
            [
                name
                for name, dtype in source.sample.schema.items()
                if not (find_column(name, skipped) or name == count_of(source, request) or is_index(name, source))
                and not (dtype.is_nested() or dtype in (pl.Binary, pl.Object))
            ]
            for source in self._sources
        )
        shared = [name for name in ours if find_column(name, theirs) is not None]
        alone = [
            name
            for own, other in ((ours, theirs), (theirs, ours))
            for name in quotable_names(own)
            if not find_column(name, other)
        ]
        if not (named or shared or self._map):
            raise InputError(
                f"The truth and the release have no column in common. They have {first_few(alone) or 'no header'}."
            )
        if alone and not named:
            self.warnings.append(
                Notice("one-sided-columns", f"Columns that only one table has were skipped: {first_few(alone)}.")
            )
        wanted = list(dict.fromkeys([*(named or shared), *self._map]))
        wanted = sorted(wanted, key=[*truth.sample.columns, *wanted].index)
        if identifiers := [
            name for name in wanted if name in shared and name not in categorical and self._is_identifier(name)
        ]:
            text = f"Nearly every record has its own {first_few(identifiers)}, so that was skipped as an identifier."
            self.warnings.append(Notice("identifier", text))
        parts = dict.fromkeys(self._map if name in self._map else (name,) for name in wanted if name not in identifiers)
        if not parts:
            raise InputError(
                f"The tables share only identifiers: {first_few(identifiers)}. Keep one with --categorical."
            )
        return [self._column(own, own[0] in categorical) for own in parts]

    def _column(self, parts: tuple[str, ...], is_categorical: bool) -> Column:
        stored = [(own.sample, find_column(parts[0], own.sample.columns)) for own in self._sources]
        found = [as_numbers(values_of(sample, name)) if name is not None else None for sample, name in stored]
        if is_categorical or found[0] is None or found[1] is None or found[0][1] != found[1][1]:
            return Column(parts, is_categorical)
        return Column(parts, is_categorical, len(np.unique(found[0][0])) > MANY_VALUES, found[0][1])

    def _is_identifier(self, name: str) -> bool:
        """A sample cannot tell one from a column of 100,000 levels, so the least hashes of all its values decide."""
        truth = self._sources[0]
        sample = values_of(truth.sample, name).drop_nulls()
        if len(sample) <= LEAST_IDENTIFIED or sample.n_unique() < NEARLY_UNIQUE * len(sample) or as_numbers(sample):
            return False
        parts = truth.in_parts(partial(_least_hashes, truth, name), [name])
        least = np.unique(np.concatenate([own for own, _ in parts]))[:SKETCHED_HASHES]
        lines = sum(own for _, own in parts)
        distinct = len(least) if len(least) < SKETCHED_HASHES else SKETCHED_HASHES * 2.0**64 / float(least[-1])
        return distinct >= NEARLY_UNIQUE * lines

    def read(self, status: Status) -> None:
        """Read both tables to their ends."""
        while True:
            try:
                return self._read_once(status)
            except NotAllNumbersError as fault:
                self._pool.settle()
                self.columns[fault.args[0]].is_continuous = False

    def _read_once(self, status: Status) -> None:
        coded = [part for column in self.columns if not column.is_continuous for part in column.parts]
        self.variables = Variables(
            self._sources, [self._resolved(source, coded) for source in self._sources], self._request
        )
        self._held = Holding(self._workspace, self._workspace.for_counts)  # By side and its own `by` keys.
        self._sizes = Collected[tuple[Hashable, int]]()
        self._stored = [
            [find_column(column.parts[0], own.sample.columns) or "" for column in self.columns] for own in self._sources
        ]
        also = [
            [name for name, column in zip(own, self.columns, strict=True) if column.is_continuous]
            for own in self._stored
        ]
        books, piece_bytes = [column.levels for column in self.columns], self._workspace.resources.piece_bytes // 2
        self.variables.read(self._read_piece, books, self._pool, piece_bytes, status, also)

    def _resolved(self, source: Source, names: Sequence[str]) -> dict[str, Derived]:
        """A column of numbers is cut later, so that its values can be compared too."""
        return {name: way for name in names if (way := self._ways.uncut(name, source.sample.columns))}

    def _read_piece(self, table: Table, piece: Piece) -> None:
        raw, columns = piece.read(), {}
        if not raw.height:
            return
        for at, column in enumerate(self.columns):
            if column.is_continuous:
                if not (found := as_numbers(values_of(raw, self._stored[table.side][at]))):
                    raise NotAllNumbersError(at)
                columns[str(at)] = pl.Series(found[0])
            else:
                ids, labels = self.variables.encode(table, raw, piece.locate, column.parts)
                look_up(codes := column.levels.encode(labels, table.side), ids, ids)
                columns[str(at)] = pl.Series(ids.astype(np.uint8) if codes.max() < 256 else ids)
        if table.layout.counts:
            weights = np.nan_to_num(
                table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy(), posinf=np.inf
            )
            if abs(weights).max() >= MAX_TOTAL or (weights.min() < 0 and not table.side):
                raise BadCounts
            if weights.min() < 0:
                table.warn(
                    Notice(
                        "clipped-cells",
                        f"In {table.source.label}, negative counts of {quoted(table.layout.counts[0])} were taken "
                        "as 0.",
                    )
                )
            columns[WEIGHT] = pl.Series(weights.clip(0))
        ids, groups = self.variables.encode(table, raw, piece.locate, (), by=True)
        frame, by = pl.DataFrame(columns), pick(groups, table.columns("by"))
        starts, order = sort_by_id(ids, by.height) if by.height > 1 else (None, None)
        for at in range(by.height):
            own = frame if starts is None or order is None else take(frame, order[starts[at] : starts[at + 1]])
            self._held.add(own, label := (table.side, *(by.row(at) if by.width else ())))
            self._sizes.append((label, own.height))

    def group(self, keys: dict[str, object]) -> Group:
        """The records with these `by` keys."""
        sides = self.variables.tables.sides
        labels: list[Hashable] = [(table.side, *map(keys.get, table.columns("by"))) for table in sides]
        lines = [sum(rows for label, rows in self._sizes if label == own) for own in labels]
        return Group(self._held, labels, lines, bool(sides[0].layout.counts), self._pool)


def _on_frame(task: Callable[[int, pl.DataFrame], Value], side: int, chunk: Chunk) -> Value:
    return task(side, chunk.frame())


def _least_hashes(source: Source, name: str) -> tuple[Words, int]:
    """Of a column's values, and how many lines have one."""
    least, lines = np.empty(0, np.uint64), 0
    for piece in source.pieces(PieceRequest([name], SEARCH_BYTES)):
        hashes = row_hashes(values_of(piece.read(), name).drop_nulls().cast(pl.String).to_frame())
        low = hashes[hashes < least[-1]] if len(least) == SKETCHED_HASHES else hashes
        least, lines = np.union1d(least, low)[:SKETCHED_HASHES], lines + len(hashes)
    return least, lines
