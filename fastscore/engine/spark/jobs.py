"""Spark's jobs, by calls that classic sessions and Spark Connect both have."""

from __future__ import annotations

import logging
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from fastscore.core.errors import FastscoreError
from fastscore.core.version import VERSION
from fastscore.engine.spark.task import SCHEMA, Batches, Orders

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MOST_ATTEMPTS = 3
_PY4J_LOGGERS = ("", "py4j.clientserver", "py4j.java_gateway")


class ClusterError(FastscoreError):
    """Spark gave up on a job."""


def _entry(shipped: bytes, orders: Orders, threads: str) -> Callable[[Batches], Batches]:
    """A function that Spark can ship by value, and that needs nothing of fastscore until it has checked for it."""
    sealed, version = pickle.dumps(orders), VERSION

    def entry(batches: Batches) -> Batches:
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
        with suppress(ImportError):
            import fastscore
            from fastscore.engine.spark.task import run_task

            if fastscore.__version__ == version:
                return run_task(shipped, pickle.loads(sealed), batches)
        raise RuntimeError(f"fastscore: Install fastscore {version} on every executor, as docs/spark.md shows.")

    entry.__annotations__ = {}
    return entry


def _is_debugging() -> bool:
    return bool(os.environ.get("FASTSCORE_DEBUG"))


def _is_from_spark(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark", "py4j", "grpc"))


def _in_short(error: BaseException) -> FastscoreError:
    """Spark's own message can quote cells, and is pages long."""
    kinds = re.findall(r"\[([A-Z_]{6,}[A-Z_.]*)\]|\b([A-Z]\w+(?:Exception|Error|Failure))\b", str(error))
    named = f"It reported {', '.join(list(dict.fromkeys(map(''.join, kinds)))[:4]) or type(error).__name__}."
    cause = [named, *re.findall(r"RuntimeError: fastscore: (.+)", str(error))][-1]
    return ClusterError(f"A Spark job failed, and nothing was published. {cause} Spark's own log has more.")


class Jobs:
    """One run's use of a session. Leaving it cancels its jobs, drops what it cached, and shortens Spark's errors."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark, self._tag = spark, f"fastscore-{secrets.token_hex(8)}"
        self._threads = spark.conf.get("spark.task.cpus", "1")
        self._kept: list[DataFrame] = []
        self._callers_error = sys.exc_info()[1]

    def _follows_interruption(self, error: BaseException | None) -> bool:
        """Ctrl-C may end Java too, and then PySpark's failure to tidy up hides it."""
        while error is not None and error is not self._callers_error:
            if isinstance(error, KeyboardInterrupt):
                return True
            error = error.__context__
        return False

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        """Py4J logs tracebacks for Ctrl-C."""
        return "py4j" not in record.pathname or not self._follows_interruption(sys.exc_info()[1])

    def __enter__(self) -> Self:
        with suppress(RuntimeError):  # A classic session has tags from 4.0.
            self.spark.addTag(self._tag)
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).addFilter(self._is_worth_logging)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).removeFilter(self._is_worth_logging)
        with suppress(Exception):  # Spark may be gone.
            self.spark.removeTag(self._tag)
            self.spark.interruptTag(self._tag)
        with suppress(Exception):
            for frame in reversed(self._kept):
                frame.unpersist()
        if isinstance(error, Exception) and self._follows_interruption(error):
            raise KeyboardInterrupt from None
        if error and _is_from_spark(error):
            raise _in_short(error) from error if _is_debugging() else None

    @cached_property
    def slots(self) -> int:
        """How many tasks run at once, which is how many partitions Spark gives a range."""
        return int(self.spark.range(1 << 16).selectExpr("spark_partition_id()").tail(1)[0][0]) + 1

    def map(self, frame: DataFrame, shipped: bytes, orders: Orders) -> DataFrame:
        """The messages of a stage on each partition."""
        return frame.mapInArrow(_entry(shipped, orders._replace(shows_causes=_is_debugging()), self._threads), SCHEMA)

    def shuffle(self, messages: DataFrame, buckets: int) -> DataFrame:
        """Give each bucket a partition of its own, by a number that Spark hashes to it."""
        if buckets == 1:
            return messages.coalesce(1)
        hashed = self.spark.range(32 * buckets, numPartitions=1).selectExpr(f"pmod(hash(int(id)), {buckets})", "id")
        numbers = dict(map(tuple, hashed.collect()))
        listed = ", ".join(str(numbers.get(bucket, 0)) for bucket in range(buckets))
        return messages.selectExpr("*", f"array({listed})[bucket] as place").repartition(buckets, "place").drop("place")

    def keep(self, messages: DataFrame) -> DataFrame:
        """Have executors hold messages that later stages read. Spark makes lost ones again."""
        from pyspark import StorageLevel

        self._kept.append(messages.persist(StorageLevel.DISK_ONLY))
        return messages

    def collect(self, messages: DataFrame, topics: list[int]) -> list[tuple[int, bytes]]:
        """The topic and payload of some messages.

        If rows that are read again after a loss come in another order, Spark ends a job that is part done. Only its
        text tells that from other failures, so any failure is tried anew, with nothing kept of the failed job.
        """
        for attempt in range(1, MOST_ATTEMPTS + 1):
            try:
                return [(row.topic, row.payload) for row in messages.where(messages.topic.isin(topics)).collect()]
            except Exception as error:
                if attempt == MOST_ATTEMPTS or self._follows_interruption(error):
                    raise
            if self._kept and messages is self._kept[-1]:
                self.keep(self._kept.pop().unpersist())
        raise AssertionError
