"""Room for frames that have to wait: in memory while a budget lasts, and then on disk."""

import mmap
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import IO, Self, cast

import polars as pl
import pyarrow as pa

from fastscore.core.forks import refuse_to_hang
from fastscore.core.settings import Resources
from fastscore.runtime.frames import footprint

# Reads `length` rows from row `start` of a frame that is being held.
RowReader = Callable[[int, int], pl.DataFrame]
Span = tuple[RowReader, int, int]  # A reader, a start and a length.

SPANS_PER_MAPPING = 8  # Bounds the pages that are mapped at one time.


@dataclass(frozen=True)
class Spilled:
    """The reader of a frame that is on disk."""

    file: IO[bytes]
    offset: int
    size: int
    schema: pa.Schema

    def __call__(self, start: int, length: int) -> pl.DataFrame:
        return _read_spilled([(self, start, length)])[0]


def read_spans(spans: Sequence[Span]) -> list[pl.DataFrame]:
    """A frame for each span. Spilled ones are read together, as mapping a file costs more than a short span does."""

    def kind(at: int) -> object:
        read = spans[at][0]
        return isinstance(read, Spilled) and (read.file, read.schema, at // SPANS_PER_MAPPING)

    frames = []
    for is_spilled, places in groupby(range(len(spans)), kind):
        alike = [spans[at] for at in places]
        frames += (
            _read_spilled(cast(list[tuple[Spilled, int, int]], alike))
            if is_spilled
            else [read(start, length) for read, start, length in alike]
        )
    return frames


def _read_spilled(spans: list[tuple[Spilled, int, int]]) -> list[pl.DataFrame]:
    """Mapping touches only the wanted rows of each column; the copy lets the mapping go."""
    held, _, lengths = zip(*spans, strict=True)
    first, end = min(own.offset for own in held), max(own.offset + own.size for own in held)
    mapped = pa.py_buffer(mmap.mmap(held[0].file.fileno(), end - first, offset=first, access=mmap.ACCESS_READ))
    batches = [
        pa.ipc.read_record_batch(mapped.slice(own.offset - first, own.size), own.schema).slice(start, length)
        for own, start, length in spans
    ]
    frame = pl.DataFrame(pa.concat_batches(batches))
    return list(map(frame.slice, accumulate(lengths, initial=0), lengths))


class MemoryBudget:
    """Bytes of memory that held frames may fill."""

    def __init__(self, size: int) -> None:
        self._left = self._size = size
        self._lock = threading.Lock()

    def claim(self, size: int) -> bool:
        """Take some, if that many are left."""
        with self._lock:
            granted = size <= self._left
            self._left -= size * granted
            return granted

    def spare(self) -> "MemoryBudget":
        """What is left, and a third of the whole again, for frames that are soon let go."""
        return MemoryBudget(self._left + self._size // 3)


class Workspace:
    """One run's waiting room. Its files are owner-only and have no name, so not even a kill leaves one behind."""

    def __init__(self, resources: Resources) -> None:
        refuse_to_hang()
        self.resources = resources
        self.for_counts = MemoryBudget(resources.memory * 30 // 100)
        self.for_tallies = MemoryBudget(min(resources.memory // 10, 64_000_000))
        self._files = ExitStack()
        self._lock = threading.Lock()
        self._spill: IO[bytes] | None = None
        self.spilled_bytes = 0
        self.input_checks: list[Callable[[], None]] = []  # Each raises if its input is no longer what was opened.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._files.close()
        if not isinstance(error, KeyboardInterrupt):  # A change explains any other failure too.
            self.check_inputs()

    def check_inputs(self) -> None:
        """Refuse what has been read, if it may be a mix of two versions."""
        while self.input_checks:
            self.input_checks.pop()()

    def scratch_file(self) -> IO[bytes]:
        """A file that lasts as long as the workspace."""
        return self._files.enter_context(tempfile.TemporaryFile(dir=self.resources.tmp, prefix="fastscore-"))

    def hold(self, frame: pl.DataFrame, budget: MemoryBudget) -> RowReader:
        """Keep a frame for later."""
        if not frame.height or budget.claim(footprint(frame)):
            return frame.slice
        return self._write(frame)

    def _write(self, frame: pl.DataFrame) -> RowReader:
        (batch,) = frame.rechunk().to_arrow().to_batches()
        size = len(data := memoryview(batch.serialize()))
        with self._lock:
            self._spill = spill = self._spill or self.scratch_file()
            offset = self.spilled_bytes
            self.spilled_bytes += size + -size % mmap.ALLOCATIONGRANULARITY
        done = 0
        while done < size:
            done += os.pwrite(spill.fileno(), data[done:], offset + done)
        return Spilled(spill, offset, size, batch.schema)
