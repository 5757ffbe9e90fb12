"""What the error measures add to the default job."""

import pytest

from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import core

SECTION = Section(35, "Error measures", "The job with `--errors`, against the same job without.")


@pytest.mark.parametrize("workload", [core.wide, core.narrow, core.long], ids=lambda workload: workload.name)
def test_errors(store, scratch, race, record, workload):
    pair = store[workload]
    outcome = race(Job(pair, scratch / "with", errors=True), {"default job": Job(pair, scratch / "without")})
    summary = outcome.answer.summary
    assert summary["errors"]["cells"]["n"] == summary["rows"] * summary["categories"]
    record(Figure(workload.name.capitalize(), outcome.seconds, peer=outcome.fastest(), target=at_most(1.5)))
