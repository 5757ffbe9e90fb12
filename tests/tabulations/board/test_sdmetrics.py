"""Our figures are SDMetrics' own wherever the definitions agree."""

import json

import polars as pl

import fastscore as fs
from tests.helpers import ROOT, assert_same_figures, keyed


def test_the_figures_of_sdmetrics():
    line = pl.int_range(pl.len())
    survey = pl.read_csv(ROOT / "data" / "survey.csv").with_columns(pl.when(line % 17 != 0).then("age"))
    truth, release, holdout = (survey.filter(line % 3 == part) for part in range(3))
    release = release.with_columns(pl.col("age") * 1.1)
    result = fs.marginals(
        truth, release, holdout=holdout, nearest=1000, known="education,income,leaning", secret="vote"
    )

    age, vote = keyed(result.by_column, "column")["age"], result.summary["disclosure"]["vote"]
    ours = {
        "median_dcr": result.summary["nearest"]["median"],
        "p05_dcr": result.summary["nearest"]["p05"],
        "zero_cap": vote["cap"],
        "zero_cap_of_holdout": vote["holdout_cap"],
        "boundary_adherence": 1 - age["outside_share"],
        "ks_complement": 1 - age["ks"],
        "missing_value_similarity": 1 - abs(age["truth_blank_share"] - age["release_blank_share"]),
    }
    assert_same_figures(ours, json.loads((ROOT / "tests" / "reference" / "sdmetrics.json").read_text()), 1e-9)
