"""Running tasks on Spark, and bringing back their answers and their faults.

A task's only effects are its messages and uniquely named files that they list. Spark keeps the messages of exactly one
attempt of each task, so a retried or speculative one never counts twice.
"""

from __future__ import annotations

import logging
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from fastscore import __version__
from fastscore.core.errors import FastscoreError, InputError, explain_failure
from fastscore.engine.faults import BadCounts, NeedsSurvey, RepeatedKeys
from fastscore.engine.spark.messages import ANSWER, FAULT, SCHEMA, Message, as_batches, to_driver

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Row, SparkSession

Task = Callable[[Iterator[pa.RecordBatch]], Iterator[Message]]  # From a partition's Arrow batches.

# Running these again would not help, so they travel as messages, and Spark neither retries nor logs them.
FAULTS = (InputError, BadCounts, RepeatedKeys, NeedsSurvey)
_UNREACHED = (FileNotFoundError, PermissionError)
_PY4J_LOGGERS = ("", "py4j.clientserver", "py4j.java_gateway")
_REPORTED = re.compile(r"RuntimeError: fastscore: (.+)")
_ROLLBACK = re.compile(r"cannot rollback|with indeterminate results")

MOST_ATTEMPTS = 4  # As Spark allows a stage.


class ClusterError(FastscoreError):
    """Spark gave up on a job."""


class UnreadFileError(ClusterError):
    """Spark's own reader gave up on a file."""


def run_task(task: Task, batches: Iterator[pa.RecordBatch], rank: int) -> Iterator[pa.RecordBatch]:
    """On an executor. Of several faults, the driver reports the one of lowest `rank`."""

    def messages() -> Iterator[Message]:
        try:
            yield from task(batches)
        except FAULTS as fault:
            yield to_driver(FAULT, (rank, fault))
        except Exception as error:
            if type(error).__module__.startswith("pyspark"):
                raise
            advice = " Every executor must reach the inputs and --out, as the driver does." * isinstance(
                error, _UNREACHED
            )
            raise RuntimeError(
                f"fastscore: {explain_failure(error)[1]}{advice}"
            ) from None  # Spark's logs see no count.
        for _ in batches:  # Spark has to finish writing its input.
            pass

    return as_batches(messages())


