"""The checksum under which a module's kernels are cached.

Numba notices a change only in a kernel's own file, not in the steps and constants that it takes from other files.
"""

import re
import zlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
# Parsing the sources would take longer than loading the kernels does.
_IMPORT = re.compile(rb"^from (fastscore[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# It has types and decorators only, and the cache records those by itself.
_DECORATORS = Path(__file__).with_name("jit.py")


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _imported_by(path: Path) -> list[Path]:
    """Return the files of compiled code that a file imports."""
    candidates = []
    for module, names in _IMPORT.findall(_source(path)):
        home = _ROOT.joinpath(*module.decode().split("."))
        if home.is_dir():
            candidates += [home / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
        else:
            candidates.append(home.with_suffix(".py"))
    folders = (_DECORATORS.parent, path.parent)
    return [found for found in candidates if found.parent in folders and found != _DECORATORS and found.is_file()]


@cache
def stamp_of(path: Path) -> str:
    """Return a checksum of a file, and of the kernels' files and its siblings that it imports, however indirectly."""
    reached = {path}
    waiting = [path]
    while waiting:
        for imported in _imported_by(waiting.pop()):
            if imported not in reached:
                reached.add(imported)
                waiting.append(imported)
    checksum = 0
    for source in sorted(reached):
        checksum = zlib.crc32(_source(source), checksum)
    return f"{checksum:08x}"
