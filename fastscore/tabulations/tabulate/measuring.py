"""Every table's errors in some areas of a level."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import ZERO_TRUTHS, Measures, Metric
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.error_measures import classes_of_size, least_of_each_class
from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import GROUP, rules_for
from fastscore.kernels import tabulating
from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.kernels.tabulating import Areas, Findings, Scratch
from fastscore.runtime.allocation import copied, empty
from fastscore.runtime.factorizing import factorize, factorize_indices, starts_by_id
from fastscore.runtime.frames import take
from fastscore.runtime.holding import Holding
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Shared
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.reading import Writer
from fastscore.tabulations.tabulate.cascade import IN_DOMAIN
from fastscore.tabulations.tabulate.design import ALL, TOTAL
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.sums import Sums, no_sums


class TableCells(NamedTuple):
    """The cells of one table."""

    labels: pl.Series
    of_profile: Ids  # -1 where a lookup has no value.


def joined(columns: Sequence[pl.Series], sole: str, height: int) -> pl.Series:
    """The text of areas or cells: their values, joined by commas."""
    if len(columns) < 2:
        return columns[0].fill_null("") if columns else pl.repeat(sole, height, eager=True)
    return pl.select(pl.concat_str([pl.lit(own).fill_null("") for own in columns], separator=",")).to_series()


def table_cells(
    columns: Sequence[str], profiles: Mapping[str, pl.Series], count: int, looked_up: set[str]
) -> TableCells:
    """The combinations of some variables that any of `count` profiles has."""
    is_real = np.arange(count) != IN_DOMAIN
    for name in looked_up.intersection(columns):
        is_real &= profiles[name].is_not_null().to_numpy()
    values = (
        pl.DataFrame({str(at): profiles[name] for at, name in enumerate(columns)})
        if columns
        else pl.DataFrame(height=count)
    )
    ids, distinct = factorize(take(values, np.flatnonzero(is_real)))
    of_profile = np.full(count, -1, np.int32)
    of_profile[is_real] = ids
    return TableCells(joined(distinct.get_columns(), TOTAL, distinct.height), of_profile)


Key = tuple[int, str, str]  # A group, a level and a table.
POOLED = -1  # As a group: all of them.


class Measurer(Shared[tuple[dict[Key, Sums], Counter[str], int]]):
    """Any thread may show it areas."""

    def __init__(
        self,
        tables: Mapping[str, TableCells],
        looked_up: set[str],
        settings: tuple[Metric, Measures],
        writer: Writer,
        workspace: Workspace,
        *,
        is_sized_by_cell: bool,
    ) -> None:
        self._is_sized_by_cell = is_sized_by_cell
        self.tables, self._looked_up, (self._metric, self.measures) = tables, looked_up, settings
        self._writer, self._workspace, self._lock = writer, workspace, threading.Lock()
        self.sums: dict[Key, Sums] = {}
        self.unlisted, self.blanks = Counter[str](), 0  # The areas of each level that the domain lacks.
        self._unequal = Holding(workspace, workspace.for_tallies)  # Pairs of counts, until the totals are known.

    def blanked(self) -> dict[str, object]:
        return {"sums": {}, "unlisted": Counter(), "blanks": 0}

    def learnt(self) -> tuple[dict[Key, Sums], Counter[str], int]:
        return self.sums, self.unlisted, self.blanks

    def learn(self, learnt: tuple[dict[Key, Sums], Counter[str], int]) -> None:
        sums, unlisted, blanks = learnt
        with self._lock:
            self.unlisted, self.blanks = self.unlisted + unlisted, self.blanks + blanks
            for key, own in sums.items():
                self.sums.setdefault(key, self.no_sums(key[2])).merge(own)

    def finish(self, levels: Sequence[str], groups: int, pool: Pool) -> None:
        """Give every group its sums, pool them if there are several, and add the gaps that needed the totals."""
        for group, level, table in product(range(groups), levels, self.tables):
            own = self.sums.setdefault((group, level, table), self.no_sums(table))
            if groups > 1:
                self.sums.setdefault((POOLED, level, table), self.no_sums(table)).merge(own)
        totals = {key: own.totals for key, own in self.sums.items() if all(own.totals)}
        for found in pool.reducing(partial(_unequal_gaps, self._unequal, totals), self._unequal):
            for key, gaps in found.items():
                self.sums[key].unequal_gaps += gaps

    def check_room(self, copies: int) -> None:
        """Refuse tables whose sums, which are kept so many times, would not fit."""
        name, largest = max(self.tables.items(), key=lambda own: len(own[1].labels))
        cells = sum(len(own.labels) for own in self.tables.values())
        if 8 * tabulating.SLOT_FIELDS * len(self.measures.size_classes) * cells * copies > max(
            self._workspace.resources.memory // 2, 10**8
        ):
            raise InputError(
                f"The table {quoted(name)} has {len(largest.labels):,} cells, too many for --memory at every level and "
                "size. Group its values with --cut or --lookup, or raise --memory."
            )

    def __call__(self, node: Node, cells: Cells, known: Mapping[str, pl.Series]) -> Floats:
        """Measure some of a node's areas, for each of its levels. Returns the totals [side, area] of those measured."""
        counts, height = cells.counts, cells.rows.height
        totals = np.zeros((2, height))
        self.learn(({}, Counter(), int(cells.blanks.sum())))
        if not node.levels or not height:
            return totals
        starts, sizes = (
            starts_by_id(counts.row, height),
            np.bincount(counts.row, counts.truth, height).astype(np.float64),
        )
        if not max(sizes.max(), counts.release.max(initial=0), -counts.release.min(initial=0)) < MAX_TOTAL:
            raise BadCounts
        if self._is_sized_by_cell:
            classes, cell_edges = np.zeros(height, np.int32), least_of_each_class(self.measures)[1:]
        else:
            classes, cell_edges = classes_of_size(sizes, self.measures).astype(np.int32), np.empty(0)
        is_matched = np.ones(height, np.bool_)
        for name in self._looked_up.intersection(node.columns):
            is_matched &= known[name].is_not_null().to_numpy()
        is_listed = np.bincount(counts.row[counts.category == IN_DOMAIN], minlength=height) > 0
        groups = cells.rows.get_column(GROUP).to_numpy()
        # The kernel takes runs of areas, so one that a lookup has no value for ends a run.
        edges = np.flatnonzero(np.diff(np.where(is_matched, groups, -1), prepend=-2, append=-2))
        for first, end in ((first, end) for first, end in pairwise(edges.tolist()) if is_matched[first]):
            areas = Areas(
                starts[first : end + 1],
                counts.category,
                counts.truth,
                counts.release,
                sizes[first:end],
                classes[first:end],
                cell_edges,
            )
            labels = {
                level: joined([known[name].slice(first, end - first) for name in columns], ALL, end - first)
                for level, columns in node.levels.items()
            }
            whole = self._measure(int(groups[first]), areas, labels)
            totals[:, first:end] = whole["truth_total"], whole["release_total"]
        self.learn(({}, Counter(dict.fromkeys(node.levels, int((is_matched & ~is_listed).sum()))), 0))
        return totals

    def _measure(self, group: int, areas: Areas, labels: Mapping[str, pl.Series]) -> Mapping[str, Floats]:
        """Returns each area's figures in the table of totals."""
        lines = {}
        for table in self.tables:
            sums, unequal, lines[table] = self._measure_table(areas, table)
            self.learn(({(group, level, table): sums for level in labels}, Counter(), 0))
            self._unequal.add(pl.DataFrame({"counts": copied(unequal).ravel()}), (group, tuple(labels), table))
        for level, names in labels.items():
            self._writer.write("by_area", group, partial(_by_area, level, names, lines))
        return lines[TOTAL]

    def no_sums(self, table: str) -> Sums:
        """Of no area."""
        classes, cells = len(self.measures.size_classes), len(self.tables[table].labels)
        return no_sums(classes, cells, is_sized_by_cell=self._is_sized_by_cell)

    def _measure_table(self, areas: Areas, name: str) -> tuple[Sums, Floats, dict[str, NDArray[Any]]]:
        table, sums = self.tables[name], self.no_sums(name)
        cells, height = len(table.labels), len(areas.size)
        room = min(areas.starts[-1] - areas.starts[0], height * cells) + 1
        out = Findings(
            sums.slots, sums.table, Rows.empty(height, empty), empty(height), empty(room, np.int64), empty((room, 2))
        )
        scratch = Scratch(
            np.zeros((cells, 2)), np.zeros(cells, np.uint8), np.empty(cells + 1, np.int32), np.empty((2, cells))
        )
        rules, zero_truth = rules_for(self._metric, cells), ZERO_TRUTHS.index(self.measures.zero_truth)
        percents, unequal = tabulating.measure_table(areas, table.of_profile, rules, zero_truth, scratch, out)
        ids, firsts = factorize_indices(pl.DataFrame({"bin": out.percents[:percents]}))
        sums.areas, sums.percents = (
            np.bincount(areas.size_class, minlength=len(sums.areas)).astype(np.float64),
            [(out.percents[firsts], np.diff(starts_by_id(ids, len(firsts))))],
        )
        figures = {name: getattr(out.rows, name)[:height] for name in ("truth_total", "release_total", "score")}
        return (
            sums,
            out.unequal[:unequal],
            figures | {"max_abs_error": out.largest_error, "blind": out.rows.blind[:height]},
        )


def _unequal_gaps(held: Holding, totals: Mapping[Key, tuple[float, float]]) -> dict[Key, float]:
    found: dict[Key, float] = defaultdict(float)
    for label, chunks in held.chunks.items():
        group, levels, table = cast(tuple[int, tuple[str, ...], str], label)
        for chunk in chunks:
            counts = chunk.frame().to_series().to_numpy().reshape(-1, 2)
            for key in totals.keys() & product((group, POOLED), levels, [table]):
                found[key] += abs(counts[:, 0] / totals[key][0] - counts[:, 1] / totals[key][1]).sum()
    return found


def _by_area(level: str, areas: pl.Series, tables: Mapping[str, Mapping[str, Floats]]) -> pl.DataFrame:
    def lines(table: str, figures: Mapping[str, Floats]) -> pl.DataFrame:
        labels = {name: pl.repeat(text, len(areas), eager=True) for name, text in (("level", level), ("table", table))}
        return pl.DataFrame({**labels, "area": areas, **figures})

    return pl.concat([lines(*own) for own in tables.items()], rechunk=True)
