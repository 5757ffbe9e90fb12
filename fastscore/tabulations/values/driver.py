"""The stages of `values`, in order. The pool runs each on threads, or on a cluster."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from fastscore.core.status import Status
from fastscore.engine.cells.labels import LabelBooks
from fastscore.engine.placement import Site
from fastscore.engine.plan import GROUP
from fastscore.runtime.allocation import zeros
from fastscore.runtime.exchange import Exchange, Keys, PartitionReader, Sizes, only_side
from fastscore.runtime.frames import column_of
from fastscore.runtime.holding import Chunk, Holding
from fastscore.runtime.partial import merge_into
from fastscore.runtime.quantiles import quantiles
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import Piece
from fastscore.tabulations.reading import Groups, PairReader
from fastscore.tabulations.values import nests, tops
from fastscore.tabulations.values.comparing import ABSOLUTE, FITS, RELATIVE, BatchComparer, Comparison, Destinations
from fastscore.tabulations.values.pairing import Pairer
from fastscore.tabulations.values.parts import POSITION, PartFinisher, PartOfCells, parts_of
from fastscore.tabulations.values.reading import KEY_ROLES, PieceReader, Seen, books_for, cells_of, probe
from fastscore.tabulations.values.records import RecordReducer
from fastscore.tabulations.values.request import ValuesRequest
from fastscore.tabulations.values.sides import OpenedSides
from fastscore.tabulations.values.state import ValuesState
from fastscore.tabulations.values.writing import TaskWriter
from fastscore.tabulations.writing import GroupWriter

PARTITION_BYTES = 24_000_000
_ONLY_SERIES = "series"  # A constant key, where only times tell the cells apart.
# The measures that are quantiles of each kind of number, with their shares.
QUANTILES = {
    ABSOLUTE: {"median_abs_error": 0.5, "p95_abs_error": 0.95},
    RELATIVE: {"median_relative_error": 0.5, "p95_relative_error": 0.95},
    FITS: {"r2_median": 0.5},
}

Step = Callable[[pl.DataFrame, ValuesState, TaskWriter], None]  # It finishes a partition of an exchange.


class ValuesDriver:
    """Runs one job. No stage refers to it."""

    def __init__(self, request: ValuesRequest, sides: OpenedSides, site: Site, status: Status) -> None:
        self._request = request
        self._sides = sides
        self._site = site
        self._status = status
        self._parts = parts_of(sides, has_nest=bool(request.design.nest))
        first_keys = probe(sides)
        # Books would cost a cluster a second reading, and the codes of a nest have to stay text.
        self.books = books_for(first_keys) if site.pool.is_local and not request.design.nest else LabelBooks()
        # A series must stay in one partition. So does each level of the part that has most, if that is not too large.
        lasting_parts = [part for part in self._parts if part.name in ("map", "category")]
        self._major = max(lasting_parts, key=lambda part: first_keys[0].n_unique(part.columns), default=None)
        series_keys = sides.tables.columns("map", "category") or [_ONLY_SERIES]
        self._cells = self._exchange(
            Keys(self._major.columns if self._major else series_keys, series_keys), holds_lines=True
        )
        self._destinations = self._new_destinations()

    def _exchange(self, keys: Keys, *, holds_lines: bool = False) -> Exchange:
        workspace = self._site.workspace
        budget = workspace.for_counts if holds_lines else workspace.for_tallies
        return Exchange(workspace, budget, keys, Sizes(PARTITION_BYTES, workspace.resources.task_bytes // 4))

    def _new_destinations(self) -> Destinations:
        tables, workspace = self._sides.tables, self._site.workspace

        def keyed_by(columns: list[str]) -> Exchange:
            return self._exchange(Keys([GROUP, *columns], [POSITION, GROUP, *columns]))

        kinds_of_number = product(range(len(self._sides.values)), QUANTILES)
        return Destinations(
            parts={part.name: keyed_by(part.columns) for part in self._parts},
            tops=keyed_by(tables.columns("map", "time")),
            nests=keyed_by(tables.columns(*KEY_ROLES)),
            numbers={kind: Holding(workspace, workspace.for_tallies) for kind in kinds_of_number},
        )

    def read(self) -> tuple[Groups, Seen]:
        """Read both sides into the exchange of cells."""
        sides, books, nest, cells = self._sides, self.books, self._request.design.nest, self._cells
        pool, status = self._site.pool, self._status
        reducer = RecordReducer(sides, books, nest)
        records = self._exchange(Keys(reducer.key_columns, reducer.key_columns), holds_lines=True)
        reader = PairReader(
            sides.tables.sides, sides.tables.keys, also=[sides.other_columns(side) for side in range(2)]
        )
        piece_bytes = self._site.workspace.resources.task_bytes

        has_one_series = self._major is None

        def add_cells(frame: pl.DataFrame, side: int) -> None:
            cells.add(
                frame.hstack([column_of(_ONLY_SERIES, zeros(frame.height, np.int32))]) if has_one_series else frame,
                side,
            )

        def read_piece(table: Table, piece: Piece) -> Seen:
            lines = PieceReader(table, piece.read(), piece.locate, Seen())
            if lines.raw.height and sides.has_records and not table.side:
                for frame, side in reducer.frames_of(lines):
                    reader.note_groups(table, frame)
                    records.add(frame, side)
            elif lines.raw.height:
                frame = cells_of(lines, sides, books, nest)
                reader.note_groups(table, frame)
                add_cells(frame, table.side)
            return lines.seen

        def reading() -> Seen:
            return merge_into(Seen(), pool.stream(reader.tasks(read_piece, piece_bytes, status, pool.threads)))

        def reduce(read: PartitionReader) -> None:
            add_cells(reducer.cells_in(read()), 0)

        def reducing() -> None:
            pool.run(partial(reduce, read) for read in records.partitions(pool))

        seen = merge_into(Seen(), reader.scan(reading, [], pool))
        pool.reducing(reducing, records)
        for book in books.values():
            seen.key_types.note(book.labels.to_series())
        return reader.groups(), seen

    def compare(
        self, groups: Groups, writer: GroupWriter, stored_keys: Mapping[str, tuple[str, pl.DataType]] | None
    ) -> ValuesState:
        """Compare every cell, write the tables, and return the sums. `stored_keys` is as a `Comparison` has it."""
        request, sides, tables = self._request, self._sides, self._sides.tables
        group_count = groups.labels.height
        names = [opened.value.name for opened in sides.values]
        finisher = PartFinisher(names, request.size_classes, self.books, keeps_lines=writer.keeps("by_part"))
        job = Comparison(
            request, sides, self.books, self._parts, finisher, self._destinations, group_count, stored_keys
        )
        state = self._compare_cells(job, Pairer(tables, groups.labels, self.books), writer)
        self._status.begin("Summing")
        for part in self._parts:
            merge_into(
                state, self._finish(job.destinations.parts[part.name], partial(finisher.merge_and_finish, part), writer)
            )
        if request.design.top:
            sum_lists = partial(tops.sums_of_lists, segment=tables.columns("map", "time"), length=request.design.top)
            merge_into(state, self._finish(job.destinations.tops, partial(_add_sums, sum_lists, group_count), writer))
        if request.design.nest:
            sum_families = partial(nests.sums_of_families, keys=tables.columns(*KEY_ROLES))
            merge_into(
                state, self._finish(job.destinations.nests, partial(_add_sums, sum_families, group_count), writer)
            )
        return state

    def _compare_cells(self, job: Comparison, pairer: Pairer, writer: GroupWriter) -> ValuesState:
        cells, pool, status = self._cells, self._site.pool, self._status
        major: PartOfCells | None = self._major

        def task(read: PartitionReader, whole_part: str | None) -> ValuesState:
            state = ValuesState()
            task_writer = TaskWriter(writer, state.parts)
            for paired in pairer.batches(read()):
                BatchComparer(job, paired, whole_part, state, task_writer).compare()
            task_writer.finish()
            return state

        def tasks() -> Iterator[Callable[[], ValuesState]]:
            for readers in cells.ranges(pool):
                if callable(readers):
                    yield partial(task, readers, major.name if major else None)
                else:  # A range that was too large has been split by series.
                    yield from (partial(task, read, None) for read in readers)
                status.done = cells.handed_out

        status.begin("Comparing")
        states = pool.reducing(lambda: merge_into(ValuesState(), pool.stream(tasks())), cells)
        del self._cells  # This frees them.
        return merge_into(ValuesState(), states)

    def _finish(self, exchange: Exchange, step: Step, writer: GroupWriter) -> list[ValuesState]:
        pool = self._site.pool

        def task(read: PartitionReader) -> ValuesState:
            state = ValuesState()
            task_writer = TaskWriter(writer, state.parts)
            step(only_side(read()), state, task_writer)
            task_writer.finish()
            return state

        def stage() -> ValuesState:
            return merge_into(ValuesState(), pool.stream(partial(task, read) for read in exchange.partitions(pool)))

        return pool.reducing(stage, exchange)

    def quantiles_of(self, position: int) -> dict[int, dict[str, float]]:
        """Return a value's measures that are quantiles, for each group that has any and for their pool."""
        by_group: dict[int, dict[str, float]] = {}
        for kind, shares in QUANTILES.items():
            scan = partial(self._scan, self._destinations.numbers[position, kind])
            for group, found in quantiles(scan, list(shares.values()), origin=1 if kind == FITS else 0).items():
                by_group.setdefault(group, {}).update(zip(shares, found, strict=True))
        return by_group

    def _scan(self, numbers: Holding, function: Callable[[pl.DataFrame], pl.DataFrame]) -> list[pl.DataFrame]:
        pool = self._site.pool

        def task(chunk: Chunk) -> pl.DataFrame:
            return function(chunk.frame())

        def stage() -> list[pl.DataFrame]:
            return list(pool.stream(partial(task, chunk) for chunk in numbers.chunks.get(None, [])))

        return [frame for frames in pool.reducing(stage, numbers) for frame in frames]


def _add_sums(
    add_up: Callable[[pl.DataFrame], pl.DataFrame], groups: int, lines: pl.DataFrame, state: ValuesState, _: TaskWriter
) -> None:
    """Put in a new state what a function makes of some lines: POSITION, GROUP, and sums under their fields' numbers."""
    sums = add_up(lines)
    fields = list(map(int, sums.columns[2:]))
    for position, group, *totals in sums.iter_rows():
        state.sums_of(position, groups).others[group, fields] = totals
