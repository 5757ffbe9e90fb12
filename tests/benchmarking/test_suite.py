"""The benchmark suite runs at a tiny size, only so that it can't rot. Nothing here is about time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.report import findings, page

PROJECT = Path(__file__).parents[2]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the suite reads /proc")]


def run_suite(folder, *options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "benchmarks", "--scale", "tiny", "--data", folder / "data", "--out", folder]
    return subprocess.run(
        [*command, *options], cwd=PROJECT, env=environment, capture_output=True, text=True, check=False
    )


def test_the_suite_fills_its_page_and_a_partial_run_replaces_only_its_own_findings(tmp_path):
    run = run_suite(tmp_path, "--all")
    assert run.returncode == 0, run.stdout + run.stderr
    before = findings.read(tmp_path / "findings.jsonl")
    # Spark needs Java, and the main jobs need two cores.
    assert {finding.table for finding in before} >= set(page.TABLES) - {"spark", "jobs", "cores"}

    run = run_suite(tmp_path, "-k", "bench_growth")
    assert run.returncode == 0, run.stdout + run.stderr
    after = findings.read(tmp_path / "findings.jsonl")
    changed = {old.benchmark for old, new in zip(before, after, strict=True) if old != new}
    assert changed == {"bench_growth.py::test_wide"}
    text = (tmp_path / "performance.md").read_text(encoding="utf-8")
    assert text == page.render(after)
    assert str(tmp_path) not in text
    assert str(PROJECT) not in text


def test_a_slow_benchmark_runs_only_on_request(tmp_path):
    run = run_suite(tmp_path, "-k", "bench_spark")
    assert run.returncode == 2
    assert "The slow ones need --all." in run.stderr
    assert not (tmp_path / "performance.md").exists()
