"""Every figure about columns, copies, secrets and people is the oracle's."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests.helpers import CASES, assert_same_figures, keyed
from tests.tabulations.board.support import (
    ALL,
    COLUMNS,
    EVERY_FLAG,
    assert_as_oracle,
    checked,
    expected,
    records,
    three_tables,
)

SCORED = [name for name in COLUMNS if name not in ("person", "wave")]
SEEDS = st.integers(0, 10_000)
SOME_COLUMNS = st.lists(st.sampled_from(SCORED), min_size=2, max_size=5, unique=True)
PEOPLE = {"user": "person", "order": "wave"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("columns", {"map_keys": ["region"]}),
        ("copying", {"nearest": ALL, "known": ["region", "sex", "age"], "secret": ["marital"]}),
        ("panel", {"user": "person", "order": "year"}),
    ],
)
def test_the_oracle_and_the_tables_give_the_worked_examples(case, options):
    folder = CASES / "microdata" / case
    tables = {path.stem: pl.read_csv(path, infer_schema=False) for path in folder.glob("*.csv")}
    want, summary = expected(**tables, **options), json.loads((folder / "case.json").read_text())["summary"]
    summary.pop("columns", None)
    assert_same_figures(want["summary"], summary)
    for path in folder.glob("want/*.csv"):
        lines = pl.scan_csv(path)
        assert_same_figures(want[path.stem], keyed(lines, lines.collect_schema().names()[0]))
    assert_as_oracle(fs.marginals(**{side: folder / f"{side}.csv" for side in tables}, **options), want)


@given(SEEDS, SOME_COLUMNS, st.sampled_from([60, 150, 300]))
def test_columns_copies_and_secrets(seed, columns, size):
    truth, release, holdout = three_tables(seed, size, columns)
    checked(truth, release, holdout=holdout, nearest=ALL, known=columns[1:3], secret=columns[:1])


@given(SEEDS, SOME_COLUMNS)
def test_people_of_whom_some_have_no_name_or_place_and_some_have_ties(seed, columns):
    def unplaced(table):
        line = pl.int_range(pl.len())
        return table.with_columns(pl.when(line % 17 > 0).then("person"), pl.when(line % 13 > 0).then("wave"))

    truth, release, holdout = map(unplaced, three_tables(seed, 150, ["person", "wave", *columns]))
    checked(truth, release, holdout=holdout, **PEOPLE)


@given(SEEDS, st.tuples(*[st.integers(1, 4)] * 3))
def test_tables_of_a_few_records(seed, sizes):
    columns = ["region", "rooms", "country", "balance", "hours", "person", "wave"]
    truth, release, holdout = (records([seed, side], size, columns) for side, size in enumerate(sizes))
    design = {"map_keys": ["region"], "numeric": ["balance", "hours"], "categorical": ["country"], **PEOPLE}
    checked(truth, release, holdout=holdout, nearest=ALL, known=["rooms"], secret=["region"], **design)


def test_one_record_on_each_side():
    truth, release = (pl.DataFrame({"sex": [sex], "pay": [pay]}) for sex, pay in [("f", 10.5), ("f", 12.5)])
    result = checked(truth, release, numeric=["pay"], categorical=["sex"], nearest=1, known=["sex"], secret=["pay"])
    assert (result.summary["nearest"]["median"], result.summary["nearest"]["truth_median"]) == (0.5, None)


@pytest.mark.parametrize(
    "columns",
    [["sex", "region", "rooms"], ["income", "balance", "day"], ["country", "sex"], ["income"], ["sex"]],
    ids="+".join,
)
def test_columns_of_one_kind(columns):
    truth, release, holdout = three_tables(1, 200, columns)
    checked(truth, release, holdout=holdout, nearest=ALL)


@pytest.mark.parametrize("distinct", [30, 250, 270, 1100, 5000])
def test_numbers_with_few_and_with_many_values(distinct):
    def table(seed):
        rng = np.random.default_rng(seed)
        amounts = pl.Series(rng.permutation(1300) % distinct * 3 - 7 + rng.integers(2, size=1300) * seed)
        return records(seed, 1300, ["sex", "person"]).with_columns(amount=amounts / 2, pay=amounts % 23)

    design = {"known": ["amount"], "secret": ["pay"], "user": "person", "order": "amount"}
    checked(table(0), table(1).head(400), holdout=table(2).head(300), nearest=ALL, **design)


@pytest.mark.parametrize("levels", [41, 255, 256, 257, 600])
def test_a_categorical_column_of_many_levels(levels):
    def table(seed, size):
        jobs = pl.format("job {}", (pl.int_range(size) + 20 * seed) % (levels + seed) + 1000)
        return records(seed, size, ["sex", "hours", "person", "wave"]).with_columns(job=jobs)

    design = {"known": ["job"], "secret": ["sex"], **PEOPLE}
    checked(table(0, 900), table(1, 500), holdout=table(2, 300), nearest=ALL, **design)


@pytest.mark.parametrize("factor", [-1e3, 1e6, 1e15])
def test_numbers_far_outside_the_range_of_the_truth(factor):
    truth, release, holdout = three_tables(2, 200, ["sex", "income", "hours"])
    stretch = pl.col("income", "hours") * pl.when(pl.int_range(pl.len()) % 3 == 0).then(factor).otherwise(1)
    result = checked(truth, release.with_columns(stretch), holdout=holdout.with_columns(stretch), nearest=ALL)
    assert keyed(result.by_column, "column")["hours"]["outside_share"] > 0.3


@pytest.mark.parametrize("size", [22, 30, 39])
def test_a_number_on_an_interpolated_edge_is_in_the_bin_above_it(size):
    """The truth's numbers are 100 apart, so each edge is a multiple of 5, and the release has them all."""
    truth, release = (pl.DataFrame({"pay": range(0, 100 * size, step)}) for step in (100, 5))
    checked(truth, release, numeric=["pay"])


