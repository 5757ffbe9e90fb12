"""Recording a real pool's streams, with a clock that only the tasks move."""

import traceback
from functools import partial

import pytest

from benchmarks.cores.recording import add_lock, record
from benchmarks.cores.simulation import replay
from benchmarks.harness.lock import seconds_by_stack
from fastscore.runtime.pool import Pool


class Clock:
    def __init__(self):
        self.now = 0

    def __call__(self):
        return self.now

    def spend(self, seconds):
        self.now += seconds
        return seconds

    def tasks(self, *seconds):
        return (partial(self.spend, each) for each in seconds)


def recorded(job, threads=16):
    clock = Clock()
    with Pool(threads) as pool:
        return record(partial(job, pool, clock), clock)


def seconds_on_many_cores(job, threads=16):
    recording = recorded(job, threads)
    return replay(recording.job, cores=64, threads=recording.threads)


@pytest.mark.parametrize(("ahead", "seconds"), [(0, 12), (1, 6), (3, 3), (20, 1)])
def test_a_stream_keeps_its_limit_on_tasks_in_flight(ahead, seconds):
    assert seconds_on_many_cores(lambda pool, clock: list(pool.stream(clock.tasks(*[1] * 12), ahead))) == seconds


def test_the_pools_size_is_recorded():
    assert seconds_on_many_cores(lambda pool, clock: pool.run(clock.tasks(*[1] * 12), 20), threads=4) == 3


def test_making_tasks_and_using_their_values_is_serial():
    def job(pool, clock):
        def slowly_made():
            for task in clock.tasks(10, 10, 10):
                clock.spend(1)
                yield task

        for _ in pool.stream(slowly_made()):
            clock.spend(2)

    # The first task ends at 11, and each value is ready by the time that the one before it has been used.
    assert seconds_on_many_cores(job) == 17
    assert recorded(job).job.cpu_seconds == 39


def test_interleaved_streams_overlap():
    def job(pool, clock):
        pairs = zip(pool.stream(clock.tasks(1, 5), 1), pool.stream(clock.tasks(2, 3), 1), strict=True)
        assert list(pairs) == [(1, 2), (5, 3)]

    assert seconds_on_many_cores(job) == 5


def test_a_stream_can_feed_another():
    def job(pool, clock):
        doubling = (partial(clock.spend, 2 * value) for value in pool.stream(clock.tasks(1, 3)))
        assert list(pool.stream(doubling)) == [2, 6]

    assert seconds_on_many_cores(job) == 9


def test_a_task_can_have_a_stream_of_its_own():
    def job(pool, clock):
        def outer():
            return clock.spend(1) + sum(pool.stream(clock.tasks(2, 3)))

        assert list(pool.stream([outer, outer])) == [6, 6]

    assert seconds_on_many_cores(job) == 4


def test_an_error_comes_after_the_values_before_it():
    def job(pool, clock):
        values = pool.stream([*clock.tasks(1), partial(int, "x")])
        assert next(values) == 1
        with pytest.raises(ValueError, match="invalid literal"):
            next(values)

    assert recorded(job).job.cpu_seconds == 1


def test_samples_of_the_lock_go_to_the_stage_in_their_stack():
    stacks = []

    def note_stack():
        stacks.append(";".join(f"{frame.name} ({frame.filename})" for frame in traceback.extract_stack()))

    def job(pool, clock):
        pool.run([note_stack, *clock.tasks(2, 6)])
        pool.run([note_stack, *clock.tasks(5)])
        note_stack()
        clock.spend(3)

    recording = recorded(job)
    add_lock(recording.job, dict(zip(stacks, [4, 7, 1], strict=True)))
    locked = {work.seconds: work.locked_seconds for _, work in recording.job.all_work() if work.seconds}
    assert locked == pytest.approx({2: 1, 6: 3, 5: 5, 3: 1})


def test_failed_samples_count_as_time_under_the_lock():
    found = seconds_by_stack("main (a.py:1);f (a.py:5) 30\nmain (a.py:2) 10\n", failed_samples=4)
    assert found == pytest.approx({"main (a.py:1);f (a.py:5)": 0.033, "main (a.py:2)": 0.011})
