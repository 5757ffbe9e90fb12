"""What the checks on untidy tables add to a run."""

import time

import pytest

from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import core, real
from fastscore.engine import driver
from fastscore.engine.finishing import stages as finish
from fastscore.engine.sink import Sink
from fastscore.runtime.workspace import Workspace

SECTION = Section(
    36,
    "Checks on the input",
    "The share of the default job that goes on looking for totals, codes, near misses and inputs that have changed.\n"
    "It is less than the noise between two runs, so the checks are timed inside the run, over all its rounds.",
)

WORKLOADS = {
    "Census": real.census,
    "Page views": real.views,
    "Wide": core.wide,
    "Narrow": core.narrow,
    "Long": core.long,
}


def timed(function, seconds):
    def call(*arguments, **options):
        start = time.perf_counter()
        answer = function(*arguments, **options)
        seconds.append(time.perf_counter() - start)
        return answer

    return call


@pytest.mark.parametrize("name", WORKLOADS, ids=lambda name: WORKLOADS[name].name)
def test_checks(store, scratch, race, record, monkeypatch, name):
    checking, running = [], []
    for owner, check in [
        (driver, "refuse_counting_a_table"),
        (finish, "check_totals_make_sense"),
        (finish, "table_warnings"),
        (Sink, "note_totals"),
        (Workspace, "check_inputs"),
    ]:
        monkeypatch.setattr(owner, check, timed(getattr(owner, check), checking))
    job = Job(store[WORKLOADS[name]], scratch)
    job()  # Kernels are loaded at their first call, which would be charged to the checks.
    checking.clear()
    outcome = race(timed(job, running), {})
    assert outcome.answer.summary["rows"] > 0
    record(Figure(name, 100 * sum(checking) / sum(running), "%", target=at_most(5)))
