"""The errors by part: by map segment, time, category, size, level of a nest, and breakdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.engine.cells.labels import LabelBooks
from fastscore.engine.consumers.tallies import groups_of
from fastscore.engine.plan import GROUP, SUMS
from fastscore.kernels import values as kernels
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import column_of, frame_of, gathered, nullable_column, pick, take
from fastscore.tabulations.values.catalogue import OF_PARTS
from fastscore.tabulations.values.figures import error_figures
from fastscore.tabulations.values.reading import KEY_ROLES, SIZE, breakdown_column
from fastscore.tabulations.values.sides import OpenedSides
from fastscore.tabulations.values.state import MOST_LONE_LEVELS, ValuesState, merged_errors
from fastscore.tabulations.values.writing import TaskWriter, constant, joined_text

NEST = "nest"  # The part, and the column that has the length of each cell's code.
POSITION = "position"  # In an exchange, which of the values a line is of.


class PartOfCells(NamedTuple):
    """One way to divide the cells, and the columns that have each cell's level in it."""

    name: str
    columns: list[str]

    @property
    def is_of_keys(self) -> bool:
        """Whether its levels are keys of the cells."""
        return self.columns[0].startswith(KEY_ROLES)


def parts_of(sides: OpenedSides, *, has_nest: bool) -> list[PartOfCells]:
    """List the parts that a job has."""
    parts = [PartOfCells(role, columns) for role in KEY_ROLES if (columns := sides.tables.columns(role))]
    parts.append(PartOfCells(SIZE, [SIZE]))
    if has_nest:
        parts.append(PartOfCells(NEST, [NEST]))
    for position, name in enumerate(sides.breakdowns):
        if any(part.name == name for part in parts):
            raise InputError(f"--breakdown {quoted(name)} has the name of a part that every result has. Rename it.")
        parts.append(PartOfCells(name, [breakdown_column(position)]))
    return parts


@dataclass(frozen=True)
class PartFinisher:
    """Turns whole sums of errors into lines of `by_part`."""

    value_names: Sequence[str]
    size_classes: Sequence[float]
    books: LabelBooks
    keeps_lines: bool

    def merge_and_finish(self, part: PartOfCells, frame: pl.DataFrame, state: ValuesState, writer: TaskWriter) -> None:
        """Finish a partition of a part's partial sums."""
        ids, levels = factorize(pick(frame, [POSITION, GROUP, *part.columns]))
        sums = merged_errors(ids, frame.get_column(SUMS).to_numpy(), levels.height)
        positions = levels.drop_in_place(POSITION).to_numpy()
        for position in np.unique(positions).tolist():
            lines = np.flatnonzero(positions == position)
            self.finish(part, position, take(levels, lines), gathered(sums, lines), state, writer)

    def finish(
        self,
        part: PartOfCells,
        position: int,
        levels: pl.DataFrame,
        sums: Floats,
        state: ValuesState,
        writer: TaskWriter,
    ) -> None:
        """Finish one value's sums for some `levels`, which have GROUP and the part's columns."""
        if part.is_of_keys and position == 0:
            self._note_lone_levels(part, levels, sums, state)
        if not self.keeps_lines:
            return
        has_cells = sums[:, kernels.COMPARED] + sums[:, kernels.WITHHELD] + sums[:, kernels.SPURIOUS] > 0
        if part.name == SIZE:  # A cell without a truth has no size.
            has_cells &= levels.get_column(SIZE).to_numpy() < len(self.size_classes)
        if not has_cells.all():
            levels, sums = levels.filter(has_cells), sums[has_cells]
        columns = [
            constant("value", self.value_names[position], levels.height),
            constant("part", part.name, levels.height),
            self._level_texts(part, pick(levels, part.columns)).alias("level"),
        ]
        for name, figures in error_figures(sums).items():
            is_count = OF_PARTS[name].is_count
            columns.append(
                column_of(name, figures.astype(np.int64)) if is_count else nullable_column(figures).alias(name)
            )
        writer.add("by_part", frame_of(columns), groups_of(levels))

    def _level_texts(self, part: PartOfCells, levels: pl.DataFrame) -> pl.Series:
        if part.name == SIZE:
            return pl.Series([f"{edge:.15g}" for edge in self.size_classes]).gather(levels.to_series())
        return joined_text(self.books.with_labels(levels))

    def _note_lone_levels(self, part: PartOfCells, levels: pl.DataFrame, sums: Floats, state: ValuesState) -> None:
        for side, others_lines in enumerate([kernels.RELEASE_LINES, kernels.TRUTH_LINES]):
            lone = np.flatnonzero(sums[:, others_lines] == 0)[:MOST_LONE_LEVELS]
            if len(lone):
                labels = self.books.with_labels(take(pick(levels, part.columns), lone, compacts_text=True))
                state.note_lone_levels(part.name, side, labels)
