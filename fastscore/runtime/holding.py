"""Frames that wait, as they came, to be read any number of times."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import polars as pl

from fastscore.runtime.sharing import Container, Parcel
from fastscore.runtime.workspace import MemoryBudget, RowReader, Workspace


class Chunk(NamedTuple):
    """A frame that is being held."""

    read: RowReader
    rows: int

    def frame(self) -> pl.DataFrame:
        """Read all its rows."""
        return self.read(0, self.rows)


class Holding(Container):
    """A container of numeric frames under labels. Any thread may add to it."""

    def __init__(self, workspace: Workspace, budget: MemoryBudget) -> None:
        super().__init__(workspace, budget)
        self.chunks: dict[Hashable, list[Chunk]] = {}

    def add(self, frame: pl.DataFrame, label: Hashable) -> None:
        """Keep a frame under a label."""
        if frame.height:
            chunk = Chunk(self._workspace.hold(frame, self._budget), frame.height)
            self.chunks.setdefault(label, []).append(chunk)

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        """Give each frame whole, in the first bucket, since its rows may belong together."""
        for label, chunks in self.chunks.items():
            for chunk in chunks:
                yield Parcel(0, chunk.frame(), label)

    def take_in(self, parcel: Parcel) -> None:
        self.add(parcel.frame, parcel.label)
