"""Spark's jobs, by calls that classic sessions and Spark Connect both have."""

from __future__ import annotations

import logging
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Self

from pyspark import StorageLevel
from pyspark.errors import PySparkException

from fastscore.core.errors import FastscoreError
from fastscore.core.keywords import TableLike
from fastscore.core.version import VERSION
from fastscore.engine.cluster.executors import Executors
from fastscore.engine.cluster.messages import Message, Orders
from fastscore.engine.cluster.pool import Cluster
from fastscore.engine.cluster.task import Batches
from fastscore.engine.spark.frames import SparkFrame, open_spark_frame
from fastscore.engine.spark.session import is_spark_frame, setting_of
from fastscore.tables.source import OpenOptions

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MESSAGE_SCHEMA = "topic int, bucket int, payload binary"
MOST_ATTEMPTS = 3
_PY4J_LOGGERS = ("", "py4j.clientserver", "py4j.java_gateway")
_ERROR_NAME = re.compile(r"\[([A-Z_]{6,}[A-Z_.]*)\]|\b([A-Z]\w+(?:Exception|Error|Failure))\b")


class ClusterError(FastscoreError):
    """Spark gave up on a job."""


def _entry(shipped: bytes, orders: Orders, threads: str) -> Callable[[Batches], Batches]:
    """Make a function that Spark can ship by value, and that needs nothing of fastscore until it has checked for it."""
    pickled_orders = pickle.dumps(orders)
    version = VERSION
    shows_causes = _is_debugging()

    def entry(batches: Batches) -> Batches:
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
        with suppress(ImportError):
            import fastscore
            from fastscore.engine.spark.worker import run_partition

            if fastscore.__version__ == version:
                return run_partition(shipped, pickle.loads(pickled_orders), batches, shows_causes=shows_causes)
        raise RuntimeError(f"fastscore: Install fastscore {version} on every executor, as docs/spark.md shows.")

    entry.__annotations__ = {}
    return entry


def _is_debugging() -> bool:
    return bool(os.environ.get("FASTSCORE_DEBUG"))


def _is_from_spark(error: BaseException) -> bool:
    """Tell whether PySpark raised an error, or one of the libraries by which it reaches the JVM."""
    bases: list[type[Exception]] = [PySparkException]
    with suppress(ImportError):  # Only a classic session needs it.
        from py4j.protocol import Py4JError

        bases.append(Py4JError)
    with suppress(ImportError):  # Only Spark Connect needs it.
        from grpc import FutureCancelledError, FutureTimeoutError, RpcError

        bases += [RpcError, FutureCancelledError, FutureTimeoutError]
    return isinstance(error, tuple(bases))


def _in_short(error: BaseException) -> FastscoreError:
    """Put a failure in one line. Spark's own message can quote cells, and is pages long."""
    if workers_messages := re.findall(r"RuntimeError: fastscore: (.+)", str(error)):
        cause = workers_messages[-1]
    else:
        names = [condition or exception for condition, exception in _ERROR_NAME.findall(str(error))]
        first_names = list(dict.fromkeys(names))[:4]
        cause = f"It reported {', '.join(first_names) or type(error).__name__}."
    return ClusterError(f"A Spark job failed, and nothing was published. {cause} Spark's own log has more.")