def test_numbers_that_are_large_beside_their_range():
    truth, release, holdout = (
        table.with_columns(pl.col("hours", "gain") + 10**9) for table in three_tables(3, 200, ["sex", "hours", "gain"])
    )
    checked(truth, release, holdout=holdout, nearest=ALL, known=["hours"], secret=["gain"])


def test_the_release_cannot_change_the_kind_of_a_column():
    truth, release, holdout = three_tables(4, 200, ["sex", "rooms", "age", "hours"])
    line = pl.int_range(pl.len())
    words = pl.when(line % 3 == 0).then(pl.format("word {}", line % 27)).otherwise(pl.col("hours").cast(pl.String))
    release = release.with_columns(hours=words, rooms=line % 30)
    result = checked(truth, release, holdout=holdout, nearest=ALL, known=["hours"], secret=["rooms"])
    assert [name for name, kind in result.summary["columns"].items() if kind == "numeric"] == ["age", "hours"]


@pytest.mark.parametrize("left", [None, "N", "7"])
def test_a_release_that_has_one_value_of_a_numeric_column(left):
    truth, release, holdout = three_tables(5, 200, ["sex", "age", "income"])
    checked(truth, release.with_columns(age=pl.lit(left, pl.String)), holdout=holdout, nearest=ALL)


def test_a_constant_column_that_is_said_to_be_numeric():
    truth, release, _ = three_tables(6, 100, ["sex", "rooms"])
    checked(truth.with_columns(rooms=3), release, numeric=["rooms"], nearest=ALL)


def test_the_words_for_a_blank_are_blanks_in_every_figure():
    tables = three_tables(7)
    truth, release, holdout = (
        table.with_columns(
            pl.col("age").fill_null(word), pl.col("income").fill_null(-999), pl.col("sex").fill_null("?")
        )
        for table, word in zip(tables, ["NA", ".", "N/A"], strict=True)
    )
    result = fs.marginals(truth, release, holdout=holdout, missing_values="-999,?", **EVERY_FLAG)
    assert_as_oracle(result, expected(*tables, **EVERY_FLAG))


def test_a_record_in_several_impossible_cells_counts_once():
    def table(seed):
        is_child = pl.col("hours") < 40
        return records(seed, 1500, ["sex", "hours"]).with_columns(
            marital=pl.when(is_child).then(pl.lit("child")).otherwise(pl.lit("widow")),
            pension=pl.when(is_child).then(pl.lit("no")).otherwise(pl.lit("yes")),
        )

    widows = table(1).with_columns(marital=pl.lit("widow")).head(500)
    result = checked(table(0), widows, holdout=table(2))
    assert result.summary["impossible_share"] == pytest.approx((widows["hours"] < 40).mean())
    assert "widow,no" in result.impossible.collect()["cell"]


