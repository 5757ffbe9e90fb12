"""The 95% intervals cover 95%, by simulation."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.studies import digest
from tests.helpers import KEYS, noisy_pair, wide


def coverage(intervals, truth):
    return np.mean([ends["low"] <= truth <= ends["high"] for ends in intervals])


def test_the_mean_score_of_ten_repeats():
    scores = fs.sweep(
        wide(noisy_pair()[0]).drop("month").unique("area", keep="first"),
        map_keys="area",
        epsilon=0.3,
        repeats=400,
        seed=0,
    ).runs["score"]
    rng = np.random.default_rng(0)
    intervals = [digest.interval(scores.gather(rng.integers(400, size=10))) for _ in range(2000)]
    assert coverage(intervals, scores.mean()) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("chance", [0.002, 0.05, 0.5])
def test_a_rate_however_rare(chance):
    shares = np.random.default_rng(0).binomial(8, chance, (1000, 10)) / 8
    assert coverage([digest.share_interval(pl.Series(repeats), 8) for repeats in shares], chance) >= 0.94


@pytest.mark.slow
def test_diff_of_two_releases_by_one_mechanism_and_by_two():
    truth = wide(noisy_pair(areas=60)[0])
    counts, rng = truth.drop("area", "month"), np.random.default_rng(0)

    def scored(scale):
        noisy = pl.DataFrame(counts.to_numpy() + rng.laplace(0, scale, counts.shape), counts.columns)
        return fs.score(truth, truth.with_columns(noisy), **KEYS, keep="by_map", quiet=True)

    results = [scored(2) for _ in range(60)]
    pairs = [(results[position], results[position - step]) for position in range(60) for step in (1, 2, 3, 4)]
    chances = [fs.diff(*pair)["chance"] for pair in pairs]
    assert np.mean([chance["could_be_chance"] for chance in chances]) == pytest.approx(0.95, abs=0.04)
    assert "more than chance" in fs.diff(results[0], scored(6))["chance"]["verdict"]
