"""Our errors are those of DPComp and diffprivlib, within sampling error."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.helpers import ROOT

FOLDER = ROOT / "tests" / "reference"
REFERENCE = pl.read_csv(FOLDER / "mechanisms.csv")
SEEDS = 40


def standard_scores(row):
    """How many standard errors ours are from the reference's, per cell and per rectangle."""
    grid = np.loadtxt(FOLDER / "grids" / f"{row['dataset']}_{row['bins']}.csv", delimiter=",")
    rectangles = pl.read_csv(FOLDER / f"rectangles_{row['bins']}.csv").to_numpy()
    options = {"agrid": {"total": 5000}, "dawa": {"dpcomp": True, "workload": rectangles}, "geometric": {"upper": 5000}}
    mechanism = getattr(fs.mechanisms, row["mechanism"])
    x0, x1, y0, y1 = (rectangles + np.array([0, 1, 0, 1])).T
    errors = []
    for seed in range(SEEDS):
        error = mechanism(grid, row["epsilon"], seed=seed, **options.get(row["mechanism"], {})) - grid
        sums = np.pad(error.cumsum(0).cumsum(1), [(1, 0), (1, 0)])
        errors.append([abs(error).mean(), abs(sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]).mean()])
    theirs, their_error = ([row[f"{kind}_mae_{what}"] for kind in ("cell", "rect")] for what in ("mean", "se"))
    return (np.mean(errors, axis=0) - theirs) / np.hypot(their_error, np.std(errors, axis=0, ddof=1) / SEEDS**0.5)


@pytest.mark.parametrize("mechanism", REFERENCE["mechanism"].unique(maintain_order=True))
@pytest.mark.slow
def test_every_row_is_within_sampling_error(mechanism):
    scores = np.array([standard_scores(row) for row in REFERENCE.filter(mechanism=mechanism).to_dicts()])
    assert abs(scores).max() < 4  # Chance passes this in about one of fifty sets of 384.
    assert abs(scores.mean(axis=0)).max() < 1  # A small bias in every row would show here.
