"""What tasks emit. To Spark, all of it is rows of opaque bytes, so it moves no table cell by cell."""

import io
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from fastscore.runtime.frames import footprint
from fastscore.runtime.runs import by_bucket, concat

SCHEMA = "topic string, bucket int, payload binary"
ANSWER, FAULT = "answer", "fault"  # Topics whose payloads are pickles, for the driver. The others are frames.
MESSAGE_BYTES = 8_000_000
WAITING_BYTES = 64_000_000
SEED = 2000  # Not one that a task's own exchange uses.


class Message(NamedTuple):
    """One row."""

    topic: str
    bucket: int
    payload: bytes

    def frame(self) -> pl.DataFrame:
        """The payload of a topic of frames."""
        return pl.read_ipc_stream(io.BytesIO(self.payload))


def to_driver(topic: str, value: object) -> Message:
    """An answer or a fault."""
    return Message(topic, 0, pickle.dumps(value))


def as_batches(messages: Iterable[Message]) -> Iterator[pa.RecordBatch]:
    """As Arrow, a few megabytes at a time."""
    schema = pa.schema({"topic": pa.string(), "bucket": pa.int32(), "payload": pa.binary()})
    waiting: list[Message] = []
    size = 0
    for message in messages:
        waiting.append(message)
        if (size := size + len(message.payload)) >= MESSAGE_BYTES:
            yield pa.record_batch(list(zip(*waiting, strict=True)), schema)
            waiting, size = [], 0
    if waiting:
        yield pa.record_batch(list(zip(*waiting, strict=True)), schema)


def from_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    """The inverse."""
    for batch in batches:
        yield from map(Message, *(column.to_pylist() for column in batch.columns))


def _serialized(frame: pl.DataFrame) -> bytes:
    """By way of PyArrow, whose text holds only a slice's own letters. Views would bring all the frame's."""
    table, stream = frame.to_arrow(), io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return stream.getvalue()


class Outbox:
    """Frames on their way to a shuffle. They wait for company, so that each bucket's messages are few and large."""

    def __init__(self, keys: dict[str, list[str]], bits: int) -> None:
        self._keys, self._bits = keys, bits
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._waiting_bytes: Counter[str] = Counter()
        self.sent: Counter[str] = Counter()  # Bytes, by topic.

    def send(self, topic: str, frame: pl.DataFrame) -> None:
        """Take in a frame."""
        if frame.height:
            self._waiting[topic].append(frame)
            self._waiting_bytes[topic] += footprint(frame)

    def ready(self, least: int = WAITING_BYTES) -> Iterator[Message]:
        """The messages of each topic that has this many bytes waiting."""
        for topic in [topic for topic, size in self._waiting_bytes.items() if size >= least]:
            frame, starts = by_bucket(concat(self._waiting.pop(topic)), self._keys[topic], self._bits, SEED)
            step = max(MESSAGE_BYTES * frame.height // max(self._waiting_bytes.pop(topic), 1), 1)
            for bucket, (start, end) in enumerate(pairwise(starts.tolist())):
                for first in range(start, end, step):
                    payload = _serialized(frame.slice(first, min(step, end - first)))
                    self.sent[topic] += len(payload)
                    yield Message(topic, bucket, payload)
