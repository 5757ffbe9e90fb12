"""Whatever stops a run, --out holds the earlier result whole or the new one whole."""

import os
import resource
import signal
import stat
import subprocess
from contextlib import suppress

import pytest

import fastscore as fs
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import RELEASE, TRUTH, assert_says, finish, grid, python, refusal, save

EARLIER, NEW = 6, 8000  # Rows.
FULL_DISK = f"""
import resource, sys
from fastscore.cli.main import main
resource.setrlimit({resource.RLIMIT_FSIZE}, (10_000, 10_000))
sys.exit(main(sys.argv[1:]))
"""


class Job:
    """An earlier result, and a command that replaces it."""

    def __init__(self, folder):
        self.parent, self.out = folder / "results", folder / "results" / "out"
        self.parent.mkdir()
        self.paths = [folder / "truth.parquet", folder / "release.parquet"]
        for seed, path in enumerate(self.paths):
            grid(2000, 4, seed).write_parquet(path)
        fs.score(*self.paths, **KEYS)  # So that the processes find their kernels compiled.
        self.arguments = ["score", *self.paths, *KEY_FLAGS, "--out", self.out, "--overwrite", "--tmp", folder]
        self.run_again()

    def start(self, name, step):
        return python("-m", "tests.tables.signalled", name, step, self.parent, *self.arguments)

    def run_again(self):
        fs.score(TRUTH, RELEASE, **KEYS, out=self.out, overwrite=True)
        assert os.listdir(self.parent) == ["out"]

    def whole_rows(self):
        """The result's rows, once all its tables agree on them."""
        result = fs.load(self.out)
        rows = result.rows.collect()
        assert rows.height == result.summary["rows"]
        for table in (result.by_map, result.by_time, result.by_category, result.by_category_time):
            assert table.collect()["truth_total"].sum() == rows["truth_total"].sum()
        return rows.height


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    run = finish(Job(tmp_path_factory.mktemp("steps")).start("SIGKILL", 0))
    assert run.returncode == 0, run.stderr
    return int(run.stdout.split()[-1])


@pytest.mark.slow
def test_a_kill_at_any_moment(job, steps):
    found = set()
    for quarter in range(1, 5):
        assert finish(job.start("SIGKILL", steps * quarter // 4 - 1)).returncode == -signal.SIGKILL
        found.add(job.whole_rows())
        job.run_again()
    assert found == {EARLIER, NEW}


def test_ctrl_c(job, steps):
    run = finish(job.start("SIGINT", steps // 4))
    assert run.returncode == 130, run.stderr
    assert "Traceback" not in run.stderr
    assert job.whole_rows() == EARLIER
    assert os.listdir(job.parent) == ["out"]


def test_a_full_disk(job):
    run = finish(python("-c", FULL_DISK, *job.arguments))
    assert run.returncode == 3, run.stderr
    assert_says(run.stderr, "too large")
    assert "Traceback" not in run.stderr
    assert job.whole_rows() == EARLIER
    assert os.listdir(job.parent) == ["out"]


def test_two_runs_do_not_mix(job, steps):
    first = job.start("SIGSTOP", steps // 4)
    try:
        assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
        second = python("-m", "fastscore", *job.arguments, "--threshold", "0.3")
        with suppress(subprocess.TimeoutExpired):  # It may as well wait its turn.
            second.wait(10)
    finally:
        first.send_signal(signal.SIGCONT)
    runs = finish(first), finish(second)
    assert runs[0].returncode == 0, runs[0].stderr
    assert runs[1].returncode in (0, 2), runs[1].stderr
    assert job.whole_rows() == NEW
    result = fs.load(job.out)
    assert result.rows.collect()["score"].mean() == pytest.approx(result.score)
    assert os.listdir(job.parent) == ["out"]


def test_bad_input_leaves_the_earlier_result(job):
    refusal(TRUTH, RELEASE.vstack(RELEASE), out=job.out, overwrite=True)
    assert job.whole_rows() == EARLIER
    assert os.listdir(job.parent) == ["out"]


def test_a_result_is_private_and_replaced_only_on_request(job):
    assert stat.S_IMODE(job.out.stat().st_mode) == 0o700
    assert_says(refusal(*job.paths, out=job.out), "--overwrite")
    assert job.whole_rows() == EARLIER


@pytest.mark.parametrize("name", ["out", "out/thesis.txt", "out/summary.json", "out/rows/mine.parquet"])
def test_overwrite_spares_what_is_not_a_result(tmp_path, name):
    precious = save(tmp_path / name, '{"mine": true}')
    assert_says(refusal(TRUTH, RELEASE, out=tmp_path / "out", overwrite=True), "result")
    assert precious.read_text() == '{"mine": true}'


@pytest.mark.parametrize("name", ["notes.txt", "rows/notes.txt"])
def test_overwrite_spares_a_file_put_into_a_result(job, name):
    save(job.out / name, "mine")
    with suppress(fs.InputError):
        fs.score(TRUTH, RELEASE, **KEYS, out=job.out, overwrite=True)
    assert (job.out / name).read_text() == "mine"
