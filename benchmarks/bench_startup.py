"""What a small job costs: starting the process, and compiling the first time."""

import os
import subprocess
import sys

import fastscore as fs
from benchmarks.harness.fresh import PROJECT, keywords, probe
from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Section, at_least, at_most
from benchmarks.workloads import core
from benchmarks.workloads.store import TINY, Store

SECTION = Section(
    70,
    "Start-up and compiling",
    "The paper's size is 3,336 × 174, as CSV. The first run is that job with an empty Numba cache, imports included;\n"
    "the same process then scores 10 columns. The instructions are counted in the assembly of the kernel for wide\n"
    "tables, `score_columns`.",
)

IMPORTS = "import polars, numba, pyarrow"


def python(*arguments):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, cwd=PROJECT, env=environment, stdout=subprocess.DEVNULL
    )


class Command(Job):
    """The job as a whole process."""

    def __call__(self):
        """Run it, and return the result's folder."""
        self.calls += 1
        out, keys = self.folder / f"result-{self.calls}", ["--map", "area", "--time", "month"]
        python("-m", "fastscore", "score", self.pair.truth, self.pair.release, *keys, "--out", out)
        return out


def test_whole_process(store, scratch, race, record):
    outcome = race(Command(store[core.paper_size], scratch), {f"`{IMPORTS}`": lambda: python("-c", IMPORTS)})
    assert fs.load(outcome.answer).summary["rows"] == 3336
    record(Figure("The paper's size, whole process", outcome.seconds, peer=outcome.fastest(), target=at_most(2.5)))


def test_first_run(store, scratch, benchmark, record):
    jobs = {
        "first": keywords(store[core.paper_size], scratch / "first"),
        "second": keywords(Store(store.root, TINY)[core.narrow], scratch / "second"),
    }
    answer, _ = benchmark.pedantic(probe, ("compile_cold", jobs, {"NUMBA_CACHE_DIR": str(scratch / "numba")}))
    at_first, again = answer["compiled"]
    assert at_first > 0, "the cache was not cold"
    record(
        Figure("First run", answer["seconds"], target=at_most(20)),
        Figure("Functions compiled for another column count", again, "", target=at_most(0)),
        Figure("Vector arithmetic instructions", answer["packed_instructions"], "", target=at_least(1)),
        Figure("Bits in the widest register", answer["register_bits"], ""),
    )
