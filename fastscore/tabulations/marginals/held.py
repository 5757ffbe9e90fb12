"""Records as they are held once they have been read: a column of numbers for each variable."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np

from fastscore.core.errors import Signal
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.numbering import make_comparable
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import Cut
from fastscore.tabulations.marginals.lines import GROUP, NOTHING, WEIGHT, HeldLines, LineHolding, Lines
from fastscore.tabulations.merging import add_by_key

Value = TypeVar("Value")
LinesTask = Callable[[int, Iterator[Lines]], Value]  # It is given a side, and a share of its records.
Part = tuple[HeldLines, int, int]  # So many of those lines from a start.
StatedKind = Literal["numeric", "categorical"]

NOBODY = 0  # What is held in place of the hash of a blank person.
LEAST_LINES = 250_000  # Of a task, so that its calls cost little beside its kernel.
TASKS_PER_THREAD = 4  # Where there are lines enough, so that the threads end a pass together.


@dataclass
class Variable:
    """One variable of the records, and how it is held. Either way of holding it gives the same figures."""

    parts: tuple[str, ...]  # Several only for a map of several columns.
    is_map: bool = False
    is_scored: bool = True  # If not, it is read only because a flag such as --known names it.
    is_person: bool = False  # If so, it is held as a hash of its text.
    stated_kind: StatedKind | None = None  # If the user has said.
    cut: Cut | None = None  # If the user has asked for one.
    may_identify: bool = False  # Whether it is to be skipped if it turns out to be an identifier.
    may_be_amounts: bool = False  # Whether it can be held so, for all that is known.
    scale: Scale | None = None  # It is held as amounts on this scale. Without one, it is held as codes of its values.
    book: Codebook = field(default_factory=Codebook)  # Of its values or, if it is held as amounts, of its marks.

    @property
    def name(self) -> str:
        """Its name in `by_marginal`."""
        return ",".join(self.parts)

    def is_in_truth(self) -> np.ndarray:
        """Tell for each code of its book whether the truth has it."""
        return np.asarray(self.book.sides & 1 == 1)


class HeldWrongly(Signal):
    """A variable has to be read again. The arguments are its place, and the scale to hold it on, or None for codes."""


class Owner(NamedTuple):
    """Whose records some held lines are."""

    side: int
    batch: int = 0


class HeldRecords(NamedTuple):
    """Some sides' records of some groups. A task knows a side by its position among the `labels`."""

    holding: LineHolding
    labels: tuple[Owner, ...]  # By side.
    lines: list[int]  # By side.
    pool: Pool
    groups: int = 1  # If there are several, a line's group is its place among them. Otherwise it means nothing.
    has_weights: bool = False  # Whether any side may have.
    surveyed_sides: Collection[int] = ()  # Those whose weights are survey weights, and no counts of equal records.
    is_by_record: bool = False

    def by_record(self) -> Self:
        """Return these records with whole numbers of them for weights. A line with a survey weight is one record."""
        return self._replace(is_by_record=self.has_weights)

    def of_sides(self, *sides: int) -> Self:
        """Return the records of some sides, in that order."""
        labels = tuple(self.labels[side] for side in sides)
        return self._replace(labels=labels, lines=[self.lines[side] for side in sides])

    def values(self, task: LinesTask[Value]) -> list[Value]:
        """List what a function returns for each share of the lines."""
        parts = self.pool.reducing(lambda: list(self._stream(task, LEAST_LINES)), self.holding)
        return [value for part in parts for value in part]

    def merged(self, start: Callable[[], State], task: LinesTask[State], *, least_lines: int = 0) -> State:
        """Merge the states that a function returns for each share of the lines. `start` makes an empty one."""

        def stage() -> State:
            return merge_into(start(), self._stream(task, max(least_lines, LEAST_LINES)))

        return merge_into(start(), self.pool.reducing(stage, self.holding))

    def places_for_kernels(self, variables: Sequence[int], *, is_weighted: bool = True) -> Ints:
        """Return the places of a kernel's table: the group, those of some variables, and the weight."""
        return np.array([GROUP if self.groups > 1 else NOTHING, *variables, WEIGHT if is_weighted else NOTHING])

    def shares(self, side: int, lines: int) -> Iterator[Callable[[], Iterator[Lines]]]:
        """Give a reader for each share of about so many of a side's lines that are in this process."""
        label = self.labels[side]
        most_records = 1 if label.side in self.surveyed_sides else math.inf
        for share in _in_shares(self.holding.held.get(label, ()), lines):
            yield partial(_read_by_record, share, most_records) if self.is_by_record else partial(_read, share)

    def _stream(self, task: LinesTask[Value], least_lines: int) -> Iterator[Value]:
        """Yield what a function returns for each share of the lines that are in this process."""
        lines = max(sum(self.lines) // (TASKS_PER_THREAD * self.pool.threads), least_lines)
        tasks = [
            partial(_on_lines, task, side, read)
            for side in range(len(self.labels))
            for read in self.shares(side, lines)
        ]
        is_small = sum(self.lines) < LEAST_LINES // 8  # Then handing a task to a thread takes longer than the task.
        return self.pool.stream(tasks, ahead=0 if is_small else None)


def _in_shares(chunks: Sequence[HeldLines], lines: int) -> Iterator[list[Part]]:
    """Deal some chunks into shares of about so many lines. Large ones are cut, and small ones go together."""
    share: list[Part] = []
    lines_in_share = 0
    for chunk in chunks:
        step = math.ceil(chunk.length / max(chunk.length // lines, 1))
        for start in range(0, chunk.length, step):
            length = min(step, chunk.length - start)
            if share and lines_in_share + length > lines:
                yield share
                share, lines_in_share = [], 0
            share.append((chunk, start, length))
            lines_in_share += length
    if share:
        yield share


def _read(share: list[Part]) -> Iterator[Lines]:
    return (chunk.read(start, length) for chunk, start, length in share)


def _read_by_record(share: list[Part], most_records: float) -> Iterator[Lines]:
    for lines in _read(share):
        *arrays, weights = lines.own_arrays()
        yield Lines.of([*arrays, None if weights is None else np.ceil(weights).clip(max=most_records)])


def _on_lines(task: LinesTask[Value], side: int, read: Callable[[], Iterator[Lines]]) -> Value:
    return task(side, read())


@dataclass
class SumsBySide:
    """A partial state with one array of sums for each side. That of a single task has only the task's side."""

    by_side: dict[int, Floats] = field(default_factory=dict)

    def merge(self, other: Self) -> None:
        """Add the sums of other lines."""
        add_by_key(self.by_side, other.by_side)

    def both(self, shape: int | tuple[int, ...]) -> list[Floats]:
        """Return each side's sums, with zeros for a side that had no line."""
        return [self.by_side[side] if side in self.by_side else zeros(shape) for side in range(2)]


def comparable_bits(numbers: Floats) -> Floats:
    """Copy numbers with one zero, one NaN and no infinity, so that equal ones have equal bits and sums stay finite."""
    comparable = empty(len(numbers))
    make_comparable(np.ascontiguousarray(numbers, np.float64), comparable)
    return comparable
