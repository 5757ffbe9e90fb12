"""`sweep`, and its runner."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import fastscore as fs
from fastscore.mechanisms.common import branch
from tests import oracle
from tests.helpers import KEY_FLAGS, KEYS, noisy_pair, strict_json, wide

TRUTH = noisy_pair()[0]
DESIGN = {**KEYS, "epsilon": [0.05, 1, 50], "repeats": 3, "seed": 7}


@pytest.fixture(scope="module")
def swept():
    return fs.sweep(wide(TRUTH), **DESIGN, mechanism="laplace,geometric,privelet", bins=[5, 10], gate="score>=0.9")


def test_a_run_is_the_oracle_s_score_of_that_release(swept):
    labels = {"mechanism": "laplace", "options": "", "epsilon": 1.0, "repeat": 2}
    counts = wide(TRUTH).drop("area", "month").to_numpy()
    noisy = fs.mechanisms.laplace(counts, 1, seed=branch(7, *labels.items()))
    release = {key: dict(zip(TRUTH[key], row.tolist(), strict=True)) for key, row in zip(TRUTH, noisy, strict=True)}
    for bins in (5, 10):
        run, want = swept.runs.filter(**labels, bins=bins).row(0, named=True), oracle.summary(TRUTH, release, bins=bins)
        assert run["score"] == pytest.approx(want["score"])
        assert run["trend.by_map.r2_mean"] == pytest.approx(want["trend"]["by_map"]["r2_mean"])


def test_the_summary_has_the_mean_spread_and_worst(swept):
    assert len(swept.summary["results"]) == 3 * 3 * 2
    for line in swept.summary["results"]:
        runs = swept.runs.filter(mechanism=line["mechanism"], epsilon=line["epsilon"], bins=line["bins"])
        scores = runs["score"].to_numpy()
        want = {"mean": scores.mean(), "sd": scores.std(ddof=1), "worst": scores.min(), "undefined": 0}
        reach = stats.t.ppf(0.975, 2) * stats.sem(scores)
        want |= {"low": max(scores.mean() - reach, 0), "high": min(scores.mean() + reach, 1)}
        assert line["measures"]["score"] == pytest.approx(want)
        assert line["measures"]["penalties.jsd"]["worst"] == runs["penalties.jsd"].max()
        assert line["passed"] == (scores.min() >= 0.9)


def test_the_smallest_epsilon_and_the_references(swept):
    assert {line["epsilon"] for line in swept.summary["smallest_epsilon"] if line["mechanism"] == "laplace"} == {50}
    zeros = {key: dict.fromkeys(cells, 0) for key, cells in TRUTH.items()}
    assert swept.references.filter(share=0, bins=10)["score"].item() == oracle.summary(TRUTH, zeros)["score"]
    likeness = [line["as_good_as_sample"] for line in swept.summary["results"] if line["mechanism"] == "geometric"]
    assert likeness[0] < 0.2 < likeness[-1] == 0.9
    rises = swept.summary["comparisons"]["aic_without"]
    assert max(rises, key=rises.get) == "epsilon"
    assert len(swept.summary["comparisons"]["mechanisms"][0]["pairs"]) == 3


def test_threads_and_other_trials_change_no_run(swept):
    alone = fs.sweep(wide(TRUTH).reverse(), **DESIGN | {"epsilon": 1}, mechanism="privelet", threads=1).runs
    assert_frame_equal(alone, swept.runs.filter(mechanism="privelet", epsilon=1, bins=10).select(alone.columns))
    assert len(np.unique(alone["score"])) == 3


def test_the_command_says_none_and_writes_its_folder(tmp_path, cli):
    wide(TRUTH).filter(month=1).drop("month").write_csv(truth := tmp_path / "truth.csv")
    flags = [
        "--map",
        "area",
        "--epsilon",
        "0.01",
        "--repeats",
        "1",
        "--gate",
        "errors.cells.mae<1",
        "--out",
        tmp_path / "s",
    ]
    run = cli("sweep", truth, *flags)
    assert (run.returncode, "laplace: none" in run.stdout, "outside the privacy guarantee" in run.stderr) == (
        0,
        True,
        True,
    )
    assert pl.read_parquet(tmp_path / "s" / "runs.parquet")["errors.cells.mae"].item() > 1
    assert cli("sweep", truth, *flags).returncode == 2
    again = cli("sweep", truth, *flags, "--overwrite", "--json")
    assert strict_json(again.stdout) == strict_json((tmp_path / "s" / "summary.json").read_text())


@pytest.mark.parametrize(
    "flags", [["--bins", "5,0"], ["--mechanism", "gauss"], ["--repeats", "0"], ["--gate", "scor>1"]]
)
def test_bad_settings_are_refused_before_the_truth_is_read(cli, flags):
    run = cli("sweep", "absent.csv", *KEY_FLAGS, "--epsilon", "1", *flags)
    assert (run.returncode, "absent.csv" in run.stderr) == (2, False)
