"""The Spark engine, against Spark SQL and against one machine."""

import os
import shutil
import sys
from dataclasses import replace
from functools import partial

import polars as pl
import pytest

from benchmarks.bench_peers import assert_same_scores
from benchmarks.bench_real import SHAPES, assert_same_tables
from benchmarks.harness.race import Job
from benchmarks.peers import spark_sql
from benchmarks.report.figures import Figure, Section, at_least, at_most
from benchmarks.workloads import core
from benchmarks.workloads.store import TINY, Pair

SECTION = Section(
    90,
    "On Spark",
    "Everything runs on `local-cluster[2,1,2048]`: two executors of one core each, beside their driver, in a session "
    "that is running already. For the wide tables, Spark SQL computes only the row scores, from the few cells above "
    "the threshold. For the other shapes it writes the tables that the Polars query does, and has two rounds. Its "
    "figures are checked against ours. The bytes shuffled are Spark's own count, after compression, for each row or "
    "line of the two tables together.",
)
CORES = 2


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
    job()
    return (
        Figure(f"{name}: core nanoseconds a line", CORES * seconds / lines * 1e9, ""),
        Figure(f"{name}: bytes shuffled a line", (shuffled_bytes(spark) - before) / lines, "B"),
    )


def test_wide(store, scratch, race, record, spark):
    pair, folder, name = store[core.wide], scratch / "sql", "Wide, 1M × 174"
    peers = {
        "Spark SQL, tuned": partial(spark_sql.by_survivors, spark, pair, folder),
        "the local engine": Job(pair, scratch / "local"),
    }
    frames = Pair(*(spark.read.parquet(str(path)) for path in pair.sides.values()), pair.options)
    peers["from frames"] = Job(frames, scratch / "frames")
    outcome = race(ours := Job(pair, scratch / "spark", engine="spark"), peers)
    assert outcome.peer_answers["from frames"].summary["confusion"] == outcome.answer.summary["confusion"]
    assert_same_scores(outcome.answer, folder / "*.parquet")
    assert outcome.answer.score == pytest.approx(outcome.peer_answers["the local engine"].score, abs=1e-12)
    record(
        Figure(name, outcome.seconds, peer=outcome.fastest("Spark SQL, tuned"), target=at_least(3)),
        Figure(name, outcome.seconds, peer=outcome.fastest("the local engine"), target=at_most(5)),
        Figure(f"{name}, as DataFrames", outcome.peer_seconds["from frames"], peer=outcome.fastest("Spark SQL, tuned")),
        *costs(name, spark, ours, outcome.seconds),
    )


@pytest.mark.parametrize(("name", "major"), [("Census", "row"), ("Page views", "category")], ids=["census", "views"])
def test_real_shape(store, scratch, race, record, spark, name, major):
    pair, folder = store[SHAPES[name][0]], scratch / "sql"
    peers = {"Spark SQL, tuned": partial(spark_sql.by_cells, spark, pair, folder, major)}
    outcome = replace(race, rounds=min(race.rounds, 2))(ours := Job(pair, scratch / "spark", engine="spark"), peers)
    assert_same_tables(outcome.answer, folder, pair.options, "/*.parquet")
    record(
        Figure(name, outcome.seconds, peer=outcome.fastest(), target=at_least(2)),
        *costs(name, spark, ours, outcome.seconds),
    )
