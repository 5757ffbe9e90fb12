"""--time-unit cuts a date or timestamp in its own zone."""

from datetime import date, datetime

import polars as pl
import pytest

import fastscore as fs
from tests.tables.support import assert_says, refusal

OPTIONS = {"map_keys": "area", "time_keys": "when", "category": "kind"}
# A Sunday night and the Monday after it, at the turn of a year.
MOMENTS = pl.Series([datetime(2023, 12, 31, 23, 10), datetime(2023, 12, 31, 23, 50), datetime(2024, 1, 1, 0, 30)])
SPELLINGS = {
    "naive": MOMENTS,
    "west": MOMENTS.dt.replace_time_zone("America/Chicago"),
    "east": MOMENTS.dt.replace_time_zone("Asia/Kolkata"),
    "text": MOMENTS.dt.to_string("%Y-%m-%d %H:%M:%S"),
    "text with an offset": MOMENTS.dt.to_string("%Y-%m-%dT%H:%M:%S-06:00"),
    "American": MOMENTS.dt.to_string("%m/%d/%Y %I:%M:%S %p"),
}
STARTS = {
    "year": [date(2023, 1, 1), date(2024, 1, 1)],
    "month": [date(2023, 12, 1), date(2024, 1, 1)],
    "week": [date(2023, 12, 25), date(2024, 1, 1)],
    "day": [date(2023, 12, 31), date(2024, 1, 1)],
    "hour": [datetime(2023, 12, 31, 23), datetime(2024, 1, 1)],
}


def incidents(moments):
    return pl.DataFrame({"when": moments}).with_columns(area=pl.lit("a"), kind=pl.lit("theft"))


def counts(starts, theft=(2, 1)):
    return pl.DataFrame({"area": "a", "when": starts, "theft": theft})


@pytest.mark.parametrize("unit", STARTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_moments_fall_in_their_own_period(spelling, unit):
    result = fs.score(incidents(SPELLINGS[spelling]), counts(STARTS[unit]), **OPTIONS, time_unit=unit)
    assert result.rows.sort("when").select("truth_total", "release_total").collect().rows() == [(2, 2), (1, 1)]


@pytest.mark.parametrize("months", [["2023-12", "2024-01"], ["Dec 2023", "January 2024"], [202312, 202401]])
def test_a_month_meets_its_name(months):
    result = fs.score(incidents(MOMENTS), counts(months), **OPTIONS, time_unit="month")
    assert sorted(result.rows.collect()["when"]) == STARTS["month"]
    assert result.score == 1


def test_the_hour_that_repeats_in_autumn_is_two_hours():
    instants = pl.Series([datetime(2023, 11, 5, hour, 30) for hour in (6, 6, 7)]).dt.replace_time_zone("UTC")
    truth = incidents(instants.dt.convert_time_zone("America/Chicago"))
    result = fs.score(truth, counts(["2023-11-05T06:00:00Z", "2023-11-05T07:00:00Z"]), **OPTIONS, time_unit="hour")
    assert (result.summary["rows"], result.score) == (2, 1)


@pytest.mark.parametrize("noon_in_utc", ["08:30:00-03:30", "08:30:00-0330", "17:45:00+05:45", "06:00:00-06"])
def test_the_minutes_of_an_offset_have_the_sign_of_its_hours(noon_in_utc):
    truth = counts([f"2024-01-01T{noon_in_utc}"], theft=[2])
    release = counts(["2024-01-01T12:00:00Z"], theft=[2])
    result = fs.score(truth, release, map_keys="area", time_keys="when")
    assert (result.summary["rows"], result.score) == (1, 1)


def test_a_value_that_is_no_date_is_refused():
    truth = incidents(["2024-01-01", "2024-01-02", "soon"])
    assert_says(refusal(truth, counts(STARTS["day"]), **OPTIONS, time_unit="day"), "row 3", "'when'", "--date-format")


def test_a_column_without_dates_is_refused():
    assert_says(refusal(incidents([1, 1, 2]), counts([1, 2]), **OPTIONS, time_unit="day"), "--time-unit", "'when'")
