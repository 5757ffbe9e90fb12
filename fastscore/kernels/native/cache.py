"""The kernels' machine code on disk, in the places where Numba keeps its own.

Each kernel has a file for each target, whose name holds a checksum of its sources. A file appears in one step, and
starts with a checksum of its contents. So processes may fill a cache together, and damaged code is never run.
"""

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastscore.kernels.native.stamping import stamp_of
from fastscore.kernels.native.targets import Target

_CHECKSUM_BYTES = 4


def _folders() -> list[Path]:
    """Return the folders in which to look, in order. The user's choice stands alone if it can be written."""
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = [Path(__file__).parents[1] / "__pycache__", Path(users_cache, "numba", "fastscore")]
    if not os.environ.get("NUMBA_CACHE_DIR"):
        return usual
    chosen = Path(os.environ["NUMBA_CACHE_DIR"], "fastscore")
    return [chosen] if _is_writable(chosen) else [chosen, *usual]


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.access(folder, os.W_OK)
    return False


def writable_folder() -> Path | None:
    """Return the folder that new kernels go to, if there is one."""
    return next(filter(_is_writable, _folders()), None)


def _file_name(function: Callable[..., Any], target: Target) -> str:
    module = function.__module__.removeprefix("fastscore.")
    stamp = stamp_of(Path(function.__code__.co_filename))
    return f"{module}.{function.__name__}-{stamp}.{sys.implementation.cache_tag}{sys.abiflags}.{target.name}.nbc"


def _checksum(name: str, code: bytes) -> bytes:
    return zlib.crc32(name.encode() + code).to_bytes(_CHECKSUM_BYTES)


def read(function: Callable[..., Any], target: Target) -> bytes | None:
    """Return a kernel's machine code, unless it is missing or damaged."""
    name = _file_name(function, target)
    for folder in _folders():
        with suppress(OSError):
            contents = (folder / name).read_bytes()
            checksum, code = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
            if checksum == _checksum(name, code):
                return code
    return None


def write(folder: Path, function: Callable[..., Any], target: Target, code: bytes) -> None:
    """Keep a kernel's machine code."""
    name = _file_name(function, target)
    draft = folder / f"{name}.{os.urandom(8).hex()}"
    try:
        draft.write_bytes(_checksum(name, code) + code)
        draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)


def write_if_possible(function: Callable[..., Any], target: Target, code: bytes) -> None:
    """Keep a kernel's machine code if there is a place for it. A run goes on without one."""
    if folder := writable_folder():
        with suppress(OSError):
            write(folder, function, target, code)
