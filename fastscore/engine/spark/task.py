"""What runs on an executor: a copy of a stage, with copies of all that it refers to.

To Spark its output is rows of opaque bytes, so Spark moves no table cell by cell. None is written until all the input
has been read: a worker that writes while its executor is still sending can fill both sockets and hang.
"""

import io
import pickle
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

import polars as pl
import pyarrow as pa
from pyspark import TaskContext, cloudpickle

from fastscore.core.errors import FastscoreError, InputError, explain_failure
from fastscore.core.settings import Columns, Resources
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Container, Parcel, Shared
from fastscore.runtime.workspace import MemoryBudget, Workspace
from fastscore.tables.source import Piece, Request

Value = TypeVar("Value")
Batches = Iterator[pa.RecordBatch]
Message = tuple[int, int, bytes]  # A topic, which is a container's number or ANSWER; a bucket; and a pickle.

SCHEMA, ANSWER = "topic int, bucket int, payload binary", -1
BATCH_BYTES = 8_000_000
_LOCK, _CACHED = type(threading.Lock()), type(cache(int))


class Answer(NamedTuple):
    """What the driver gets of a task."""

    rank: tuple[int, int]  # Tasks in this order have read the tables in theirs.
    fault: Exception | None
    value: Any
    learnt: tuple[object, ...]  # By each shared object.
    sent: Counter[int]  # Bytes, by topic.


class Orders(NamedTuple):
    """How to run a stage."""

    resources: Resources
    buckets: int
    rank: int = 0
    is_trial: bool = False  # Then containers take nothing in.
    spreads_all: bool = False  # Whether even a container without keys goes into buckets.
    shows_causes: bool = False


class InlinePool(Pool):
    """With one core to itself, it needs no thread."""

    def __init__(self) -> None:
        super().__init__(1)

    def stream(self, tasks: Iterable[Callable[[], Value]], ahead: int | None = None) -> Iterator[Value]:
        return super().stream(tasks, 0)


class Task(InlinePool):
    """The pool of a stage's copy."""

    def __init__(self, workspace: Workspace, batches: Batches, *, is_trial: bool) -> None:
        super().__init__()
        self.workspace, self.batches, self._is_trial = workspace, batches, is_trial
        self.readers: dict[int, Callable[[Request], Iterator[Piece]]] = {}  # Of the sides that it has a part of.
        self.shared: dict[int, Shared[object]] = {}
        self.containers: dict[int, Container] = {}
        self.input: Container | None = None

    def pieces(self, side: int, request: Request) -> Iterator[Piece]:
        """Its part of a table."""
        return self.readers[side](request) if side in self.readers else iter(())

    def number(self) -> int:
        """Its own, where its input is one line of a range."""
        return int(next(self.batches).column(0)[0].as_py())

    def fill(self, container: Container) -> None:
        """Take the task's input for a container's parcels."""
        self.input = container
        for batch in self.batches:
            for payload in batch.column("payload"):
                container.take_in(opened(payload.as_buffer()))

    def new_shared(self, number: int, kind: type[Shared[object]]) -> Shared[object]:
        """For unpickling, which then sets its attributes."""
        return self.shared.setdefault(number, kind.__new__(kind))

    def new_container(
        self, topic: int, make: Callable[[Workspace, MemoryBudget], Container], is_tally: bool
    ) -> Container:
        """For unpickling."""
        made = make(self.workspace, self.workspace.for_tallies if is_tally else self.workspace.for_counts)
        if self._is_trial:
            vars(made)["add"] = lambda *_: None
        return self.containers.setdefault(topic, made)


