"""Merging the dictionaries of partial states.

A value whose key is new is taken over and not copied, so the state that it came from must not be used again.
"""

from collections.abc import Mapping
from typing import TypeVar

from fastscore.kernels.jit import Floats
from fastscore.runtime.partial import State

Label = TypeVar("Label")


def merge_by_key(whole: dict[Label, State], other: Mapping[Label, State]) -> None:
    """Merge each of some states into the one that has the same key."""
    for key, state in other.items():
        if key in whole:
            whole[key].merge(state)
        else:
            whole[key] = state


def add_by_key(whole: dict[Label, Floats], other: Mapping[Label, Floats]) -> None:
    """Add each of some arrays to the one that has the same key."""
    for key, sums in other.items():
        if key in whole:
            whole[key] += sums
        else:
            whole[key] = sums
