"""The report of a large result is quick to build, and small enough to send."""

import time

import fastscore as fs
from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import core

SECTION = Section(80, "The HTML report", "Built once from a finished result folder, and saved.")


def test_ten_million_rows(store, scratch, benchmark, record):
    result, page = Job(store[core.ten_times_wide], scratch)(), scratch / "report.html"

    def build() -> float:
        start = time.perf_counter()
        fs.build_report(result.path, page, overwrite=True)
        return time.perf_counter() - start

    record(
        Figure("10M × 174: time", benchmark.pedantic(build), target=at_most(10)),
        Figure("10M × 174: size", page.stat().st_size / 1e6, "MB", target=at_most(15)),
    )
