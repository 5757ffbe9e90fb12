"""With --by, each group is a release of its own."""

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS, assert_same_figures, figures
from tests.tables.support import LAYOUTS, LONG, RELEASE, TRUTH, assert_says, grid, records, refusal, shuffled

FIGURES = ("score_sum", "weighted_score", "combined_score", "penalties", "confusion", "coverage", "trend")


def stack(frames, name="epsilon"):
    return shuffled(pl.concat(frame.with_columns(pl.lit(value).alias(name)) for value, frame in frames.items()))


def assert_group_is(group, truth, release, **options):
    alone = figures(fs.score(truth, release, **KEYS, **options).summary)
    assert_same_figures(group, {name: alone[name] for name in ("rows", "categories", "score", *FIGURES)})


@pytest.mark.parametrize("release", ["wide", "long"])
@pytest.mark.parametrize("truth", LAYOUTS)
def test_one_truth_serves_every_group(truth, release):
    releases = {0.5: RELEASE, 2.0: RELEASE.head(5), 10.0: TRUTH}
    stacked = stack({epsilon: LAYOUTS[release](frame) for epsilon, frame in releases.items()})
    result = fs.score(LAYOUTS[truth](TRUTH), stacked, **KEYS if truth == release == "wide" else LONG, by="epsilon")
    groups = result.summary["groups"]
    assert [group["by"] for group in groups] == [{"epsilon": epsilon} for epsilon in releases]
    for group, frame in zip(groups, releases.values(), strict=True):
        assert_group_is(group, TRUTH, frame)
    assert result.summary["rows"] == 18
    assert result.score == pytest.approx(sum(group["score"] for group in groups) / 3)
    for table in (result.rows, result.by_map, result.by_time, result.by_category):
        assert set(table.collect()["epsilon"]) == set(releases)


def test_groups_survive_spilling():
    truth, releases = grid(1500, 4, 0), {1: grid(1500, 4, 1), 2: grid(700, 4, 2)}
    groups = fs.score(shuffled(truth), stack(releases), **KEYS, by="epsilon", memory="1MB").summary["groups"]
    for group, release in zip(groups, releases.values(), strict=True):
        assert_group_is(group, truth, release)


def test_a_truth_with_groups_is_matched_group_by_group():
    truth, release = stack({"a": TRUTH, "b": RELEASE}), stack({"a": RELEASE, "b": TRUTH})
    first, second = fs.score(truth, release, **KEYS, by="epsilon").summary["groups"]
    assert_group_is(first, TRUTH, RELEASE)
    assert_group_is(second, RELEASE, TRUTH)


def test_a_truth_may_have_some_of_the_columns():
    truth = stack({"a": TRUTH, "b": RELEASE}, "state")
    release = stack({1: truth, 2: stack({"a": RELEASE, "b": TRUTH}, "state")})
    groups = fs.score(truth, release, **KEYS, by="state,epsilon").summary["groups"]
    assert [tuple(group["by"].values()) for group in groups] == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]
    for group, pair in zip(
        groups, [(TRUTH, TRUTH), (TRUTH, RELEASE), (RELEASE, RELEASE), (RELEASE, TRUTH)], strict=True
    ):
        assert_group_is(group, *pair)


def test_a_group_that_the_release_lacks_is_scored_against_zeros():
    _, lacking = fs.score(stack({1: TRUTH, 2: TRUTH}), stack({1: RELEASE}), **KEYS, by="epsilon").summary["groups"]
    assert (lacking["rows"], lacking["score"], lacking["coverage"]["truth_only_rows"]) == (6, 0, 6)


def test_a_group_that_the_truth_lacks_is_refused():
    assert_says(refusal(stack({1: TRUTH}), stack({1: RELEASE, 7: RELEASE}), by="epsilon"), "truth", "epsilon", "7")


def test_the_release_must_have_the_columns():
    assert_says(refusal(stack({1: TRUTH}), RELEASE, by="epsilon"), "release", "epsilon", "--by")


def test_incidents_against_a_challenge_submission():
    result = fs.score(records(TRUTH), stack({1.0: RELEASE, 2.0: TRUTH}), **LONG, by="epsilon", metric="pie-chart")
    assert_group_is(result.summary["groups"][0], TRUTH, RELEASE, metric="pie-chart")
    assert result.summary["groups"][1]["score_sum"] == 6