def _entry(task: Task, rank: int, threads: str) -> Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]:
    """A function that Spark can ship by value, and that needs nothing of fastscore until it has checked for it."""
    from pyspark import cloudpickle

    shipped, version = cloudpickle.dumps((run_task, task)), __version__

    def entry(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
        try:
            from fastscore import __version__ as found

            run, own = pickle.loads(shipped) if found == version else (None, None)
        except ImportError:
            run = None
        if run is None:
            raise RuntimeError(f"fastscore: Install fastscore {version} on every executor, as docs/spark.md shows.")
        return run(own, batches, rank)  # type: ignore[no-any-return]

    return entry


def _failure(error: Exception) -> FastscoreError:
    """Spark's own message can quote cells, and is pages long."""
    text = str(error)
    if reported := _REPORTED.findall(text):
        cause = reported[-1]
    elif _ROLLBACK.search(text):
        cause = "It kept losing executors' output. Write the tables to Parquet first, or use steadier executors."
    else:
        kinds = re.findall(r"\[([A-Z_]{6,}[A-Z_.]*)\]|\b([A-Z]\w+(?:Exception|Error|Failure))\b", text)
        cause = f"It reported {', '.join(list(dict.fromkeys(map(''.join, kinds)))[:4]) or type(error).__name__}."
    kind = UnreadFileError if "[FAILED_READ_FILE" in text else ClusterError
    return kind(f"A Spark job failed, and nothing was published. {cause} Spark's own log has more.")


def _if_debugging(error: Exception) -> Exception | None:
    """A traceback prints an error's cause."""
    return error if os.environ.get("FASTSCORE_DEBUG") else None


class Cluster:
    """One run's use of a session. Leaving it cancels its jobs, drops what it cached, and shortens Spark's errors."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark, self._tag = spark, f"fastscore-{secrets.token_hex(8)}"
        self._threads = spark.sparkContext.getConf().get("spark.task.cpus", "1")
        self._kept: list[DataFrame] = []
        self._callers_error = sys.exc_info()[1]

    def _follows_interruption(self, error: BaseException | None) -> bool:
        while error is not None and error is not self._callers_error:
            if isinstance(error, KeyboardInterrupt):
                return True
            error = error.__context__
        return False

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        """Py4J logs tracebacks for Ctrl-C."""
        return "py4j" not in record.pathname or not self._follows_interruption(sys.exc_info()[1])

    def raise_interruption(self, error: Exception) -> None:
        """Ctrl-C may end Java too, and then PySpark's failure to tidy up hides it."""
        if self._follows_interruption(error):
            raise KeyboardInterrupt from None

    def __enter__(self) -> Self:
        self.spark.sparkContext.addJobTag(self._tag)
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).addFilter(self._is_worth_logging)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for name in _PY4J_LOGGERS:
            logging.getLogger(name).removeFilter(self._is_worth_logging)
        with suppress(Exception):  # Spark may be gone.
            self.spark.sparkContext.removeJobTag(self._tag)
            self.spark.sparkContext.cancelJobsWithTag(self._tag)
            for frame in reversed(self._kept):
                frame.unpersist()
        if isinstance(error, Exception):
            self.raise_interruption(error)
        if isinstance(error, Exception) and is_from_spark(error):
            raise _failure(error) from _if_debugging(error)

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return int(self.spark.sparkContext.defaultParallelism)

    def map(self, frame: DataFrame, task: Task, rank: int = 0) -> DataFrame:
        """The messages of a task on each partition."""
        return frame.mapInArrow(_entry(task, rank, self._threads), SCHEMA)

    def spread(self, items: int, task: Callable[[list[int]], Iterator[Message]], most: int, rank: int = 0) -> DataFrame:
        """The messages of at most `most` tasks, which share out the numbers below `items`."""

        def on_numbers(batches: Iterator[pa.RecordBatch]) -> Iterator[Message]:
            return task([number for batch in batches for number in batch.column(0).to_pylist()])

        return self.map(self.spark.range(items, numPartitions=min(items, most)), on_numbers, rank)

    def shuffle(self, messages: DataFrame, partitions: int) -> DataFrame:
        """Bring each bucket's messages together."""
        return messages.repartitionById(partitions, "bucket") if partitions > 1 else messages.coalesce(1)

    def keep(self, messages: DataFrame) -> DataFrame:
        """Have executors hold messages that several stages read. Spark makes lost ones again."""
        from pyspark import StorageLevel

        self._kept.append(messages.persist(StorageLevel.DISK_ONLY))
        return messages

    def _collect(self, messages: DataFrame, attempt: int = 1) -> list[Row]:
        """Rows that are read again after a loss may come in another order, and Spark then ends a job that is part done.

        Running it anew is safe, since a new query shares no shuffle with the old one.
        """
        try:
            return list(messages.where(messages.topic.isin(ANSWER, FAULT)).collect())
        except Exception as error:
            self.raise_interruption(error)
            if attempt == MOST_ATTEMPTS or not _ROLLBACK.search(str(error)):
                raise
        if messages.is_cached:
            level = messages.storageLevel
            messages.unpersist().persist(level)
        return self._collect(messages, attempt + 1)

    def answers(self, messages: DataFrame) -> list[Any]:
        """Run the job. Raises the first fault, if there is one."""
        try:
            rows = self._collect(messages)
        except Exception as error:
            if is_from_spark(error):
                raise _failure(error) from _if_debugging(error)
            raise
        if faults := [pickle.loads(row.payload) for row in rows if row.topic == FAULT]:
            raise min(faults, key=lambda fault: fault[0])[1]
        return [pickle.loads(row.payload) for row in rows]


def is_from_spark(error: Exception) -> bool:
    """Whether PySpark or its bridge to Java raised it."""
    return type(error).__module__.startswith(("pyspark", "py4j"))
