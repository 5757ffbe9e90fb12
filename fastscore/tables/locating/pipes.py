"""Standard input, pipes and downloads. They can be read only once, so they are copied to a scratch file."""

import mmap
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO
from weakref import WeakSet

from fastscore.core import stores
from fastscore.core.errors import FastscoreError, InputError
from fastscore.runtime.workspace import Workspace

Content = mmap.mmap | bytes

_kept_copies: ContextVar[dict[tuple[str, str], Content | None]] = ContextVar("kept_copies")  # By location and side.
_spent_inputs: WeakSet[IO[bytes]] = WeakSet()


def is_read_once(location: str) -> bool:
    """Tell whether a location is standard input, a pipe or a web address."""
    if stores.is_url(location):
        return stores.is_web(location)
    if location == stores.STANDARD_INPUT:
        return True
    with suppress(OSError):
        return stat.S_ISFIFO(os.stat(stores.local_path(location)).st_mode)
    return False


@contextmanager
def keeping_copies() -> Iterator[None]:
    """Let a command open its tables several times: each side's first copy serves until the block ends."""
    token = _kept_copies.set({})
    try:
        yield
    finally:
        _kept_copies.reset(token)


def copy_of(location: str, side: str, workspace: Workspace) -> Content | None:
    """Return the bytes at such a location, or None if a server has no such file. They outlive the workspace."""
    copies = _kept_copies.get({})
    if (location, side) not in copies:
        if location == stores.STANDARD_INPUT:
            copies[location, side] = _copy(_standard_input(side), workspace)
        elif stores.is_url(location):
            copies[location, side] = _download(location, workspace)
        else:
            with open(stores.local_path(location), "rb") as pipe:
                copies[location, side] = _copy(pipe, workspace)
    return copies[location, side]


def _standard_input(side: str) -> IO[bytes]:
    """Take standard input for one table."""
    stream: IO[bytes] | None = getattr(sys.stdin, "buffer", None)
    if stream is None or stream.closed or stream.isatty():
        raise InputError(f"The {side} is -, but nothing is piped to standard input. Pipe a table in, or give a path.")
    if stream in _spent_inputs:
        raise InputError(f"The {side} is -, but only one table can come from standard input. Save the other to a file.")
    _spent_inputs.add(stream)
    return stream


def _download(url: str, workspace: Workspace) -> Content | None:
    import http.client
    import urllib.error
    import urllib.request

    shown = stores.without_secrets(url)
    try:
        with urllib.request.urlopen(stores.escaped(url), timeout=60) as response:
            content = _copy(response, workspace)
            if response.length:  # The bytes that were promised, and have not come.
                raise http.client.IncompleteRead(b"")
    except urllib.error.HTTPError as error:
        with error:
            if error.code == 404:
                return None
            raise FastscoreError(f"{shown} answered with status {error.code}.") from None
    except http.client.HTTPException:
        raise FastscoreError(f"The connection to {shown} was lost.") from None
    return content


def _copy(stream: IO[bytes], workspace: Workspace) -> Content:
    scratch = workspace.scratch_file()
    shutil.copyfileobj(stream, scratch)
    scratch.flush()
    size = scratch.tell()
    return mmap.mmap(scratch.fileno(), size, access=mmap.ACCESS_READ) if size else b""
