"""Every table's errors in some areas of a level."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.settings import ZERO_TRUTHS, Measures, Metric
from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import rules_for
from fastscore.kernels import tabulating
from fastscore.kernels.dense import BlockScratch
from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.kernels.tabulating import PAIR_FIELDS, AreaFigures, Progress, Scratch
from fastscore.runtime.allocation import copied, empty, zeros
from fastscore.runtime.holding import Holding
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.tabulate.cascade import AreaBatch
from fastscore.tabulations.tabulate.layout import CellLayout
from fastscore.tabulations.tabulate.state import SumsKey, TabulateState
from fastscore.tabulations.tabulate.sums import LevelSums, PercentBins

CACHE_BITS = 14  # The kernel's cache of pairs has at most 2 to this power of places, and so fits the processor's.
PAIRS_AT_ONCE = 100_000


class MeasuredAreas(NamedTuple):
    """Those of a batch's areas that a lookup has not left out, and their figures."""

    batch: AreaBatch
    chosen: Ids
    figures: AreaFigures

    def totals(self) -> Floats:
        """Return the totals [side, area] of all the batch's areas. Those that were left out have 0."""
        totals = np.zeros((2, len(self.batch.groups)))
        totals[0, self.chosen] = self.figures.truth_total[0]
        totals[1, self.chosen] = self.figures.release_total[0]
        return totals


class _Room(NamedTuple):
    """The working space for one batch."""

    scratch: Scratch
    pairs: Floats


class TableMeasurer:
    """Measures every table in some areas. Tasks share it, and it adds their sums to the state that each brings."""

    def __init__(
        self, layout: CellLayout, looked_up: Collection[str], metric: Metric, measures: Measures, workspace: Workspace
    ) -> None:
        self.layout = layout
        # By SumsKey, the pairs of counts that are above 0 and differ. The tvd needs them when the totals are known.
        self.unequal = Holding(workspace, workspace.for_tallies)
        self._looked_up = looked_up
        self._rules = rules_for(metric, layout.cells)
        self._zero_truth = ZERO_TRUTHS.index(measures.zero_truth)

    def measure(self, batch: AreaBatch, state: TabulateState) -> MeasuredAreas:
        """Add some areas' errors to a state, and return each area's own figures."""
        chosen = self._matched_areas(batch)
        shape = (len(self.layout.tables), len(chosen))
        measured = MeasuredAreas(batch, chosen, AreaFigures._make([*empty((4, *shape)), empty(shape, np.bool_)]))
        groups = batch.groups[chosen]
        group_edges = [0, *(np.flatnonzero(groups[1:] != groups[:-1]) + 1).tolist(), len(chosen)]
        room = self._room_for(batch, groups=len(group_edges) - 1)
        for first, end in pairwise(group_edges):
            if end > first:
                self._measure_group(
                    measured, range(first, end), SumsKey(int(groups[first]), batch.node.columns), room, state
                )
        return measured

    def _matched_areas(self, batch: AreaBatch) -> Ids:
        """List the areas that have a value of every looked-up column."""
        is_matched = np.ones(len(batch.groups), np.bool_)
        for name in batch.node.columns:
            if name in self._looked_up:
                is_matched &= batch.columns[name].is_not_null().to_numpy()
        return np.flatnonzero(is_matched).astype(np.int32)

    def _room_for(self, batch: AreaBatch, groups: int) -> _Room:
        cells, tables = self.layout.cells, len(self.layout.tables)
        profile_cells = len(batch.cells.profile)
        cache_places = 1 << min((profile_cells // groups + 1).bit_length(), CACHE_BITS)
        lanes = BlockScratch.for_columns(1)._replace(
            block=np.zeros((cells, 2, WIDTH)), surviving_columns=np.empty(cells, np.int64), one_row=np.empty((2, cells))
        )
        scratch = Scratch(
            counts=np.zeros((cells, 2)),
            is_touched=np.zeros(cells, np.uint8),
            touched=np.empty(cells + 1, np.int32),
            lanes=lanes,
            area_columns=np.zeros(tables, np.int64),
            block_columns=np.zeros(tables, np.int64),
            sizes=np.zeros(WIDTH),
            largest_errors=np.zeros(WIDTH),
            rows=Rows.empty(0),
            recent=zeros((cache_places, PAIR_FIELDS)),
        )
        most_pairs = min(PAIRS_AT_ONCE + WIDTH * cells + cache_places, profile_cells * tables)
        return _Room(scratch, empty((most_pairs + 1, PAIR_FIELDS)))

    def _measure_group(
        self, measured: MeasuredAreas, areas: range, key: SumsKey, room: _Room, state: TabulateState
    ) -> None:
        """Measure those of the chosen areas that are of one group."""
        batch, chosen, figures = measured
        if key not in state.sums:
            state.sums[key] = LevelSums.empty(self.layout)
        sums = state.sums[key]
        done = areas.start
        while done < areas.stop:
            progress = Progress._make(
                tabulating.measure_areas(
                    batch.cells, chosen[: areas.stop], done, self.layout.for_kernel, self._rules,
                    room.scratch, sums.sums, PAIRS_AT_ONCE, room.pairs, figures,
                )
            )  # fmt: skip
            if not progress.largest_count < MAX_TOTAL:
                raise BadCounts
            self._add_errors(room.pairs[: progress.pairs], key, sums)
            for level in batch.node.levels:
                state.unlisted_areas[level] += progress.unlisted
            done = progress.areas

    def _add_errors(self, pairs: Floats, key: SumsKey, sums: LevelSums) -> None:
        keys, counts = empty(len(pairs), np.int64), empty(len(pairs))
        percent_count, unequal_count = tabulating.add_errors(
            pairs, self.layout.table_of_slot, self._zero_truth, sums.sums, keys, counts
        )
        sums.add_percents([PercentBins(copied(keys[:percent_count]), copied(counts[:percent_count]))])
        self.unequal.add(pl.Series("pairs", copied(pairs[:unequal_count]).ravel()).to_frame(), key)
