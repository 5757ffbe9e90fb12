"""Measurements that a warm process with one Polars thread makes of itself, under py-spy."""

import time
from dataclasses import dataclass
from unittest.mock import patch

from benchmarks.cores.recording import add_lock, record
from benchmarks.cores.simulation import replay
from benchmarks.harness import lock
from benchmarks.harness.job import Job
from fastscore.core import machine


@dataclass(frozen=True)
class Estimate:
    """A job's recorded CPU time, and the time that its replay takes."""

    cpu_seconds: float
    seconds: float


def lock_share(job: Job, least_cpu_seconds: float) -> float:
    """Return the share of CPU time under the lock, over as many runs as it takes to have enough samples."""
    cpu_seconds = locked_seconds = 0.0
    while cpu_seconds < least_cpu_seconds:
        job.clear()
        with lock.sampling() as seconds_by_stack:
            start = time.process_time()
            job()
            cpu_seconds += time.process_time() - start
        locked_seconds += sum(seconds_by_stack.values())
    return locked_seconds / cpu_seconds


def estimate(job: Job, cores: int, memory: int) -> Estimate:
    """Record a job as it would be cut into tasks on another machine, and replay it there."""
    job.clear()
    with (
        patch.object(machine, "cores", return_value=cores),
        patch.object(machine, "memory", return_value=memory),
        lock.sampling() as seconds_by_stack,
    ):
        recording = record(job)
    add_lock(recording.job, seconds_by_stack)
    return Estimate(recording.job.cpu_seconds, replay(recording.job, cores=cores, threads=recording.threads))
