"""MS-SSIM against a plain SciPy version of it."""

from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import fastscore as fs
from benchmarks.peers import scipy_ms_ssim
from benchmarks.report.figures import Figure, Section, at_least
from benchmarks.workloads.store import TINY

SECTION = Section(
    92,
    "Visual measures",
    "MS-SSIM of 100 Laplace releases of a histogram, on one thread. The peer filters the enlarged pictures with\n"
    "SciPy's separable Gaussian, and is checked to give the same numbers, to 1e-10.",
)


def scores(measure, truth, releases):
    return [measure(truth, release) for release in releases]


@pytest.mark.parametrize("side", [32, 64, 256])
def test_ms_ssim(store, race, record, side):
    rng = np.random.default_rng(0)
    truth = np.histogram2d(*rng.normal(size=(2, 5 * side**2)), bins=side)[0]
    releases = truth + rng.laplace(0, 2, (2 if store.scale == TINY else 100, side, side))
    ours, peer = (partial(scores, measure, truth, releases) for measure in (fs.visual.ms_ssim, scipy_ms_ssim.ms_ssim))
    with threadpool_limits(1):
        outcome = race(ours, {"SciPy": peer})
    np.testing.assert_allclose(outcome.answer, outcome.peer_answers["SciPy"], rtol=0, atol=1e-10)
    record(Figure(f"MS-SSIM, {side} × {side}", outcome.seconds, peer=outcome.fastest(), target=at_least(2)))
