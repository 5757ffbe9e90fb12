"""`values` as its users meet it: files, refusals, warnings, gates, and what it gets from the common path."""

import datetime as dt
import json
import math

import openpyxl
import polars as pl
import pytest

import fastscore as fs
from tests.helpers import run_cli
from tests.tables.support import assert_says, save

TRUTH = pl.DataFrame({"school": list("aabbc"), "degree": list("xyxyx"), "pay": [1200.5, -30.0, 0.0, 8000.0, 70.0]})
RELEASE = TRUTH.with_columns(pay=pl.Series([1201.5, -33.0, 2.0, None, 70.0]))
RECORDS = pl.DataFrame({"school": list("aaabb"), "degree": list("xxxxy"), "age": range(5), "income": [1, 2, 6, 5, 7]})
KEYS = {"map_keys": "school", "category": "degree"}


def pay(truth=TRUTH, release=RELEASE, **options):
    return fs.values(truth, release, **KEYS | options).summary["values"]["pay"]


@pytest.mark.parametrize("mark", ["", "*", "<10", "NA", "(D)", "suppressed", " - ", "..", "N/A"])
@pytest.mark.parametrize(("separator", "large"), [(",", '"1,201.5"'), (";", "1.201,5"), ("\t", "1201.5")])
def test_a_withheld_cell_is_never_taken_for_zero(tmp_path, mark, separator, large):
    cells = [("School", "degree", "PAY"), ("a", "x", large), ("a", "y", "−33"), ("b", "x", "2"), ("b", "y", mark)]
    text = "\r\n".join(separator.join(line) for line in [*cells, ("c", "x", "70")])
    figures = pay(release=save(tmp_path / "release.csv", f"Published pay\r\n\r\n{text}"), value="pay")
    assert figures == pay()
    assert (figures["withheld"], figures["mae"], figures["mean_error"]) == (1, 1.5, 0)


def test_decimals_are_within_the_tolerance_that_they_show():
    truth = TRUTH.with_columns(pay=pl.Series([0.1, 0.1, 2.0**52, 2.0**52, 30]))
    release = TRUTH.with_columns(pay=pl.Series([0.4, 0.4001, 2.0**52, 2.0**52 + 1, 33]))
    assert pay(truth, release, tolerance=0.3)["within"] == 2 / 5
    assert pay(truth.tail(1), release.tail(1), tolerance="10%")["within"] == 1


def test_amounts_that_cancel_sum_to_zero():
    truth = RECORDS.head(3).with_columns(income=pl.Series([0.1, 0.2, -0.3]))
    figures = pay(truth, TRUTH.head(1).with_columns(pay=0), value="pay=sum(income)")
    assert (figures["same_sign"], figures["mae"], figures["median_relative_error"]) == (1, 0, None)


def test_a_margin_and_a_code_are_no_values():
    truth, release = (side.with_columns(moe=2, zip=1234, note=pl.lit("x")) for side in (TRUTH, RELEASE))
    result = fs.values(truth, release, **KEYS, tolerance="moe", ignore="zip")
    assert {name: figures["within"] for name, figures in result.summary["values"].items()} == {"pay": 0.75}


def test_only_times_may_tell_the_cells_apart():
    moments = [dt.datetime(2024, month, day, 23) for month in (1, 2, 3) for day in range(1, month + 1)]
    truth = pl.DataFrame({"at": moments}).with_columns(pl.col("at").dt.replace_time_zone("Asia/Tokyo"))
    release = pl.DataFrame({"at": ["2024-01", "2024-02", "2024-03"], "n": [1, 2, 4]})
    result = fs.values(truth, release, time_keys="at", time_unit="month", value="n=count()")
    assert result.summary["values"]["n"]["r2_median"] == pytest.approx(0.5)
    assert result.cells.sort("at").collect()["at"].to_list() == [dt.date(2024, month, 1) for month in (1, 2, 3)]


def test_numbers_may_have_signs_around_them(tmp_path):
    truth = save(tmp_path / "t.csv", 'id,pay,share\na,"$1,200.50",12%\nb,-$30,3.5%\n')
    release = save(tmp_path / "r.csv", 'id,pay,share,moe\na,"$1,202.50",14 %,±2\nb,$-33,*,+/-2\n')
    values = fs.values(truth, release, map_keys="id", tolerance="moe").summary["values"]
    assert {name: (of["mae"], of["within"]) for name, of in values.items()} == {"pay": (2.5, 0.5), "share": (2, 1)}


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.String])
def test_the_mean_of_booleans_is_a_share(dtype):
    truth = RECORDS.head(3).with_columns(works=(pl.col("income") > 1).cast(dtype))
    assert pay(truth, TRUTH.head(1).with_columns(pay=1), value="pay=mean(works)")["mae"] == pytest.approx(1 / 3)


