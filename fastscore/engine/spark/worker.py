"""What runs in Spark's Python worker: one task, whose messages leave as Arrow batches."""

import traceback

from pyspark import TaskContext
from pyspark.errors import PySparkException

from fastscore.core.errors import explain_failure
from fastscore.engine.cluster.messages import ANSWER, Message, Orders, as_batch
from fastscore.engine.cluster.task import Batches, Task, run_task

BATCH_BYTES = 8_000_000


def run_partition(shipped: bytes, orders: Orders, batches: Batches, *, shows_causes: bool = False) -> Batches:
    """Run a stage on one partition, and only then give its messages."""
    waiting: list[Message] = []
    waiting_bytes = 0
    try:
        for message in run_task(shipped, orders, Task(TaskContext.get().partitionId(), batches)):
            waiting.append(message)
            waiting_bytes += len(message.payload)
            if waiting_bytes >= BATCH_BYTES or message.topic == ANSWER:
                yield as_batch(waiting)
                waiting = []
                waiting_bytes = 0
    except PySparkException:
        raise
    except Exception as error:
        _, text = explain_failure(error)
        if isinstance(error, FileNotFoundError | PermissionError):
            text += " Every executor must reach the inputs and --out, as the driver does."
        cause = traceback.format_exc() if shows_causes else ""  # It may quote a count, and Spark logs it.
        raise RuntimeError(f"fastscore: {text}\n{cause}") from None
