"""Sweeps, against the release that wrote a result folder for each trial."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.harness.fresh import PROJECT
from benchmarks.report.figures import Figure, Section, Timing, at_least, at_most
from benchmarks.workloads.store import TINY

EARLIER = "696cee871274e4edf1a9067d1dd55d704c43595a"
SECTION = Section(
    8,
    "Sweeps",
    f"The peer is the same sweep at commit `{EARLIER[:7]}`, which wrote a result folder for each trial. Each has a "
    "process of its own, and is timed at the better of its second and third calls. The domain of 125M cells has "
    "500,000 filled ones, and its peer has as many in a full domain.",
)
TIMED = """
import json, sys, time
import fastscore as fs
times = []
for options in ({"repeats": 1, "epsilon": 1}, {}, {}):
    start = time.perf_counter()
    runs = fs.sweep(**json.loads(sys.argv[1]) | options).runs
    times.append(time.perf_counter() - start)
print(json.dumps([min(times[1:]), runs["score"].to_list()]))
"""


def timed(package, options):
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMED, json.dumps(options)], cwd=package))


@pytest.fixture
def earlier(store):
    if store.scale == TINY:
        pytest.skip("the earlier release would have to compile its kernels")
    if not (folder := store.root / EARLIER).exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", PROJECT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", EARLIER], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["The sample", "400,000 × 10"])
def test_sweep(earlier, scratch, record, name):
    options = {"truth": str(PROJECT / "data" / "truth.csv"), "map_keys": "dest", "time_keys": "month"}
    if name != "The sample":
        counts = pl.DataFrame(np.random.default_rng(0).integers(0, 50, (400_000, 10))).with_row_index("area")
        counts.write_parquet(scratch / "truth.parquet")
        options = {"truth": str(scratch / "truth.parquet"), "map_keys": "area"}
    options |= {"epsilon": [0.5, 1, 4], "seed": 1}
    (ours, scores), (theirs, their_scores) = timed(PROJECT, options), timed(earlier, options)
    assert scores == pytest.approx(their_scores)
    record(Figure(name, ours, peer=Timing("folder for each trial", theirs), target=at_least(3)))


def test_a_threshold_on_a_vast_domain(store, scratch, race, record):
    cell = pl.int_range(store.scale.size(500_000))
    keys = {"map_keys": "area", "category": "page", "count": "views", "rho": 0.015, "release_threshold": 30}

    def privatize(pages):
        page = cell % 10 + cell // 10 * 10 % pages
        truth = pl.select(area=cell // 10, page=page, views=50 + cell % 100)
        return partial(fs.privatize, truth, scratch / f"{pages}.parquet", **keys, overwrite=True, quiet=True)

    outcome = race(privatize(2500), {"its filled cells alone": privatize(10)})
    assert outcome.answer["lines"] == pytest.approx(outcome.peer_answers["its filled cells alone"]["lines"], rel=0.05)
    record(Figure("A threshold on 125M cells", outcome.seconds, peer=outcome.fastest(), target=at_most(1.5)))
