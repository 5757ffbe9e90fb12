"""Processes that compile kernels. Numba compiles in Python, so threads would only take turns."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import IO, cast

from fastscore.kernels.native.functions import Kernel
from fastscore.kernels.native.targets import Target

WORKER_BYTES = 250_000_000  # About the most memory that one takes.


class Worker:
    """Another process, which compiles one kernel at a time and hands back its machine code."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("FASTSCORE_DEBUG") else subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def compile(self, kernel: Kernel, targets: Sequence[Target]) -> list[bytes] | None:
        """Return an object file for each target, or None if the process has ended or has found other source."""
        try:
            pickle.dump((kernel, kernel.key, targets), self._requests)
            self._requests.flush()
            return cast(list[bytes] | None, pickle.load(self._answers))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def kill(self) -> None:
        """End the process at once. It writes no files, so it leaves nothing half done."""
        self._process.kill()

    def close(self) -> None:
        """End the process, and free its pipes. No thread may be waiting for it."""
        self.kill()
        self._process.wait()
        self._answers.close()
        with suppress(BrokenPipeError):
            self._requests.close()


def _serve() -> None:
    """Answer requests until the parent has gone."""
    gc.set_threshold(100_000)  # Compiling makes many objects, and keeps most.
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would import it, only to look for BLAS.
    import_module("fastscore.kernels.native.compiling").prepare()
    del sys.modules["scipy"]
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Numba's debugging settings print.
    with suppress(EOFError):
        while True:
            kernel, key, targets = pickle.load(sys.stdin.buffer)
            # An upgrade may have replaced the source since the parent imported it.
            pickle.dump(kernel.compile(targets) if kernel.key == key else None, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
