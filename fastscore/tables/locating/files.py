"""From a path, glob, folder or URL to the files that it means."""

import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import PurePosixPath
from typing import IO, cast
from urllib.parse import unquote

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.runtime.workspace import Workspace
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.locating.folders import Folders
from fastscore.tables.locating.pipes import copy_of, is_read_once

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*(?:=[^{}/]+)?)\}")  # {name} or {name=value}
_WILDCARD = re.compile(r"(\*\*/?|[*?]|\[[^]]+\])")
_WILDCARD_PATTERNS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_NOT_DATA = re.compile(r"[._~].*|.*(\.crc|_\$folder\$)|readme(\..*)?|thumbs\.db", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class File:
    """One file of a table."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    local_path: str | None = None
    partition: dict[str, str | None] = field(default_factory=dict)  # From folders such as area=01.
    is_copy: bool = False  # Whether it is a copy of a pipe or a download, which only this process has.
    version: object = None  # It changes when the file is written or replaced.


def is_marker(relative: str) -> bool:
    """Tell whether a file is a writer's bookkeeping, such as _SUCCESS, or lies in a folder of that kind."""
    *folders, name = PurePosixPath(relative).parts
    if _NOT_DATA.fullmatch(name):
        return True
    return any(folder.startswith((".", "_")) and "=" not in folder for folder in folders)


def partition_of(relative: str) -> dict[str, str | None]:
    """Return the values in a hive path, by their columns. They stay text, so 01 keeps its zero."""
    partition: dict[str, str | None] = {}
    for folder in PurePosixPath(relative).parent.parts:
        if "=" in folder:
            name, value = folder.split("=", 1)
            partition[unquote(name)] = None if value == HIVE_NULL else unquote(value)
    return partition


def placeholders_in(location: str) -> list[str]:
    """Return the name of each `{name}` in a location. A path that exists as it is written has none."""
    names = [placeholder.partition("=")[0] for placeholder in _PLACEHOLDER.findall(location)]
    return [] if not names or os.path.exists(stores.local_path(location)) else list(dict.fromkeys(names))


def find_files(location: str, side: str, folders: Folders, workspace: Workspace) -> list[File]:
    """List the files at a location, in the order of their names.

    Each `{name}` in the location matches some text, which becomes a column. `{name=value}` matches only the spellings
    of that value.
    """
    if placeholders_in(location):
        return _files_by_template(location, side, folders, workspace)
    shown = stores.without_secrets(location) if stores.is_url(location) else location
    try:
        if is_read_once(location):
            files = _copied_files(location, shown, side, workspace)
        elif stores.is_url(location):
            files = _stored_files(location, folders)
        else:
            files = _local_files(stores.local_path(location))
    except (PermissionError, FileNotFoundError) as error:
        if stores.is_url(location):
            raise
        raise InputError(f"The {side} cannot be read: {error.filename}: {error.strerror}.") from None
    if not files:
        raise InputError(f"The {side} was not found: there is no data file at {shown}.")
    return sorted(files, key=_natural_order)


def _natural_order(file: File) -> list[str]:
    """Return a key that sorts part-2 before part-10."""
    return [part.zfill(20) for part in re.split(r"(\d+)", file.name)]


def _files_by_template(template: str, side: str, folders: Folders, workspace: Workspace) -> list[File]:
    """List the files that fit a location with placeholders, each with their values added to its partition."""
    template = template.rstrip("/") if stores.is_url(template) else os.path.normpath(stores.local_path(template))
    shown = stores.without_secrets(template) if stores.is_url(template) else template
    parts = _PLACEHOLDER.split(_without_scheme(shown))
    globs, placeholders = parts[::2], parts[1::2]
    names = [placeholder.partition("=")[0] for placeholder in placeholders]
    pattern = "([^/]+)".join(map(_glob_pattern, globs)) + "(?:/.*)?"

    files = []
    for file in find_files(_PLACEHOLDER.sub("*", template), side, folders, workspace):
        if match := re.fullmatch(pattern, _without_scheme(file.name)):
            values = dict(zip(names, match.groups(), strict=True))
            if tuple(map(values.get, names)) == match.groups():  # A name that comes twice must have one value.
                files.append(replace(file, partition=file.partition | values))

    for placeholder in placeholders:
        name, _, value = placeholder.partition("=")
        if value and files:
            files = _with_value(files, name, value, shown)
    if not files:
        raise InputError(f"The {side} was not found: no data file fits {shown}.")
    return files


def _with_value(files: list[File], name: str, value: str, label: str) -> list[File]:
    """Keep the files whose partition has some spelling of a value under a name."""
    spellings = pl.Series([file.partition[name] for file in files], dtype=pl.String)
    is_kept = Selection(name, (value,), is_wanted=True).keeps_among(spellings, label)
    return list(compress(files, is_kept))


def _without_scheme(location: str) -> str:
    return location.partition("://")[2] or location


def _root_of(pattern: str) -> str:
    """Return the folder above a glob's first wildcard."""
    return os.path.dirname(re.split(r"[*?[]", pattern)[0])


def _glob_pattern(pattern: str) -> str:
    """Translate a glob into a regular expression."""
    translated = []
    for position, part in enumerate(_WILDCARD.split(pattern)):
        if position % 2 == 0:  # Plain text and wildcards take turns.
            translated.append(re.escape(part))
        elif part in _WILDCARD_PATTERNS:
            translated.append(_WILDCARD_PATTERNS[part])
        else:  # A set of characters, in brackets.
            translated.append(part.replace("[!", "[^"))
    return "".join(translated)


def _local_files(path: str) -> list[File]:
    """List the files that a local file, folder or glob stands for."""
    if os.path.isfile(path):
        return [_local_file(path, relative="")]
    if os.path.isdir(path):
        root = path
        matches = [path]
    else:
        root = _root_of(path)
        matches = glob.glob(path, recursive=True)
    relative_paths = {os.path.normpath(name): os.path.relpath(name, root or ".") for name in _files_under(matches)}
    return [_local_file(name, relative) for name, relative in relative_paths.items() if not is_marker(relative)]


def _files_under(paths: list[str]) -> set[str]:
    """Return the paths that are files, and every file below the paths that are folders."""

    def fail(error: OSError) -> None:
        raise error  # A folder that is skipped in silence would lose rows.

    files = {path for path in paths if not os.path.isdir(path)}
    for top in set(paths) - files:
        for folder, _, names in os.walk(top, onerror=fail, followlinks=True):
            files.update(os.path.join(folder, name) for name in names)
    return files


def _local_file(path: str, relative: str) -> File:
    """Describe a local file. `relative` is its path below the table's folder, which may give hive values."""
    if not os.access(path, os.R_OK):
        os.close(os.open(path, os.O_RDONLY))  # This raises with the system's own reason.
    absolute = os.path.join(os.getcwd(), path)  # Another process may open it.
    status = os.stat(path)
    return File(
        name=path,
        size=status.st_size,
        open=partial(_open_bytes, absolute),
        local_path=absolute,
        partition=partition_of(relative),
        version=(status.st_ino, status.st_mtime_ns),
    )


def _open_bytes(path: str) -> IO[bytes]:
    return open(path, "rb")


def file_at(path: str, size: int, folders: Folders) -> File:
    """Describe a file that a log names, without asking its store about it."""
    if folders.store is None:
        return File(path, size, partial(_open_bytes, path), local_path=path)
    return File(folders.name_of(path), size, partial(folders.store.open_input_file, path))


def _stored_files(url: str, folders: Folders) -> list[File]:
    """List the files that an object, folder or glob in a store stands for."""
    from pyarrow import fs

    store, path = folders.store, folders.path_of(url)

    def describe(info: fs.FileInfo, relative: str) -> File:
        return replace(file_at(info.path, info.size, folders), partition=partition_of(relative), version=info.mtime_ns)

    named = store.get_file_info(path)
    if named.is_file:
        return [describe(named, relative="")]
    if named.type == fs.FileType.Directory:
        root = path
        pattern = re.compile(".*")
    elif glob.has_magic(path):
        root = _root_of(path)
        pattern = re.compile(f"{_glob_pattern(path)}(/.*)?")
    else:
        return []

    files = []
    for info in folders.all_below(root):
        if info.is_file and pattern.fullmatch(info.path):
            relative = os.path.relpath(info.path, root)
            if not is_marker(relative):
                files.append(describe(info, relative))
    return files


def _copied_files(location: str, name: str, side: str, workspace: Workspace) -> list[File]:
    """Copy the one file of a pipe or a web address. The list is empty if the server has no such file."""
    import pyarrow as pa

    content = copy_of(location, side, workspace)
    if content is None:
        return []
    return [File(name, len(content), lambda: cast(IO[bytes], pa.BufferReader(content)), is_copy=True)]
