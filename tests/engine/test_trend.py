"""Series, windows and the order of time."""

from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, assert_same_table, keyed, noisy_pair, wide
from tests.strategies import releases, truths


def series(counts):
    return {("x", month): {"a": count} for month, count in enumerate(counts)}


def windows(table, name):
    """The oracle numbers windows from 0; only their order is promised."""
    return keyed(table.with_columns(pl.col("window").rank("dense") - 1), name, "window")


@given(truth=truths, release=releases, window=st.integers(1, 6))
def test_windows(truth, release, window):
    result = fs.score(wide(truth, pl.Int32), wide(release, pl.Int32), **KEYS, trend_window=window)
    assert_same_figures(result.summary, oracle.summary(truth, release, trend_window=window))
    want = oracle.tables(truth, release, trend_window=window)
    assert_same_table(windows(result.map_series, "area"), want["map_series"])
    assert_same_table(windows(result.category_series, "category"), want["category_series"])
    assert_same_table(keyed(result.by_map, "area"), want["by_map"])


@pytest.mark.parametrize(
    "times",
    [
        [-3, 2, 9, 10, 100],
        ["2", "9", "10", "11", "100"],
        [0.5, 2.0, 9.5, 10.0, 11.0],
        [date(2019, 11, 30), date(2019, 12, 1), date(2020, 1, 1), date(2020, 2, 1), date(2021, 1, 1)],
        ["Jan", "Feb", "Mar", "Apr", "Dec"],
        ["January", "February", "March", "April", "August"],
    ],
    ids=["numbers", "numbers as text", "fractions", "dates", "short months", "months"],
)
def test_windows_follow_the_order_of_time(times):
    truth, release = noisy_pair(months=5)
    frames = (
        wide({(area, times[month - 1]): cells for (area, month), cells in side.items()}).reverse()
        for side in (truth, release)
    )
    assert_same_figures(
        fs.score(*frames, **KEYS, trend_window=3).summary, oracle.summary(truth, release, trend_window=3)
    )


def test_time_sorts_column_by_column():
    truth, release = noisy_pair(months=11)
    frames = (
        wide(side).with_columns(year=pl.col("month") // 4, month=pl.col("month") % 4) for side in (truth, release)
    )
    result = fs.score(*frames, map_keys="area", time_keys=["year", "month"], trend_window=3)
    assert_same_figures(result.summary, oracle.summary(truth, release, trend_window=3))


def test_other_text_has_a_trend_but_no_windows():
    frame = pl.DataFrame({"area": "x", "month": ["spring", "summer", "autumn"], "a": [1, 2, 4]})
    assert fs.score(frame, frame, **KEYS).summary["trend"]["by_map"]["r2_mean"] == 1
    with pytest.raises(fs.InputError, match="trend_window="):
        fs.score(frame, frame, **KEYS, trend_window=2)


@pytest.mark.parametrize("level", [10**9, 10**12, 10**14])
def test_huge_totals_that_barely_move(level):
    truth, release = (
        series(level + step for step in steps) for steps in ([0, 1, 0, 1, 1, 0, 0], [0, 1, 1, 1, 2, 0, 0])
    )
    assert_same_figures(fs.score(wide(truth), wide(release), **KEYS).summary, oracle.summary(truth, release))


@pytest.mark.parametrize("level", [0, 7, 0.1, 1e9 + 0.1])
def test_a_constant_truth_has_no_fit(level):
    result = fs.score(wide(series([level] * 7)), wide(series(range(7))), **KEYS)
    want = {"series": 1, "undefined": 1, "r2_mean": None, "shifted_r2_mean": None, "correlation_mean": None}
    assert_same_figures(result.summary, {"trend": {"by_map": want, "by_category": want}, "combined_score": None})


@pytest.mark.parametrize("level", [0, 7, 0.1])
def test_a_constant_release_lacks_only_a_correlation(level):
    truth, release = series(range(7)), series([level] * 7)
    summary = fs.score(wide(truth), wide(release), **KEYS).summary
    assert summary["trend"]["by_map"]["correlation_mean"] is None
    assert_same_figures(summary, oracle.summary(truth, release))
