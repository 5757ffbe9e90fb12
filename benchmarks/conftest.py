"""The options and fixtures that every benchmark file shares."""

import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.harness.fresh import Run, run_fresh, run_here
from benchmarks.harness.race import Job, Race
from benchmarks.report.figures import Figure, Point
from benchmarks.workloads.core import long, paper_size
from benchmarks.workloads.real import census, views, views_titles
from benchmarks.workloads.store import DEFAULT_FOLDER, FULL, SCALES, TINY, Store
from benchmarks.workloads.variants import shuffled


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
    small = Store(store.root, TINY)
    with TemporaryDirectory(prefix="scratch-", dir=store.root) as folder:
        for workload in (paper_size, long, shuffled, census, views, views_titles):
            Job(small[workload], Path(folder, workload.name))()
    gc.freeze()  # Or each collection between rounds would walk all that the libraries have loaded.


@pytest.fixture
def scratch(store: Store) -> Iterator[Path]:
    """A folder for results and spills. It is beside the tables, since the usual temporary folder may be in memory."""
    with TemporaryDirectory(prefix="scratch-", dir=store.root) as folder:
        yield Path(folder)


@pytest.fixture
def race(benchmark: BenchmarkFixture, store: Store) -> Race:
    """Times our side against peers."""
    return Race(benchmark, store.scale.rounds)


@pytest.fixture
def alone(store: Store) -> Callable[..., Run]:
    """Runs one job in a process of its own, for its memory."""
    return run_here if store.scale == TINY else run_fresh


@pytest.fixture
def record(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Puts figures and chart points under the file's `SECTION`."""

    def add(*entries: Figure | Point) -> None:
        request.node.user_properties += [("finding", (request.module.SECTION, entry)) for entry in entries]

    return add
