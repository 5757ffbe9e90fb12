"""Further races against other tools. Each peer is checked to give our figures."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.harness.job import Job
from benchmarks.jobs import against_cells, against_rows
from benchmarks.peers import duckdb_query, scipy_loop, sdmetrics_pairs, sdnist_k_marginal
from benchmarks.report.figures import Figure, Timing
from benchmarks.workloads import core, microdata, real
from benchmarks.workloads.store import FULL, KEYS, Store, workload

pytestmark = pytest.mark.slow


@workload(map_keys=["area"], time_keys=None, categorical=["age"])
def small_survey(store: Store, folder: Path) -> None:
    """The survey's first million records a side, with every age a level."""
    for side, path in store[microdata.survey].sides.items():
        real.write_part(pl.read_parquet(path).head(store.scale.size(1_000_000)), folder, side)


def run_match(race, match, name, peer_name):
    peer, ours = race({"peer": match.peer, "ours": match.job}).values()
    match.check(peer.answer)
    return Figure(name, ours.seconds, peer=Timing(peer_name, peer.seconds))


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        pytest.param("census, shuffled, with text categories", real.census_shuffled, id="census_shuffled"),
        pytest.param("views, with titles", real.views_titles, id="views_titles"),
    ],
)
def test_polars(store, scratch, race, record, name, tables):
    record("tools", run_match(race, against_cells(tables, store, scratch), name, "Polars"))


def test_duckdb(store, scratch, race, record):
    record("tools", run_match(race, against_rows(core.long, duckdb_query.score_long, store, scratch), "long", "DuckDB"))


@pytest.mark.parametrize(("layout", "order"), [("column-major", "fortran"), ("row-major", "c")], ids=["fortran", "c"])
def test_scipy(store, race, record, layout, order):
    """The loop gets its rows laid out row by row, whatever layout `score_arrays` gets."""
    truth, release = (pl.read_parquet(file).drop(KEYS).to_numpy(order=order) for file in store[core.wide].files)
    rows = store.scale.size(10_000)
    sample = [np.ascontiguousarray(side[:rows]) for side in (truth, release)]
    sides = {"loop": lambda: scipy_loop.score_rows(*sample), "ours": lambda: fs.score_arrays(truth, release)}
    loop, ours = race(sides).values()
    np.testing.assert_allclose(ours.answer.score[:rows], loop.answer, rtol=0, atol=1e-7)
    peer = Timing("a SciPy loop", loop.seconds * len(truth) / rows)
    record("tools", Figure(f"`score_arrays` on wide, {layout}", ours.seconds, peer=peer))


def test_sdmetrics(store, scratch, race, record):
    if store.scale != FULL:
        pytest.skip("SDMetrics is installed for a full run only")
    job = Job(store[microdata.survey], scratch, "marginals")
    ours = race({"ours": job})["ours"]
    seconds, theirs = sdmetrics_pairs.run_apart(store.root / "sdmetrics", job.pair.truth, job.pair.release)
    distances = dict(job.result.by_marginal.select("columns", "tvd").collect().rows())
    for name, distance in theirs.items():
        if "age" not in name.split("+"):  # fastscore bins ages.
            assert distances[name] == pytest.approx(distance)
    record("tools", Figure("marginals", ours.seconds, peer=Timing("SDMetrics 0.32", seconds)))


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="SDNist's pinned libraries need Python 3.11")
def test_sdnist(store, scratch, race, record):
    """SDNist reads the files and gives its k-marginal scores. Its sampling baselines and its report are not run."""
    if store.scale != FULL:
        pytest.skip("SDNist is installed for a full run only")
    job = Job(store[small_survey], scratch, "marginals")
    ours = race({"ours": job})["ours"]
    theirs = sdnist_k_marginal.run_apart(store.root / "sdnist", job.pair.truth, job.pair.release, "area")
    for name in ("k_marginal", "k_marginal_by_map"):
        assert job.result.summary[name] == pytest.approx(theirs[name])
    assert job.result.by_map.sort("area").collect()["k_marginal"].to_list() == pytest.approx(theirs["segments"])
    peer = Timing("SDNist 2.4", theirs["seconds"])
    record("tools", Figure("marginals, 1M records a side, by map", ours.seconds, peer=peer))
