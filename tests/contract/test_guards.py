"""Each guard fires in every command that the fault can reach, and advises only flags that the command has."""

import re

import polars as pl
import pytest

import fastscore as fs
from tests.contract.commands import AREAS, COMMANDS, KINDS, people
from tests.tables.support import assert_says

TRUTH, RELEASE = people(0), people(1)


def commands(is_chosen=lambda _: True):
    """Run a test with each command that reads keys, or with some of those."""
    chosen = [command for command in COMMANDS if command.reads_keys and is_chosen(command)]
    return pytest.mark.parametrize("command", chosen, ids=lambda command: command.name)


comparing = commands(lambda command: command.has_release)
seeing_the_release = commands(lambda command: command.has_release and command.sees_release_as_given)


def assert_warns(command, tables, codes, *words, **options):
    """Check that a run warns with one of the `codes`, says all the `words`, and names only flags that it has."""
    outcome = command(*tables, **options)
    assert set(outcome.codes) & set(codes.split()), outcome.said
    assert_says(outcome.said, *words)
    assert set(re.findall(r"--[a-z][a-z-]+", outcome.said)) <= command.flags
    return outcome


def counted(records, times=1):
    """Turn records into a long table of counts, with their amounts in bands."""
    bands = records.with_columns(amount=pl.col("amount") // 25 * 25 + 1).drop("height")
    return bands.group_by(pl.all()).len("count").sort(pl.all()).with_columns(pl.col("count").cast(int) * times)


def recoded(frame, column, changes):
    return frame.with_columns(pl.col(column).replace(changes))


@comparing
@pytest.mark.parametrize(
    ("column", "changes", "cause"),
    [
        ("area", {"01001": "1001"}, "leading zeros"),
        ("kind", {"beta": "BETA"}, "case"),
        ("kind", {"beta": "beta."}, "punctuation"),
    ],
)
def test_keys_that_nearly_meet(command, column, changes, cause):
    tables = TRUTH, recoded(RELEASE, column, changes)
    if command.name == "inference" and cause != "punctuation":  # It makes these meet, and says so.
        assert_says(command(*tables).said, "read as the truth's")
    else:
        assert_warns(command, tables, "keys-nearly-meet", f"'{column}'", cause)


@comparing
def test_areas_that_were_renamed(command):
    assert_warns(command, (TRUTH, recoded(RELEASE, "area", {"01001": "09190"})), "values-fail-to-meet truth-only-rows")


@comparing
@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (KINDS, [1, 2, 3], "labels"),
        (["2020-01-01", "2020-01-02", "2020-01-03"], [43831, 43832, 43833], "spreadsheet counts days"),
        ([1, 2, 3], [1.1, 1.9, 3.2], "fractions"),
        ([5, 15, 25], ["0-9", "10-19", "20-29"], "bands"),
    ],
)
def test_values_of_another_form(command, ours, theirs, cause):
    tables = people(0, ours), people(1, theirs)
    if command.name == "values":  # It then has no cell to compare.
        with pytest.raises(fs.InputError, match=f"'kind'.*{cause}"):
            command(*tables)
    else:
        assert_warns(command, tables, "values-fail-to-meet", "'kind'", cause)


@commands(lambda command: "--lookup" in command.flags)
@pytest.mark.parametrize(
    ("column", "values", "keys", "cause"),
    [
        ("area", AREAS, [1001, 1003, 44007], "leading zeros"),
        ("kind", KINDS, ["alpha", "Beta", "gamma"], "case"),
        ("kind", ["2020-01-01", "2020-01-02", "2020-01-03"], ["2020-01-01", "43832", "43833"], "counts days"),
    ],
)
def test_a_lookup_that_fails_to_meet(command, column, values, keys, cause):
    uses = {"level" if command.name == "tabulate" else "map_keys": "group"}
    tables = [people(seed, values if column == "kind" else KINDS) for seed in (0, 1)]
    lookup = pl.DataFrame({column: keys, "group": ["a", "b", "c"]})
    assert_warns(command, tables, "unmatched", "'group'", cause, lookup=lookup, **uses)


@commands(lambda command: "--lookup" in command.flags)
def test_a_lookup_that_spells_a_value_in_two_ways(command):
    lookup = pl.DataFrame({"area": AREAS, "group": ["north", "NORTH", "south"]})
    uses = {"level" if command.name == "tabulate" else "map_keys": "group"}
    assert_warns(command, (TRUTH, RELEASE), "keys-nearly-meet", "'NORTH', 'north'", lookup=lookup, **uses)


