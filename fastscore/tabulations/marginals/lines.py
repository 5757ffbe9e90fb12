"""Records as arrays that kernels read in place, and the container in which they wait."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.kernels import columns
from fastscore.kernels.jit import Ints
from fastscore.runtime.frames import frame_of
from fastscore.runtime.sharing import Container, Parcel
from fastscore.runtime.workspace import MemoryBudget, RowReader, Workspace

# A variable's place is its number. After the variables come these three, of which the last is always absent.
GROUP, WEIGHT, NOTHING = -3, -2, -1
_TYPE_CODES: dict[type, int] = {np.uint8: columns.INT8, np.int32: columns.INT32, np.float64: columns.FLOAT64}


class Lines(NamedTuple):
    """Some consecutive records of one side. An array holds codes of one or four bytes, or floats."""

    arrays: list[NDArray[Any] | None]  # By place. They may hold other lines too.
    table: Ints  # [place, field]: their addresses.
    start: int
    length: int

    @classmethod
    def of(cls, arrays: Sequence[NDArray[Any] | None]) -> Self:
        """Describe the array of each variable, and then those of the groups and the weights, which may be None."""
        table = np.zeros((len(arrays) + 1, columns.FIELDS), np.int64)
        table[:-1, columns.VALUES] = [0 if array is None else array.ctypes.data for array in arrays]
        table[:-1, columns.TYPE] = [
            columns.ABSENT if array is None else _TYPE_CODES[array.dtype.type] for array in arrays
        ]
        assert arrays[0] is not None
        return cls([*arrays, None], table, 0, len(arrays[0]))

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, places: int) -> Self:
        """Take back what `to_frame` made of lines with so many places."""
        by_place = {int(column.name): column.to_numpy() for column in frame}
        return cls.of([by_place.get(place) for place in range(places - 1)])

    @classmethod
    def joined(cls, runs: Sequence[Self]) -> Self:
        """Put some runs of one side's lines end to end."""
        by_place = zip(*(run.own_arrays() for run in runs), strict=True)
        return cls.of([None if arrays[0] is None else np.concatenate(arrays) for arrays in by_place])

    def own_arrays(self) -> list[NDArray[Any] | None]:
        """Return the values of just these lines at each place, as `of` takes them."""
        return [self.values(place) if self.has(place) else None for place in range(len(self.arrays) - 1)]

    def to_frame(self) -> pl.DataFrame:
        """Put the arrays that are there into a frame."""
        present = [place for place, array in enumerate(self.arrays) if array is not None]
        return frame_of([pl.Series(str(place), self.values(place)) for place in present])

    def has(self, place: int) -> bool:
        """Tell whether there is an array at a place."""
        return self.arrays[place] is not None

    def values(self, place: int) -> NDArray[Any]:
        """Return the values at a place."""
        array = self.arrays[place]
        assert array is not None
        return array[self.start : self.start + self.length]

    def part(self, start: int, length: int) -> Self:
        """Return some of the lines."""
        return type(self)(self.arrays, self.table, self.start + start, length)

    def addresses(self, places: Ints) -> Ints:
        """Return the table of some places, which is valid while these lines live."""
        table = self.table[places]
        table[:, columns.OFFSET] = self.start
        return table


class HeldLines(NamedTuple):
    """Lines that are being held."""

    read: Callable[[int, int], Lines]  # It reads so many lines from a start.
    length: int


class LineHolding(Container):
    """A container of lines under labels. Unlike a `Holding`, it makes no Polars call for those that fit in memory."""

    def __init__(self, workspace: Workspace, budget: MemoryBudget) -> None:
        super().__init__(workspace, budget)
        self.held: dict[Hashable, list[HeldLines]] = {}

    def add(self, lines: Lines, label: Hashable) -> None:
        """Keep some lines under a label. Any thread may call this."""
        read: Callable[[int, int], Lines] = lines.part
        if not self._budget.claim(sum(array.nbytes for array in lines.arrays if array is not None)):
            read = partial(_read_spilled, self._workspace.hold(lines.to_frame(), MemoryBudget(0)), len(lines.arrays))
        self.held.setdefault(label, []).append(HeldLines(read, lines.length))

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        for label, of_label in self.held.items():
            for read, length in of_label:
                lines = read(0, length)
                frame, described = lines.to_frame(), (label, len(lines.arrays))
                if buckets == 1:
                    yield Parcel(0, frame, described)
                    continue
                row_buckets = frame.cast(pl.Float64).hash_rows() % buckets
                for (bucket,), rows in frame.group_by(row_buckets.alias("bucket")):
                    yield Parcel(bucket, rows, described)

    def take_in(self, parcel: Parcel) -> None:
        label, places = cast(tuple[Hashable, int], parcel.label)
        self.add(Lines.from_frame(parcel.frame, places), label)


def _read_spilled(read: RowReader, places: int, start: int, length: int) -> Lines:
    return Lines.from_frame(read(start, length), places)
