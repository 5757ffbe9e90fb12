"""The driver's pool, which has Spark run a copy of each stage on each part of the data.

A task's only effects are its messages, and uniquely named files that they list. Spark keeps the messages of exactly one
attempt of each task, so a retried or speculative one never counts twice.
"""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import count
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from fastscore.core.errors import InputError
from fastscore.core.settings import Resources
from fastscore.engine.spark.jobs import Jobs
from fastscore.engine.spark.sources import NeedsSurvey, SpreadSource
from fastscore.engine.spark.splits import Files, FrameParts, split_files
from fastscore.engine.spark.task import ANSWER, SCHEMA, Answer, InlinePool, Orders, Shipment, Task, opened, sealed
from fastscore.runtime.runs import BUCKET_BITS
from fastscore.runtime.sharing import Container, Parcel
from fastscore.tables.source import Piece, Request

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Value = TypeVar("Value")
Item = TypeVar("Item")
Setup = Callable[[Task], object]  # Gives a task its input.

STORED_BYTES_PER_TASK = 128_000_000
MOST_TALLY_BYTES = 32_000_000  # The driver finishes so much of an exchange sooner than Spark could start a job.


@dataclass
class _Remote:
    """The part of a container that executors hold."""

    topic: int
    frames: list[DataFrame] = field(default_factory=list)
    is_in_buckets: bool = False  # Whether its last frame has been shuffled.
    size: int = 0


