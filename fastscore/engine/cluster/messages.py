"""What travels between the driver and its tasks, and from one task to another."""

import pickle
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from fastscore.core.settings import Resources
from fastscore.runtime.sharing import Ledger, Parcel

ANSWER = -1  # The topic of a task's last message.


class Orders(NamedTuple):
    """How to run a stage."""

    resources: Resources
    buckets: int
    feed: int = 0  # Which of the stage's feeds the tasks read.
    is_trial: bool = False  # Then containers take nothing in.
    spreads_all: bool = False  # Whether even a container without keys goes into buckets.


class Message(NamedTuple):
    """One row of a task's output. Its payload is opaque, so the cluster moves no table cell by cell."""

    topic: int  # A container's number, or ANSWER.
    bucket: int
    payload: bytes  # A sealed parcel, or a pickled answer.


class Answer(NamedTuple):
    """What the driver gets of a task. In order of feed and partition, tasks have read the tables in their order."""

    feed: int
    partition: int
    value: Any
    ledgers: list[Ledger]  # The task's copies, in the shipment's order.
    sent_bytes: Counter[int]  # By topic.
    fault: Exception | None = None  # Bad input, or a signal. Nothing else in the answer then counts.


def as_batch(messages: Sequence[Message]) -> pa.RecordBatch:
    """Put messages into Arrow columns, as tasks read and write them."""
    return pa.record_batch(
        {
            "topic": pa.array([message.topic for message in messages], pa.int32()),
            "bucket": pa.array([message.bucket for message in messages], pa.int32()),
            "payload": pa.array([message.payload for message in messages], pa.binary()),
        }
    )


def seal(parcel: Parcel) -> bytes:
    """Turn a parcel into a message's payload."""
    table = parcel.frame.to_arrow()  # Its text holds only a slice's letters. Polars' views would bring all the frame's.
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return pickle.dumps((parcel.bucket, stream.getvalue().to_pybytes(), parcel.label))


def unseal(payload: bytes) -> Parcel:
    """Turn a message's payload back into a parcel."""
    bucket, stream, label = pickle.loads(payload)
    return Parcel(bucket, pl.read_ipc_stream(stream), label)
