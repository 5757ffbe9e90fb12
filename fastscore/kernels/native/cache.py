"""The kernels' machine code on disk, in the places where Numba keeps its own.

Each kernel has a file for each target, named by its key and by the versions that built it. A file appears in one step,
and starts with a checksum of its contents. So processes may fill a cache together, and damaged code is never run.
"""

import os
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import llvmlite
import numpy as np

from fastscore.kernels.native.targets import Target

_CHECKSUM_BYTES = 4


def _chosen_folder() -> Path | None:
    root = os.environ.get("NUMBA_CACHE_DIR")
    return Path(root, "fastscore") if root else None


def _usual_folders() -> list[Path]:
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [Path(__file__).parents[1] / "__pycache__", Path(users_cache, "numba", "fastscore")]


def _folders() -> list[Path]:
    """Return the folders that a run uses, in order. The user's choice stands alone if it can be written."""
    chosen = _chosen_folder()
    if chosen is None:
        return _usual_folders()
    return [chosen] if is_writable(chosen) else [chosen, *_usual_folders()]


def folders_to_fill() -> list[Path]:
    """Return the folders that `fastscore compile` may fill, in order. It never passes over the user's choice."""
    chosen = _chosen_folder()
    return [chosen] if chosen else _usual_folders()


def is_writable(folder: Path) -> bool:
    """Make a folder if it is missing, and tell whether it can be written."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.access(folder, os.W_OK)
    return False


def _numba_version() -> str:
    """Read Numba's version from the name of its record. Importing it, or `importlib.metadata`, would slow every run."""
    spec = find_spec("numba")
    records = list(Path(spec.origin).parents[1].glob("numba-*.dist-info")) if spec and spec.origin else []
    if len(records) == 1:
        return records[0].stem.removeprefix("numba-")
    from importlib.metadata import version

    return version("numba")


@cache
def _versions() -> str:
    """Name all that machine code depends on, beside its source. NumPy keeps its layouts within a major version."""
    python = f"{sys.platform}-{sys.implementation.cache_tag}{sys.abiflags}"
    return f"{python}.numba-{_numba_version()}.llvmlite-{llvmlite.__version__}.numpy-{np.__version__.split('.')[0]}"


def _file_name(key: str, target: Target) -> str:
    return f"{key}.{_versions()}.{target.name}.nbc"


def _checksum(name: str, code: bytes) -> bytes:
    return zlib.crc32(name.encode() + code).to_bytes(_CHECKSUM_BYTES)


def read_from(folder: Path, key: str, target: Target) -> bytes | None:
    """Return a kernel's machine code, unless it is missing from a folder or damaged."""
    name = _file_name(key, target)
    try:
        contents = (folder / name).read_bytes()
    except OSError:
        return None
    checksum, code = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
    return code if checksum == _checksum(name, code) else None


def read(key: str, target: Target) -> bytes | None:
    """Return a kernel's machine code from the first folder that has it."""
    for folder in _folders():
        if code := read_from(folder, key, target):
            return code
    return None


def write(folder: Path, key: str, target: Target, code: bytes) -> None:
    """Keep a kernel's machine code."""
    name = _file_name(key, target)
    draft = folder / f"{name}.{os.urandom(8).hex()}"
    try:
        draft.write_bytes(_checksum(name, code) + code)
        draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)


def write_if_possible(key: str, target: Target, code: bytes) -> None:
    """Keep a kernel's machine code if there is a place for it. A run goes on without one."""
    if folder := next(filter(is_writable, _folders()), None):
        with suppress(OSError):
            write(folder, key, target, code)
