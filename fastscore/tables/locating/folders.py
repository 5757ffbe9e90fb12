"""Looking into the folders of this machine and of a store in one way."""

import os
from contextlib import suppress
from functools import cached_property
from typing import Any

from fastscore.core import stores


class Folders:
    """The disk or the store that a location is on. It lists each folder once, so it shows no later change."""

    def __init__(self, location: str) -> None:
        self.location = location
        self._listings: dict[str, set[str]] = {}

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        if stores.is_url(self.location):
            return stores.connect(self.location)
        return None, os.path.realpath(stores.local_path(self.location))

    @property
    def store(self) -> Any:
        """PyArrow's file system, or None for this machine's disks."""
        return self._connection[0]

    @property
    def path(self) -> str:
        """The location's own path."""
        return self._connection[1]

    def path_of(self, url: str) -> str:
        """Return the path of another URL in the same store."""
        return self.path if url == self.location else stores.connect(url)[1]

    def name_of(self, path: str) -> str:
        """Return what messages call a path."""
        return path if self.store is None else f"{self.location.partition('://')[0]}://{path}"

    def path_of_name(self, name: str) -> str:
        """Return the path that a file's name, or that of its folder, stands for."""
        return os.path.realpath(name) if self.store is None else name.partition("://")[2]

    def names_in(self, folder: str) -> set[str]:
        """Return the names in a folder, or none if it cannot be listed."""
        if folder not in self._listings:
            self._listings[folder] = set()
            with suppress(OSError):  # A user need not be allowed to list the folders above their own.
                self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def _list(self, folder: str) -> set[str]:
        if self.store is None:
            return set(os.listdir(folder))
        from pyarrow import fs

        return {info.base_name for info in self.store.get_file_info(fs.FileSelector(folder, allow_not_found=True))}

    def holds(self, folder: str, name: str) -> bool:
        """Tell whether a folder has something of this name, without listing a folder that may be huge."""
        if folder in self._listings:
            return name in self._listings[folder]
        if self.store is None:
            return os.path.exists(f"{folder}/{name}")
        from pyarrow import fs

        with suppress(OSError):
            return bool(self.store.get_file_info(f"{folder}/{name}").type != fs.FileType.NotFound)
        return False

    def all_below(self, root: str) -> list[Any]:
        """List a store's files and folders below a root. That answers every later question about those folders."""
        from pyarrow import fs

        infos: list[Any] = self.store.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
        for info in infos:
            self._listings.setdefault(os.path.dirname(info.path), set()).add(info.base_name)
        return infos

    def read(self, path: str) -> bytes:
        """Return the whole of a small file."""
        with open(path, "rb") if self.store is None else self.store.open_input_file(path) as file:
            return bytes(file.read())


def upward_from(folder: str) -> list[str]:
    """Return a folder and those above it, the nearest first."""
    folders = []
    while folder.strip("/"):
        folders.append(folder)
        folder = os.path.dirname(folder)
    return folders
