"""The two kinds of state that tasks may add to in place, so that one body of code runs on threads and on a cluster.

Threads use a ledger or a container itself. On a cluster each task gets a copy, and the original takes in what exactly
one attempt of each task has added. Anything else that a task learns has to be returned, as `partial.py` says.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self, TypeVar

import polars as pl

from fastscore.runtime.workspace import MemoryBudget, Workspace

Item = TypeVar("Item")


class Ledger:
    """A small partial state that readers keep on their way, too deep in a stage for it to be returned.

    A task's copy comes back in its answer, and the driver merges it. A ledger therefore has to pickle.
    """

    def for_task(self) -> Self:
        """Return the ledger that a task starts with."""
        raise NotImplementedError

    def merge(self, other: Self) -> None:
        """Take in a task's ledger."""
        raise NotImplementedError


class Notes(list[Item], Ledger):
    """A list that tasks append to. A task's copy starts empty."""

    def for_task(self) -> Self:
        return type(self)()

    def merge(self, other: Self) -> None:
        self.extend(other)


class Parcel(NamedTuple):
    """Some of a container's rows, on their way to another process."""

    bucket: int
    frame: pl.DataFrame
    label: object  # Whatever the container needs in order to take them in.


class Container:
    """Frames of any size, which stay on the cluster. A task's copy starts empty."""

    is_keyed = False  # Whether equal keys have to be brought together before it is read.

    def __init__(self, workspace: Workspace, budget: MemoryBudget) -> None:
        self._workspace = workspace
        self._budget = budget
        self.holds_tallies = budget is workspace.for_tallies

    def recipe(self) -> Callable[[Workspace, MemoryBudget], Self]:
        """Return a function that makes an empty container like this one."""
        return type(self)

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        """Give all its rows, dealt into so many buckets. Their number is a power of two."""
        raise NotImplementedError

    def take_in(self, parcel: Parcel) -> None:
        """Add rows that a container like this one has given."""
        raise NotImplementedError


class Discard(Container):
    """A container that keeps nothing. It stands in for any other in a trial run, which only fills codebooks."""

    def add(self, frame: pl.DataFrame, side: object = None, label: object = None) -> None:
        """Drop a frame that was meant for a side of an exchange, or for a label of a holding."""

    def parcels(self, buckets: int) -> Iterator[Parcel]:
        return iter(())
