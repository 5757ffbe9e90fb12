"""The files of Stata, SPSS and SAS give the figures of the same records in a frame."""

import datetime as dt
import gzip
import zipfile
from functools import partial

import numpy as np
import polars as pl
import pyreadstat
import pytest

import fastscore as fs
from tests.helpers import ROOT
from tests.tables.support import assert_says

SIZE = 2500  # With little memory, that is three chunks.


def records():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "region": rng.choice(["north", "Zürich", "007"], SIZE),
            "sex": rng.integers(1, 3, SIZE),
            "income": rng.lognormal(10, 1, SIZE).round(2),
            "born": pl.Series(rng.integers(-9000, 9000, SIZE), dtype=pl.Int32).cast(pl.Date),
            "late": [None] * (SIZE - 5) + [1.5] * 5,
        }
    )


def write_stata(frame, path, version=118, **options):
    frame.to_pandas().to_stata(path, write_index=False, version=version, **{"convert_dates": {"born": "td"}} | options)


WRITERS = {
    "stata": write_stata,
    "old stata": partial(write_stata, version=114),
    "spss": pyreadstat.write_sav,
    "compressed spss": partial(pyreadstat.write_sav, row_compress=True),
    "zipped spss": partial(pyreadstat.write_sav, compress=True),
    "sas transport": partial(pyreadstat.write_xport, file_format_version=5),
    "sas transport 8": pyreadstat.write_xport,
}


def assert_same_records(path, frame, **options):
    summary = fs.marginals(path, frame, memory="1MB", **options).summary
    assert (summary["truth_records"], summary["new_record_share"], summary["k_marginal"]) == (frame.height, 0, 1000)
    assert summary["columns"] == fs.marginals(frame, frame).summary["columns"]


def refusal(path, **options):
    with pytest.raises(fs.InputError) as caught:
        fs.marginals(path, records(), **options)
    return str(caught.value)


@pytest.mark.parametrize("writer", WRITERS)
def test_the_same_records(tmp_path, writer):
    WRITERS[writer](records(), path := tmp_path / "records")
    assert_same_records(path, records())


def test_a_data_set_of_sas():
    survey = pl.read_csv(ROOT / "data" / "survey.csv").select("age", "education", "vote")
    assert_same_records(ROOT / "tests" / "reference" / "survey.sas7bdat", survey)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("lost_bytes", [50, 8000])
def test_a_file_that_is_cut_short_is_refused(tmp_path, writer, lost_bytes):
    WRITERS[writer](records(), path := tmp_path / "records")
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    assert_says(refusal(path), "cut short")


def test_declared_missing_values_are_blanks_and_labelled_values_are_codes(tmp_path):
    stored = pl.DataFrame({"sex": [1.0, 2.0, 9.0, 1.0], "age": [30.0, 997.0, 999.0, 40.0], "job": ["a", "?", "", "b"]})
    missing = {"sex": [9], "age": [{"lo": 990, "hi": 999}], "job": ["?"]}
    labels = {"sex": {1: "female", 2: "male", 9: "refused"}}
    pyreadstat.write_sav(stored, path := tmp_path / "t.sav", missing_ranges=missing, variable_value_labels=labels)
    meant = pl.DataFrame({"sex": [1, 2, None, 1], "age": [30, None, None, 40], "job": ["a", None, None, "b"]})
    assert_same_records(path, meant)


def test_the_lettered_missing_values_of_stata_are_blanks(tmp_path):
    stored = pl.DataFrame({"sex": [1, 2], "age": pl.Series([30.0, "a"], dtype=pl.Object)})
    pyreadstat.write_dta(stored, path := tmp_path / "t.dta", missing_user_values={"age": ["a"]})
    assert_same_records(path, pl.DataFrame({"sex": [1, 2], "age": [30, None]}))


@pytest.mark.parametrize("period", ["th", "tq", "tm", "tw"])
def test_the_periods_of_stata_are_their_first_days(tmp_path, period):
    days = [dt.date(1959, 1, 1), dt.date(2021, 1, 8) if period == "tw" else dt.date(2021, 7, 1)]
    frame = pl.DataFrame({"born": days, "sex": [1, 2]})
    write_stata(frame, path := tmp_path / "t.dta", convert_dates={"born": period})
    assert_same_records(path, frame)


def test_a_date_in_any_format_and_a_float_of_stata(tmp_path):
    stored = pl.DataFrame({"day": [21915.0, 0.0], "share": [0.1, 0.7]})
    pyreadstat.write_dta(stored, path := tmp_path / "t.dta", variable_format={"day": "%tdnn/dd/YY"})
    assert_same_records(path, stored.with_columns(day=pl.Series([dt.date(2020, 1, 1), dt.date(1960, 1, 1)])))
    write_stata(stored.cast(pl.Float32), path, convert_dates=None)
    assert_same_records(path, stored)


DAYS_TO_2020, SECONDS_FROM_1582_TO_1960 = 21_915, 11_903_760_000
NEW_YEAR = dt.datetime(2020, 1, 1)
SHOWN_AS = {
    **dict.fromkeys(["MONYY7.", "YYQ6.", "YYMMN6.", "WORDDATE18.", "E8601DA10."], (DAYS_TO_2020, NEW_YEAR.date())),
    **dict.fromkeys(["DTDATE9.", "E8601DZ20.", "DATETIME20."], (DAYS_TO_2020 * 86_400, NEW_YEAR)),
    **dict.fromkeys(["MOYR8", "QYR8", "WKYR10"], (SECONDS_FROM_1582_TO_1960 + DAYS_TO_2020 * 86_400, NEW_YEAR.date())),
    **dict.fromkeys(["HHMM5.", "TIME8.", "DTIME11", "TIME8"], (30 * 3600 + 5, "30:00:05")),
    "TIME12.": (-3600, "-1 days, 23:00:00"),
    "YEARFMT.": (2020, 2020),
}


@pytest.mark.parametrize("shown_as", SHOWN_AS)
def test_the_dates_and_times_of_sas_and_spss(tmp_path, shown_as):
    number, meant = SHOWN_AS[shown_as]
    write = pyreadstat.write_xport if shown_as.endswith(".") else pyreadstat.write_sav
    stored = pl.DataFrame({"when": [float(number), None], "sex": [1, 2]})
    write(stored, path := tmp_path / "t", variable_format={"when": shown_as})
    assert_same_records(path, stored.with_columns(when=pl.Series([meant, None])))


def test_in_a_zip_archive_but_not_compressed_otherwise(tmp_path):
    write_stata(records(), path := tmp_path / "t.dta")
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "t.dta")
    assert_same_records(tmp_path / "t.zip", records())
    (tmp_path / "t.dta.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_says(refusal(tmp_path / "t.dta.gz"), "compressed copy of a Stata file")


def test_a_transport_file_with_two_tables_is_refused(tmp_path):
    pyreadstat.write_xport(records(), path := tmp_path / "t.xpt", file_format_version=5)
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])
    assert_says(refusal(path), "several tables")


def test_text_in_another_encoding_is_read_once_that_is_named(tmp_path):
    pyreadstat.write_xport(records(), path := tmp_path / "t.xpt")
    path.write_bytes(path.read_bytes().replace("Zürich".encode(), "Zürich ".encode("latin-1")))
    assert_says(refusal(path), "--encoding")
    assert_same_records(path, records(), encoding="latin-1")
