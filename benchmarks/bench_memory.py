"""Hard shapes stay near the memory limit."""

import pytest

from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import hard
from benchmarks.workloads.core import CATEGORIES

SECTION = Section(
    50,
    "Under a memory limit",
    "Each is run once in a fresh process with `--memory 1GB`. The first is a pair of long tables with 100 cells a row\n"
    "in the truth. The others are 3M × 174, or 4 GB of counts. The last is also shuffled, and has 1.8M time segments.\n"
    "Times include loading the kernels.",
)

CASES = {
    "50,000 rows over 2M categories": hard.many_categories,
    "Shuffled": hard.large_shuffled,
    "One row group": hard.large_row_group,
    "Gzipped CSV": hard.large_gzip,
    "60% of rows in one map segment": hard.large_segment,
}


@pytest.mark.parametrize("name", CASES, ids=lambda name: CASES[name].name)
def test_limit(store, scratch, benchmark, alone, record, name):
    pair = store[CASES[name]]
    pair.fill_page_cache()
    run = benchmark.pedantic(alone, (pair, scratch), {"memory": "1GB"})
    shape = (run.rows, run.categories)
    if CASES[name] is hard.many_categories:
        assert shape == (store.scale.size(50_000), store.scale.size(2_000_000))
    else:
        assert shape == (store.scale.size(3_000_000), CATEGORIES)
    record(
        Figure(f"{name}: time", run.seconds),
        Figure(f"{name}: resident memory", run.resident_gb, "GB", target=at_most(1.5)),
        Figure(f"{name}: anonymous memory", run.anonymous_gb, "GB", target=at_most(1.5)),
    )
