"""The main jobs: against Polars, under Python's lock, and on few and many threads."""

from dataclasses import dataclass
from functools import partial

import pytest

from benchmarks.harness import probes
from benchmarks.harness.process import Process
from benchmarks.harness.race import Apart, lap
from benchmarks.jobs import MATCHES
from benchmarks.report.figures import Figure, at_least, at_most
from fastscore.core import machine

TIMES_POLARS = {"census": 6, "views": 4, "long": 2.5, "narrow": 3, "wide": 5, "tabulate": 5, "marginals": 8}
HEADLINES = {"score": ["score"], "tabulate": ["tables", "block", "race", "mae"], "marginals": ["k_marginal"]}
# A share of 4% then has 160 samples, and so a standard error of 0.3 points.
SAMPLED_CPU_SECONDS = 4
SERVER_BYTES_A_CORE = 4_000_000_000

pytestmark = pytest.mark.skipif(machine.cores() < 2, reason="needs two cores")


@dataclass(frozen=True)
class Subject:
    """A job's name, and its processes for one thread and for two. Its benchmarks share them, to warm them only once."""

    name: str
    one: Process
    two: Process


@pytest.fixture(scope="module", params=list(MATCHES))
def subject(request, fresh):
    with fresh(1, 1) as one, fresh(2, 2) as two:
        yield Subject(request.param, one, two)


@pytest.fixture
def match(subject, store, scratch):
    return MATCHES[subject.name](store, scratch)


def warm(process, job):
    """Load the kernels, unless an earlier benchmark of this job has."""
    if not process.calls:
        lap(Apart(process, job))


def least_cpu_seconds(side):
    return min(lap(side).cpu_seconds for _ in range(2))


def assert_same_headline(job, other):
    ours, theirs = job.result.summary, other.result.summary
    for key in HEADLINES[job.command]:
        ours, theirs = ours[key], theirs[key]
    assert ours == pytest.approx(theirs, rel=1e-9)


def test_speed(subject, match, fresh, race, record):
    on_one = match.job.varied("one", threads=1)
    subject.one.pin(1)
    with fresh(2, 2) as for_polars:
        sides = {
            "Polars": Apart(for_polars, match.peer),
            "two": Apart(subject.two, match.job),
            "one": Apart(subject.one, on_one),
        }
        polars, two, one = race(sides).values()
    match.check(polars.answer)
    assert_same_headline(on_one, match.job)
    figure, gain = partial(Figure, subject.name), one.seconds / two.seconds
    record(
        "jobs",
        figure(two.seconds, column="Time"),
        figure(polars.seconds / two.seconds, "x", target=at_least(TIMES_POLARS[subject.name]), column="Against Polars"),
        figure(gain, "x", target=at_least(1.85), column="Two threads"),
    )
    record("cores", figure(gain, "x", column="2 cores, measured"))


def test_lock(subject, match, store, record):
    subject.one.pin(2)  # On one core, a thread would hold the lock while it waits for the core.
    job = match.job.varied("one", threads=1)
    warm(subject.one, job)
    share = subject.one.call(probes.lock_share, job, SAMPLED_CPU_SECONDS / store.scale.divisor)
    assert share > 0, "py-spy saw nothing"
    record("jobs", Figure(subject.name, 100 * share, "%", target=at_most(4), column="Under the lock"))


def test_many_threads(subject, match, fresh, record):
    with fresh(2, 32) as many:
        warm(many, match.job.varied("warming", threads=32))
        warm(subject.two, match.job)
        for column, options in {"32 threads": {}, "32 threads, 500MB": {"memory": "500MB"}}.items():
            on_two, on_many = (match.job.varied(str(threads), threads=threads, **options) for threads in (2, 32))
            ratio = least_cpu_seconds(Apart(many, on_many)) / least_cpu_seconds(Apart(subject.two, on_two))
            assert_same_headline(on_many, on_two)
            record("jobs", Figure(subject.name, ratio, "x", target=at_most(1.5), column=column))


def test_many_cores(subject, match, record):
    subject.one.pin(2)
    warm(subject.one, match.job)
    memories = {2: machine.memory(), 16: 16 * SERVER_BYTES_A_CORE, 64: 64 * SERVER_BYTES_A_CORE}
    estimates = {cores: subject.one.call(probes.estimate, match.job, cores, size) for cores, size in memories.items()}
    # Many cores get smaller tasks. Any work that this adds must not count as work that was sped up.
    least_work = min(estimate.cpu_seconds for estimate in estimates.values())
    for cores, estimate in estimates.items():
        record("cores", Figure(subject.name, least_work / estimate.seconds, "x", column=f"{cores} cores, estimated"))
