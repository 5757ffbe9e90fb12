"""The comparisons, against published and hand-worked figures."""

import math

import numpy as np
import pytest

from fastscore.studies import comparisons

# Shrout and Fleiss (1979): six targets and four judges.
RATINGS = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)


def test_the_intraclass_correlation_is_the_published_one():
    assert comparisons.intraclass_correlation(RATINGS) == pytest.approx(0.29, abs=0.005)


def test_friedman_and_conover():
    scores = np.array([[1, 2, 3]] * 5 + [[2, 1, 3]], float)  # Rank sums of 7, 11 and 18.
    statistic = 12 / (6 * 3 * 4) * (7**2 + 11**2 + 18**2) - 3 * 6 * 4
    assert comparisons.friedman(scores) == pytest.approx((statistic, math.exp(-statistic / 2)))
    p = comparisons.conover(scores)
    assert p[0][2] < p[1][2] < p[0][1] < 0.05


def test_wilcoxon_kendall_and_fisher():
    assert comparisons.wilcoxon(np.arange(1.0, 7), np.zeros(6)).p == 2 / 2**6
    assert comparisons.kendall([1, 2, 3, 4], [1, 1, 3, 2]).statistic == pytest.approx(3 / math.sqrt(6 * 5))
    assert comparisons.fisher_z(math.tanh(0.196), 0, 91.4).p == pytest.approx(0.05, abs=1e-4)


def test_the_factor_that_drives_the_scores_matters_most():
    strong, idle = np.tile([0, 1], 20), np.repeat(["a", "b"], 20)
    rises = comparisons.factor_importance(
        strong + np.random.default_rng(0).normal(0, 0.1, 40), {"s": strong, "i": idle}
    )
    assert rises["s"] > 100
    assert -2 <= rises["i"] < 5


def test_the_names_of_the_factors_change_no_digit():
    """If they did through their hashes, then one seed would give other figures in each process."""
    rng = np.random.default_rng(0)
    scores, factors = rng.normal(size=60), rng.integers(4, size=(3, 60))
    answers = set()
    for attempt in range(20):
        named = {f"factor {attempt}.{number}": levels for number, levels in enumerate(factors)}
        answers.add(tuple(comparisons.factor_importance(scores, named).values()))
    assert len(answers) == 1


def test_ties_are_undefined_and_not_nan():
    ones = np.ones((4, 3))
    assert (
        comparisons.friedman(ones)
        == comparisons.wilcoxon(*ones.T[:2])
        == comparisons.kendall(*ones.T[:2])
        == (None, None)
    )
    assert comparisons.intraclass_correlation(ones) is None
