"""Frames and arrays that are read in any order, but may be too large for memory.

They are kept in a file that is mapped, so the system holds only the pages in use. The file is owner-only and has no
name, and it goes when the last frame or array in it does.
"""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.core.settings import Resources
from fastscore.kernels.jit import Words
from fastscore.runtime.frames import footprint

_ALIGNMENT = 64  # Arrow reads a buffer in place only if it starts at such a multiple.


def kept_frames(frames: Iterable[pl.DataFrame], resources: Resources) -> list[pl.DataFrame]:
    """Return some frames in order. As many as fit in a quarter of the memory stay there, and the rest are mapped."""
    remaining = iter(frames)
    in_memory: list[pl.DataFrame] = []
    room = resources.memory // 4
    for frame in remaining:
        room -= footprint(frame)
        if room < 0 and _arrow_can_hold(frame):
            return in_memory + _mapped(chain([frame], remaining), resources)
        in_memory.append(frame)
    return in_memory


def _arrow_can_hold(frame: pl.DataFrame) -> bool:
    return not any(dtype in (pl.Int128, pl.UInt128, pl.Object) for dtype in frame.dtypes)


def _mapped(frames: Iterator[pl.DataFrame], resources: Resources) -> list[pl.DataFrame]:
    spans = []
    with tempfile.TemporaryFile(dir=resources.tmp, prefix="fastscore-") as file:
        for frame in frames:
            data = frame.rechunk().write_ipc_stream(None, compat_level=pl.CompatLevel.newest()).getbuffer()
            spans.append((file.tell(), len(data)))
            file.write(data)
            file.write(bytes(-len(data) % _ALIGNMENT))
        file.flush()
        whole = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [pl.DataFrame(pa.ipc.open_stream(whole.slice(start, size)).read_all()) for start, size in spans]


def empty_words(count: int, resources: Resources) -> Words:
    """Make an array of words, which is mapped unless it fits in a quarter of the memory."""
    size = 8 * count
    if size <= resources.memory // 4:
        return np.empty(count, np.uint64)
    with tempfile.TemporaryFile(dir=resources.tmp, prefix="fastscore-") as file:
        for start in range(0, size, mmap.PAGESIZE << 8):  # A full disk is an error here, but a crash once it is mapped.
            file.write(bytes(min(mmap.PAGESIZE << 8, size - start)))
        file.flush()
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint64)
