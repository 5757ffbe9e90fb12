"""`privatize`, from every layout."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import fastscore as fs
from fastscore.core.wording import in_keywords
from tests.helpers import KEY_FLAGS, KEYS, noisy_pair, wide

TRUTH = wide(noisy_pair(areas=60)[0])
CELLS = ["area", "month", "kind"]


def as_long(table):
    return table.unpivot(index=CELLS[:2], variable_name="kind", value_name="count").sort(CELLS)


LONG = as_long(TRUTH).filter(pl.col("count") > 0)
RECORDS = LONG[np.arange(LONG.height).repeat(LONG["count"])].drop("count")


def made(folder, truth, **options):
    fs.privatize(truth, folder / "release.parquet", **KEYS, overwrite=True, **{"epsilon": 0.5, "seed": 1} | options)
    return pl.read_parquet(folder / "release.parquet")


@pytest.mark.parametrize("mechanism", fs.mechanisms.__all__)
def test_layout_order_memory_and_threads_change_nothing(tmp_path, mechanism):
    chosen = {"mechanism": mechanism, "delta": 1e-5 if "gaussian" in mechanism else None}
    want = as_long(made(tmp_path, TRUTH, **chosen))
    assert want.height == 60 * 6 * 5
    for truth in (LONG.reverse(), RECORDS):
        got = made(tmp_path, truth, **chosen, category="kind", memory="1MB", threads=3)
        assert_frame_equal(got.sort(CELLS), want)


@pytest.mark.parametrize("mechanism", ["laplace", "privelet:plain_axes=1+2"])
def test_each_count_stays_with_its_key(tmp_path, mechanism):
    got = made(tmp_path, TRUTH.reverse(), mechanism=mechanism, epsilon=1e6, round=True, memory="1MB")
    assert_frame_equal(got.sort(CELLS[:2]), TRUTH)


def test_every_cell_gets_its_own_laplace_noise(tmp_path):
    release = made(tmp_path, LONG, category="kind", epsilon=[0.5, 4], sensitivity=20, memory="1MB").sort(CELLS)
    noises = [(release.filter(epsilon=e)["count"] - as_long(TRUTH)["count"]).to_numpy() * e / 20 for e in (0.5, 4)]
    assert len(np.unique(np.round(noises, 10))) == 2 * 1800
    assert stats.kstest(np.ravel(noises), "laplace").pvalue > 0.01
    assert abs(np.corrcoef([*noises, np.roll(noises[0], 1), np.roll(noises[0], 5)]) - np.eye(4)).max() < 0.1
    assert not made(tmp_path, TRUTH, seed=None).equals(made(tmp_path, TRUTH, seed=None))


@pytest.mark.parametrize("name", ["release.csv", "release.csv.gz"])
def test_the_command_writes_what_score_reads(tmp_path, cli, name):
    TRUTH.write_csv(truth := tmp_path / "truth.csv")
    run = cli("privatize", truth, *KEY_FLAGS, "--epsilon", "0.1,8", "--clip", "--round", "--out", tmp_path / name)
    assert (run.returncode, "simulation" in run.stderr, "public" in run.stderr) == (0, True, True)
    summary = fs.score(truth, tmp_path / name, **KEYS, by="epsilon").summary
    assert summary["groups"][0]["score"] < 0.5 < summary["groups"][1]["score"]
    assert summary["warnings"] == []


@pytest.mark.parametrize(
    ("truth", "options", "words"),
    [
        (TRUTH, {"epsilon": None}, "--epsilon"),
        (TRUTH, {"mechanism": "laplace,ahp"}, "one --mechanism"),
        (TRUTH, {"mechanism": "kdtree:entropy=1"}, "entropy_threshold"),
        (TRUTH, {"epsilom": 1}, "epsilon"),
        (pl.concat([TRUTH, TRUTH.head(1)]), {}, "--sum-duplicates"),
        (TRUTH.with_columns(kind0=-1), {}, "negative"),
        (LONG.rename({"count": "n"}), {"category": "kind"}, "--count"),
    ],
)
def test_bad_input_leaves_nothing(tmp_path, truth, options, words):
    with pytest.raises(fs.InputError, match=in_keywords(words)):
        made(tmp_path, truth, **options)
    assert list(tmp_path.iterdir()) == []


def test_the_truth_is_never_overwritten(tmp_path):
    TRUTH.write_parquet(tmp_path / "release.parquet")
    with pytest.raises(fs.InputError, match="must not be the truth"):
        made(tmp_path, tmp_path / "release.parquet")
