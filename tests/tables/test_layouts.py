"""Wide, long and record tables give the same numbers."""

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LAYOUTS, LONG, RELEASE, TRUTH, assert_same, long, records, save, shuffled


@pytest.mark.parametrize("release", LAYOUTS)
@pytest.mark.parametrize("truth", LAYOUTS)
def test_layouts_mix_freely(truth, release):
    options = KEYS if truth == release == "wide" else LONG
    assert_same(fs.score(shuffled(LAYOUTS[truth](TRUTH)), shuffled(LAYOUTS[release](RELEASE), 1), **options))


def test_columns_are_matched_by_name():
    assert_same(fs.score(TRUTH, RELEASE.select(reversed(RELEASE.columns)), **KEYS))


def test_the_count_column_can_have_any_name():
    assert_same(fs.score(records(TRUTH), long(RELEASE).rename({"count": "n"}), **LONG, count="n"))


def test_records_ignore_their_other_columns():
    incidents = records(TRUTH).with_row_index("id").with_columns(note=pl.lit("seen"))
    assert_same(fs.score(incidents, RELEASE, **LONG))


def test_composite_categories_keep_their_parts_apart():
    parts = {"theft": ("a", "b c"), "fraud": ("a b", "c"), "arson": ("a", None)}
    table = pl.DataFrame([(kind, *pair) for kind, pair in parts.items()], ["kind", "sex", "age"], orient="row")
    truth, release = (frame.join(table, on="kind").drop("kind") for frame in (records(TRUTH), long(RELEASE)))
    result = fs.score(truth, release, **KEYS, category="sex,age")
    assert_same(result)
    totals = {(sex, age): n for sex, age, n in result.by_category.select("sex", "age", "truth_total").collect().rows()}
    assert totals == {pair: TRUTH[kind].sum() for kind, pair in parts.items()}


def test_numbered_categories_meet_a_header():
    codes = {"theft": "1", "fraud": "2", "arson": "30"}
    truth = records(TRUTH).with_columns(pl.col("kind").replace_strict(codes).cast(pl.Float64))
    assert_same(fs.score(truth, RELEASE.rename(codes), **LONG))


def test_ignore_needs_the_column_on_one_side_only():
    assert_same(fs.score(TRUTH.with_columns(population=5000), RELEASE, **KEYS, ignore="population"))


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_sum_duplicates_rolls_finer_rows_up_before_clipping(layout):
    counts = pl.exclude("area", "month")
    release = pl.concat(LAYOUTS[layout](RELEASE.with_columns(part)) for part in (counts + 5, counts * 0 - 5))
    options = KEYS if layout == "wide" else LONG
    assert_same(fs.score(TRUTH, release, **options, sum_duplicates=True))


@pytest.mark.parametrize("separator", ",\t")
def test_files_without_a_header_lose_no_line(tmp_path, separator):
    truth = save(tmp_path / "truth.txt", TRUTH.write_csv(include_header=False, separator=separator))
    release = save(tmp_path / "release.txt", long(RELEASE).write_csv(include_header=False, separator=separator))
    assert_same(fs.score(truth, release, **LONG, truth_columns=TRUTH.columns, release_columns="area,month,kind,count"))


def test_many_categories_are_never_pivoted():
    cells = pl.select(kind=pl.int_range(200_000)).with_columns(area=pl.col("kind") // 4, count=3)  # 80 GB if dense.
    summary = fs.score(cells, shuffled(cells), map_keys="area", category="kind").summary
    assert (summary["rows"], summary["categories"], summary["score"]) == (50_000, 200_000, 1)
    assert summary["confusion"] == {"tp": 200_000, "fp": 0, "fn": 0, "tn": 50_000 * 200_000 - 200_000}
