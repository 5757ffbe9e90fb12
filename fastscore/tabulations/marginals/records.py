"""Both sides' records, read once and held as numbers: a code for each level, or the value of a continuous column."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.runtime.factorizing import row_hashes, sort_by_id
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import RowReader, Workspace
from fastscore.tables.codebook import Codebook
from fastscore.tables.derived import Derivations, Derived
from fastscore.tables.layout import is_index, quotable_names
from fastscore.tables.source import SEARCH_BYTES, Piece, Source, find_column, values_of
from fastscore.tables.source import Request as PieceRequest
from fastscore.tables.table import Table
from fastscore.tabulations.marginals.design import Design
from fastscore.tabulations.marginals.values import as_numbers
from fastscore.tabulations.reading import Request, Variables, count_of, unknown_column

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


class Chunk(NamedTuple):
    """Some records of one group. Its frame has a column for each variable and, if lines have weights, WEIGHT."""

    read: RowReader
    rows: int

    def frame(self) -> pl.DataFrame:
        """All of them."""
        return self.read(0, self.rows)


def weights_of(frame: pl.DataFrame) -> Floats | None:
    """None where each line is one record."""
    return frame.get_column(WEIGHT).to_numpy() if WEIGHT in frame.columns else None


class NotAllNumbersError(Exception):
    """A column whose first values are numbers has other ones later."""


class Records:
    """Chooses the columns, and then reads them."""

    def __init__(
        self, sources: list[Source], ways: Derivations, design: Design, request: Request, workspace: Workspace
    ) -> None:
        self._sources, self._ways, self._request, self._workspace = sources, ways, request, workspace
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
        least, lines = np.empty(0, np.uint64), 0
        for piece in truth.pieces(PieceRequest([name], SEARCH_BYTES)):
            hashes = row_hashes(values_of(piece.read(), name).drop_nulls().cast(pl.String).to_frame())
            lines += len(hashes)
            least = np.union1d(least, hashes[hashes < least[-1]] if len(least) == SKETCHED_HASHES else hashes)[
                :SKETCHED_HASHES
            ]
        distinct = len(least) if len(least) < SKETCHED_HASHES else SKETCHED_HASHES * 2.0**64 / float(least[-1])
        return distinct >= NEARLY_UNIQUE * lines

    def read(self, pool: Pool, status: Status) -> None:
        """Read both tables to their ends."""
        while True:
            try:
                return self._read_once(pool, status)
            except NotAllNumbersError as fault:
                pool.settle()
                self.columns[fault.args[0]].is_continuous = False

    def _read_once(self, pool: Pool, status: Status) -> None:
        coded = [part for column in self.columns if not column.is_continuous for part in column.parts]
        self.variables = Variables(
            self._sources, [self._resolved(source, coded) for source in self._sources], self._request
        )
        self._chunks: dict[tuple[object, ...], list[Chunk]] = defaultdict(list)  # By side and its own `by` keys.
        self._stored = [
            [find_column(column.parts[0], own.sample.columns) or "" for column in self.columns] for own in self._sources
        ]
        also = [
            [name for name, column in zip(own, self.columns, strict=True) if column.is_continuous]
            for own in self._stored
        ]
        pieces = self.variables.pieces(self._workspace.resources.piece_bytes // 2, status, also)
        pool.run(partial(self._read_piece, *own) for own in pieces)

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
                raise diagnose.bad_counts(self.variables.tables)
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
            chunk = Chunk(self._workspace.hold(own, self._workspace.for_counts), own.height)
            self._chunks[table.side, *(by.row(at) if by.width else ())].append(chunk)

    def chunks(self, group: dict[str, object]) -> list[list[Chunk]]:
        """Each side's records in the group with these `by` keys."""
        return [self._chunks[table.side, *map(group.get, table.columns("by"))] for table in self.variables.tables.sides]


def each_chunk(
    sides: Sequence[Sequence[Chunk]], task: Callable[[int, pl.DataFrame], object]
) -> Iterator[Callable[[], object]]:
    """A task for each chunk, which is given its side and its frame."""
    return (partial(_on_frame, task, side, chunk) for side, chunks in enumerate(sides) for chunk in chunks)


def _on_frame(task: Callable[[int, pl.DataFrame], object], side: int, chunk: Chunk) -> object:
    return task(side, chunk.frame())
