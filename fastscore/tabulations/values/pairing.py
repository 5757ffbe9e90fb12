"""From a partition of both sides' lines to its cells, each with its line on either side."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.engine.cells.groups import describe, in_groups
from fastscore.engine.cells.labels import LabelBooks
from fastscore.engine.plan import GROUP
from fastscore.kernels import values as kernels
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize, looked_up
from fastscore.runtime.frames import column_of, concat, frame_of, indices, pick, take
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.source import sentence
from fastscore.tabulations.values.reading import KEY_ROLES

LEAST_AT_ONCE = 100_000  # Lines, where a truth serves many groups.


class PairedCells(NamedTuple):
    """Some cells of a partition, and the lines that they have in its frames."""

    keys: pl.DataFrame  # GROUP, and the map, time and category keys.
    lines: Ids  # [side, cell], with -1 where a side has none.
    frames: Partition

    def numbers(self, side: int, name: str) -> Floats:
        """Return each cell's float in a column of one side, or NaN if it has no line there."""
        frame = self.frames[side]
        numbers = np.empty(0) if frame is None else frame.get_column(name).to_numpy()
        out = empty(self.keys.height)
        kernels.gather_numbers(np.ascontiguousarray(numbers), self.lines[side], out)
        return out

    def text(self, name: str) -> pl.Series:
        """Return each cell's text in a column that either side may have. The truth's comes first."""
        texts = pl.repeat(None, self.keys.height, dtype=pl.String, eager=True)
        for frame, lines in zip(self.frames, self.lines, strict=True):
            if frame is not None and name in frame.columns:
                texts = texts.fill_null(frame.get_column(name).gather(indices(lines).set(pl.Series(lines < 0), None)))
        return texts.alias(name)


class Pairer(NamedTuple):
    """Pairs the lines of partitions."""

    tables: Tables
    groups: pl.DataFrame  # Without any `by`, one row and no columns.
    books: LabelBooks

    def batches(self, partition: Partition) -> Iterator[PairedCells]:
        """Yield a partition's cells. A truth that serves many groups is paired with a few of them at a time."""
        names = self.tables.columns(*KEY_ROLES)
        heights = [0 if frame is None else frame.height for frame in partition]
        key_of_line, keys = factorize(concat([pick(frame, names) for frame in partition if frame is not None]))
        keys_by_side = np.split(key_of_line, heights[:1])
        if not self.groups.width:
            cells = frame_of([column_of(GROUP, zeros(keys.height, np.int32)), *keys])
            yield self._placed(
                cells, keys_by_side, [np.arange(height, dtype=np.int32) for height in heights], partition
            )
            return

        memberships = [None if frame is None else in_groups(frame, self.groups) for frame in partition]
        serves_many = len(self.tables.sides[0].columns("by")) < self.groups.width
        step = max(LEAST_AT_ONCE // max(heights[0], 1), 1) if serves_many else self.groups.height
        for first in range(0, self.groups.height, step):
            chosen = range(first, min(first + step, self.groups.height))
            lines, pairs = [np.empty(0, np.int32)] * 2, []
            for side, membership in enumerate(memberships):
                if membership:
                    lines[side], groups = membership.members_of(chosen)
                    pairs.append(pl.DataFrame({GROUP: groups, "key": looked_up(keys_by_side[side], lines[side])}))
            cell_of_line, distinct = factorize(concat(pairs))
            if distinct.height:
                cells = frame_of([distinct.get_column(GROUP), *take(keys, distinct.get_column("key").to_numpy())])
                yield self._placed(cells, np.split(cell_of_line, [len(lines[0])]), lines, partition)

    def _placed(
        self, keys: pl.DataFrame, cells: Sequence[Ids], lines: Sequence[Ids], partition: Partition
    ) -> PairedCells:
        """Note the line of each cell, given each side's `lines` and their `cells`. Refuse a cell that has two."""
        line_of_cell = empty((2, keys.height), np.int32)
        for side in range(2):
            repeated_cell = kernels.place_lines(cells[side], lines[side], line_of_cell[side])
            if repeated_cell >= 0:
                raise self._repeat(side, self.books.with_labels(keys.slice(repeated_cell, 1)).row(0, named=True))
        return PairedCells(keys, line_of_cell, partition)

    def _repeat(self, side: int, cell: dict[str, object]) -> InputError:
        table = self.tables.sides[side]
        if self.groups.width:
            group = self.groups.row(int(str(cell[GROUP])), named=True)
            cell |= {name: group[name] for name in table.columns("by")}
        advice = "Values are never added up. Name what tells the lines apart in --category or --by, or use --where."
        if not side:
            advice += " If they are records, say what to work out, as in --value 'NAME=mean(COLUMN)'."
        return InputError(
            f"{sentence(table.source.label)} repeats the key {describe(self.tables.keys, cell)}. {advice}"
        )
