"""Hard shapes stay near the memory limit."""

import pytest

from benchmarks.harness.job import Job
from benchmarks.report.figures import Figure, at_most
from benchmarks.workloads import hard, microdata, real


def shape(name, workload, most_gb, command="score", *, is_slow=True):
    return pytest.param(name, workload, most_gb, command, id=workload.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(
    ("name", "workload", "most_gb", "command"),
    [
        shape("views", real.views, 1.4, is_slow=False),
        shape("50,000 rows of 100 cells, over 2M categories", hard.many_categories, 1.5, is_slow=False),
        shape("views, with titles", real.views_titles, 1.4),
        shape("3M × 174, shuffled", hard.large_shuffled, 1.5),
        shape("3M × 174, one row group", hard.large_row_group, 1.5),
        shape("3M × 174, gzipped CSV", hard.large_gzip, 1.5),
        shape("3M × 174, shuffled, 60% in one map segment", hard.large_segment, 1.5),
        shape("marginals, 60 columns", microdata.sixty_columns, 1.4, "marginals"),
        shape("marginals, two columns of 100,000 levels", microdata.many_levels, 1.4, "marginals"),
    ],
)
def test_limit(store, scratch, alone, record, name, workload, most_gb, command):
    job = Job(store[workload], scratch, command, memory="1GB")
    run, peak_gb = alone(job)
    assert job.result.summary["score" if command == "score" else "k_marginal"] > 0
    record(
        "memory",
        Figure(name, run.seconds, column="Time"),
        Figure(name, peak_gb, "GB", target=at_most(most_gb), column="Memory"),
    )