@seeing_the_release
@pytest.mark.parametrize("sentinel", [-666666666, 999999999])
def test_a_code_for_a_missing_count(command, sentinel):
    release = counted(RELEASE)
    release[7, "count"] = sentinel
    assert_warns(command, (counted(TRUTH), release), "sentinel", f"--missing-values={sentinel}")


@pytest.mark.parametrize(
    "command",
    [command for command in COMMANDS if command.name in ("marginals", "scatter", "values")],
    ids=lambda command: command.name,
)
def test_a_code_for_a_missing_amount(command):
    truth = TRUTH.clone()
    truth[3000, "amount"] = -9999
    options = {"x_range": None} if command.name == "scatter" else {}
    assert_warns(command, (truth, RELEASE), "sentinel", "'amount'", "--missing-values=-9999", **options)


@commands()
def test_a_total_among_the_values(command):
    def with_total(records):
        parts = counted(records, 7).with_columns(pl.col("count") + pl.int_range(pl.len()))
        sums = parts.group_by("area", "amount").agg(pl.sum("count")).with_columns(kind=pl.lit("any"))
        return pl.concat([parts, sums], how="diagonal")

    assert_warns(command, (with_total(TRUTH), with_total(RELEASE)), "total", "'kind'", "'any'")


@commands()
def test_a_line_that_is_called_total(command):
    assert_warns(
        command, [recoded(table, "kind", {"gamma": "Total"}) for table in (TRUTH, RELEASE)], "total", "'Total'"
    )


@commands()
@pytest.mark.parametrize(
    "codes", [["3.60610E+14", "3.60470E+14", "3.60050E+14"], [3.60610001001e17, 3.60470001001e17, 3.60050001001e17]]
)
def test_codes_that_were_rounded(command, codes):
    tables = [table.with_columns(pl.col("area").replace_strict(AREAS, codes)) for table in (TRUTH, RELEASE)]
    assert_warns(command, tables, "rounded-codes", "'area'")


@commands(lambda command: command.name != "inference")
def test_codes_of_mixed_lengths_under_a_prefix(command):
    tables = [recoded(table, "area", {"44007": "44"}) for table in (TRUTH, RELEASE)]
    uses = {"level": ["area", "area:2"]} if command.name == "tabulate" else {"map_keys": "area:2"}
    assert_warns(command, tables, "uneven-codes", "'area'", **uses)


@seeing_the_release
def test_numbers_that_nothing_judged(command):
    release = counted(RELEASE).with_columns(mean_income=pl.int_range(pl.len()) * 31.7)
    assert_warns(command, (counted(TRUTH), release), "unjudged-columns one-sided-columns", "'mean_income'")


@commands(lambda command: command.name != "marginals")
def test_a_survey_weight(command):
    assert_warns(
        command, (TRUTH.with_columns(PERWT=pl.int_range(pl.len()) % 90 + 1), RELEASE), "unused-weight", "PERWT"
    )


@commands()
def test_a_table_of_counts_is_not_counted_silently(command):
    tables = [counted(table).rename({"count": "n"}) for table in (TRUTH, RELEASE)]
    try:
        said = command(*tables).said
    except fs.InputError as refusal:
        said = str(refusal)
    assert_says(said, "'n'", "--count")


@pytest.mark.parametrize(
    ("command", "options", "gate"),
    [
        (fs.score, {"map_keys": "area", "category": "kind"}, "score>=0.9"),
        (fs.score, {"map_keys": "area", "category": "kind"}, "by_map.score>=0.9"),
        *(
            (fs.tabulate, {"level": "area", "table": "kind"}, f"{field}>=0.9")
            for field in (
                "score",
                "tables.area.kind.score",
                "by_table.score",
                "by_area.score",
                "by_area[table=kind].score",
            )
        ),
    ],
)
def test_blind_rows_fail_a_gate_on_a_score(command, options, gate):
    cells = pl.DataFrame({"area": ["a", "b", "c"]}).join(pl.DataFrame({"kind": range(200)}), how="cross")
    truth, release = (cells.with_columns(count=(pl.col("kind") % 2 == side) * 10) for side in (0, 1))
    (verdict,) = command(truth, release, **options, gate=gate).gates
    assert not verdict["passed"]
    assert "blind" in verdict["reason"]
