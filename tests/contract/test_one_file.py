"""A file that holds both sides gives every command the figures of two files."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.contract.commands import COMMANDS, people
from tests.helpers import assert_same_figures
from tests.tables.support import assert_says

LINES = people(0).with_columns(sf=pl.int_range(pl.len()) % 5, dp=pl.int_range(pl.len()) % 7)
WIDE = pl.DataFrame(
    {"area": ["01", "02", "11"], "x_sf": [1, 50, 7], "y_sf": [9, 0, 3], "x_dp": [2, 41, 7], "y_dp": [4, 3, 3]}
)
commands = pytest.mark.parametrize(
    "command", [command for command in COMMANDS if command.sees_release_as_given], ids=lambda command: command.name
)


def side(name):
    return LINES.rename({name: "count"}).drop("sf", "dp", strict=False)


@commands
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("way", ["count", "suffixes"])
def test_both_sides_in_one_file(command, way, suffix, tmp_path):
    both, options = LINES, {"count": "sf,dp"}
    if way == "suffixes":
        both, options = LINES.rename({"sf": "count_sf", "dp": "count_DP"}), {"suffixes": "_sf,_dp", "count": "count"}
    path = tmp_path / f"both{suffix}"
    (both.write_csv if suffix == ".csv" else both.write_parquet)(path)
    expected = command(side("sf"), side("dp"), count="count")
    assert_same_figures(command(path, path, **options).figures, expected.figures)
    if "--engine" in command.flags:
        assert_same_figures(command.on_cluster(path, path, **options).figures, expected.figures)


def test_values_of_one_file():
    by_suffix = fs.values(WIDE, WIDE, map_keys="area", suffixes="_sf,_dp").summary["values"]
    assert {name: figures["mae"] for name, figures in by_suffix.items()} == {"x": 10 / 3, "y": 8 / 3}
    assert fs.values(WIDE, WIDE, map_keys="area", count="x_sf,x_dp").summary["values"] == {"x_dp": by_suffix["x"]}


@pytest.mark.parametrize("table", ["kind", None])
def test_tabulate_takes_two_wide_tables(table):
    sides = [WIDE.select("area", x=f"x{suffix}", y=f"y{suffix}") for suffix in ("_sf", "_dp")]
    design = {"level": ["area", "area:1"], "table": table}
    long = [wide.unpivot(index="area", variable_name="kind", value_name="count") for wide in sides]
    expected = fs.tabulate(*long, **design).summary["tables"]
    assert_same_figures(fs.tabulate(*sides, **design).summary["tables"], expected)
    assert_same_figures(fs.tabulate(WIDE, WIDE, suffixes="_sf,_dp", **design).summary["tables"], expected)


def test_two_wide_tables_are_guarded_as_for_a_score(tmp_path):
    rng = np.random.default_rng(0)
    sides = [
        pl.DataFrame({"area": range(100, 300), "m": rng.poisson(90, 200), "f": rng.poisson(90, 200)}) for _ in "tr"
    ]
    land = pl.Series("land", rng.integers(10**5, size=200))
    design = {"level": "area", "table": "sex"}
    summary = fs.tabulate(*(side.with_columns(land) for side in sides), **design).summary
    assert summary["warning_codes"] == ["identical-column"]
    for name, side in zip("tr", (sides[0], sides[1].reverse()), strict=True):
        side.to_pandas().to_csv(tmp_path / f"{name}.csv")
    with_indexes = fs.tabulate(tmp_path / "t.csv", tmp_path / "r.csv", **design)
    assert_same_figures(with_indexes.summary["tables"], fs.tabulate(*sides, **design).summary["tables"])


def test_a_file_that_is_compared_with_itself_is_pointed_to_its_suffixes(tmp_path):
    WIDE.write_csv(path := tmp_path / "both.csv")
    for command in (fs.score, fs.values):
        assert command(path, path, map_keys="area").summary["warning_codes"] == ["same-file"]
    assert_says(" ".join(fs.check(path, path)["warnings"]), "'_sf' and '_dp'", "--suffixes")


def test_the_release_takes_the_second_count_even_if_the_truth_lacks_it():
    assert (
        fs.values(WIDE.drop("x_dp"), WIDE, map_keys="area", count="x_sf,x_dp").summary["values"]["x_dp"]["mae"]
        == 10 / 3
    )


def test_a_misspelt_column_does_not_make_records_wide():
    with pytest.raises(fs.InputError, match="no column 'knid'"):
        fs.tabulate(people(0), people(1), level="area", table="knid")
    households = pl.DataFrame({"home": range(5), "hours": 8, "income": 100})
    with pytest.raises(fs.InputError, match="Did you mean 'income'"):
        fs.tabulate(households, households, level="home", table="incme")


@pytest.mark.parametrize(
    ("table", "suffixes", "words"),
    [
        (WIDE, "_sf", ["two different"]),
        (WIDE, ",_dp", ["two different"]),
        (WIDE, "_sf,_SF", ["two different"]),
        (WIDE, "_sf,_db", ["release", "no column that ends in '_db'"]),
        (WIDE.with_columns(x=1), "_sf,_dp", ["'x_sf' and 'x'", "one name"]),
    ],
)
def test_suffixes_that_do_not_fit(table, suffixes, words):
    with pytest.raises(fs.InputError) as caught:
        fs.score(table, table, map_keys="area", suffixes=suffixes)
    assert_says(str(caught.value), *words)