@pytest.mark.parametrize(("each", "impossible_share"), [(39, 0), (40, 1)])
def test_a_cell_is_impossible_from_twenty_expected_records(each, impossible_share):
    truth = pl.DataFrame({"a": ["x", "y"] * each, "b": ["x", "y"] * each})
    assert checked(truth, pl.DataFrame({"a": ["x"], "b": ["y"]})).summary["impossible_share"] == impossible_share


@pytest.mark.parametrize("place", ["region", "sex", "hours"])
def test_a_map_with_segments_that_one_side_lacks(place):
    truth, release, holdout = three_tables(8, 300, ["region", "sex", "rooms", "hours", "income"])
    release = release.with_columns(pl.col("region").replace("south", "centre"))
    checked(truth, release, holdout=holdout, map_keys=[place], nearest=ALL)


def test_a_map_of_several_columns_is_one_column_whose_parts_may_be_known():
    tables = three_tables(8, 300, ["region", "sex", "rooms", "hours", "income", "person", "wave"])
    design = {"nearest": ALL, "known": ["sex", "hours"], "secret": ["region"], **PEOPLE}
    result = fs.marginals(*tables[:2], holdout=tables[2], map_keys="region,sex", **design)
    segment = pl.format("{},{}", "region", pl.col("sex").fill_null("")).alias("region,sex")
    design |= {"columns": ["region,sex", "rooms", "hours", "income", "wave"], "map_keys": ["region,sex"]}
    assert_as_oracle(result, expected(*(table.with_columns(segment) for table in tables), **design))


def test_a_cut_bins_what_is_known_and_what_is_secret():
    tables = three_tables(9, 200, ["sex", "hours", "gain", "income", "person", "wave"])
    design = {"nearest": ALL, "known": ["sex", "hours"], "secret": ["gain", "income"], **PEOPLE}
    result = fs.marginals(*tables[:2], holdout=tables[2], cut=["hours=20,41", "gain=1"], **design)
    assert_as_oracle(result, expected(*tables, edges={"hours": [20, 41], "gain": [1]}, **design))


@pytest.mark.parametrize(
    "design",
    [
        {"known": ["coast", "sex"], "secret": ["rooms"]},
        {"known": ["hours"], "secret": ["coast"]},
        {"user": "person", "order": "rank"},
    ],
    ids=["known", "secret", "order"],
)
def test_the_columns_of_a_lookup(design):
    lookup = pl.DataFrame(
        {"region": ["east", "north", "south", "west"], "coast": ["yes", "no", "no", "yes"], "rank": [10, 9, 100, 1]}
    )
    columns = ["sex", "region", "rooms", "hours"]
    tables = three_tables(10, 200, [*columns, "person"])
    result = fs.marginals(*tables[:2], holdout=tables[2], lookup=lookup, columns=columns, **design)
    joined = (table.join(lookup, on="region") for table in tables)
    assert_as_oracle(result, expected(*joined, columns=columns, **design))


def test_what_is_known_secret_or_the_order_need_not_be_scored():
    truth, release, holdout = three_tables(11)
    checked(truth, release, holdout=holdout, columns=["region", "rooms", "income"], **EVERY_FLAG)


@pytest.mark.parametrize("identifier", [pl.int_range(pl.len()) + 1000, pl.format("p{}", pl.int_range(pl.len()))])
def test_an_identifier_may_be_known(identifier):
    columns = ["sex", "rooms", "income"]
    tables = [table.with_columns(tax_id=identifier) for table in three_tables(12, 200, columns)]
    design = {"known": ["tax_id"], "secret": ["rooms"], "nearest": ALL}
    result = fs.marginals(*tables[:2], holdout=tables[2], **design)
    assert_as_oracle(result, expected(*tables, columns=columns, **design))
    assert result.summary["disclosure"]["rooms"]["unique_in_truth"] == 1


@pytest.mark.parametrize("order", ["day", "age", "income", "rooms"])
def test_an_order_of_dates_or_of_numbers_with_marks(order):
    truth, release, holdout = three_tables(13, 300, ["sex", "day", "age", "income", "rooms", "person"])
    named = (table.with_columns(pl.format("p{}", "person")) for table in (truth, release))
    checked(*named, holdout=holdout, user="person", order=order)


def test_people_without_an_order_and_people_of_one_record_each():
    truth, release, _ = three_tables(14)
    assert checked(truth, release, user="person").summary["users"]["transition_tvd"] is None
    result = checked(truth, release.with_columns(person=pl.int_range(pl.len())), **PEOPLE)
    assert_same_figures(result.summary["users"], {"release": release.height, "transition_tvd": 1.0})
