"""The benchmark suite runs at a tiny size, only so that it can't rot. Nothing here is about time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the suite reads memory figures from /proc")
def test_the_suite_runs_and_writes_its_page(tmp_path: Path) -> None:
    page = tmp_path / "performance.md"
    options = ["--scale", "tiny", "--data", str(tmp_path / "data"), "--out", str(page)]
    # pytest-benchmark turns itself off if it takes the child for a worker of xdist.
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "benchmarks", *options]
    run = subprocess.run(command, cwd=PROJECT, env=own, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr

    text = page.read_text(encoding="utf-8")
    for expected in ("targets are met", "## Against other tools", "## Method", "## Hardware"):
        assert expected in text
    [chart] = tmp_path.glob("*.svg")
    assert f"({chart.name})" in text
    assert str(tmp_path) not in text
    assert str(PROJECT) not in text
