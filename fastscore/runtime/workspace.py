"""Room for frames that have to wait: in memory while a budget lasts, and then on disk."""

import errno
import mmap
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import IO, NamedTuple, Self, cast

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.core.forks import refuse_to_hang
from fastscore.core.settings import Resources
from fastscore.kernels.jit import Ints
from fastscore.runtime.allocation import empty, recycling
from fastscore.runtime.frames import footprint

# Reads `length` rows from row `start` of a frame that is being held.
RowReader = Callable[[int, int], pl.DataFrame]
WordReader = Callable[[int, int], Ints]  # Reads the words from one place up to another.

SHELF_BYTES_PER_THREAD = 500_000_000  # More than a task's arrays take.
READS_PER_MAPPING = 8  # Bounds the pages that are mapped at one time.


class HeldRows(NamedTuple):
    """Some consecutive rows of a frame that is being held."""

    read: RowReader
    start: int
    length: int


@dataclass(frozen=True)
class Spilled:
    """The reader of a frame that is on disk."""

    file: IO[bytes]
    offset: int
    size: int
    schema: pa.Schema

    def __call__(self, start: int, length: int) -> pl.DataFrame:
        return _read_spilled([HeldRows(self, start, length)])[0]


def read_together(wanted: Sequence[HeldRows]) -> list[pl.DataFrame]:
    """Read rows of several frames. Spilled ones share a mapping of their file, which costs more than a short read."""

    def mapping_of(position: int) -> object:
        read = wanted[position].read
        if isinstance(read, Spilled):
            return read.file, read.schema, position // READS_PER_MAPPING
        return None

    frames = []
    for mapping, positions in groupby(range(len(wanted)), mapping_of):
        alike = [wanted[position] for position in positions]
        if mapping is None:
            frames += [read(start, length) for read, start, length in alike]
        else:
            frames += _read_spilled(alike)
    return frames


def _read_spilled(wanted: list[HeldRows]) -> list[pl.DataFrame]:
    """Read rows of frames that are in one file and have one schema. Mapping it touches only those rows."""
    readers, _, lengths = zip(*wanted, strict=True)
    first = min(spilled.offset for spilled in readers)
    end = max(spilled.offset + spilled.size for spilled in readers)
    mapped = pa.py_buffer(mmap.mmap(readers[0].file.fileno(), end - first, offset=first, access=mmap.ACCESS_READ))
    batches = []
    for spilled, start, length in cast("list[tuple[Spilled, int, int]]", wanted):
        whole = pa.ipc.read_record_batch(mapped.slice(spilled.offset - first, spilled.size), spilled.schema)
        batches.append(whole.slice(start, length))
    frame = pl.DataFrame(pa.concat_batches(batches))  # This copy lets the mapping go.
    return list(map(frame.slice, accumulate(lengths, initial=0), lengths))


def _read_words(file: IO[bytes], offset: int, start: int, end: int) -> Ints:
    """Read some of the words that begin at an offset in a file."""
    words = empty(end - start, np.int64)
    unfilled, place = words.data.cast("B"), offset + start * words.itemsize
    while unfilled:
        size = os.preadv(file.fileno(), [unfilled], place)
        if not size:
            raise OSError(errno.EIO, "A spill file was cut short")
        unfilled, place = unfilled[size:], place + size
    return words


class MemoryBudget:
    """Bytes of memory that held frames may fill."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._left = size
        self._lock = threading.Lock()

    def claim(self, size: int) -> bool:
        """Take so many bytes if they are left, and tell whether they were."""
        with self._lock:
            if size > self._left:
                return False
            self._left -= size
            return True

    def spare(self) -> "MemoryBudget":
        """Make a budget for frames that are soon let go, of what is left and a third of the whole again."""
        return MemoryBudget(self._left + self._size // 3)


class Workspace:
    """One run's waiting room. Its files are owner-only and have no name, so not even a kill leaves one behind."""

    def __init__(self, resources: Resources) -> None:
        refuse_to_hang()
        self.resources = resources
        self.for_counts = MemoryBudget(resources.memory * 30 // 100)
        self.for_tallies = MemoryBudget(min(resources.memory // 10, 256_000_000))
        self._exits = ExitStack()
        self._lock = threading.Lock()
        self._spill: IO[bytes] | None = None
        self.spilled_bytes = 0
        self.input_checks: list[Callable[[], None]] = []  # Each raises if its input is no longer what was opened.

    def __enter__(self) -> Self:
        self._exits.enter_context(
            recycling(min(self.resources.memory // 10, self.resources.threads * SHELF_BYTES_PER_THREAD))
        )
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._exits.close()
        if not isinstance(error, KeyboardInterrupt):  # A change explains any other failure too.
            self.check_inputs()

    def check_inputs(self) -> None:
        """Refuse what has been read, if it may be a mix of two versions."""
        while self.input_checks:
            self.input_checks.pop()()

    def scratch_file(self) -> IO[bytes]:
        """Open a file that lasts as long as the workspace."""
        return self._exits.enter_context(tempfile.TemporaryFile(dir=self.resources.tmp, prefix="fastscore-"))

    def hold(self, frame: pl.DataFrame, budget: MemoryBudget) -> RowReader:
        """Keep a frame, in memory if the budget allows and otherwise on disk, and return its reader."""
        if not frame.height or budget.claim(footprint(frame)):
            return frame.slice
        (batch,) = frame.rechunk().to_arrow().to_batches()
        data = memoryview(batch.serialize())
        return Spilled(*self._write(data), len(data), batch.schema)

    def hold_words(self, words: Ints, budget: MemoryBudget) -> WordReader:
        """Keep an array of words as `hold` keeps a frame."""
        if budget.claim(words.nbytes):
            return lambda start, end: words[start:end]
        return partial(_read_words, *self._write(words.data.cast("B")))

    def _write(self, data: memoryview) -> tuple[IO[bytes], int]:
        """Add some bytes to the spill file. Return that, and their offset."""
        size = len(data)
        padding = -size % mmap.ALLOCATIONGRANULARITY  # The next frame must start where a mapping can.
        with self._lock:
            if self._spill is None:
                self._spill = self.scratch_file()
            offset = self.spilled_bytes
            self.spilled_bytes += size + padding
        written = 0
        while written < size:
            written += os.pwrite(self._spill.fileno(), data[written:], offset + written)
        return self._spill, offset
