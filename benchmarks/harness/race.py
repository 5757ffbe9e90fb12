"""Time several sides in turns."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.harness.job import Job
from benchmarks.harness.process import Process

# Two rounds that are this long together have averaged out the machine's noise.
ENOUGH_SECONDS = 20


@dataclass(frozen=True)
class Lap:
    """What one call cost, and what it returned."""

    seconds: float
    cpu_seconds: float
    answer: Any


@dataclass(frozen=True)
class Apart:
    """A side that runs in another process."""

    process: Process
    run: Callable[[], Any]


Side = Callable[[], Any] | Apart


def lap(side: Side) -> Lap:
    """Time one call. The last result and the garbage are removed before the clock starts."""
    if isinstance(side, Apart):
        return side.process.call(lap, side.run)
    if isinstance(side, Job):
        side.clear()
    gc.collect()
    wall, cpu = time.perf_counter(), time.process_time()
    answer = side()
    return Lap(time.perf_counter() - wall, time.process_time() - cpu, answer)


def best_laps(benchmark: BenchmarkFixture, sides: Mapping[str, Side], rounds: int) -> dict[str, Lap]:
    """Return each side's best lap. The first may load kernels or fill the page cache, which that leaves out.

    pytest-benchmark runs the rounds. Its own time is that of a whole round, and its report has each side's beside it.
    """
    laps: dict[str, list[Lap]] = {name: [] for name in sides}

    def one_round() -> None:
        for name, side in sides.items():
            if len(laps[name]) < 2 or sum(earlier.seconds for earlier in laps[name]) < ENOUGH_SECONDS:
                laps[name].append(lap(side))

    benchmark.pedantic(one_round, rounds=rounds)
    benchmark.extra_info["seconds"] = {name: [one.seconds for one in laps[name]] for name in sides}
    return {name: min(laps[name], key=lambda one: one.seconds) for name in sides}
