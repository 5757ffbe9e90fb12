"""Fresh processes: one that does as it is asked, and one that runs a command line."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parents[2]


def _start(cores: list[int], threads: int) -> None:
    os.sched_setaffinity(0, cores)
    os.environ["POLARS_MAX_THREADS"] = str(threads)


def _first_cores(count: int) -> list[int]:
    return sorted(os.sched_getaffinity(0))[:count]


class Process:
    """A process that is pinned to some cores, and has as many threads in Polars' pool as the command line would set."""

    def __init__(self, cores: int, threads: int) -> None:
        self._executor = ProcessPoolExecutor(1, get_context("spawn"), _start, (_first_cores(cores), threads))
        self._folder = Path("/proc", str(self._executor.submit(os.getpid).result()))
        self.calls = 0

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function there, and return its value."""
        self.calls += 1
        return self._executor.submit(function, *arguments).result()

    def pin(self, cores: int) -> None:
        """Move all its threads to another number of cores."""
        for thread in (self._folder / "task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), _first_cores(cores))

    def peak_bytes(self) -> int:
        """Return the most memory that it has had resident. `ru_maxrss` would inherit that of a large parent."""
        return 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", (self._folder / "status").read_text())[1])

    def close(self) -> None:
        """End it."""
        self._executor.shutdown()


def run_python(*arguments: object, **variables: object) -> None:
    """Run Python to its end in the project's folder, with further variables in its environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, cwd=PROJECT, env=environment, stdout=subprocess.DEVNULL)
