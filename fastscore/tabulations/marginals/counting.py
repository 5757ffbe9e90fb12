"""The cells of many marginals. Small ones share dense grids, and large ones go through an exchange."""

import math
import string
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints, read_only
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes
from fastscore.runtime.factorizing import factorize, factorize_indices
from fastscore.runtime.frames import pick
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import Binned, levels_of
from fastscore.tabulations.marginals.design import MOST_WAYS, Marginal
from fastscore.tabulations.marginals.held import WEIGHT, Group, weights_of

GRID_CELLS = 1 << 15  # A grid that fits the second cache costs about as much as one pair does.
MOST_DENSE_CELLS = 1 << 19
CELLS_PER_PASS = 1 << 21
LINES_AT_ONCE = 65_536
PARTITION_BYTES = 4_000_000


class MarginalCells(NamedTuple):
    """Some of the cells of one marginal that either side has."""

    marginal: Marginal
    levels: tuple[Ints, ...]  # For each of its columns, [cell].
    counts: Floats  # [side, cell]


Consumer = Callable[[MarginalCells], None]


def shared_grids(wanted: Sequence[Marginal], sizes: Sequence[int], most_cells: int) -> dict[Marginal, list[Marginal]]:
    """Sets of columns whose grids hold every wanted marginal between them, and the marginals that each is to give.

    Greedily, each grows by the column that brings most marginals for its size.
    """
    left, grids, has_triples = dict.fromkeys(wanted), {}, any(len(own) == MOST_WAYS for own in wanted)

    def brought(grid: list[int], column: int) -> list[Marginal]:
        rests = [(), *combinations(grid, 1), *(combinations(grid, 2) if has_triples else ())]
        return [own for rest in rests if (own := tuple(sorted((*rest, column)))) in left]

    for first in sorted(wanted, key=len, reverse=True):
        if first not in left:
            continue
        grid, cells = list(first), math.prod(sizes[at] for at in first)
        while fitting := [at for at, size in enumerate(sizes) if at not in grid and cells * max(size, 2) <= most_cells]:
            gain, column = max((len(brought(grid, at)) / math.log(sizes[at] + 1), at) for at in fitting)
            if not gain:
                break
            grid, cells = [*grid, column], cells * max(sizes[column], 2)
        inside = (own for way in range(1, MOST_WAYS + 1) for own in combinations(sorted(grid), way))
        grids[tuple(sorted(grid))] = given = [own for own in inside if own in left]
        for own in given:
            del left[own]
    return grids


