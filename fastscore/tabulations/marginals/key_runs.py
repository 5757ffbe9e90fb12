"""A container that brings equal keys together, in buckets that fit a cache.

An `Exchange` has to learn its sizes as it goes, and takes any frame. Here the number of records is known, so one
kernel writes their keys straight into buckets, and another counts them where they lie.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from fastscore.kernels.jit import Ints
from fastscore.kernels.partitioning import BUCKET_BITS
from fastscore.runtime.sharing import Container, Parcel
from fastscore.runtime.workspace import HeldRows, MemoryBudget, RowReader, Workspace, read_together

BUCKET_LINES = 1 << 15
MOST_BUCKET_BITS = 13


class _Run(NamedTuple):
    """Keys of one side in order of bucket, held as one column of words."""

    read: RowReader
    starts: Ints  # For each bucket and the end, how many words come before it.
    side: int


class Buckets(NamedTuple):
    """All the keys of some buckets."""

    words: list[Ints]  # [run, word]
    starts: Ints  # [run, bucket]: where it begins in the run's words, and where the last one ends.
    sides: Ints  # [run]


def bucket_bits_for(lines: int) -> int:
    """Choose the number of buckets, as a power of two. A cluster needs no fewer than those of its shuffles."""
    return min(max((lines // BUCKET_LINES).bit_length(), BUCKET_BITS), MOST_BUCKET_BITS)


class KeyRuns(Container):
    """Runs go in from any thread, and ranges of buckets come out."""

    is_keyed = True

    def __init__(self, workspace: Workspace, budget: MemoryBudget, bits: int) -> None:
        super().__init__(workspace, budget)
        self.bits = bits
        self._runs: list[_Run] = []

    def add(self, words: Ints, starts: Ints, side: int) -> None:
        """Keep some words in order of bucket. `starts` says where each bucket begins, and the last one ends."""
        self._runs.append(_Run(self._workspace.hold(pl.Series("words", words).to_frame(), self._budget), starts, side))

    def recipe(self) -> Callable[[Workspace, MemoryBudget], Self]:
        return partial(type(self), bits=self.bits)

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        step = (1 << self.bits) // buckets
        for run in self._runs:
            for bucket in range(buckets):
                starts = run.starts[bucket * step : (bucket + 1) * step + 1]
                if length := int(starts[-1] - starts[0]):
                    label = (run.side, bucket * step, starts - starts[0])
                    yield Parcel(bucket, run.read(int(starts[0]), length), label)

    def take_in(self, parcel: Parcel) -> None:
        side, first, starts = cast(tuple[int, int, Ints], parcel.label)
        all_starts = np.pad(starts, (first, (1 << self.bits) + 1 - first - len(starts)), mode="edge")
        self.add(parcel.frame.to_series().to_numpy(), all_starts, side)

    def partitions(self, words_each: int) -> list[Callable[[], Buckets]]:
        """Return readers for ranges of buckets with about so many words. Call it when everything has been added."""
        if not self._runs:
            return []
        starts = np.array([run.starts for run in self._runs])
        words_before = starts.sum(axis=0)
        total = int(words_before[-1])
        count = math.ceil(total / words_each)
        edges = sorted(set(words_before.searchsorted(np.arange(count + 1) * total / count).tolist()))
        return [partial(self._read, starts[:, first : end + 1]) for first, end in pairwise(edges)]

    def _read(self, starts: Ints) -> Buckets:
        bounds = zip(self._runs, starts[:, 0].tolist(), starts[:, -1].tolist(), strict=True)
        wanted = {number: HeldRows(run.read, first, end - first) for number, (run, first, end) in enumerate(bounds)}
        numbers = [number for number, rows in wanted.items() if rows.length]
        frames = read_together([wanted[number] for number in numbers])
        return Buckets(
            words=[frame.to_series().to_numpy() for frame in frames],
            starts=(starts - starts[:, :1])[numbers],
            sides=np.array([self._runs[number].side for number in numbers]),
        )