class Shipment(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a stage so that the copy has the task's own pool, workspace, containers and shared objects."""

    def __init__(self, stage: Callable[[Task], object], pool: Pool, topic_of: Callable[[Container], int]) -> None:
        super().__init__(stream := io.BytesIO())
        self._pool, self._topic_of = pool, topic_of
        self.shared: list[Shared[object]] = []
        self.containers: dict[int, Container] = {}
        self.dump(stage)
        self.data = stream.getvalue()

    def persistent_id(self, value: object) -> str | None:
        return "pool" if isinstance(value, Pool) else "workspace" if isinstance(value, Workspace) else None

    def reducer_override(self, value: Any) -> object:
        if isinstance(value, Container):
            self.containers[topic := self._topic_of(value)] = value
            return Task.new_container, (self._pool, topic, value.recipe(), value.holds_tallies)
        if isinstance(value, Shared):
            self.shared.append(value)
            return Task.new_shared, (self._pool, len(self.shared) - 1, type(value)), vars(value) | value.blanked()
        if isinstance(value, _LOCK):
            return threading.Lock, ()
        if isinstance(value, _CACHED) and "<locals>" in value.__wrapped__.__qualname__:
            return cache, (value.__wrapped__,)
        if isinstance(value, Columns) and value.lookup:  # They have been read, and may be streams.
            return replace(value, lookup=()).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    task: Task

    def persistent_load(self, name: str) -> object:
        return self.task if name == "pool" else self.task.workspace


def sealed(parcel: Parcel) -> bytes:
    """By way of PyArrow, whose text holds only a slice's own letters. Polars' views would bring all the frame's."""
    table, stream = parcel.frame.to_arrow(), pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return pickle.dumps((parcel.bucket, stream.getvalue().to_pybytes(), parcel.label))


def opened(payload: bytes) -> Parcel:
    """The inverse."""
    bucket, stream, label = pickle.loads(payload)
    return Parcel(bucket, pl.read_ipc_stream(stream), label)


def run_task(shipped: bytes, orders: Orders, batches: Batches) -> Batches:
    """Run a stage, and only then give its messages."""
    waiting, size = list[Message](), 0
    try:
        for message in _messages(shipped, orders, batches):
            waiting.append(message)
            if (size := size + len(message[2])) >= BATCH_BYTES or message[0] == ANSWER:
                columns = dict(zip(("topic", "bucket", "payload"), zip(*waiting, strict=True), strict=True))
                yield pa.record_batch(columns, pa.schema({"topic": "int32", "bucket": "int32", "payload": "binary"}))
                waiting, size = [], 0
    except Exception as error:
        if type(error).__module__.startswith("pyspark"):
            raise
        advice = " Every executor must reach the inputs and --out, as the driver does."
        advice *= isinstance(error, FileNotFoundError | PermissionError)
        cause = traceback.format_exc() * orders.shows_causes  # It may quote a count, and Spark logs it.
        raise RuntimeError(f"fastscore: {explain_failure(error)[1]}{advice}\n{cause}") from None


def _messages(shipped: bytes, orders: Orders, batches: Batches) -> Iterator[Message]:
    rank = orders.rank, TaskContext.get().partitionId()
    with Workspace(orders.resources) as workspace:
        unpickler = _Unpickler(io.BytesIO(shipped))
        task = unpickler.task = Task(workspace, batches, is_trial=orders.is_trial)
        try:
            value = unpickler.load()(task)
            answer = Answer(rank, None, value, tuple(own.learnt() for _, own in sorted(task.shared.items())), Counter())
        except Exception as error:
            # Running again would not mend bad input, so it is an answer, and Spark neither retries nor logs it.
            is_signal = type(error).__module__.startswith("fastscore") and not isinstance(error, FastscoreError)
            if not (is_signal or isinstance(error, InputError)):
                raise
            answer, task.containers = Answer(rank, error, None, (), Counter()), {}
        deque(batches, maxlen=0)
        for topic, container in task.containers.items():
            buckets = orders.buckets if container.is_keyed or orders.spreads_all else 1
            for parcel in container.parcels(buckets) if container is not task.input else ():
                answer.sent[topic] += len(payload := sealed(parcel))
                yield topic, parcel.bucket, payload
        yield ANSWER, 0, pickle.dumps(answer)
