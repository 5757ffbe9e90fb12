"""Measurements that a process with one Polars thread makes of itself, under py-spy."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from unittest.mock import patch

from numba.core.event import install_recorder

from benchmarks.cores.recording import add_lock, record
from benchmarks.cores.simulation import replay
from benchmarks.harness import lock
from benchmarks.harness.job import Job
from fastscore.core import machine

Value = TypeVar("Value")


@dataclass(frozen=True)
class Estimate:
    """A job's recorded CPU time, and the time that its replay takes."""

    cpu_seconds: float
    seconds: float


def _sample_warm(job: Job, run: Callable[[], Value]) -> tuple[Value, dict[str, float]]:
    """Sample the lock during a run. One that loads a kernel, which holds the lock for long, is made again."""
    while True:
        job.clear()
        with install_recorder("numba:compiler_lock") as loads, lock.sampling() as seconds_by_stack:
            value = run()
        if not loads.buffer:
            return value, seconds_by_stack


def lock_share(job: Job, least_cpu_seconds: float) -> float:
    """Return the share of CPU time under the lock, over as many runs as it takes to have enough samples."""

    def run() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    cpu_seconds = locked_seconds = 0.0
    while cpu_seconds < least_cpu_seconds:
        seconds, seconds_by_stack = _sample_warm(job, run)
        cpu_seconds += seconds
        locked_seconds += sum(seconds_by_stack.values())
    return locked_seconds / cpu_seconds


def estimate(job: Job, cores: int, memory: int) -> Estimate:
    """Record a job as it would be cut into tasks on another machine, and replay it there."""
    with patch.object(machine, "cores", return_value=cores), patch.object(machine, "memory", return_value=memory):
        recording, seconds_by_stack = _sample_warm(job, partial(record, job))
    add_lock(recording.job, seconds_by_stack)
    return Estimate(recording.job.cpu_seconds, replay(recording.job, cores=cores, threads=recording.threads))
