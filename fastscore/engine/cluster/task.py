"""What runs on an executor: a copy of a stage, on one partition.

No message is given until all the input has been read: a worker that writes while its executor is still sending can fill
both sockets and hang.
"""

import operator
import pickle
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import TypeVar

import pyarrow as pa

from fastscore.core.errors import InputError, Signal
from fastscore.engine.cluster.messages import ANSWER, Answer, Message, Orders, seal, unseal
from fastscore.engine.cluster.shipment import unpack
from fastscore.runtime.pool import InlinePool
from fastscore.runtime.sharing import Container
from fastscore.runtime.workspace import Workspace
from fastscore.tables.source import Piece, PieceRequest

Value = TypeVar("Value")
Batches = Iterator[pa.RecordBatch]


class Task(InlinePool):
    """The pool of a stage's copy, and the way to its input."""

    def __init__(self, partition: int, batches: Batches) -> None:
        super().__init__()
        self.partition = partition  # Its number in the whole job, which may have several feeds.
        self.batches = batches
        self.readers: dict[int, Callable[[PieceRequest], Iterator[Piece]]] = {}  # For the sides that it has a part of.
        self.filled: Container | None = None  # The container that holds its input, and so is not sent on.

    def pieces(self, side: int, request: PieceRequest) -> Iterator[Piece]:
        """Return the pieces of the task's part of a table."""
        if side not in self.readers:
            return iter(())
        return self.readers[side](request)

    def read_number(self) -> int:
        """Read the task's number, where its input was made by `Executors.numbered`."""
        return int(next(self.batches).column(0)[0].as_py())

    def fill(self, container: Container) -> None:
        """Read the task's input into a container, where it consists of messages."""
        self.filled = container
        for batch in self.batches:
            for payload in batch.column("payload"):
                container.take_in(unseal(payload.as_buffer()))


def run_task(
    shipped: bytes,
    orders: Orders,
    task: Task,
    call: Callable[[Callable[[Task], object], Task], object] = operator.call,
) -> Iterator[Message]:
    """Run a copy of a stage by way of `call`, and then give the rows of its containers and, last, its answer."""
    with Workspace(orders.resources) as workspace:
        copy = unpack(shipped, task, workspace, is_trial=orders.is_trial)
        try:
            value = call(copy.stage, task)
        except (InputError, Signal) as fault:
            # Running again would not mend bad input, so it is an answer, and is neither retried nor logged.
            answer = Answer(orders.feed, task.partition, value=None, ledgers=[], sent_bytes=Counter(), fault=fault)
            outgoing = {}
        else:
            answer = Answer(orders.feed, task.partition, value, copy.ledgers, sent_bytes=Counter())
            outgoing = {topic: held for topic, held in copy.containers.items() if held is not task.filled}
        deque(task.batches, maxlen=0)  # Whatever input the stage has left unread.

        for topic, container in outgoing.items():
            buckets = orders.buckets if container.is_keyed or orders.spreads_all else 1
            for parcel in container.parcels(buckets):
                payload = seal(parcel)
                answer.sent_bytes[topic] += len(payload)
                yield Message(topic, parcel.bucket, payload)
        yield Message(ANSWER, 0, pickle.dumps(answer))
