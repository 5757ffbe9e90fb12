"""Executors that are only lists in this process, so that tests run all of a cluster's code without Java.

Each task still gets a pickled copy of its stage. If it changes that copy in a way that would be lost, it fails.
"""

from collections.abc import Sequence
from itertools import chain, pairwise

import pyarrow as pa

from fastscore.engine.cluster.executors import Executors
from fastscore.engine.cluster.lost_changes import call_and_check
from fastscore.engine.cluster.messages import Message, Orders, as_batch
from fastscore.engine.cluster.task import Task, run_task

MessageLists = list[list[Message]]  # A list for each partition.


class InProcess(Executors):
    """Executors that run their tasks one after another. Tests pass an instance as `engine`."""

    def __init__(self, slots: int = 3, most_tally_bytes: int = Executors.most_tally_bytes) -> None:
        self._slots = slots
        self.most_tally_bytes = most_tally_bytes

    @property
    def slots(self) -> int:
        return self._slots

    def numbered(self, partitions: int) -> range:
        return range(partitions)

    def from_messages(self, messages: Sequence[Message]) -> MessageLists:
        return [list(messages[slot :: self._slots]) for slot in range(self._slots)]

    def union(self, datasets: Sequence[MessageLists]) -> MessageLists:
        return list(chain.from_iterable(datasets))

    def of_topic(self, messages: MessageLists, topic: int) -> MessageLists:
        return [self.collect([partition], [topic]) for partition in messages]

    def shuffle(self, messages: MessageLists, buckets: int) -> MessageLists:
        partitions: MessageLists = [[] for _ in range(buckets)]
        for message in chain.from_iterable(reversed(messages)):  # A real shuffle does not keep the order either.
            partitions[message.bucket % buckets].append(message)
        return partitions

    def coalesce(self, dataset: MessageLists, partitions: int) -> MessageLists:
        edges = [len(dataset) * number // partitions for number in range(partitions + 1)]
        return [list(chain.from_iterable(dataset[start:stop])) for start, stop in pairwise(edges) if start < stop]

    def map(self, dataset: range | MessageLists, shipped: bytes, orders: Orders) -> MessageLists:
        outputs = []
        for number, partition in enumerate(dataset):
            batch = as_batch(partition) if isinstance(partition, list) else pa.record_batch({"id": [partition]})
            outputs.append(list(run_task(shipped, orders, Task(number, iter([batch])), call_and_check)))
        return outputs

    def keep(self, messages: MessageLists) -> MessageLists:
        return messages

    def collect(self, messages: MessageLists, topics: list[int]) -> list[Message]:
        return [message for message in chain.from_iterable(messages) if message.topic in topics]
