"""`tabulate` and `marginals`."""

from functools import partial

import polars as pl
import pytest

from benchmarks.harness.race import Job
from benchmarks.peers import sdmetrics_pairs
from benchmarks.peers.polars_tabulations import LEVELS, TABLES, absolute_errors, group_each_pair
from benchmarks.report.figures import Figure, Section, Timing, at_least, at_most
from benchmarks.workloads import microdata, real
from benchmarks.workloads.store import FULL, TINY, Pair, Store

SECTION = Section(
    6,
    "Tabulations and marginals",
    "`tabulate` judges the census at five levels on five tables, and writes every table. Its Polars query gives "
    "only each\n"
    "one's sum of absolute errors. `marginals` has 5M records a side, and its Polars loop only groups each pair "
    "of ten\n"
    "columns. SDMetrics 0.32 is run once, unsampled, for the same pairs' total variation alone. Memory is that of "
    "a fresh\n"
    "process with `--memory 1GB`, of which about 0.3 GB is the libraries' own.",
)
TABULATING = {
    "command": "tabulate",
    "level": {name: f"geoid:{length}" for name, length in LEVELS.items()},
    "table": {name: columns for name, columns in TABLES.items() if columns},
    "cut": "age=18,65",
}


def without_roles(pair):
    return Pair(pair.truth, pair.release, {})


def test_tabulate(store, scratch, race, record):
    pair = without_roles(store[real.census])
    outcome = race(Job(pair, scratch, **TABULATING), {"Polars query": partial(absolute_errors, pair)})
    for (level, table), total in outcome.peer_answers["Polars query"].items():
        figures = outcome.answer.summary["tables"][level][table]
        assert figures["mae"] * figures["n"] == pytest.approx(total)
    record(Figure("Census, 5 levels × 5 tables", outcome.seconds, peer=outcome.fastest(), target=at_least(3)))


def test_tabulate_ten_times_as_much(store, scratch, benchmark, alone, record):
    pairs, options = [without_roles(store[real.census]), store[microdata.ten_censuses]], TABULATING | {"memory": "1GB"}
    for pair in pairs:
        pair.fill_page_cache()
    (scratch / "one").mkdir()
    options["warm_up"] = without_roles(Store(store.root, TINY)[real.census])
    one, ten = alone(pairs[0], scratch / "one", **options), benchmark.pedantic(alone, (pairs[1], scratch), options)
    record(
        Figure(
            "Ten censuses, under 1GB: time", ten.seconds, peer=Timing("one census", one.seconds), target=at_most(11)
        ),
        Figure("Ten censuses, under 1GB: resident memory", ten.resident_gb, "GB", target=at_most(1.4)),
    )


def test_marginals(store, scratch, race, record):
    pair = store[microdata.survey]
    outcome = race(Job(pair, scratch, command="marginals"), {"Polars loop": partial(group_each_pair, pair)})
    ours = dict(outcome.answer.by_marginal.select("columns", "tvd").collect().rows())
    for columns, sides in outcome.peer_answers["Polars loop"].items():
        shares = pl.concat(
            own.with_columns(pl.col("len") / pl.sum("len") * sign) for own, sign in zip(sides, (1, -1), strict=True)
        )
        tvd = shares.group_by(columns).sum()["len"].abs().sum() / 2
        assert (
            ours["+".join(columns)] <= tvd + 1e-12
            if "age" in columns
            else ours["+".join(columns)] == pytest.approx(tvd)
        )
    record(Figure("Records, 10 columns", outcome.seconds, peer=outcome.fastest(), target=at_least(3)))
    if store.scale == FULL:
        seconds, theirs = sdmetrics_pairs.run_apart(store.root / "sdmetrics", pair.truth, pair.release)
        assert all(ours[name] == pytest.approx(tvd) for name, tvd in theirs.items() if "age" not in name.split("+"))
        record(Figure("Records, 10 columns, beside SDMetrics", outcome.seconds, peer=Timing("SDMetrics", seconds)))


@pytest.mark.parametrize(
    ("workload", "name"),
    [(microdata.sixty_columns, "60 columns"), (microdata.many_levels, "two columns of 100,000 levels")],
    ids=["columns", "levels"],
)
def test_memory_of_marginals(store, scratch, benchmark, alone, record, workload, name):
    run = benchmark.pedantic(alone, (store[workload], scratch), {"command": "marginals", "memory": "1GB"})
    record(
        Figure(f"Records, {name}, under 1GB: time", run.seconds),
        Figure(f"Records, {name}, under 1GB: resident memory", run.resident_gb, "GB", target=at_most(1.4)),
    )
