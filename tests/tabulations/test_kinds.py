"""The truth alone decides a column's kind and bins, over all its lines and for all groups."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests.helpers import assert_same_figures, figures, keyed
from tests.tables.support import assert_says, shuffled, warned
from tests.tabulations import oracle


def with_sex(values, name="x"):
    return pl.DataFrame({"sex": np.resize(["F", "M", "M"], len(values)), name: values})


def kind_of(values, name="x", **options):
    table = with_sex(values, name)
    return fs.marginals(table, table, **options).summary["columns"].get(name, "skipped")


def amounts(seed, size, distinct, zero_share, marks):
    """As the oracle takes them: numbers, marks and blanks in one list."""
    rng = np.random.default_rng(seed)
    values = (rng.integers(1, distinct, size) / 4 * (rng.random(size) >= zero_share)).tolist()
    return [rng.choice([None, *marks]) if rng.random() < 0.1 else value for value in values]


@given(st.integers(0, 1000), st.sampled_from([60, 100_000]), st.sampled_from([0, 0.3, 0.9]), st.booleans())
def test_bins_marks_and_copies_equal_the_oracle(seed, distinct, zero_share, is_sorted):
    """Sorted lines start with zeros alone, so the column is held in another way."""
    sides = [
        amounts(seed, 2500, distinct, zero_share, ["N", "90+"]),
        amounts(seed + 1, 900, distinct, 0.1, list("NUVWXYZ")),
    ]
    lines = [[{"sex": "FMM"[place % 3], "x": value} for place, value in enumerate(side)] for side in sides]
    tables = [with_sex([None if value is None else str(value) for value in side]) for side in sides]
    result = fs.marginals(*(table.sort("x") if is_sorted else table for table in tables))
    binned = oracle.binned(lines, ["x"])
    want = {"+".join(columns): oracle.marginal(binned, columns) for columns in (["x"], ["sex", "x"])}
    assert_same_figures(keyed(result.by_marginal, "columns"), want)
    assert_same_figures(result.summary, oracle.copies(lines) | {"truth_records": 2500, "release_records": 900})


def test_zeros_share_no_bin_with_amounts():
    gains = np.random.default_rng(0).lognormal(8, 1, 5000)
    result = fs.marginals(with_sex(gains * (np.arange(5000) % 25 == 0)), with_sex(gains))
    assert keyed(result.by_marginal, "columns")["x"]["tvd"] == pytest.approx(0.96)
    assert result.worst_cells.filter(columns="x").collect()["cell"].to_list() == ["0", "over 0"]


NUMBERS = [str(number) for number in range(0, 42, 2)] * 2
CLOCK = [dt.time(6, minute) for minute in range(21)] * 2


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (NUMBERS, "numeric"),
        ([value for value in NUMBERS if value != "0"], "categorical"),
        ([*NUMBERS, *"ABCDE", "NA", "N/A", "."], "numeric"),
        ([*NUMBERS, *"ABCDEF"], "categorical"),
        ([*map(str, np.arange(3000) / 8 % 200), *"ABCDEF"], "categorical"),
        (CLOCK, "numeric"),
        ([time.strftime("%I:%M %p") for time in CLOCK], "numeric"),
        ([dt.timedelta(hours=time.minute * 5) for time in CLOCK], "numeric"),
        ([f"{time.minute} days 02:00:00" for time in CLOCK], "numeric"),
        ([*(f"12/{time.minute + 1}/2019" for time in CLOCK), "unknown"], "numeric"),
        ([f"{number},000" for number in NUMBERS[1:21] * 2] + ["1,234,567"], "numeric"),
    ],
)
def test_more_than_twenty_amounts_and_at_most_five_marks(values, kind):
    assert kind_of(values) == kind_of(values[::-1]) == kind


@pytest.mark.parametrize(
    ("values", "name", "kind"),
    [
        (np.arange(500) * 2 + 7000, "x", "skipped"),
        (np.arange(500) ** 2 * 9973, "x", "numeric"),
        (np.arange(500) ** 2 * 9973, "person_id", "skipped"),
        (np.arange(500) ** 2 * 9973, "Case No", "skipped"),
        (np.arange(500) ** 2 * 9973, "paid", "numeric"),
        (np.arange(500) // 2, "household_id", "numeric"),
        (np.arange(500) + 0.5, "x", "numeric"),
        (["unknown"] * 1000 + [f"p{number}" for number in range(12_000)], "x", "skipped"),
    ],
)
def test_identifiers(values, name, kind):
    assert kind_of(values, name) == kind_of(values[::-1], name) == kind


def test_the_user_may_state_a_kind():
    assert kind_of([1, 2, 3] * 9, numeric="x") == kind_of([*NUMBERS, *"ABCDEFG"], numeric="x") == "numeric"
    assert kind_of(np.arange(500), numeric="x") == "numeric"
    assert kind_of(np.arange(500), categorical="x") == "categorical"
    with pytest.raises(fs.InputError, match="no number"):
        kind_of(["a", "b"], numeric="x")
    with pytest.raises(fs.InputError, match="categorical="):
        kind_of([1, 2], numeric="x", categorical="x")


def test_amounts_with_a_unit_are_not_taken_for_labels_in_silence():
    table = with_sex([f"${number}" for number in NUMBERS])
    assert_says(warned(fs.marginals(table, table)), "'x'", "--numeric", "--categorical")


def test_blanks_beside_numbers_and_those_that_the_user_names():
    def tvd(ours, theirs, **options):
        return keyed(fs.marginals(with_sex(ours), with_sex(theirs), **options).by_marginal, "columns")["x"]["tvd"]

    assert tvd([1, 2, None, None], ["1", "2", "NA", "."]) == tvd([1, None], ["1", "NA"], categorical="x") == 0
    assert tvd(["FR", None], ["FR", "NA"]) == 0.5
    assert tvd(["FR", None], ["FR", "NA"], missing_values="NA") == tvd([1.0, 99.0], [1, None], missing_values=99) == 0


def test_all_groups_have_the_same_bins_and_no_release_changes_another():
    rng = np.random.default_rng(0)
    truth = with_sex(np.r_[rng.integers(1, 10**6, 5000), np.arange(1, 16) * 1000]).with_columns(
        is_small=pl.int_range(5015) >= 5000
    )
    release = truth.with_columns(pl.col("x") + 900_000 * pl.col("is_small"))
    assert [group["k_marginal"] for group in fs.marginals(truth, release, by="is_small").summary["groups"]] == [1000, 0]
    truth, release = truth.drop("is_small"), release.drop("is_small").cast(pl.String)
    stacked = pl.concat([release.with_columns(run=1), release.with_columns(x=pl.format("a{}", "x"), run=2)])
    together = fs.marginals(truth, shuffled(stacked), by="run").summary
    alone = figures(fs.marginals(truth, release).summary)
    assert_same_figures(alone, {name: value for name, value in together["groups"][0].items() if name != "by"})
    assert (together["truth_records"], together["release_records"]) == (5015, 10_030)


def test_a_copy_in_32_bit_floats_is_a_copy():
    truth = with_sex(np.random.default_rng(0).normal(25, 4, 900))
    assert fs.marginals(truth, truth.cast({"x": pl.Float32})).summary["new_record_share"] == 0


def test_the_terminal_says_what_was_compared(tmp_path, cli):
    with_sex(NUMBERS).write_csv(tmp_path / "t.csv")
    with_sex(NUMBERS[:30]).write_csv(tmp_path / "r.csv")
    said = cli("marginals", tmp_path / "t.csv", tmp_path / "r.csv").stdout
    assert_says(said, "The truth has 42 records, and the release has 30", "cut into bins: x.", "Categorical: sex.")


def test_diff_notices_another_truth():
    def result(truth):
        return fs.marginals(with_sex(truth), with_sex([1, 2, 3] * 9))

    first = result([1, 2, 3] * 20)
    others = [3, 2, 1] * 20, [1, 2, 3] * 21, [1, 1, 1, 2, 3] * 12
    assert [fs.diff(first, result(truth))["truths_differ"] for truth in others] == [False, True, True]


DAYS = pl.date_range(dt.date(2020, 1, 1), dt.date(2021, 12, 31), eager=True).repeat_by(4).explode()
THIRDS = np.tile([2 / 3] * 20 + list(np.arange(30) / 7 + 1), 30)
WORDS = list("abcdefgh") * 125
# The truth's values, and the same ones as the release has them.
COPIES = {
    "32-bit floats with ties on an edge": (THIRDS, THIRDS.astype(np.float32)),
    "a few 32-bit floats": (THIRDS[19:22].repeat(50), THIRDS[19:22].repeat(50).astype(np.float32)),
    "32-bit floats that were widened": (THIRDS.astype(np.float32), THIRDS.astype(np.float32).astype(np.float64)),
    "dates as digits": (DAYS.dt.to_string("%Y%m%d"), DAYS),
    "dates as whole numbers": (DAYS.dt.to_string("%Y%m%d").cast(pl.Int64), DAYS),
    "R's booleans": (["TRUE", "FALSE", "NA"] * 50, [1, 0, None] * 50),
    "two decimal marks among words": (["1,5"] * 1100 + WORDS + ["2.5"] * 900, ["1.5"] * 1100 + WORDS + ["2.5"] * 900),
    "the end of time": ([dt.datetime.max] * 99 + [*DAYS.cast(pl.Datetime)],) * 2,
}


@pytest.mark.parametrize("order", [pl.DataFrame.clone, pl.DataFrame.reverse, shuffled])
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_in_another_form_is_at_no_distance(copy, order):
    truth, release = map(with_sex, COPIES[copy])
    result = fs.marginals(order(truth), release, missing_values="NA")
    assert result.by_marginal.collect()["tvd"].max() == 0
    assert (result.summary["new_record_share"], result.summary["warnings"]) == (0, [])


def test_a_table_of_counts_has_no_identifier():
    truth = pl.DataFrame({"age": range(100), "year": 2020, "count": range(100, 800, 7)})
    summary = fs.marginals(truth, truth).summary
    assert (summary["columns"], summary["warnings"]) == ({"age": "numeric", "year": "categorical"}, [])
