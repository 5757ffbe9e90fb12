"""Files to result folder, against queries that compute the row scores."""

from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.harness.race import Job
from benchmarks.peers import duckdb_query, polars_queries
from benchmarks.peers.decoding import ways_to_decode
from benchmarks.report.figures import Figure, Section, at_least, at_most
from benchmarks.workloads import core
from benchmarks.workloads.store import KEYS

SECTION = Section(
    10,
    "Against other tools",
    "The peers compute only the row scores, to one Parquet file, and each is checked to give fastscore's score for\n"
    "every row, to 1e-7. The long tables hold the cells above 0 of the first 250,000 wide rows, shuffled, with text\n"
    "labels for the categories.\n\n"
    "Where the time goes. Wide: decoding and the kernel take about two fifths each, and the rest is writing and the\n"
    "sums by segment. Narrow: the kernel and writing each cost more than decoding. Long: decoding takes a fifth,\n"
    "packing and partitioning a third, and laying the lines out in tiles a third. fastscore has to pair up every\n"
    "cell, for the confusion matrix and the check for repeats, while the queries keep only those above the threshold.",
)


def assert_same_scores(result, file):
    ours, theirs = (rows.select(*KEYS, "score").sort(KEYS).collect() for rows in (result.rows, pl.scan_parquet(file)))
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=0, abs_tol=1e-7)


@pytest.mark.parametrize(
    ("workload", "name", "speedup", "over_decoding"),
    [
        pytest.param(core.wide, "Wide, 1M × 174", at_least(6), at_most(1.6), id="wide"),
        pytest.param(core.narrow, "Narrow, 6M × 10", at_least(3), None, id="narrow"),
    ],
)
def test_expressions(store, scratch, race, record, workload, name, speedup, over_decoding):
    pair, file = store[workload], scratch / "polars.parquet"
    decoders = ways_to_decode(pair)
    peers = {"Polars expressions": partial(polars_queries.score_wide, pair, file), **decoders}
    outcome = race(Job(pair, scratch), peers)
    assert_same_scores(outcome.answer, file)
    assert {outcome.peer_answers[way] for way in decoders} == {2 * outcome.answer.summary["rows"]}
    decoding = outcome.fastest(*decoders, prefix="decoding by ")
    record(
        Figure(name, outcome.seconds, peer=outcome.fastest("Polars expressions"), target=speedup),
        Figure(name, outcome.seconds, peer=decoding, target=over_decoding),
    )


def test_long(store, scratch, race, record):
    pair = store[core.long]
    queries = {"Polars query": polars_queries.score_long, "DuckDB query": duckdb_query.score_long}
    peers = {name: partial(query, pair, scratch / f"{name}.parquet") for name, query in queries.items()}
    outcome = race(Job(pair, scratch), peers)
    records = pl.scan_parquet(pair.files).select(pl.len()).collect().item()
    for name in queries:
        assert_same_scores(outcome.answer, scratch / f"{name}.parquet")
        target = at_least(2.5) if name == outcome.fastest().name else None
        label = f"Long, {records / 1e6:.0f}M records in all"
        record(Figure(label, outcome.seconds, peer=outcome.fastest(name), target=target))