def test_an_index_a_code_and_a_blank_column_are_no_values(tmp_path):
    for name, table in {"t": TRUTH, "r": RELEASE.reverse()}.items():
        table.with_columns(metro=None, fips_code=pl.int_range(5) + 1001).to_pandas().to_csv(tmp_path / f"{name}.csv")
    summary = fs.values(tmp_path / "t.csv", tmp_path / "r.csv", **KEYS).summary
    assert summary["values"] == {"pay": pay()}
    (warning,) = summary["warnings"]
    assert_says(warning, "'metro'", "'fips_code'")


def test_a_column_of_counts_is_either_added_up_or_weighs_the_records():
    truth = RECORDS.head(3).with_columns(count=pl.Series([1, 1, 8]))
    release = TRUTH.head(1).with_columns(pay=0, n=0)
    assert pay(truth, release, value="pay=sum(count)")["mae"] == pay(truth, release, value="pay=count()")["mae"] == 10
    assert pay(truth, release, value="pay=mean(income)")["mae"] == 5.1
    assert pay(truth, release, value="pay=mean(income),n=sum(count)", ignore="count")["mae"] == 3
    with pytest.raises(fs.InputError, match=r"write count\(\)"):
        pay(truth, release, value="pay=mean(income),n=sum(count)")


def levels(result, part):
    return dict(result.by_part.filter(part=part).select("level", "mae").collect().rows())


def test_breakdowns_by_a_lookup_a_column_and_the_bands_of_a_key():
    kinds = pl.DataFrame({"school": ["a", "b"], "kind": ["public", "private"]})
    result = fs.values(
        TRUTH, RELEASE.with_columns(tier=pl.Series(list("IIJJJ"))), **KEYS, lookup=kinds, breakdown="kind,tier"
    )
    assert (levels(result, "kind"), levels(result, "tier")) == ({"public": 2, "private": 2, None: 0}, {"I": 2, "J": 1})
    assert result.summary["warning_codes"] == ["unmatched"]
    truth, release = (side.with_columns(degree=pl.Series([1, 2, 1, 2, 3])) for side in (TRUTH, RELEASE))
    assert sorted(levels(fs.values(truth, release, **KEYS, cut="degree=2", breakdown="degree"), "degree").values()) == [
        1.5,
        1.5,
    ]


def test_keys_named_as_the_results_columns_are_kept_apart():
    names = {"school": "value", "degree": "^s.*$"}
    result = fs.values(TRUTH.rename(names), RELEASE.rename(names), map_keys="value", category="^s.*$", top=1)
    assert result.cells.collect().columns[:3] == ["key_value", "^s.*$", "value"]
    assert "1 published value" in fs.build_report(result).html


