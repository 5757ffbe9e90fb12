"""Rows on which floating point would decide wrongly."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.rows import assert_rows_match_the_oracle, by_arrays, by_expression, by_tables

HUGE = 2**53


@pytest.fixture(params=[by_arrays, by_tables, by_expression])
def check(request):
    def against_the_oracle(truth, release, dtype="int64", **settings):
        truth, release = np.array(truth, dtype), np.array(release, dtype)
        got = request.param(truth, release, **settings)
        assert_rows_match_the_oracle(got, truth, release, **settings)
        return got

    return against_the_oracle


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
@pytest.mark.parametrize("percent", [5, 7, 14, 28, 29, 35])
def test_a_share_equal_to_the_threshold_is_kept(check, percent, dtype):
    release = [
        [(percent + step) * scale, (100 - percent - step) * scale] for scale in (1, 3, 10**6) for step in (0, -1)
    ]
    rows = check([[0, row[1]] for row in release], release, dtype, threshold=percent / 100, bias_penalty=0)
    assert [row["score"] < 1 for row in rows] == [True, False] * 3


@pytest.mark.parametrize(("threshold", "kept"), [(1 / 3, True), (0.33333333333333337, False)])
def test_a_threshold_is_the_decimal_that_was_typed(check, threshold, kept):
    (row,) = check([[0, 2]], [[1, 2]], threshold=threshold)
    assert (row["score"] < 1) == kept


@pytest.mark.parametrize("scale", [2**20, 2**27, 2**40, HUGE // 100])
def test_one_short_of_the_threshold_is_dropped_at_any_size(check, scale):
    release = [[7 * scale + step, 93 * scale - step] for step in (-1, 0, 1)]
    rows = check([[0, 100 * scale]] * 3, release, threshold=0.07)
    assert [row["score"] < 1 for row in rows] == [False, True, True]


def test_the_maximum_is_always_in_the_top_bin(check):
    rows = check([[1, 0]] * 200, [[top, 0] for top in range(1, 201)])
    assert {row["score"] for row in rows} == {1}


@pytest.mark.parametrize("scale", [1, 7, 49, 10**8 + 7, HUGE // 17])
def test_a_count_on_a_bins_edge_is_in_the_higher_bin(check, scale):
    truth = [[9, edge] for edge in range(1, 9)] * 2
    release = [[9 * scale, edge * scale - short] for short in (0, 1) for edge in range(1, 9)]
    rows = check(truth, release, threshold=0, bias_penalty=0, rank_penalty=1)
    assert [row["score"] for row in rows] == pytest.approx([1] * 8 + [0] * 8, abs=1e-7)


@pytest.mark.parametrize("base", [1000, 2**31, HUGE // 3 - 501])
def test_bias_is_strictly_above_its_threshold(check, base):
    rows = check([[base] * 3] * 4, [[base, base, base + gap] for gap in (500, -500, 501, -501)], bins=1, bias_penalty=1)
    assert [row["score"] == 0 for row in rows] == [False, False, True, True]


def test_proportional_rows_are_no_distance_apart(check):
    truth = [[a, b] for a in range(1, 8) for b in range(1, 8)]
    rows = check(truth, [[3 * a, 3 * b] for a, b in truth])
    assert min(row["score"] for row in rows) > 1 - 1e-7


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_equal_rows_score_exactly_one(check, dtype):
    matrix = np.random.default_rng(0).random((40, 9)) * 1000
    assert {row["score"] for row in check(matrix, matrix, dtype)} == {1}


def test_tiny_distances_keep_their_precision(check):
    truth = [[10**power, 2 * 10**power] for power in range(1, 15)]
    rows = check(truth, [[a + 1, b] for a, b in truth], bins=1)
    assert all(row["score"] <= 1 for row in rows)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_narrow_integers_do_not_overflow(check, dtype):
    top = np.iinfo(dtype).max
    rows = check([[top] * 9, [1] * 9, [top] * 9], [[top] * 9, [top] * 9, [1] * 9], dtype)
    assert [row["score"] for row in rows] == pytest.approx([1, 0.75, 0.75], abs=1e-7)


def test_fractions_within_rounding_of_an_edge_are_on_it(check):
    (kept,) = check([[0, 0.93]], [[0.07, 0.93]], "float64", threshold=0.07)
    (binned,) = check([[9, 3]], [[0.9, 0.3]], "float64")
    (unbiased,) = check([[0.1, 0.2]], [[0.2, 0.4]], "float64", bias_threshold=0.3)
    assert kept["score"] < 1
    assert [binned["score"], unbiased["score"]] == pytest.approx([1, 1], abs=1e-7)


def test_fractions_clear_of_an_edge_are_not_on_it(check):
    (row,) = check([[0, 0.93]], [[0.07 - 1e-10, 0.93]], "float64", threshold=0.07)
    assert row["score"] == 1


@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1e15])
def test_extreme_magnitudes_give_no_nan(check, scale):
    (row,) = check([[5 * scale, 2 * scale, 0]], [[5 * scale, 2.1 * scale, 0]], "float64")
    assert 0 < row["score"] < 1


@pytest.mark.parametrize("scorer", [by_arrays, by_tables, by_expression])
@pytest.mark.parametrize("row", [[HUGE // 2, HUGE // 2], [HUGE + 1, 0], [2**63 - 1, 2**63 - 1], [1e308, 1e308]])
def test_a_total_too_large_to_be_exact_is_refused(scorer, row):
    with pytest.raises(fs.InputError, match=r"2\^53"):
        scorer(np.array([[1, 1]]), np.array([row]))


@pytest.mark.parametrize("parts", [[0.1, 0.2, -0.3], [-0.3, 0.1, 0.2], [0.3, -0.1, -0.2]])
def test_fractions_that_cancel_sum_to_zero_in_any_order(parts):
    truth, release = pl.DataFrame({"area": "x", "a": [0], "b": 0}), pl.DataFrame({"area": "x", "a": parts, "b": 0})
    summary = fs.score(truth, release, map_keys="area", sum_duplicates=True).summary
    assert (summary["score"], summary["confusion"]["tn"], summary["coverage"]["clipped_cells"]) == (1, 2, 0)


def test_a_constant_made_of_many_fractions_has_no_fit():
    many = pl.DataFrame({"area": range(100_000), "month": 1, "kind": "a", "count": 0.1})
    table = pl.concat([many, many.head(1).with_columns(month=pl.col("month") + 1, count=10_000.0)])
    trend = fs.score(table, table, map_keys="area", time_keys="month", category="kind").summary["trend"]
    assert trend["by_category"]["undefined"] == 1
