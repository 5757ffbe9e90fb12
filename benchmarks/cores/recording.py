"""Record a job's tasks by wrapping `Pool.stream`.

Each task is run in the calling thread, at the moment when the pool asks for it. Only one thing then happens at a time,
so the whole process's CPU time belongs to it, with what Polars' own threads do on its behalf. The real `stream` gets a
stand-in that is already finished, and so still decides how many tasks are in flight and when each is waited for.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import count
from types import FunctionType
from typing import Any
from unittest.mock import patch

from benchmarks.cores.program import CALLER, Submit, Task, Wait, Work
from fastscore.runtime.pool import Pool

STAGE_FRAME = re.compile(r"\bin_stage_(\d+)\b")
_real_stream = Pool.stream


@dataclass(frozen=True)
class Recording:
    """A job's steps, and the size of its pool."""

    job: Task
    threads: int


def _call(function: Callable[[], Any]) -> Any:
    return function()


def _caller_named_for(stage: int) -> Callable[[Callable[[], Any]], Any]:
    """Return a copy of `_call` whose name tells a profiler the stage."""
    name = f"in_stage_{stage}"
    return FunctionType(_call.__code__.replace(co_name=name, co_qualname=name), {})


def _stand_in(task: Task, outcome: Future) -> tuple[Task, Future]:
    return task, outcome


class _Recorder:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.job = self._current = Task()
        self.threads = 1
        self._stages = count(CALLER + 1)
        self._clock, self._charged_until = clock, clock()

    def charge(self) -> None:
        """Give the CPU time since the last call to the task that is running."""
        now = self._clock()
        self._current.steps.append(Work(now - self._charged_until))
        self._charged_until = now

    def stream(self, pool: Pool, functions: Iterable[Callable[[], Any]], ahead: int | None) -> Iterator[Any]:
        if ahead == 0:  # The pool runs these in the thread that asks, so they are that thread's work.
            yield from _real_stream(pool, functions, ahead)
            return
        self.threads = max(self.threads, pool.threads)
        stage = next(self._stages)
        stand_ins = map(partial(self._run, stage, _caller_named_for(stage)), functions)
        for task, outcome in _real_stream(pool, stand_ins, ahead):
            self.charge()
            self._current.steps.append(Wait(task))
            yield outcome.result()

    def _run(self, stage: int, call: Callable[..., Any], function: Callable[[], Any]) -> Callable[[], Any]:
        self.charge()
        submitter, task, outcome = self._current, Task(stage=stage), Future()
        submitter.steps.append(Submit(task))
        self._current = task
        try:
            outcome.set_result(call(function))
        except Exception as error:  # A pool raises it only when the value is asked for.
            outcome.set_exception(error)
        self.charge()
        self._current = submitter
        return partial(_stand_in, task, outcome)


def record(run: Callable[[], object], clock: Callable[[], float] = time.process_time) -> Recording:
    """Run a job with its tasks one at a time. Its work has no time under the lock until `add_lock` gives it some."""
    recorder = _Recorder(clock)
    with patch.object(Pool, "stream", lambda pool, tasks, ahead=None: recorder.stream(pool, tasks, ahead)):
        run()
    recorder.charge()
    return Recording(recorder.job, recorder.threads)


def add_lock(job: Task, seconds_by_stack: Mapping[str, float]) -> None:
    """Give each task its stage's share of time under the lock. One task alone has too few samples to tell its share."""
    locked_seconds, cpu_seconds = Counter(), Counter()
    for stack, seconds in seconds_by_stack.items():
        stages = STAGE_FRAME.findall(stack)
        locked_seconds[int(stages[-1]) if stages else CALLER] += seconds
    for stage, work in job.all_work():
        cpu_seconds[stage] += work.seconds
    for stage, work in job.all_work():
        if work.seconds:
            work.locked_seconds = work.seconds * min(locked_seconds[stage] / cpu_seconds[stage], 1)
