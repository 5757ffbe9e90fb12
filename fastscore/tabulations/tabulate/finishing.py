"""From the merged sums to `by_table`, `by_cell` and `by_size`, and to the summary's figures."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import cast

import numpy as np
import polars as pl

from fastscore.results.parts import Part
from fastscore.runtime.holding import Holding
from fastscore.runtime.pool import Pool
from fastscore.tabulations.tabulate.catalogue import CELL_ERRORS, TABULATED
from fastscore.tabulations.tabulate.measuring import TableMeasurer
from fastscore.tabulations.tabulate.state import POOLED, SumsKey
from fastscore.tabulations.tabulate.sums import TableSums
from fastscore.tabulations.writing import GroupWriter, dtype_of

LevelFigures = dict[str, dict[str, dict[str, float | None]]]  # By level, table and measure.


class FinishedSums:
    """The sums of every group, level and table, once all the areas have been measured."""

    def __init__(
        self,
        sums: dict[SumsKey, TableSums],
        measurer: TableMeasurer,
        node_of_level: Mapping[str, tuple[str, ...]],
        groups: int,
        pool: Pool,
    ) -> None:
        """Take over the merged sums, and complete them."""
        self._sums = sums
        self._measurer = measurer
        self._node_of_level = node_of_level
        self._skips_zeros = measurer.measures.zero_truth == "skip"
        self._complete_groups(groups)
        self._add_unequal_gaps(pool)

    def _complete_groups(self, groups: int) -> None:
        """Give sums to the groups that have no area, and pool the groups if there are several."""
        for node, table in product(set(self._node_of_level.values()), self._measurer.tables):
            keys = [SumsKey(group, node, table) for group in range(groups)]
            for key in keys:
                if key not in self._sums:
                    self._sums[key] = self._measurer.empty_sums(table)
            if groups > 1:
                pooled = self._measurer.empty_sums(table)
                for key in keys:
                    pooled.merge(self._sums[key])
                self._sums[SumsKey(POOLED, node, table)] = pooled

    def _add_unequal_gaps(self, pool: Pool) -> None:
        """Add the part of each tvd that had to wait for the totals."""
        totals = {key: sums.totals() for key, sums in self._sums.items()}
        unequal = self._measurer.unequal
        for gaps_by_key in pool.reducing(partial(_unequal_gaps, unequal, totals), unequal):
            for key, gaps in gaps_by_key.items():
                self._sums[key].unequal_gaps += gaps

    def _of(self, group: int, level: str, table: str) -> TableSums:
        return self._sums[SumsKey(group, self._node_of_level[level], table)]

    def figures(self, group: int) -> LevelFigures:
        """Return the figures of one group, or of the POOLED ones."""
        figures: LevelFigures = {level: {} for level in self._node_of_level}
        for level, table in product(self._node_of_level, self._measurer.tables):
            figures[level][table] = self._of(group, level, table).figures(skips_zeros=self._skips_zeros)
        return figures

    def write(self, group: int, figures: LevelFigures, writer: GroupWriter) -> list[Part]:
        """Write the lines that a group with these figures has in the three tables."""
        return [
            *writer.write("by_table", group, partial(_by_table, figures)),
            *writer.write("by_cell", group, partial(self._by_cell, group, by_class=False)),
            *writer.write("by_size", group, partial(self._by_cell, group, by_class=True)),
        ]

    def _by_cell(self, group: int, *, by_class: bool) -> pl.DataFrame:
        """Make a group's lines of `by_cell` or, with a line for each class of size, of `by_size`."""
        least_sizes = pl.Series(self._measurer.measures.size_classes, dtype=pl.Float64)
        frames = []
        for level, table in product(self._node_of_level, self._measurer.tables):
            errors = self._of(group, level, table).errors(
                by_class=by_class, by_cell=True, skips_zeros=self._skips_zeros
            )
            labels = self._measurer.tables[table].labels
            size_class, cell = np.divmod(np.arange(errors["n"].size), len(labels))
            keys = {"cell": labels.gather(cell)}
            if by_class:
                keys["size_from"] = least_sizes.gather(size_class)
            columns = {
                name: pl.Series(errors[name].ravel(), nan_to_null=True).cast(dtype_of(measure))
                for name, measure in CELL_ERRORS.items()
            }
            lines = pl.DataFrame(keys | columns).select(
                pl.lit(level).alias("level"), pl.lit(table).alias("table"), pl.all()
            )
            frames.append(lines.filter(pl.col("n") > 0).sort(list(keys)))
        return pl.concat(frames, rechunk=True)


def _unequal_gaps(unequal: Holding, totals: Mapping[SumsKey, tuple[float, float]]) -> dict[SumsKey, float]:
    """Add up |p − q| over the held pairs of counts, as shares of their group's totals and of the pooled ones."""
    gaps: dict[SumsKey, float] = defaultdict(float)
    for label, chunks in unequal.chunks.items():
        group_key = cast(SumsKey, label)
        keys = [key for key in (group_key, group_key._replace(group=POOLED)) if key in totals]
        for chunk in chunks:
            truth, release = chunk.frame().to_series().to_numpy().reshape(-1, 2).T
            for key in keys:
                truth_total, release_total = totals[key]  # Neither is 0, since both counts of a pair are above it.
                gaps[key] += abs(truth / truth_total - release / release_total).sum()
    return gaps


def _by_table(figures: LevelFigures) -> pl.DataFrame:
    lines = []
    for level, tables in figures.items():
        for table, measures in tables.items():
            lines.append({"level": level, "table": table, **measures})
    return pl.DataFrame(lines, schema_overrides={name: dtype_of(measure) for name, measure in TABULATED.items()})
