"""Nightly jobs on a database."""

import datetime as dt
import json

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import noisy_pair, wide

TRUTH, RELEASE = map(wide, noisy_pair())


@pytest.fixture
def nightly(database, tmp_path):
    """Runs a job whose release is the truth on 9 March, and noisy on the 10th."""
    nights = [
        table.with_columns(day=dt.date(2024, 3, day), code=pl.lit(f"202403{day:02}"), number=pl.lit(day, pl.Int64))
        for table, day in ((TRUTH, 9), (RELEASE, 10))
    ]
    database.create("nights", pl.concat(nights))
    TRUTH.write_csv(tmp_path / "truth.csv")

    def run(query, date="2024-03-09..2024-03-10"):
        job = {"truth": "truth.csv", "release": database.location, "release-query": query, "map": "area"}
        job |= {"time": "month", "ignore": "day,code,number", "gate": "score>=0.999"}
        lines = (f"{name} = {json.dumps(value)}" for name, value in job.items())
        (tmp_path / "jobs.toml").write_text("\n".join(["[[job]]", *lines]))
        return fs.score_batch(tmp_path / "jobs.toml", date=date).jobs

    return run


@pytest.mark.parametrize(
    "condition",
    [
        "day = {date}",
        "day = '{date}'",
        "day BETWEEN DATE '{date}' AND {date}",
        "code = '{date:%Y%m%d}' AND area NOT LIKE '%?$1'",
        "CAST(day AS TEXT) = '{date}'",
        "day < {date:%Y-%m-%d 06:00} AND day >= TIMESTAMP '{date}' AND day >= DATE '{date:%Y-%m-01}'",
        "number = {date.day} AND {date.year} = 2024",
    ],
)
def test_the_day_is_bound(nightly, condition):
    first, second = nightly(f"SELECT * FROM nights WHERE {condition}")
    assert (first.score, second.verdict) == (1, "failed"), first.messages
    assert second.score == pytest.approx(fs.score(TRUTH, RELEASE, map_keys="area", time_keys="month").score)


def test_a_pattern_is_a_value_and_never_sql(nightly):
    (job,) = nightly("SELECT * FROM nights WHERE code = {date:x' OR 'a'='a}", date="2024-03-09")
    assert "no rows" in job.messages[0]


def test_a_table_may_be_named_after_its_day(nightly, database):
    database.run("CREATE VIEW night_20240309 AS SELECT * FROM nights WHERE number = 9")
    assert nightly("night_{date:%Y%m%d}", date="2024-03-09")[0].score == 1
    assert "bound as a value" in nightly("SELECT * FROM night_{date:%Y%m%d}", date="2024-03-09")[0].messages[0]


def test_a_query_with_a_day_needs_one(nightly):
    assert "--date" in nightly("SELECT * FROM nights WHERE day = {date}", date=None)[0].messages[0]


def test_a_job_is_never_skipped_and_leaves_no_password(nightly, database, tmp_path):
    query = "SELECT * FROM nights WHERE number = 9"
    runs = [nightly(query, date=None)[0] for _ in range(2)]
    database.run("UPDATE nights SET kind0 = 0")
    runs += nightly(query, date=None)
    assert [(job.skipped, job.verdict) for job in runs] == [(False, "passed"), (False, "passed"), (False, "failed")]
    written = [path for path in tmp_path.rglob("*") if path.name != "jobs.toml"]
    assert not [
        path for path in written if "hunter2" in path.name or (path.is_file() and b"hunter2" in path.read_bytes())
    ]
