"""Find the smallest ε at which OpenDP's own noise leaves the sample useful. Needs `pip install opendp`."""

from pathlib import Path

import numpy as np
import opendp.prelude as dp

import fastscore as fs

TRUTH = Path(__file__).parents[1] / "data" / "truth.csv"
dp.enable_features("contrib")


def with_opendp(counts, epsilon, *, seed, sensitivity):
    """Add OpenDP's discrete Laplace noise to every cell. It takes no seed, by design."""
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int)
    measurement = dp.m.make_laplace(*space, scale=sensitivity / epsilon)
    return np.reshape(measurement(counts.astype(int).ravel().tolist()), counts.shape)


found = fs.sweep(
    TRUTH,
    map_keys="dest",
    time_keys="month",
    mechanism=["laplace", with_opendp],
    epsilon=[2, 3, 4, 5, 6],  # "2..8" would search between them, for a surer answer.
    gate="score>=0.9",
    repeats=2,
    round=True,
)
for answer in found.summary["smallest_epsilon"]:
    print(f"{answer['mechanism']} needs ε = {answer['epsilon']}")
