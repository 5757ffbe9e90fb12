"""A survey, and its analysis on expanded records."""

import numpy as np
import polars as pl
import statsmodels.formula.api as smf

import fastscore as fs

MODEL = {"predictors": "job,age", "response": "ill", "trees": 0}


def survey(seed=0, size=3000, effect=1.0):
    rng = np.random.default_rng(seed)
    job, age, sex = rng.integers(3, size=size), rng.integers(4, size=size), rng.integers(2, size=size)
    ill = rng.uniform(size=size) < 1 / (1 + np.exp(1 - effect * (job == 2) - 0.15 * age * (1 + sex)))
    return pl.DataFrame(
        {
            "job": np.array(["none", "part", "full"])[job],
            "age": np.array([9, 10, 25, 100])[age],
            "sex": np.array(["f", "m"])[sex],
            "ill": np.where(ill, "yes", "no"),
            "smokes": rng.uniform(size=size) < 0.2 + 0.1 * job,
        }
    )


def counted(records):
    return records.group_by(records.columns, maintain_order=True).len("count")


def judged(truth, release, **options):
    return fs.inference(truth, release=release, **MODEL | options)


def on_records(records, response="ill", event="yes", terms=("C(job)", "C(age)")):
    """(predictor, level) -> (odds ratio, p), by statsmodels' own logit."""
    frame = records.with_columns(y=(pl.col(response) == event).cast(int)).to_pandas()
    fit = smf.logit(f"y ~ {' + '.join(terms)}", frame).fit(disp=False)
    return {
        (name[2:].split(")")[0].split(",")[0], name.split("[T.")[1][:-1]): (np.exp(fit.params[name]), fit.pvalues[name])
        for name in fit.params.index[1:]
    }


def estimates(coefficients, side):
    lines = coefficients.select("predictor", "level", f"{side}_odds_ratio", f"{side}_p").drop_nulls().rows()
    return {line[:2]: line[2:] for line in lines}


def assert_same_estimates(found, expected):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-6)
