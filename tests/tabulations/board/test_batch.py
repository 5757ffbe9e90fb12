"""A job of `batch` with a holdout: where it is found, when it is run again, and what the history may hold."""

import json

import pytest

import fastscore as fs
from tests.tables.support import assert_says, save
from tests.tabulations.board.support import ALL, EVERY_FLAG, assert_as_oracle, expected, records, three_tables

TRUTH, RELEASE, HOLDOUT = three_tables()
JOB = f"""[[job]]
name = "census"
command = "marginals"
truth = "truth.csv"
release = "release.csv"
map = "region"
nearest = {ALL}
known = "sex,age"
secret = ["rooms", "gain"]
user = "person"
order = "wave"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder of tables that is not the working one."""
    monkeypatch.chdir(tmp_path)
    for name, table in {"truth": TRUTH, "release": RELEASE, "held/out": HOLDOUT}.items():
        save(tmp_path / "jobs" / f"{name}.csv", table.write_csv())
    return tmp_path / "jobs"


def run(folder, holdout="held/out.csv", more="", **options):
    (outcome,) = fs.score_batch(save(folder / "jobs.toml", f'{JOB}holdout = "{holdout}"\n{more}'), **options).jobs
    return outcome


def test_the_holdout_is_found_beside_the_jobs_file(folder):
    assert_as_oracle(fs.load(run(folder).out), expected(TRUTH, RELEASE, HOLDOUT, **EVERY_FLAG))


def test_only_a_changed_holdout_runs_the_job_again(folder):
    assert [run(folder).skipped for _ in range(2)] == [False, True]
    HOLDOUT.head(50).write_csv(folder / "held" / "out.csv")
    again = run(folder)
    assert (again.skipped, fs.load(again.out).summary["holdout"]["release_records"]) == (False, 50)


def test_a_moved_folder_is_not_run_again(folder):
    assert not run(folder).skipped
    assert run(folder.rename(folder.with_name("moved"))).skipped


def test_each_date_has_its_own_holdout(folder):
    assert_says(run(folder, "held/{date:%Y-%m-%d}.csv").messages[0], "--date")
    sizes = {"2024-03-01": 30, "2024-03-02": 45}
    for date, size in sizes.items():
        records(size, size).write_csv(folder / "held" / f"{date}.csv")
    for date, size in sizes.items():
        assert fs.load(run(folder, "held/{date}.csv", date=date).out).summary["holdout"]["release_records"] == size
    missing = run(folder, "held/{date}.csv", date="2024-03-03")
    assert missing.verdict == "bad input"
    assert_says(missing.messages[0], "2024-03-03")


def numbers_in(value):
    if isinstance(value, dict | list):
        return {
            number for item in (value.values() if isinstance(value, dict) else value) for number in numbers_in(item)
        }
    return {value} if isinstance(value, int | float) else set()


@pytest.mark.parametrize("more", ["", 'by = "rooms"', 'gate = ["holdout.release_records<1", "users.truth<1"]'])
def test_no_true_total_reaches_the_history(folder, more):
    save(folder / "jobs.toml", JOB.replace('"rooms", ', "") + f'holdout = "held/out.csv"\n{more}')
    (outcome,) = fs.score_batch(folder / "jobs.toml").jobs
    summary = fs.load(outcome.out).summary
    totals = {summary["truth_records"], summary["truth_unique"], summary["users"]["truth"]}
    totals |= {summary["holdout"]["release_records"], summary["holdout"]["users"]["release"]}
    kept = numbers_in([json.loads(path.read_text()) for path in (folder / "jobs-history").rglob("*.json")])
    assert {summary["k_marginal"], summary["nearest"]["median"], summary["holdout"]["k_marginal"]} <= kept
    assert totals & kept == set()
