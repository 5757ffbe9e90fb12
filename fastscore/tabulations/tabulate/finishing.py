"""From the merged sums to `by_table`, `by_cell` and `by_size`, and to the summary's figures."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from fastscore.kernels import tabulating
from fastscore.kernels.jit import Floats
from fastscore.results.parts import Part
from fastscore.runtime.holding import Chunk, Holding
from fastscore.runtime.pool import Pool
from fastscore.tabulations.merging import add_by_key
from fastscore.tabulations.tabulate.catalogue import CELL_ERRORS, TABULATED
from fastscore.tabulations.tabulate.layout import CellLayout
from fastscore.tabulations.tabulate.measuring import TableMeasurer
from fastscore.tabulations.tabulate.state import POOLED, SumsKey
from fastscore.tabulations.tabulate.sums import LevelErrors, LevelSums
from fastscore.tabulations.writing import GroupWriter, dtype_of

LevelFigures = dict[str, dict[str, dict[str, float | None]]]  # By level, table and measure.


class FinishedSums:
    """The sums of every group, level and table, once all the areas have been measured."""

    def __init__(
        self,
        sums: dict[SumsKey, LevelSums],
        measurer: TableMeasurer,
        node_of_level: Mapping[str, tuple[str, ...]],
        groups: int,
        pool: Pool,
    ) -> None:
        """Take over the merged sums, and complete them."""
        self._layout = measurer.layout
        self._node_of_level = node_of_level
        self._complete_groups(sums, groups)

        totals = {key: level_sums.totals(self._layout) for key, level_sums in sums.items()}
        self._gaps = {key: np.zeros(len(self._layout.tables)) for key in sums}  # The part of each tvd that had to wait.
        stage = partial(_unequal_gaps, measurer.unequal, totals, self._layout, pool)
        for gaps in pool.reducing(stage, measurer.unequal):
            add_by_key(self._gaps, gaps)

        keys = list(sums)
        tasks = (partial(LevelErrors, sums.pop(key), self._layout) for key in keys)
        self._errors = dict(zip(keys, pool.stream(tasks), strict=True))

    def _complete_groups(self, sums: dict[SumsKey, LevelSums], groups: int) -> None:
        """Give sums to the groups that have no area, and pool the groups if there are several."""
        for node in set(self._node_of_level.values()):
            keys = [SumsKey(group, node) for group in range(groups)]
            for key in keys:
                if key not in sums:
                    sums[key] = LevelSums.empty(self._layout)
            if groups > 1:
                pooled = sums[SumsKey(POOLED, node)] = LevelSums.empty(self._layout)
                for key in keys:
                    pooled.merge(sums[key])

    def figures(self, group: int) -> LevelFigures:
        """Return the figures of one group, or of the POOLED ones."""
        keys = {level: SumsKey(group, node) for level, node in self._node_of_level.items()}
        return {level: self._errors[key].by_table(self._gaps[key]) for level, key in keys.items()}

    def write(
        self, group: int, figures: LevelFigures, writer: GroupWriter, size_classes: Sequence[float]
    ) -> list[Part]:
        """Write the lines that a group with these figures has in the three tables."""
        return [
            *writer.write("by_table", group, partial(_by_table, figures)),
            *writer.write("by_cell", group, partial(self._by_cell, group)),
            *writer.write("by_size", group, partial(self._by_cell, group, size_classes)),
        ]

    def _by_cell(self, group: int, size_classes: Sequence[float] = ()) -> pl.DataFrame:
        """Make a group's lines of `by_cell` or, with a line for each of the classes of size, of `by_size`."""
        layout = self._layout
        lines_per_cell = len(size_classes) or 1
        lines_per_level = layout.cells * lines_per_cell
        line_of_slot = np.arange(lines_per_level, dtype=np.int32).repeat(layout.classes // lines_per_cell)
        by_level = [
            self._errors[SumsKey(group, node)].by_line(line_of_slot, lines_per_level)
            for node in self._node_of_level.values()
        ]
        errors = {name: np.concatenate([level[name] for level in by_level]) for name in CELL_ERRORS}

        kept = np.flatnonzero(errors["n"] > 0)
        level, cell, size_class = np.unravel_index(kept, (len(by_level), layout.cells, lines_per_cell))
        columns = [
            pl.Series("level", list(self._node_of_level)).gather(level),
            pl.Series("table", layout.tables).gather(layout.table_of_cell[cell]),
            layout.labels.gather(cell),
        ]
        if size_classes:
            columns.append(pl.Series("size_from", np.array(size_classes, np.float64)[size_class]))
        for name, measure in CELL_ERRORS.items():
            columns.append(pl.Series(name, errors[name][kept], nan_to_null=True).cast(dtype_of(measure)))
        return pl.DataFrame(columns)


def _unequal_gaps(
    unequal: Holding, totals: Mapping[SumsKey, Floats], layout: CellLayout, pool: Pool
) -> dict[SumsKey, Floats]:
    """Add up each table's |p − q| over the held pairs, as shares of their group's totals and of the pooled ones."""

    def gaps_in(group_key: SumsKey, chunks: Sequence[Chunk]) -> dict[SumsKey, Floats]:
        keys = [key for key in (group_key, group_key._replace(group=POOLED)) if key in totals]
        gaps = {key: np.zeros(len(layout.tables)) for key in keys}
        for chunk in chunks:
            pairs = np.ascontiguousarray(chunk.frame().to_series().to_numpy()).reshape(-1, tabulating.PAIR_FIELDS)
            for key in keys:  # No total that is used is 0, since both counts of a pair are above it.
                tabulating.add_gaps(pairs, layout.table_of_slot, totals[key], gaps[key])
        return gaps

    whole: dict[SumsKey, Floats] = {}
    for gaps in pool.stream(partial(gaps_in, cast(SumsKey, label), chunks) for label, chunks in unequal.chunks.items()):
        add_by_key(whole, gaps)
    return whole


def _by_table(figures: LevelFigures) -> pl.DataFrame:
    lines = []
    for level, tables in figures.items():
        for table, measures in tables.items():
            lines.append({"level": level, "table": table, **measures})
    return pl.DataFrame(lines, schema_overrides={name: dtype_of(measure) for name, measure in TABULATED.items()})
