"""Bad input is refused with its place and a remedy, and never with a count from the truth."""

import traceback
import zipfile

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import LONG, RELEASE, SECRET, TRUTH, assert_says, grid, long, refusal, save, shuffled

START = f"area,month,theft,fraud\nnorth,1,{SECRET},{SECRET}\n"
FAULTS = {
    "text in a count": (f"{START}north,2,1,about {SECRET}\n", ["line 3", "'fraud'", "not a number"]),
    "lines before the fault": (f'Title\n\n{START}\n"a\nb",2,1,2\nc,2,{SECRET}x,1\n', ["line 8", "'theft'"]),
    "negative": (f"{START}north,2,1,-{SECRET}\n", ["line 3", "'fraud'", "negative"]),
    "infinite": (f"{START}north,2,inf,{SECRET}\n", ["line 3", "'theft'", "infinite"]),
    "short line": (f"{START}north,2,{SECRET}", ["line 3", "cut short"]),
    "long line": (f"{START}north,2,1,2,{SECRET}\n", ["line 3", "5 fields"]),
    "open quote": (f'{START}"north,2,1,{SECRET}\nsouth,1,1,1\n', ["line 3", "quote"]),
    "zero bytes": (f"{START}north,2,1,{SECRET}\0\0\0", ["line 3", "damaged"]),
    "repeated name": (START.replace("fraud", "theft"), ["'theft'", "3 and 4"]),
    "no header": (f"north,1,{SECRET},{SECRET}\nnorth,2,1,1\n", ["'area'", "--truth-columns"]),
    "no header and no known separator": (f"north 1 {SECRET}\nnorth 2 1\n", ["'area'", "--separator"]),
    "no header, in JSON arrays": (f'["north",1,{SECRET}]\n["north",2,1]\n', ["'area'"]),
    "no header, with dirty counts": (f"north,1,about {SECRET},n={SECRET}\nnorth,2,1,1\n", ["--truth-columns"]),
    "bad JSON": (f'{{"area":"a","month":1,"theft":1}}\n{{"area":"b","theft":{SECRET},,}}\n', ["line 2", "JSON"]),
    "empty": ("", ["no rows"]),
    "header alone": ("area,month,theft\n", ["no rows"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_in_a_truth_file(tmp_path, fault):
    text, words = FAULTS[fault]
    with pytest.raises(fs.InputError) as caught:
        fs.score(save(tmp_path / "t.txt", text), RELEASE, **KEYS)
    assert_says(str(caught.value), "truth", "t.txt", *words)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("command", ["score", "check"])
@pytest.mark.parametrize("fault", FAULTS)
def test_no_command_shows_a_truth_count(tmp_path, cli, fault, command):
    paths = save(tmp_path / "t.txt", FAULTS[fault][0]), save(tmp_path / "r.csv", RELEASE.write_csv())
    flags = KEY_FLAGS if command == "score" else []
    run = cli(command, *paths, *flags)
    said = run.stdout + run.stderr
    assert run.returncode in ({2} if command == "score" else {0, 2}), said
    assert SECRET not in said
    assert "Traceback" not in said


def test_a_failing_query_does_not_quote_its_cells():
    truth = pl.LazyFrame({"area": "north", "month": 1, "theft": [f"{SECRET}x"]}).cast({"theft": pl.Int64})
    assert SECRET not in refusal(truth, RELEASE)


def test_a_fault_far_into_a_file_has_its_line(tmp_path):
    path = save(tmp_path / "release.csv", grid(1000, 4, 0).write_csv() + "1000,0,1,1,?,1\n")
    assert_says(refusal(grid(1000, 4, 0), path, memory="1MB"), "release.csv", "line 4002", "'kind 2'")


def test_a_missing_file(tmp_path):
    assert_says(refusal(TRUTH, tmp_path / "absent.csv"), "release", "absent.csv", "not found")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"map_keys": "aera"}, ["--map", "Did you mean 'area'"]),
        ({"category": "knid"}, ["--category", "Did you mean 'kind'"]),
        ({"count": "cuont"}, ["--count", "Did you mean 'count'"]),
        ({"ignore": "notes"}, ["--ignore", "'notes'"]),
    ],
)
def test_a_misspelt_column(options, words):
    assert_says(refusal(long(TRUTH), long(RELEASE), **LONG | options), *words)


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("side", ["truth", "release"])
def test_repeated_keys(side, layout):
    tables = {"truth": TRUTH, "release": RELEASE}
    repeated = pl.concat([tables[side], tables[side].head(1)])
    tables[side] = repeated if layout == "wide" else long(repeated)
    assert_says(refusal(**tables, **{} if layout == "wide" else LONG), side, "north", "--sum-duplicates")


@pytest.mark.parametrize("order", [lambda frame: frame, shuffled], ids=["in order", "shuffled"])
def test_a_repeat_far_from_its_twin_on_both_sides(order):
    table = order(pl.concat([grid(2000, 4, 0), grid(1, 1, 0)]))
    assert_says(refusal(table, table, memory="1MB"), "--sum-duplicates")


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("values", [(0.5, 2.0), ("low", "high")])
def test_repeats_name_the_column_that_tells_them_apart(layout, values):
    version = RELEASE if layout == "wide" else long(RELEASE)
    release = pl.concat(version.with_columns(budget=pl.lit(value)) for value in values)
    assert_says(refusal(TRUTH, release, **{} if layout == "wide" else LONG), "budget", "--by")


def test_repeats_do_not_quote_the_truth():
    truth = pl.DataFrame({"area": "north", "month": 1, "theft": [int(SECRET), 5]})
    assert SECRET not in refusal(truth, RELEASE)


@pytest.mark.parametrize(
    ("truth", "release", "words"),
    [(["01", "02"], [1, 2], ["zero"]), (["ab", "cd"], ["AB", "CD"], ["case"]), (["ab", "cd"], ["ef", "gh"], [])],
)
def test_no_key_in_common(truth, release, words):
    message = refusal(*(pl.DataFrame({"area": areas, "month": 1, "theft": int(SECRET)}) for areas in (truth, release)))
    assert_says(message, "'area'", *words)
    assert SECRET not in message


def test_no_time_in_common_names_the_time_column():
    assert_says(refusal(TRUTH, RELEASE.with_columns(pl.col("month") + 10)), "'month'")


def test_a_forgotten_count():
    release = long(RELEASE).rename({"count": "people"})
    assert_says(refusal(TRUTH, release, **LONG), "release", "people", "--count", "--ignore")
    assert fs.score(TRUTH, release, **LONG, ignore="people").rows.collect()["release_total"].sum() == release.height


def test_a_forgotten_category():
    assert_says(refusal(long(TRUTH), long(RELEASE)), "kind", "--category")


def test_text_where_the_other_table_has_counts():
    assert_says(refusal(TRUTH, RELEASE.with_columns(fraud=pl.lit("pending"))), "release", "'fraud'")


def test_a_number_late_in_a_skipped_column():
    release = grid(500, 4, 0).with_columns(extra=pl.Series(["pending"] * 1999 + ["7"]))
    assert_says(refusal(grid(500, 4, 0), release), "row 2000", "'extra'", "--ignore")


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", "_spark_metadata/0", "_started_7"])
def test_a_zipped_table_with_a_log_is_not_read_as_plain_files(tmp_path, log):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t/part-0.csv", TRUTH.write_csv())
        archive.writestr(f"t/{log}", "{}")
    assert_says(refusal(tmp_path / "t.zip", RELEASE), "Unzip")
