"""The table, the JUnit file and the exit status."""

import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree as ET

import pytest

import fastscore as fs
from fastscore.batch import running
from fastscore.results.history import read_history
from tests.batch.support import DEFAULTS, TRUTH, job, write_jobs
from tests.helpers import ROOT, environment, strict_json

GATE = 'gate = "score>=0.9"'


def test_no_failure_stops_the_rest_and_the_worst_is_the_status(tmp_path, cli, monkeypatch):
    def run(kind, truth, release, *rest, real=running.run):
        if release.endswith("crash.csv"):
            raise ZeroDivisionError("70123")
        return real(kind, truth, release, *rest)

    monkeypatch.setattr(running, "run", run)
    jobs = [job("crash", "crash.csv"), job("gone", "no.csv"), job("typo", more="bin = 3"), job("far", "far.csv", GATE)]
    done = cli("batch", write_jobs(tmp_path, *jobs, job("good", more=GATE)), "--json")
    assert done.returncode == 3
    assert [entry["exit_status"] for entry in strict_json(done.stdout)["jobs"]] == [3, 2, 2, 1, 0]
    assert "Did you mean 'bins'" in done.stderr
    assert "far: The gate score>=0.9 failed" in done.stderr
    junit = (tmp_path / "jobs-junit.xml").read_text()
    assert "70123" not in junit + done.stderr
    suite = ET.fromstring(junit).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["5", "1", "3"]
    assert [case[0].tag for case in suite] == ["error", "error", "error", "failure", "system-out"]


def test_a_skipped_job_keeps_its_verdict(tmp_path, cli):
    jobs = write_jobs(tmp_path, job("far", "far.csv", GATE))
    first, second = cli("batch", jobs), cli("batch", jobs)
    assert (first.returncode, second.returncode) == (1, 1)
    assert re.search(r"far +FAILED +skipped", second.stdout)
    assert "score>=0.9" in ET.parse(tmp_path / "jobs-junit.xml").find(".//failure").get("message")


def test_any_name_makes_valid_xml_and_stays_in_the_results_folder(tmp_path, cli):
    names = [r"../<a>&\"]]>[/red]\u0000\u001b\uffff é", "..", "a/b", "a-b"]
    done = cli("batch", write_jobs(tmp_path, *map(job, names)), "--junit", tmp_path / "ci" / "out.xml")
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    assert ET.parse(tmp_path / "ci" / "out.xml").find(".//testcase").get("name").startswith('../<a>&"]]>')
    assert len(list(tmp_path.glob("jobs-results/*/summary.json"))) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DEFAULTS, "has no jobs"),
        ("[job]\nname = 'a'", "double brackets"),
        ("histroy = 'h'\n" + job(), "Did you mean 'history'"),
        ("history = 'truth.csv'\n" + job(), "cannot be made a folder"),
        ("junit = 'truth.csv'\n" + job(), "is not a JUnit file"),
        (job() + job(), "2 jobs are named 'one'"),
        (DEFAULTS + job("a", more="out = 'r'") + job("b", more="out = './r'"), "the same out"),
    ],
)
def test_a_bad_jobs_file_is_one_error(tmp_path, text, message):
    (jobs := write_jobs(tmp_path)).write_text(text)
    with pytest.raises(fs.InputError, match=message):
        fs.score_batch(jobs)
    assert (tmp_path / "truth.csv").read_text() == TRUTH


def test_jobs_may_be_plural_and_unnamed(tmp_path):
    outcome = fs.score_batch(write_jobs(tmp_path, "out = 'all'\n[[jobs]]\nrelease = 'far.csv'"))
    assert fs.load(tmp_path / "all" / "far").score == outcome.jobs[0].score


def test_the_nightly_recipe(tmp_path):
    blocks = dict(re.findall(r"```(toml|sh)\n(.*?)```", (ROOT / "docs" / "nightly.md").read_text(), re.DOTALL)[:2])
    (tmp_path / "nightly.toml").write_text(blocks["toml"])
    shutil.copytree(ROOT / "data", tmp_path / "data")
    script = f'fastscore() {{ "$PYTHON" -m fastscore "$@"; }}\n{blocks["sh"]}'

    def night():
        options = {"cwd": tmp_path, "env": environment(PYTHON=sys.executable), "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", script], check=False, **options)

    good = night()
    assert good.returncode == 0, good.stderr
    assert "publish" in good.stdout

    release = tmp_path / "data" / "release.csv"
    os.chmod(release, 0o600)
    release.write_text("".join(line for line in release.read_text().splitlines(True) if not line.startswith("ATL")))
    bad = night()
    assert bad.returncode == 1
    assert "publish" not in bad.stdout
    assert "truth_only_rows" in (tmp_path / "reports" / "fastscore.xml").read_text()
    assert len(read_history(tmp_path / "history")) == 4
