"""Tables as people really have them give the clean table's figures, or a warning or an error that names the cause."""

import datetime as dt

import numpy as np
import openpyxl
import polars as pl
import pytest

import fastscore as fs
from fastscore.guards import totals as total_guards
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import LONG, assert_same, assert_says, long, refusal, save, shuffled, warned

KINDS = ["theft", "fire", "noise", "flood"]


def pair(areas=4, months=3, seed=0):
    rng = np.random.default_rng(seed)
    keys = {
        "area": [f"Area {area}" for area in range(areas) for _ in range(months)],
        "month": [*range(1, months + 1)] * areas,
    }
    truth = pl.DataFrame(keys | {kind: rng.integers(30, 400, areas * months) for kind in KINDS})
    return truth, truth.with_columns(pl.col(kind) + rng.integers(-20, 20, truth.height) for kind in KINDS)


TRUTH, RELEASE = pair()
CSV = RELEASE.write_csv()


def codes(result):
    return result.summary["warning_codes"]


def assert_clean(result, *expected_codes):
    assert_same(result, fs.score(TRUTH, RELEASE, **KEYS))
    assert codes(result) == list(expected_codes)


def both(change, tables=(TRUTH, RELEASE)):
    return [change(table) for table in tables]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("size", [(3, 1), (4, 3), (400, 4)])
def test_clean_tables_stay_quiet(seed, size):
    truth, release = pair(*size, seed)
    assert codes(fs.score(truth, release, **KEYS, strict=True)) == []
    assert codes(fs.score(long(truth), shuffled(long(release)), **LONG, sum_duplicates=True)) == []


def test_strict_refuses_and_allow_excuses(tmp_path, cli):
    paths = save(tmp_path / "t.csv", TRUTH.write_csv()), save(tmp_path / "r.csv", RELEASE[1:].write_csv())
    run = cli("score", *paths, *KEY_FLAGS, "--strict", "--out", tmp_path / "out")
    assert run.returncode == 2
    assert "--allow truth-only-rows" in run.stderr
    assert not (tmp_path / "out").exists()
    run = cli("score", *paths, *KEY_FLAGS, "--strict", "--allow", "truth-only-rows")
    assert run.returncode == 0
    assert "[truth-only-rows]" in run.stderr
    assert_says(refusal(TRUTH, RELEASE, allow="totals"), "Did you mean 'total'")


@pytest.mark.parametrize("name", ["X", "no", "V1"])
@pytest.mark.parametrize("order", [lambda frame: frame, shuffled], ids=["in order", "shuffled"])
def test_row_numbers_are_no_category(name, order):
    truth, release = both(lambda table: table.with_row_index(name, 1))
    assert_clean(fs.score(truth, order(release), **KEYS), "row-numbers", "row-numbers")


