"""The driver for a cluster: the local driver's stages, with shuffles for its exchanges."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from functools import reduce as fold
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.categories import note_categories
from fastscore.engine.faults import BadCounts, NeedsSurvey, RepeatedKeys
from fastscore.engine.finish import conclude
from fastscore.engine.groups import settle_groups
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Sink
from fastscore.engine.spark import placing, tasks
from fastscore.engine.spark.inputs import Input
from fastscore.engine.spark.jobs import Cluster, UnreadFileError
from fastscore.engine.spark.messages import ANSWER, Message, to_driver
from fastscore.engine.spark.sources import Job, Reader
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Summary
from fastscore.tables.codebook import Codebook
from fastscore.tables.screening import screen
from fastscore.tables.source import Source

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Value = TypeVar("Value")

STORED_BYTES_PER_PARTITION = 12_000_000  # Counts take some ten times as much once decoded.
TALLY_BYTES_PER_PARTITION = 64_000_000


def _union(frames: Sequence[DataFrame]) -> DataFrame:
    return fold(lambda first, second: first.union(second), frames)


def _survey(job: Job, need: NeedsSurvey, read: Reader) -> Iterator[Message]:
    for found in Source.survey(replace(job.sources[need.side], reader=read), need.examine, need.columns):
        if found:
            yield to_driver(ANSWER, found)


class SparkDriver:
    """Runs one job."""

    sink: Sink

    def __init__(self, inputs: list[Input], settings: Settings, cluster: Cluster, status: Status) -> None:
        self._inputs, self._settings, self._cluster, self._status = inputs, settings, cluster, status
        self._job = Job([own.source for own in inputs], settings)
        self._tables = self._job.tables()
        self._senders: dict[str, list[DataFrame]] = defaultdict(list)  # For each exchange, the stages that sent to it.
        self._sent: Counter[str] = Counter()  # Bytes, by topic.
        most = int(cluster.spark.conf.get("spark.sql.shuffle.partitions"))
        wanted = min(sum(own.size for own in inputs) // STORED_BYTES_PER_PARTITION, most)
        self._bits = (max(wanted, cluster.slots) - 1).bit_length()

    def run(self, part_store: PartStore) -> tuple[Summary, list[Part]]:
        """Score the tables into a store of parts. Returns the summary, and the parts that count."""
        try:
            self._settle_and_score(part_store)
        except UnreadFileError:
            if all(own.fast is own.placed for own in self._inputs):
                raise
            # Our readers either can read the file, as with a stale .crc beside it, or say what is wrong with it.
            self._inputs = [own._replace(fast=own.placed) for own in self._inputs]
            self._settle_and_score(part_store)
        self._status.begin("Summing")
        return conclude(self, self._tables, self._settings), self.sink.progress.parts

    def _settle_and_score(self, part_store: PartStore) -> None:
        while True:
            try:
                return self._score_or_explain(part_store)
            except NeedsSurvey as need:
                self._status.begin("Settling how dates and numbers are written")
                own = self._inputs[need.side]
                found = self._cluster.answers(
                    own.fast.map(self._cluster, need.columns, partial(_survey, self._job, need), 0)
                )
                own.source.surveys[need.examine, *need.columns] = found
                self._tables = self._job.tables()

    def _score_or_explain(self, part_store: PartStore) -> None:
        reread = (self._job, self._inputs, self._cluster)
        screen(self._tables.sides, self._settings.columns)
        try:
            self._score(part_store, *self._take_census())
        except RepeatedKeys as fault:
            raise placing.repeated_keys(fault, self._tables, *reread) from None
        except BadCounts:
            placing.refuse_bad_lines(*reread)
            raise diagnose.oversized_total() from None
        except InputError:
            if any(own.fast is not own.placed for own in self._inputs):  # Spark's reader knows no file or line.
                placing.refuse_bad_lines(*reread)
            raise

    def _take_census(self) -> tuple[Codebook, pl.DataFrame]:
        """The long tables' categories, and the groups."""
        self._status.begin("Finding the categories and groups")
        stages = [
            own.fast.map(
                self._cluster,
                table.source.stored_columns(columns),
                partial(tasks.take_census, self._job, table.side),
                table.side,
            )
            for own, table in zip(self._inputs, self._tables.sides, strict=True)
            if (columns := tasks.census_columns(table))
        ]
        categories, groups = Codebook(), [Codebook(), Codebook()]
        for side, role, keys in self._cluster.answers(_union(stages)) if stages else ():
            (groups[side] if role == "by" else categories).encode(keys, side)
        return categories, settle_groups(groups[0].labels, groups[1].labels, self._tables.keys)

    def _score(self, part_store: PartStore, codebook: Codebook, groups: pl.DataFrame) -> None:
        self._status.begin("Scoring")
        cluster, tables, headers = self._cluster, self._tables, self._tables.encode_headers(codebook)
        plan, labels = Plan.of(tables, self._settings, groups, headers, codebook.labels.height), codebook.labels
        self.sink = Sink(plan, part_store, lambda *_: None, labels)
        self.sink.note_types(labels)
        note_categories(labels, codebook.sides, self.sink)
        rows = [
            own.fast.map(
                cluster,
                table.source.stored_columns(table.wanted_columns()),
                partial(tasks.send_rows, self._job, table.side, plan, labels, self._bits),
                table.side,
                tasks.packable_columns(table, plan),
            )
            for own, table in zip(self._inputs, tables.sides, strict=True)
        ]
        self._merge(cluster.map(cluster.shuffle(_union(rows), 1 << self._bits), self._stage().score, rank=len(rows)))

    def _stage(self) -> tasks.Stage:
        sink, resources = self.sink, self._settings.resources
        return tasks.Stage(sink.plan, sink.part_store, sink.categories, sink.progress.key_types, resources, self._bits)

    def _merge(self, messages: DataFrame) -> list[Any]:
        """Run a stage, and take in what its tasks did. Returns their values."""
        done: list[tasks.Done] = self._cluster.answers(self._cluster.keep(messages))
        for own in done:
            self.sink.progress.merge(own.progress)
            self._sent += own.sent
            for side, warning in own.warnings:
                self._tables.sides[side].warn(warning)
        for topic in {topic for own in done for topic in own.sent}:
            self._senders[topic].append(messages.where(messages.topic == topic))
        return [value for own in done for value in own.values]

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Sink], Value]) -> list[Value]:
        """Apply a function to each partition of an exchange."""
        if not self._sent[exchange]:
            return []
        partitions = 1 << min((self._sent[exchange] // TALLY_BYTES_PER_PARTITION).bit_length(), self._bits)
        tallies = self._cluster.shuffle(_union(self._senders[exchange]), partitions)
        return self._merge(self._cluster.map(tallies, partial(self._stage().reduce, exchange, function)))

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Apply a function to the whole of a small exchange, on one executor."""
        whole = self._cluster.shuffle(_union(self._senders[exchange]), 1)
        value: Value = self._cluster.answers(self._cluster.map(whole, partial(tasks.gather, function)))[0]
        return value

    def each(self, function: Callable[[Value, Sink], None], items: Sequence[Value]) -> None:
        """Apply a function to each item."""
        stage = self._stage()

        def task(numbers: list[int]) -> Iterator[Message]:
            return stage.apply(function, [items[number] for number in numbers])

        if items:
            self._merge(self._cluster.spread(len(items), task, 1 << self._bits))

    def discard(self, parts: list[Part]) -> None:
        """Nothing: a retried task may need them yet, and only the parts that count are promoted."""
