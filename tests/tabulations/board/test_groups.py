"""Each group of `--by` has the figures that the oracle gives it, with the kinds and bins of the whole truth."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from tests.helpers import assert_same_figures, keyed
from tests.tabulations.board import oracle
from tests.tabulations.board.support import EVERY_FLAG, assert_as_oracle, expected, group_of, records, three_tables

SEEDS = st.integers(0, 10_000)


def of_states(seed, sizes):
    """A truth, a release and a holdout of several states, in each of which incomes have another range."""
    states = [
        [table.with_columns(pl.col("income") * 4**state, state=state) for table in three_tables(seed + state, size)]
        for state, size in enumerate(sizes)
    ]
    return [pl.concat(tables) for tables in zip(*states, strict=True)]


def in_state(table, state):
    return table.filter(state=state).drop("state")


def assert_state_as_oracle(result, tables, **by):
    want = expected(*(in_state(table, by["state"]) for table in tables), whole_truth=tables[0], **EVERY_FLAG)
    assert_as_oracle(result, want, **by)


@settings(max_examples=5)
@given(SEEDS, st.permutations([5, 30, 150]))
def test_groups_that_the_truth_has(seed, sizes):
    truth, release, holdout = tables = of_states(seed, sizes)
    result = fs.marginals(truth, release, holdout=holdout, by="state", **EVERY_FLAG)
    for state in range(len(sizes)):
        assert_state_as_oracle(result, tables, state=state)


@settings(max_examples=5)
@given(SEEDS)
def test_one_truth_and_one_holdout_serve_several_releases(seed):
    truth, release, holdout = three_tables(seed, 120)
    releases = {"close": release, "copy": truth, "tiny": records(seed, 2)}
    stacked = pl.concat(table.with_columns(run=pl.lit(run)) for run, table in releases.items())
    result = fs.marginals(truth, stacked, holdout=holdout, by="run", **EVERY_FLAG)
    for run, table in releases.items():
        assert_as_oracle(result, expected(truth, table, holdout, **EVERY_FLAG), run=run)


@pytest.mark.parametrize("memory", [None, pytest.param("1MB", marks=pytest.mark.slow)])
def test_several_releases_of_each_group_of_the_truth(memory):
    truth, _, holdout = of_states(0, [100, 60])
    releases = {run: of_states(run, [70, 90])[1] for run in (1, 2, 3)}
    stacked = pl.concat(table.with_columns(run=run) for run, table in releases.items())
    result = fs.marginals(truth, stacked, holdout=holdout, by="run,state", memory=memory, **EVERY_FLAG)
    for run, release in releases.items():
        for state in (0, 1):
            assert_state_as_oracle(result, [truth, release, holdout], run=run, state=state)


def test_a_group_that_vanished_from_the_release_is_as_far_off_as_can_be():
    truth, release, holdout = tables = of_states(1, [100, 60, 80])
    result = fs.marginals(truth, release.filter(pl.col("state") != 1), holdout=holdout, by="state", **EVERY_FLAG)
    for state in (0, 2):
        assert_state_as_oracle(result, tables, state=state)
    whole = expected(*(in_state(table, 1) for table in tables), whole_truth=truth, **EVERY_FLAG)["summary"]
    want = {"k_marginal": 0.0, "k_marginal_within_map": 0.0, "release_records": 0, "worst_ks": None}
    want |= {
        "holdout": whole["holdout"],
        "users": {"truth": whole["users"]["truth"], "release": 0, "transition_tvd": 1.0},
        "nearest": {"median": None, "close_share": None, "closer_share": None},
        "disclosure": {"rooms": {"cap": 0.0, "baseline_cap": whole["disclosure"]["rooms"]["baseline_cap"]}},
    }
    assert_same_figures(group_of(result, state=1), want)
    assert {line["tvd"] for line in keyed(result.by_column.filter(state=1), "column").values()} == {1}


def test_a_group_that_the_holdout_lacks_is_not_compared_with_it():
    truth, release, holdout = tables = of_states(2, [100, 60])
    result = fs.marginals(truth, release, holdout=holdout.filter(state=0), by="state", **EVERY_FLAG)
    assert_state_as_oracle(result, tables, state=0)
    want = expected(in_state(truth, 1), in_state(release, 1), whole_truth=truth, **EVERY_FLAG)
    assert_as_oracle(result, want, state=1)
    assert_same_figures(
        group_of(result, state=1),
        {
            "holdout": {"release_records": None},
            "nearest": {"closer_share": None},
            "disclosure": {"rooms": {"holdout_cap": None}},
        },
    )


def test_the_whole_has_the_means_the_sums_and_the_worst_of_its_groups():
    truth, release, holdout = of_states(3, [100, 40, 70])
    summary = fs.marginals(truth, release, holdout=holdout, by="state", **EVERY_FLAG).summary

    def pooled(groups, sums=(), worst=(), means=()):
        rules = dict.fromkeys(sums, sum) | dict.fromkeys(worst, max) | dict.fromkeys(means, oracle.mean)
        return {name: rule(group[name] for group in groups) for name, rule in rules.items()}

    def of_side(groups):
        return pooled(
            groups,
            sums=["truth_records", "release_records", "unique_matches"],
            worst=["worst_ks", "worst_wasserstein"],
            means=["k_marginal", "k_marginal_within_map", "impossible_share"],
        ) | {
            "users": pooled(
                [group["users"] for group in groups], sums=["truth", "release"], means=["records_ks", "transition_tvd"]
            )
        }

    groups = summary["groups"]
    want = of_side(groups) | {"holdout": of_side([group["holdout"] for group in groups]), "disclosure": {}}
    want["nearest"] = pooled([group["nearest"] for group in groups], means=groups[0]["nearest"])
    for secret, figures in groups[0]["disclosure"].items():
        want["disclosure"][secret] = pooled([group["disclosure"][secret] for group in groups], means=figures)
    assert_same_figures(summary, want)


def test_a_truth_that_serves_several_releases_is_counted_once():
    truth, release, holdout = three_tables()
    stacked = pl.concat(release.with_columns(run=run) for run in (1, 2))
    summary = fs.marginals(truth, stacked, holdout=holdout, by="run", user="person").summary
    once = {"truth_records": truth.height, "users": {"truth": truth["person"].n_unique()}}
    assert_same_figures(summary, once | {"release_records": stacked.height, "holdout": once})
