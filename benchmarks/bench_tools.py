"""`marginals` against NIST's SDNist."""

import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks.harness.race import Job
from benchmarks.peers import sdnist_k_marginal
from benchmarks.report.figures import Figure, Section, Timing
from benchmarks.workloads import microdata, real
from benchmarks.workloads.store import FULL, Store, workload

SECTION = Section(
    11,
    "Against SDNist",
    "A million records a side, in ten columns, with every age a level. SDNist 2.4 is run once, to read the files and\n"
    "give its k-marginal score over all pairs, by map and for each map segment, all of which must equal ours. Its\n"
    "sampling baselines and the rest of its report are not run. `marginals` does its whole job.",
)


@workload(map_keys=["area"], time_keys=None, categorical=["age"])
def small_survey(store: Store, folder: Path) -> None:
    """The survey's first million records a side."""
    for side, path in store[microdata.survey].sides.items():
        real.write_part(pl.read_parquet(path).head(store.scale.size(1_000_000)), folder, side)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="SDNist's pinned libraries need Python 3.11")
def test_sdnist(store, scratch, race, record):
    if store.scale != FULL:
        pytest.skip("SDNist is installed for a full run only")
    pair = store[small_survey]
    outcome = race(Job(pair, scratch, command="marginals"), {})
    theirs = sdnist_k_marginal.run_apart(store.root / "sdnist", pair.truth, pair.release, "area")
    for name in ("k_marginal", "k_marginal_by_map"):
        assert outcome.answer.summary[name] == pytest.approx(theirs[name])
    assert outcome.answer.by_map.sort("area").collect()["k_marginal"].to_list() == pytest.approx(theirs["segments"])
    record(Figure("Records, 10 columns, by map", outcome.seconds, peer=Timing("SDNist", theirs["seconds"])))
