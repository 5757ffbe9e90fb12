"""The driver's pool, which has the executors run a copy of each stage on each part of the data.

A task's only effects are its messages, and uniquely named files that they list. The executors keep the messages of
exactly one attempt of each task, so a retried or speculative one never counts twice.
"""

import math
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import TypeVar
from weakref import WeakKeyDictionary

from fastscore.core.errors import InputError
from fastscore.core.settings import Resources
from fastscore.engine.cluster.executors import Dataset, Executors
from fastscore.engine.cluster.messages import ANSWER, Answer, Message, Orders, seal, unseal
from fastscore.engine.cluster.shipment import Shipment
from fastscore.engine.cluster.sources import NeedsSurvey, SpreadSource
from fastscore.engine.cluster.splits import Feed, SpreadFiles, SpreadFrame, split_files
from fastscore.engine.cluster.task import Task
from fastscore.kernels.partitioning import BUCKET_BITS
from fastscore.runtime.pool import InlinePool
from fastscore.runtime.sharing import Container
from fastscore.tables.source import Piece, PieceRequest

Value = TypeVar("Value")
Item = TypeVar("Item")

STORED_BYTES_PER_TASK = 128_000_000


@dataclass
class _Remote:
    """The part of a container that executors hold."""

    topic: int
    datasets: list[Dataset] = field(default_factory=list)
    is_in_buckets: bool = False  # Whether its last dataset has been shuffled.
    sent_bytes: int = 0  # All that tasks have sent to it, including what the driver has taken in.


def _set_up_and_run(set_up: Callable[[Task], None] | None, stage: Callable[[Task], Value], task: Task) -> Value:
    if set_up is not None:
        set_up(task)
    return stage(task)