@pytest.mark.parametrize(
    ("truth", "release", "options", "words"),
    [
        (RECORDS, RELEASE, {"value": "pay=medain(income)"}, ["unknown function", "'medain'", "median"]),
        (RECORDS, RELEASE, {"value": "pay=p101(income)"}, ["unknown function"]),
        (RECORDS, RELEASE, {"value": "pay=median(incom)"}, ["truth", "no column 'incom'", "'income'"]),
        (RECORDS, RELEASE, {"value": "py=count()"}, ["release", "no column 'py'"]),
        (RECORDS, RELEASE, {"value": "pay=sum()"}, ["needs a column"]),
        (RECORDS, RELEASE, {"value": "pay=count(),degree2"}, ["records", "every other"]),
        (RECORDS, RELEASE, {"value": "pay=income"}, ["truth repeats", "school='a', degree='x'", "mean("]),
        (RECORDS, RELEASE, {}, ["no column of numbers in common", "--value"]),
        (RECORDS, RELEASE, {"value": "pay=count()", "breakdown": "age"}, ["'age'", "may differ"]),
        (RECORDS.with_columns(count=1.5), RELEASE, {"value": "pay=p25(income)"}, ["row 1", "'count'", "whole"]),
        (TRUTH, RELEASE.vstack(RELEASE.tail(1)), {}, ["release repeats", "school='c', degree='x'"]),
        (TRUTH, RELEASE.vstack(RELEASE).with_columns(run=7), {"by": "run"}, ["release repeats", "run='7'"]),
        (TRUTH, RELEASE.with_columns(pay=pl.Series(["1", "2", "lots", "*", "3"])), {}, ["row 3", "not a number"]),
        (
            TRUTH.with_columns(pay=pl.Series(["1", "*", "2", "3", "4"])),
            RELEASE,
            {},
            ["truth", "row 2", "--missing-values"],
        ),
        (TRUTH, RELEASE.with_columns(pay=math.inf), {}, ["row 1", "infinite"]),
        (
            TRUTH,
            RELEASE.with_columns(pl.col("school").str.to_uppercase()),
            {},
            ["no key in common", "'school'", "case"],
        ),
        (TRUTH, RELEASE.with_columns(degree=pl.col("degree") + "z"), {}, ["no key in common", "'degree'"]),
        (TRUTH, RELEASE, {"map_keys": None, "category": None}, ["--map", "--time", "--category"]),
        (TRUTH, RELEASE, {"category": None, "top": 3}, ["--top", "--category"]),
        (TRUTH, RELEASE, {"nest": "2,5"}, ["row 1", "--nest 2,5", "leading zeros"]),
        (TRUTH, RELEASE, {"value": "school"}, ["named twice"]),
        (TRUTH, RELEASE, {"tolerance": -1}, ["--tolerance", "at least 0"]),
        (TRUTH, RELEASE, {"tolerance": "moe"}, ["no column 'moe'", "--tolerance"]),
        (TRUTH, RELEASE.with_columns(moe=-5), {"tolerance": "moe"}, ["'moe'", "negative"]),
        (TRUTH, RELEASE, {"tolerance": "pya=1"}, ["'pya'", "'pay'"]),
        (TRUTH, RELEASE, {"tolerance": [1, 2]}, ["twice"]),
        (TRUTH, RELEASE, {"tolerance": "pay=1,000"}, ["comma"]),
        (TRUTH, RELEASE, {"tolerance": "0,5%"}, ["comma"]),
        (TRUTH, RELEASE, {"tolerance": {"pay": "1,000"}}, ["must be a number"]),
        (TRUTH, RELEASE.with_columns(pay=pl.lit("5%")), {}, ["one side", "percent signs"]),
        (TRUTH, RELEASE, {"breakdown": "kind"}, ["no column 'kind'", "--breakdown"]),
        (TRUTH, RELEASE, {"gate": "values.pya.mae<1"}, ["'pya'", "no value", "'pay'"]),
        (TRUTH, RELEASE, {"gate": "values.pay.within>0.9"}, ["needs --tolerance"]),
        (TRUTH, RELEASE, {"gate": "score>0.9"}, ["'score'", "no field"]),
    ],
)
def test_bad_input_gets_one_clear_error(truth, release, options, words, tmp_path):
    with pytest.raises(fs.InputError) as caught:
        fs.values(truth, release, **KEYS | options, out=tmp_path / "out")
    assert_says(str(caught.value), *words)
    assert "1200" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("release", "options", "codes"),
    [
        (RELEASE, {}, []),
        (RELEASE.head(2), {"gate": "values.pay.mae<9"}, ["mostly-withheld"]),
        (RELEASE.head(2), {"gate": "by_part.withheld_rate<=1"}, []),
        (RELEASE.with_columns(pl.col("pay").fill_null(-666666666)), {}, ["sentinel"]),
        (RELEASE.with_columns(pl.col("pay").fill_null(-666666666)), {"missing_values": -666666666}, []),
        (RELEASE.with_columns(hours=pl.Series([1.5, 2.5, 3.5, 4.5, 5.5])), {}, ["unjudged-columns"]),
        (RELEASE.with_columns(pl.col("school").replace("c", "C")), {}, ["keys-nearly-meet"]),
        (RELEASE.with_columns(pl.col("school").replace("c", "d")), {}, ["values-fail-to-meet"]),
    ],
)
def test_warnings(release, options, codes):
    assert fs.values(TRUTH, release, **KEYS, **options).summary["warning_codes"] == codes


