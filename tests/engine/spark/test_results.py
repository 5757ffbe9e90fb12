"""Spark gives the local engine's results."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.engine.spark import inputs
from fastscore.engine.spark.session import time_zone_of
from tests import oracle
from tests.engine.spark.support import NEEDS_SPARK
from tests.helpers import KEYS, assert_same_figures, noisy_pair, wide
from tests.tables.support import LAYOUTS, LONG, RELEASE, TRUTH, grid, long, shuffled

pytestmark = NEEDS_SPARK


def test_wide_frames_with_gates_errors_windows_report_and_diff(both, scattered, tmp_path):
    pair = noisy_pair(areas=30)
    truth, release = map(wide, pair)
    gates = ["score>=0.1", "by_map.score>=0.9", "rows.jsd<2"]
    result = both(scattered(truth), scattered(release), (truth, release), errors=True, trend_window=4, gate=gates)
    assert [verdict["passed"] for verdict in result.gates] == [True, False, True]
    assert_same_figures(result.summary["confusion"], oracle.summary(*pair)["confusion"])
    assert result.score == pytest.approx(oracle.summary(*pair)["score"])
    assert "area0007" in fs.build_report(result.path).html
    assert fs.diff(tmp_path / "local", result.path)


def test_awkward_wide_frames(both, scattered):
    names = {"theft": "a.b", "fraud": "`A.B`"}
    truth = TRUTH.with_columns(pl.col("theft") * 10**10, note=pl.lit("x")).rename(names)
    release = RELEASE.with_columns(
        pl.col("area").replace({"north": None, "01001": "Total"}),
        pl.col("month").cast(pl.Float64),
        pl.col("fraud").replace(4, None) - 30.5,
        other=1,
    ).rename(names)
    result = both(scattered(truth), scattered(release), (truth, release))
    assert len(result.summary["warnings"]) >= 6


@pytest.mark.parametrize("layouts", [("long", "long"), ("records", "wide")])
def test_other_layouts_by_group(both, scattered, layouts):
    releases = [grid(40, 3, seed).with_columns(epsilon=epsilon) for seed, epsilon in ((1, 0.5), (2, 4.0))]
    truth = LAYOUTS[layouts[0]](grid(40, 3, 0).with_columns(rare=pl.col("area") // 39))
    release = LAYOUTS[layouts[1]](pl.concat(releases), ("epsilon", "area", "month"))
    result = both(scattered(truth), scattered(release), (truth, release), **LONG, by="epsilon", errors=True)
    assert len(result.summary["groups"]) == 2


def test_rolling_up_timestamps_in_the_sessions_zone(both, scattered):
    hours = pl.datetime_range(dt.datetime(2020, 1, 31), dt.datetime(2020, 2, 2), "5h", eager=True)
    times = hours.dt.replace_time_zone("America/New_York").to_frame("month")
    truth, release = (own.drop("month").join(times, how="cross") for own in (TRUTH, RELEASE))
    both(scattered(truth), scattered(release), (truth, release), time_unit="month", sum_duplicates=True)


@pytest.mark.parametrize(("zone", "hour"), [("GMT+1", 1), ("PST", 16), ("Z", 0), ("-3:00", 21)])
def test_javas_names_for_zones(spark, zone, hour):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    frame = session.sql("select timestamp_seconds(0) as month")
    assert inputs._as_polars(frame.toArrow(), ["month"], time_zone_of(frame, "the truth")).item().hour == hour
    session.conf.set("spark.sql.session.timeZone", "+05:30")
    with pytest.raises(fs.InputError, match="Asia/Kolkata"):
        time_zone_of(frame, "the truth")


@pytest.mark.parametrize("path", ["area=%C3%A9/0.parquet", "area=a/inner/0.parquet", "area=a b%25/0.parquet"])
def test_folders_that_spark_reads_in_its_own_way(both, tmp_path, path):
    (file := tmp_path / "truth" / path).parent.mkdir(parents=True)
    TRUTH.filter(area="north").drop("area").write_parquet(file)
    both(tmp_path / "truth", tmp_path / "truth")


def test_a_file_that_only_spark_cannot_read(both, tmp_path):
    TRUTH.write_parquet(truth := tmp_path / "truth.parquet")
    (tmp_path / ".truth.parquet.crc").write_bytes(b"crc\0\0\0\2\0" + bytes(64))
    both(truth, truth)


def test_spark_reads_hive_parquet_and_a_late_key_changes_the_type(both, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs.Files, "map", None)
    areas = pl.col("area").cast(pl.String).replace("7", "07")
    for name, seed in (("truth", 0), ("release", 1)):
        for (area,), part in grid(12, 3, seed).with_columns(areas).group_by("area"):
            (folder := tmp_path / name / f"area={area}").mkdir(parents=True)
            part.drop("area" if seed else []).write_parquet(folder / "0.parquet")
    assert both(tmp_path / "truth", tmp_path / "release").by_map.collect_schema()["area"] == pl.String


def test_one_file_settles_how_all_write_dates_and_numbers(both, tmp_path):
    for name, table in (("truth", TRUTH), ("release", RELEASE)):
        (tmp_path / name).mkdir()
        for month, (date, theft) in enumerate([("01/02/2020", "1,250"), ("13/02/2020", "2,5")], 1):
            part = table.filter(month=month).with_columns(month=pl.lit(date), theft=pl.lit(theft))
            (tmp_path / name / f"{month}.csv").write_text("A title\n\n" + part.write_csv(separator=";"))
    by_time = both(tmp_path / "truth", tmp_path / "release").by_time.collect()
    assert sorted(by_time["month"]) == [dt.date(2020, 2, 1), dt.date(2020, 2, 13)]


def test_a_frame_against_a_file_without_time(both, scattered, tmp_path):
    truth = long(TRUTH.filter(month=1))
    long(RELEASE.filter(month=1)).write_csv(path := tmp_path / "release.csv")
    both(scattered(truth), path, (truth, path), **LONG | {"time_keys": None})


def test_one_map_segment_is_far_larger_than_the_rest_and_than_memory(both, tmp_path):
    for seed, name in enumerate(("truth", "release")):
        table = pl.concat([grid(1, 60_000, seed), grid(300, 3, seed).filter(pl.col("area") > 0)])
        shuffled(table, seed).write_parquet(tmp_path / name)
    result = both(tmp_path / "truth", tmp_path / "release", memory="4MB")
    assert result.by_map.select(pl.max("rows")).collect().item() == 60_000


def test_what_reaches_the_driver_does_not_grow_with_the_map(spark, tmp_path, monkeypatch):
    from pyspark.sql.classic.dataframe import DataFrame

    sizes, collect = [], DataFrame.collect

    def weighed(frame):
        rows = collect(frame)
        sizes[-1] += sum(len(row.payload) for row in rows)
        return rows

    monkeypatch.setattr(DataFrame, "collect", weighed)
    for areas in (100, 100_000):
        sizes.append(0)
        rows = spark.range(3 * areas, numPartitions=2)
        table = rows.selectExpr("id div 3 as area", "id % 3 as month", "id % 7 as a", "id % 11 as b")
        result = fs.score(table, table, **KEYS, gate="rows.score>=1", out=tmp_path / str(areas))
        assert (result.summary["rows"], result.passed) == (3 * areas, True)
    assert np.ptp(sizes) < 0.1 * sizes[0]


@pytest.mark.parametrize("options", [{}, {"sum_duplicates": True}])
def test_one_category_in_one_row(both, scattered, options):
    truth, release = (table.head(1).select("area", "month", "theft") for table in (TRUTH, RELEASE))
    both(scattered(truth), scattered(release), (truth, release), **options)
