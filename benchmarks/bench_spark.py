"""The Spark engine, against Spark SQL and against one machine.

For the wide tables, Spark SQL computes only the row scores, from the few cells above the threshold. For the other
shapes it writes the tables that the Polars query does. Its figures are checked against ours.
"""

import os
import shutil
import sys
from functools import partial

import polars as pl
import pytest

from benchmarks.harness.job import Job
from benchmarks.harness.race import lap
from benchmarks.peers import spark_sql
from benchmarks.peers.agreement import assert_same_scores, assert_same_tables
from benchmarks.report.figures import Figure, Timing
from benchmarks.workloads import core, real
from benchmarks.workloads.store import TINY, Pair

CORES = 2

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spark(store):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "OFF", "executor.memory": "2g"}
    settings["sql.shuffle.partitions"] = "8"
    builder = sql.SparkSession.builder.master("local[2]" if store.scale == TINY else f"local-cluster[{CORES},1,2048]")
    with builder.config(map={f"spark.{name}": value for name, value in settings.items()}).getOrCreate() as session:
        yield session


def shuffled_bytes(spark):
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(False)
    return sum(executors.apply(at).totalShuffleWrite() for at in range(executors.size()))


def costs(name, spark, job, seconds):
    before, lines = shuffled_bytes(spark), pl.scan_parquet(job.pair.files).select(pl.len()).collect().item()
    lap(job)
    return (
        Figure(f"{name}: core nanoseconds a line", CORES * seconds / lines * 1e9, ""),
        Figure(f"{name}: bytes shuffled a line", (shuffled_bytes(spark) - before) / lines, "B"),
    )


def test_wide(store, scratch, race, record, spark):
    pair, folder = store[core.wide], scratch / "sql"
    frames = Pair(*(spark.read.parquet(str(path)) for path in pair.sides.values()), pair.options)
    jobs = {
        "local": Job(pair, scratch / "local"),
        "frames": Job(frames, scratch / "frames"),
        "files": Job(pair, scratch / "spark", engine="spark"),
    }
    sql, local, from_frames, ours = race({"SQL": partial(spark_sql.by_survivors, spark, pair, folder), **jobs}).values()
    result = jobs["files"].result
    assert jobs["frames"].result.summary["confusion"] == result.summary["confusion"]
    assert_same_scores(result, folder / "*.parquet")
    assert result.score == pytest.approx(jobs["local"].result.score, abs=1e-12)
    tuned = Timing("Spark SQL, tuned", sql.seconds)
    record(
        "spark",
        Figure("wide", ours.seconds, peer=tuned),
        Figure("wide", ours.seconds, peer=Timing("the local engine", local.seconds)),
        Figure("wide, as DataFrames", from_frames.seconds, peer=tuned),
        *costs("wide", spark, jobs["files"], ours.seconds),
    )


@pytest.mark.parametrize(
    ("workload", "major"), [(real.census, "row"), (real.views, "category")], ids=["census", "views"]
)
def test_real_shape(store, scratch, race, record, spark, workload, major):
    job, folder = Job(store[workload], scratch / "spark", engine="spark"), scratch / "sql"
    sql, ours = race({"SQL": partial(spark_sql.by_cells, spark, job.pair, folder, major), "ours": job}).values()
    assert_same_tables(job.result, folder, job.pair.options, "/*.parquet")
    record(
        "spark",
        Figure(workload.name, ours.seconds, peer=Timing("Spark SQL, tuned", sql.seconds)),
        *costs(workload.name, spark, job, ours.seconds),
    )
