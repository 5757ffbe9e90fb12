"""Bringing equal keys together in bounded memory.

Frames are sorted into runs by a hash of their key, and held in the workspace. A partition is a
range of hash buckets from every run. The ranges are chosen last, when the sizes are known.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.allocation import empty
from fastscore.engine.pool import Pool
from fastscore.frames import move, pick, row_hashes
from fastscore.kernels.grouping import place_by_bucket
from fastscore.kernels.jit import Ints, read_only
from fastscore.workspace import Allowance, Held, Workspace, footprint

BUCKET_BITS = 10
# Reading a partition touches every run, so past this many a second level of splitting is cheaper.
MOST_PARTITIONS = 256

Partition = list[pl.DataFrame | None]  # A frame for each side that has rows in it.


class Run(NamedTuple):
    """A frame in order of bucket."""

    side: int
    held: Held
    starts: Ints
    row_bytes: float


def concat(frames: list[pl.DataFrame], *, rechunk: bool = True) -> pl.DataFrame:
    """One frame. Pieces of a text file may differ in their counts' types."""
    if len(frames) == 1:
        return frames[0]
    dtypes = frames[0].dtypes
    same = all(frame.dtypes == dtypes for frame in frames)
    return pl.concat(frames, how="vertical" if same else "vertical_relaxed", rechunk=rechunk)


def by_bucket(frame: pl.DataFrame, key: list[str], bits: int, seed: int) -> tuple[pl.DataFrame, Ints]:
    """A frame in order of 2^bits buckets of its key's hash, and where each bucket starts and the last ends."""
    places, starts = empty(frame.height, np.int32), np.zeros((1 << bits) + 2, np.int64)
    place_by_bucket(read_only(row_hashes(pick(frame, key), seed)), bits, places, starts)
    return move(frame, places), starts[:-1]


class Exchange:
    """Frames go in from any thread; partitions come out, with all the rows of a key in one.

    A partition that is too large is split again by the `finer` key, so that one huge map segment,
    say, is spread by time.
    """

    def __init__(
        self, workspace: Workspace, allowance: Allowance, key: list[str], finer: list[str], size: int, level: int = 0
    ) -> None:
        self._workspace, self._allowance, self._size, self._level = workspace, allowance, size, level
        self._key, self._finer = key, finer
        self._lock = threading.Lock()
        self._runs: list[Run] = []
        self._waiting: list[list[pl.DataFrame]] = [[], []]
        self._waiting_bytes = [0, 0]
        self.handed_out = 0.0  # The share of the data that `partitions` has got through.

    def add(self, frame: pl.DataFrame, side: int = 0) -> None:
        """Take in a frame. Small ones wait for company, so that a small job sorts nothing."""
        if not frame.height:
            return
        with self._lock:
            self._waiting[side].append(frame)
            self._waiting_bytes[side] += footprint(frame)
            if self._waiting_bytes[side] < self._size // 2:
                return
            frames, self._waiting[side], self._waiting_bytes[side] = self._waiting[side], [], 0
        self._sort(frames, side)

    def _sort(self, frames: list[pl.DataFrame], side: int) -> None:
        frame = concat(frames, rechunk=False)
        in_order, starts = by_bucket(frame, self._key, BUCKET_BITS, 1000 + self._level)
        held = self._workspace.hold(in_order, self._allowance)
        self._runs.append(Run(side, held, starts, footprint(frame) / frame.height))

    def partitions(self, pool: Pool) -> Iterator[Callable[[], Partition]]:
        """A reader for each partition. Call it when everything has been added."""
        if not self._runs:
            if any(self._waiting):
                yield lambda: [concat(frames) if frames else None for frames in self._waiting]
            return
        pool.run(partial(self._sort, frames, side) for side, frames in enumerate(self._waiting) if frames)
        self._waiting = [[], []]
        before = np.sum([run.starts * run.row_bytes for run in self._runs], axis=0)
        total = before[-1]
        size = max(min(self._size, max(total / (2 * pool.threads), self._size / 8)), total / MOST_PARTITIONS)
        first = 0
        while before[first] < total:
            first = int(np.searchsorted(before, before[first], side="right")) - 1
            end = max(int(np.searchsorted(before, before[first] + size, side="right")) - 1, first + 1)
            found, self.handed_out = before[end] - before[first], before[end] / total
            if found <= 2 * self._size or (self._level and found == total):  # One key cannot be split.
                yield partial(self._read, first, end)
            else:
                yield from self._split(first, end, pool)
            first = end

    def _slices(self, first: int, end: int) -> Iterator[tuple[int, Callable[[], pl.DataFrame]]]:
        for run in self._runs:
            start, stop = int(run.starts[first]), int(run.starts[end])
            if stop > start:
                yield run.side, partial(run.held, start, stop - start)

    def _read(self, first: int, end: int) -> Partition:
        sides: list[list[pl.DataFrame]] = [[], []]
        for side, read in self._slices(first, end):
            sides[side].append(read())
        return [concat(frames, rechunk=False) if frames else None for frames in sides]

    def _split(self, first: int, end: int, pool: Pool) -> Iterator[Callable[[], Partition]]:
        inner = Exchange(self._workspace, self._allowance, self._finer, self._finer, self._size, self._level + 1)

        def pass_on(side: int, read: Callable[[], pl.DataFrame]) -> None:
            inner.add(read(), side)

        pool.run(partial(pass_on, *found) for found in self._slices(first, end))
        yield from inner.partitions(pool)
