"""`where` and `exclude` keep the same lines, however a table is stored and whatever is passed over unread."""

import datetime as dt

import polars as pl
import pytest

import fastscore as fs

DAYS = pl.date_range(dt.date(2020, 1, 1), dt.date(2020, 4, 30), eager=True)
STORES = {
    "csv": lambda table, path, _: table.write_csv(path),
    "row groups": lambda table, path, _: table.write_parquet(path, row_group_size=10),
    "partitions": lambda table, path, column: table.write_parquet(path, partition_by=column),
}


@pytest.fixture(params=STORES)
def lines_kept(request, tmp_path):
    def count(columns, **options):
        table = pl.DataFrame(columns).with_columns(sex=pl.lit("F"))
        STORES[request.param](table, path := tmp_path / "truth", table.columns[0])
        return fs.marginals(path, path, **options).summary["truth_records"]

    return count


@pytest.mark.parametrize(
    ("period", "days"), [("2020-02", 29), ("Feb 2020", 29), ("202002", 29), ("2020Q1", 91), ("2020-W02", 7)]
)
@pytest.mark.parametrize("flag", ["where", "exclude"])
def test_a_period_stands_for_all_its_days(lines_kept, flag, period, days):
    assert lines_kept({"day": DAYS}, **{flag: f"day={period}"}) == (days if flag == "where" else len(DAYS) - days)


def test_a_month_among_dates_that_are_whole_numbers(lines_kept):
    digits = DAYS.dt.to_string("%Y%m%d").cast(pl.Int64)
    assert lines_kept({"day": digits}, where="day=202002", date_format="%Y%m%d") == 29


@pytest.mark.parametrize(("code", "lines"), [("1.1", 50), ("1.10", 40)])
def test_a_code_that_is_left_out_takes_no_other_with_it(lines_kept, code, lines):
    assert lines_kept({"code": ["1.1"] * 10 + ["1.10"] * 20 + ["1.2"] * 30}, exclude=f"code={code}") == lines


@pytest.mark.parametrize("wave", [10, 19])
def test_a_number_at_either_end_of_a_row_group_is_found(tmp_path, wave):
    path = tmp_path / "truth.parquet"
    pl.DataFrame({"wave": range(30), "sex": "F"}).write_parquet(path, row_group_size=10)
    assert fs.marginals(path, path, where=f"wave={wave}").summary["truth_records"] == 1


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Chicago"])
def test_a_local_day_is_found_in_both_row_groups_that_it_spans(tmp_path, zone):
    """Each row group holds one day of UTC, which is also the zone of its statistics."""
    hours = pl.datetime_range(dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 3, 23), "1h", time_zone="UTC", eager=True)
    path = tmp_path / "truth.parquet"
    pl.DataFrame({"when": hours.dt.convert_time_zone(zone), "sex": "F"}).write_parquet(path, row_group_size=24)
    assert fs.marginals(path, path, where="when=2020-01-02").summary["truth_records"] == 24


def test_row_groups_that_do_not_count_still_show_how_dates_are_written(tmp_path):
    table = pl.DataFrame({"wave": [1] * 10 + [2] * 10, "day": ["13/01/2020"] * 10 + ["01/02/2020"] * 10})
    table.write_parquet(path := tmp_path / "truth.parquet", row_group_size=10)
    release = pl.DataFrame({"day": [dt.date(2020, 2, 1)]})
    assert fs.marginals(path, release, where="wave=2").summary["new_record_share"] == 0


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ({"exclude": ["age=Total", "age=999"]}, 30),
        ({"exclude": ["age=Total", "age=under 18"]}, 25),
        ({"exclude": "age=Total", "where": "age=18 or more"}, 25),
        ({"where": "age=30"}, 20),
    ],
)
def test_a_column_with_a_cut_is_selected_by_its_bands_or_by_its_own_values(lines_kept, options, lines):
    ages = ["5"] * 10 + ["30"] * 20 + ["999"] * 5 + ["Total"]
    assert lines_kept({"age": ages}, cut="age=18", **options) == lines
