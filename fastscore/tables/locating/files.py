"""From a path, glob, folder or URL to the files that it means."""

import glob
import os
import re
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import PurePosixPath
from typing import IO, cast
from urllib.parse import unquote

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import FastscoreError, InputError
from fastscore.runtime.workspace import Workspace
from fastscore.tables.deriving.selection import Selection

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*(?:=[^{}/]+)?)\}")
_NOT_DATA = re.compile(r"[._~].*|.*(\.crc|_\$folder\$)|readme(\..*)?|thumbs\.db", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class File:
    """One file of a table."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    local_path: str | None = None
    partition: dict[str, str | None] = field(default_factory=dict)  # From folders such as area=01.
    is_copy: bool = False  # Of a pipe or a download, which only this process has.
    version: object = None  # It changes when the file is written or replaced.


def is_marker(relative: str) -> bool:
    """Whether a file is a writer's bookkeeping, such as _SUCCESS, or lies in such a folder."""
    *folders, name = PurePosixPath(relative).parts
    return bool(_NOT_DATA.fullmatch(name)) or any(part[0] in "._" and "=" not in part for part in folders)


def partition_of(relative: str) -> dict[str, str | None]:
    """The values in a hive path. They stay text, so 01 keeps its zero."""
    pairs = (part.split("=", 1) for part in PurePosixPath(relative).parent.parts if "=" in part)
    return {unquote(name): None if value == HIVE_NULL else unquote(value) for name, value in pairs}


def find_files(location: str | os.PathLike[str], side: str, workspace: Workspace) -> list[File]:
    """The files at a location, in the order of their names. Each `{name}` in it matches some text, and is a column.

    `{name=value}` matches only the spellings of that value.
    """
    if _PLACEHOLDER.search(written := os.fspath(location)) and not os.path.exists(stores.local_path(written)):
        return _by_template(written, side, workspace)
    if not stores.is_url(location):
        shown = os.fspath(location)
        try:
            files = _local_files(stores.local_path(location), workspace)
        except (PermissionError, FileNotFoundError) as error:
            raise InputError(f"The {side} cannot be read: {error.filename}: {error.strerror}.") from None
    else:
        url, shown = str(location), stores.without_secrets(str(location))
        files = _download(url, workspace) if url.startswith(("http://", "https://")) else _stored_files(url)
    if not files:
        raise InputError(f"The {side} was not found: there is no data file at {shown}.")
    return sorted(files, key=lambda file: [part.zfill(20) for part in re.split(r"(\d+)", file.name)])


def _by_template(template: str, side: str, workspace: Workspace) -> list[File]:
    template = template.rstrip("/") if stores.is_url(template) else os.path.normpath(stores.local_path(template))
    parts = _PLACEHOLDER.split(template.partition("://")[2] or template)
    names = [own.partition("=")[0] for own in parts[1::2]]
    pattern = "([^/]+)".join(_glob_pattern(part) for part in parts[::2]) + "(?:/.*)?"
    files = []
    for file in find_files(_PLACEHOLDER.sub("*", template), side, workspace):
        if match := re.fullmatch(pattern, file.name.partition("://")[2] or file.name):
            values = dict(zip(names, match.groups(), strict=True))
            if tuple(map(values.get, names)) == match.groups():  # A name that comes twice has one value.
                files.append(replace(file, partition=file.partition | values))
    for name, _, value in (own.partition("=") for own in parts[1::2] if "=" in own and files):
        found = pl.Series([file.partition[name] for file in files], dtype=pl.String)
        files = list(compress(files, Selection(name, (value,), is_wanted=True).keeps_among(found, template)))
    if not files:
        raise InputError(f"The {side} was not found: no data file fits {template}.")
    return files


def _root_of(pattern: str) -> str:
    """The folder above a pattern's first wildcard."""
    return os.path.dirname(re.split(r"[*?[]", pattern)[0])


def _open_bytes(path: str) -> IO[bytes]:
    return open(path, "rb")


def _local_files(path: str, workspace: Workspace) -> list[File]:
    def describe(name: str, relative: str) -> File:
        if not os.access(name, os.R_OK):
            os.close(os.open(name, os.O_RDONLY))  # For the system's own reason.
        whole = os.path.join(os.getcwd(), name)  # Another process may open it.
        found = os.stat(name)
        version = found.st_ino, found.st_mtime_ns
        return File(name, found.st_size, partial(_open_bytes, whole), whole, partition_of(relative), version=version)

    def fail(error: OSError) -> None:
        raise error  # A folder that is skipped in silence would lose rows.

    if os.path.isfile(path):
        return [describe(path, "")]
    if os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
        with open(path, "rb") as pipe:
            return [_copy(pipe, path, workspace)]
    root, matches = (path, [path]) if os.path.isdir(path) else (_root_of(path), glob.glob(path, recursive=True))
    names = {match for match in matches if not os.path.isdir(match)}
    for match in set(matches) - names:
        for folder, _, inside in os.walk(match, onerror=fail, followlinks=True):
            names.update(os.path.join(folder, name) for name in inside)
    relative = {os.path.normpath(name): os.path.relpath(name, root or ".") for name in names}
    return [describe(name, inner) for name, inner in relative.items() if not is_marker(inner)]


def _glob_pattern(pattern: str) -> str:
    """A glob as a regular expression."""
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/?|[*?]|\[[^]]+\])", pattern)
    pieces = (
        wildcards.get(part, part.replace("[!", "[^")) if i % 2 else re.escape(part) for i, part in enumerate(parts)
    )
    return "".join(pieces)


def _stored_files(url: str) -> list[File]:
    from pyarrow import fs

    store, path = stores.connect(url)
    scheme = url.partition("://")[0]

    def describe(info: fs.FileInfo, relative: str) -> File:
        opener = partial(store.open_input_file, info.path)
        return File(f"{scheme}://{info.path}", info.size, opener, None, partition_of(relative), version=info.mtime_ns)

    if (info := store.get_file_info(path)).is_file:
        return [describe(info, "")]
    is_folder = info.type == fs.FileType.Directory
    root, pattern = (
        (path if is_folder else _root_of(path)),
        re.compile(".*" if is_folder else f"{_glob_pattern(path)}(/.*)?"),
    )
    if not is_folder and not glob.has_magic(path):
        return []
    listing = store.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
    found = [
        (info, os.path.relpath(info.path, root)) for info in listing if info.is_file and pattern.fullmatch(info.path)
    ]
    return [describe(info, relative) for info, relative in found if not is_marker(relative)]


def _download(url: str, workspace: Workspace) -> list[File]:
    import http.client
    import urllib.error
    import urllib.request

    shown = stores.without_secrets(url)
    try:
        with urllib.request.urlopen(stores.escaped(url), timeout=60) as response:
            file = _copy(response, shown, workspace)
            if response.length:
                raise http.client.IncompleteRead(b"")
    except urllib.error.HTTPError as error:
        with error:
            if error.code == 404:
                return []
            raise FastscoreError(f"{shown} answered with status {error.code}.") from None
    except http.client.HTTPException:
        raise FastscoreError(f"The connection to {shown} was lost.") from None
    return [file]


def _copy(stream: IO[bytes], name: str, workspace: Workspace) -> File:
    """Keep a stream that can be read only once."""
    import mmap

    import pyarrow as pa

    scratch = workspace.scratch_file()
    shutil.copyfileobj(stream, scratch)
    scratch.flush()
    size = scratch.tell()
    data = mmap.mmap(scratch.fileno(), size, access=mmap.ACCESS_READ) if size else b""
    return File(name, size, lambda: cast(IO[bytes], pa.BufferReader(data)), is_copy=True)
