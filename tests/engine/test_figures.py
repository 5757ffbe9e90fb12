"""The summary and every result table, against the oracle."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, assert_same_table, keyed, noisy_pair, wide
from tests.strategies import metric_settings, releases, truths

TABLE_KEYS = {
    "rows": ["area", "month"],
    "by_map": ["area"],
    "by_time": ["month"],
    "by_category": ["category"],
    "by_category_time": ["category", "month"],
}


@given(truth=truths, release=releases, settings=metric_settings, weight=st.sampled_from([0, 0.3, 1]))
def test_the_summary(truth, release, settings, weight):
    result = fs.score(wide(truth, pl.Int32), wide(release, pl.Int64), **KEYS, **settings, trend_weight=weight)
    assert_same_figures(result.summary, oracle.summary(truth, release, **settings, trend_weight=weight))
    assert result.score == result.summary["score"]


@given(truth=truths, release=releases, settings=metric_settings)
def test_the_tables(truth, release, settings):
    result = fs.score(wide(truth, pl.Int32), wide(release, pl.Float64), **KEYS, **settings)
    want = oracle.tables(truth, release, **settings)
    for name, keys in TABLE_KEYS.items():
        assert_same_table(keyed(getattr(result, name), *keys), want[name])


def test_without_time_there_is_no_trend():
    truth, release = ({(area, None): cells for (area, _), cells in side.items()} for side in noisy_pair())
    result = fs.score(wide(truth), wide(release), map_keys="area")
    assert result.summary["trend"] is None
    assert_same_figures(result.summary, oracle.summary(truth, release))
    want = oracle.tables(truth, release)
    assert_same_table(keyed(result.by_map, "area"), want["by_map"])
    assert_same_table(keyed(result.by_category, "category"), want["by_category"])


def test_keys_of_several_columns():
    truth, release = noisy_pair()
    parts = {"state": pl.col("area").str.slice(-1).cast(int) // 2, "county": pl.col("area").str.slice(-1).cast(int) % 2}
    parts |= {"year": pl.col("month") // 4, "month": pl.col("month") % 4}
    frames = (wide(side).with_columns(**parts).drop("area") for side in (truth, release))
    result = fs.score(*frames, map_keys=["state", "county"], time_keys=["year", "month"])
    assert_same_figures(result.summary, oracle.summary(truth, release))


def test_repeated_keys_are_summed_before_negatives_are_clipped():
    truth = pl.DataFrame({"area": ["x", "y", "x"], "a": [1, 5, 2], "b": [4, 5, 4]})
    release = pl.DataFrame({"area": ["x", "x", "y"], "a": [-2, 5, 5], "b": [-9, 8, 5]})
    want = oracle.summary(
        {("x", None): {"a": 3, "b": 8}, ("y", None): {"a": 5, "b": 5}},
        {("x", None): {"a": 3, "b": -1}, ("y", None): {"a": 5, "b": 5}},
    )
    assert_same_figures(fs.score(truth, release, map_keys="area", sum_duplicates=True).summary, want)


@pytest.mark.parametrize(
    ("cells", "settings", "word"),
    [([5, -1], {}, "negative"), ([5, None], {}, "blank|missing"), ([5, 5], {"threshold": 0.6}, "--threshold")],
)
def test_what_was_patched_or_unseen_gets_one_warning(cells, settings, word):
    truth = pl.DataFrame({"area": ["x", "y"], "a": 5, "b": 5})
    release = truth.with_columns(a=pl.lit(cells[0], pl.Int32), b=pl.lit(cells[1], pl.Int32))
    warnings = pl.Series(fs.score(truth, release, map_keys="area", **settings).summary["warnings"], dtype=pl.String)
    assert warnings.str.contains(f"(?i){word}").sum() == 1


def test_a_clean_release_gets_no_warning():
    truth = wide(noisy_pair()[0])
    assert fs.score(truth, truth, **KEYS).summary["warnings"] == []
