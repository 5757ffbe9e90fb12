"""Simulated releases, and the command."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.studies.choices import Privacy
from fastscore.studies.mechanism import Budget, Mechanism
from tests.studies.inference.support import MODEL, survey

TRUTH = survey()
SURVEY = Path(__file__).parents[3] / "data" / "survey.csv"
SWEEP = MODEL | {"split_by": "sex", "epsilon": [0.02, 1e6], "seed": 3}


@pytest.fixture(scope="module")
def swept():
    return fs.inference(TRUTH, **SWEEP)


def test_the_defaults_are_the_papers(swept):
    trees = [("kdtree", f"entropy_threshold={threshold}") for threshold in (0.4, 0.7, 0.9, 1)]
    assert swept.runs.select("mechanism", "options").unique(maintain_order=True).rows() == [
        ("cell", ""),
        *trees,
        ("basic", ""),
        ("adhoc", ""),
    ]
    assert swept.runs.height == 7 * 2 * 25 * 2


def test_without_noise_nothing_flips_and_with_much_a_lot_does(swept):
    noisy, exact = (line for line in swept.summary["results"] if line["mechanism"] == "cell")
    runs = swept.runs.filter(mechanism="cell", epsilon=0.02)
    assert (exact["odds_ratio_distance"], exact["type_i"], exact["type_ii"]) == (0, 0, 0)
    assert noisy["type_ii_rate"] == pytest.approx(runs["type_ii"].sum() / (50 * 5))
    assert noisy["odds_ratio_distance"] == pytest.approx(runs["odds_ratio_distance"].mean())
    assert noisy["odds_ratio_distance"] > 0.2


def test_runs_depend_on_neither_threads_nor_other_runs(swept):
    alone = fs.inference(TRUTH, **SWEEP, mechanism="basic", threads=1)
    assert_frame_equal(alone.coefficients, swept.coefficients.filter(mechanism="basic"))


@pytest.mark.parametrize(("name", "scale"), [("cell", 1), ("basic", 2), ("adhoc", 2)])
def test_the_noise_of_the_papers_variants(name, scale):
    noise = Privacy(epsilon=(1,)).release(np.zeros((30, 30, 30)), Mechanism.parse(name), Budget(1), 0)
    assert abs(noise).mean() == pytest.approx(scale, rel=0.03)


def test_it_warns_of_fewer_records_than_cells():
    summary = fs.inference(TRUTH.head(40), **SWEEP, variables="smokes", mechanism="cell", repeats=1).summary
    assert summary["records_per_cell"] == pytest.approx(40 / 96)
    assert any("fewer records than cells" in warning for warning in summary["warnings"])


def test_the_command_on_the_sample(cli, tmp_path):
    common = ["inference", SURVEY, "--predictors", "age,income,leaning", "--response", "vote", "--cut", "age=35,55"]
    noisy = ["--mechanism", "cell", "--epsilon", 0.05, "--repeats", 2, "--seed", 1, "--trees", 10]
    swept = cli(*common, *noisy, "--records-out", tmp_path / "private.csv", "--out", tmp_path / "out", "--json")
    assert json.loads(swept.stdout) == json.loads((tmp_path / "out" / "summary.json").read_text())
    assert pl.read_parquet(tmp_path / "out" / "coefficients.parquet").height == 2 * 6
    brought = cli(*common, "--release", tmp_path / "private.csv", "--trees", 10)
    assert (brought.returncode, "is significant only in the" in brought.stdout) == (0, True)
