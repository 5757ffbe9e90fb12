"""Replay a job on any number of cores, with one lock and one pool of threads."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from benchmarks.cores.program import Submit, Task, Wait, Work

# A task takes the lock for many short calls, and not once for all of them.
TURN_SECONDS = 50e-6


@dataclass(frozen=True)
class _Burst:
    seconds: float
    holds_lock: bool


@dataclass
class _Thread:
    task: Task
    actions: Iterator[_Burst | Submit | Wait]
    is_worker: bool


class _Simulation:
    """The threads that can run share the cores equally, so they all get on at the same rate.

    `_progress` is therefore the CPU time that a thread would have had if it had run from the start, and each burst ends
    at a known value of it.
    """

    def __init__(self, cores: int, threads: int, turn_seconds: float) -> None:
        self._cores, self._idle_workers, self._turn_seconds = cores, threads, turn_seconds
        self._progress = 0.0
        self._arrivals = count()
        self._running: list[tuple[float, int, _Thread, _Burst]] = []
        self._ready: deque[_Thread] = deque()
        self._queued: deque[Task] = deque()
        self._wanting_lock: deque[tuple[_Thread, _Burst]] = deque()
        self._is_locked = False
        self._waiting: defaultdict[Task, list[_Thread]] = defaultdict(list)
        self._finished: set[Task] = set()

    def run(self, job: Task) -> float:
        seconds = 0.0
        self._ready.append(_Thread(job, self._actions(job), is_worker=False))
        self._dispatch()
        while self._running:
            slowdown = max(len(self._running) / self._cores, 1)
            end, _, thread, burst = heapq.heappop(self._running)
            seconds += (end - self._progress) * slowdown
            self._progress = end
            if burst.holds_lock:
                self._is_locked = False
            self._ready.append(thread)
            self._dispatch()
        if self._waiting:
            raise ValueError("The job cannot finish, because every thread waits for a task that has not started.")
        return seconds

    def _actions(self, task: Task) -> Iterator[_Burst | Submit | Wait]:
        for step in task.steps:
            if not isinstance(step, Work):
                yield step
            elif not step.locked_seconds:
                yield _Burst(step.seconds, holds_lock=False)
            else:
                turns = max(math.ceil(step.locked_seconds / self._turn_seconds), 1)
                for _ in range(turns):
                    yield _Burst(step.locked_seconds / turns, holds_lock=True)
                    yield _Burst((step.seconds - step.locked_seconds) / turns, holds_lock=False)

    def _dispatch(self) -> None:
        """Do all that takes no time: move threads on, give tasks to idle workers, and pass the lock on."""
        while self._ready:
            self._advance(self._ready.popleft())
            while self._queued and self._idle_workers:
                self._idle_workers -= 1
                task = self._queued.popleft()
                self._ready.append(_Thread(task, self._actions(task), is_worker=True))
        if self._wanting_lock and not self._is_locked:
            self._is_locked = True
            self._start(*self._wanting_lock.popleft())

    def _advance(self, thread: _Thread) -> None:
        """Take a thread's steps until one of them needs time."""
        for action in thread.actions:
            match action:
                case Submit(task):
                    self._queued.append(task)
                case Wait(task) if task not in self._finished:
                    self._waiting[task].append(thread)
                    return
                case _Burst(holds_lock=True):
                    self._wanting_lock.append((thread, action))
                    return
                case _Burst():
                    self._start(thread, action)
                    return
        self._finished.add(thread.task)
        self._ready.extend(self._waiting.pop(thread.task, []))
        if thread.is_worker:
            self._idle_workers += 1

    def _start(self, thread: _Thread, burst: _Burst) -> None:
        heapq.heappush(self._running, (self._progress + burst.seconds, next(self._arrivals), thread, burst))


def replay(job: Task, *, cores: int, threads: int, turn_seconds: float = TURN_SECONDS) -> float:
    """Return the seconds that a job takes, with a pool of some threads beside the calling one."""
    return _Simulation(cores, threads, turn_seconds).run(job)
