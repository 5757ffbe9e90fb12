"""Dated runs, backfills, and gates that follow the history."""

import datetime as dt
import json
import logging
import pickle
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.tables.support import (
    LONG,
    RELEASE,
    SECRET,
    TRUTH,
    assert_same,
    assert_says,
    finish,
    long,
    python,
    refusal,
    save,
)

FIRST = dt.date(2024, 3, 1)
JOB = {
    "name": "views",
    "truth": "truth",
    "release": "release/{date}.tsv",
    "where": "date={date}",
    "map": "area",
    "category": "page",
}


def day(number):
    return FIRST + dt.timedelta(number - 1)


def write_day(number, noise=5):
    rng = np.random.default_rng(number)
    truth = pl.DataFrame(
        {"area": np.repeat(["FR", "DE"], 8), "page": [*"abcdefgh"] * 2, "count": rng.integers(200, 900, 16)}
    )
    Path(f"truth/date={day(number)}").mkdir(parents=True, exist_ok=True)
    truth.write_parquet(f"truth/date={day(number)}/part.parquet")
    release = truth.with_columns(pl.col("count") + noise * (-1) ** np.arange(16))
    save(Path(f"release/2024-3-{number}.tsv"), release.write_csv(separator="\t"))


def run(date, **settings):
    return fs.score_batch({"job": [JOB | settings]}, date=date).jobs


@pytest.fixture(autouse=True)
def _days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(1, 7):
        write_day(number)


def test_a_path_gives_a_column_and_where_reads_only_its_files():
    Path("truth/date=2024-03-01/part.parquet").write_bytes(b"damaged")
    options = {"map_keys": "area", "time_keys": "date", "category": "page"}
    result = fs.score("truth", "release/{date}.tsv", **options, where={"date": [day(2), day(3)]}, strict=True)
    assert sorted(result.by_time.collect()["date"]) == [day(2), day(3)]
    assert_says(refusal("truth", "release/{date}.tsv", **options, where="date=2030-01-01"), "No line", "2030")


@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime, pl.String, pl.Int32])
def test_where_skips_row_groups(kind):
    days = pl.concat(TRUTH.with_columns(day=pl.lit(day(number)).cast(kind)) for number in (1, 5, 9))
    days.write_parquet("t.parquet", row_group_size=6, compression="uncompressed")
    data = Path("t.parquet").read_bytes()
    Path("t.parquet").write_bytes(data[:4] + bytes(40) + data[44:])
    assert_same(fs.score("t.parquet", RELEASE, map_keys="area", time_keys="month", where={"day": days["day"][6]}))


def test_a_backfill_takes_its_place_and_a_rerun_replaces_it():
    first, missing = run("2024-03-06..2024-03-07")
    assert (first.verdict, first.date, missing.verdict) == ("passed", "2024-03-06", "bad input")
    one, two = run("2024-03-01..2024-03-02")
    assert (one.change, two.change) == (None, pytest.approx(two.score - one.score))
    assert len({first.out, one.out, two.out}) == 3
    write_day(2, noise=150)
    (again,) = run(day(2))
    assert again.change == pytest.approx(again.score - one.score)
    assert fs.history("jobs-history").select("date", "score").rows() == [
        (day(1), one.score),
        (day(2), again.score),
        (day(6), first.score),
    ]
    write_day(9)
    assert run(day(2))[0].skipped


@pytest.mark.parametrize(
    "release", ["release/{date.year}-{date.month}-{date.day}.tsv", "release/{date:%Y}-3-{date.day}.tsv"]
)
def test_other_spellings_of_the_date(release):
    assert run(day(2), release=release, out="out/{date:%d}")[0].out.endswith("out/02")
    assert_says(run(None, release=release)[0].messages[0], "--date")


def test_a_gate_follows_the_entries_that_passed():
    write_day(4, noise=15)
    write_day(5, noise=15)
    jobs = run("2024-03-01..2024-03-06", gate="errors.cells.mae <= 1.2*median(7)+1")
    assert [job.verdict for job in jobs] == ["passed"] * 3 + ["failed"] * 2 + ["passed"]
    assert [job.summary["gates"][0]["limit"] for job in jobs] == [None] * 3 + [7] * 3
    assert [job.summary["warning_codes"] for job in jobs] == [["short-history"]] * 3 + [[]] * 3
    assert_says(refusal(TRUTH, RELEASE, gate="score>median(7)"), "batch")


