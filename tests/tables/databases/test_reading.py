"""A table or a query in a database gives the figures of the same rows in a frame."""

import datetime as dt
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEY_FLAGS, KEYS, ROOT, assert_same_figures, figures, keyed, noisy_pair, strict_json, wide

TRUTH, RELEASE = map(wide, noisy_pair())


def expected():
    return figures(fs.score(TRUTH, RELEASE, **KEYS).summary)


@pytest.mark.parametrize(
    "query",
    [
        "counts",
        "COUNTS",
        '"counts"',
        "order",
        "our counts",
        "select/* all */* from counts; -- That is all.",
        "-- Tonight's; all\nWITH a AS (SELECT * FROM counts WHERE area <> 'x;--') SELECT * FROM a -- {date}",
    ],
)
def test_a_name_or_a_select(database, query):
    database.create("counts", RELEASE)
    database.run('CREATE VIEW "order" AS SELECT * FROM counts', 'CREATE VIEW "our counts" AS SELECT * FROM counts')
    assert_same_figures(fs.score(TRUTH, database.location, release_query=query, **KEYS).summary, expected())


def test_both_sides_from_the_shell(database, cli):
    database.create("truth", TRUTH)
    database.create("release", RELEASE)
    queries = ("--truth-query", "truth", "--release-query", "release")
    run = cli("score", database.location, database.location, *queries, *KEY_FLAGS, "--json")
    assert_same_figures(strict_json(run.stdout), expected())


def test_check_suggests_a_command_that_works_and_has_no_password(database, cli, tmp_path):
    database.create("truth", TRUTH)
    RELEASE.write_csv(tmp_path / "release.csv")
    run = cli("check", database.location, tmp_path / "release.csv", "--truth-query", "SELECT * FROM truth", "--json")
    assert "--map area --time month --truth-query 'SELECT * FROM truth'" in strict_json(run.stdout)["command"]
    assert "hunter2" not in run.stdout + run.stderr


def test_the_command_that_check_suggests_for_records_has_its_query_and_no_password(postgres):
    survey = ROOT / "data" / "survey.csv"
    postgres.create("survey", pl.read_csv(survey))
    command = fs.check(postgres.location, survey, truth_query="survey")["marginals_command"]
    assert command.startswith("fastscore marginals postgresql://ada@127.0.0.1")
    assert "--truth-query survey" in command


def test_decimals_are_numbers_whatever_their_scale_and_the_other_sides_mark(postgres, tmp_path):
    query = "SELECT * FROM (VALUES (0.5, 1, 1.250, 30), (0.50, 2, 2.500, 1)) AS t (area, month, theft, fraud)"
    (tmp_path / "r.csv").write_text("area;month;theft;fraud\n0.5;1;1,25;30\n0.5;2;2,5;1\n")
    assert fs.score(postgres.location, tmp_path / "r.csv", truth_query=query, **KEYS, decimal=",").score == 1


def test_text_of_a_server_in_another_encoding(postgres):
    postgres.run(
        "DROP DATABASE IF EXISTS latin", "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"
    )
    query, towns = "SELECT 'Li' || chr(232) || 'ge' AS town, 1 AS n0", pl.DataFrame({"town": ["Liège"], "n0": [1]})
    assert fs.marginals(postgres.location.removesuffix("postgres") + "latin", towns, truth_query=query).score == 1000


