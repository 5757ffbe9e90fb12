"""Ranges, 32-bit floats, row numbers, and columns that a file stores in an unusual way."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastscore as fs
from fastscore.tables.columns.amounts import as_floats
from fastscore.tables.columns.cuts import Cut, range_of
from tests.helpers import KEYS
from tests.tables.support import RELEASE, TRUTH, assert_same, grid, refusal, save, shuffled

BELOW_5, ABOVE_5 = math.nextafter(5, 0), math.nextafter(5, 9)


@pytest.mark.parametrize(
    ("texts", "ends"),
    [
        (["5+", "5 +", "5 and over", "5 years and older", "5 or more", ">=5", "≥ 5", "Age 5 plus"], (5, math.inf)),
        (["over 5", ">5"], (ABOVE_5, math.inf)),
        (["Under 5 years", "<5", "less than 5"], (-math.inf, BELOW_5)),
        (["5 and under", "<=5"], (-math.inf, 5)),
        (["0-5", "0 to 5 years", "0–5", "[0, 5]"], (0, 5)),
        (["0 to under 5", "[0,5)"], (0, BELOW_5)),
        (["$100,000 or more"], (100_000, math.inf)),
        (["unknown", "5", "9-5", "N", "5++"], None),
    ],
)
def test_the_numbers_that_a_range_stands_for(texts, ends):
    assert [range_of(text) for text in texts] == [ends] * len(texts)


def test_each_label_of_a_cut_is_a_range_within_its_own_band():
    cut = Cut((-2.5, -1e-7, 0.0, 18.0, 1e22))
    bands_of_ends = [cut.bands_of(np.array(range_of(label))).tolist() for label in cut.levels]
    assert bands_of_ends == [[band, band] for band in range(6)]


def test_a_32_bit_float_is_the_decimal_that_it_prints_as():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=5000) * 10.0 ** rng.integers(-12, 15, 5000), np.arange(5000) / 100, np.inf, np.nan]
    narrow = values.astype(np.float32)
    np.testing.assert_array_equal(as_floats(pl.Series(narrow)), [float(str(value)) for value in narrow])


@pytest.mark.parametrize("order", [lambda frame: frame, shuffled], ids=["in order", "shuffled"])
def test_row_numbers_are_told_from_counts_by_all_their_lines(order):
    table = grid(700, 3, 0).with_columns(pl.col("kind 0") + 1, line=pl.int_range(1, 2101))

    def categories(frame):
        return fs.score(order(frame), order(frame), **KEYS).summary["categories"]

    assert categories(table) == 4
    assert categories(table.with_columns(pl.col("line").replace(2000, 2001))) == 5
    assert categories(table.with_columns(pl.col("line").replace({1500: 1501, 1700: 1699}))) == 5


def test_parts_in_different_zones(tmp_path):
    hours = [dt.datetime(2021, 3, 14, hour, tzinfo=dt.UTC) for hour in (3, 23)]
    truth, release = (table.with_columns(month=pl.Series(hours * 3)) for table in (TRUTH, RELEASE))
    for number, zone in enumerate(["UTC", "America/New_York", "Asia/Kolkata"]):
        part = truth.slice(2 * number, 2).with_columns(pl.col("month").dt.convert_time_zone(zone))
        part.write_parquet(tmp_path / f"{number}.parquet")
    assert_same(fs.score(tmp_path, release, **KEYS))
    assert fs.marginals(tmp_path, truth).summary["new_record_share"] == 0
    assert fs.tabulate(tmp_path, truth, level="area", table="month").score == 1
    by_lookup = fs.tabulate(*[truth.select("area", "month")] * 2, level="theft", lookup=tmp_path)
    assert by_lookup.summary["tables"]["theft"]["total"]["areas"] == 6


@pytest.mark.parametrize("form", ["file", "parts", "feather", "arrow"])
def test_a_named_range_index_is_a_key(form, tmp_path):
    counts = np.random.default_rng(0).integers(0, 50, (2, 3000, 2))
    truth, release = (pd.DataFrame(side, pd.RangeIndex(100, 6100, 2, name="area"), ["a", "b"]) for side in counts)
    stored = tmp_path / "truth"
    if form == "file":
        truth.to_parquet(stored, row_group_size=700)
    elif form == "parts":
        stored.mkdir()
        for start in range(0, 3000, 1000):
            truth[start : start + 1000].to_parquet(stored / f"{start}.parquet")
    elif form == "feather":
        truth.to_feather(stored, chunksize=700)
    else:
        stored = pa.Table.from_pandas(truth)
    expected = fs.score(truth.reset_index(), release.reset_index(), map_keys="area")
    assert_same(fs.score(stored, release.reset_index()[::-1], map_keys="area", memory="1MB"), expected)


@pytest.mark.parametrize(
    "text",
    [
        TRUTH.to_pandas().to_string(index=False),
        "Counts\n\n" + TRUTH.to_pandas().to_string(index=False),
        "\n".join(f"{area:05}{month:02}{area * month:09}" for area in range(4) for month in (1, 2)),
    ],
    ids=["aligned", "with a title", "packed digits"],
)
def test_fixed_width_text(text, tmp_path):
    assert "fixed-width" in refusal(save(tmp_path / "t.txt", text), RELEASE)


def test_one_column_of_names_with_spaces_is_no_fixed_width_text(tmp_path):
    path = save(tmp_path / "t.csv", "home town\nNew York\nSt Paul\nLos Angeles\nNew York\n")
    assert fs.marginals(path, path).summary["columns"] == {"home town": "categorical"}


def test_a_path_selects_a_date_and_not_its_mirror_image(tmp_path):
    for name, table in {"02-06-2023": TRUTH, "06-02-2023": RELEASE}.items():
        save(tmp_path / f"{name}.csv", table.write_csv())
    assert_same(fs.score(tmp_path / "{day}.csv", RELEASE, **KEYS, where="day=2023-06-02", date_format="%d-%m-%Y"))


def cells_of(table, **options):
    return sorted(fs.tabulate(table, table, table="x", **options).by_cell.filter(table="x").collect()["cell"].unique())


def test_a_range_has_the_decimal_mark_of_its_column(tmp_path):
    table = save(tmp_path / "truth.csv", "x;y\n2.500,5;a\n2.000-2.999;a\n5.000+;a\n")
    assert cells_of(table, cut="x=1000,3000") == ["1000 to under 3000", "3000 or more"]


def test_a_range_whose_mark_is_in_doubt_is_refused(tmp_path):
    with pytest.raises(fs.InputError, match="line 3, column 'x': the range is ambiguous"):
        cells_of(save(tmp_path / "truth.csv", "x;y\n25;a\n2.000-2.999;a\n"), cut="x=1000")


def test_a_cut_of_prefixes_that_have_a_point():
    def cells(codes):
        table = pl.DataFrame({"x": codes})
        result = fs.tabulate(table, table, table="x:7", cut="x:7=3")
        return sorted(result.by_cell.filter(table="x:7").collect()["cell"].unique())

    assert cells(["1.5-2.5 kg", "5.5-6.5 kg"]) == ["3 or more", "under 3"]
    with pytest.raises(fs.InputError, match="cut= cannot place it"):
        cells(["E11.9", "E10.1"])


def test_codes_that_differ_in_their_number_of_zeros():
    assert cells_of(pl.DataFrame({"x": ["250.0", "250.00", "401.9"]})) == ["250", "250.00", "401.9"]


def test_codes_in_a_later_file_than_one_of_whole_numbers(tmp_path):
    for name, values in (("a", [1, 2]), ("b", ["1.1", "1.10"])):
        pl.DataFrame({"x": values}).write_parquet(tmp_path / f"{name}.parquet")
    assert cells_of(tmp_path) == ["1", "1.1", "1.10", "2"]


def test_one_column_with_a_space_in_each_line_is_no_fixed_width_text(tmp_path):
    table = save(tmp_path / "truth.csv", "date time\n" + "2020-01-01 10:00\n2020-01-02 11:00\n" * 20)
    assert fs.marginals(table, table).summary["truth_records"] == 40
