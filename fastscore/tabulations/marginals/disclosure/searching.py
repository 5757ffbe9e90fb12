"""The exact distance from some records to the nearest of a side, whose records are streamed past them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fastscore.core.status import Status
from fastscore.kernels import nearest as kernels
from fastscore.kernels.jit import Bytes, Floats, Ints
from fastscore.kernels.lanes import LEAF, WIDTH
from fastscore.runtime.allocation import empty
from fastscore.runtime.partial import merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines
from fastscore.tabulations.marginals.unpacking import Unpacked, Unpacker

FIRST_LINES = 4096  # These are searched first, so that no task starts without a bound.
MOST_LINES = 1 << 17  # Of a task. The more are sorted together, the tighter the boxes of their leaves are.
MOST_PAIRS = 4_000_000_000  # Of a task, so that a run can be stopped, and its bar moves.
BYTES_PER_VALUE = 16
SORTING_BITS = 20  # Further ones would hardly change which lines share a leaf.
MOST_HALVINGS = 4
LEAST_RANGE, MOST_RANGE = 1e-300, 1e290  # The second is less than any two levels are apart.


@dataclass
class _Nearest:
    """What some of the searched records have shown."""

    found: kernels.Found
    needs: Floats

    def merge(self, other: Self) -> None:
        distances, equals = self.found
        np.minimum(distances, other.found.distances, out=distances)
        equals += other.found.equals
        distances[equals >= self.needs] = 0


class Searcher:
    """Measures distances in some columns of one batch."""

    def __init__(self, columns: Sequence[BinnedColumn], ranges: Sequence[Floats], records: HeldRecords) -> None:
        """`ranges` has the width [group] of the truth's amounts in each column, or NaN where it has none."""
        order = sorted(
            range(len(columns)), key=lambda place: (columns[place].is_numeric, _sorting_size(columns[place]))
        )
        self.unpack = Unpacker([columns[place] for place in order], records)
        self._groups = records.groups
        self._digits = _sorting_digits(self.unpack.columns)
        widths = np.nan_to_num(np.stack([ranges[place] for place in order], axis=1))
        self._scales = 1 / widths.clip(LEAST_RANGE, MOST_RANGE)
        self._byte_columns = min(sum(not column.is_numeric for column in columns), kernels.MOST_BYTE_COLUMNS)

    def distances(
        self, queries: Lines, records: HeldRecords, workspace: Workspace, status: Status, *, has_queries: bool = False
    ) -> Floats:
        """Return each query's distance to the nearest of one side's records in its group, or NaN if there is none.

        If that side `has_queries`, a query's own record does not count.
        """
        unpacked = self.unpack(queries)
        order = self._like_with_like(unpacked)  # Neighbouring queries then pass over the same leaves.
        prepared = self._as_queries(unpacked, order, needs=2 if has_queries else 1)
        pool, columns = records.pool, len(self.unpack.columns)
        pairs_per_line = math.ceil(queries.length / self._groups)
        fitting_lines = workspace.resources.task_bytes // (BYTES_PER_VALUE * columns)
        lines = min(MOST_LINES, fitting_lines, MOST_PAIRS // pairs_per_line, math.ceil(records.lines[0] / pool.threads))
        lines = max(lines, LEAF)

        def stage() -> _Nearest:
            nearest = _unknown(prepared)
            first_lines = next(records.shares(0, min(lines, FIRST_LINES)), None)
            if first_lines:
                nearest.found.distances[:] = self._search(prepared, first_lines, nearest).found.distances
            shares = list(records.shares(0, lines))
            for found in pool.stream(partial(self._search, prepared, share, nearest) for share in shares):
                nearest.merge(found)
                status.done += 1 / len(shares)
            return nearest

        nearest = merge_into(_unknown(prepared), pool.reducing(stage, records.holding))
        distances = np.empty(queries.length)
        distances[order] = nearest.found.distances[: queries.length] / columns
        return np.where(np.isinf(distances), np.nan, distances)

    def _search(self, queries: kernels.Queries, read: Callable[[], Iterator[Lines]], so_far: _Nearest) -> _Nearest:
        """Search some lines. The distances `so_far` are only bounds, so it does not matter how recent they are."""
        nearest = _unknown(queries)
        nearest.found.distances[:] = so_far.found.distances
        unpacked = self.unpack(Lines.joined(list(read())))
        order, records = self._like_with_like(unpacked), unpacked.weights
        searched = kernels.Searched(
            self._values(unpacked), self._level_bytes(unpacked), unpacked.groups, records, order[records[order] > 0]
        )
        leaf = kernels.Leaf(
            values=np.empty((len(searched.values), LEAF)),
            level_bytes=np.empty((self._byte_columns, LEAF), np.uint8),
            records=np.empty(LEAF),
            box=np.empty((len(searched.values), 2)),
            marks=np.empty(LEAF // WIDTH, np.uint16),
            distances=np.empty(WIDTH),
        )
        kernels.search(searched, queries, leaf, nearest.found)
        return nearest

    def _as_queries(self, unpacked: Unpacked, order: Ints, needs: int) -> kernels.Queries:
        padded = np.pad(order, (0, WIDTH))
        return kernels.Queries(
            values=self._values(unpacked).take(padded, axis=1),
            level_bytes=self._level_bytes(unpacked).T.take(padded, axis=0),
            starts=unpacked.groups[order].searchsorted(np.arange(self._groups + 1)),
            scales=self._scales,
            needs=np.full(len(padded), float(needs)),
        )

    def _values(self, unpacked: Unpacked) -> Floats:
        values = empty(unpacked.levels.shape)
        for position in range(len(values)):
            values[position] = self.unpack.values(unpacked, position)
        return values

    def _level_bytes(self, unpacked: Unpacked) -> Bytes:
        return unpacked.levels[: self._byte_columns].astype(np.uint8)

    def _like_with_like(self, unpacked: Unpacked) -> Ints:
        """Order some lines by their group, and then by their digits."""
        keys = unpacked.groups.astype(np.int64)
        for position, digit_of_level in self._digits:
            keys *= digit_of_level.max() + 1
            keys += digit_of_level.take(unpacked.levels[position])
        return keys.argsort()


def _sorting_digits(columns: Sequence[BinnedColumn]) -> list[tuple[int, Ints]]:
    """List the digits by which lines are sorted, each as a column's position and the digit of each of its levels.

    The levels come first. The numeric columns are then halved in turn, as in a k-d tree, until they tell enough.
    """
    digits = [(place, np.arange(column.size)) for place, column in enumerate(columns) if not column.is_numeric]
    for halvings in range(1, MOST_HALVINGS + 1):
        for place, column in enumerate(columns):
            if column.is_numeric:
                digits.append((place, (np.arange(column.size) << halvings) // column.size % 2))
    bits_before = np.cumsum([0, *(math.log2(digit.max() + 1) for _, digit in digits)])
    return digits[: bits_before.searchsorted(SORTING_BITS)]


def _sorting_size(column: BinnedColumn) -> int:
    """Sorting by a column with few levels tightens the boxes most. Numeric columns keep their order."""
    return 0 if column.is_numeric else column.size


def _unknown(queries: kernels.Queries) -> _Nearest:
    places = len(queries.needs)
    return _Nearest(kernels.Found(np.full(places, np.inf), np.zeros(places)), queries.needs)
