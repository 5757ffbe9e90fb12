"""What is scored, but deserves a word."""

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, SECRET, TRUTH, assert_same, assert_says, long, save, warned


def test_clean_tables_get_none():
    assert warned(fs.score(TRUTH, long(RELEASE), **LONG)) == ""


def test_a_text_column_is_skipped():
    result = fs.score(TRUTH.with_columns(name=pl.lit("Old Town")), RELEASE, **KEYS)
    assert_same(result)
    assert_says(warned(result), "truth", "'name'", "skipped")


@pytest.mark.parametrize("name", ["Total", "everything"])
def test_a_column_of_row_totals(name):
    total = pl.sum_horizontal("theft", "fraud", "arson").alias(name)
    truth, release = TRUTH.with_columns(total), RELEASE.with_columns(total)
    assert_says(warned(fs.score(truth, release, **KEYS)), name, "row total", "--ignore")


def test_a_line_of_totals():
    truth, release = (table.vstack(table.head(1).with_columns(area=pl.lit("TOTAL"))) for table in (TRUTH, RELEASE))
    assert_says(warned(fs.score(truth, release, **KEYS)), "truth", "release", "'area'", "sum of other rows")


@pytest.mark.parametrize("side", ["truth", "release"])
def test_rows_on_one_side(side):
    tables = {"truth": TRUTH.head(4), "release": TRUTH.head(4)} | {side: TRUTH.with_columns(theft=int(SECRET))}
    result = fs.score(*tables.values(), **KEYS)
    assert result.summary["coverage"][f"{side}_only_rows"] == 2
    assert_says(warned(result), "2 rows", side)
    assert SECRET not in warned(result)


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_categories_on_one_side(layout):
    release = RELEASE.rename({"arson": "fire"})
    result = fs.score(TRUTH, release, **KEYS) if layout == "wide" else fs.score(TRUTH, long(release), **LONG)
    assert result.summary["categories"] == 4
    assert_says(warned(result), "arson", "fire")


@pytest.mark.parametrize("mark", ["", "NA", "N/A", "NaN", "null"])
def test_missing_cells_are_zeros(tmp_path, mark):
    text = RELEASE.with_columns(pl.exclude("area").replace(0, None)).write_csv(null_value=mark)
    result = fs.score(TRUTH, save(tmp_path / "release.csv", text), **KEYS)
    assert (result.score, result.summary["coverage"]["missing_cells"]) == (fs.score(TRUTH, RELEASE, **KEYS).score, 3)
    assert len(result.summary["warnings"]) == 1


def test_negative_cells_of_a_release_are_zeros():
    result = fs.score(TRUTH, RELEASE.with_columns(pl.exclude("area").replace(0, -4)), **KEYS)
    assert (result.score, result.summary["coverage"]["clipped_cells"]) == (fs.score(TRUTH, RELEASE, **KEYS).score, 3)
    assert_says(warned(result), "negative")