class Counter:
    """Counts marginals of one group's records."""

    def __init__(self, columns: Sequence[Binned], group: Group, workspace: Workspace) -> None:
        self._columns, self._group, self._workspace = columns, group, workspace
        self._sizes, self._lock = [len(column.labels) for column in columns], threading.Lock()

    def count(self, wanted: Sequence[Marginal], consume: Consumer, done: Callable[[float], None]) -> None:
        """Show every cell of each marginal to a function, from any thread. Single columns come first."""
        lines = sum(self._group.lines)
        is_dense = {own: len(own) == 1 or self._cells(own) <= min(MOST_DENSE_CELLS, 64 * lines) for own in wanted}
        grids = shared_grids([own for own in wanted if is_dense[own]], self._sizes, min(GRID_CELLS, lines // 16))
        passes, cells = list[list[Marginal]](), CELLS_PER_PASS
        for grid in grids:
            if (cells := cells + self._cells(grid)) > CELLS_PER_PASS:
                passes, cells = [*passes, []], self._cells(grid)
            passes[-1].append(grid)
        sparse = [own for own in wanted if not is_dense[own]]
        for number, some in enumerate(passes):
            done(number / (len(passes) + len(sparse)))
            for grid, counts in zip(some, self._count_grids(some), strict=True):
                for marginal in grids[grid]:
                    own = _summed_to(marginal, grid, counts)
                    levels = np.nonzero(own[0] + own[1])
                    consume(MarginalCells(marginal, levels, np.array([side[levels] for side in own])))
        for number, marginal in enumerate(sparse, len(passes)):
            done(number / (len(passes) + len(sparse)))
            self._count_sparse(marginal, consume)

    def _cells(self, marginal: Marginal) -> int:
        return math.prod(self._sizes[at] for at in marginal)

    def _count_grids(self, grids: list[Marginal]) -> Iterator[Floats]:
        """Each one's counts [side, its columns…]."""
        used = sorted({at for grid in grids for at in grid})
        places, strides = np.full((2, len(grids), max(map(len, grids))), -1)
        for number, grid in enumerate(grids):
            places[number, : len(grid)] = [used.index(at) for at in grid]
            strides[number, : len(grid)] = [self._cells(grid[at + 1 :]) for at in range(len(grid))]
        starts = np.cumsum([0, *map(self._cells, grids)])

        def add_up(counts: Floats, side: int, frame: pl.DataFrame) -> None:
            own, room = zeros(starts[-1]), np.empty(kernels.BLOCK, np.int32)
            for part in frame.iter_slices(LINES_AT_ONCE):
                weights = read_only(np.empty(0) if (given := weights_of(part)) is None else given)
                kernels.count_grids(
                    levels_of([self._columns[at] for at in used], part), weights, places, strides, starts, room, own
                )
            with self._lock:
                counts[side] += own

        def stage() -> Floats:
            self._group.stream(partial(add_up, counts := np.zeros((2, starts[-1]))))
            return counts

        counts = reduce(np.add, self._group.parts(stage))
        for grid, start, end in zip(grids, starts, starts[1:], strict=False):
            yield counts[:, start:end].reshape(2, *(self._sizes[at] for at in grid))

    def _count_sparse(self, marginal: Marginal, consume: Consumer) -> None:
        sizes = np.array([self._sizes[at] for at in marginal])
        if self._cells(marginal) >= 1 << 63:
            raise InputError("Three columns have too many levels between them. Leave one out with --ignore.")

        def words_of(frame: pl.DataFrame) -> list[Ints]:
            kernels.pack_words(
                levels_of([self._columns[at] for at in marginal], frame), sizes, words := empty(frame.height, np.int64)
            )
            return [words]

        def pass_on(words: pl.DataFrame, counts: Floats) -> None:
            is_filled = counts.any(axis=0)
            consume(
                MarginalCells(
                    marginal,
                    np.unravel_index(words.to_series().to_numpy()[is_filled], tuple(sizes)),
                    counts[:, is_filled],
                )
            )

        count_distinct(self._group, 1, words_of, pass_on, self._workspace)


def _summed_to(marginal: Marginal, grid: Marginal, counts: Floats) -> Floats:
    """`einsum` sums short axes several times as fast as `sum` does."""
    axes = dict(zip(grid, string.ascii_lowercase, strict=False))
    return np.asarray(np.einsum(f"Z{''.join(axes.values())}->Z{''.join(axes[at] for at in marginal)}", counts))


def count_distinct(
    group: Group,
    width: int,
    words_of: Callable[[pl.DataFrame], list[Ints]],
    consume: Callable[[pl.DataFrame, Floats], None],
    workspace: Workspace,
) -> None:
    """Show a function every distinct line of `width` words, some at a time, with its counts [side, line]."""
    names, pool = list(map(str, range(width))), group.pool
    sizes = Sizes(PARTITION_BYTES, workspace.resources.piece_bytes // 3)
    exchange = Exchange(workspace, workspace.for_counts.spare(), Keys(names, names), sizes)

    def send(side: int, frame: pl.DataFrame) -> None:
        words, weights = pl.DataFrame(dict(zip(names, words_of(frame), strict=True))), weights_of(frame)
        head = words.head(LINES_AT_ONCE)
        if 2 * len(factorize_indices(head).firsts) < head.height:  # They repeat, so less need be sent.
            ids, words = factorize(words)
            weights = np.bincount(ids, weights).astype(np.float64)
        exchange.add(
            words.hstack([pl.Series(WEIGHT, np.ones(words.height, np.int32) if weights is None else weights)]), side
        )

    def pair(read: Callable[[], Partition]) -> None:
        frames = {side: frame for side, frame in enumerate(read()) if frame is not None}
        ids, words = factorize(pl.concat([pick(frame, names) for frame in frames.values()], rechunk=True))
        counts, first = zeros((2, words.height)), 0
        for side, frame in frames.items():
            kernels.add_weights(
                ids[first : first + frame.height], read_only(frame[WEIGHT].cast(pl.Float64).to_numpy()), counts[side]
            )
            first += frame.height
        consume(words, counts)

    group.each(send)
    pool.reducing(lambda: pool.run(partial(pair, read) for read in exchange.partitions(pool)), exchange)
