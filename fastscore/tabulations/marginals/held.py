"""Records as they are held once they have been read: a column of numbers for each variable."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import Signal
from fastscore.kernels.jit import Floats
from fastscore.runtime.holding import Chunk, Holding
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut

Value = TypeVar("Value")
WEIGHT = "weight"
# Among amounts a blank is NaN, and a mark is the NaN with these bits plus its code. Sums and sorts pass over both.
FIRST_MARK = int(np.array(np.nan).view(np.int64)) + 1


@dataclass
class Variable:
    """One variable of the records, and how it is held. Either way of holding it gives the same figures."""

    parts: tuple[str, ...]  # Several only for a map of several columns.
    is_map: bool = False
    stated_kind: str | None = None  # numeric or categorical, if the user has said.
    cut: Cut | None = None  # The user's own.
    may_identify: bool = False  # Whether it is to be skipped if it turns out to be an identifier.
    scale: Scale | None = None  # It is held as amounts on this scale. Without one, it is held as codes of its values.
    book: Codebook = field(default_factory=Codebook)  # Of its values or, if it is held as amounts, of its marks.

    @property
    def name(self) -> str:
        """As `by_marginal` has it."""
        return ",".join(self.parts)


class NeedsCodes(Signal):
    """A variable that is being held as amounts has turned out not to be numeric. Its argument is the place of it."""


class Group(NamedTuple):
    """Both sides' records of some groups. A frame has a column for each variable, and WEIGHT if they have one."""

    held: Holding
    labels: list[tuple[Hashable, ...]]  # By side: those of its frames there.
    lines: list[int]  # By side.
    pool: Pool

    def each(self, task: Callable[[int, pl.DataFrame], Value], *, in_parallel: bool = True) -> list[Value]:
        """A function's value on each frame, which it is given with its side."""
        return [value for part in self.parts(partial(self.stream, task, in_parallel=in_parallel)) for value in part]

    def parts(self, stage: Callable[[], Value]) -> list[Value]:
        """The values of a stage that calls `stream`."""
        return self.pool.reducing(stage, self.held)

    def stream(self, task: Callable[[int, pl.DataFrame], Value], *, in_parallel: bool = True) -> list[Value]:
        """As `each`, of the frames that are in this process."""
        tasks = (
            partial(_on_frame, task, side, chunk)
            for side, labels in enumerate(self.labels)
            for label in labels
            for chunk in self.held.chunks.get(label, ())
        )
        return list(self.pool.stream(tasks, None if in_parallel else 0))


def _on_frame(task: Callable[[int, pl.DataFrame], Value], side: int, chunk: Chunk) -> Value:
    return task(side, chunk.frame())


def weights_of(frame: pl.DataFrame) -> Floats | None:
    """The weight of each line, or None where each is one record."""
    return frame.get_column(WEIGHT).to_numpy() if WEIGHT in frame.columns else None


def comparable_bits(numbers: Floats) -> Floats:
    """A copy with one zero, one NaN and no infinity, so that equal values have equal bits and sums stay finite."""
    return np.where(np.isnan(numbers), np.nan, (numbers + 0.0).clip(-1e150, 1e150))
