"""Time grows with the rows, and memory does not."""

import pytest

from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Point, Section, at_most
from benchmarks.workloads import core

SECTION = Section(
    40,
    "Growth with rows",
    "After the first line, each size is run once in a fresh process, at the default memory limit.",
)


def test_ten_times_the_rows(store, scratch, race, record):
    tile = Job(store[core.wide], scratch / "tile")
    outcome = race(Job(store[core.ten_times_wide], scratch), {"1M × 174": tile})
    assert outcome.answer.score == pytest.approx(outcome.peer_answers["1M × 174"].score, rel=1e-9)
    record(Figure("10M × 174", outcome.seconds, peer=outcome.fastest(), target=at_most(11)))


@pytest.mark.parametrize(
    ("workload", "name", "resident", "anonymous"),
    [
        pytest.param(core.wide, "1M × 174", at_most(1), None, id="1M"),
        pytest.param(core.three_times_wide, "3M × 174", None, None, id="3M"),
        pytest.param(core.ten_times_wide, "10M × 174", None, at_most(1), id="10M"),
        pytest.param(core.narrow, "6M × 10", None, None, id="6M"),
        pytest.param(core.hundred_million, "100M × 10", None, None, id="100M"),
    ],
)
def test_size(store, scratch, benchmark, alone, record, workload, name, resident, anonymous):
    pair = store[workload]
    pair.fill_page_cache()
    run = benchmark.pedantic(alone, (pair, scratch), {"warm_up": store[core.paper_size]})
    record(
        Figure(f"{name}: time", run.seconds),
        Figure(f"{name}: resident memory", run.resident_gb, "GB", target=resident),
        Figure(f"{name}: anonymous memory", run.anonymous_gb, "GB", target=anonymous),
        Point(f"{run.categories} categories", run.rows, run.seconds, run.resident_gb, run.anonymous_gb),
    )
