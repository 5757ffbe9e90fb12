"""Partial state: what a task makes and returns.

A task starts a state of its own, adds to it and returns it. Whoever ran the tasks merges their states, in the tasks'
order, and then finishes the whole into figures. The same code therefore serves threads and a cluster.
"""

from collections.abc import Iterable
from typing import Protocol, Self, TypeVar


class Partial(Protocol):
    """What some of the data has shown. It pickles, and does not grow with the data."""

    def merge(self, other: Self) -> None:
        """Take in what other data has shown."""


State = TypeVar("State", bound=Partial)


def merge_into(whole: State, partials: Iterable[State]) -> State:
    """Merge each of some states into `whole` as it comes, and return that."""
    for state in partials:
        whole.merge(state)
    return whole
