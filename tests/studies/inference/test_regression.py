"""Fits on weighted cells, against statsmodels and scikit-learn on expanded records."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn.ensemble import ExtraTreesClassifier

from fastscore.studies.inference import regression
from fastscore.studies.inference.regression import regress
from tests.studies.inference.support import assert_same_estimates, counted, estimates, judged, on_records, survey

TRUTH, RELEASE = survey(), survey(seed=1, effect=0.1)


@given(shape=st.lists(st.integers(2, 4), min_size=1, max_size=4), seed=st.integers(0, 999))
def test_any_table_fits_as_its_records_do(shape, seed):
    rng = np.random.default_rng(seed)
    table, references = rng.integers(1, 30, (*shape, 2)), [rng.integers(length) for length in shape]
    *places, y = np.unravel_index(np.repeat(np.arange(table.size), table.ravel()), table.shape)
    dummies = [
        place == level
        for place, length, reference in zip(places, shape, references, strict=True)
        for level in range(length)
        if level != reference
    ]
    expected = sm.Logit(y, np.column_stack([np.ones(len(y)), *dummies])).fit(disp=False)
    fit = regress(table.astype(float), references)
    found = np.array([fit.log_odds_ratio, fit.standard_error, fit.p])[:, ~np.isnan(fit.p)]
    np.testing.assert_allclose(found, [expected.params[1:], expected.bse[1:], expected.pvalues[1:]], atol=1e-8)
    assert (fit.flag, fit.tests) == (None, len(dummies))


def test_each_response_and_split():
    study = judged(TRUTH, counted(RELEASE), response="ill,smokes", split_by="sex")
    for response, event in (("ill", "yes"), ("smokes", True)):
        for sex in "fm":
            coefficients = study.coefficients.filter(sex=sex, response=response)
            for side, records in (("truth", TRUTH), ("release", RELEASE)):
                assert_same_estimates(
                    estimates(coefficients, side), on_records(records.filter(sex=sex), response, event)
                )


def test_a_named_reference_and_event():
    study = judged(TRUTH, TRUTH, reference=["job=part", "age=25.0"], event="no")
    terms = ("C(job, Treatment('part'))", "C(age, Treatment(25))")
    assert_same_estimates(estimates(study.coefficients, "truth"), on_records(TRUTH, event="no", terms=terms))


@pytest.mark.parametrize("alpha", [0.001, 0.05])
@pytest.mark.parametrize("sides", [(TRUTH, RELEASE), (RELEASE, TRUTH)])
def test_distance_and_errors(alpha, sides):
    truth, release = map(on_records, sides)
    verdicts = [(truth[key][1] < alpha / 5, release[key][1] < alpha / 5) for key in truth]
    (run,) = judged(*sides, alpha=alpha).runs.to_dicts()
    assert run["odds_ratio_distance"] == pytest.approx(np.mean([abs(truth[key][0] - release[key][0]) for key in truth]))
    assert (run["type_i"], run["type_ii"]) == (verdicts.count((False, True)), verdicts.count((True, False)))
    assert run["type_i"] + run["type_ii"] > 0


def test_an_effect_that_changes_sign():
    study = judged(TRUTH, survey(seed=2, effect=-1))
    assert study.coefficients.filter(predictor="job")["flip"].to_list() == ["reversed"] * 2


@pytest.mark.parametrize(
    ("release", "flag"),
    [
        (RELEASE.filter(pl.col("job") != "part"), "emptied_level"),
        (RELEASE.filter((pl.col("job") != "part") | (pl.col("ill") == "no")), "separation"),
    ],
)
def test_a_lost_level_is_flagged_and_the_rest_are_fitted(release, flag):
    study = judged(TRUTH, release, trees=20)
    assert study.runs.select("flag", "odds_ratio_distance", "good_run").row(0) == (flag, None, False)
    assert (study.summary["results"][0]["flags"][flag], study.summary["results"][0]["flagged"]) == (1, 1)
    assert_same_estimates(estimates(study.coefficients, "release"), on_records(RELEASE.filter(pl.col("job") != "part")))


def test_an_emptied_reference_gives_no_ratio_against_another_level():
    release = RELEASE.filter(pl.col("job") != "full")
    expected = {key: value for key, value in on_records(release).items() if key[0] == "age"}
    assert_same_estimates(estimates(judged(TRUTH, release).coefficients, "release"), expected)


@pytest.mark.parametrize(
    ("table", "flag"),
    [
        ([[[9, 0], [4, 5]], [[5, 4], [0, 9]]], "separation"),  # By the sum of two predictors, and by neither alone.
        ([[[9e9, 0], [4e9, 5e9]], [[5e9, 4e9], [0, 9e9]]], "separation"),
        ([[[3, 4], [0, 0]], [[0, 0], [5, 2]]], "collinear"),
        ([[[3, 0], [3, 0]], [[3, 0], [3, 0]]], "separation"),
    ],
)
def test_a_table_without_a_solution(table, flag):
    fit = regress(np.array(table, float), [0, 0])
    assert (fit.flag, np.isnan(fit.p).all()) == (flag, True)


def test_a_huge_but_finite_effect_is_no_separation():
    fit = regress(np.array([[1e8, 1], [1, 1e8]]), [0])
    assert (fit.flag, fit.log_odds_ratio[1]) == (None, pytest.approx(2 * np.log(1e8)))


def test_a_fit_that_stops_early_is_flagged(monkeypatch):
    monkeypatch.setattr(regression, "MOST_STEPS", 2)
    assert regress(np.array([[90.0, 1], [3, 50]]), [0]).flag == "not_converged"


def test_importances_are_those_of_a_forest_on_the_records():
    names = ["job", "age", "sex", "smokes"]
    places = TRUTH.select(pl.col(names).rank("dense")).to_numpy()
    expected = ExtraTreesClassifier(300, random_state=0).fit(places, TRUTH["ill"].to_numpy()).feature_importances_
    found = judged(TRUTH, TRUTH, predictors=names, trees=300).summary["regressions"][0]["importances"]
    np.testing.assert_allclose([found[name] for name in names], expected, atol=0.02)


def test_a_run_is_good_if_it_keeps_the_ranking():
    same, other = (judged(TRUTH, release, trees=30) for release in (TRUTH, RELEASE))
    assert same.runs.select("good_run", "kendall_tau", "ranking").row(0) == (True, 1, ["job", "age"])
    assert other.runs.select("good_run", "kendall_tau", "ranking").row(0) == (False, -1, ["age", "job"])
    assert same.summary["regressions"][0]["ceiling"] == 1


def test_an_even_release_has_no_ranking_to_keep():
    even = TRUTH.select("job", "age", "ill").unique()
    assert judged(TRUTH, even, trees=5).runs.select("good_run", "kendall_tau").row(0) == (False, None)


def test_a_maximum_that_newtons_steps_overshoot_is_found():
    table = np.array([[[1, 10_000], [10, 10]], [[1, 100_000], [1_000_000, 100]]], float)
    fit = regress(table, [0, 0])
    assert fit.flag is None
    slopes = np.add.outer([0, fit.log_odds_ratio[1]], [0, fit.log_odds_ratio[3]])

    def surplus(intercept):
        return table[..., 1] - table.sum(axis=-1) * special.expit(intercept + slopes)

    left = surplus(optimize.brentq(lambda intercept: surplus(intercept).sum(), -50, 50))
    np.testing.assert_allclose([left.sum(axis=0), left.sum(axis=1)], 0, atol=1e-4)  # The likelihood equations.


def test_threads_leave_the_warning_filters_alone():
    judged(TRUTH, RELEASE, trees=1)
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            first, *others = pool.map(lambda _: judged(TRUTH, RELEASE, trees=30, threads=2).runs, range(3))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before
    assert all(map(first.equals, others))
