"""Working folders that the next run can clear away if their owner was killed.

The owner holds a lock on the folder. The system drops it when the process ends, however it ends.
"""

import fcntl
import os
import re
import secrets
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _lock(folder: Path, *, wait: bool) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BaseException as error:
        if wait and isinstance(error, OSError):
            return descriptor  # A file system without locks: nobody can take this one, so nobody clears it.
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take turns with other runs."""
    descriptor = _lock(folder, wait=True)
    try:
        yield
    finally:
        os.close(descriptor)


def leased_folders(parent: Path, prefix: str) -> list[Path]:
    """List the folders that leases with this prefix have made."""
    pattern = re.compile(re.escape(prefix) + "[0-9a-f]{16}")
    with suppress(OSError):
        return [parent / name for name in os.listdir(parent) if pattern.fullmatch(name)]
    return []


def _release(path: Path, descriptor: int, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's folder.
        shutil.rmtree(path, ignore_errors=True)
    os.close(descriptor)


class Lease:
    """An owner-only folder, removed on `release` or when nothing refers to the lease."""

    def __init__(self, parent: Path, prefix: str) -> None:
        for abandoned in leased_folders(parent, prefix):
            with suppress(OSError):
                _release(abandoned, _lock(abandoned, wait=False), os.getpid())
        while True:  # Another run may take the new folder for an abandoned one before it is locked.
            self.path = parent / f"{prefix}{secrets.token_hex(8)}"
            self.path.mkdir(0o700)
            with suppress(FileNotFoundError):
                descriptor = _lock(self.path, wait=True)
                self.release = weakref.finalize(self, _release, self.path, descriptor, os.getpid())
                if self.path.exists():
                    return
                self.release()
