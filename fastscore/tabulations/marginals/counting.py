"""The cells of many marginals. Small ones share dense grids, and large ones go through an exchange."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.status import Status
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints, read_only
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.partial import State
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn, levels_of
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.distinct import count_distinct
from fastscore.tabulations.marginals.grids import Grid, cells_of, in_passes, shared_grids, summed_to
from fastscore.tabulations.marginals.held import LINES_AT_ONCE, HeldRecords, SumsBySide, weights_of

GRID_CELLS = 1 << 15  # A grid that fits the second cache costs about as much as one pair does.
MOST_DENSE_CELLS = 1 << 19
CELLS_PER_PASS = 1 << 21


class MarginalCells(NamedTuple):
    """Some of the cells of one marginal that either side has."""

    marginal: Marginal
    levels: tuple[Ints, ...]  # For each of its columns, [cell].
    counts: Floats  # [side, cell]


class MarginalCounter:
    """Counts marginals of one group's records."""

    def __init__(self, columns: Sequence[BinnedColumn], records: HeldRecords, workspace: Workspace) -> None:
        self._columns = columns
        self._records = records
        self._workspace = workspace
        self._sizes = [len(column.labels) for column in columns]
        self._lines = sum(records.lines)

    def margins(self) -> list[Floats]:
        """Return the counts [side, level] of each column."""
        grids = self._grids_for([(column,) for column in range(len(self._columns))])
        margins = {}
        for grids_of_pass in in_passes(list(grids), self._sizes, CELLS_PER_PASS):
            for (column,), counts in self._count_dense(grids_of_pass, grids):
                margins[column] = np.array(counts)  # A view would keep the whole pass in memory.
        return [margins[column] for column in range(len(self._columns))]

    def count(
        self,
        wanted: Sequence[Marginal],
        start: Callable[[], State],
        measure: Callable[[MarginalCells], State],
        status: Status,
    ) -> State:
        """Show `measure` every cell of each marginal, and merge the states that it returns into that of `start`."""
        grids = self._grids_for([marginal for marginal in wanted if self._is_dense(marginal)])
        passes = in_passes(list(grids), self._sizes, CELLS_PER_PASS)
        sparse = [marginal for marginal in wanted if not self._is_dense(marginal)]
        steps = len(passes) + len(sparse)
        whole = start()
        for step, grids_of_pass in enumerate(passes):
            status.done = step / steps
            for marginal, counts in self._count_dense(grids_of_pass, grids):
                levels = np.nonzero(counts[0] + counts[1])
                whole.merge(measure(MarginalCells(marginal, levels, np.array([side[levels] for side in counts]))))
        for step, marginal in enumerate(sparse, len(passes)):
            status.done = step / steps
            whole.merge(self._count_sparse(marginal, start, measure))
        return whole

    def _is_dense(self, marginal: Marginal) -> bool:
        return len(marginal) == 1 or cells_of(marginal, self._sizes) <= min(MOST_DENSE_CELLS, 64 * self._lines)

    def _grids_for(self, marginals: Sequence[Marginal]) -> dict[Grid, list[Marginal]]:
        return shared_grids(marginals, self._sizes, min(GRID_CELLS, self._lines // 16))

    def _count_dense(
        self, grids: list[Grid], marginals_of: Mapping[Grid, list[Marginal]]
    ) -> Iterator[tuple[Marginal, Floats]]:
        """Fill some grids in one pass, and yield each of their marginals with its counts [side, its columns…]."""
        filler = _GridFiller(grids, self._columns)
        counts = self._records.merged(SumsBySide, filler.count).both(filler.starts[-1])
        for grid, start, end in zip(grids, filler.starts, filler.starts[1:], strict=False):
            grid_counts = counts[:, start:end].reshape(2, *(self._sizes[column] for column in grid))
            for marginal in marginals_of[grid]:
                yield marginal, summed_to(marginal, grid, grid_counts)

    def _count_sparse(
        self, marginal: Marginal, start: Callable[[], State], measure: Callable[[MarginalCells], State]
    ) -> State:
        """Count one marginal by the number that each cell would have in a grid."""
        if cells_of(marginal, self._sizes) >= 1 << 63:
            raise InputError("Three columns have too many levels between them. Leave one out with --ignore.")
        columns = [self._columns[column] for column in marginal]
        sizes = np.array([self._sizes[column] for column in marginal])

        def words_of(frame: pl.DataFrame) -> list[Ints]:
            words = empty(frame.height, np.int64)
            kernels.pack_words(levels_of(columns, frame), sizes, words)
            return [words]

        def measure_words(words: pl.DataFrame, counts: Floats) -> State:
            is_filled = counts.any(axis=0)
            levels = np.unravel_index(words.to_series().to_numpy()[is_filled], tuple(sizes))
            return measure(MarginalCells(marginal, levels, counts[:, is_filled]))

        return count_distinct(
            self._records, self._workspace, width=1, words_of=words_of, start=start, measure=measure_words
        )


class _GridFiller:
    """Some grids, laid end to end in one array as the kernel takes them. Tasks share it."""

    def __init__(self, grids: list[Grid], columns: Sequence[BinnedColumn]) -> None:
        sizes = [len(column.labels) for column in columns]
        used = sorted({column for grid in grids for column in grid})
        self._columns = [columns[column] for column in used]
        self.starts = np.cumsum([0, *(cells_of(grid, sizes) for grid in grids)])  # And where the last one ends.
        # Both are [grid, axis], with -1 past a grid's last axis. A place is one among the columns that are used.
        self._places, self._strides = np.full((2, len(grids), max(map(len, grids))), -1)
        for number, grid in enumerate(grids):
            for axis, column in enumerate(grid):
                self._places[number, axis] = used.index(column)
                self._strides[number, axis] = cells_of(grid[axis + 1 :], sizes)

    def count(self, side: int, frame: pl.DataFrame) -> SumsBySide:
        """Count a frame's records in every grid."""
        counts = zeros(self.starts[-1])
        scratch = np.empty(kernels.BLOCK, np.int32)
        for lines in frame.iter_slices(LINES_AT_ONCE):
            weights = weights_of(lines)
            if weights is None:
                weights = np.empty(0)
            levels = levels_of(self._columns, lines)
            kernels.count_grids(levels, read_only(weights), self._places, self._strides, self.starts, scratch, counts)
        return SumsBySide({side: counts})
