"""One thread against two, and the share of the job that more cores cannot speed up."""

import pytest

from benchmarks.harness.fresh import run_fresh
from benchmarks.report.figures import Figure, Section, Timing
from benchmarks.workloads import core
from fastscore.core import machine

SECTION = Section(
    60,
    "Threads",
    "The wide tables, in fresh processes that are pinned to one core or two, with Polars' pool set to match. The\n"
    "serial share is estimated twice. Karp-Flatt is 2 / speed-up − 1, which also counts shared memory bandwidth,\n"
    "idle time at the end, and noise. The calling thread's share of all CPU time counts what is not handed to a\n"
    "pool. The figure for 64 cores is Amdahl's law applied to each, not a measurement.",
)


def amdahl(serial_share, cores):
    return 1 / (serial_share + (1 - serial_share) / cores)


@pytest.mark.skipif(machine.cores() < 2, reason="needs two cores")
def test_two_threads(store, scratch, race, record):
    pair, warm_up = store[core.wide], store[core.paper_size]
    runs = {1: [], 2: []}

    def run(cores):
        runs[cores].append(run_fresh(pair, scratch, warm_up=warm_up, cores=cores))

    race(lambda: run(2), {"one thread": lambda: run(1)})
    one, two = (min(own, key=lambda run: run.seconds) for own in runs.values())
    assert one.score == pytest.approx(two.score, rel=1e-9)
    record(
        Figure("Two threads", two.seconds, peer=Timing("one thread", one.seconds)),
        Figure("Both cores busy", 100 * two.cpu_seconds / (2 * two.seconds), "%"),
    )
    shares = {
        "Karp-Flatt": 2 * two.seconds / one.seconds - 1,
        "calling thread": two.caller_cpu_seconds / two.cpu_seconds,
    }
    for name, share in shares.items():
        record(
            Figure(f"Serial share, {name}", 100 * share, "%"),
            # Noise can put the estimate below 0, where the law has no meaning.
            Figure(f"Speed-up on 64 cores, {name}", amdahl(max(share, 0), 64), "x"),
        )
