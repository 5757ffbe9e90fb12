"""The checksum under which a module's kernels are cached."""

import re
import zlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[3]
# Parsing the sources would take longer than loading the kernels does.
_IMPORT = re.compile(rb"^from (fastscore[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_KERNELS = _ROOT / "fastscore" / "kernels"
# These shape the machine code of every kernel.
_COMPILER = ("intrinsics.py", "native/compiling.py", "native/entry.py", "native/signatures.py")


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
    return [found for found in candidates if found.parent in (_KERNELS, path.parent) and found.is_file()]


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
    for source in [*sorted(reached), *(_KERNELS / name for name in _COMPILER)]:
        checksum = zlib.crc32(_source(source), checksum)
    return f"{checksum:08x}"
