"""Compiling kernels before they are called: all of them for `fastscore compile`, or the next ones of a first run."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path

from fastscore.kernels.native import cache
from fastscore.kernels.native.functions import Kernel
from fastscore.kernels.native.targets import Target, best_target
from fastscore.kernels.native.workers import Worker

_PACKAGE = Path(__file__).parents[2]
_DECORATOR = re.compile(rb"^@[\w.]*kernel\b", re.MULTILINE)


def all_kernels() -> list[Kernel]:
    """Return every kernel of the package. Only their own modules are imported, since others may need an extra."""
    kernels = []
    for path in sorted(_PACKAGE.rglob("*.py")):
        if _DECORATOR.search(path.read_bytes()):
            kernels += _kernels_in(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts))
    return kernels


def kernels_named(names: Sequence[str]) -> list[Kernel]:
    """Return the kernels of `fastscore.kernels` that match some names, such as `dense.score_columns` or `tally.*`."""
    kernels = []
    for name in names:
        pattern = f"fastscore.kernels.{name}"
        module = pattern.rpartition(".")[0]
        kernels += [kernel for kernel in _kernels_in(module) if fnmatchcase(kernel.name, pattern)]
    return kernels


def _kernels_in(module: str) -> list[Kernel]:
    members = vars(import_module(module)).values()
    return [member for member in members if isinstance(member, Kernel) and member.__module__ == module]


def missing_from(folder: Path, kernels: Sequence[Kernel], targets: Sequence[Target]) -> list[Kernel]:
    """Return the kernels that a folder lacks for any of the targets."""

    def is_complete(kernel: Kernel) -> bool:
        return all(cache.read_from(folder, kernel.key, target) for target in targets)

    return [kernel for kernel in kernels if not is_complete(kernel)]


@contextmanager
def _shared_out(
    kernels: Sequence[Kernel], processes: int, build: Callable[[Worker, Kernel], None]
) -> Iterator[list[Future[None]]]:
    """Have workers take kernels in order, each with a thread that waits for it. Leaving the block stops them."""
    waiting = deque(kernels)

    def drive(worker: Worker) -> None:
        with suppress(IndexError):
            while True:
                build(worker, waiting.popleft())

    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker())) for _ in range(min(processes, len(kernels)))]
        threads = stack.enter_context(ThreadPoolExecutor(processes))
        try:
            yield [threads.submit(drive, worker) for worker in workers]
        finally:
            waiting.clear()
            for worker in workers:
                worker.kill()


def build(kernels: Sequence[Kernel], targets: Sequence[Target], folder: Path, processes: int) -> list[Kernel]:
    """Compile kernels for every target, into a folder. Return those that failed."""
    failed = []

    def build_one(worker: Worker, kernel: Kernel) -> None:
        codes = worker.compile(kernel, targets)
        if codes is None:
            failed.append(kernel)
            return
        for target, code in zip(targets, codes, strict=True):
            cache.write(folder, kernel.key, target, code)

    with _shared_out(kernels, processes, build_one) as drivers:
        for driver in drivers:
            driver.result()
    return failed


@contextmanager
def compiling_ahead(names: Sequence[str], processes: int) -> Iterator[list[Future[None]]]:
    """Compile some kernels while the block runs. The caller compiles any that it reaches first."""

    def load_one(worker: Worker, kernel: Kernel) -> None:
        kernel.load_from(lambda: worker.compile(kernel, [best_target()]))

    missing = [kernel for kernel in kernels_named(names) if not cache.read(kernel.key, best_target())]
    with _shared_out(missing, processes, load_one) as drivers:
        yield drivers
