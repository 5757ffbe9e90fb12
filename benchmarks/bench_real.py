"""The shapes of real releases, against a Polars query that writes the same tables."""

from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from benchmarks.harness.race import Job
from benchmarks.peers.decoding import polars_batches
from benchmarks.peers.polars_cells import score_cells
from benchmarks.report.figures import Figure, Section, at_least, at_most
from benchmarks.workloads import real

SECTION = Section(
    5,
    "Real shapes",
    "The census has a line for each of 20M persons a side, in 500,000 blocks with text codes, and 252 categories of\n"
    "three parts. The page views have 28M lines in all, over 200 countries, 20 days and 9M categories of two parts.\n"
    "The Polars query joins the two sides' cells, and writes the rows and the sums by category. It is checked to give\n"
    "the same totals and confusion counts, and the same score wherever both sides keep a category. As CSV, the census\n"
    "is compared with Polars only reading the files. Memory is that of a fresh process with `--memory 1GB`.",
)

SHAPES = {
    "Census": (real.census, 5),
    "Census, shuffled, with text categories": (real.census_shuffled, 2),
    "Page views": (real.views, 3),
    "Page views, with titles": (real.views_titles, 1.5),
}


def assert_same_tables(result, folder, options, parts=""):
    keys = [*options["map_keys"], *options["time_keys"]]
    both = result.rows.join(pl.scan_parquet(folder / f"rows.parquet{parts}"), on=keys).collect()
    assert both.height == result.summary["rows"]
    comparable = both.filter(pl.col("jsd") < 1, ~pl.col("blind"))
    assert (comparable["score"] - comparable["score_right"]).abs().max() < 1e-7
    theirs = pl.scan_parquet(folder / f"by_category.parquet{parts}").rename({"t": "truth_total", "r": "release_total"})
    sums = [pl.len(), pl.col("truth_total", "release_total", "tp", "fp", "fn").sum()]
    assert_frame_equal(result.by_category.select(sums), theirs.select(sums), check_dtypes=False, check_exact=True)


@pytest.mark.parametrize("name", SHAPES, ids=lambda name: SHAPES[name][0].name)
def test_shape(store, scratch, race, record, name):
    workload, speedup = SHAPES[name]
    pair = store[workload]
    outcome = race(Job(pair, scratch), {"Polars query": partial(score_cells, pair, scratch / "polars")})
    assert_same_tables(outcome.answer, scratch / "polars", pair.options)
    record(Figure(name, outcome.seconds, peer=outcome.fastest(), target=at_least(speedup)))


def test_census_as_csv(store, scratch, race, record):
    pair, parquet = store[real.census_csv], store[real.census]
    readers = {
        "Polars batches": partial(polars_batches, pair, pl.scan_csv),
        "Polars, whole files": lambda: sum(len(pl.read_csv(file)) for file in pair.files),
    }
    outcome = race(Job(pair, scratch), readers)
    assert outcome.answer.score == pytest.approx(fs.score(*parquet.sides.values(), **parquet.options).score, rel=1e-9)
    record(Figure("Census as CSV", outcome.seconds, peer=outcome.fastest(prefix="reading by "), target=at_most(1.5)))


@pytest.mark.parametrize("name", ["Page views", "Page views, with titles"], ids=lambda name: SHAPES[name][0].name)
def test_memory(store, scratch, benchmark, alone, record, name):
    pair = store[SHAPES[name][0]]
    run = benchmark.pedantic(alone, (pair, scratch), {"memory": "1GB"})
    assert run.categories > run.rows / 2
    record(
        Figure(f"{name}, under 1GB: time", run.seconds),
        Figure(f"{name}, under 1GB: resident memory", run.resident_gb, "GB", target=at_most(1.4)),
    )