def test_each_gate_follows_only_its_own_window():
    for number, noise in enumerate([2, 4, 9], start=1):  # Every cell is off by the noise, so that is the day's mae.
        write_day(number, noise)
    gates = ["errors.cells.mae <= 10*median(1)", "errors.cells.mae <= 10*median(3)"]
    fourth = run("2024-03-01..2024-03-04", gate=gates)[3]
    assert [verdict["limit"] for verdict in fourth.summary["gates"]] == [10 * 9, 10 * 4]


def test_error_measures_do_not_split_a_history_and_undated_entries_come_first():
    fixed = {"release": "release/2024-3-1.tsv", "truth": "truth/date=2024-03-01", "where": []}
    assert run(None, **fixed)[0].change is None
    assert run(None, **fixed, gate="errors.drop_rate<1")[0].change == 0
    assert run(day(1), **fixed, out="dated")[0].change == 0
    history = fs.history("jobs-history")
    assert (history["date"].to_list(), history["settings_id"].n_unique()) == ([None, None, day(1)], 1)


def test_show_chooses_the_table_and_the_time_line(cli, chart_data):
    settings = "".join(f"{name} = {json.dumps(value)}\n" for name, value in JOB.items())
    save(Path("jobs.toml"), f'show = ["errors.overlap"]\n[[job]]\nerrors = true\n{settings}')
    shown = cli("batch", "jobs.toml", "--date", "2024-03-01..2024-03-02").stdout
    assert_says(shown, "errors.overlap", "views 2024-03-02")
    (line,) = chart_data(fs.build_report("jobs-results/views/2024-03-02", history="jobs-history"))["history"]
    assert line["times"] == ["2024-03-01", "2024-03-02"]
    assert line["scores"] == fs.history("jobs-history")["errors.overlap"].to_list()


@pytest.mark.parametrize("gate", ["score>=0.9", "by_map.score>=0.9", "rows[area=x].score>=0.9"])
def test_blind_rows_pass_no_gate_on_a_score(gate):
    truth, release = (pl.DataFrame({"area": "x", "kind": range(first, first + 100), "count": 5}) for first in (0, 100))
    with pytest.raises(fs.GateError, match="blind"):
        fs.score(truth, release, map_keys="area", category="kind", gate=gate).raise_for_gates()


def test_undefined_values_can_be_skipped():
    options = LONG | {"gate": "by_map.drop_rate<=0", "drop_above": 1000}
    assert not fs.score(long(TRUTH), long(RELEASE), **options).passed
    (verdict,) = fs.score(long(TRUTH), long(RELEASE), **options, gate_undefined="skip").gates
    assert (verdict["passed"], verdict["checked"]) == (True, 2)


@pytest.mark.parametrize("field", ["errors.totals.mae", "errors.cells.rmse", "by_map.mae"])
def test_no_message_or_log_holds_a_true_count(field, caplog):
    truth = pl.DataFrame({"state": ["A", "B"], "area": "p", "x": [int(SECRET), 7]})
    with caplog.at_level(logging.INFO, "fastscore"), pytest.raises(fs.GateError) as caught:
        fs.score(truth, truth[1:], map_keys="area", by="state", gate=f"{field}<10").raise_for_gates()
    assert SECRET not in str(caught.value) + caplog.text
    assert_says(caplog.text, "Reading took", "[truth-only-rows]")
    assert not logging.getLogger("fastscore").handlers


def test_keys_as_text():
    release = long(RELEASE).with_columns(run=1)
    result = fs.score(long(TRUTH), release, **LONG, by="run", keys_as_text=True)
    for table in (result.rows, result.by_time, result.by_category_time):
        assert table.select("run", "month").collect_schema().dtypes() == [pl.String] * 2
    assert "run = 1" in fs.build_report(result).html


def test_a_pickled_result_keeps_its_tables():
    result = fs.score(TRUTH, RELEASE, map_keys="area", time_keys="month")
    saved, rows = pickle.dumps(result), result.rows.collect()
    shutil.rmtree(result.path)
    assert pickle.loads(saved).rows.collect().equals(rows)


FORKING = """
import multiprocessing, fastscore as fs
def job(_=None):
    return fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month").score
def in_a_fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(job).get(100)
print(in_a_fork() == job())
in_a_fork()
"""


def test_a_forked_worker_works_or_names_spawn():
    run = finish(python("-c", FORKING))
    assert run.stdout == "True\n"
    assert_says(run.stderr, "FastscoreError", "spawn")
