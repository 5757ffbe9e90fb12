"""Comparing the paired cells of a partition, value by value."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.labels import LabelBooks
from fastscore.engine.consumers.tallies import as_tally, groups_of, series_by_id
from fastscore.engine.plan import GROUP
from fastscore.kernels import tally
from fastscore.kernels import values as kernels
from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.values import Cells
from fastscore.results.key_types import stored
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.exchange import Exchange
from fastscore.runtime.factorizing import Factorized, factorize, factorize_indices, looked_up, starts_by_id
from fastscore.runtime.frames import column_of, frame_of, gathered, nullable_column, pick, take
from fastscore.runtime.holding import Holding
from fastscore.runtime.quantiles import NUMBER
from fastscore.tabulations.values import nests, tops
from fastscore.tabulations.values.figures import fit_of
from fastscore.tabulations.values.pairing import PairedCells
from fastscore.tabulations.values.parts import NEST, POSITION, PartFinisher, PartOfCells
from fastscore.tabulations.values.reading import SIZE, breakdown_column, margin_column, value_column
from fastscore.tabulations.values.request import ValuesRequest
from fastscore.tabulations.values.sides import OpenedSides, OpenedValue
from fastscore.tabulations.values.state import ValuesState
from fastscore.tabulations.values.writing import TaskWriter, constant, joined_text

ABSOLUTE, RELATIVE, FITS = "absolute", "relative", "fits"  # The numbers whose quantiles are wanted.
LARGEST_FIGURE = 1e300  # A ratio to a tiny truth could otherwise be infinite.


class Destinations(NamedTuple):
    """Where the cells' figures go that other partitions add to."""

    parts: Mapping[str, Exchange]  # By the name of the part.
    tops: Exchange
    nests: Exchange
    numbers: Mapping[tuple[int, str], Holding]  # By the value's position, and by ABSOLUTE, RELATIVE or FITS.


@dataclass(frozen=True)
class Comparison:
    """All that is the same for every partition."""

    request: ValuesRequest
    sides: OpenedSides
    books: LabelBooks
    parts: list[PartOfCells]
    finisher: PartFinisher
    destinations: Destinations
    group_count: int
    stored_keys: (
        Mapping[str, tuple[str, pl.DataType]] | None
    )  # The name and type of each key in `cells`, if it is kept.


