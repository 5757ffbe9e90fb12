"""The checksum under which a module's kernels are cached."""

import os
import re
import zlib
from functools import cache
from typing import Any

_ROOT = __file__.rsplit(os.sep, __name__.count(".") + 1)[0]
_LOADER: Any = __spec__.loader  # It can read from a zip file too.
# Parsing the sources would take longer than loading the kernels does.
_IMPORT = re.compile(rb"from (fastscore[\w.]*) import (\([^)]*\)|.*)")


def _path_of(module: str) -> str:
    return os.path.join(_ROOT, *module.split(".")) + ".py"


@cache
def _source(path: str) -> bytes | None:
    try:
        return bytes(_LOADER.get_data(path))
    except OSError:
        return None


@cache
def _imported_by(path: str) -> list[str]:
    """Return the files of this package that a file imports with `from`, which is the only way that we use."""
    candidates = []
    for module, names in _IMPORT.findall(_source(path) or b""):
        if _source(_path_of(module.decode())) is None:  # It is a folder.
            candidates += [f"{module.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
        else:
            candidates.append(module.decode())
    return [_path_of(candidate) for candidate in candidates]


@cache
def stamp_of(path: str) -> str:
    """Return a checksum of a file and all that it imports, however indirectly. That includes this folder's compiler."""
    if _source(path) is None:  # Without its source, no earlier machine code can be trusted.
        return os.urandom(4).hex()
    reached = {path}
    waiting = [path]
    while waiting:
        for imported in _imported_by(waiting.pop()):
            if imported not in reached:
                reached.add(imported)
                waiting.append(imported)
    checksum = 0
    for source in sorted(reached):
        checksum = zlib.crc32(_source(source) or b"", checksum)
    return f"{checksum:08x}"
