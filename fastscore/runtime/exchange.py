"""Bringing equal keys together in bounded memory.

Frames are sorted into runs by a hash of their key, and held in the workspace. A partition is a
range of hash buckets from every run. The ranges are chosen last, when the sizes are known.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from fastscore.kernels.partitioning import BUCKETS
from fastscore.runtime.frames import concat, footprint
from fastscore.runtime.pool import Pool, next_share
from fastscore.runtime.runs import Packed, Run, hold_run, opened_part, read_buckets
from fastscore.runtime.sharing import Container, Parcel
from fastscore.runtime.workspace import MemoryBudget, Workspace

RUN_BYTES = 8_000_000

Partition = list[pl.DataFrame | None]  # A frame for each side that has rows in it.
PartitionReader = Callable[[], Partition]


class Keys(NamedTuple):
    """The columns that an exchange partitions by. With none, it only holds frames, and hands them out in portions."""

    usual: list[str]
    finest: list[str]  # For a partition that is too large, so that one huge map segment, say, is spread by time.


class Sizes(NamedTuple):
    """The bytes of a partition."""

    ideal: int  # What the caches hold while it is worked on.
    most: int  # What memory does.


def only_side(partition: Partition) -> pl.DataFrame:
    """Return a partition's frame, for an exchange that is given no sides."""
    assert partition[0] is not None
    return partition[0]


class Exchange(Container):
    """Frames go in from any thread; partitions come out, with all the rows of a key in one."""

    def __init__(self, workspace: Workspace, budget: MemoryBudget, keys: Keys, sizes: Sizes, level: int = 0) -> None:
        super().__init__(workspace, budget)
        self.is_keyed = bool(keys.usual)
        self._keys = keys
        self._level = level  # How many times its rows have been split again, for being too many for one partition.
        self._sizes = Sizes(min(sizes.ideal, sizes.most // 2), sizes.most)
        self._lock = threading.Lock()
        self._runs: list[list[Run]] = [[], []]  # By side, as the next two are.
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
            if self._waiting_bytes[side] < min(self._sizes.most // 2, RUN_BYTES):
                return
            frames = self._waiting[side]
            self._waiting[side] = []
            self._waiting_bytes[side] = 0
        self._sort(frames, side)

    def _sort(self, frames: list[pl.DataFrame], side: int) -> None:
        seed = 1000 + self._level  # Rows that shared a bucket on one level must part on the next.
        run = hold_run(concat(frames), self._keys.usual, seed, self._workspace, self._budget)
        self._runs[side].append(run)

    def recipe(self) -> Callable[[Workspace, MemoryBudget], Self]:
        return partial(type(self), keys=self._keys, sizes=self._sizes)

    def _sort_waiting(self) -> list[Callable[[], None]]:
        """Return a task for each side that has frames waiting, which sorts those into a run."""
        waiting = self._waiting
        self._waiting = [[], []]
        self._waiting_bytes = [0, 0]
        return [partial(self._sort, frames, side) for side, frames in enumerate(waiting) if frames]

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        """Give all its rows as they are held, so that lines which are packed into words travel packed."""
        for sort in self._sort_waiting():
            sort()
        for side, runs in enumerate(self._runs):
            for run in runs:
                for bucket, (first, end) in enumerate(pairwise(range(0, BUCKETS + 1, BUCKETS // buckets))):
                    if run.starts[end] > run.starts[first]:
                        frame, packed = run.part(first, end)
                        yield Parcel(bucket, frame, (side, packed))

    def take_in(self, parcel: Parcel) -> None:
        side, packed = cast(tuple[int, Packed | None], parcel.label)
        self.add(opened_part(parcel.frame, packed), side)

    def partitions(self, pool: Pool) -> Iterator[PartitionReader]:
        """Give a reader for each partition. Call it when everything has been added."""
        for readers in self.ranges(pool):
            if callable(readers):
                yield readers
            else:
                yield from readers

    def ranges(self, pool: Pool) -> Iterator[PartitionReader | Iterator[PartitionReader]]:
        """Give a reader for each range of the usual key or, if it is too large for one, those of its finer parts."""
        if not any(self._runs):
            if any(self._waiting):
                yield lambda: [concat(frames) if frames else None for frames in self._waiting]
            return
        pool.run(self._sort_waiting())
        bytes_before = np.sum([run.bytes_before for runs in self._runs for run in runs], axis=0)  # By bucket.
        total = bytes_before[-1]
        ideal, most = self._sizes
        first = 0
        while bytes_before[first] < total:
            first = int(np.searchsorted(bytes_before, bytes_before[first], side="right")) - 1  # Past empty buckets.
            goal = bytes_before[first] + next_share(total - bytes_before[first], ideal, ideal // 8, pool.threads)
            end = max(int(abs(bytes_before - goal).argmin()), first + 1)
            size = bytes_before[end] - bytes_before[first]
            self.handed_out = bytes_before[end] / total
            if size <= most or (self._level and size == total):  # One key cannot be split.
                yield partial(self._read, first, end)
            else:
                yield self._split(first, end, pool)
            first = end

    def _read(self, first: int, end: int) -> Partition:
        return [read_buckets(runs, first, end) for runs in self._runs]

    def _split(self, first: int, end: int, pool: Pool) -> Iterator[PartitionReader]:
        """Pass the rows of some buckets through another exchange, by the finest key, and give its readers."""
        keys = Keys(self._keys.finest, self._keys.finest)
        inner = Exchange(self._workspace, self._budget, keys, self._sizes, self._level + 1)

        def pass_on(side: int, runs: list[Run]) -> None:
            if (frame := read_buckets(runs, first, end)) is not None:
                inner.add(frame, side)

        def tasks() -> Iterator[Callable[[], None]]:
            """Each run has few of these rows, so a task takes as many runs as make a partition's worth."""
            for side, runs in enumerate(self._runs):
                sizes = [run.bytes_before[end] - run.bytes_before[first] for run in runs]
                task_of_run = np.cumsum(sizes) // self._sizes.ideal
                for _, numbers in groupby(range(len(runs)), task_of_run.item):
                    yield partial(pass_on, side, [runs[number] for number in numbers])

        pool.run(tasks())
        yield from inner.partitions(pool)
