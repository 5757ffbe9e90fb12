"""The nearest records and the disclosure measures of `marginals`, against SciPy and SDMetrics."""

import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.harness.job import Job
from benchmarks.peers import scipy_nearest, sdmetrics_pairs
from benchmarks.report.figures import Figure, Timing, at_least, at_most
from benchmarks.workloads import real
from benchmarks.workloads.microdata import NO_KEYS
from benchmarks.workloads.store import FULL, SIDES, Store, workload

LEVELS = {"area": 50, "sex": 2, "marital": 5, "race": 9, "job": 20, "tenure": 3, "education": 12, "household": 7}
CATEGORICAL, NUMERIC = list(LEVELS), ["age", "income", "hours", "commute"]
RECORDS, DRAWN = 1_000_000, 10_000
FEW = 10_000  # SDMetrics would take hours for all the records.
SECRET = {"known": ["area", "sex", "race", "education", "age"], "secret": ["job"]}


def write_people(folder: Path, size: int) -> None:
    for seed, side in enumerate(SIDES):
        rng = np.random.default_rng(seed)
        columns = {name: real.zipf(rng, levels, size, 0.7).astype(np.int32) for name, levels in LEVELS.items()}
        columns["age"] = rng.integers(0, 95, size)
        columns["income"] = rng.lognormal(10, 1, size).round()
        columns["hours"] = rng.normal(35, 10, size).clip(0).round(1)
        columns["commute"] = rng.exponential(20, size)
        real.write_part(pl.DataFrame(columns), folder, side)


@workload(**NO_KEYS, categorical=CATEGORICAL)
def mixed_records(store: Store, folder: Path) -> None:
    """A million records a side, in eight categorical and four numeric columns."""
    write_people(folder, store.scale.size(RECORDS))


@workload(**NO_KEYS, categorical=CATEGORICAL)
def many_mixed_records(store: Store, folder: Path) -> None:
    """Twenty million of those a side."""
    write_people(folder, store.scale.size(20_000_000))


def with_sdmetrics(store, measure, truth, release, *columns):
    if store.scale != FULL:
        pytest.skip("SDMetrics is installed for a full run only")
    program = Path(sdmetrics_pairs.__file__).with_name("sdmetrics_records.py")
    python = sdmetrics_pairs.installed_in(store.root / "sdmetrics")
    return json.loads(
        subprocess.check_output([python, "-I", program, measure, truth, release, *map(",".join, columns)])
    )


def first_records(job, folder, true_records, released_records):
    files = folder / "truth.parquet", folder / "release.parquet"
    pl.read_parquet(job.pair.truth).head(true_records).write_parquet(files[0])
    pl.read_parquet(job.pair.release).head(released_records).write_parquet(files[1])
    return files


def median_distance(truth, release):
    return fs.marginals(truth, release, categorical=CATEGORICAL, nearest=DRAWN).summary["nearest"]["median"]


def test_nearest(store, scratch, race, record):
    job = Job(store[mixed_records], scratch, "marginals", nearest=DRAWN)
    truth, queries = pl.read_parquet(job.pair.truth), pl.read_parquet(job.pair.release).head(200)
    search = scipy_nearest.Search(truth, CATEGORICAL)
    without_flag = Job(store[mixed_records], scratch, "marginals")
    scipy, ours, plain = race({"SciPy": lambda: search.distances(queries), "ours": job, "plain": without_flag}).values()
    assert median_distance(truth, queries) == pytest.approx(np.median(scipy.answer))
    peer = Timing("SciPy's `cdist`", scipy.seconds * DRAWN / queries.height)
    both_searches = Timing("`cdist` for both searches", 2 * peer.seconds)
    record(
        "records",
        Figure("`--nearest 10000`", ours.seconds, peer=peer, target=at_least(100)),
        Figure("What that flag adds to the command", max(ours.seconds - plain.seconds, 1e-6), peer=both_searches),
    )


@pytest.mark.slow
def test_nearest_against_sdmetrics(store, scratch, race, record):
    job = Job(store[mixed_records], scratch, "marginals", nearest=DRAWN)
    files = first_records(job, scratch, FEW, 1000)
    seconds, median = with_sdmetrics(store, "nearest", *files, CATEGORICAL, NUMERIC)
    assert median_distance(*files) == pytest.approx(median)
    peer = Timing("SDMetrics 0.32", seconds * DRAWN / 1000 * RECORDS / FEW)
    record("records", Figure("`--nearest 10000`, against SDMetrics", race({"ours": job})["ours"].seconds, peer=peer))


@pytest.mark.slow
def test_secret_against_sdmetrics(store, scratch, race, record):
    job = Job(store[mixed_records], scratch, "marginals", **SECRET)
    files = first_records(job, scratch, FEW, FEW)
    seconds, cap = with_sdmetrics(store, "cap", *files, *SECRET.values())
    of_few = fs.marginals(*files, categorical=CATEGORICAL, **SECRET)
    assert of_few.summary["disclosure"]["job"]["cap"] == pytest.approx(cap)
    peer = Timing("SDMetrics 0.32", seconds * RECORDS / FEW)
    record("records", Figure("One secret, from five known columns", race({"ours": job})["ours"].seconds, peer=peer))


@pytest.mark.slow
def test_under_a_memory_limit(store, scratch, alone, record):
    job = Job(store[many_mixed_records], scratch, "marginals", nearest=DRAWN, memory="1GB", **SECRET)
    one_run, peak_gb = alone(job)
    assert job.result.summary["findings"] == 0
    record(
        "records",
        Figure("Both, on 20M records a side under `--memory 1GB`", one_run.seconds),
        Figure("That run's memory", peak_gb, "GB", target=at_most(1.4)),
    )
