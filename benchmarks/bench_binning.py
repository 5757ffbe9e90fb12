"""Binning a scatterplot streams."""

import time

import numpy as np
import polars as pl

from benchmarks.harness.fresh import probe
from benchmarks.harness.probes import scatter_points
from benchmarks.report.figures import GB, Figure, Section, Timing, at_most
from benchmarks.workloads import core
from benchmarks.workloads.store import TINY

SECTION = Section(
    82,
    "Binning points",
    "`scatter` on a Parquet file of two Float64 columns, once in a fresh process: a pass for the ranges, a pass for\n"
    "grids of 32 and 64, and the judging of a small release. The peer loads the file, and calls NumPy for each grid.",
)


def test_hundred_million(store, benchmark, record):
    pair = store[core.points]
    pair.fill_page_cache()
    job = {"data": str(pair.truth), "release": str(pair.release)}
    in_process = store.scale == TINY
    ours, anonymous = benchmark.pedantic(
        lambda: (scatter_points(**job), 0) if in_process else probe("scatter_points", job)
    )
    start = time.perf_counter()
    x, y = pl.read_parquet(pair.truth)
    finest = [np.histogram2d(x, y, size)[0] for size in (32, 64)][-1]
    peer = Timing("numpy.histogram2d", time.perf_counter() - start)
    assert ours["points"] == finest.sum() == store.scale.size(100_000_000)
    assert np.allclose(ours["shades"], 255 * finest.ravel() / finest.max(), atol=0.501)
    record(
        Figure("100M points: time", ours["seconds"], peer=peer),
        Figure("100M points: resident memory", ours["resident"] / GB, "GB", target=at_most(1)),
        Figure("100M points: anonymous memory", anonymous / GB, "GB", target=at_most(1)),
    )
