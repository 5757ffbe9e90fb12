"""Files that appear whole or not at all, and short names for what they hold."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fastscore.results.leases import Lease


def digest(document: object) -> str:
    """Return a short text that is the same for equal JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(document, sort_keys=True, default=repr).encode()).hexdigest()[:32]


@contextmanager
def atomic_file(path: Path, *, overwrite: bool = True, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Open a file that takes the path's place if the block ends well. The next writer clears what a kill has left."""
    lease = Lease(path.parent, ".fastscore-file-")
    try:
        pending = lease.path / "file"
        with pending.open("wb") as file:
            os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            os.replace(pending, path)
        else:
            os.link(pending, path)  # This fails if the path exists.
    finally:
        lease.release()


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a small file atomically."""
    with atomic_file(path, mode=mode) as file:
        file.write(content)
