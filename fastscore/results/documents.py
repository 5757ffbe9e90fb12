"""Small files that appear whole or not at all, and short names for what they hold."""

import hashlib
import json
import os
import tempfile
from pathlib import Path


def digest(document: object) -> str:
    """A short text that is the same for equal JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(document, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write beside the path under a hidden name, and rename into place."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".fastscore-", suffix=".part")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
