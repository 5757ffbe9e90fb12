"""Lost executors, failed jobs and bad input."""

import os
import traceback
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.core.settings import Resources
from fastscore.engine.cluster import staging
from fastscore.engine.cluster.messages import Orders
from fastscore.engine.cluster.shipment import Shipment
from fastscore.engine.spark import worker
from fastscore.engine.spark.jobs import Jobs
from fastscore.engine.stage_runner import StageRunner
from fastscore.results.parts import PartStore
from fastscore.runtime.exchange import Exchange, Keys, Sizes
from fastscore.runtime.workspace import Workspace
from tests.engine.spark.support import EVERYWHERE, NEEDS_SPARK
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, SECRET, TRUTH, assert_says, grid, long, refusal

pytestmark = NEEDS_SPARK
EXECUTOR = "org.apache.spark.executor.CoarseGrainedExecutorBackend"


@pytest.fixture
def refused(spark, tmp_path):
    def run(truth, release, **options):
        message = refusal(truth, release, **options, engine="spark", out=tmp_path / "results" / "out")
        assert list((tmp_path / "results").iterdir()) == []
        assert not any(word in message.replace(str(tmp_path), "") for word in (SECRET, "\n", "Exception", "java"))
        return message

    return run


def kill_the_executor_of_a_write(nth, markers, monkeypatch):
    """Each write of rows claims the next numbered folder among the markers."""
    markers.mkdir()
    folder, executor = str(markers), EXECUTOR

    class Fatal(PartStore):
        def write(self, table, frame):
            part = super().write(table, frame)
            if table != "rows":
                return part
            for number in count(1):
                with suppress(FileExistsError):
                    os.mkdir(f"{folder}/{number}")
                    break
            if number == nth:
                next(parent for parent in psutil.Process().parents() if executor in parent.cmdline()).kill()
                os._exit(1)
            return part

    monkeypatch.setattr(staging, "PartStore", Fatal)


def test_an_executor_is_killed_after_its_task_has_written_rows(both, scattered, tmp_path, monkeypatch):
    kill_the_executor_of_a_write(1, tmp_path / "writes", monkeypatch)
    truth, release = grid(500, 4, 0), grid(500, 4, 1)
    result = both(scattered(truth), scattered(release), (truth, release))
    assert len(os.listdir(tmp_path / "writes")) > len(os.listdir(f"{result.path}/rows"))


def test_lost_rows_come_back_in_another_order_after_some_tasks_have_ended(both, scattered, tmp_path, monkeypatch):
    def in_any_order(batches):
        return (batch.take(np.random.default_rng().permutation(len(batch))) for batch in batches)

    kill_the_executor_of_a_write(3, tmp_path / "writes", monkeypatch)  # With two slots, an earlier task has ended.
    tables = grid(500, 4, 0), grid(500, 4, 1)
    result = both(*(frame.mapInArrow(in_any_order, frame.schema) for frame in map(scattered, tables)), tables)
    assert len(os.listdir(tmp_path / "writes")) > len(os.listdir(f"{result.path}/rows"))


@pytest.mark.usefixtures("nothing_on_the_driver")
def test_all_executors_are_lost_after_scoring_so_that_rows_are_written_twice(both, tmp_path, monkeypatch):
    reduce, written = StageRunner.reduce, []

    def after_a_loss(runner, exchange, step):
        if not written:
            for process in psutil.Process().children(recursive=True):
                if (
                    process.name() == "java"
                    and process.status() != psutil.STATUS_ZOMBIE
                    and EXECUTOR in process.cmdline()
                ):
                    process.kill()
        reduce(runner, exchange, step)
        written.append(len(os.listdir(f"{runner.part_store.location}/rows")))

    monkeypatch.setattr(StageRunner, "reduce", after_a_loss)
    truth, release = grid(500, 4, 0), grid(500, 4, 1)
    truth.write_parquet(tmp_path / "t")
    release.slice(9).write_parquet(tmp_path / "r")
    result = both(tmp_path / "t", tmp_path / "r")
    assert written[0] > len(os.listdir(f"{result.path}/rows"))


BAD_TRUTHS = {
    "negative.parquet": TRUTH.with_columns(pl.col("fraud").replace(2400, -int(SECRET))),
    "text.csv": TRUTH.with_columns(pl.col("fraud").cast(pl.String).replace("2400", f"{SECRET}x")),
    "repeated.parquet": pl.concat([TRUTH, TRUTH[3]]),
    "repeated-long.csv": pl.concat([long(TRUTH), long(TRUTH)[8]]),
    "ambiguous.csv": TRUTH.with_columns(month=pl.format("0{}/03/2020", "month")),
    "apart.csv": TRUTH.with_columns(pl.col("area") + "!"),
}


@pytest.mark.parametrize("name", BAD_TRUTHS)
def test_bad_files_get_the_local_engines_message(refused, tmp_path, name):
    truth, release = tmp_path / name, tmp_path / "release.csv"
    (BAD_TRUTHS[name].write_csv if name.endswith("csv") else BAD_TRUTHS[name].write_parquet)(truth)
    RELEASE.write_csv(release)
    options = LONG if "long" in name else {}
    assert refused(truth, release, **options) == refusal(truth, release, **options)


