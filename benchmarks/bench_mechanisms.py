"""No mechanism grows faster than N log² N."""

import math
from functools import partial

import numpy as np
import pytest

import fastscore as fs
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads.store import TINY

SMALL, LARGE = 64, 1024
GROWTH = (LARGE / SMALL) ** 2 * (math.log(LARGE) / math.log(SMALL)) ** 2

SECTION = Section(
    90,
    "Mechanisms",
    "Each mechanism at 1024 × 1024 against itself at 64 × 64, with ε = 0.5, on a histogram of three clusters with\n"
    f"five points a cell on average. N log² N grows {GROWTH:.0f} times between them.",
)


def clusters(side):
    rng = np.random.default_rng(0)
    centres = np.array([[0.3, 0.3], [0.7, 0.4], [0.5, 0.8]])[rng.integers(3, size=5 * side**2)]
    return np.histogram2d(*rng.normal(centres, 0.08).T, bins=side, range=[[0, 1], [0, 1]])[0]


@pytest.mark.parametrize("name", fs.mechanisms.__all__)
def test_mechanism(store, race, record, name):
    small, large = clusters(SMALL), clusters(2 * SMALL if store.scale == TINY else LARGE)
    release = partial(
        getattr(fs.mechanisms, name), epsilon=0.5, seed=0, **({"delta": 1e-5} if "gaussian" in name else {})
    )
    outcome = race(partial(release, large), {"64 × 64": partial(release, small)})
    assert outcome.answer.sum() == pytest.approx(large.sum(), rel=0.3)
    record(Figure(name, outcome.seconds, peer=outcome.fastest(), target=at_most(round(GROWTH))))