def _union(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def _set_up_and_run(setup: Setup, stage: Callable[[Task], Value], task: Task) -> Value:
    setup(task)
    return stage(task)


class Cluster(InlinePool):
    """Runs the stages of one job."""

    is_local = False

    def __init__(self, jobs: Jobs, resources: Resources) -> None:
        super().__init__()
        self.jobs, self._resources, self._topics = jobs, resources, count()
        self.inputs: list[Files | FrameParts] = []  # By side.
        self.sources: list[SpreadSource] = []
        self._remote = WeakKeyDictionary[Container, _Remote]()

    def pieces(self, side: int, request: Request) -> Iterator[Piece]:
        """For the checks that look at a table's start."""
        return self.inputs[side].opened.pieces(request)

    @cached_property
    def _tasks(self) -> int:
        """Of a frame, Spark does not say how large it is."""
        slots, sizes = self.jobs.slots, [own.size if isinstance(own, Files) else None for own in self.inputs]
        wanted = max(sum(filter(None, sizes)) // STORED_BYTES_PER_TASK, 2 * slots if None in sizes else slots)
        return -(-wanted // slots) * slots

    @property
    def _buckets(self) -> int:
        return 1 << min((self._tasks - 1).bit_length(), BUCKET_BITS)

    def _remote_of(self, container: Container) -> _Remote:
        return self._remote.setdefault(container, _Remote(next(self._topics)))

    def _numbered(self, tasks: int) -> DataFrame:
        return self.jobs.spark.range(tasks, numPartitions=tasks)

    def scanning(
        self, stage: Callable[[], Value], columns: Mapping[int, list[str]], books: Sequence[Sized] = ()
    ) -> list[Value]:
        """Codes must mean the same in every task, so where there are books, a trial run fills them first."""
        if not columns:
            return []
        inputs = [(side, self.inputs[side]) for side in columns]
        files = {side: own for side, own in inputs if isinstance(own, Files)}
        parts = [own.select(side, columns[side]) for side, own in inputs if isinstance(own, FrameParts)]
        if files:
            tasks, setup = split_files(files, self._tasks)
            parts.insert(0 if min(columns) in files else len(parts), (self._numbered(tasks), setup))
        # A frame's rows may be dealt otherwise when Spark reads it again. What each bucket gets of them stays the same.
        run = partial(self._run, parts, lambda _: stage(), shuffles=len(files) < len(inputs))
        if books:
            run(trial_of=books)
        known, values = list(map(len, books)), run()
        if list(map(len, books)) != known:
            raise InputError("A table changed between two readings. If its query is random, write it to files first.")
        return values

    def reducing(self, stage: Callable[[], Value], container: Container, *, whole: bool = False) -> list[Value]:
        if not (remote := self._remote_of(container)).frames:
            return [stage()]
        own = [(remote.topic, parcel.bucket, bytearray(sealed(parcel))) for parcel in self._parcels_of(container)]
        frames = [*remote.frames, *[self.jobs.spark.createDataFrame(own, SCHEMA) for _ in own[:1]]]
        messages, buckets = _union(frames), 1 if whole else self._buckets
        needs_shuffle = container.is_keyed and not (remote.is_in_buckets and len(frames) == 1)
        messages = self.jobs.shuffle(messages, buckets) if needs_shuffle else messages.coalesce(buckets)
        return self._run([(messages, lambda task: task.fill(container))], lambda _: stage())

    def _parcels_of(self, container: Container) -> Iterator[Parcel]:
        return container.parcels(self._buckets if container.is_keyed else 1)

    def sharing(self, stage: Callable[[Sequence[Item]], Value], items: Sequence[Item]) -> list[Value]:
        if len(items) <= 1:
            return [stage(items)]
        tasks = min(len(items), self._buckets)
        return self._run([(self._numbered(tasks), id)], lambda task: stage(items[task.number() :: tasks]))

    def apart(self, stage: Callable[[], Value]) -> Value:
        """Run a function on one executor."""
        return self.on_each(self._numbered(1), lambda _: stage())[0]

    def on_each(self, frame: DataFrame, stage: Callable[[Task], Value]) -> list[Value]:
        """Run a function on each of a frame's partitions. It sends nothing."""
        shipment = Shipment(stage, self, id)
        messages = self.jobs.map(frame, shipment.data, Orders(self._resources, 1))
        return [answer.value for answer in self._answers(messages)]

    def _answers(self, messages: DataFrame) -> list[Answer]:
        answers = sorted(
            (pickle.loads(own) for _, own in self.jobs.collect(messages, [ANSWER])), key=lambda own: own.rank
        )
        for answer in answers:
            if answer.fault:
                raise answer.fault
        return answers

    def _run(
        self,
        parts: Sequence[tuple[DataFrame, Setup]],
        stage: Callable[[Task], Value],
        *,
        shuffles: bool = False,
        trial_of: Sequence[object] = (),
    ) -> list[Value]:
        """Run a stage on each partition of some frames, and take in what its tasks have done."""
        shipments = [
            Shipment(partial(_set_up_and_run, setup, stage), self, lambda own: self._remote_of(own).topic)
            for _, setup in parts
        ]
        containers = {topic: own for shipment in shipments for topic, own in shipment.containers.items()}
        orders = Orders(self._resources, self._buckets, is_trial=bool(trial_of), spreads_all=shuffles)
        messages = _union(
            [
                self.jobs.map(frame, shipment.data, orders._replace(rank=rank))
                for rank, ((frame, _), shipment) in enumerate(zip(parts, shipments, strict=True))
            ]
        )
        if containers and not trial_of:
            messages = self.jobs.keep(self.jobs.shuffle(messages, self._buckets) if shuffles else messages)
        try:
            answers = self._answers(messages)
        except NeedsSurvey as need:
            self.sources[need.side].survey(need.examine, need.columns)
            return self._run(parts, stage, shuffles=shuffles, trial_of=trial_of)
        for answer in answers:
            for shared, learnt in zip(shipments[answer.rank[0]].shared, answer.learnt, strict=True):
                if not trial_of or any(shared is book for book in trial_of):
                    shared.learn(learnt)
        self._note_sent(messages, containers, sum((own.sent for own in answers), Counter()), shuffles)
        return [answer.value for answer in answers]

    def _note_sent(
        self, messages: DataFrame, containers: dict[int, Container], sent: Counter[int], shuffled: bool
    ) -> None:
        small = []
        for topic, size in sent.items():
            remote = self._remote_of(containers[topic])
            remote.size += size
            if containers[topic].holds_tallies and remote.size <= MOST_TALLY_BYTES:
                small.append(topic)
            else:
                remote.frames.append(messages.where(messages.topic == topic))
                remote.is_in_buckets = shuffled
        for topic, payload in self.jobs.collect(messages, small) if small else ():
            containers[topic].take_in(opened(payload))
