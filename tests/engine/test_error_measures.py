"""The error measures, in every layout, against the oracle."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, assert_same_table, keyed, noisy_pair, wide
from tests.strategies import releases, truths


def long(table):
    return wide(table, pl.Float64).unpivot(index=["area", "month"], variable_name="kind", value_name="count")


def assert_same_errors(got, want):
    median = want.pop("median_relative_error")
    assert_same_figures(got, want)
    assert got["median_relative_error"] == (None if median is None else pytest.approx(median, rel=0.01))


@given(
    truth=truths,
    release=releases,
    as_long=st.booleans(),
    drop_above=st.sampled_from([0, 5]),
    zero_truth=st.sampled_from(["symmetric", "skip", "one"]),
    drop_top=st.integers(1, 9),
)
def test_errors_and_size_classes(truth, release, as_long, drop_above, zero_truth, drop_top):
    settings = {
        "errors": True,
        "drop_above": drop_above,
        "size_classes": [0, 5, 50],
        "zero_truth": zero_truth,
        "drop_top": drop_top,
    }
    tables = (long(truth), wide(release, pl.Int32)) if as_long else (wide(truth, pl.Int64), wide(release, pl.Int32))
    result = fs.score(*tables, **KEYS, **settings, category="kind" if as_long else None)
    assert_same_errors(result.summary["errors"], oracle.summary(truth, release, **settings)["errors"])
    tables = oracle.tables(truth, release, **settings)
    for table, key in (("by_size", "size_from"), ("by_map", "area"), ("by_time", "month")):
        assert_same_table(keyed(getattr(result, table), key), tables[table])


@pytest.mark.parametrize("shape", [wide, long])
@pytest.mark.slow
def test_groups_merge_across_small_batches(shape):
    truth, first = noisy_pair(areas=150)
    second = {key: {name: count + 0.5 for name, count in cells.items()} for key, cells in first.items()}
    parts = [wide(table, pl.Float64) if shape is wide else long(table) for table in (first, second)]
    release = pl.concat(part.with_columns(epsilon=epsilon) for epsilon, part in enumerate(parts))
    options = {"category": "kind" if shape is long else None, "by": "epsilon", "errors": True, "memory": "1MB"}
    result = fs.score(shape(truth), release.sample(fraction=1, shuffle=True, seed=0), **KEYS, **options)
    want = oracle.grouped_summary(truth, {0: first, 1: second}, by="epsilon", errors=True)
    for got, expected in zip([result.summary, *result.summary["groups"]], [want, *want["groups"]], strict=True):
        assert_same_errors(got["errors"], expected["errors"])
    assert result.by_size.group_by("epsilon").agg(pl.sum("rows")).collect()["rows"].to_list() == [900, 900]


def test_an_error_of_exactly_five_percent_is_not_over_it():
    truth = pl.DataFrame({"area": ["x"], "a": [20], "b": [140], "c": [100], "d": [0]})
    release = pl.DataFrame({"area": ["x"], "a": [21], "b": [133], "c": [110], "d": [-1]})
    cells = fs.score(truth, release, map_keys="area", errors=True).summary["errors"]["cells"]
    assert (cells["over_5_percent"], cells["over_10_percent"]) == (0.5, 0.25)
    assert cells["malpe"] == pytest.approx((5 - 5 + 10 - 200) / 4)


def test_they_are_off_by_default():
    result = fs.score(*map(wide, noisy_pair()), **KEYS)
    assert result.summary["errors"] is None
    with pytest.raises(fs.InputError, match="errors=True"):
        _ = result.by_size
