"""The options and fixtures that every benchmark file shares."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.harness.job import Job
from benchmarks.harness.process import Process, run_python
from benchmarks.harness.race import Apart, Lap, best_laps, lap
from benchmarks.report.figures import GB, Figure
from benchmarks.report.page import TABLES
from benchmarks.workloads.store import DEFAULT_FOLDER, FULL, SCALES, Store

Fresh = Callable[[int, int], AbstractContextManager[Process]]


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the size of the tables, and their place."""
    parser.addoption("--scale", choices=SCALES, default=FULL.name)
    parser.addoption("--data", type=Path, default=DEFAULT_FOLDER)


@pytest.fixture(scope="session")
def store(request: pytest.FixtureRequest) -> Store:
    """The tables, by workload."""
    root = request.config.getoption("--data").resolve()
    root.mkdir(parents=True, exist_ok=True)
    return Store(root, SCALES[request.config.getoption("--scale")])


@pytest.fixture(scope="session", autouse=True)
def _compiled(store: Store) -> None:
    """Fill Numba's cache, or the first fresh process would count the compiler's time and memory."""
    if store.scale == FULL:
        run_python("-m", "fastscore", "compile")
    gc.freeze()  # Or each collection between rounds would walk all that the libraries have loaded.


@pytest.fixture
def scratch(store: Store) -> Iterator[Path]:
    """A folder for results and spills. It is beside the tables, since the usual temporary folder may be in memory."""
    with TemporaryDirectory(prefix="scratch-", dir=store.root) as folder:
        yield Path(folder)


@pytest.fixture
def race(benchmark: BenchmarkFixture, store: Store) -> Callable[..., dict[str, Lap]]:
    """Times some sides in turns, and gives the best lap of each."""
    return partial(best_laps, benchmark, rounds=store.scale.rounds)


@pytest.fixture(scope="session")
def fresh(store: Store) -> Iterator[Fresh]:
    """Starts a process on some cores, with some threads. The tiny scale shares one, to save the time of starting."""
    if store.scale == FULL:
        yield lambda cores, threads: closing(Process(cores, threads))
        return
    with closing(Process(1, 1)) as shared:
        yield lambda cores, threads: nullcontext(shared)


@pytest.fixture
def alone(fresh: Fresh) -> Callable[..., tuple[Lap, float]]:
    """Runs a job once in a fresh process, after any warm-up, and gives its lap and the peak memory in GB."""

    def run(job: Callable[[], object], warm_up: Callable[[], object] | None = None) -> tuple[Lap, float]:
        if isinstance(job, Job):
            job.pair.fill_page_cache()
        with fresh(2, 2) as process:
            if warm_up:
                lap(Apart(process, warm_up))
            return lap(Apart(process, job)), process.peak_bytes() / GB

    return run


@pytest.fixture
def record(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Puts figures in a table of the page."""

    def add(table: str, *figures: Figure) -> None:
        assert table in TABLES, f"page.md has no place for ${table}"
        request.node.user_properties += [(table, figure) for figure in figures]

    return add
