"""Every table's errors in some areas of a level."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.settings import ZERO_TRUTHS
from fastscore.engine.consumers.error_measures import classes_of_size, least_of_each_class
from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import GROUP, rules_for
from fastscore.kernels import tabulating
from fastscore.kernels.jit import Flags, Floats, Ids
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.kernels.tabulating import Areas, AreaScratch, TableOutputs
from fastscore.runtime.allocation import copied, empty
from fastscore.runtime.factorizing import factorize_indices, starts_by_id
from fastscore.runtime.holding import Holding
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.merging import merge_by_key
from fastscore.tabulations.tabulate.cascade import AreaBatch
from fastscore.tabulations.tabulate.design import ALL, TOTAL
from fastscore.tabulations.tabulate.profiles import IN_DOMAIN, TableCells, joined_labels
from fastscore.tabulations.tabulate.request import TabulateRequest
from fastscore.tabulations.tabulate.state import SumsKey, TabulateState
from fastscore.tabulations.tabulate.sums import PercentBins, TableSums
from fastscore.tabulations.writing import GroupWriter

AreaFigures = dict[str, NDArray[Any]]  # By the name of a column of `by_area`, its value in each area.


class _AreaRun(NamedTuple):
    """Neighbouring areas of a batch that are of one group. The kernel takes one such run at a time."""

    group: int
    first: int
    end: int
    areas: Areas


class TableMeasurer:
    """Measures every table in some areas. Tasks share it, and it adds their sums to the state that each brings."""

    def __init__(
        self,
        tables: Mapping[str, TableCells],
        looked_up: Collection[str],
        request: TabulateRequest,
        writer: GroupWriter,
        workspace: Workspace,
    ) -> None:
        self.tables = tables
        self.measures = request.measures
        # By SumsKey, the pairs of counts that are above 0 and differ. The tvd needs them when the totals are known.
        self.unequal = Holding(workspace, workspace.for_tallies)
        self._looked_up = looked_up
        self._metric = request.metric
        self._is_sized_by_cell = request.design.size_by == "cell"
        self._writer = writer

    def empty_sums(self, table: str) -> TableSums:
        """Return a table's sums of no area."""
        classes = len(self.measures.size_classes)
        return TableSums.empty(classes, len(self.tables[table].labels), is_sized_by_cell=self._is_sized_by_cell)

    def measure(self, batch: AreaBatch, state: TabulateState) -> Floats:
        """Add some areas' errors to a state, and write their lines of `by_area`.

        Return their totals [side, area], which are 0 for an area that is not measured.
        """
        node, counts = batch.node, batch.cells.counts
        height = batch.cells.rows.height
        totals = np.zeros((2, height))
        if not node.levels or not height:
            return totals

        is_matched = np.ones(height, np.bool_)
        for name in node.columns:
            if name in self._looked_up:
                is_matched &= batch.columns[name].is_not_null().to_numpy()
        for run in self._runs(batch, is_matched):
            figures = self._measure_run(batch, run, state)
            totals[0, run.first : run.end] = figures["truth_total"]
            totals[1, run.first : run.end] = figures["release_total"]

        is_listed = np.bincount(counts.row[counts.category == IN_DOMAIN], minlength=height) > 0
        unlisted = int((is_matched & ~is_listed).sum())
        for level in node.levels:
            state.unlisted_areas[level] += unlisted
        return totals

    def _runs(self, batch: AreaBatch, is_matched: Flags) -> Iterator[_AreaRun]:
        """Yield the runs of a batch's areas. An area that a lookup has no value for ends a run, and is in none."""
        counts, height = batch.cells.counts, batch.cells.rows.height
        starts = starts_by_id(counts.row, height)
        sizes = np.bincount(counts.row, counts.truth, height).astype(np.float64)
        if not max(sizes.max(), counts.release.max(initial=0), -counts.release.min(initial=0)) < MAX_TOTAL:
            raise BadCounts
        classes, cell_edges = self._size_classes(sizes)
        groups = batch.cells.rows.get_column(GROUP).to_numpy()
        run_edges = np.flatnonzero(np.diff(np.where(is_matched, groups, -1), prepend=-2, append=-2))
        for first, end in pairwise(run_edges.tolist()):
            if is_matched[first]:
                areas = Areas(
                    starts=starts[first : end + 1],
                    profile=counts.category,
                    truth=counts.truth,
                    release=counts.release,
                    size=sizes[first:end],
                    size_class=classes[first:end],
                    cell_edges=cell_edges,
                )
                yield _AreaRun(int(groups[first]), first, end, areas)

    def _size_classes(self, sizes: Floats) -> tuple[Ids, Floats]:
        """Return each area's class of size, and the edges by which a cell's own count moves it to a later one."""
        if self._is_sized_by_cell:
            return np.zeros(len(sizes), np.int32), least_of_each_class(self.measures)[1:]
        return classes_of_size(sizes, self.measures).astype(np.int32), np.empty(0)

    def _measure_run(self, batch: AreaBatch, run: _AreaRun, state: TabulateState) -> AreaFigures:
        """Measure every table in a run of areas, and return each area's figures in the table of totals."""
        by_table = {}
        for table in self.tables:
            by_table[table] = self._measure_table(run.areas, SumsKey(run.group, batch.node.columns, table), state)
        for level in batch.node.levels:
            state.parts += self._writer.write("by_area", run.group, partial(_by_area, batch, run, level, by_table))
        return by_table[TOTAL]

    def _measure_table(self, areas: Areas, key: SumsKey, state: TabulateState) -> AreaFigures:
        """Run the kernel on one table, add its sums to a state, and return each area's figures."""
        table = self.tables[key.table]
        sums = self.empty_sums(key.table)
        cells, height = len(table.labels), len(areas.size)
        most_errors = min(areas.starts[-1] - areas.starts[0], height * cells) + 1
        out = TableOutputs(
            slots=sums.slots,
            sums=sums.table,
            rows=Rows.empty(height, empty),
            largest_error=empty(height),
            percents=empty(most_errors, np.int64),
            unequal=empty((most_errors, 2)),
        )
        scratch = AreaScratch(
            counts=np.zeros((cells, 2)),
            is_touched=np.zeros(cells, np.uint8),
            touched=np.empty(cells + 1, np.int32),
            clipped=np.empty((2, cells)),
        )
        rules = rules_for(self._metric, cells)
        zero_truth = ZERO_TRUTHS.index(self.measures.zero_truth)
        percent_count, unequal_count = tabulating.measure_table(
            areas, table.of_profile, rules, zero_truth, scratch, out
        )

        sums.areas = np.bincount(areas.size_class, minlength=len(sums.areas)).astype(np.float64)
        ids, firsts = factorize_indices(pl.DataFrame({"bin": out.percents[:percent_count]}))
        sums.percents = [PercentBins(out.percents[firsts], np.diff(starts_by_id(ids, len(firsts))))]
        merge_by_key(state.sums, {key: sums})
        self.unequal.add(pl.DataFrame({"counts": copied(out.unequal[:unequal_count]).ravel()}), key)
        return {
            "truth_total": out.rows.truth_total[:height],
            "release_total": out.rows.release_total[:height],
            "score": out.rows.score[:height],
            "max_abs_error": out.largest_error,
            "blind": out.rows.blind[:height],
        }


def _by_area(batch: AreaBatch, run: _AreaRun, level: str, by_table: Mapping[str, AreaFigures]) -> pl.DataFrame:
    """Make the lines of `by_area` for one level."""
    height = run.end - run.first
    columns = [batch.columns[name].slice(run.first, height) for name in batch.node.levels[level]]
    areas = joined_labels(columns, ALL, height)
    frames = []
    for table, figures in by_table.items():
        labels = {"level": pl.repeat(level, height, eager=True), "table": pl.repeat(table, height, eager=True)}
        frames.append(pl.DataFrame({**labels, "area": areas, **figures}))
    return pl.concat(frames, rechunk=True)
