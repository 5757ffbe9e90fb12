"""The Spark engine, against Spark SQL and against one machine."""

import shutil
import sys
import time
from functools import partial

import pytest

from benchmarks.bench_peers import assert_same_scores
from benchmarks.harness.race import Job
from benchmarks.peers import spark_sql
from benchmarks.report.figures import Figure, Section, Timing, at_least
from benchmarks.workloads import core
from benchmarks.workloads.store import TINY

SECTION = Section(
    90,
    "On Spark",
    "The wide tables on `local-cluster[2,1,2048]`: two executors of one core each, beside their driver. Spark is\n"
    "running already. Spark SQL computes only the row scores, and is checked to give ours. The direct query, which\n"
    "runs once, joins the tables and works across their columns. The tuned one first drops all but the few cells\n"
    "above the threshold; fastscore shuffles every cell, which the confusion matrix needs.\n\n"
    "Where the time goes: about a third is Spark reading the rows and converting them to Arrow, and that alone is\n"
    "more than a third of the tuned query's time. Nearly half is packing and shuffling, and an eighth the stages\n"
    "that sum. The kernel takes a few percent.",
)
CORES = 2


@pytest.fixture
def spark(store, monkeypatch):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {"ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "OFF", "executor.memory": "2g"}
    builder = sql.SparkSession.builder.master("local[2]" if store.scale == TINY else f"local-cluster[{CORES},1,2048]")
    with builder.config(map={f"spark.{name}": value for name, value in settings.items()}).getOrCreate() as session:
        yield session


def shuffled_bytes(spark):
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(False)
    return sum(executors.apply(at).totalShuffleWrite() for at in range(executors.size()))


def test_wide(store, scratch, race, record, spark):
    pair, folder = store[core.wide], scratch / "sql"
    peers = {
        "Spark SQL, tuned": partial(spark_sql.by_survivors, spark, pair, folder),
        "the local engine": Job(pair, scratch / "local"),
    }
    ours = Job(pair, scratch / "spark", engine="spark")
    outcome = race(ours, peers)
    assert_same_scores(outcome.answer, folder / "*.parquet")
    assert outcome.answer.score == pytest.approx(outcome.peer_answers["the local engine"].score, abs=1e-12)
    before, result = shuffled_bytes(spark), ours()
    shuffled, rows = shuffled_bytes(spark) - before, result.summary["rows"]
    start = time.perf_counter()
    spark_sql.by_columns(spark, pair, folder)
    direct = Timing("Spark SQL, direct", time.perf_counter() - start)
    assert_same_scores(result, folder / "*.parquet")
    record(
        Figure("Wide, 1M × 174", outcome.seconds, peer=direct, target=at_least(3)),
        Figure("Wide, 1M × 174", outcome.seconds, peer=outcome.fastest("Spark SQL, tuned"), target=at_least(3)),
        Figure("Wide, 1M × 174", outcome.seconds, peer=outcome.fastest("the local engine")),
        Figure("Core microseconds a row", CORES * outcome.seconds / rows * 1e6, ""),
        Figure("Bytes shuffled a row", shuffled / rows, ""),
    )
