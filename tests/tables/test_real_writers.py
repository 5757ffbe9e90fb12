"""Folders and files as real tools write them."""

import datetime as dt
import decimal
import gzip
import os
import sqlite3
import uuid

import duckdb
import fastparquet
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.core import machine
from fastscore.tables.arranging import table as table_module
from tests.helpers import KEYS, run_cli
from tests.tables.support import RELEASE, TRUTH, assert_same, assert_says, finish, python, refusal, save, warned

DATED = [table.with_columns(month=pl.date(2020, "month", 1)) for table in (TRUTH, RELEASE)]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_partition_value_is_no_count(tmp_path, suffix):
    for name, table in (("t", TRUTH), ("r", RELEASE)):
        for month in (1, 2):
            (folder := tmp_path / name / f"year={2019 + month}").mkdir(parents=True)
            getattr(table.filter(month=month), f"write_{suffix}")(folder / f"part.{suffix}")
    assert_same(fs.score(tmp_path / "t", tmp_path / "r", **KEYS, strict=True))


@pytest.mark.parametrize("name", [None, "__null_dask_index__", "serial"])
@pytest.mark.parametrize("writer", ["to_parquet", "fastparquet", "arrow", "feather", "frame"])
def test_a_stored_index_is_no_count(tmp_path, writer, name):
    frame, path = TRUTH.to_pandas().set_axis([9000, 70, 800, 6, 50, 4000]).rename_axis(name), tmp_path / "t"
    ways = {
        "to_parquet": lambda: frame.to_parquet(path),
        "fastparquet": lambda: fastparquet.write(str(path), frame.astype({"area": object})),
        "arrow": lambda: pa.Table.from_pandas(frame),
        "feather": lambda: frame.to_feather(path),
        "frame": lambda: frame,
    }
    made = ways[writer]()
    assert_same(fs.score(path if made is None else made, RELEASE, **KEYS, strict=True))


def test_hudi_is_refused_by_name(tmp_path):
    save(tmp_path / ".hoodie" / "hoodie.properties", "hoodie.table.name=t")
    TRUTH.write_parquet(tmp_path / "a.parquet")
    assert_says(refusal(tmp_path, RELEASE), "Hudi")


@pytest.mark.parametrize("ending", ["._COPYING_", ".tmp", ".crdownload", "~"])
def test_an_unfinished_copy_is_skipped(tmp_path, ending):
    save(tmp_path / "p.csv", TRUTH.write_csv())
    copy = save(tmp_path / f"q.csv{ending}", TRUTH.write_csv())
    assert_same(result := fs.score(tmp_path, RELEASE, **KEYS))
    assert_says(warned(result), "unfinished", copy.name)
    assert_same(fs.score(copy, RELEASE, **KEYS, strict=True))


@pytest.mark.parametrize("change", ["replaced", "joined", "removed"])
def test_an_input_that_changes_during_the_run(tmp_path, monkeypatch, change):
    save(tmp_path / "t.csv", TRUTH.write_csv())
    part = save(tmp_path / "r" / "a.csv", RELEASE.write_csv())
    new = save(tmp_path / "new.csv", TRUTH.write_csv())
    actions = {
        "replaced": lambda: os.replace(new, part),
        "joined": lambda: new.rename(part.with_name("b.csv")),
        "removed": part.unlink,
    }
    waiting = [actions[change]]
    pieces = table_module.Table.raw_pieces

    def interrupted(*arguments, **keywords):
        while waiting:
            waiting.pop()()
        return pieces(*arguments, **keywords)

    monkeypatch.setattr(table_module.Table, "raw_pieces", interrupted)
    jobs = save(
        tmp_path / "jobs.toml", '[[job]]\ntruth = "t.csv"\nrelease = "r"\nmap = "area"\ntime = "month"\nout = "out"'
    )
    (job,) = fs.score_batch(jobs).jobs
    assert_says(job.messages[0], "release", "changed")
    assert not (tmp_path / "out").exists()


def with_column(name, values, table=DATED[0]):
    arrow = table.to_arrow()
    return (arrow.drop_columns(name) if name in table.columns else arrow).append_column(name, values)


def periods(frequency):
    frame = DATED[0].to_pandas()
    return pa.Table.from_pandas(frame.assign(month=frame["month"].dt.to_period(frequency)))


ZONE = dt.timezone(dt.timedelta(hours=-9.5))
TYPES = {
    "months": lambda: periods("M"),
    "days": lambda: periods("D"),
    "fixed offset": lambda: with_column(
        "month", pa.array([dt.datetime(2020, month, 1, tzinfo=ZONE) for month in TRUTH["month"]])
    ),
    "geometry": lambda: with_column("geometry", pa.array([b"\x01\xff"] * 6)),
    "uuid": lambda: with_column("id", pa.array([uuid.uuid4().bytes for _ in range(6)], pa.uuid())),
    "wide decimals": lambda: with_column(
        "theft", pa.array(map(decimal.Decimal, TRUTH["theft"]), pa.decimal256(76, 38))
    ),
    "half floats": lambda: with_column("arson", pa.array(TRUTH["arson"].to_numpy().astype("float16"))),
}


