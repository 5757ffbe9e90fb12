"""Spark gives the local engine's results."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.engine.cluster.pool import Cluster
from fastscore.engine.spark import frames, jobs
from fastscore.engine.spark.session import time_zone_of
from tests import oracle
from tests.engine.spark.support import EVERYWHERE, NEEDS_SPARK
from tests.helpers import assert_same_figures, noisy_pair, wide
from tests.tables.support import LAYOUTS, LONG, RELEASE, TRUTH, grid, long, shuffled

pytestmark = NEEDS_SPARK


@pytest.mark.usefixtures("nothing_on_the_driver")
def test_wide_frames_with_gates_errors_windows_report_and_diff(both, scattered, tmp_path):
    pair = noisy_pair(areas=30, categories=20)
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


@EVERYWHERE
def test_rolling_up_timestamps_in_the_sessions_zone(both, scattered):
    hours = pl.datetime_range(dt.datetime(2020, 1, 31), dt.datetime(2020, 2, 2), "5h", eager=True)
    times = hours.dt.replace_time_zone("America/New_York").to_frame("month")
    truth, release = (table.drop("month").join(times, how="cross") for table in (TRUTH, RELEASE))
    both(scattered(truth), scattered(release), (truth, release), time_unit="month", sum_duplicates=True)


@pytest.mark.parametrize(("zone", "hour"), [("GMT+1", 1), ("PST", 16), ("Z", 0), ("-3:00", 21), ("+05:30", 5)])
def test_javas_names_for_zones(spark, zone, hour):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    frame = session.sql("select timestamp_seconds(365 * 86400 * 30) as month")
    assert frames.as_polars(frame.toArrow(), ["month"], time_zone_of(frame, "the truth")).item().hour == hour
    session.conf.set("spark.sql.session.timeZone", "+05:07")
    with pytest.raises(fs.InputError, match="Asia/Kolkata"):
        time_zone_of(frame, "the truth")


def test_hive_parquet_in_which_a_late_key_changes_the_type(both, tmp_path):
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


@EVERYWHERE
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


@pytest.fixture
def collected(monkeypatch):
    """The bytes of each collection to the driver, with few of a frame's first lines and no tallies among them."""
    sizes, collect = [], jobs.Jobs.collect

    def weighed(*arguments):
        messages = collect(*arguments)
        sizes.append(sum(len(message.payload) for message in messages))
        return messages

    monkeypatch.setattr(jobs.Jobs, "collect", weighed)
    monkeypatch.setattr(frames, "HEAD_CELLS", 0)
    monkeypatch.setattr(jobs.Jobs, "most_tally_bytes", 0)
    return sizes


@pytest.mark.parametrize("many", ["area", "page"])
def test_what_reaches_the_driver_grows_with_neither_the_map_nor_the_categories(spark, tmp_path, collected, many):
    few, totals = ({"area", "page"} - {many}).pop(), []
    for size in (3000, 100_000):
        table = spark.range(size, numPartitions=2).selectExpr(
            f"id as {many}", f"id % 3 as {few}", "id % 7 + 1 as count"
        )
        result = fs.score(table, table, map_keys="area", category="page", gate="rows.fp<=0", out=tmp_path / str(size))
        assert (result.summary["rows" if many == "area" else "categories"], result.passed) == (size, True)
        totals.append(sum(collected) - sum(totals))
    assert np.ptp(totals) < 0.1 * totals[0]


@pytest.fixture
def shuffled_cells(monkeypatch):
    """The bytes that each stage sent to exchanges of cells."""
    sizes, note = [], Cluster._note_sent

    def noting(self, messages, containers, sent, shuffled):
        sizes.append(sum(size for topic, size in sent.items() if not containers[topic].holds_tallies))
        note(self, messages, containers, sent, shuffled)

    monkeypatch.setattr(Cluster, "_note_sent", noting)
    return sizes


def in_files(table, folder, files, rows_a_group):
    folder.mkdir()
    for number, part in enumerate(table.iter_slices(-(-table.height // files))):
        part.write_parquet(folder / f"{number}.parquet", row_group_size=rows_a_group)
    return folder


@EVERYWHERE
def test_tables_that_line_up_shuffle_no_cell_however_their_files_are_cut(both, tmp_path, shuffled_cells):
    both(in_files(grid(3000, 3, 0), tmp_path / "t", 1, 700), in_files(grid(3000, 3, 1), tmp_path / "r", 7, 450))
    assert not any(shuffled_cells)


@pytest.mark.parametrize("files", [1, 3])
def test_only_the_rows_that_do_not_pair_move(both, tmp_path, shuffled_cells, files):
    truth, release = (
        grid(3000, 3, 0),
        grid(3000, 3, 1).filter(pl.col("area") % 200 > 0, ~pl.col("area").is_between(5, 40)),
    )
    both(in_files(truth, tmp_path / "t", 3, 700), in_files(release, tmp_path / "r", files, 450))
    assert 0 < sum(shuffled_cells) < truth.estimated_size() / 10


@EVERYWHERE
@pytest.mark.usefixtures("nothing_on_the_driver")
def test_a_long_tail_of_categories(both, tmp_path):
    for seed, name in enumerate("tr"):
        rng = np.random.default_rng(seed)
        sizes = {"area": 5, "month": 3, "site": 4, "page": 3000, "count": 90}
        lines = pl.DataFrame({name: rng.integers(size, size=20_000) for name, size in sizes.items()})
        lines = lines.with_columns(site=pl.format("site {}", "site")).unique(list(sizes)[:-1]).sort("month")
        in_files(lines, tmp_path / name, 3, 5000)
    assert (
        both(tmp_path / "t", tmp_path / "r", category="site,page", errors=True, drop_top=5).summary["categories"] > 9000
    )


@pytest.mark.parametrize("options", [{}, {"sum_duplicates": True}])
def test_one_category_in_one_row(both, scattered, options):
    truth, release = (table.head(1).select("area", "month", "theft") for table in (TRUTH, RELEASE))
    both(scattered(truth), scattered(release), (truth, release), **options)
