"""A thread pool that bounds the work in flight, and so the memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from operator import call
from typing import Self, TypeVar

from fastscore.runtime.sharing import Container

Value = TypeVar("Value")
Item = TypeVar("Item")


def next_share(left: float, usual: int, least: int, threads: int) -> float:
    """Return how much of the work that is left the next task should take.

    Large tasks spend least time under the GIL, but the last ones shrink, so that the threads end together.
    """
    share = min(usual, max(left / (threads + (threads - 1) / 2), least))
    return left if left - share < least / 2 else share


class Pool:
    """One run's threads. Leaving it cancels what has not started, and waits for the rest.

    A *stage* is a function that `scanning`, `reducing` or `sharing` is given. Here it is called once, and sees
    everything. A cluster calls a copy of it for each part of the data, so each method returns a list of values.
    """

    is_local = True

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._executor = ThreadPoolExecutor(threads, "fastscore")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def stream(self, tasks: Iterable[Callable[[], Value]], ahead: int | None = None) -> Iterator[Value]:
        """Give the tasks' values in order, with `ahead` more under way while each is in use.

        By default they are twice the threads, so that no thread idles while the first task is the slowest.
        """
        if ahead == 0:  # In this thread, whose allocator can reuse what the last task freed.
            yield from map(call, tasks)
            return
        if ahead is None:
            ahead = 2 * self.threads
        running: deque[Future[Value]] = deque()
        for task in tasks:
            running.append(self._executor.submit(task))
            del task  # It may hold a batch.
            if len(running) > ahead:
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

    def scanning(
        self, stage: Callable[[], Value], columns: Mapping[int, list[str]], books: Sequence[Sized] = ()
    ) -> list[Value]:
        """Run a stage that reads some stored columns of each side once. `books` are those whose codes it passes on."""
        return [stage()]

    def reducing(self, stage: Callable[[], Value], container: Container, *, whole: bool = False) -> list[Value]:
        """Run a stage that reads a container. If `whole`, one call of it sees all the rows."""
        return [stage()]

    def apart(self, stage: Callable[[], Value]) -> Value:
        """Run a stage that reads files of the result, whose rows must not come to a cluster's driver."""
        return stage()

    def sharing(self, stage: Callable[[Sequence[Item]], Value], items: Sequence[Item]) -> list[Value]:
        """Run a stage that works on some items."""
        return [stage(items)]


class InlinePool(Pool):
    """A pool that runs each task in the thread that asks for it. It starts no thread, so it need not be closed."""

    def __init__(self) -> None:
        super().__init__(1)

    def stream(self, tasks: Iterable[Callable[[], Value]], ahead: int | None = None) -> Iterator[Value]:
        return super().stream(tasks, 0)
