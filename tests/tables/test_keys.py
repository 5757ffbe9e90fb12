"""Keys keep their meaning, whatever the format."""

from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

import fastscore as fs


def table(keys):
    return pl.DataFrame({"area": keys, "theft": range(1, len(keys) + 1)})


def stored(result):
    """The keys in the order of the truth, once every row has met its partner."""
    rows = result.rows.sort("truth_total").collect()
    assert rows["truth_total"].to_list() == rows["release_total"].to_list() == list(range(1, rows.height + 1))
    return rows["area"].to_list()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["01001", "1001"], None),
        (["NA", "null", "NaN", "N/A", None], None),
        (["123456789012345678901234567890123456789012", "123456789012345678901234567890123456789013"], None),
        (["0.12345678901234567890", "0.12345678901234567891"], ["0.1234567890123456789", "0.12345678901234567891"]),
        (["9007199254740992", "9007199254740993"], [2**53, 2**53 + 1]),
        (["12E3", "12000"], None),
        (["north", "North"], None),
        (["#7", "7"], None),
        (["1", "2.5"], [1, 2.5]),
        (["2019-01-05", "2019-02-01"], [date(2019, 1, 5), date(2019, 2, 1)]),
    ],
)
def test_keys_stay_apart_and_are_stored_by_meaning(tmp_path, suffix, keys, expected):
    getattr(table(keys), f"write_{suffix}")(path := tmp_path / f"truth.{suffix}")
    assert stored(fs.score(path, table(keys).reverse(), map_keys="area")) == (expected or keys)


@pytest.mark.parametrize(
    ("truth", "release"),
    [
        ([1, 2], [1.0, 2.0]),
        ([1, 2], ["1.0", " 2 "]),
        ([10**7, 10**5], ["1.0E7", "1e+05"]),
        (["1", "x"], ["1.0", "x"]),
        ([10**16, 2], [1e16, 2.0]),
        ([1e-7, 2.0], ["0.0000001", "2"]),
        (pl.Series([0.1, 0.3], dtype=pl.Float32), [0.1, 0.3]),
        (pl.Series([2**64 - 1, 1], dtype=pl.UInt64), [str(2**64 - 1), "1"]),
        (pl.Series([1, 2], dtype=pl.Int8), [Decimal("1.00"), Decimal("2.00")]),
        (pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), pl.Series(["a", "b"], dtype=pl.Categorical)),
        ([True, False], ["TRUE", "False"]),
        ([date(2019, 1, 5), date(2019, 2, 1)], [datetime(2019, 1, 5), datetime(2019, 2, 1)]),
        ([date(2019, 1, 5), date(2019, 2, 1)], ["5 Jan 2019", "2019-02-01"]),
        ([None, "a"], [" ", "a"]),
        ([None, 0], [float("nan"), -0.0]),
        ([None, 0], [None, 0]),
    ],
)
def test_keys_meet_across_types(truth, release):
    assert len(stored(fs.score(table(truth), table(release).reverse(), map_keys="area"))) == 2


def test_a_blank_category_is_one_of_its_own():
    truth = pl.DataFrame({"area": "a", "kind": [None, "NA", "x"], "count": [1, 2, 3]})
    result = fs.score(truth, truth.with_columns(pl.col("kind").fill_null("")), map_keys="area", category="kind")
    totals = result.by_category.select("category", "truth_total", "release_total").collect().rows()
    assert set(totals) == {(None, 1, 1), ("NA", 2, 2), ("x", 3, 3)}


def test_parts_of_a_key_do_not_run_together():
    truth = pl.DataFrame({"state": ["1", "11", None, "1"], "county": ["11", "1", "1", None], "theft": [1, 2, 3, 4]})
    result = fs.score(truth, truth.reverse(), map_keys="state,county")
    assert (result.by_map.collect().height, result.score) == (4, 1)


@pytest.mark.parametrize(("marks", "rows"), [("ABCDE", 2 + 5), ("ABCDEF", 4 + 6)])
def test_decimal_commas_meet_points_beside_at_most_five_marks(marks, rows):
    truth, release = table(["0,5", "1,5", *marks]), table(["0.5", "1.5", *marks])
    assert fs.score(truth, release, map_keys="area").summary["rows"] == rows
