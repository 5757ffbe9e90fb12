"""A database is never changed, a failure leaves no result, and no message has a password or a true value."""

import sqlite3
import subprocess
import sys
import time
import traceback
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import fastscore as fs
from tests.helpers import COMMAND, KEY_FLAGS, KEYS, environment, noisy_pair, wide
from tests.tables.support import SECRET, assert_says

TRUTH, RELEASE = map(wide, noisy_pair())


def failure(location, query, kind=fs.InputError, **options):
    with pytest.raises(kind) as caught:
        fs.score(location, RELEASE, truth_query=query, **KEYS, **options)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (None, ["--truth-query", "'counts'"]),
        ("cuonts", ["--truth-query", "cuonts"]),
        ("SELECT arae FROM counts", ["--truth-query", "arae"]),
        ("SELECT * FROM counts WHERE month > 99", ["no rows"]),
        ("SELECT * FROM counts WHERE area = {date}", ["{date}", "batch"]),
        ("SELECT area, month, kind0, kind1 AS kind0 FROM counts", ["repeats the name 'kind0'"]),
        ("DELETE FROM counts", ["changes no database"]),
        ("SELECT * FROM counts; DELETE FROM counts", ["one statement"]),
        ("WITH gone AS (DELETE FROM counts RETURNING *) SELECT * FROM gone", ["--truth-query"]),
    ],
)
def test_a_bad_query_gets_one_clear_error_and_changes_nothing(database, query, words):
    database.create("counts", TRUTH)
    assert_says(failure(database.location, query), *words)
    assert fs.score(database.location, TRUTH, truth_query="counts", **KEYS).score == 1


def test_a_function_cannot_write(postgres):
    postgres.create("counts", TRUTH)
    postgres.run("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM counts; SELECT 1'")
    failure(postgres.location, "SELECT *, wipe() FROM counts", fs.FastscoreError)
    assert fs.score(postgres.location, TRUTH, truth_query="counts", **KEYS).score == 1


@pytest.mark.parametrize("product", ["sqlite", "duck"])
def test_a_file_is_left_as_it_was(request, product):
    database = request.getfixturevalue(product)
    database.create("counts", TRUTH)
    path = Path(database.location)
    before = path.read_bytes(), set(path.parent.iterdir())
    assert fs.score(path, TRUTH, truth_query="counts", **KEYS).score == 1
    assert (path.read_bytes(), set(path.parent.iterdir())) == before


LATE = "CASE WHEN a.i < 990 THEN 1 ELSE {} END"
DYING = {
    "a bad value in PostgreSQL": ("postgres", LATE.format("CAST(a.word AS INTEGER)")),
    "a lost connection": ("postgres", LATE.format("CAST(pg_terminate_backend(pg_backend_pid()) AS INTEGER)")),
    "a bad value in DuckDB": ("duck", LATE.format("CAST(a.word AS INTEGER)")),
    "a bad value in SQLite": ("sqlite", LATE.format("json_extract('1', a.word)")),
}


@pytest.mark.parametrize("death", DYING)
def test_a_query_that_dies_midway_leaves_no_result(request, tmp_path, death):
    product, count = DYING[death]
    database = request.getfixturevalue(product)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)"
    database.run(f"CREATE TABLE n AS {numbers} SELECT i, 'x{SECRET}' AS word FROM n")
    query = f"SELECT a.i AS area, b.i AS month, {count} AS kind0 FROM n AS a CROSS JOIN n AS b"
    message = failure(database.location, query, fs.FastscoreError, out=tmp_path / "out")
    assert_says(message, "failed before its end")
    assert SECRET not in message
    assert not (tmp_path / "out").exists()


