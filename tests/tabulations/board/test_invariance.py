"""How the records are written and how the work is split change no figure, and the draw of `--nearest` is fair."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from fastscore.tabulations.marginals import computing
from tests.helpers import assert_same_figures, keyed
from tests.tables.support import shuffled
from tests.tabulations.board import oracle
from tests.tabulations.board.support import (
    ALL,
    EVERY_FLAG,
    assert_as_oracle,
    assert_same_result,
    expected,
    lines_of,
    records,
    three_tables,
)


def judged(tables, **options):
    truth, release, holdout = tables
    return fs.marginals(truth, release, holdout=holdout, **EVERY_FLAG | options)


def with_counts(table, seed, counts=(0, 1, 1, 1, 2, 3, 9)):
    return table.with_columns(count=np.random.default_rng(seed).choice(counts, table.height))


def expanded(table):
    return table[np.repeat(np.arange(table.height), np.ceil(table["count"].to_numpy()).astype(int))].drop("count")


@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_a_table_of_counts_has_the_oracles_figures_for_its_records(seed):
    tables = [with_counts(table, seed) for table in three_tables(seed, 150)]
    result = judged(tables)
    assert_as_oracle(result, expected(*map(expanded, tables), **EVERY_FLAG))
    assert "weighted-records" not in result.summary["warning_codes"]


@pytest.mark.parametrize("nearest", [ALL, 50])
def test_a_table_of_counts_gives_the_result_of_its_records(nearest):
    tables = [with_counts(table, 1) for table in three_tables(1)]
    assert_same_result(judged(tables, nearest=nearest), judged(map(expanded, tables), nearest=nearest))


@pytest.mark.parametrize("counted", [0, 1, 2], ids=["truth", "release", "holdout"])
def test_one_table_alone_may_hold_counts(counted):
    tables = [with_counts(table, 2) for table in three_tables(2)]
    mixed = [table if side == counted else expanded(table) for side, table in enumerate(tables)]
    assert_as_oracle(judged(mixed), expected(*map(expanded, tables), **EVERY_FLAG))


def test_fractional_weights_are_rounded_up_for_distances_and_people():
    columns = ["sex", "region", "rooms", "person", "wave"]
    tables = [with_counts(table, 3, (0.2, 1.0, 1.5, 2.75)) for table in three_tables(3, 60, columns)]
    got, want = (judged(sides, known="sex", secret="rooms").summary for sides in (tables, map(expanded, tables)))
    assert got["users"] == pytest.approx(want["users"])
    assert got["nearest"] == pytest.approx(want["nearest"])


@pytest.fixture(scope="module", params=[(), ("state",), ("run",)], ids=["whole", "by state", "by run"])
def large(request):
    """Tables that a megabyte cannot hold, their options, and the result with memory to spare."""
    by, line = list(request.param), pl.int_range(pl.len())
    truth, release, holdout = three_tables(4, 12_000)
    if by == ["state"]:
        truth, release, holdout = (table.with_columns(state=line % 7) for table in (truth, release, holdout))
    elif by:
        release = release.with_columns(run=line % 3)
    options = {"by": by, "nearest": 150}
    return (truth, release, holdout), options, judged((truth, release, holdout), **options)


def test_the_order_of_the_lines_changes_nothing(large):
    tables, options, want = large
    assert_same_result(judged(map(shuffled, tables), **options), want, options["by"])


@pytest.mark.parametrize("resources", [{"threads": 1, "memory": "1MB"}, {"threads": 3, "memory": "5MB"}], ids=str)
def test_threads_and_memory_change_nothing(large, resources):
    tables, options, want = large
    assert_same_result(judged(tables, **options, **resources), want, options["by"])


def test_text_files_give_the_result_of_frames(large, tmp_path):
    tables, options, want = large
    paths = [tmp_path / f"{side}.csv" for side in range(3)]
    for table, path in zip(tables, paths, strict=True):
        table.reverse().write_csv(path)
    assert_same_result(judged(paths, **options), want, options["by"])


@pytest.mark.parametrize("batch_bytes", [1, 300_000])
def test_the_size_of_a_batch_of_groups_changes_nothing(monkeypatch, batch_bytes):
    tables = [table.with_columns(state=pl.int_range(pl.len()) % 11) for table in three_tables(5, 1000)]
    options = {"by": "state", "nearest": 8}
    in_one_batch = judged(tables, **options)
    monkeypatch.setattr(computing, "MOST_BATCH_BYTES", batch_bytes)
    assert_same_result(judged(tables, **options), in_one_batch, ["state"])


def test_the_seed_changes_nothing_but_the_distances():
    first, other = (judged(three_tables(6), nearest=40, seed=seed).summary for seed in (1, 2))
    assert first["nearest"]["truth_median"] != other["nearest"]["truth_median"]
    assert_same_figures(first, {name: other[name] for name in ("k_marginal", "holdout", "disclosure", "users")}, 1e-12)


def drawn_from(release, seed):
    """The 101 numbers that are drawn. Each is a thousand times its distance, and each distance is a percentile."""
    truth = pl.DataFrame({"x": [-1000.0, 0.0]})
    distances = fs.marginals(truth, release, numeric="x", nearest=101, seed=seed).distances.collect()
    return (distances["release_distance"] * 1000).round(1).to_list()


def test_each_seed_draws_so_many_different_records_with_no_regard_to_the_others():
    release = pl.DataFrame({"x": np.arange(505) + 0.5})
    draws = [set(drawn_from(release, seed)) for seed in range(6)]
    assert all(len(draw) == 101 and draw <= set(release["x"]) for draw in draws)
    assert np.mean([len(a & b) for a, b in combinations(draws, 2)]) == pytest.approx(101 / 5, abs=4)


@pytest.mark.parametrize("as_counts", [False, True], ids=["records", "counts"])
def test_each_of_many_equal_records_is_as_likely_to_be_drawn_as_any_other(as_counts):
    counts = {0.5: 1500, 1.5: 333, 2.5: 40, 3.5: 12} | dict.fromkeys(np.arange(700) + 9.5, 1)
    release = pl.DataFrame({"x": list(counts), "count": list(counts.values())})
    drawn = Counter(x for seed in range(20) for x in drawn_from(release if as_counts else expanded(release), seed))
    for x in (0.5, 1.5, 2.5, 3.5):
        mean = drawn.total() * counts[x] / sum(counts.values())
        assert drawn[x] == pytest.approx(mean, abs=3 * np.sqrt(mean))


@pytest.mark.parametrize("memory", [None, "2MB"])
def test_a_single_copy_is_found_among_many_true_records(memory):
    columns = ["sex", "rooms", "hours", "income", "balance"]
    truth = records(9, 60_000, columns)
    planted = truth[41_234].with_columns(pl.col("balance") + 0.001)
    release = pl.concat([records(10, 19, columns).with_columns(sex=pl.lit("x")), planted])
    distances = keyed(fs.marginals(truth, release, nearest=20, memory=memory).distances, "percentile")
    spread = truth["balance"].max() - truth["balance"].min()
    assert distances[0]["release_distance"] == pytest.approx(0.001 / spread / len(columns), abs=1e-6)
    assert distances[6]["release_distance"] >= 1 / len(columns) - 1e-6


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_the_search_of_many_records_skips_none_that_is_nearest(memory):
    columns = ["sex", "rooms", "age", "gain", "income", "balance"]
    truth, holdout, release = (records(seed, size, columns) for seed, size in enumerate([12_000, 9000, 101]))
    result = fs.marginals(truth, release, holdout=holdout, nearest=101, memory=memory)
    lines, numeric = [lines_of(table) for table in (release, truth, holdout)], columns[2:]
    to_truth, to_holdout = (
        oracle.distances_between(lines[0], targets, lines[1], columns, numeric).min(axis=1) for targets in lines[1:]
    )
    got = result.distances.sort("percentile").collect()["release_distance"].to_numpy()
    assert got == pytest.approx(np.sort(to_truth), abs=oracle.EQUAL_WITHIN)
    assert result.summary["nearest"]["closer_share"] == pytest.approx(oracle.closer_share(to_truth, to_holdout))
