"""The driver for one machine: threads, and the workspace."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import polars as pl

from fastscore.engine import diagnose
from fastscore.engine.align import Aligned, Overlap, zip_by_key
from fastscore.engine.batches import condense, score_partition
from fastscore.engine.exchange import Exchange, Partition
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.finish import conclude
from fastscore.engine.groups import settle_groups
from fastscore.engine.ledger import Ledger
from fastscore.engine.outlet import Outlet
from fastscore.engine.plan import Plan
from fastscore.engine.pool import Pool
from fastscore.engine.reduce import exchange_keys
from fastscore.engine.wide import score_wide
from fastscore.frames import number_rows, pick, row_hashes
from fastscore.results.parts import Part, Shelf
from fastscore.settings import Settings
from fastscore.status import Status
from fastscore.tables.pair import Tables
from fastscore.tables.source import Piece
from fastscore.tables.table import Table
from fastscore.workspace import Workspace, footprint

Value = TypeVar("Value")

TALLY_PARTITION_BYTES = 16_000_000
CELL_PARTITION_BYTES = 16_000_000
BATCH_BYTES = 48_000_000  # Of one side. A larger piece is scored in several tasks.


class LocalDriver:
    """Runs one job."""

    outlet: Outlet

    def __init__(self, tables: Tables, settings: Settings, workspace: Workspace, pool: Pool, status: Status) -> None:
        self._tables, self._settings, self._workspace, self._pool, self._status = (
            tables,
            settings,
            workspace,
            pool,
            status,
        )
        self._piece_bytes = settings.resources.piece_bytes
        self._row_keys = tables.columns("map", "time")
        size = self._piece_bytes if tables.all_wide else min(self._piece_bytes // 4, CELL_PARTITION_BYTES)
        self._unpaired = Exchange(workspace, workspace.for_counts, tables.columns("map"), self._row_keys, size)
        self._exchanges: dict[str, Exchange] = {}
        self._ledger: Ledger | None = None

    def run(self, shelf: Shelf) -> tuple[dict[str, Any], list[Part]]:
        """Score the tables onto a shelf. Returns the summary and the parts."""
        try:
            self._score(shelf)
        except BadCounts:
            raise diagnose.bad_counts(self._tables) from None
        except RepeatedKeys as fault:
            self._refuse_repeats(row_hashes(fault.keys))
            raise
        self._status.begin("Summing")
        return conclude(self, self._tables, self._settings), self.outlet.progress.parts

    def _score(self, shelf: Shelf) -> None:
        columns = self._settings.columns
        if self._tables.all_wide and not columns.by and not columns.sum_duplicates:
            self._begin(shelf, pl.DataFrame(height=1))
            self._ledger = Ledger(self.outlet, self._workspace)
            ahead = (self._pool.threads + 1) // 2
            truths, releases = (self._pool.stream(self._readers(table), ahead) for table in self._tables.sides)
            self._pool.run(chain.from_iterable(map(self._tasks, zip_by_key(truths, releases, self._row_keys))))
        else:
            found = [self._set_aside(table) for table in self._tables.sides]
            self._begin(
                shelf, settle_groups(found[0], found[1], self._tables.keys) if columns.by else pl.DataFrame(height=1)
            )
        self._status.begin("Joining")
        self._pool.run(partial(self._score_partition, read) for read in self._tracked(self._unpaired))
        del self._unpaired
        for hashes in self._ledger.suspects(self._pool) if self._ledger else ():
            self._refuse_repeats(hashes)

    def _begin(self, shelf: Shelf, groups: pl.DataFrame) -> None:
        """Make the plan, now that the categories and groups are known."""
        plan, labels = Plan.of(self._tables, self._settings, groups), self._tables.codebook.labels()
        exchanges = self._exchanges = {name: self._exchange(*keys) for name, keys in exchange_keys(plan).items()}
        self.outlet = Outlet(plan, shelf, lambda name, frame: exchanges[name].add(frame), labels)
        self.outlet.note_categories(labels)

    def _exchange(self, key: list[str], finer: list[str]) -> Exchange:
        size = min(self._piece_bytes // 2, TALLY_PARTITION_BYTES)
        return Exchange(self._workspace, self._workspace.for_tallies, key, finer, size)

    def _tracked(self, exchange: Exchange) -> Iterator[Callable[[], Partition]]:
        for read in exchange.partitions(self._pool):
            yield read
            self._status.done = exchange.handed_out

    def _readers(self, table: Table) -> Iterator[Callable[[], pl.DataFrame]]:
        return (partial(self._read, table, piece) for piece in table.raw_pieces(self._piece_bytes))

    def _read(self, table: Table, piece: Piece) -> pl.DataFrame:
        frame = table.read(piece, self._tables.codebook)
        self._status.count += frame.height
        self._status.done += piece.share / 2
        return frame

    def _set_aside(self, table: Table) -> pl.DataFrame:
        """Partition a whole table. Returns its distinct `by` keys."""
        keys, by = self._tables.columns("by", "map", "time"), [key.column for key, _ in table.keys if key.role == "by"]

        def task(read: Callable[[], pl.DataFrame]) -> pl.DataFrame:
            frame = condense(
                read(), table.layout.kind, table.side, keys, sum_duplicates=self._settings.columns.sum_duplicates
            )
            self._unpaired.add(frame, table.side)
            return number_rows(pick(frame, by)).distinct

        groups = list(self._pool.stream(partial(task, read) for read in self._readers(table)))
        return number_rows(pl.concat(groups)).distinct if by else pl.DataFrame()

    def _tasks(self, batch: Aligned | Overlap) -> Iterator[Callable[[], None]]:
        if isinstance(batch, Overlap):
            yield partial(self._score_overlap, batch)
        elif batch.truth is None or batch.release is None:
            yield partial(self._leave_for_later, batch)
        else:
            step = -(-batch.truth.height // -(-footprint(batch.truth) // BATCH_BYTES))
            for start in range(0, batch.truth.height, step):
                yield partial(self._score_aligned, batch.slice(start, step))

    def _score_aligned(self, batch: Aligned) -> None:
        if self._ledger and batch.truth is not None:
            self._ledger.note(pick(batch.truth, self._row_keys))
        self.outlet.deliver(score_wide(batch, 0, self.outlet.plan))

    def _score_overlap(self, shared: Overlap) -> None:
        self._score_aligned(shared.matched())
        for batch in shared.unmatched():
            self._leave_for_later(batch)

    def _leave_for_later(self, batch: Aligned) -> None:
        for side, frame in enumerate(batch):
            if frame is not None:
                self._unpaired.add(frame, side)

    def _score_partition(self, read: Callable[[], Partition]) -> None:
        partition = read()
        if self._ledger:
            keys = pl.concat([pick(frame, self._row_keys) for frame in partition if frame is not None])
            self._ledger.note(number_rows(keys).distinct)
        self.outlet.deliver(
            score_partition(partition, [table.layout.kind for table in self._tables.sides], self.outlet.plan)
        )

    def _refuse_repeats(self, hashes: np.ndarray) -> None:
        """Raise the error for keys with these hashes, unless they merely collided."""
        for start in range(0, len(hashes), 16):
            if error := diagnose.repeated_keys(self._tables, hashes[start : start + 16]):
                raise error from None

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Outlet], Value]) -> list[Value]:
        """Apply a function to each partition of an exchange."""

        def task(read: Callable[[], Partition]) -> Value:
            frame = read()[0]
            assert frame is not None
            return function(frame, self.outlet)

        return list(self._pool.stream(partial(task, read) for read in self._tracked(self._exchanges[exchange])))

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Apply a function to the whole of a small exchange."""
        return function(pl.concat(self.reduce(exchange, lambda frame, _: frame)))

    def each(self, function: Callable[[Any, Outlet], None], items: Sequence[Any]) -> None:
        """Apply a function to each item."""
        self._pool.run(partial(function, item, self.outlet) for item in items)

    def discard(self, parts: list[Part]) -> None:
        """Remove parts that have been written again."""
        for part in parts:
            self.outlet.shelf.remove(part.path)