def test_a_file_that_lacks_a_column_is_not_read_as_blanks(refused, tmp_path):
    (tmp_path / "truth").mkdir()
    TRUTH.head(3).write_parquet(tmp_path / "truth" / "1.parquet")
    TRUTH.tail(3).drop("arson").write_parquet(tmp_path / "truth" / "2.parquet")
    RELEASE.write_parquet(release := tmp_path / "release.parquet")
    assert refused(tmp_path / "truth", release) == refusal(tmp_path / "truth", release)


def test_a_damaged_page_is_not_skipped_even_if_the_session_allows_it(spark, refused, tmp_path):
    truth, release = tmp_path / "truth.parquet", tmp_path / "release.parquet"
    for path in (truth, release):
        grid(1000, 3, 0).write_parquet(path, row_group_size=1000)
    with truth.open("r+b") as file:
        column = pq.read_metadata(truth).row_group(2).column(2)
        file.seek(column.dictionary_page_offset or column.data_page_offset)
        file.write(b"\xff" * 64)
    spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    try:
        assert_says(refused(truth, release, memory="4MB"), "truth.parquet", "Parquet")
    finally:
        spark.conf.unset("spark.sql.files.ignoreCorruptFiles")


@EVERYWHERE
def test_bad_frames(refused, scattered):
    assert_says(
        refused(scattered(BAD_TRUTHS["negative.parquet"]), scattered(RELEASE)), "partition", "'fraud'", "negative"
    )
    assert_says(refused(scattered(TRUTH).limit(0), scattered(RELEASE)), "the truth has no rows")
    assert_says(refused(scattered(TRUTH), RELEASE), "Spark DataFrame or a path")
    assert_says(refused(scattered(TRUTH), scattered(RELEASE), spark_master="local[1]"), "already running")


@EVERYWHERE
def test_a_failed_query_is_short_and_leaves_the_earlier_result(spark, tmp_path):
    earlier = fs.score(TRUTH, RELEASE, **KEYS, out=tmp_path / "out")
    spark.conf.set("spark.sql.ansi.enabled", "true")
    cast = f"cast(if(id < 400000, '1', '{SECRET}x') as int) as a"
    table = spark.range(500_000, numPartitions=2).selectExpr("id as area", "1 as month", cast)
    with pytest.raises(fs.FastscoreError, match=r"nothing was published.*CAST_INVALID_INPUT") as failure:
        fs.score(table, table, **KEYS, out=tmp_path / "out", overwrite=True)
    printed = "".join(traceback.format_exception(failure.value))
    assert (SECRET in printed, len(str(failure.value)) < 300) == (False, True)
    assert (os.listdir(tmp_path), fs.load(tmp_path / "out").summary) == (["out"], earlier.summary)


def test_ctrl_c_is_not_taken_for_a_failed_job(scattered, tmp_path, monkeypatch):
    from py4j.protocol import Py4JNetworkError

    def interrupted(_):
        try:
            raise KeyboardInterrupt
        finally:
            raise Py4JNetworkError

    monkeypatch.setattr(type(scattered(TRUTH)), "collect", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fs.score(scattered(TRUTH), scattered(RELEASE), **KEYS, out=tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_a_job_that_spark_keeps_ending_is_given_up(scattered, tmp_path, monkeypatch):
    from py4j.protocol import Py4JError

    attempts = []

    def ended(frame):
        attempts.append(frame)
        raise Py4JError("in any words")

    monkeypatch.setattr(type(scattered(TRUTH)), "collect", ended)
    with pytest.raises(fs.FastscoreError, match="nothing was published"):
        fs.score(scattered(TRUTH), scattered(RELEASE), **KEYS, out=tmp_path / "out")
    assert (len(attempts), os.listdir(tmp_path)) == (3, [])


def test_executors_that_cannot_reach_the_folder(scattered, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "PartStore", lambda location, run_id: PartStore(f"{location}/not/mounted", run_id))
    with pytest.raises(fs.FastscoreError, match="Every executor must reach"):
        fs.score(scattered(TRUTH), scattered(RELEASE), **KEYS, out=tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_a_speculative_task_that_also_finishes_is_not_counted(both, tmp_path, monkeypatch):
    """Each stage runs to its end twice, files and all, as when both attempts of a task finish."""
    collect = Jobs.collect

    def twice(jobs, messages, topics):
        collect(jobs, messages, topics)
        if messages.is_cached:
            jobs.keep(messages.unpersist(blocking=True))
        return collect(jobs, messages, topics)

    monkeypatch.setattr(Jobs, "collect", twice)
    grid(500, 4, 0).write_parquet(tmp_path / "t")
    grid(500, 4, 1).slice(9).write_parquet(tmp_path / "r")
    assert both(tmp_path / "t", tmp_path / "r").summary["rows"] == 2000


def test_a_task_writes_nothing_until_it_has_read_all_its_input(monkeypatch):
    from pyspark import TaskContext

    def stage(_):
        exchange.add(pl.DataFrame({"key": np.arange(3_000_000)}))

    monkeypatch.setattr(TaskContext, "get", lambda: SimpleNamespace(partitionId=int))
    with Workspace(Resources()) as workspace:
        exchange = Exchange(workspace, workspace.for_counts, Keys(["key"], ["key"]), Sizes(10**6, 10**7))
        batches = iter(range(9))
        output = worker.run_partition(Shipment(stage, lambda _: 0).data, Orders(Resources(), buckets=4), batches)
        assert (next(output).nbytes > worker.BATCH_BYTES, list(batches)) == (True, [])
        output.close()
