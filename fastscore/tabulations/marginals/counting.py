"""The cells of many marginals. Small ones share dense grids, and large ones are counted by their keys."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from fastscore.core.errors import InputError
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.runtime.partial import merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn, leveling_of
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.distinct import KeyLayout, count_distinct
from fastscore.tabulations.marginals.filling import FilledGrid, fill_grids
from fastscore.tabulations.marginals.grids import Grid, cells_of, in_passes, shared_grids
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.measuring import MarginalMeasurer, MarginalsState

GRID_CELLS = 1 << 15  # A grid that fits the second cache costs about as much as one pair does.
MOST_DENSE_CELLS = 1 << 19
MOST_CELLS_PER_PASS = 1 << 21
CELLS_PER_TASK = 1 << 16  # Of those that measure grids.


class MarginalCounter:
    """Counts marginals of some columns in one batch of groups."""

    def __init__(self, columns: Sequence[BinnedColumn], records: HeldRecords, workspace: Workspace) -> None:
        self._columns = columns
        self._records = records
        self._workspace = workspace
        self._sizes = [column.size for column in columns]
        self._lines = sum(records.lines)

    def margins(self) -> list[Floats]:
        """Return the counts [group, level, side] of each column."""
        return self._weighted_margins

    def line_margins(self) -> list[Floats]:
        """Return the same with each line counted as one, whatever its weight."""
        return self._count_margins(is_weighted=False) if self._records.has_weights else self.margins()

    @cached_property
    def _weighted_margins(self) -> list[Floats]:
        return self._count_margins(is_weighted=True)

    def _count_margins(self, *, is_weighted: bool) -> list[Floats]:
        grids = self._grids_for([(column,) for column in range(len(self._columns))])
        margins = {}
        for grids_of_pass in self._in_passes(grids):
            for filled in fill_grids(grids_of_pass, self._columns, self._records, is_weighted=is_weighted):
                for (column,) in grids[filled.columns]:
                    margins[column] = filled.summed_to((column,)).reshape(self._records.groups, -1, 2)
        return [margins[column] for column in range(len(self._columns))]

    def measure(self, wanted: Sequence[Marginal], measurer: MarginalMeasurer, status: Status) -> MarginalsState:
        """Count and measure every cell of some marginals."""
        grids = self._grids_for([marginal for marginal in wanted if len(marginal) > 1 and self._is_dense(marginal)])
        passes = self._in_passes(grids)
        sparse = [marginal for marginal in wanted if len(marginal) > 1 and not self._is_dense(marginal)]
        steps = len(passes) + len(sparse)
        whole = measurer.measure_whole(
            (marginal, measurer.margins[marginal[0]].reshape(-1, 2)) for marginal in wanted if len(marginal) == 1
        )
        for step, grids_of_pass in enumerate(passes):
            status.done = step / steps
            merge_into(whole, self._measure_dense(grids_of_pass, grids, measurer))
        for step, marginal in enumerate(sparse, len(passes)):
            status.done = step / steps
            whole.merge(self._measure_sparse(marginal, measurer))
        measurer.finish_samples(whole)
        return whole

    def _is_dense(self, marginal: Marginal) -> bool:
        return self._records.groups * cells_of(marginal, self._sizes) <= min(MOST_DENSE_CELLS, 64 * self._lines)

    def _grids_for(self, marginals: Sequence[Marginal]) -> dict[Grid, list[Marginal]]:
        # The records are in order of group, so only one group's cells need fit the cache.
        most_cells = min(GRID_CELLS, min(self._lines // 16, MOST_DENSE_CELLS) // self._records.groups)
        return shared_grids(marginals, self._sizes, most_cells)

    def _in_passes(self, grids: Mapping[Grid, list[Marginal]]) -> list[list[Grid]]:
        cells = min(self._workspace.resources.piece_bytes // 4, MOST_CELLS_PER_PASS)  # Each task has a float for each.
        return in_passes(list(grids), self._sizes, max(cells, MOST_DENSE_CELLS) // self._records.groups)

    def _measure_dense(
        self, grids: list[Grid], marginals_of: Mapping[Grid, list[Marginal]], measurer: MarginalMeasurer
    ) -> Iterator[MarginalsState]:
        """Fill some grids in one pass, and measure their marginals."""
        filled = dict(zip(grids, fill_grids(grids, self._columns, self._records), strict=True))

        def measure(some_grids: list[FilledGrid]) -> MarginalsState:
            return measurer.measure_whole(
                (marginal, grid.summed_to(marginal)) for grid in some_grids for marginal in marginals_of[grid.columns]
            )

        shares = in_passes(grids, self._sizes, CELLS_PER_TASK // self._records.groups)
        tasks = [partial(measure, [filled[grid] for grid in share]) for share in shares]
        return self._records.pool.stream(tasks, ahead=None if len(tasks) > 1 else 0)

    def _measure_sparse(self, marginal: Marginal, measurer: MarginalMeasurer) -> MarginalsState:
        """Count one marginal by the number that each cell would have in a grid."""
        if self._records.groups * cells_of(marginal, self._sizes) >= 1 << 63:
            raise InputError("Three columns have too many levels between them. Leave one out with --ignore.")
        columns = [self._columns[column] for column in marginal]
        layout = KeyLayout(
            places=[column.place for column in columns],
            leveling=leveling_of(columns, self._records.groups),
            word_of_column=np.zeros(len(columns) + 1, np.int64),
        )
        measure = partial(measurer.measure_part, marginal)
        no_cells = partial(measure, np.empty(0, np.int64), np.empty((0, 2)))
        state = count_distinct(self._records, self._workspace, layout, no_cells, measure)
        measurer.finish_segments(marginal, state)
        return state
