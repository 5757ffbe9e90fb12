"""`values` against Polars, and under a memory limit."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.harness.job import Job
from benchmarks.harness.race import Apart
from benchmarks.peers import polars_values
from benchmarks.report.figures import Figure, Timing, at_least, at_most
from benchmarks.workloads import real
from benchmarks.workloads.store import Store, workload


@workload(map_keys=["school"], time_keys=None, category=["degree"], value="p50=median(earnings)")
def earnings(store: Store, folder: Path) -> None:
    """20M graduates in no order, in 25,000 schools and 20 degrees, and the noisy median of each of those cells."""
    rng, size = np.random.default_rng(0), store.scale.size(20_000_000)
    degrees = pl.Series([f"Degree in subject {number}" for number in range(20)])
    columns = {
        "school": rng.integers(max(size // 800, 1), size=size),
        "degree": degrees.gather(rng.integers(len(degrees), size=size)),
        "earnings": rng.lognormal(10.5, 0.6, size).round(),
    }
    truth = pl.DataFrame(columns)
    medians = truth.group_by("school", "degree").agg(p50=pl.median("earnings")).sort("school", "degree")
    real.write_part(truth, folder, "truth")
    real.write_part(
        medians.with_columns(pl.col("p50") + rng.laplace(0, 900, medians.height).round()), folder, "release"
    )


@pytest.fixture
def against_polars(fresh, race):
    """Races a job and its peer, each in a process of its own, and gives their laps."""

    def run(job, peer):
        with fresh(2, 2) as for_polars, fresh(2, 2) as for_us:
            return race({"Polars": Apart(for_polars, peer), "ours": Apart(for_us, job)}).values()

    return run


def test_views(store, scratch, against_polars, alone, record):
    job, out = Job(store[real.views], scratch, "values", keep="by_part"), scratch / "polars"
    polars, ours = against_polars(job, partial(polars_values.errors_by_part, job.pair, out))
    assert job.result.summary["values"]["count"]["p95_abs_error"] == pytest.approx(polars.answer)
    for part, name in {"map": "map_keys", "time": "time_keys", "category": "category"}.items():
        tables = job.result.by_part.filter(part=part), pl.scan_parquet(out / f"{name}.parquet")
        our_sums, their_sums = (
            table.select(pl.len(), pl.sum(*polars_values.SUMS)).collect().row(0) for table in tables
        )
        assert our_sums == pytest.approx(their_sums)
    _, peak_gb = alone(job.varied("limited", memory="1GB"))
    record(
        "values",
        Figure("views, with `--keep by_part`", ours.seconds, peer=Timing("Polars", polars.seconds), target=at_least(2)),
        Figure("The same under `--memory 1GB`: memory", peak_gb, "GB", target=at_most(1.4)),
    )


def test_medians(store, scratch, against_polars, alone, record):
    job = Job(store[earnings], scratch, "values")
    polars, ours = against_polars(job, partial(polars_values.error_of_medians, job.pair))
    assert job.result.summary["values"]["p50"]["mae"] == pytest.approx(polars.answer)
    _, peak_gb = alone(job.varied("limited", memory="1GB"))
    name, peer = "The medians of 20M records in 500,000 cells", Timing("Polars", polars.seconds)
    record(
        "values",
        Figure(name, ours.seconds, peer=peer, target=at_most(1.25)),
        Figure("Those medians under `--memory 1GB`: memory", peak_gb, "GB", target=at_most(1.4)),
    )
