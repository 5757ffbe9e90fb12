"""Only the files that Spark's streaming sink or Databricks has committed count."""

import json
import os
import shutil

import polars as pl
import pytest

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, NEEDS_SPARK
from tests.helpers import KEYS
from tests.tables.support import RELEASE, TRUTH, assert_same, assert_says, finish, python, refusal, save, warned

STREAM = """
import sys
from pyspark.sql import SparkSession
source, sink, checkpoints = sys.argv[1:]
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
spark = builder.config("spark.sql.streaming.fileSink.log.compactInterval", "2").getOrCreate()
lines = spark.readStream.schema(spark.read.parquet(source).schema).option("maxFilesPerTrigger", 2).parquet(source)
writer = lines.writeStream.partitionBy("note").option("checkpointLocation", checkpoints)
writer.trigger(availableNow=True).start(sink).awaitTermination()
spark.stop()
"""


def log(root, batch, *names, action="add"):
    entries = (json.dumps({"path": f"hdfs://old/place/{name}", "action": action}) for name in names)
    save(root / "_spark_metadata" / batch, "\n".join(["v1", *entries]))


@pytest.fixture
def sink(tmp_path):
    """A sink that was written elsewhere. Its first batches are compacted away, and a failed one has left a file."""
    root = tmp_path / "day=1"
    for number in range(3):
        save(root / "note=a b%3A" / f"{number}.csv", TRUTH.slice(2 * number, 2).write_csv())
    save(root / "note=a b%3A" / "failed.csv", RELEASE.write_csv())
    log(root, "8", "note=a%20b%253A/failed.csv")
    log(root, "9.compact", "note=a%20b%253A/0.csv", "note=a%20b%253A/1.csv")
    log(root, "10", "note=a%20b%253A/2.csv")
    log(root, ".11.tmp", "note=a%20b%253A/failed.csv")
    return root


@pytest.mark.parametrize("way", ["", "..", "note=a b%3A", "*/*.csv", "**/*.csv", "{folder}/{part}.csv"])
def test_a_sink_however_it_is_reached(sink, way):
    result = fs.score(os.path.normpath(sink / way), RELEASE, **KEYS)
    assert_same(result)
    assert_says(warned(result), "not committed", "failed.csv")


def test_a_glob_may_leave_committed_files_out(sink):
    assert_same(fs.score(sink / "*" / "[01].csv", RELEASE, **KEYS), fs.score(TRUTH.head(4), RELEASE, **KEYS))


def test_a_file_that_is_named_is_read(sink):
    assert_same(fs.score(TRUTH, sink / "note=a b%3A" / "failed.csv", **KEYS, strict=True))


def test_a_lost_file_matters_only_if_it_is_selected(sink):
    log(sink, "11", "note=other/3.csv")
    assert_says(refusal(sink, RELEASE), "lacks", "3.csv")
    assert_same(fs.score(sink, RELEASE, **KEYS, where="note=a b:"))


@pytest.mark.parametrize(("batch", "text"), [("12", "v1"), ("11", ""), ("11", "v2"), ("11", 'v1\n{"path')])
def test_a_log_with_a_gap_or_damage(sink, batch, text):
    save(sink / "_spark_metadata" / batch, text)
    assert_says(refusal(sink, RELEASE), "_spark_metadata", "damaged")


def test_a_sink_before_its_first_commit(tmp_path):
    (tmp_path / "_spark_metadata").mkdir()
    save(tmp_path / "0.csv", TRUTH.write_csv())
    assert_says(refusal(tmp_path, RELEASE), "no file that Spark has committed")


def test_batch_sees_a_commit_of_a_file_that_was_there(sink, tmp_path, monkeypatch):
    monkeypatch.chdir(save(tmp_path / "work" / "t.csv", TRUTH.write_csv()).parent)
    jobs = {"job": [{"truth": "t.csv", "release": str(sink), "map": "area", "time": "month"}]}
    assert fs.score_batch(jobs).passed
    log(sink, "11", "note=a%20b%253A/failed.csv")
    assert not fs.score_batch(jobs).passed


@pytest.mark.slow
class TestWithSpark:
    pytestmark = NEEDS_SPARK

    def test_a_real_sink_that_has_moved(self, tmp_path):
        (tmp_path / "in").mkdir()
        for row in range(6):
            TRUTH.slice(row, 1).with_columns(note=pl.lit("a b:%#?+")).write_parquet(tmp_path / "in" / f"{row}.parquet")
        folders = (tmp_path / name for name in ("in", "my sink", "checkpoints"))
        run = finish(python("-c", STREAM, *folders, env=os.environ | LOOPBACK))
        assert run.returncode == 0, run.stderr
        root = (tmp_path / "my sink").rename(tmp_path / "moved")
        assert (root / "_spark_metadata" / "1.compact").exists()
        written = next(root.rglob("*.parquet"))
        shutil.copy(written, written.with_name("part-00000-failed.parquet"))
        assert_same(fs.score(root, RELEASE, **KEYS))


def part(transaction, attempt=0):
    return f"part-00000-tid-{transaction}-4f1c-{attempt}-c000.csv"


def commit(folder, transaction, added=(), removed=()):
    save(folder / f"_committed_{transaction}", json.dumps({"added": added, "removed": removed}))


@pytest.fixture
def transactions(tmp_path):
    """A folder whose first markers are vacuumed, with an overwritten file, a failed attempt and a failed job."""
    folder = tmp_path / "year=2020"
    save(folder / part(1), TRUTH.head(2).write_csv())
    save(folder / part(3), TRUTH.tail(4).write_csv())
    for name in (part(2), part(3, attempt=1), part(4)):
        save(folder / name, RELEASE.write_csv())
    for transaction in (2, 3, 4):
        save(folder / f"_started_{transaction}", "")
    commit(folder, 2, [part(2)])
    commit(folder, 3, [part(3)], [part(2)])
    commit(folder, "vacuum5", removed=[part(0)])
    return folder


@pytest.mark.parametrize("way", ["", "..", "part-*"])
def test_the_markers_of_databricks(transactions, way):
    result = fs.score(os.path.normpath(transactions / way), RELEASE, **KEYS)
    assert_same(result)
    assert_says(warned(result), part(4), part(3, attempt=1))
    assert part(2) not in warned(result)


@pytest.mark.parametrize(
    ("name", "words"), [("other.csv", "do not say whether 'other.csv'"), ("_committed_4", "still being written")]
)
def test_what_the_markers_leave_open_is_refused(transactions, name, words):
    save(transactions / name, "")
    assert_says(refusal(transactions, RELEASE), words)


def test_a_committed_file_that_is_lost(transactions):
    (transactions / part(3)).unlink()
    assert_says(refusal(transactions, RELEASE), "lacks", part(3))


def test_markers_that_a_renamed_file_has_left_behind(tmp_path):
    save(tmp_path / "truth.csv", TRUTH.write_csv())
    save(tmp_path / "_started_1", "")
    assert_says(refusal(tmp_path, RELEASE), "_started_")
    commit(tmp_path, 1, [part(1)])
    assert_same(fs.score(tmp_path, RELEASE, **KEYS, strict=True))
