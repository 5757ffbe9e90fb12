"""The evidence that `tabulate` gathers while it visits the areas."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.guards.evidence import Evidence, Largest, Overlap
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.tabulations.tabulate.cascade import AreaBatch
from fastscore.tabulations.tabulate.profiles import ColumnValues


class _Subject(NamedTuple):
    """A level, or a column of a table."""

    role: Literal["column", "level"]
    name: str


@dataclass
class Sightings:
    """What some areas have shown for the guards."""

    overlaps: dict[_Subject, Overlap] = field(default_factory=dict)
    largest: dict[tuple[_Subject, int], Largest] = field(default_factory=dict)  # By subject and side.

    def merge(self, other: Self) -> None:
        """Take in what other areas have shown."""
        for subject, overlap in other.overlaps.items():
            self._add_overlap(subject, overlap)
        for (subject, _), largest in other.largest.items():
            self._add_largest(subject, largest)

    def _add_overlap(self, subject: _Subject, overlap: Overlap) -> None:
        if subject in self.overlaps:
            overlap = self.overlaps[subject].merged(overlap)
        self.overlaps[subject] = overlap

    def _add_largest(self, subject: _Subject, largest: Largest) -> None:
        key = (subject, largest.side)
        if key in self.largest:
            largest = self.largest[key].merged(largest)
        self.largest[key] = largest

    def see_areas(self, batch: AreaBatch, totals: Floats) -> None:
        """Look at some areas of a level, which have these totals [side, area]."""
        node = batch.node
        subject = _Subject("level", next(iter(node.levels)))
        areas = pl.DataFrame({name: batch.columns[name] for name in node.columns})
        self._add_overlap(subject, Overlap.of(areas, *totals))
        last_column = node.columns[-1]
        truth_of_first_group = np.where(batch.groups == 0, totals[0], 0)
        self._add_largest(subject, Largest.among(0, last_column, batch.columns[last_column], truth_of_first_group))

    def see_profiles(self, batch: AreaBatch, profiles: Mapping[str, ColumnValues], looked_up: Collection[str]) -> None:
        """Look at the cells of the level `all`, which hold the totals of each value of the tables' columns."""
        cells = batch.cells
        for name, (values, is_counted) in profiles.items():
            value_of_profile, distinct = factorize(values.alias(name).to_frame())
            labels = distinct.to_series().alias("")
            counted_cells = np.flatnonzero(is_counted[cells.profile])
            value_of_cell = value_of_profile[cells.profile[counted_cells]]
            sides = (cells.truth[counted_cells], cells.release[counted_cells])
            totals = np.array([np.bincount(value_of_cell, side, len(labels)) for side in sides], np.float64)
            if name in looked_up:  # The lines that it has no value for are left out.
                totals[:, labels.is_null().to_numpy()] = 0
            subject = _Subject("column", name)
            self._add_overlap(subject, Overlap.of(distinct, *totals))
            for side, side_totals in enumerate(totals):
                self._add_largest(subject, Largest.among(side, name, labels, side_totals))

    def release_only_values(self) -> dict[str, list[object]]:
        """List, by the tables' columns, the largest values that only the release has."""
        overlaps = {
            subject.name: self.overlaps[subject] for subject in sorted(self.overlaps) if subject.role == "column"
        }
        return {name: overlap.lone_values[1].to_series().to_list() for name, overlap in overlaps.items()}

    def add_to(self, evidence: Evidence) -> None:
        """Hand over all that has been seen."""
        for subject in sorted(self.overlaps):
            evidence.overlaps.append((subject.name, self.overlaps[subject]))
        for key in sorted(self.largest):
            evidence.largest.append(self.largest[key])
        if self.overlaps:
            evidence.totals = tuple(np.max([overlap.totals for overlap in self.overlaps.values()], axis=0))
