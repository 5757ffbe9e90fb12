"""What a task of `tabulate` returns, once it has visited some areas."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from fastscore.results.parts import Part
from fastscore.tabulations.merging import merge_by_key
from fastscore.tabulations.tabulate.sums import LevelSums
from fastscore.tabulations.tabulate.unmatched import Unmatched
from fastscore.tabulations.tabulate.watching import Sightings

POOLED = -1  # As a group: all of them.


class SumsKey(NamedTuple):
    """Which areas some sums are of."""

    group: int
    node: tuple[str, ...]  # Its columns. The levels that have the same ones share their sums.


@dataclass
class TabulateState:
    """What some areas have shown."""

    sums: dict[SumsKey, LevelSums] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)  # Those of `by_area` that have been written.
    blanks: int = 0  # How many counts were blank.
    unlisted_areas: Counter[str] = field(default_factory=Counter)  # By level: how many the domain lacks.
    unmatched: dict[str, Unmatched] = field(default_factory=dict)  # By looked-up column.
    sightings: Sightings = field(default_factory=Sightings)

    def merge(self, other: Self) -> None:
        """Take in what other areas have shown."""
        merge_by_key(self.sums, other.sums)
        other.sums = {}  # They may be large, and the caller holds on to `other` while it waits for the next task.
        self.parts += other.parts
        self.blanks += other.blanks
        self.unlisted_areas.update(other.unlisted_areas)
        merge_by_key(self.unmatched, other.unmatched)
        self.sightings.merge(other.sightings)
