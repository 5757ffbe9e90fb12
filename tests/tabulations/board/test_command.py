"""The flags about copies, secrets and people as their users meet them: refusals, warnings, gates and comparisons."""

from functools import reduce
from operator import getitem
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import fastscore as fs
from tests.helpers import assert_same_figures, strict_json
from tests.tables.support import SECRET, assert_says, warned
from tests.tabulations.board.support import ALL, EVERY_FLAG, assert_as_oracle, expected, three_tables

TRUTH, RELEASE, HOLDOUT = three_tables()
FLAGS = f"--map region --holdout h.csv --nearest {ALL} --known sex,age --secret rooms --secret gain"
FLAGS += " --user person --order wave"


@pytest.fixture
def marginals(cli, tmp_path, monkeypatch):
    """Run the command with some flags, on the usual tables or on those that are given."""
    monkeypatch.chdir(tmp_path)

    def run(flags, truth=TRUTH, release=RELEASE, holdout=HOLDOUT):
        for path, table in {"t.csv": truth, "r.csv": release, "h.csv": holdout}.items():
            table.write_csv(path)
        return cli("marginals", "t.csv", "r.csv", *flags.split())

    return run


def confidential(table):
    """The table, with a column of words and one of numbers of which no message may show a value."""
    line = pl.int_range(pl.len())
    words = pl.Series(["alpha", "bravo", "delta"]).gather(table.select(line % 3).to_series())
    return table.with_columns(word=words + SECRET, income=line % 50 + int(SECRET) * 100, state=line % 2)


def assert_refused(run, *words):
    assert (run.returncode, run.stdout) == (2, ""), run.stderr
    assert_says(" ".join(run.stderr.split()), *words)
    assert [word for word in ("Traceback", SECRET) if word in run.stderr] == []
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--known sex,age --secret age", ["'age'", "--known", "--secret"]),
        ("--known sex,age --secret AGE", ["age", "--known", "--secret"]),
        ("--known sex", ["--known", "--secret"]),
        ("--secret sex", ["--known", "--secret"]),
        ("--order wave", ["--order", "--user"]),
        ("--user person --order person", ["'person'", "--user"]),
        ("--user person --order PERSON", ["person", "--user"]),
        ("--user person --map person", ["'person'", "--user"]),
        ("--user person --known person --secret sex", ["'person'", "--user"]),
        ("--user person --known sex --secret Person", ["person", "--user"]),
        ("--user state --by state", ["'state'", "--user"]),
        ("--user person --order word", ["--order", "'word'", "--lookup"]),
        ("--known sexx --secret age", ["'sexx'", "--known", "Did you mean 'sex'"]),
        ("--known sex --secret agee", ["'agee'", "--secret", "Did you mean 'age'"]),
        ("--user persn", ["'persn'", "--user", "Did you mean 'person'"]),
        ("--user person --order wav", ["'wav'", "--order", "Did you mean 'wave'"]),
        ("--nearest -1", ["--nearest"]),
        ("--nearest many", ["--nearest"]),
        ("--holdout absent.csv", ["absent.csv"]),
        ("--gate nearest.median>0", ["--nearest"]),
        ("--gate distances.release_distance>=0", ["--nearest"]),
        ("--nearest 9 --gate nearest.closer_share<0.6", ["--holdout"]),
        ("--gate holdout.k_marginal>0", ["--holdout"]),
        ("--gate disclosure.rooms.cap<1", ["--secret"]),
        ("--known sex --secret age --gate disclosure.rooms.cap<1", ["Did you mean 'disclosure.age.cap'"]),
        ("--known sex --secret age --gate disclosure.age.holdout_cap<1", ["--holdout"]),
        ("--gate users.records_ks<1", ["--user"]),
        ("--user person --gate users.transition_tvd<1", ["--order"]),
        ("--user person --gate by_column.transition_tvd<1", ["--order"]),
        ("--holdout h.csv --gate holdout.users.records_ks<1", ["--user"]),
        ("--gate k_marginal_within_map>0", ["--map"]),
    ],
)
def test_bad_flags_get_one_clear_error(marginals, flags, words):
    assert_refused(marginals(f"{flags} --out out", *map(confidential, (TRUTH, RELEASE, HOLDOUT))), *words)


