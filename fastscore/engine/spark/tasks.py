"""What runs on executors."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.core.notices import Notice
from fastscore.core.settings import Resources
from fastscore.engine.cells import pair_cells
from fastscore.engine.consumers import consume, consumers_of
from fastscore.engine.encoding import Encoder
from fastscore.engine.finish import exchange_keys
from fastscore.engine.listing import list_addresses
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Progress, Sink
from fastscore.engine.spark.inputs import PACKED
from fastscore.engine.spark.messages import ANSWER, FAULT, Message, Outbox, from_batches, to_driver
from fastscore.engine.spark.sources import Job, Reader, SettledCodebook, changed_table
from fastscore.results.key_types import KeyTypes
from fastscore.results.parts import PartStore
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes, only_side
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.codebook import Codebook
from fastscore.tables.source import Piece, Request
from fastscore.tables.table import NATIVE_COUNTS, SIDES, Role, Table

Item = TypeVar("Item")

COUNTED_ROLES: tuple[Role, ...] = ("by", "category")
PARTITION_BYTES = 16_000_000
BYTES_PER_BUCKET = 500_000  # Rows wait until each bucket has about this much, if memory allows.


class Census(NamedTuple):
    """What has to be known of a table before any row is scored."""

    side: int
    role: Role
    keys: pl.DataFrame


class Done(NamedTuple):
    """A task's answer."""

    progress: Progress
    sent: Counter[str]
    values: list[Any]
    warnings: list[tuple[int, Notice]]  # With their sides.


def census_columns(table: Table) -> list[str]:
    """Those that `take_census` reads."""
    return [own for key, own in table.keys if key.role in COUNTED_ROLES]


def take_census(job: Job, side: int, read: Reader) -> Iterator[Message]:
    """The distinct `by` keys and categories of some pieces."""
    table = job.reading({side: read}).sides[side]
    books = {role: Codebook() for role in COUNTED_ROLES if table.columns(role)}
    for piece in table.source.pieces(Request(census_columns(table), job.settings.resources.piece_bytes)):
        raw = piece.read()
        for role, book in books.items():
            book.encode(table.encode(raw, piece.locate, table.columns(role)).distinct, side)
    yield from (
        to_driver(ANSWER, Census(side, role, book.labels)) for role, book in books.items() if book.labels.height
    )


def packable_columns(table: Table, plan: Plan) -> list[str]:
    """A wide table's counts, if they have one type that needs no parsing, and are not to be added up first."""
    dtypes = {type(table.source.sample[name].dtype) for name in table.layout.counts}
    is_plain = len(dtypes) == 1 and dtypes <= NATIVE_COUNTS
    return (
        table.layout.counts
        if table.is_wide and is_plain and not (plan.summed[table.side] or table.has_missing_numbers)
        else []
    )


def _ready_to_send(table: Table, piece: Piece, plan: Plan, encoder: Encoder) -> pl.DataFrame:
    raw, codes, summed = piece.read(), plan.headers[table.side], plan.summed[table.side]
    if not raw.height:
        return pl.DataFrame()
    if PACKED in raw.columns:
        counts = raw.get_column(PACKED).rechunk().to_arrow().flatten().to_numpy(zero_copy_only=False)
        matrix = np.asarray(counts).reshape(raw.height, -1)
        return list_addresses(table.clean_keys(raw, piece.locate), array_addresses(matrix), codes)
    if table.is_wide:
        return encoder.encode_rows(table, raw, piece.locate, codes, summed=summed)
    return encoder.encode_lines(table, raw, piece.locate, summed=summed)


def send_rows(job: Job, side: int, plan: Plan, labels: pl.DataFrame, bits: int, read: Reader) -> Iterator[Message]:
    """Clean some pieces, and address their rows by map key."""
    table, outbox = job.reading({side: read}).sides[side], Outbox({SIDES[side]: plan.columns("map")}, bits)
    encoder = Encoder(SettledCodebook(labels))
    for piece in table.raw_pieces(plan.batch_bytes):
        frame = _ready_to_send(table, piece, plan, encoder)
        by = [column for column in plan.groups.columns if column in frame.columns]
        if by and factorize(pick(frame, by)).distinct.join(plan.groups, by, "anti", nulls_equal=True).height:
            raise changed_table()
        outbox.send(SIDES[side], frame)
        yield from outbox.ready(min(BYTES_PER_BUCKET << bits, plan.batch_bytes))
    yield from outbox.ready(0)
    yield to_driver(ANSWER, Done(Progress(), outbox.sent, [], [(side, own) for own in table.warnings]))


@dataclass(frozen=True)
class Stage:
    """All that a task needs in order to write parts and send tallies."""

    plan: Plan
    part_store: PartStore
    labels: pl.DataFrame
    key_types: dict[str, KeyTypes]
    resources: Resources
    bits: int

    def apply(self, function: Callable[[Item, Sink], object], items: Iterable[Item]) -> Iterator[Message]:
        """Apply a function to each item, with a sink whose tallies become messages."""
        outbox = Outbox({topic: keys.usual for topic, keys in exchange_keys(self.plan).items()}, self.bits)
        sink, values = Sink(self.plan, self.part_store, outbox.send, self.labels), []
        sink.progress.key_types.update(self.key_types)
        for item in items:
            values.append(function(item, sink))
            yield from outbox.ready()
        sink.flush()
        yield from outbox.ready(0)
        yield to_driver(ANSWER, Done(sink.progress, outbox.sent, values, []))

    def _exchange(self, workspace: Workspace, keys: Keys) -> Exchange:
        return Exchange(workspace, workspace.for_counts, keys, Sizes(PARTITION_BYTES, self.plan.batch_bytes // 3))

    def score(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Message]:
        """Score the rows of some map segments. The task's own exchange spills, and splits a huge segment by time."""
        plan, encoder = self.plan, Encoder(Codebook(self.labels))

        def score_one(read: Callable[[], Partition], sink: Sink) -> None:
            consume(pair_cells(read(), encoder, plan), consumers_of(plan), sink)

        with Workspace(self.resources) as workspace, Pool(1) as pool:
            rows = self._exchange(workspace, Keys(plan.columns("map"), plan.columns("map", "time")))
            for message in from_batches(batches):
                if message.topic in (ANSWER, FAULT):
                    yield message
                else:
                    rows.add(message.frame(), SIDES.index(message.topic))
            yield from self.apply(score_one, rows.partitions(pool))

    def reduce(
        self, topic: str, function: Callable[[pl.DataFrame, Sink], object], batches: Iterator[pa.RecordBatch]
    ) -> Iterator[Message]:
        """Apply a function to the tallies of some keys, in as many parts as memory needs."""
        with Workspace(self.resources) as workspace, Pool(1) as pool:
            tallies = self._exchange(workspace, exchange_keys(self.plan)[topic])
            for message in from_batches(batches):
                tallies.add(message.frame())
            yield from self.apply(function, (only_side(read()) for read in tallies.partitions(pool)))


def gather(function: Callable[[pl.DataFrame], object], batches: Iterator[pa.RecordBatch]) -> Iterator[Message]:
    """Apply a function to all the frames of a partition at once."""
    yield to_driver(ANSWER, function(pl.concat([message.frame() for message in from_batches(batches)])))
