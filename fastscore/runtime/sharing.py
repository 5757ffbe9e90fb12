"""State that tasks add to, so that one body of code runs on threads and on a cluster.

Threads use such an object itself. On a cluster each task gets a copy, and the original takes in what exactly one
attempt of each task has added. Any other change that a task makes stays in its process.
"""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Self, TypeVar

import polars as pl

from fastscore.runtime.workspace import MemoryBudget, Workspace

Learnt = TypeVar("Learnt")
Item = TypeVar("Item")


class Shared(Generic[Learnt]):
    """Something small, which comes back to the driver."""

    def blanked(self) -> dict[str, object]:
        """The attributes in which a task's copy starts afresh."""
        return {}

    def learnt(self) -> Learnt:
        """What a task's copy has to report, when the task ends."""
        raise NotImplementedError

    def learn(self, learnt: Learnt) -> None:
        """Take in a copy's report."""
        raise NotImplementedError


class Notes(list[Item], Shared[list[Item]]):
    """A list that tasks append to. A task's copy starts empty."""

    def learnt(self) -> list[Item]:
        return list(self)

    def learn(self, learnt: list[Item]) -> None:
        self.extend(learnt)


class Parcel(NamedTuple):
    """Some of a container's rows, on their way to another process."""

    bucket: int
    frame: pl.DataFrame
    label: object  # Whatever the container needs in order to take them in.


class Container:
    """Frames of any size, which stay on the cluster. A task's copy starts empty."""

    is_keyed = False  # Whether equal keys have to be brought together before it is read.

    def __init__(self, workspace: Workspace, budget: MemoryBudget) -> None:
        self._workspace, self._budget = workspace, budget
        self.holds_tallies = budget is workspace.for_tallies

    def recipe(self) -> Callable[[Workspace, MemoryBudget], Self]:
        """How to make an empty one like it."""
        return type(self)

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        """All its rows, in a power of two of buckets."""
        raise NotImplementedError

    def take_in(self, parcel: Parcel) -> None:
        """Add another's rows."""
        raise NotImplementedError