@pytest.mark.parametrize(
    ("flags", "spoil", "words"),
    [
        ("", lambda table: table.drop("income"), ["'income'"]),
        ("--columns sex,age --known rooms --secret age", lambda table: table.drop("rooms"), ["'rooms'"]),
        ("--user person", lambda table: table.drop("person"), ["'person'"]),
        ("--by state", lambda table: table.drop("state"), ["'state'"]),
        ("--by state", lambda table: table.with_columns(pl.col("state") * int(SECRET)), ["group"]),
        ("", lambda table: table.clear(), ["no rows"]),
        ("", lambda table: table.with_columns(count=-int(SECRET)), ["negative"]),
    ],
    ids=["scored column", "known column", "user", "by column", "unknown group", "no records", "negative count"],
)
def test_a_bad_holdout_gets_one_clear_error(marginals, flags, spoil, words):
    truth, release, holdout = map(confidential, (TRUTH, RELEASE, HOLDOUT))
    assert_refused(marginals(f"{flags} --holdout h.csv --out out", truth, release, spoil(holdout)), "holdout", *words)


@pytest.mark.parametrize("flags", ["--known rooms --secret sex", "--known sex --secret rooms", "--user rooms"])
def test_a_release_must_have_the_columns_that_the_flags_name(marginals, flags):
    assert_refused(marginals(f"{flags} --out out", confidential(TRUTH), RELEASE.drop("rooms")), "release", "'rooms'")


def test_the_command_gives_the_oracles_figures_and_says_that_they_prove_nothing(marginals):
    run = marginals(f"{FLAGS} --out out --strict --allow values-fail-to-meet")
    assert run.returncode == 0, run.stderr
    assert_says(" ".join(run.stdout.split()), "privacy", "holdout", "nearest", "rooms", "gain")
    assert_as_oracle(fs.load("out"), expected(TRUTH, RELEASE, HOLDOUT, **EVERY_FLAG))


def test_columns_may_be_named_in_another_case_and_order():
    shouted = [table.select(pl.col(table.columns[::-1]).name.to_uppercase()) for table in (RELEASE, HOLDOUT)]
    result = fs.marginals(TRUTH, shouted[0], holdout=shouted[1], **EVERY_FLAG | {"known": "SEX,Age", "user": "Person"})
    assert_as_oracle(result, expected(TRUTH, RELEASE, HOLDOUT, **EVERY_FLAG))


def test_the_user_is_not_scored_even_if_it_is_among_the_columns():
    assert list(fs.marginals(TRUTH, RELEASE, user="person", columns="person,sex").summary["columns"]) == ["sex"]


def test_the_filters_apply_to_the_holdout_too():
    result = fs.marginals(TRUTH, RELEASE, holdout=HOLDOUT, exclude="rooms=2", **EVERY_FLAG)
    kept = (table.filter(pl.col("rooms") != 2) for table in (TRUTH, RELEASE, HOLDOUT))
    assert_as_oracle(result, expected(*kept, **EVERY_FLAG))


def test_gates_on_the_figures_pass_over_lines_that_cannot_have_them():
    gates = {
        "by_column.ks<0.9": True,
        "by_marginal.ks<0.9": True,
        "by_column.lost_levels<9": True,
        "by_column.transition_tvd<0.99": True,
        "by_column[column=income].wasserstein<0": False,
        "impossible.release_share<0": True,
        "nearest.close_share<0.01": False,
        "disclosure.rooms.cap<0.9": True,
        "users.records_ks<0": False,
        "holdout.k_marginal>100": True,
    }
    result = fs.marginals(TRUTH, RELEASE, holdout=HOLDOUT, **EVERY_FLAG, gate=list(gates))
    assert dict(zip(gates, (verdict["passed"] for verdict in result.gates), strict=True)) == gates


