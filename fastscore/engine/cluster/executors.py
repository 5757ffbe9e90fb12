"""All that the driver's pool asks of the machines that run its tasks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

if TYPE_CHECKING:  # Local runs import this module too, and need none of the rest.
    from fastscore.core.keywords import TableLike
    from fastscore.engine.cluster.messages import Message, Orders
    from fastscore.engine.cluster.pool import Cluster
    from fastscore.engine.cluster.splits import SpreadFrame
    from fastscore.tables.source import OpenOptions

Dataset: TypeAlias = Any  # Rows in partitions. Only the executors that made it can look inside.


class Executors(ABC):
    """One run's use of a cluster, which lasts for a `with` block."""

    most_tally_bytes = 32_000_000  # The driver finishes so much of an exchange sooner than a job could start.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        return None

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks run at once."""

    @abstractmethod
    def numbered(self, partitions: int) -> Dataset:
        """Make so many partitions, each of one row that holds its number."""

    @abstractmethod
    def from_messages(self, messages: Sequence[Message]) -> Dataset:
        """Hand over some messages that the driver has made."""

    @abstractmethod
    def union(self, datasets: Sequence[Dataset]) -> Dataset:
        """Put the partitions of several datasets one after another."""

    @abstractmethod
    def of_topic(self, messages: Dataset, topic: int) -> Dataset:
        """Leave out the messages of other topics. Each of the rest stays in its partition."""

    @abstractmethod
    def shuffle(self, messages: Dataset, buckets: int) -> Dataset:
        """Bring all the messages of each bucket together, in as many partitions as there are buckets."""

    @abstractmethod
    def coalesce(self, dataset: Dataset, partitions: int) -> Dataset:
        """Join whole partitions, until there are no more than so many."""

    @abstractmethod
    def map(self, dataset: Dataset, shipped: bytes, orders: Orders) -> Dataset:
        """Call `run_task` on each partition, and return the messages of exactly one attempt of each task."""

    @abstractmethod
    def keep(self, messages: Dataset) -> Dataset:
        """Hold messages that will be read more than once."""

    @abstractmethod
    def collect(self, messages: Dataset, topics: list[int]) -> list[Message]:
        """Bring the messages of some topics to the driver."""

    def open_frame(self, table: TableLike, options: OpenOptions, cluster: Cluster) -> SpreadFrame | None:
        """Open a table that the executors already have in partitions, or return None if this is no such table."""
        return None