def test_a_failed_gate_keeps_absolute_errors_and_cells_out_of_the_log():
    gates = ["values.pay.mae<1", "cells.error<=0", "by_part[part=map,level=a].max_abs_error<1", "values.pay.within>0.9"]
    with pytest.raises(fs.GateError) as caught:
        fs.values(TRUTH, RELEASE, **KEYS, tolerance=1, gate=gates).raise_for_gates()
    lines = str(caught.value).splitlines()
    assert ["confidential" in line for line in lines] == [True, True, True, False]
    assert "is 0.5." in lines[-1]


def test_the_command_line_a_batch_a_diff_and_a_workbook(tmp_path):
    for name, table in {"truth": TRUTH, "release": RELEASE}.items():
        table.write_csv(tmp_path / f"{name}.csv")
    flags = ["--map", "school", "--category", "degree", "--tolerance", "pay=1"]
    run = run_cli("values", tmp_path / "truth.csv", tmp_path / "release.csv", *flags, "--out", tmp_path / "first")
    assert_says(" ".join(run.stdout.split()), "pay: 50.0% of the cells are within ±1", "withholds 20.0%", "Worst parts")

    job = '[[job]]\ntruth = "truth.csv"\nrelease = "truth.csv"\nmap = "school"\ncategory = "degree"\nout = "second"\n'
    jobs = save(tmp_path / "jobs.toml", job + 'tolerance = { pay = 1 }\ngate = ["values.pay.within>=0.9*median(7)"]')
    run = run_cli("batch", jobs)
    assert (run.returncode, "values.pay.within" in run.stdout) == (0, True), run.stderr

    first = fs.load(tmp_path / "first")
    assert repr(first) == "<fastscore.Values within={'pay': 0.5000}>"
    assert math.isnan(first.score)
    changes = fs.diff(first, tmp_path / "second")
    assert changes["figures"]["values.pay.mae"] == {"a": 1.5, "b": 0, "change": -1.5}
    assert changes["lines"]["by_part"]["top"][0]["where"] == {"value": "pay", "part": "category", "level": "y"}
    assert "values.pay.mae 1.5000 to 0.0000" in run_cli("diff", tmp_path / "first", tmp_path / "second").stdout
    fs.build_report(first, tmp_path / "book.xlsx")
    assert openpyxl.load_workbook(tmp_path / "book.xlsx")["cells"].max_row == 6
    assert json.loads(run_cli("batch", jobs, "--json").stdout)["jobs"][0]["score"] is None


@pytest.mark.parametrize("keep", ["none", "cells", "by_part"])
@pytest.mark.parametrize("release", [TRUTH, TRUTH.with_columns(pay=None), RELEASE], ids=["exact", "blank", "noisy"])
def test_the_page_takes_any_result(keep, release):
    html = fs.build_report(fs.values(TRUTH, release, **KEYS, tolerance="1%", keep=keep)).html
    assert html.count("<circle") == (release["pay"].count() if keep == "cells" else 0)
    assert "--keep left out" in html


@pytest.mark.parametrize(
    ("truth", "release", "is_suggested"),
    [
        (TRUTH, RELEASE, True),
        (TRUTH.with_columns(pay=-3), RELEASE, True),
        (TRUTH.with_columns(pay=3), TRUTH.with_columns(pay=pl.Series(["3", "<10", "4", "5", "6"])), True),
        (TRUTH.with_columns(pay=3, hours=8), RELEASE.with_columns(hours=9), True),
        (TRUTH.rename({"pay": "count"}).with_columns(count=3), RELEASE.rename({"pay": "count"}), False),
    ],
)
def test_check_suggests_a_command_that_works(truth, release, is_suggested, tmp_path):
    paths = [save(tmp_path / f"{side}.csv", table.write_csv()) for side, table in enumerate([truth, release])]
    command = fs.check(*paths)["values_command"]
    assert bool(command) == is_suggested
    if command:
        assert run_cli(*command.split()[1:]).returncode == 0


def test_score_points_here():
    counts = TRUTH.rename({"pay": "count"})
    with pytest.raises(fs.InputError, match="fastscore values"):
        fs.score(counts, counts, **KEYS)
    marked = counts.with_columns(count=pl.Series(["3", "<10", "4", "5", "6"]))
    assert "fastscore values" in " ".join(fs.score(counts.with_columns(count=3), marked, **KEYS).summary["warnings"])
