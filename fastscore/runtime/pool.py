"""A thread pool that bounds the work in flight, and so the memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import call
from typing import Self, TypeVar

Value = TypeVar("Value")


class Pool:
    """One run's threads. Leaving it cancels what has not started, and waits for the rest."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._executor = ThreadPoolExecutor(threads, "fastscore")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def stream(self, tasks: Iterable[Callable[[], Value]], ahead: int | None = None) -> Iterator[Value]:
        """The tasks' values in order, with `ahead` more under way while each is in use."""
        if ahead == 0:  # In this thread, whose allocator can reuse what the last task freed.
            yield from map(call, tasks)
            return
        running: deque[Future[Value]] = deque()
        for task in tasks:
            running.append(self._executor.submit(task))
            del task  # It may hold a batch.
            if len(running) > (self.threads if ahead is None else ahead):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def settle(self) -> None:
        """Wait for the tasks that were under way when one failed."""
        self._executor.shutdown(cancel_futures=True)
        self._executor = ThreadPoolExecutor(self.threads, "fastscore")

    def run(self, tasks: Iterable[Callable[[], object]], ahead: int | None = None) -> None:
        """Do tasks for their effects."""
        deque(self.stream(tasks, ahead), maxlen=0)