class BatchComparer:
    """Compares one batch of cells. The batch has every cell of its levels of the `whole_part`, if one is named."""

    def __init__(
        self, job: Comparison, paired: PairedCells, whole_part: str | None, state: ValuesState, writer: TaskWriter
    ) -> None:
        self._job = job
        self._paired = paired
        self._whole_part = whole_part
        self._state = state
        self._writer = writer
        self._tables = job.sides.tables
        self._groups = groups_of(paired.keys)

    def compare(self) -> None:
        """Compare each value."""
        job, paired = self._job, self._paired
        self._state.shared_cells += int(np.count_nonzero(paired.lines.min(axis=0) >= 0))
        for position, opened in enumerate(job.sides.values):
            listed_truth = paired.numbers(0, value_column(position))
            cells = self._judged(position, opened, listed_truth)
            self._add_up(position, cells)
            self._add_by_part(position, cells)
            if job.stored_keys:
                self._write_cells(opened.value.name, cells, job.stored_keys)
            if length := job.request.design.top:
                self._send_candidates(position, listed_truth, cells.release, length)
            if job.request.design.nest:
                self._send_families(position, cells)

    def _judged(self, position: int, opened: OpenedValue, truth: Floats) -> Cells:
        """Return both sides of a value in each cell, and whether they are close."""
        paired, tolerance = self._paired, opened.tolerance
        release = paired.numbers(1, value_column(position))
        if opened.value.is_zero_without_records:
            truth = np.where((paired.lines[0] < 0) & ~np.isnan(release), 0.0, truth)
        verdicts = np.full(len(truth), kernels.UNJUDGED, np.uint8)
        if tolerance is not None:
            if opened.margin:
                limits = paired.numbers(1, margin_column(position))
            elif tolerance.is_percent:
                limits = abs(truth) * tolerance.amount / 100
            else:
                limits = np.full(len(truth), tolerance.amount)
            kernels.judge(truth, release, limits, verdicts)
        return Cells(truth, release, verdicts, paired.lines)

    def _add_up(self, position: int, cells: Cells) -> None:
        """Add to a value's moments by group, and hold the numbers whose quantiles are wanted."""
        sums = self._state.sums_of(position, self._job.group_count)
        errors = abs(cells.release - cells.truth)
        compared = np.flatnonzero(~np.isnan(errors)).astype(np.int32)
        groups, errors = looked_up(self._groups, compared), gathered(errors, compared)
        points = empty((len(compared), 2))
        points[:, 0], points[:, 1] = gathered(cells.truth, compared), gathered(cells.release, compared)
        tally.tally_points(groups, points, sums.moments)
        self._hold(position, ABSOLUTE, groups, errors)
        has_size = points[:, 0] != 0
        with np.errstate(over="ignore"):
            self._hold(position, RELATIVE, groups[has_size], errors[has_size] / abs(points[has_size, 0]))
        if self._tables.columns("time"):
            self._fit_series(position, compared, points)

    def _fit_series(self, position: int, compared: Ids, points: Floats) -> None:
        """Hold the r² of each series, on the `points` of its `compared` cells."""
        series_of_cell, first_cells = self._series
        series = looked_up(series_of_cell, compared)
        # Most series of a long tail have one point, and so no fit.
        can_vary = np.diff(starts_by_id(series, len(first_cells))) > 1
        numbers = (can_vary.cumsum() - 1).astype(np.int32)
        is_kept = can_vary[series]
        tallies = series_by_id(looked_up(numbers, series[is_kept]), points[is_kept], int(can_vary.sum()))
        r2 = fit_of(tallies, "r2")
        is_defined = ~np.isnan(r2)
        self._hold(position, FITS, self._groups[first_cells[can_vary]][is_defined], r2[is_defined])

    @cached_property
    def _series(self) -> tuple[Ids, Ids]:
        """Each cell's series, and each series' first cell."""
        return factorize_indices(pick(self._paired.keys, [GROUP, *self._tables.columns("map", "category")]))

    def _hold(self, position: int, kind: str, groups: Ids, numbers: Floats) -> None:
        columns = [column_of(NUMBER, numbers.clip(-LARGEST_FIGURE, LARGEST_FIGURE))]
        if self._job.group_count > 1:
            columns.append(column_of(GROUP, groups))
        self._job.destinations.numbers[position, kind].add(frame_of(columns), label=None)

    @cached_property
    def _levels(self) -> dict[str, Factorized]:
        """Each cell's level in each part but that of sizes, which differs from value to value."""
        job, keys = self._job, self._paired.keys
        columns = [
            *keys,
            *(self._paired.text(breakdown_column(position)) for position in range(len(job.sides.breakdowns))),
        ]
        if job.request.design.nest:
            columns.append(keys.get_column(self._tables.columns("map")[0]).str.len_chars().alias(NEST))
        frame = frame_of(columns)
        return {part.name: factorize(pick(frame, [GROUP, *part.columns])) for part in job.parts if part.name != SIZE}

    def _size_levels(self, cells: Cells) -> Factorized:
        """Return each cell's class of size. One that has no size gets the class after the last."""
        edges = np.array(self._job.request.size_classes)
        has_records = self._job.sides.has_records
        sizes = np.nan_to_num(self._paired.numbers(0, SIZE)) if has_records else cells.truth
        classes = empty(len(sizes), np.int32)
        kernels.classify_sizes(sizes, edges, classes)
        return factorize(frame_of([self._paired.keys.get_column(GROUP), column_of(SIZE, classes)]))

    def _add_by_part(self, position: int, cells: Cells) -> None:
        """Add up a value's errors by each level of each part, and by group."""
        job = self._job
        for part in job.parts:
            ids, levels = self._size_levels(cells) if part.name == SIZE else self._levels[part.name]
            sums = zeros((levels.height, kernels.FIELDS))
            kernels.add_errors(ids, cells, sums)
            if part.name == SIZE:  # It has the fewest levels, and every cell is in one of them.
                kernels.merge_errors(groups_of(levels), sums, self._state.sums_of(position, job.group_count).errors)
            if part.name == self._whole_part:
                job.finisher.finish(part, position, levels, sums, self._state, self._writer)
            else:
                job.destinations.parts[part.name].add(as_tally(_of_value(position, levels), sums))

    @cached_property
    def _labels(self) -> pl.DataFrame:
        return self._job.books.with_labels(self._paired.keys)

    def _write_cells(self, name: str, cells: Cells, stored_keys: Mapping[str, tuple[str, pl.DataType]]) -> None:
        has_truth, has_release = ~np.isnan(cells.truth), ~np.isnan(cells.release)
        statuses = pl.Series([None, "withheld", "spurious", "compared"])
        status_of_cell = np.where(has_release, 2, 0) + np.where(has_truth, 1, 0)
        is_within = pl.Series("within", cells.verdicts == kernels.CLOSE)
        keys = [stored(self._labels[column], dtype).alias(name) for column, (name, dtype) in stored_keys.items()]
        lines = frame_of(
            [
                *keys,
                constant("value", name, len(has_truth)),
                nullable_column(cells.truth).alias("truth"),
                nullable_column(cells.release).alias("release"),
                nullable_column(cells.release - cells.truth).alias("error"),
                is_within.set(pl.Series(cells.verdicts == kernels.UNJUDGED), None),
                statuses.gather(status_of_cell).alias("status"),
            ]
        )
        groups = self._groups
        if not status_of_cell.all():
            listed = np.flatnonzero(status_of_cell)
            lines, groups = take(lines, listed), groups[listed]
        self._writer.add("cells", lines, groups)

    def _send_candidates(self, position: int, truth: Floats, release: Floats, length: int) -> None:
        segment, category = self._tables.columns("map", "time"), self._tables.columns("category")
        cells = self._paired.keys.hstack(
            [nullable_column(truth).alias("truth"), nullable_column(release).alias("release")]
        )
        kept = tops.candidates(cells, segment, length)
        text = joined_text(self._job.books.with_labels(pick(kept, category))).alias("text")
        self._job.destinations.tops.add(_of_value(position, kept.drop(category).hstack([text])))

    def _send_families(self, position: int, cells: Cells) -> None:
        is_listed = (self._paired.lines[1] >= 0) | ~np.isnan(cells.truth)
        lines = self._paired.keys.hstack([nullable_column(cells.release).alias("release")]).filter(is_listed)
        families = nests.family_lines(lines, self._tables.columns("map")[0], self._job.request.design.nest)
        self._job.destinations.nests.add(_of_value(position, families))


def _of_value(position: int, lines: pl.DataFrame) -> pl.DataFrame:
    return frame_of([column_of(POSITION, np.full(lines.height, position, np.int32)), *lines])
