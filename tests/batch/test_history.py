"""The history: what it holds, and what it survives."""

import json
import shutil
import subprocess
import sys

import pytest

import fastscore as fs
from fastscore.results.history import read_history
from tests.batch.support import history_of, job, write_jobs
from tests.helpers import COMMAND, environment

WRITER = """
import sys
from pathlib import Path
from fastscore.batch.series import Series
print(flush=True)
sys.stdin.read()
for run in range(20):
    for name, run_id in (("shared", f"{sys.argv[2]}{run}"), (f"same-{run}", "same")):
        Series(Path(sys.argv[1]), name, ["s"], None).record({"score": 1.0, "gates": []}, run_id, [], is_fresh=False)
"""


def test_only_runs_with_the_same_settings_are_compared(tmp_path):
    nights = [job(), job(release="far.csv", more="bins = 2"), job(release="far.csv"), job(), job()]
    close, other, far, back, again = (fs.score_batch(write_jobs(tmp_path, night)).jobs[0] for night in nights)
    assert (close.change, other.change) == (None, None)
    assert far.change == pytest.approx(far.score - close.score)
    assert back.change == again.change == pytest.approx(-far.change)
    assert [entry["summary"] for entry in history_of(tmp_path)] == [run.summary for run in (close, other, far, back)]


def test_it_outlives_the_truth_and_holds_no_true_total(tmp_path):
    jobs = write_jobs(tmp_path, job(more="gate = 'rows.truth_total<1000'"))
    assert "70153.0" in json.dumps(fs.score_batch(jobs).jobs[0].summary)
    (tmp_path / "truth.csv").unlink()
    shutil.rmtree(tmp_path / "jobs-results")
    assert fs.score_batch(jobs).exit_status == 2
    (entry,) = history_of(tmp_path)
    assert "70153.0" not in json.dumps(entry)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("jobs-history/*")} == {0}


def test_an_entry_that_was_cut_short_is_passed_over_and_written_again(tmp_path):
    fs.score_batch(jobs := write_jobs(tmp_path))
    (file,) = (tmp_path / "jobs-history").iterdir()
    file.write_bytes(file.read_bytes()[:200])
    file.with_name("notes.json").write_text("[1]")
    assert history_of(tmp_path) == []
    assert fs.score_batch(jobs).jobs[0].skipped
    assert len(history_of(tmp_path)) == 1


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "entry.json").write_text('{"history_version": 2}')
    with pytest.raises(fs.InputError, match="needs a later fastscore"):
        read_history(tmp_path)


def test_parallel_writers_lose_nothing_and_repeat_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment()}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], **pipes) for name in "abc"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    entries = read_history(tmp_path)
    assert [entry["sequence"] for entry in entries if entry["name"] == "shared"] == list(range(1, 61))
    assert len(entries) == 80


def test_the_same_batch_twice_at_once(tmp_path):
    command = [*COMMAND, "batch", write_jobs(tmp_path, job(), job("two", "far.csv", "out = 'r'"))]
    batches = [subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [batch.wait() for batch in batches] == [0, 0]
    assert sorted(entry["name"] for entry in history_of(tmp_path)) == ["one", "two"]