def test_counts_that_rise_by_one_on_one_side_are_counts():
    truth, release = TRUTH.with_row_index("rare"), RELEASE.with_columns(rare=pl.int_range(12) // 2)
    assert fs.score(truth, release, **KEYS).summary["categories"] == 5


@pytest.mark.parametrize("areas", [4, 1500])
def test_a_column_that_is_the_same_on_both_sides(areas):
    truth, release = both(lambda table: table.with_columns(fips=pl.col("area").hash() % 9000 + 1000), pair(areas))
    assert_says(warned(fs.score(truth, shuffled(release), **KEYS)), "'fips'", "same on both sides", "--ignore")
    assert codes(fs.score(truth, truth, **KEYS)) == []


def by_sex(table, name):
    halves = (long(table).with_columns(pl.col("count") // part, sex=pl.lit(sex)) for sex, part in (("F", 2), ("M", 3)))
    return pl.concat(halves).rename({"count": name})


@pytest.mark.parametrize("name", ["OBS_VALUE", "persons"])
def test_lines_of_a_table_are_not_counted(name):
    assert_says(refusal(by_sex(TRUTH, name), by_sex(RELEASE, name), **LONG), name, "--count")


def test_only_a_release_can_have_counts_with_fractions():
    with_fractions = by_sex(RELEASE, "persons").with_columns(pl.col("persons") + 0.25)
    assert_says(refusal(TRUTH, with_fractions, **LONG), "release", "no two are alike", "'persons'", "--count")
    as_truth = fs.score(with_fractions, RELEASE, **LONG)
    assert as_truth.rows.collect()["truth_total"].sum() == with_fractions.height


def people(seed, size=600):
    rng = np.random.default_rng(seed)
    columns = {
        "area": list("ABCD"),
        "month": [1, 2, 3],
        "kind": KINDS,
        "sex": [1, 2],
        "age": range(99),
        "hours": range(60),
    }
    return pl.DataFrame({name: rng.choice(values, size) for name, values in columns.items()})


def test_records_with_numbers_are_counted_quietly_unless_one_is_a_weight():
    assert codes(fs.score(people(0), people(1), **LONG)) == []
    weighted = people(0).rename({"hours": "PERWT"})
    assert_says(warned(fs.score(weighted, people(1), **LONG)), "PERWT", "weight", "--count")


def test_adding_up_records():
    assert "summed-records" in codes(
        fs.score(people(0).drop("kind"), people(1).drop("kind"), **KEYS, sum_duplicates=True)
    )


def test_check_suggests_a_command_that_draws_no_warning(tmp_path):
    def untidy(table):
        table = table.with_columns(fips=pl.col("area").hash() % 9000 + 1000, P1=pl.sum_horizontal(KINDS))
        return table.write_csv()

    paths = [save(tmp_path / name, text) for name, text in zip("tr", both(untidy), strict=True)]
    assert_clean(fs.score(*paths, **fs.check(*paths)["flags"]))


def test_check_takes_no_code_for_a_count(tmp_path):
    records = (
        people(0, 40).select("area", "kind", answer="sex").with_columns(area=pl.int_range(40).cast(pl.String) + "a")
    )
    path = save(tmp_path / "t.csv", records.write_csv())
    assert "count" not in fs.check(path, path)["flags"]


def with_sum(table, column, name, among=None):
    parts = table if among is None else table.filter(pl.col(column).is_in(among))
    keys = [key for key in ("area", "month", "kind") if key != column and key in table.columns]
    sums = (
        parts.group_by(keys, maintain_order=True).agg(pl.exclude(column).sum()).with_columns(pl.lit(name).alias(column))
    )
    return pl.concat([table, sums.select(table.columns)], how="vertical_relaxed")


@pytest.mark.parametrize("areas", [4, 3000])
@pytest.mark.parametrize(("column", "name"), [("area", "Nation"), ("month", 99), ("kind", "any")])
def test_a_total_is_named_and_can_be_excluded(areas, column, name):
    clean = both(long, pair(areas))
    tables = both(lambda table: with_sum(table, column, name), clean)
    result = fs.score(*tables, **LONG)
    assert "total" in codes(result)
    assert_says(warned(result), f"--exclude '{column}={name}'")
    result = fs.score(*tables, **LONG, exclude={column: name})
    assert_same(result, fs.score(*clean, **LONG))
    assert codes(result) == []


def test_a_subtotal_far_from_its_parts():
    tables = both(lambda table: with_sum(table, "area", "West", ["Area 0", "Area 2"]), pair(6))
    assert_says(warned(fs.score(*tables, **KEYS)), "'West'")


def test_nested_subtotals_among_many_columns():
    parts = np.random.default_rng(0).integers(0, 90, (12, 60))
    halves = [np.column_stack([half.sum(axis=1), half]) for half in np.hsplit(parts, 2)]
    table = TRUTH.select("area", "month").hstack(pl.DataFrame(np.column_stack([parts.sum(axis=1), *halves])))
    assert_says(warned(fs.score(table, table, **KEYS)), "'column_0', 'column_1', 'column_32' looks")


@pytest.mark.parametrize("areas", [4, 600])
def test_a_noisy_total_that_is_being_summed_over(areas):
    truth, release = pair(areas)
    parts = by_sex(release, "count")
    totals = long(release).with_columns(pl.col("count") * 5 // 6 + pl.int_range(pl.len()) % 3 - 1, sex=pl.lit("T"))
    assert_says(warned(fs.score(truth, pl.concat([parts, totals]), **LONG, sum_duplicates=True)), "sex=T")
    assert codes(fs.score(truth, parts, **LONG, sum_duplicates=True)) == []


def test_a_total_that_is_being_summed_over_is_added_up_across_pieces(monkeypatch):
    monkeypatch.setattr(total_guards, "SEARCH_BYTES", 10_000)
    truth, release = pair(200)
    parts = by_sex(release, "count")
    totals = parts.group_by("area", "month", "kind", maintain_order=True).agg(pl.sum("count"), sex=pl.lit("T"))
    with_totals = pl.concat([shuffled(parts), totals])  # The first lines have no total.
    assert_says(warned(fs.score(truth, with_totals, **LONG, sum_duplicates=True)), "sex=T")


def test_exclude_leaves_out_a_wide_column_too_and_needs_a_real_column():
    result = fs.score(TRUTH, long(RELEASE), **LONG, exclude="kind=fire")
    assert_same(result, fs.score(TRUTH.drop("fire"), RELEASE.drop("fire"), **KEYS))
    assert_says(refusal(TRUTH, RELEASE, exclude="aera=x"), "--exclude", "Did you mean 'area'")


def test_a_fault_after_excluded_lines_has_its_own_line(tmp_path):
    path = save(tmp_path / "r.csv", CSV + "Area 9,1,1,1,x1,1\n")
    assert_says(refusal(TRUTH, path, exclude="area=Area 0"), "line 14")


HEADER, BODY = CSV.split("\n", 1)
MARGINS = {
    "labels": (f"{HEADER}\nPlace,Month of report,Thefts!!Under 5,Fires,Noise,Floods\n{BODY}", "label-row"),
    "no units": (f"{HEADER}\n,-,-,-,-,-\n{BODY}", "label-row"),
    "labels and units": (f"{HEADER}\nPlace,When,A,B,E,F\n,,per day,cases,cases,cases\n{BODY}", "label-row"),
    "padded notes": (f"{CSV},,,,,\nSource: the city,,,,,\nCounts carry noise.,,,,,\n", "notes"),
    "a source with a comma": (f"{CSV}Source: the city, 2023", "notes"),
    "a count of rows": (f"{CSV}(12 rows)\n", "notes"),
    "a note of two lines": (f'{CSV}\n"Counts carry noise,\nand are rounded.",,,,,\n', "notes"),
    "a long footer": (CSV + '"---"\n' + '"Caveat about the data, at some length."\n' * 400, "notes"),
    "row names": (RELEASE.with_row_index("", 1).write_csv().partition(",")[2], None),
}


@pytest.mark.parametrize("way", MARGINS)
def test_where_the_table_begins_and_ends(tmp_path, way):
    text, code = MARGINS[way]
    expected_codes = [code] if code else []
    assert_clean(fs.score(TRUTH, save(tmp_path / "r.csv", text), **KEYS, memory="1MB"), *expected_codes)


@pytest.mark.parametrize(
    "rest", ["Area 3", "Area 4", "Are", "Area 4,1,2", "Area 4,1,2\n", "\nArea 4,1", "Note: a\nArea 4,1,1,1,1,1\n"]
)
def test_a_file_that_is_cut_short_is_still_refused(tmp_path, rest):
    assert_says(refusal(TRUTH, save(tmp_path / "r.csv", CSV + rest)), "cut short")


def test_a_last_row_of_blank_counts_is_no_note(tmp_path):
    result = fs.score(TRUTH, save(tmp_path / "r.csv", CSV + "Area 9,1,,,,\n"), **KEYS)
    assert result.summary["rows"] == 13


def test_merged_cells_label_every_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [RELEASE.columns, *RELEASE.rows()]:
        book.active.append(row)
    for first in range(2, 14, 3):
        book.active.merge_cells(f"A{first}:A{first + 2}")
    book.save(tmp_path / "r.xlsx")
    assert_clean(fs.score(TRUTH, tmp_path / "r.xlsx", **KEYS))


def marked(mark, rows=(0, 4)):
    is_marked = pl.int_range(12).is_in(list(rows))
    return RELEASE.with_columns(fire=pl.when(is_marked).then(pl.lit(mark)).otherwise("fire"))


@pytest.mark.parametrize("rows", [(0, 4), range(12)], ids=["some", "all"])
@pytest.mark.parametrize("mark", ["<10", "*", ":", "(X)", "Suppressed", "..", "[c]"])
def test_withheld_cells_are_blanks(tmp_path, mark, rows):
    result = fs.score(TRUTH, save(tmp_path / "r.csv", marked(mark, rows).write_csv()), **KEYS)
    assert_same(result, fs.score(TRUTH, marked(None, rows), **KEYS))
    assert codes(result) == ["withheld-cells", "missing-cells"]


def test_a_truth_withholds_nothing_unless_told():
    assert_says(refusal(marked("*"), RELEASE), "--missing-values")
    assert_same(fs.score(marked("?"), RELEASE, **KEYS, missing_values="?"), fs.score(marked(None), RELEASE, **KEYS))


@pytest.mark.parametrize("layout", [lambda table: table, long], ids=["wide", "long"])
@pytest.mark.parametrize("sentinel", [-666666666, -9999, 999999999])
def test_a_sentinel_is_named(layout, sentinel):
    result = fs.score(layout(TRUTH), layout(marked(sentinel)), **LONG if layout is long else KEYS)
    assert_says(warned(result), f"--missing-values={sentinel}")
    options = KEYS | {"errors": True}
    assert_same(
        fs.score(TRUTH, marked(sentinel), **options, missing_values=sentinel), fs.score(TRUTH, marked(None), **options)
    )


def test_a_sentinel_among_the_true_counts_is_not_quoted():
    said = warned(fs.score(marked(999999999), RELEASE, **KEYS))
    assert_says(said, "truth", "the largest count", "--missing-values")
    assert "999999999" not in said


@pytest.mark.parametrize("layout", [lambda table: table, long], ids=["wide", "long"])
def test_a_huge_negative_count(layout):
    assert_says(refusal(TRUTH, layout(marked(-1e308)), errors=True, **LONG if layout is long else {}), "limit")


DAYS = [dt.date(2020, 12, 23), dt.date(2020, 12, 30), dt.date(2021, 1, 6)]
SPELLINGS = {
    "months": (["January", "February", "March"], ["Jan", "Feb", "Mar"], {}),
    "months as numbers": ([1, 2, 3], ["JAN", "FEB", "MAR"], {}),
    "months of a year": (["2023-01", "2023-02", "2023-03"], ["Jan 2023", "Feb 2023", "Mar 2023"], {}),
    "weeks": (DAYS, ["2020-W52", "2020-W53", "2021-W01"], {"time_unit": "week"}),
    "weeks by format": (DAYS, ["2020-W52", "2020-W53", "2021-W01"], {"time_unit": "week", "date_format": "%G-W%V"}),
    "quarters": (["2020-02-03", "2020-06-30", "2020-07-01"], ["2020Q1", "2020Q2", "2020Q3"], {"time_unit": "quarter"}),
    "quarters spelt apart": (["Q1 2020", "Q2 2020", "Q3 2020"], ["2020-Q1", "2020-Q2", "2020-Q3"], {}),
    "exponents": (["1999", "2000", "2001"], ["1999", "2e3", "2001"], {}),
    "no-break spaces": (["a b", "c d", "e f"], ["a\u00a0b", "c\u202fd", "e f"], {}),
    "booleans": ([True, False, None], ["T", "F", None], {}),
    "booleans as text": (["TRUE", "FALSE", None], ["True", "False", None], {}),
    "codes with points": (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"], {}),
    "fixed decimals": ([1.5, 2.25, 3.0], ["1.50", "2.25", "3.00"], {}),
}


@pytest.mark.parametrize("way", SPELLINGS)
def test_keys_meet_by_meaning(way):
    truth_months, release_months, options = SPELLINGS[way]
    truth = TRUTH.with_columns(month=pl.Series(truth_months * 4))
    release = RELEASE.with_columns(month=pl.Series(release_months * 4))
    result = fs.score(truth, release, **KEYS, **options)
    assert_clean(result)
    assert result.by_time.collect()["month"].n_unique() == 3


def test_codes_with_points_stay_apart_where_only_one_side_has_both():
    names = dict(zip(KINDS, ["1.1", "1.10", "1.2", "2"], strict=True))
    result = fs.score(TRUTH.rename(names), long(RELEASE.drop("theft").rename(names, strict=False)), **LONG)
    assert_same(result, fs.score(TRUTH, RELEASE.drop("theft"), **KEYS))


@pytest.mark.parametrize("layout", [lambda table: table, long], ids=["wide", "long"])
@pytest.mark.parametrize(
    ("ours", "theirs", "cause"), [("01", "1", "leading zeros"), ("Ab", "AB", "case"), ("St. É", "St E", "accents")]
)
def test_the_cause_when_some_keys_fail_to_meet(layout, ours, theirs, cause):
    truth, release = (
        layout(table.with_columns(pl.col("area").replace("Area 2", name)))
        for table, name in ((TRUTH, ours), (RELEASE, theirs))
    )
    assert_says(warned(fs.score(truth, release, **LONG if layout is long else KEYS)), "'area'", cause, repr(theirs))
