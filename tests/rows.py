"""The three public ways to score rows, each from two matrices to a list of figures."""

import polars as pl

import fastscore as fs
from tests import oracle
from tests.helpers import assert_same_figures

ROW_FIGURES = ("score", "jsd", "mpp", "bp", "rcp")


def as_frame(matrix, prefix="kind"):
    return pl.DataFrame({f"{prefix}{i}": column for i, column in enumerate(matrix.T)})


def by_arrays(truth, release, **settings):
    scores = fs.score_arrays(truth, release, **settings)
    return pl.DataFrame({name: getattr(scores, name) for name in ROW_FIGURES}).to_dicts()


def by_tables(truth, release, **settings):
    sides = (as_frame(side).with_row_index("area") for side in (truth, release))
    return fs.score(*sides, map_keys="area", **settings).rows.sort("area").collect().to_dicts()


def by_expression(truth, release, **settings):
    truth, release = as_frame(truth, "t"), as_frame(release, "r")
    return truth.hstack(release).select(score=fs.row_score(truth.columns, release.columns, **settings)).to_dicts()


def assert_rows_match_the_oracle(got, truth, release, **settings):
    """`got` holds a dict for each row, of the score and any of the other figures."""
    __tracebackhide__ = True
    want = [oracle.row_score(t, r, **settings) for t, r in zip(truth, release, strict=True)]
    shared = {"score"} | (got[0].keys() & want[0].keys())
    assert_same_figures(got, [{name: row[name] for name in shared} for row in want])
