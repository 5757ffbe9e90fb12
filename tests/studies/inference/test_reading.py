"""Two sides that are written differently, and flags that name them loosely."""

import pandas as pd
import polars as pl
import pytest

import fastscore as fs
from tests.studies.inference.support import MODEL, assert_same_estimates, counted, estimates, judged, on_records, survey

TRUTH = survey()
EXPECTED = on_records(TRUTH)
ILL = pl.col("ill") == "yes"


def warned(study):
    return " ".join(study.summary["warnings"])


@pytest.mark.parametrize(("ours", "theirs"), [("n", "count"), ("count", "n")])
def test_a_side_without_the_named_count_keeps_its_own(ours, theirs):
    study = judged(counted(TRUTH).rename({"count": ours}), counted(TRUTH).rename({"count": theirs}), count="n")
    for side in ("truth", "release"):
        assert_same_estimates(estimates(study.coefficients, side), EXPECTED)
    assert not study.summary["warnings"]


@pytest.mark.parametrize(
    ("truth", "release", "warning"),
    [
        (counted(TRUTH).rename({"count": "Freq"}), TRUTH, "If 'Freq' counts them"),
        (TRUTH, counted(TRUTH).rename({"count": "people"}), "far fewer records"),
        (TRUTH, pl.concat([TRUTH, TRUTH]), "far more records"),
        (counted(TRUTH).with_columns(pl.when(pl.col("count") > 5).then("count")), TRUTH, "Blank counts in the truth"),
        (pl.concat([TRUTH, TRUTH.head(50).with_columns(job=pl.lit("Full"))]), TRUTH, "look alike.*'Full', 'full'"),
        (TRUTH.with_columns(pl.col("job").replace("none", "NA")), TRUTH, r"null\) in 'job' were left out"),
    ],
)
def test_a_doubtful_reading_is_told(truth, release, warning):
    assert pl.Series([warned(judged(truth, release))]).str.contains(warning).item()


@pytest.mark.parametrize(
    ("ours", "theirs", "is_a_guess"),
    [
        (ILL, ILL.cast(int), False),
        (ILL.cast(float), ILL, False),
        (ILL.cast(str).str.to_titlecase(), ILL.cast(str), False),
        (pl.col("ill"), pl.col("ill").str.to_uppercase(), False),
        (pl.col("age").cast(str).str.zfill(3), pl.col("age"), True),
        (pl.col("job"), pl.col("job").str.to_titlecase(), True),
    ],
)
def test_a_release_in_another_spelling_is_a_copy(ours, theirs, is_a_guess):
    study = judged(TRUTH.with_columns(ours), TRUTH.with_columns(theirs))
    for side in ("truth", "release"):
        found = {
            (name, level.lstrip("0")): figures for (name, level), figures in estimates(study.coefficients, side).items()
        }
        assert_same_estimates(found, EXPECTED)
    assert ("read as the truth's" in warned(study)) == is_a_guess


def test_a_word_among_numbers_does_not_move_the_reference():
    release = pl.concat([TRUTH.cast({"age": str}), TRUTH.head(99).with_columns(age=pl.lit("N"))])
    study = judged(TRUTH, release)
    assert study.summary["levels"]["age"] == ["9", "10", "25", "100", "N"]
    assert_same_estimates(estimates(study.coefficients, "truth"), EXPECTED)


JOBS = ["none", "unused", "part", "full"]


@pytest.mark.parametrize(
    "truth",
    [
        TRUTH.cast({"job": pl.Enum(JOBS)}),
        TRUTH.cast({"job": pl.Enum(JOBS)}).lazy(),
        TRUTH.to_pandas().astype({"job": pd.CategoricalDtype(JOBS, ordered=True)}),
    ],
)
def test_a_declared_order_is_kept(truth):
    study = judged(truth, TRUTH)
    assert study.summary["levels"]["job"] == ["none", "part", "full"]
    expected = on_records(TRUTH, terms=("C(job, Treatment('none'))", "C(age)"))
    assert_same_estimates(estimates(study.coefficients, "release"), expected)


def test_flags_name_columns_in_any_case_and_with_an_equals_sign():
    truth = TRUTH.with_columns(pl.col("job").replace("part", "<=20h"), ill=ILL).rename({"age": "a=b", "ill": "y=1"})
    named = {"predictors": "job,a=b", "response": "y=1", "cut": "A=B=20", "reference": "JOB=<=20h", "event": 0}
    (regression,) = judged(truth, truth, **named).summary["regressions"]
    assert (regression["event"], regression["references"]) == ("false", {"job": "<=20h", "a=b": "under 20"})


def test_a_split_without_the_named_reference_is_told():
    truth = TRUTH.filter((pl.col("sex") == "f") | (pl.col("job") != "part"))
    assert "sex = m', these lack their --reference" in warned(
        judged(truth, truth, split_by="sex", reference="job=part")
    )


def test_records_with_a_missing_level_can_be_read_back(tmp_path):
    truth = pl.concat([TRUTH, TRUTH.head(200).with_columns(age=None)])
    design = {"cut": "age=20", "missing": "level"}
    judged(truth, truth, **design, records_out=tmp_path / "r.csv")
    (result,) = judged(truth, tmp_path / "r.csv", **design).summary["results"]
    assert result["odds_ratio_distance"] == 0


def test_what_is_given_wins_over_the_other_way_in_a_config_file(tmp_path):
    TRUTH.write_csv(tmp_path / "release.csv")
    (tmp_path / "sweep.toml").write_text('epsilon = [1]\nmechanism = "kdtree"\nentropy-threshold = 1\nalpha = 0.01')
    (tmp_path / "judge.toml").write_text('release = "release.csv"')
    summary = judged(TRUTH, TRUTH, config=tmp_path / "sweep.toml").summary
    assert (summary["simulation"], summary["settings"]["alpha"]) == (False, 0.01)
    swept = fs.inference(TRUTH, **MODEL, config=tmp_path / "judge.toml", epsilon=1, mechanism="cell", repeats=1)
    assert swept.summary["simulation"]
    with pytest.raises(fs.InputError, match="repeats= is for simulating"):
        judged(TRUTH, TRUTH, config=tmp_path / "sweep.toml", repeats=2)