class Jobs(Executors):
    """One run's use of a session. Leaving it cancels its jobs, drops what it cached, and shortens Spark's errors."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._tag = f"fastscore-{secrets.token_hex(8)}"
        self._threads = setting_of(spark, "spark.task.cpus", "1")
        self._kept: list[DataFrame] = []
        self._callers_error = sys.exc_info()[1]

    def _follows_interruption(self, error: BaseException | None) -> bool:
        """Tell whether Ctrl-C led to an error. It may end Java too, and PySpark's failure to tidy up then hides it."""
        while error is not None and error is not self._callers_error:
            if isinstance(error, KeyboardInterrupt):
                return True
            error = error.__context__
        return False

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        """Leave out the tracebacks that Py4J logs for Ctrl-C."""
        return "py4j" not in record.pathname or not self._follows_interruption(sys.exc_info()[1])

    def __enter__(self) -> Self:
        with suppress(RuntimeError):  # A classic session has tags from 4.0.
            self._spark.addTag(self._tag)
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).addFilter(self._is_worth_logging)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).removeFilter(self._is_worth_logging)
        with suppress(Exception):  # Spark may be gone.
            self._spark.removeTag(self._tag)
            self._spark.interruptTag(self._tag)
        with suppress(Exception):
            for frame in reversed(self._kept):
                frame.unpersist()
        if isinstance(error, Exception) and self._follows_interruption(error):
            raise KeyboardInterrupt from None
        if error and _is_from_spark(error):
            cause = error if _is_debugging() else None
            raise _in_short(error) from cause

    @cached_property
    def slots(self) -> int:
        """How many tasks run at once, which is how many partitions Spark gives a range."""
        (last_row,) = self._spark.range(1 << 16).selectExpr("spark_partition_id()").tail(1)
        return int(last_row[0]) + 1

    def numbered(self, partitions: int) -> DataFrame:
        return self._spark.range(partitions, numPartitions=partitions)

    def from_messages(self, messages: Sequence[Message]) -> DataFrame:
        rows = [(message.topic, message.bucket, bytearray(message.payload)) for message in messages]
        return self._spark.createDataFrame(rows, MESSAGE_SCHEMA)

    def union(self, datasets: Sequence[DataFrame]) -> DataFrame:
        return reduce(lambda first, second: first.union(second), datasets)

    def of_topic(self, messages: DataFrame, topic: int) -> DataFrame:
        return messages.where(messages.topic == topic)

    def shuffle(self, messages: DataFrame, buckets: int) -> DataFrame:
        """Give each bucket a partition of its own, by a number that Spark hashes to that partition."""
        if buckets == 1:
            return messages.coalesce(1)
        candidates = self._spark.range(32 * buckets, numPartitions=1)
        hashed = candidates.selectExpr(f"pmod(hash(int(id)), {buckets})", "id")
        number_by_partition = dict(map(tuple, hashed.collect()))
        numbers = ", ".join(str(number_by_partition.get(bucket, 0)) for bucket in range(buckets))
        placed = messages.selectExpr("*", f"array({numbers})[bucket] as place")
        return placed.repartition(buckets, "place").drop("place")

    def coalesce(self, dataset: DataFrame, partitions: int) -> DataFrame:
        return dataset.coalesce(partitions)

    def map(self, dataset: DataFrame, shipped: bytes, orders: Orders) -> DataFrame:
        return dataset.mapInArrow(_entry(shipped, orders, self._threads), MESSAGE_SCHEMA)

    def keep(self, messages: DataFrame) -> DataFrame:
        """Have executors hold messages on disk. Spark makes lost ones again, and all of them if it may hold none."""
        with suppress(Exception):  # Serverless compute refuses. Any other fault will show in the next job too.
            self._kept.append(messages.persist(StorageLevel.DISK_ONLY))
        return messages

    def collect(self, messages: DataFrame, topics: list[int]) -> list[Message]:
        """Bring the messages of some topics to the driver, in up to three attempts.

        If rows that are read again after a loss come in another order, Spark ends a job that is part done. Only its
        text tells that from other failures, so any failure is tried anew, with nothing kept of the failed job.
        """
        for attempt in range(1, MOST_ATTEMPTS + 1):
            try:
                rows = messages.where(messages.topic.isin(topics)).collect()
                return [Message(row.topic, row.bucket, row.payload) for row in rows]
            except Exception as error:
                if attempt == MOST_ATTEMPTS or self._follows_interruption(error):
                    raise
            if self._kept and messages is self._kept[-1]:
                self.keep(self._kept.pop().unpersist())
        raise AssertionError

    def open_frame(self, table: TableLike, options: OpenOptions, cluster: Cluster) -> SparkFrame | None:
        if not is_spark_frame(table):
            return None
        return open_spark_frame(table, options, cluster)
