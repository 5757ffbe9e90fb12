"""From records to a contingency table, and back."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.core.wording import in_keywords
from fastscore.studies.inference import contingency, counting
from tests.studies.inference.support import MODEL, assert_same_estimates, counted, estimates, judged, on_records, survey

TRUTH = survey()
EXPECTED = on_records(TRUTH)


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_a_file_in_many_pieces_meets_a_release_of_other_types(tmp_path, monkeypatch, write):
    monkeypatch.setattr(counting, "PIECE_BYTES", 10_000)
    write(TRUTH, tmp_path / "survey")
    release = counted(TRUTH).rename({"count": "n", "job": "JOB"}).cast({"age": pl.Float64, "JOB": pl.Categorical})
    study = judged(tmp_path / "survey", release, count="n")
    assert study.summary["levels"]["age"] == ["9", "10", "25", "100"]
    for side in ("truth", "release"):
        assert_same_estimates(estimates(study.coefficients, side), EXPECTED)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float32, pl.String])
def test_an_edge_belongs_to_the_level_above(dtype):
    study = judged(TRUTH.cast({"age": dtype}), TRUTH, cut="age=10,99.5")
    names = {9: "0", 10: "10 to under 99.5", 25: "10 to under 99.5", 100: "99.5 or more"}
    expected = on_records(TRUTH.with_columns(pl.col("age").replace_strict(names)))
    assert_same_estimates(estimates(study.coefficients, "truth"), expected)


def test_missing_values_are_dropped_and_counted_or_kept():
    gaps = TRUTH.head(300).with_columns(job=pl.Series([None, "NA", " "] * 100))
    truth = pl.concat([TRUTH, gaps, TRUTH.head(7).with_columns(ill=None)])
    dropped, kept = (judged(truth, truth, missing=how) for how in ("drop", "level"))
    assert_same_estimates(estimates(dropped.coefficients, "truth"), EXPECTED)
    assert [study.summary["tables"]["truth"]["dropped_records"] for study in (dropped, kept)] == [307, 7]
    assert kept.summary["levels"]["job"] == ["full", "none", "part", "(missing)"]
    assert "missing value" in dropped.summary["warnings"][0]
    assert "307" not in "".join(dropped.summary["warnings"])


def test_a_level_of_the_release_alone_is_fitted_but_not_compared():
    release = pl.concat([TRUTH, survey(1, 200).with_columns(job=pl.lit("another"))])
    study = judged(TRUTH, release)
    assert study.summary["tables"]["release"]["only_here"] == {"job": ["another"]}
    assert_same_estimates(estimates(study.coefficients, "truth"), EXPECTED)
    expected = on_records(release, terms=("C(job, Treatment('full'))", "C(age)"))
    assert_same_estimates(estimates(study.coefficients, "release"), expected)


def test_a_predictor_that_is_constant_in_one_split():
    truth = TRUTH.filter((pl.col("sex") == "f") | (pl.col("job") == "part"))
    study = judged(truth, truth, split_by="sex")
    expected = on_records(truth.filter(sex="m"), terms=["C(age)"])
    assert_same_estimates(estimates(study.coefficients.filter(sex="m"), "truth"), expected)
    assert "constant" in study.summary["warnings"][0]


def test_a_split_column_keeps_its_type_and_never_replaces_a_result():
    truth = TRUTH.rename({"age": "level"})
    study = judged(truth, truth, predictors="job", split_by="level")
    assert study.coefficients.select("key_level", "level").rows()[:3] == [(9, "none"), (9, "part"), (10, "none")]


def test_a_noisy_table_is_clipped_rounded_and_written_as_records(tmp_path, monkeypatch):
    monkeypatch.setattr(contingency, "RECORDS_AT_ONCE", 700)
    records = TRUTH.select("job", "age", "ill")
    noisy = counted(records).with_columns(pl.col("count") + 0.3)
    noisy = pl.concat([noisy, noisy.head(1).with_columns(count=-40.0)])
    study = judged(TRUTH, noisy, records_out=tmp_path / "records.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "records.csv"), records, check_row_order=False)
    assert study.summary["tables"]["release"]["mended_lines"] == 25


def test_simulated_records_give_the_simulation_its_figures_back(tmp_path):
    design = MODEL | {"cut": {"age": [20]}, "variables": "sex,smokes"}
    swept = fs.inference(TRUTH, **design, mechanism="cell", epsilon=0.2, repeats=2, records_out=tmp_path / "r.parquet")
    again = fs.inference(TRUTH, **design, release=tmp_path / "r.parquet")
    assert swept.summary["cells"] == 48
    assert_same_estimates(
        estimates(swept.coefficients.filter(repeat=0), "release"), estimates(again.coefficients, "release")
    )


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (TRUTH, {"response": "job", "predictors": "age"}, "'job' must be binary"),
        (TRUTH.filter(ill="no"), {}, "it is constant"),
        (TRUTH, {"release": TRUTH.with_columns(ill=pl.lit("maybe"))}, "also has 'maybe'"),
        (TRUTH.filter(job="full"), {}, "predictor 'job' is constant"),
        (TRUTH.with_columns(job=None), {}, "no record with a value"),
        (TRUTH.with_row_index("id"), {"variables": "id", "memory": "1MB"}, "too many to hold. 'id'"),
        (TRUTH.with_row_index("id"), {"predictors": "id"}, "levels in all"),
        (TRUTH, {"predictors": "jobs"}, r"no column 'jobs' \(predictors=\).*Did you mean 'job'"),
        (TRUTH, {"split_by": "job"}, "named twice"),
        (TRUTH, {"cut": "job=1"}, "row 1, column 'job': the value is not a number"),
        (TRUTH, {"cut": "age=5,1"}, "rising numbers"),
        (TRUTH, {"cut": "age"}, "COLUMN=VALUE"),
        (TRUTH, {"reference": "job=boss"}, "no level 'boss'"),
        (TRUTH, {"reference": {"sex": "f"}}, "not one of the predictors"),
        (TRUTH.with_columns(count=0.5), {}, "whole number of records"),
        (TRUTH.with_columns(count=-1), {}, "whole number of records"),
        (TRUTH, {"count": "n"}, "no column 'n'"),
        (TRUTH, {"records_out": "records.txt"}, "--records-out must be"),
        (TRUTH, {"release": None, "epsilon": 1, "records_out": "r.csv"}, "one --mechanism"),
        (TRUTH, {"entropy_threshold": 0.5}, "needs a plain kdtree"),
    ],
)
def test_refusals_leave_nothing(tmp_path, truth, options, message):
    with pytest.raises(fs.InputError, match=in_keywords(message)):
        fs.inference(truth, **MODEL | {"release": truth} | options, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