def test_no_way_of_failing_shows_a_password(postgres, cli, tmp_path):
    RELEASE.write_csv(release := tmp_path / "release.csv")
    postgres.create("counts", TRUTH)
    place = postgres.location.rpartition("@")[2]
    urls = [
        f"postgresql://ada:hunter2@{place}",
        f"postgresql://ada:hunter2@/x@{place}",
        f"postgresql://ada:x@hunter2@{place}",
        f"postgresql://ada:x/hunter2@{place}",
        f"postgresql://ada:x?hunter2@{place}",
        f"postgresql://ada:x hunter2%@{place}",
        f"postgresql://ada@{place}?password=hunter2",
        f"postgresql://ada@{place}?password=x@hunter2",
        f"{postgres.location}?no_such_setting=1",
        f"{postgres.location}_of_another_name",
        f"mysql://ada:x/hunter2@{place}",
        f"postgresql://ada@{place}?password=x&hunter2",
        f"postgresql://ada:/hunter2@{place}",
        f"postgresql:/ada:hunter2@{place}",
        f"ada:hunter2@{place}",
        "host=127.0.0.1 password = 'x hunter2'",
        "Server=127.0.0.1;Pwd=hunter2",
    ]
    attempts = [("score", url, release, "--truth-query", "counts", *KEY_FLAGS) for url in urls]
    attempts += [("score", url, release, *KEY_FLAGS) for url in urls[-4:]]
    attempts += [
        ("score", release, release, postgres.location),
        ("score", release, release, "--lookup", postgres.location, *KEY_FLAGS),
        ("score", postgres.location, release, "--truth-query", "counts", "--map", "nowhere"),
        ("score", postgres.location, release, *KEY_FLAGS, "--engine", "spark", "--truth-query", "t", "--out", tmp_path),
        ("report", postgres.location),
    ]
    for arguments in attempts:
        run = cli(*arguments)
        assert run.returncode in (2, 3), arguments
        assert "hunter2" not in run.stdout + run.stderr
        assert "a bug" not in run.stderr


def test_a_query_on_a_plain_file_is_refused(tmp_path):
    TRUTH.write_csv(tmp_path / "truth.csv")
    for table in (tmp_path / "truth.csv", TRUTH):
        assert_says(failure(table, "counts"), "--truth-query", "SQLite")


def test_a_missing_file_is_not_made(tmp_path):
    assert_says(failure(tmp_path / "gone.db", "counts"), "that exists")
    assert not list(tmp_path.iterdir())


def test_a_pivot_that_fails_quotes_no_value(duck):
    duck.run(f"CREATE TABLE t AS SELECT 'x{SECRET}' AS kind, 1 AS n")
    assert SECRET not in failure(duck.location, "PIVOT t ON kind::int USING sum(n)")


def test_duckdb_spills_into_a_private_folder_under_tmp(duck, tmp_path):
    duck.run("CREATE TABLE t (x INTEGER)")
    query = "SELECT current_setting('temp_directory') AS folder"
    result = fs.marginals(duck.location, duck.location, truth_query=query, release_query=query, tmp=tmp_path)
    folders = [Path(level) for level in result.distributions.collect()["level"]]
    assert {(folder.parent, folder.exists()) for folder in folders} == {(tmp_path, False)}


def test_the_callers_lock_on_a_file_stays(sqlite):
    sqlite.create("counts", TRUTH)
    other_writer = f"import sqlite3; sqlite3.connect({sqlite.location!r}, timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(sqlite.location)) as caller:
        caller.execute("BEGIN IMMEDIATE")
        assert fs.score(sqlite.location, TRUTH, truth_query="counts", **KEYS).score == 1
        assert (
            b"locked" in subprocess.run([sys.executable, "-c", other_writer], capture_output=True, check=False).stderr
        )


def test_an_endless_query_can_be_interrupted(sqlite):
    sqlite.create("counts", TRUTH)
    endless = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    command = [*COMMAND, "score", sqlite.location, sqlite.location, "--truth-query", endless, *KEY_FLAGS]
    with psutil.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as run:
        while not (querying := [child for child in run.children() if "querying" in " ".join(child.cmdline())]):
            assert run.poll() is None
            time.sleep(0.05)
        time.sleep(0.2)
        run.terminate()
        assert run.wait() == 130
    assert not querying[0].is_running()
