"""What runs on executors."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from fastscore.engine.batches import condense, score_partition
from fastscore.engine.exchange import Exchange
from fastscore.engine.outlet import Outlet, Progress
from fastscore.engine.plan import Plan
from fastscore.engine.pool import Pool
from fastscore.engine.reduce import exchange_keys
from fastscore.engine.spark.messages import ANSWER, FAULT, Message, Outbox, from_batches, to_driver
from fastscore.engine.spark.packing import PACKED, pack, unpack
from fastscore.engine.spark.sources import Job, Reader, SettledCodebook, changed_table
from fastscore.frames import number_rows, pick
from fastscore.results.key_types import Fits
from fastscore.results.parts import Shelf
from fastscore.settings import Resources
from fastscore.tables.categories import Codebook
from fastscore.tables.layout import Kind
from fastscore.tables.source import Piece, Request
from fastscore.tables.table import NATIVE_COUNTS, SIDES, Table
from fastscore.workspace import Workspace

BYTES_PER_BUCKET = 500_000  # Rows wait until each bucket has about this much, if memory allows.


class Census(NamedTuple):
    """What has to be known of a table before any row is scored."""

    side: int
    groups: list[pl.DataFrame]  # None or one.
    labels: pl.Series


class Done(NamedTuple):
    """A task's answer."""

    progress: Progress
    sent: Counter[str]
    values: list[Any]
    warnings: list[tuple[int, str]]  # With their sides.


def take_census(job: Job, side: int, read: Reader) -> Iterator[Message]:
    """The distinct `by` keys and categories of some pieces."""
    tables = job.reading({side: read})
    table = tables.sides[side]
    pieces = read(Request(table.census_columns(), job.settings.resources.piece_bytes))
    groups = [found for piece in pieces if (found := table.census(piece, tables.codebook)).width]
    yield to_driver(
        ANSWER, Census(side, groups and [number_rows(pl.concat(groups)).distinct], tables.codebook.labels())
    )


def packable_columns(table: Table, plan: Plan) -> list[str]:
    """A wide table's counts, if they have one type that needs no parsing, and are not to be added up first."""
    dtypes = {type(table.source.sample[name].dtype) for name in table.layout.counts}
    is_plain = len(dtypes) == 1 and dtypes <= NATIVE_COUNTS
    return table.layout.counts if table.is_wide and is_plain and not plan.sum_duplicates else []


def _ready_to_send(table: Table, piece: Piece, plan: Plan, codebook: Codebook | None) -> pl.DataFrame:
    raw, keys = piece.read(), plan.columns("by", "map", "time")
    if PACKED in raw.columns:
        return pl.DataFrame([*table.clean_keys(raw, piece.locate, None), raw.get_column(PACKED)])
    frame = table.clean(raw, piece.locate, codebook)
    frame = condense(frame, table.layout.kind, table.side, keys, sum_duplicates=plan.sum_duplicates)
    return pack(frame, len(table.layout.counts)) if table.is_wide and frame.height else frame


def send_rows(job: Job, side: int, plan: Plan, labels: pl.Series, bits: int, read: Reader) -> Iterator[Message]:
    """Clean some pieces, and address their rows by map key."""
    table, outbox = job.reading({side: read}).sides[side], Outbox({SIDES[side]: plan.columns("map")}, bits)
    codebook = None if table.is_wide else SettledCodebook(labels)
    for piece in table.raw_pieces(plan.batch_bytes):
        frame = _ready_to_send(table, piece, plan, codebook)
        by = [column for column in plan.groups.columns if column in frame.columns]
        if by and number_rows(pick(frame, by)).distinct.join(plan.groups, by, "anti", nulls_equal=True).height:
            raise changed_table()
        outbox.send(SIDES[side], frame)
        yield from outbox.ready(min(BYTES_PER_BUCKET << bits, plan.batch_bytes))
    yield from outbox.ready(0)
    yield to_driver(ANSWER, Done(Progress(), outbox.sent, [], [(side, own) for own in table.layout.warnings]))


@dataclass(frozen=True)
class Stage:
    """All that a task needs in order to write parts and send tallies."""

    plan: Plan
    shelf: Shelf
    labels: pl.Series
    fits: dict[str, Fits]
    resources: Resources
    bits: int

    def apply(self, function: Callable[[Any, Outlet], Any], items: Iterable[Any]) -> Iterator[Message]:
        """Apply a function to each item, with an outlet whose tallies become messages."""
        outbox = Outbox({topic: key for topic, (key, _) in exchange_keys(self.plan).items()}, self.bits)
        outlet, values = Outlet(self.plan, self.shelf, outbox.send, self.labels), []
        outlet.progress.fits.update(self.fits)
        for item in items:
            values.append(function(item, outlet))
            yield from outbox.ready()
        yield from outbox.ready(0)
        yield to_driver(ANSWER, Done(outlet.progress, outbox.sent, values, []))

    def score(self, kinds: list[Kind], batches: Iterator[Any]) -> Iterator[Message]:
        """Score the rows of some map segments. The task's own exchange spills, and splits a huge segment by time."""
        plan, keys = self.plan, self.plan.columns("by", "map", "time")

        def score_one(read: Callable[[], list[pl.DataFrame | None]], outlet: Outlet) -> None:
            pairs = zip(read(), kinds, strict=True)
            sides = [unpack(frame, keys) if frame is not None and kind == "wide" else frame for frame, kind in pairs]
            outlet.deliver(score_partition(sides, kinds, plan))

        with Workspace(self.resources) as workspace, Pool(1) as pool:
            size = plan.batch_bytes // 2
            rows = Exchange(workspace, workspace.for_counts, plan.columns("map"), plan.columns("map", "time"), size)
            for message in from_batches(batches):
                if message.topic in (ANSWER, FAULT):
                    yield message
                else:
                    rows.add(message.frame(), SIDES.index(message.topic))
            yield from self.apply(score_one, rows.partitions(pool))

    def reduce(self, topic: str, function: Callable[[Any, Outlet], Any], batches: Iterator[Any]) -> Iterator[Message]:
        """Apply a function to the tallies of some keys, in as many parts as memory needs."""
        with Workspace(self.resources) as workspace, Pool(1) as pool:
            size = self.plan.batch_bytes // 2
            tallies = Exchange(workspace, workspace.for_counts, *exchange_keys(self.plan)[topic], size)
            for message in from_batches(batches):
                tallies.add(message.frame())
            yield from self.apply(function, (read()[0] for read in tallies.partitions(pool)))


def gather(function: Callable[[pl.DataFrame], Any], batches: Iterator[Any]) -> Iterator[Message]:
    """Apply a function to all the frames of a partition at once."""
    yield to_driver(ANSWER, function(pl.concat([message.frame() for message in from_batches(batches)])))
