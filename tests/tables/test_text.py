"""Text as people save it gives the clean file's result."""

import unicodedata
from datetime import date

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, TRUTH, assert_same, assert_says, grid, long, refusal, save

CLEAN = TRUTH.write_csv()
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": f"Crime, by area; 2019\nExported,today,,,\n\n{CLEAN}",
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": f"# area, month and counts\n{HEADER}\n# checked\n{BODY}# end, at last\n",
    "header as a comment": f"# {CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "files joined end to end": TRUTH.head(2).write_csv() + TRUTH.tail(4).write_csv(),
    "files with a BOM joined end to end": f"\ufeff{TRUTH.head(2).write_csv()}\ufeff{TRUTH.tail(4).write_csv()}",
    "pandas index": TRUTH.to_pandas().to_csv(),
    "pandas index, twice": TRUTH.with_row_index("Unnamed: 0").to_pandas().to_csv(),
    "case in the header": f"{HEADER.upper()}\n{BODY}",
    "padding": CLEAN.replace(",", " , "),
    "no-break padding": CLEAN.replace(",", "\u00a0,"),
    "all quoted": TRUTH.write_csv(quote_style="always"),
    "whole numbers with a point": TRUTH.cast({pl.Int64: pl.Float64}).write_csv(),
    "exponents": TRUTH.to_pandas().astype({"month": float, "theft": float}).to_csv(float_format="%e", index=False),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("2500", '"2,500"'),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200").replace("2500", "2 500"),
    "thousands points": CLEAN.replace(",", ";").replace("1200", "1.200").replace("2500", "2.500,0"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_to_save_a_table(tmp_path, way):
    result = fs.score(save(tmp_path / "truth.csv", SAVED[way]), RELEASE, **KEYS)
    assert_same(result)
    assert result.summary["warnings"] == []


@pytest.mark.parametrize("separator", ";\t,")
def test_decimal_commas(tmp_path, separator):
    release = RELEASE.with_columns(pl.exclude("area", "month") + 0.25)
    path = save(tmp_path / "release.csv", release.write_csv(separator=separator, decimal_comma=True))
    assert_same(fs.score(TRUTH, path, **KEYS), fs.score(TRUTH, release, **KEYS))


@pytest.mark.parametrize(("separator", "written"), [(",", "2.5"), (";", "2,5"), ("\t", "2.5")])
def test_a_fraction_long_after_the_first_rows(tmp_path, separator, written):
    truth = grid(600, 4, 0)
    text = truth.write_csv(separator=separator) + separator.join(["600", "0", written, "0", "0", "0"])
    rows = fs.score(truth, save(tmp_path / "release.csv", text), **KEYS).rows.collect()
    assert rows.filter(area=600)["release_total"].to_list() == [2.5]


def test_an_ambiguous_mark_needs_the_flag(tmp_path):
    path = save(tmp_path / "truth.csv", CLEAN.replace(",", ";").replace("1200", "1.200"))
    assert_says(refusal(path, RELEASE), "line 2", "'theft'", "ambiguous", "--decimal")
    assert_same(fs.score(path, RELEASE, **KEYS, decimal=","))


def test_a_comma_before_three_digits_is_no_decimal_mark_in_a_csv(tmp_path):
    path = save(tmp_path / "truth.csv", CLEAN.replace("1200", '"1,200"').replace("2500", '"2,50"'))
    assert_says(refusal(path, RELEASE), "line 2", "'theft'", "--decimal")


def test_flags_settle_a_rare_separator_and_encoding(tmp_path):
    truth, release = (frame.with_columns(pl.col("area").replace("Zürich", "Москва")) for frame in (TRUTH, RELEASE))
    path = save(tmp_path / "truth.csv", truth.write_csv(separator="~"), "cp1251")
    assert_says(refusal(path, release), "--separator")
    assert_same(fs.score(path, release, **KEYS, separator="~", encoding="cp1251"))


def replaced(names, old, new):
    """Rename a column by hand, since Polars would take some names for patterns."""
    return [new if name == old else name for name in names]


@pytest.mark.parametrize("name", ["score", "^a.*$", "*", "count", "a,b", 'say "hi"', "two\nlines", "map0", "n0", "#1"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
@pytest.mark.slow
def test_any_column_name(tmp_path, name, suffix):
    for column, options in (("theft", KEYS), ("area", KEYS | {"map_keys": [name]})):
        truth, release = TRUTH.clone(), RELEASE.clone()
        truth.columns = release.columns = replaced(TRUTH.columns, column, name)
        getattr(truth, f"write_{suffix}")(tmp_path / f"truth.{suffix}")
        assert_same(fs.score(tmp_path / f"truth.{suffix}", release, **options))


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_pattern_can_name_any_part_of_a_long_table_in_several_files(tmp_path, name):
    for role, column in {"map_keys": "area", "time_keys": "month", "category": "kind", "count": "count"}.items():
        truth, release = long(TRUTH), long(RELEASE).cast(pl.String)
        truth.columns = release.columns = replaced(truth.columns, column, name)
        for number, part in enumerate(truth.iter_slices(9)):
            save(tmp_path / role / f"part={number}" / "counts.csv", part.write_csv())
        assert_same(fs.score(tmp_path / role, release, **LONG | {role: [name]}))


def test_quotes_in_a_tsv_count_only_round_a_whole_field(tmp_path):
    labels = {"theft": '"Weird Al', "fraud": '12" single', "arson": '"Heroes" (song)'}
    text = long(TRUTH.rename(labels)).write_csv(separator="\t", quote_style="never").replace("north", '"north"')
    assert_same(fs.score(save(tmp_path / "truth.tsv", text), RELEASE.rename(labels), **LONG))


def test_a_very_long_last_field_without_a_newline(tmp_path):
    text = TRUTH.with_columns(remark=pl.lit("none")).write_csv().rstrip() + "x" * 200_000
    assert_same(fs.score(save(tmp_path / "truth.csv", text), RELEASE, **KEYS, ignore="remark"))


def test_quoted_line_breaks_across_blocks(tmp_path):
    truth, release = (grid(500, 4, seed).with_columns(area=pl.format('a\n"{}",\nb', "area")) for seed in (0, 1))
    path = save(tmp_path / "truth.csv", truth.write_csv())
    assert_same(fs.score(path, release, **KEYS, memory="1MB"), fs.score(truth, release, **KEYS))


def dated(frame, second=date(2019, 2, 14)):
    return frame.with_columns(pl.col("month").replace_strict({1: date(2019, 1, 5), 2: second}))


@pytest.mark.parametrize(
    "spelling",
    [
        "%F",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%-m/%-d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %-d, %Y",
        "%d-%b-%y",
        "%Y%m%d",
        "%FT00:00:00",
    ],
)
def test_a_date_meets_its_spelling(tmp_path, spelling):
    path = save(tmp_path / "truth.csv", dated(TRUTH).write_csv(date_format=spelling, separator=";"))
    result = fs.score(path, dated(RELEASE), **KEYS)
    assert_same(result)
    assert set(result.rows.collect()["month"]) == set(dated(TRUTH)["month"])


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_ambiguous_dates_need_the_flag(tmp_path, spelling):
    truth, release = (dated(frame, date(2019, 2, 1)) for frame in (TRUTH, RELEASE))
    path = save(tmp_path / "truth.csv", truth.write_csv(date_format=spelling))
    assert_says(refusal(path, release), "'month'", "ambiguous", "--date-format")
    assert_same(fs.score(path, release, **KEYS, date_format=spelling))


def test_one_late_date_settles_the_order(tmp_path):
    days = [date(2019, 2, 1)] * 1500 + [date(2019, 2, 13)]
    truth = pl.DataFrame({"area": range(len(days)), "month": days, "theft": 5})
    result = fs.score(save(tmp_path / "truth.csv", truth.write_csv(date_format="%m/%d/%Y")), truth, **KEYS)
    assert (result.summary["rows"], result.score) == (len(days), 1)
