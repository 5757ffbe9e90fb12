"""Which marginals are counted together. A *grid* has a dense cell for each combination of some columns' levels."""

import math
from collections.abc import Collection, Sequence
from itertools import combinations

from fastscore.tabulations.marginals.design import MOST_WAYS, Marginal

Grid = tuple[int, ...]  # Its columns' places, rising.


def cells_of(columns: Sequence[int], sizes: Sequence[int]) -> int:
    """Count the combinations of the levels of some columns. `sizes` has every column's number of levels."""
    return math.prod(sizes[column] for column in columns)


def shared_grids(wanted: Sequence[Marginal], sizes: Sequence[int], most_cells: int) -> dict[Grid, list[Marginal]]:
    """Choose grids that hold every wanted marginal between them, and the marginals that each is to give."""
    left = set(wanted)
    has_triples = any(len(marginal) == MOST_WAYS for marginal in wanted)
    grids = {}
    for first in sorted(wanted, key=len, reverse=True):
        if first in left:
            grid = _grown(first, left, sizes, most_cells, has_triples=has_triples)
            inside = (marginal for way in range(1, MOST_WAYS + 1) for marginal in combinations(grid, way))
            grids[grid] = [marginal for marginal in inside if marginal in left]
            left.difference_update(grids[grid])
    return grids


def _grown(
    first: Marginal, left: Collection[Marginal], sizes: Sequence[int], most_cells: int, *, has_triples: bool
) -> Grid:
    """Grow a grid greedily, by the column that brings most of the marginals that are `left` for its size."""
    grid = list(first)
    cells = cells_of(first, sizes)

    def gain_of(column: int) -> float:
        partners: list[Marginal] = [(), *combinations(grid, 1)]
        if has_triples:
            partners += combinations(grid, 2)
        brought = sum(tuple(sorted((*others, column))) in left for others in partners)
        return brought / math.log(sizes[column] + 1)

    while True:
        fitting = [
            column for column, size in enumerate(sizes) if column not in grid and cells * max(size, 2) <= most_cells
        ]
        gain, best = max(((gain_of(column), column) for column in fitting), default=(0, 0))
        if not gain:
            return tuple(sorted(grid))
        grid.append(best)
        cells *= max(sizes[best], 2)


def in_passes(grids: Sequence[Grid], sizes: Sequence[int], most_cells: int) -> list[list[Grid]]:
    """Split some grids into passes over the records, each of which fills at most so many cells, or one grid."""
    passes: list[list[Grid]] = []
    cells_in_pass = 0
    for grid in grids:
        cells = cells_of(grid, sizes)
        if not passes or cells_in_pass + cells > most_cells:
            passes.append([])
            cells_in_pass = 0
        passes[-1].append(grid)
        cells_in_pass += cells
    return passes
