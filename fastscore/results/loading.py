"""`load`: opening the folder of a result or of a study."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.results.kinds import kind_of
from fastscore.results.parts import PartStore
from fastscore.results.publish import complete_swap
from fastscore.results.result import Result
from fastscore.results.schema import FORMAT_VERSION, MANIFEST, SUMMARY

LOCAL_ATTEMPTS = 3  # An overwrite may remove a folder while it is being read.


class StoredFolder(NamedTuple):
    """A folder as it was at one moment."""

    location: str
    summary: dict[str, Any]
    manifest: object  # What the list of its parts holds. A study has none.
    sizes: dict[str, int]  # Of its files, by their paths within it.

    def listed_parts(self) -> list[str]:
        """Return the paths of its tables' parts, if every one of them is whole."""
        if not isinstance(self.manifest, dict):
            raise self._damaged()
        if any(self.sizes.get(part) != size for part, size in self.manifest.items()):
            raise self._damaged()
        return list(self.manifest)

    def read_table(self, name: str) -> pl.DataFrame:
        """Read a table that is one file, as those of a study are."""
        try:
            return PartStore(self.location, "").read(f"{name}.parquet")
        except (FileNotFoundError, pl.exceptions.PolarsError):
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(f"The result in {self.location} is damaged: a file is missing or cut short. Copy it again.")


def load(path: str | os.PathLike[str]) -> Result | Any:
    """Open a result folder. That of a study opens as the `Sweep`, `Inference`, `Scatter` or `Ratings` that it was.

    >>> _ = fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month", out="result")
    >>> load("result").by_time.collect().height
    12
    """
    if stores.is_url(path):
        return _open(str(path).rstrip("/"))
    location = str(Path(stores.local_path(path)).resolve())
    for _ in range(LOCAL_ATTEMPTS - 1):
        try:
            return _open(location)
        except InputError:
            continue
    return _open(location)


def opened(given: Any) -> Any:
    """Return a result or a study as it is, and load anything else as a folder."""
    return given if hasattr(given, "summary") else load(given)


def _open(location: str) -> Any:
    try:
        folder = _remote_folder(location) if stores.is_url(location) else _local_folder(location)
        version = int(folder.summary["format_version"])
        is_ours = "fastscore_version" in folder.summary
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        is_ours = False
    except PermissionError:
        raise InputError(f"{location} cannot be read: a result is readable by its owner only.") from None
    if not is_ours:
        raise InputError(f"{location} is not a result folder: it has no {SUMMARY} of a scored release or a study.")
    if version > FORMAT_VERSION:
        raise InputError(f"{location} is in result format {version}, which needs a later fastscore than this.")
    return kind_of(folder.summary).open(folder)


def _local_folder(location: str) -> StoredFolder:
    """Read through one descriptor, so that an overwrite cannot pair one run's summary with another's parts."""
    complete_swap(Path(location))
    descriptor = os.open(location, os.O_RDONLY | os.O_DIRECTORY)

    def read_json(name: str) -> Any:
        with open(os.open(name, os.O_RDONLY, dir_fd=descriptor), "rb") as file:
            return json.loads(file.read() or "null")

    try:
        summary = read_json(SUMMARY)
        manifest = read_json(MANIFEST) if MANIFEST in os.listdir(descriptor) else None
        sizes = {}
        for subfolder, _, names, subfolder_descriptor in os.fwalk(dir_fd=descriptor):
            for name in names:
                sizes[os.path.normpath(f"{subfolder}/{name}")] = os.stat(name, dir_fd=subfolder_descriptor).st_size
        return StoredFolder(location, summary, manifest, sizes)
    finally:
        os.close(descriptor)


def _remote_folder(url: str) -> StoredFolder:
    from pyarrow import fs

    files = PartStore(url, "")
    summary = json.loads(files.get(SUMMARY))
    store, folder = stores.connect(url)
    listing = store.get_file_info(fs.FileSelector(folder, recursive=True))
    sizes = {os.path.relpath(info.path, folder): info.size for info in listing if info.is_file}
    manifest = json.loads(files.get(MANIFEST) or "null") if MANIFEST in sizes else None
    return StoredFolder(url, summary, manifest, sizes)
