"""The mechanisms, and the parts of the studies that decide their speed."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

import fastscore as fs
from benchmarks.harness.race import lap
from benchmarks.peers import scipy_ms_ssim
from benchmarks.report.figures import Figure, Timing
from benchmarks.workloads import core
from benchmarks.workloads.store import TINY

SMALL, LARGE = 64, 1024

pytestmark = pytest.mark.slow


def clusters(side):
    """Return a histogram of three clusters, with five points a cell on average."""
    rng = np.random.default_rng(0)
    centres = np.array([[0.3, 0.3], [0.7, 0.4], [0.5, 0.8]])[rng.integers(3, size=5 * side**2)]
    return np.histogram2d(*rng.normal(centres, 0.08).T, bins=side, range=[[0, 1], [0, 1]])[0]


@pytest.mark.parametrize("name", fs.mechanisms.__all__)
def test_mechanism(store, race, record, name):
    small, large = clusters(SMALL), clusters(2 * SMALL if store.scale == TINY else LARGE)
    privacy = {"epsilon": 0.5, "delta": 1e-5} if "gaussian" in name else {"epsilon": 0.5}
    release = partial(getattr(fs.mechanisms, name), seed=0, **privacy)
    on_small, on_large = race({"small": partial(release, small), "large": partial(release, large)}).values()
    assert on_large.answer.sum() == pytest.approx(large.sum(), rel=0.3)
    record("mechanisms", Figure(name, on_large.seconds, peer=Timing("64 × 64", on_small.seconds)))


def test_a_threshold_on_a_vast_domain(store, scratch, race, record):
    """Both domains have 500,000 filled cells, which are all the cells of the smaller."""
    cell = pl.int_range(store.scale.size(500_000))
    keys = {"map_keys": "area", "category": "page", "count": "views", "rho": 0.015, "release_threshold": 30}

    def privatize(pages):
        page = cell % 10 + cell // 10 * 10 % pages
        truth = pl.select(area=cell // 10, page=page, views=50 + cell % 100)
        return partial(fs.privatize, truth, scratch / f"{pages}.parquet", **keys, overwrite=True, quiet=True)

    full, vast = race({"full": privatize(10), "vast": privatize(2500)}).values()
    assert vast.answer["lines"] == pytest.approx(full.answer["lines"], rel=0.05)
    peer = Timing("its 500,000 filled cells alone", full.seconds)
    record("others", Figure("`privatize`, with a threshold on 125M cells", vast.seconds, peer=peer))


def bin_points(data, release):
    study = fs.scatter(data, x="x", y="y", release=release, measures=[])
    return study.summary["points"], study.plots["truth"][-1].to_list()


def test_binning(store, alone, record):
    """`scatter` finds the ranges, bins to 32 and 64, and judges a small release. The peer loads the file and bins."""
    pair = store[core.points]
    pair.fill_page_cache()
    ours, peak_gb = alone(
        partial(bin_points, pair.truth, pair.release), partial(bin_points, pair.release, pair.release)
    )

    def by_numpy():
        x, y = pl.read_parquet(pair.truth)
        return [np.histogram2d(x, y, size)[0] for size in (32, 64)]

    peer = lap(by_numpy)
    (points, shades), finest = ours.answer, peer.answer[-1]
    assert points == finest.sum() == store.scale.size(100_000_000)
    assert np.allclose(shades, 255 * finest.ravel() / finest.max(), atol=0.501)
    record(
        "others",
        Figure("`scatter`, 100M points", ours.seconds, peer=Timing("numpy.histogram2d", peer.seconds)),
        Figure("`scatter`, 100M points: memory", peak_gb, "GB"),
    )


@pytest.mark.parametrize("side", [32, 64, 256])
def test_ms_ssim(store, race, record, side):
    """The peer filters the enlarged pictures with SciPy's separable Gaussian. Both have one thread."""
    rng = np.random.default_rng(0)
    truth = np.histogram2d(*rng.normal(size=(2, 5 * side**2)), bins=side)[0]
    releases = truth + rng.laplace(0, 2, (2 if store.scale == TINY else 100, side, side))

    def scores(measure):
        return [measure(truth, release) for release in releases]

    sides = {"SciPy": partial(scores, scipy_ms_ssim.ms_ssim), "ours": partial(scores, fs.visual.ms_ssim)}
    with threadpool_limits(1):
        peer, ours = race(sides).values()
    np.testing.assert_allclose(ours.answer, peer.answer, rtol=0, atol=1e-10)
    name = f"MS-SSIM of 100 releases, {side} × {side}"
    record("others", Figure(name, ours.seconds, peer=Timing("SciPy", peer.seconds)))
