"""Keeping a library from importing another that it can do without, to shorten a command's start."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Refuser:
    """A finder of modules that tells the thread that made it that a package is not installed."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._thread = threading.get_ident()

    def find_spec(self, name: str, _path: object, _target: object = None) -> None:
        if name == self._package and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name=name)


@contextmanager
def hidden(package: str) -> Iterator[None]:
    """Make a package seem missing inside the block, unless it is imported already."""
    refuser = _Refuser(package)
    sys.meta_path.insert(0, refuser)
    try:
        yield
    finally:
        sys.meta_path.remove(refuser)
