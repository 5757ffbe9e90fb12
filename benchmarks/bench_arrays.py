"""`score_arrays` against the loop that is in use today."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from benchmarks.peers import scipy_loop
from benchmarks.report.figures import Figure, Section, Timing, at_least
from benchmarks.workloads import core
from benchmarks.workloads.store import KEYS

SECTION = Section(
    20,
    "Arrays in memory",
    "`score_arrays` on the wide tables, 1M × 174. The SciPy loop scores the first 10,000 rows, laid out row by row,\n"
    "and its time is scaled to all of them. It is checked to give the same scores, to 1e-7.",
)


@pytest.mark.parametrize(
    ("name", "order"),
    [pytest.param("Column-major", "fortran", id="column_major"), pytest.param("Row-major", "c", id="row_major")],
)
def test_arrays(store, race, record, name, order):
    truth, release = (pl.read_parquet(file).drop(KEYS).to_numpy(order=order) for file in store[core.wide].files)
    rows = store.scale.size(10_000)
    sample = [np.ascontiguousarray(side[:rows]) for side in (truth, release)]
    outcome = race(lambda: fs.score_arrays(truth, release), {"loop": lambda: scipy_loop.score_rows(*sample)})
    np.testing.assert_allclose(outcome.answer.score[:rows], outcome.peer_answers["loop"], rtol=0, atol=1e-7)
    loop = Timing("SciPy loop", outcome.peer_seconds["loop"] * len(truth) / rows)
    record(Figure(name, outcome.seconds, peer=loop, target=at_least(300)))
