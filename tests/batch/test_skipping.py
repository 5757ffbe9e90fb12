"""A rerun skips what is unchanged, and nothing else."""

import os
import shutil

import pytest

import fastscore as fs
from fastscore.batch import receipts, running
from tests.batch.support import CLOSE, FAR, history_of, job, write_jobs
from tests.helpers import KEYS, run_cli, strict_json
from tests.tables.test_s3 import store  # noqa: F401


def only(jobs, **options):
    (outcome,) = fs.score_batch(jobs, **options).jobs
    assert outcome.summary, outcome.messages
    return outcome


def test_a_touch_a_move_and_other_resources_change_nothing(tmp_path):
    (folder := tmp_path / "before").mkdir()
    assert not only(write_jobs(folder)).skipped
    (folder / "close.csv").touch()
    jobs = write_jobs(folder.rename(tmp_path / "after"), job(more="threads = 1"))
    assert only(jobs).skipped
    assert not only(jobs, force=True).skipped
    assert len(history_of(jobs.parent)) == 1


def test_the_same_size_and_a_restored_mtime(tmp_path):
    jobs, release = write_jobs(tmp_path), tmp_path / "close.csv"
    first, before = only(jobs), release.stat()
    release.write_text(FAR)
    os.utime(release, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert release.stat().st_size == before.st_size
    assert only(jobs).score == fs.load(first.out).score < first.score


@pytest.mark.parametrize("release", ["parts", "parts/*.csv"])
def test_an_added_file(tmp_path, release):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "0.csv").write_text(CLOSE)
    jobs = write_jobs(tmp_path, job(release=release))
    assert [only(jobs).skipped for _ in range(2)] == [False, True]
    (tmp_path / "parts" / "1.csv").write_text("area,month,a,b\nz,1,1,1\n")
    assert only(jobs).summary["rows"] == 4


@pytest.mark.parametrize("setting", ["bins = 3", "gate = 'score>0'", "encoding = 'cp1252'"])
def test_another_setting(tmp_path, setting):
    only(write_jobs(tmp_path, job(more="out = 'r'")))
    assert not only(write_jobs(tmp_path, job(more=f"out = 'r'\n{setting}"))).skipped


def test_another_version(tmp_path, monkeypatch):
    only(jobs := write_jobs(tmp_path))
    monkeypatch.setattr(receipts, "VERSION", "99")
    assert not only(jobs).skipped


def test_a_result_that_is_damaged_or_replaced(tmp_path):
    first = only(jobs := write_jobs(tmp_path))
    shutil.rmtree(f"{first.out}/rows")
    assert not only(jobs).skipped
    fs.score(tmp_path / "truth.csv", tmp_path / "far.csv", **KEYS, out=first.out, overwrite=True)
    assert only(jobs).score == pytest.approx(first.score)


def test_someone_elses_result_is_left_alone(tmp_path):
    jobs = write_jobs(tmp_path, job(more="out = 'r'"))
    theirs = fs.score(tmp_path / "truth.csv", tmp_path / "far.csv", **KEYS, out=tmp_path / "r")
    assert [fs.score_batch(jobs).exit_status for _ in range(2)] == [2, 2]
    assert fs.load(tmp_path / "r").summary == theirs.summary
    assert only(write_jobs(tmp_path, job(more="out = 'r'\noverwrite = true"))).score > theirs.score


def test_an_input_that_changes_during_the_run_and_back(tmp_path, monkeypatch):
    def run(*arguments, real=running.run):
        (tmp_path / "close.csv").write_text(FAR)
        result = real(*arguments)
        (tmp_path / "close.csv").write_text(CLOSE)
        return result

    jobs = write_jobs(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(running, "run", run)
        disturbed = only(jobs)
    assert only(jobs).score > disturbed.score


def test_a_pipe_is_always_scored(tmp_path):
    jobs = write_jobs(tmp_path, job(release="/dev/stdin"))
    runs = [strict_json(run_cli("batch", jobs, "--json", input=CLOSE).stdout)["jobs"][0] for _ in range(2)]
    assert [(run["verdict"], run["skipped"]) for run in runs] == [("passed", False)] * 2
    assert len(history_of(tmp_path)) == 1


@pytest.mark.slow
def test_an_object_is_known_by_its_content(tmp_path, store):  # noqa: F811
    jobs, runs = write_jobs(tmp_path, job(release="s3://counts/nightly.csv")), []
    for text in (CLOSE, None, FAR):
        if text:
            store.put("nightly.csv", text)
        runs += strict_json(store.run("-m", "fastscore", "batch", str(jobs), "--json").stdout)["jobs"]
    assert [run["skipped"] for run in runs] == [False, True, False]
    assert runs[2]["change"] < 0