@pytest.mark.parametrize("side", range(3), ids=["truth", "release", "holdout"])
@pytest.mark.parametrize("column", ["person", "wave"])
def test_records_without_a_person_or_a_place_are_warned_of_once(side, column):
    tables = [TRUTH, RELEASE, HOLDOUT]
    tables[side] = tables[side].with_columns(pl.when(pl.int_range(pl.len()) != 7).then(column))
    result = fs.marginals(*tables[:2], holdout=tables[2], user="person", order="wave")
    assert result.summary["warning_codes"].count("unplaced-records") == 1
    assert_says(warned(result), "--user", "--order")


@pytest.mark.parametrize(
    ("weight", "options", "is_warned"),
    [
        ("pwgtp", {"nearest": 10}, True),
        ("pwgtp", {"known": "sex", "secret": "rooms"}, True),
        ("pwgtp", {"user": "person"}, True),
        ("pwgtp", {}, False),
        ("n", {"nearest": 10}, False),
    ],
)
def test_survey_weights_under_figures_about_single_records_are_warned_of(weight, options, is_warned):
    sides = (table.with_columns((pl.col("rooms") * 10).alias(weight)) for table in (TRUTH, RELEASE))
    result = fs.marginals(*sides, count=weight, **options)
    assert ("weighted-records" in result.summary["warning_codes"]) == is_warned
    assert (f"'{weight}'" in warned(result)) == is_warned


@pytest.mark.parametrize(("shared", "is_warned"), [(0, False), (60, True), (TRUTH.height, True)])
def test_a_holdout_that_has_records_of_the_truth_is_warned_of(shared, is_warned):
    result = fs.marginals(TRUTH, RELEASE, holdout=pl.concat([HOLDOUT, TRUTH.head(shared)]))
    assert ("holdout-in-truth" in result.summary["warning_codes"]) == is_warned


def test_a_holdout_that_shares_records_by_chance_is_not_warned_of():
    truth, release, holdout = three_tables(1, 600, ["sex", "region", "rooms", "hours"])
    summary = fs.marginals(truth, release, holdout=holdout).summary
    assert summary["holdout"]["new_record_share"] < 0.7
    assert "holdout-in-truth" not in summary["warning_codes"]


def test_strict_refuses_such_a_warning_unless_it_is_allowed(marginals):
    assert_refused(marginals("--holdout t.csv --strict --out out"), "holdout-in-truth")
    assert marginals("--holdout t.csv --strict --allow holdout-in-truth --allow values-fail-to-meet").returncode == 0


def test_diff_compares_every_kind_of_figure(marginals, cli):
    before = strict_json(marginals(f"{FLAGS} --out a --json").stdout)
    after = strict_json(marginals(f"{FLAGS} --out b --json", release=TRUTH).stdout)
    changes = strict_json(cli("diff", "a", "b", "--json").stdout)["figures"]
    for path in ("worst_ks", "nearest.close_share", "disclosure.rooms.cap", "users.transition_tvd"):
        a, b = (reduce(getitem, path.split("."), summary) for summary in (before, after))
        assert_same_figures(changes[path], {"a": a, "b": b, "change": b - a})
    assert changes["holdout.k_marginal"]["change"] == 0
    assert cli("diff", "a", "b").returncode == 0


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_diff_takes_a_result_that_lacks_those_figures(marginals, cli, order):
    marginals(f"{FLAGS} --out a")
    marginals("--map region --ignore person --out b")
    assert cli("diff", *order).returncode == 0
    assert strict_json(cli("diff", *order, "--json").stdout)["figures"]["k_marginal"]["change"] == 0


@pytest.mark.parametrize("by", [None, "run"])
def test_the_workbook_has_each_table_and_the_nested_figures(tmp_path, by):
    release = pl.concat(RELEASE.with_columns(run=run) for run in (1, 2)) if by else RELEASE
    result = fs.marginals(TRUTH, release, holdout=HOLDOUT, by=by, **EVERY_FLAG)
    fs.build_report(result, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    for name in ("by_column", "distributions", "distances"):
        assert book[name].max_row == result.table(name).collect().height + 1
    numbers = [cell for sheet in book for row in sheet.values for cell in row if isinstance(cell, float)]
    for path in ("nearest.closer_share", "disclosure.gain.cap", "users.records_ks", "holdout.k_marginal"):
        assert pytest.approx(reduce(getitem, path.split("."), result.summary)) in numbers, path
