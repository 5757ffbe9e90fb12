"""Time grows with the rows, and memory does not. The larger tables repeat the smaller ones' counts under fresh keys."""

import pytest

from benchmarks.harness.job import Job
from benchmarks.jobs import tabulating
from benchmarks.report.figures import Figure, Timing, at_most
from benchmarks.workloads import core, microdata, real
from benchmarks.workloads.store import TINY, Store


def figures(name, small_name, small, large, *, has_targets=False):
    (small_lap, _), (large_lap, peak_gb) = small, large
    time_target, memory_target = (at_most(11), at_most(1.4)) if has_targets else (None, None)
    return (
        Figure(name, large_lap.seconds, peer=Timing(small_name, small_lap.seconds), target=time_target),
        Figure(f"{name}: memory", peak_gb, "GB", target=memory_target),
    )


def test_wide(store, scratch, alone, record):
    warm_up = Job(Store(store.root, TINY)[core.wide], scratch / "warming")
    small, large = (Job(store[workload], scratch / workload.name) for workload in (core.wide, core.ten_times_wide))
    runs = alone(small, warm_up), alone(large, warm_up)
    assert large.result.score == pytest.approx(small.result.score, rel=1e-9)
    record("growth", *figures("wide, 10M rows", "1M rows", *runs, has_targets=True))


@pytest.mark.slow
def test_narrow(store, scratch, alone, record):
    warm_up = Job(Store(store.root, TINY)[core.narrow], scratch / "warming")
    small, large = (Job(store[workload], scratch / workload.name) for workload in (core.narrow, core.hundred_million))
    runs = alone(small, warm_up), alone(large, warm_up)
    assert large.result.summary["rows"] == store.scale.size(100_000_000)
    record("growth", *figures("narrow, 100M rows", "6M rows", *runs))


@pytest.mark.slow
def test_ten_censuses(store, scratch, alone, record):
    warm_up = tabulating(Store(store.root, TINY)[real.census], scratch / "warming", memory="1GB")
    small = tabulating(store[real.census], scratch / "one", memory="1GB")
    large = tabulating(store[microdata.ten_censuses], scratch / "ten", memory="1GB")
    runs = alone(small, warm_up), alone(large, warm_up)
    one, ten = (job.result.summary["tables"]["block"]["total"] for job in (small, large))
    assert (ten["n"], ten["mae"]) == (10 * one["n"], pytest.approx(one["mae"]))
    record("growth", *figures("tabulate, ten censuses, under 1GB", "one census", *runs, has_targets=True))
