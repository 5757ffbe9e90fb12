"""Whole processes: a large job, a first run, and compiling ahead of time."""

from functools import partial

import pytest

from benchmarks.harness.job import Job
from benchmarks.harness.process import run_python
from benchmarks.harness.race import lap
from benchmarks.peers.agreement import assert_same_tables
from benchmarks.report.figures import Figure, Timing, at_least, at_most
from benchmarks.workloads import real
from benchmarks.workloads.store import FULL

FASTSCORE = ("-m", "fastscore")
README_COMMAND = ("score", "data/truth.csv", "data/release.csv", "--map", "dest", "--time", "month")
POLARS_SCRIPT = f"""
import sys
from pathlib import Path
from benchmarks.peers.polars_cells import score_cells
from benchmarks.workloads.store import Pair

truth, release, out = map(Path, sys.argv[1:])
score_cells(Pair(truth, release, {real.CENSUS}), out)
"""


class CensusCommand(Job):
    """The census as a command line."""

    def __call__(self):
        """Run it."""
        columns = ["--map", "geoid", "--category", ",".join(real.CENSUS["category"])]
        run_python(*FASTSCORE, "score", *self.pair.sides.values(), *columns, "--out", self.out, "--tmp", self.folder)


def test_census(store, scratch, race, record):
    command, out = CensusCommand(store[real.census], scratch), scratch / "polars"
    script = partial(run_python, "-c", POLARS_SCRIPT, *command.pair.sides.values(), out)
    polars, ours = race({"Polars": script, "ours": command}).values()
    assert_same_tables(command.result, out, real.CENSUS)
    peer = Timing("the Polars query as a script", polars.seconds)
    record("shell", Figure("The census", ours.seconds, peer=peer, target=at_least(3.5)))


def test_first_run(scratch, race, record):
    run_python(*FASTSCORE, *README_COMMAND)  # Only the kernels should be missing, and not Python's own bytecode.
    command = partial(run_python, *FASTSCORE, *README_COMMAND, NUMBA_CACHE_DIR=scratch)
    first = lap(command)
    assert any(scratch.rglob("*.nbc")), "the first run compiled nothing"
    peer = Timing("a warm run", race({"warm": command})["warm"].seconds)
    name = "The README's first command, with nothing compiled"
    record("shell", Figure(name, first.seconds, peer=peer, target=at_most(7)))


def test_compile(store, scratch, record):
    if store.scale != FULL:
        pytest.skip("compiling every kernel takes as long at any scale")
    compiling = lap(partial(run_python, *FASTSCORE, "compile", NUMBA_CACHE_DIR=scratch))
    assert any(scratch.rglob("*.nbc")), "nothing was compiled"
    record("shell", Figure("`fastscore compile`, into an empty cache", compiling.seconds))
