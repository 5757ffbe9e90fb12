"""Records as they are held once they have been read: a column of numbers for each variable."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import Signal
from fastscore.kernels.jit import Floats
from fastscore.runtime.holding import Chunk, Holding
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut
from fastscore.tabulations.merging import add_by_key

Value = TypeVar("Value")
FrameTask = Callable[[int, pl.DataFrame], Value]  # It is given a side, and a frame of that side's records.
StatedKind = Literal["numeric", "categorical"]

WEIGHT = "weight"
LINES_AT_ONCE = 65_536  # Of a held frame, so that what is made of them stays in the caches.
# Among amounts a blank is NaN, and a mark is the NaN with these bits plus its code. Sums and sorts pass over both.
FIRST_MARK = int(np.array(np.nan).view(np.int64)) + 1


@dataclass
class Variable:
    """One variable of the records, and how it is held. Either way of holding it gives the same figures."""

    parts: tuple[str, ...]  # Several only for a map of several columns.
    is_map: bool = False
    stated_kind: StatedKind | None = None  # If the user has said.
    cut: Cut | None = None  # If the user has asked for one.
    may_identify: bool = False  # Whether it is to be skipped if it turns out to be an identifier.
    scale: Scale | None = None  # It is held as amounts on this scale. Without one, it is held as codes of its values.
    book: Codebook = field(default_factory=Codebook)  # Of its values or, if it is held as amounts, of its marks.

    @property
    def name(self) -> str:
        """Its name in `by_marginal`."""
        return ",".join(self.parts)

    def is_in_truth(self) -> np.ndarray:
        """Tell for each code of its book whether the truth has it."""
        return np.asarray(self.book.sides & 1 == 1)


class NeedsCodes(Signal):
    """A variable that is being held as amounts has turned out not to be numeric. Its argument is the place of it."""


class FrameLabel(NamedTuple):
    """Whose records a held frame has."""

    side: int
    by: tuple[Hashable, ...]  # The values of those `by` columns that the side has.


class HeldRecords(NamedTuple):
    """Both sides' records of some groups. A frame has a column for each variable, and WEIGHT if they have one."""

    holding: Holding
    labels: tuple[FrameLabel, ...]  # Those of their frames, with the truth's first.
    lines: list[int]  # By side.
    pool: Pool

    def values(self, task: FrameTask[Value], *, in_parallel: bool = True) -> list[Value]:
        """List what a function returns for each frame."""
        parts = self.pool.reducing(lambda: list(self._stream(task, in_parallel=in_parallel)), self.holding)
        return [value for part in parts for value in part]

    def merged(self, start: Callable[[], State], task: FrameTask[State], *, in_parallel: bool = True) -> State:
        """Merge the states that a function returns for each frame, as they come. `start` makes an empty one."""

        def stage() -> State:
            return merge_into(start(), self._stream(task, in_parallel=in_parallel))

        return merge_into(start(), self.pool.reducing(stage, self.holding))

    def _stream(self, task: FrameTask[Value], *, in_parallel: bool) -> Iterator[Value]:
        """Yield what a function returns for each of the frames that are in this process."""
        tasks = (
            partial(_on_frame, task, label.side, chunk)
            for label in self.labels
            for chunk in self.holding.chunks.get(label, ())
        )
        return self.pool.stream(tasks, ahead=None if in_parallel else 0)


def _on_frame(task: FrameTask[Value], side: int, chunk: Chunk) -> Value:
    return task(side, chunk.frame())


@dataclass
class SumsBySide:
    """A partial state with one array of sums for each side. That of a single frame has only the frame's side."""

    by_side: dict[int, Floats] = field(default_factory=dict)

    def merge(self, other: Self) -> None:
        """Add the sums of other frames."""
        add_by_key(self.by_side, other.by_side)

    def both(self, length: int) -> Floats:
        """Return the sums as [side, place], with zeros for a side that had no frame."""
        both = np.zeros((2, length))
        for side, sums in self.by_side.items():
            both[side] = sums
        return both


def weights_of(frame: pl.DataFrame) -> Floats | None:
    """Return the weight of each line, or None where each is one record."""
    return frame.get_column(WEIGHT).to_numpy() if WEIGHT in frame.columns else None


def comparable_bits(numbers: Floats) -> Floats:
    """Copy numbers with one zero, one NaN and no infinity, so that equal ones have equal bits and sums stay finite."""
    return np.where(np.isnan(numbers), np.nan, (numbers + 0.0).clip(-1e150, 1e150))
