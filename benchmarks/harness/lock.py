"""Sample this process's time under Python's lock, with py-spy."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

SAMPLES_A_SECOND = 1000
PR_SET_PTRACER = 0x59616D61


def seconds_by_stack(profile: str, failed_samples: int) -> dict[str, float]:
    """Read py-spy's raw format.

    A sample fails if the stack changes while it is read, which it can only do under the lock. So failed samples count
    too, and are spread over the others.
    """
    lines = [line.rpartition(" ") for line in profile.splitlines()]
    total = sum(int(samples) for _, _, samples in lines)
    return {stack: int(samples) * (1 + failed_samples / total) / SAMPLES_A_SECOND for stack, _, samples in lines}


@contextmanager
def sampling() -> Iterator[dict[str, float]]:
    """Give a dictionary that, once the block has ended, holds its seconds under the lock by stack."""
    program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or "py-spy"
    # Where the kernel has Yama, a process has to say that its own child may profile it.
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(os.getpid()), 0, 0, 0)
    found: dict[str, float] = {}
    with TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        options = ["--gil", "--nonblocking", "--format=raw", f"--rate={SAMPLES_A_SECOND}", f"--output={profile}"]
        command = [program, "record", f"--pid={os.getpid()}", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as spy:
            try:
                said = spy.stdout.readline()  # It says when it has begun.
                yield found
            finally:
                spy.send_signal(signal.SIGINT)
            said += spy.stdout.read()
        if not (failed := re.search(r"Errors: (\d+)", said)):
            raise RuntimeError(f"py-spy could not profile this process: {said}")
        found.update(seconds_by_stack(profile.read_text(), int(failed[1])))
