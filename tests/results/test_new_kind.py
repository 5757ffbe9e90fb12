"""A command that is only declared and listed gets all that serves the others."""

import sys
from pathlib import Path

import openpyxl
import pytest

import fastscore as fs
from fastscore.cli.judging import command_of
from fastscore.cli.main import app
from fastscore.core.status import Status
from fastscore.engine.cluster.in_process import InProcess
from fastscore.engine.running import run
from fastscore.results import kinds
from tests.results import shares


@pytest.fixture
def listed(monkeypatch):
    """List `shares`, and add its command as `cli/main.py` would have on import."""
    monkeypatch.setitem(sys.modules, "fastscore.shares.kind", shares)
    monkeypatch.setitem(kinds._RELEASE_FOLDERS, "shares", "shares")
    monkeypatch.setattr(app, "registered_commands", [*app.registered_commands])
    app.command()(command_of(shares.KIND))


def test_a_new_kind_is_served_without_further_edits(listed, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("truth.csv").write_text("pet\ncat\ncat\ndog\ndog\n")
    Path("release.csv").write_text("epsilon,pet,count\n1,cat,30\n1,dog,10\n2,cat,5\n2,dog,-1\n")
    command = ["shares", "truth.csv", "release.csv", "--column", "pet", "--by", "epsilon"]

    gated = cli(*command, "--gate", "largest_gap<0.6", "--gate", "by_value.gap<0.3", "--out", "a")
    assert gated.returncode == 1, gated.stderr
    result = fs.load("a")
    assert [(gate["checked"], gate["failed"]) for gate in result.gates] == [(2, 0), (4, 2)]
    assert (result.score, result.summary["warning_codes"]) == (0.5, ["clipped-cells"])

    assert "Largest gap" in fs.build_report("a").html
    fs.build_report("a", "book.xlsx")
    assert list(openpyxl.load_workbook("book.xlsx")["by_value"].values)[:2] == [
        ("epsilon", "value", "truth_share", "release_share", "gap"),
        (1, "cat", 0.5, 0.75, 0.25),
    ]

    options = {"column": "pet", "by": "epsilon", "engine": InProcess(), "out": "b"}
    Path("later.csv").write_text("epsilon,pet,count\n1,cat,30\n1,dog,10\n2,cat,5\n2,dog,5\n")
    run(shares.KIND, "truth.csv", "later.csv", options, Status())
    assert fs.diff("a", "b")["figures"]["largest_gap"]["change"] == -0.25
    assert "Values, by their gap" in cli("diff", "a", "b").stdout

    job = 'command = "shares"\ntruth = "truth.csv"\nrelease = "later.csv"\ncolumn = "pet"\ngate = "largest_gap<0.1"'
    Path("jobs.toml").write_text(f"[[job]]\n{job}\n")
    assert cli("batch", "jobs.toml").returncode == 1
    assert fs.history("jobs-history").select("passed", "largest_gap").rows() == [(False, pytest.approx(0.2))]