class Cluster(InlinePool):
    """The pool of one run on a cluster."""

    is_local = False

    def __init__(self, executors: Executors, resources: Resources) -> None:
        super().__init__()
        self.executors = executors
        self._resources = resources
        self._tables: list[SpreadFiles | SpreadFrame] = []  # By side.
        self._sources: list[SpreadSource] = []  # By side.
        self._topics = count()
        self._remotes = WeakKeyDictionary[Container, _Remote]()

    def add_table(self, table: SpreadFiles | SpreadFrame) -> SpreadSource:
        """Take on the next table, and return the source by which a command reads it."""
        source = SpreadSource(len(self._tables), table.opened, self)
        self._tables.append(table)
        self._sources.append(source)
        return source

    def pieces(self, side: int, request: PieceRequest) -> Iterator[Piece]:
        """Read a table on the driver, for the checks that look at its start."""
        return self._tables[side].opened.pieces(request)

    @cached_property
    def _task_count(self) -> int:
        """How many tasks read the tables, which is a multiple of those that run at once."""
        slots = self.executors.slots
        sizes = [table.size for table in self._tables if isinstance(table, SpreadFiles)]
        has_frame = len(sizes) < len(self._tables)  # Nothing says how large a frame is.
        wanted = max(sum(sizes) // STORED_BYTES_PER_TASK, 2 * slots if has_frame else slots)
        return math.ceil(wanted / slots) * slots

    @property
    def _buckets(self) -> int:
        """How many partitions a shuffle has: the number of tasks, rounded up to a power of two, within a limit."""
        return 1 << min((self._task_count - 1).bit_length(), BUCKET_BITS)

    def _remote_of(self, container: Container) -> _Remote:
        if container not in self._remotes:
            self._remotes[container] = _Remote(next(self._topics))
        return self._remotes[container]

    def _topic_of(self, container: Container) -> int:
        return self._remote_of(container).topic

    def scanning(
        self, stage: Callable[[], Value], columns: Mapping[int, list[str]], books: Sequence[Sized] = ()
    ) -> list[Value]:
        """Run a stage on each part of the tables. A trial run fills any books first, so that all tasks' codes agree."""
        if not columns:
            return []
        # A frame's rows may be dealt otherwise when it is read again. What each bucket gets of them stays the same.
        reads_frame = any(not isinstance(self._tables[side], SpreadFiles) for side in columns)
        run = partial(self._run, self._feeds_of(columns), lambda _: stage(), shuffles=reads_frame)
        if books:
            run(trial_of=books)
        lengths = [len(book) for book in books]
        values = run()
        if [len(book) for book in books] != lengths:
            raise InputError("A table changed between two readings. If its query is random, write it to files first.")
        return values

    def _feeds_of(self, columns: Mapping[int, list[str]]) -> list[Feed]:
        """Return a feed for each frame, and one for all tables in files. The truth's comes first."""
        feeds: list[Feed] = []
        in_files: dict[int, SpreadFiles] = {}
        for side, names in columns.items():
            table = self._tables[side]
            if isinstance(table, SpreadFiles):
                in_files[side] = table
            else:
                feeds.append(table.feed(side, names))
        if in_files:
            position = 0 if min(columns) in in_files else len(feeds)
            feeds.insert(position, split_files(in_files, self._task_count, self.executors))
        return feeds

    def reducing(self, stage: Callable[[], Value], container: Container, *, whole: bool = False) -> list[Value]:
        """Run a stage on each part of a container or, if the driver holds all of it, here."""
        remote = self._remote_of(container)
        if not remote.datasets:
            return [stage()]
        datasets = list(remote.datasets)
        parcels = container.parcels(self._buckets if container.is_keyed else 1)
        if held_here := [Message(remote.topic, parcel.bucket, seal(parcel)) for parcel in parcels]:
            datasets.append(self.executors.from_messages(held_here))

        messages = self.executors.union(datasets)
        partitions = 1 if whole else self._buckets
        is_in_buckets = remote.is_in_buckets and len(datasets) == 1
        if container.is_keyed and not is_in_buckets:
            messages = self.executors.shuffle(messages, partitions)
        else:
            messages = self.executors.coalesce(messages, partitions)
        return self._run([Feed(messages, lambda task: task.fill(container))], lambda _: stage())

    def sharing(self, stage: Callable[[Sequence[Item]], Value], items: Sequence[Item]) -> list[Value]:
        """Deal some items out among tasks, and run a stage on each task's share."""
        if len(items) <= 1:
            return [stage(items)]
        tasks = min(len(items), self._buckets)
        return self._run([Feed(self.executors.numbered(tasks))], lambda task: stage(items[task.read_number() :: tasks]))

    def apart(self, stage: Callable[[], Value]) -> Value:
        """Run a stage on one executor."""
        return self.on_each(self.executors.numbered(1), lambda _: stage())[0]

    def on_each(self, dataset: Dataset, stage: Callable[[Task], Value]) -> list[Value]:
        """Run a stage that only returns a value on each partition of a dataset."""
        shipment = Shipment(stage, self._topic_of)
        messages = self.executors.map(dataset, shipment.data, Orders(self._resources, buckets=1))
        return [answer.value for answer in self._answers(messages)]

    def _run(
        self,
        feeds: Sequence[Feed],
        stage: Callable[[Task], Value],
        *,
        shuffles: bool = False,
        trial_of: Sequence[object] = (),
    ) -> list[Value]:
        """Run a stage on each partition of some feeds, and take in what its tasks have done.

        If it `shuffles`, all its messages go to their buckets at once. A trial keeps only the ledgers in `trial_of`.
        """
        orders = Orders(self._resources, self._buckets, is_trial=bool(trial_of), spreads_all=shuffles)
        shipments: list[Shipment] = []
        outputs: list[Dataset] = []
        containers: dict[int, Container] = {}
        for number, feed in enumerate(feeds):
            shipment = Shipment(partial(_set_up_and_run, feed.set_up, stage), self._topic_of)
            shipments.append(shipment)
            outputs.append(self.executors.map(feed.dataset, shipment.data, orders._replace(feed=number)))
            containers |= shipment.containers
        messages = self.executors.union(outputs)
        if containers and not trial_of:
            if shuffles:
                messages = self.executors.shuffle(messages, self._buckets)
            messages = self.executors.keep(messages)

        try:
            answers = self._answers(messages)
        except NeedsSurvey as need:
            self._sources[need.side].survey(need.examine, need.columns)
            return self._run(feeds, stage, shuffles=shuffles, trial_of=trial_of)

        sent_bytes = Counter[int]()
        for answer in answers:
            sent_bytes += answer.sent_bytes
            for ledger, copy in zip(shipments[answer.feed].ledgers, answer.ledgers, strict=True):
                if not trial_of or any(ledger is book for book in trial_of):
                    ledger.merge(copy)
        self._note_sent(messages, containers, sent_bytes, shuffles)
        return [answer.value for answer in answers]

    def _answers(self, messages: Dataset) -> list[Answer]:
        """Collect the tasks' answers in the tables' order, and raise the first fault among them."""
        answers = [pickle.loads(message.payload) for message in self.executors.collect(messages, [ANSWER])]
        answers.sort(key=lambda answer: (answer.feed, answer.partition))
        for answer in answers:
            if answer.fault:
                raise answer.fault
        return answers

    def _note_sent(
        self, messages: Dataset, containers: dict[int, Container], sent_bytes: Counter[int], is_in_buckets: bool
    ) -> None:
        """Bring small tallies into the driver's containers, and note where the executors hold the rest."""
        small_topics = []
        for topic, size in sent_bytes.items():
            remote = self._remote_of(containers[topic])
            remote.sent_bytes += size
            if containers[topic].holds_tallies and remote.sent_bytes <= self.executors.most_tally_bytes:
                small_topics.append(topic)
            else:
                remote.datasets.append(self.executors.of_topic(messages, topic))
                remote.is_in_buckets = is_in_buckets
        if small_topics:
            for message in self.executors.collect(messages, small_topics):
                containers[message.topic].take_in(unseal(message.payload))
