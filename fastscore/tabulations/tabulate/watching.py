"""The evidence that `tabulate` gathers while it visits the areas."""

import threading
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.pairing import Cells
from fastscore.engine.plan import GROUP
from fastscore.guards.evidence import Evidence, Largest, Overlap
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.sharing import Shared
from fastscore.tabulations.tabulate.hierarchy import Node


class Seen(NamedTuple):
    """What some areas have shown. Both are by the name of a level, or of a table's column."""

    overlaps: dict[tuple[str, str], Overlap]
    largest: dict[tuple[str, str, int], Largest]  # And by side.


class Watcher(Shared[Seen]):
    """Any thread may show it areas."""

    def __init__(self) -> None:
        self._seen, self._lock = Seen({}, {}), threading.Lock()

    def blanked(self) -> dict[str, object]:
        return {"_seen": Seen({}, {})}

    def learnt(self) -> Seen:
        return self._seen

    def learn(self, learnt: Seen) -> None:
        overlaps, largest = self._seen
        with self._lock:
            for subject, overlap in learnt.overlaps.items():
                overlaps[subject] = overlaps[subject].merged(overlap) if subject in overlaps else overlap
            for of_side, found in learnt.largest.items():
                largest[of_side] = largest[of_side].merged(found) if of_side in largest else found

    def see_areas(self, node: Node, cells: Cells, known: Mapping[str, pl.Series], totals: Floats) -> None:
        """Look at some areas of a node, which have these totals [side, area]."""
        if not node.levels or not cells.rows.height:
            return
        level, last = next(iter(node.levels)), node.columns[-1]
        areas = pl.DataFrame({name: known[name] for name in node.columns})
        in_first_group = np.where(cells.rows.get_column(GROUP).to_numpy() == 0, totals[0], 0)
        largest = Largest.among(0, last, known[last], in_first_group)
        self.learn(Seen({("level", level): Overlap.of(areas, *totals)}, {("level", level, 0): largest}))

    def see_profiles(self, cells: Cells, profiles: Mapping[str, pl.Series], looked_up: Collection[str]) -> None:
        """Look at the cells of the level `all`, which hold the totals of each value of the tables' columns."""
        counts = cells.counts
        for name, values in profiles.items():
            ids, distinct = factorize(values.alias(name).to_frame())
            labels = distinct.to_series().alias("")
            is_counted = labels.is_not_null().to_numpy() if name in looked_up else np.ones(len(labels), np.bool_)
            sides = (counts.truth, counts.release)
            totals = [np.bincount(ids[counts.category], side, len(labels)) * is_counted for side in sides]
            largest = {("column", name, side): Largest.among(side, name, labels, totals[side]) for side in range(2)}
            self.learn(Seen({("column", name): Overlap.of(distinct, *totals)}, largest))

    def add_to(self, evidence: Evidence) -> None:
        """Hand over all that it has seen."""
        overlaps = sorted(self._seen.overlaps.items())
        evidence.overlaps += [(name, overlap) for (_, name), overlap in overlaps]
        evidence.largest += [largest for _, largest in sorted(self._seen.largest.items())]
        if overlaps:
            evidence.totals = tuple(np.max([overlap.totals for _, overlap in overlaps], axis=0))