@pytest.mark.parametrize("kind", TYPES)
def test_valid_types(tmp_path, kind):
    table = TYPES[kind]()
    pq.write_table(table, tmp_path / "t.parquet")
    with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as writer:
        writer.write(table)
    for truth in (table, table.to_reader(), tmp_path / "t.parquet", tmp_path / "t.arrow"):
        assert_same(fs.score(truth, DATED[1], **KEYS))


def test_periods_without_pandas_imported(tmp_path):
    frame = DATED[0].to_pandas()
    frame.assign(month=frame["month"].dt.to_period("W")).to_parquet(tmp_path / "t")
    DATED[1].write_parquet(tmp_path / "r")
    run = run_cli(
        "score", "t", "r", "--map", "area", "--time", "month", "--time-unit", "week", "--strict", cwd=tmp_path
    )
    assert run.returncode == 0, run.stderr


def test_run_end_encoding_in_a_fresh_process(tmp_path):
    table = with_column("area", pc.run_end_encode(pa.array(TRUTH["area"].to_list())), TRUTH)
    with pa.ipc.new_file(tmp_path / "t", table.schema) as writer:
        writer.write(table)
    program = "import sys, fastscore as fs; print(fs.score(*sys.argv[1:], map_keys='area', time_keys='month').score)"
    run = finish(python("-c", program, tmp_path / "t", tmp_path / "t"))
    assert run.stdout == "1.0\n", run.stderr


def test_a_uuid_meets_its_text(tmp_path):
    ids = {area: str(uuid.uuid4()) for area in TRUTH["area"]}
    truth, release = (table.with_columns(pl.col("area").replace(ids)) for table in (TRUTH, RELEASE))
    duckdb.from_arrow(truth.to_arrow()).select("* replace (area::uuid as area)").write_parquet(str(tmp_path / "t"))
    assert_same(fs.score(tmp_path / "t", release, **KEYS))


def test_parts_with_different_enums(tmp_path):
    for number, part in enumerate(TRUTH.iter_slices(2)):
        part.cast({"area": pl.Enum(part["area"].unique())}).write_parquet(tmp_path / f"{number}.parquet")
    assert_same(fs.score(tmp_path, RELEASE, **KEYS))


def test_a_file_url_with_escapes(tmp_path):
    assert_same(fs.score(save(tmp_path / "mön fichier.csv", TRUTH.write_csv()).as_uri(), RELEASE, **KEYS))


def test_other_formats_are_refused_by_name(tmp_path):
    with duckdb.connect(tmp_path / "duck") as connection:
        connection.sql("create table t as select 1")
    (connection := sqlite3.connect(tmp_path / "lite")).execute("create table t (a)")
    connection.close()
    TRUTH.to_pandas().to_pickle(tmp_path / "pickle")
    TRUTH.write_avro(tmp_path / "avro")
    TRUTH.write_json(tmp_path / "json")
    TRUTH.write_parquet(tmp_path / "packed")
    save(tmp_path / "packed", gzip.compress((tmp_path / "packed").read_bytes()))
    names = {
        "duck": "--truth-query",
        "lite": "--truth-query",
        "packed": "compressed copy",
        "json": "one JSON document",
    }
    for name, words in (names | {name: f" {name}" for name in ("pickle", "avro")}).items():
        assert_says(message := refusal(tmp_path / name, RELEASE), words)
        assert "damaged" not in message


def test_a_cpu_quota_of_version_1(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", save(tmp_path / "membership", "4:cpu,cpuacct:/job\n"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    for folder, quota in (("cpu", -1), ("cpu/job", 250_000)):
        save(tmp_path / folder / "cpu.cfs_quota_us", f"{quota}\n")
        save(tmp_path / folder / "cpu.cfs_period_us", "100000\n")
    assert machine.cores() == 3


def test_check_prints_no_control_character(tmp_path, cli):
    TRUTH.rename({"area": "area\x1b[2J"}).write_parquet(tmp_path / "t")
    run = cli("check", tmp_path / "t", tmp_path / "t")
    assert "\x1b" not in run.stdout + run.stderr


def test_a_far_timestamp_of_sparks_old_kind(tmp_path):
    frame = pl.DataFrame({"area": "a", "month": [dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1)], "theft": [5, 9]})
    pq.write_table(frame.to_arrow(), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert fs.score(tmp_path / "t.parquet", frame, **KEYS).score == 1