def test_instants_of_duckdb_do_not_follow_this_machines_zone(duck, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    duck.run("CREATE TABLE t AS SELECT 'a' AS area, TIMESTAMPTZ '2024-03-10 01:00+00' AS month, 5 AS theft")
    release = pl.DataFrame({"area": ["a"], "month": [dt.date(2024, 3, 10)], "theft": [5]})
    assert fs.score(duck.location, release, truth_query="t", **KEYS, time_unit="day").score == 1


def test_sums_are_counts(database):
    long = RELEASE.unpivot(index=["area", "month"], variable_name="kind", value_name="n")
    database.create(
        "parts", pl.concat([long.with_columns(n=pl.col("n") - 1), long.with_columns(n=pl.lit(1, pl.Int64))])
    )
    query = "SELECT area, month, kind, sum(n) AS count FROM parts GROUP BY 1, 2, 3"
    found = fs.score(TRUTH, database.location, release_query=query, **KEYS, category="kind")
    assert found.score == pytest.approx(expected()["score"])


def test_every_command_reads_a_database(database, tmp_path):
    database.create("truth", TRUTH)
    queried = {"truth_query": "truth"}
    assert fs.marginals(database.location, TRUTH, **queried).score == 1000
    assert fs.values(database.location, TRUTH, **KEYS, **queried).summary["values"]["kind0"]["mae"] == 0
    assert fs.explain(database.location, TRUTH, **KEYS, **queried)["score"] == 1
    assert fs.sweep(database.location, **KEYS, **queried, epsilon=1, repeats=1).summary["rows"] == TRUTH.height
    fs.privatize(database.location, tmp_path / "noisy.parquet", **KEYS, **queried, epsilon=1e9, round=True)
    assert fs.score(TRUTH, tmp_path / "noisy.parquet", **KEYS).score == 1


def test_more_rows_than_memory(database):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499) SELECT"
    database.run(f"CREATE TABLE n AS {numbers} i FROM n")
    query = "SELECT a.i AS area, b.i AS month, a.i % 7 + 1 AS theft, b.i % 5 AS fraud FROM n AS a, n AS b"
    summary = fs.score(
        database.location, database.location, truth_query=query, release_query=query, **KEYS, memory="2MB"
    ).summary
    assert (summary["rows"], summary["score"]) == (250_000, 1)


def test_sqlite_columns_whose_first_rows_mislead(sqlite):
    late = {"blank": [None] * 3000 + ["x"], "whole": [1] * 3000 + [0.1234567890123456], "code": [7] * 3000 + ["07a"]}
    with closing(sqlite3.connect(sqlite.location)) as connection, connection:
        connection.execute("CREATE TABLE t (blank, whole, code)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", zip(*late.values(), strict=True))
    summary = fs.marginals(sqlite.location, pl.DataFrame(late, strict=False), truth_query="t").summary
    assert (summary["truth_records"], summary["k_marginal"], summary["new_record_share"]) == (3001, 1000, 0)


def test_sqlite_lines_that_are_still_in_its_log(sqlite):
    sqlite.create("t", TRUTH.head(5))
    with closing(sqlite3.connect(sqlite.location)) as writer:
        writer.execute("PRAGMA journal_mode=WAL")
        with writer:
            writer.execute("DELETE FROM t WHERE month = 1")
        assert fs.score(sqlite.location, TRUTH, truth_query="t", **KEYS).summary["coverage"]["release_only_rows"] == 20


POSTGRES_VALUES = {
    "12.34::money": 12.34,
    "12.34::price": 12.34,
    "'24:00'::time": "24:00:00",
    "1.234::numeric": 1.234,
    "0.1::real": 0.1,
    "'ab'::char(5)": "ab",
    "'10.0.0.1'::inet": "10.0.0.1/32",
    "'2 days'::interval": "2 days",
    "'infinity'::date": None,
    "'2024-03-10 01:00+01'::timestamptz": dt.datetime(2024, 3, 10, tzinfo=dt.UTC),
    "'0a0e9c9e-1111-2222-3333-444444444444'::uuid": "0a0e9c9e-1111-2222-3333-444444444444",
}


def test_the_types_of_postgres(postgres):
    postgres.run("CREATE DOMAIN price AS money")
    names = [f"c{position}" for position in range(len(POSTGRES_VALUES))]
    query = "SELECT " + ", ".join(f"{value} AS {name}" for value, name in zip(POSTGRES_VALUES, names, strict=True))
    frame = pl.DataFrame([list(POSTGRES_VALUES.values())], names, orient="row")
    result = fs.marginals(postgres.location, frame, truth_query=query, decimal=",")
    assert {name: line["tvd"] for name, line in keyed(result.by_column, "column").items()} == dict.fromkeys(names, 0)


def test_the_password_may_come_from_the_environment(postgres, monkeypatch):
    postgres.create("counts", RELEASE)
    monkeypatch.setenv("PGPASSWORD", "hunter2@/x")
    url = "postgresql+psycopg://ada@" + postgres.location.rpartition("@")[2]
    assert fs.score(TRUTH, url, release_query="public.counts", **KEYS).score == pytest.approx(expected()["score"])
