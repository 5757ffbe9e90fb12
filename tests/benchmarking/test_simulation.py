"""The replay of a job on simulated cores, on cases whose answers can be worked out by hand."""

import pytest

from benchmarks.cores.program import Submit, Task, Wait, Work
from benchmarks.cores.simulation import replay


def stage(*works):
    tasks = [Task([work]) for work in works]
    return [*map(Submit, tasks), *map(Wait, tasks)]


def on(cores, steps, turn_seconds=0.01):
    return replay(Task(steps), cores=cores, threads=cores, turn_seconds=turn_seconds)


@pytest.mark.parametrize(("cores", "seconds"), [(1, 12), (2, 6), (5, 3), (12, 1), (64, 1)])
def test_equal_tasks_run_in_waves(cores, seconds):
    assert on(cores, stage(*[Work(1)] * 12)) == pytest.approx(seconds)


@pytest.mark.parametrize("cores", [1, 2, 16, 64])
def test_serial_work_follows_amdahls_law(cores):
    assert on(cores, [Work(3, 1), *stage(*[Work(1)] * 64), Work(2)]) == pytest.approx(5 + 64 / cores)


def test_a_barrier_waits_for_the_slowest_task():
    works = [Work(5), Work(1), Work(1)]
    assert on(8, stage(*works) + stage(*works)) == pytest.approx(10)
    assert on(8, stage(*works, *works)) == pytest.approx(5)


def test_only_one_thread_holds_the_lock():
    assert on(16, stage(*[Work(1, 1)] * 16)) == pytest.approx(16)


def test_the_lock_caps_the_speed_up_at_the_inverse_of_its_share():
    assert 64 / on(64, stage(*[Work(1, 0.1)] * 64), 0.001) == pytest.approx(10, rel=0.01)


def test_short_turns_at_the_lock_fit_between_each_other():
    # The second thread waits out the first one's turn, and then they are never in each other's way.
    assert on(2, stage(Work(8, 2), Work(8, 2)), 0.5) == pytest.approx(8.5)


def test_the_calling_thread_needs_the_lock_too():
    task = Task([Work(1, 1)])
    assert on(4, [Submit(task), Work(2, 2), Wait(task)]) == pytest.approx(3)


def test_the_calling_thread_shares_the_cores_with_the_pool():
    first, second = Task([Work(2)]), Task([Work(2)])
    steps = [Submit(first), Submit(second), Work(2), Wait(first), Wait(second)]
    assert on(2, steps) == pytest.approx(3)
    assert on(3, steps) == pytest.approx(2)


def test_a_pool_with_fewer_threads_leaves_cores_idle():
    assert replay(Task(stage(*[Work(1)] * 12)), cores=64, threads=3) == pytest.approx(4)


def test_a_task_that_waits_for_others_keeps_its_thread():
    outer = Task(stage(*[Work(1)] * 4))
    assert on(3, [Submit(outer), Wait(outer)]) == pytest.approx(2)
    with pytest.raises(ValueError, match="cannot finish"):
        on(1, [Submit(outer), Wait(outer)])


def test_a_job_ends_only_when_its_abandoned_tasks_do():
    assert on(2, [Submit(Task([Work(4)])), Work(1)]) == pytest.approx(4)
