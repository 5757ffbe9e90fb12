"""Filling dense grids in one pass over the records."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from fastscore.kernels import records as kernels
from fastscore.kernels.jit import Floats
from fastscore.kernels.marginals import sum_axes
from fastscore.runtime.allocation import empty, zeros
from fastscore.tabulations.marginals.binning import BinnedColumn, leveling_of
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.grids import Grid, cells_of
from fastscore.tabulations.marginals.held import HeldRecords, SumsBySide
from fastscore.tabulations.marginals.lines import Lines


class FilledGrid(NamedTuple):
    """Both sides' counts in a grid whose axes are the group and then some columns."""

    columns: Grid
    shape: list[int]
    truth: Floats  # [cell]
    release: Floats  # [cell]

    def summed_to(self, marginal: Marginal) -> Floats:
        """Sum over the columns that a marginal lacks, and return its counts [cell, side]."""
        is_kept, sizes = [True], self.shape[:1]
        for column, size in zip(self.columns, self.shape[1:], strict=True):
            if (column in marginal) == is_kept[-1]:  # The kernel is faster with fewer and longer axes.
                sizes[-1] *= size
            else:
                is_kept.append(column in marginal)
                sizes.append(size)
        counts = zeros((math.prod(compress(sizes, is_kept)), 2))
        space = np.zeros((2, len(sizes)), np.int64)
        sum_axes(self.truth, self.release, np.array(sizes), np.array(is_kept, np.int64), space, counts)
        return counts


def fill_grids(
    grids: Sequence[Grid], columns: Sequence[BinnedColumn], records: HeldRecords, *, is_weighted: bool = True
) -> list[FilledGrid]:
    """Count the records in some grids of some columns. Without `is_weighted`, each line counts as one."""
    sizes = [column.size for column in columns]
    used = sorted({column for grid in grids for column in grid})
    line_of_column = {column: line for line, column in enumerate(used, 1)}  # In the kernel's table.
    places = records.places_for_kernels([columns[column].place for column in used], is_weighted=is_weighted)
    leveling = leveling_of([columns[column] for column in used], records.groups)
    starts = [0, *accumulate(records.groups * cells_of(grid, sizes) for grid in grids)]
    layout = kernels.Grids(np.zeros((len(grids), max(map(len, grids))), np.int64), np.array(starts))
    for grid, lines_of_table in zip(grids, layout.columns, strict=True):
        lines_of_table[: len(grid)] = [line_of_column[column] for column in grid]

    def count(side: int, share: Iterator[Lines]) -> SumsBySide:
        counts = zeros(starts[-1])
        block = empty((len(places), kernels.BLOCK), np.int32)
        for lines in share:
            kernels.count_grids(lines.addresses(places), lines.length, leveling, layout, block, counts)
        return SumsBySide({side: counts})

    # A task has to clear and merge every cell, which must cost little beside its counting.
    truth, release = records.merged(SumsBySide, count, least_lines=16 * starts[-1] // len(grids)).both(starts[-1])
    return [
        FilledGrid(grid, [records.groups, *(sizes[column] for column in grid)], truth[start:end], release[start:end])
        for grid, start, end in zip(grids, starts, starts[1:], strict=False)
    ]
