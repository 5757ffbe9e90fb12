"""The error measures, as a consumer of cells and of scored rows, and their figures."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl

from fastscore.core.measures import CONFUSION, TAIL
from fastscore.core.settings import Measures
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.cell_errors import CellErrors
from fastscore.engine.consumers.top_cells import TopCells
from fastscore.engine.plan import GROUP, Plan
from fastscore.engine.progress import BY_SIZE, Progress
from fastscore.engine.sink import Sink
from fastscore.kernels import errors, tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import EDGE, Rows
from fastscore.results.summary import Errors
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.factorizing import sort_by_id

# What a class of size adds up, after the fields of its errors.
ROWS = errors.FIELDS
SCORE = errors.FIELDS + 1
SIZE_FIELDS = errors.FIELDS + 2

ZERO_TRUTH_RULES = {"symmetric": errors.SYMMETRIC, "skip": errors.SKIP, "one": errors.ONE}


def _sum_errors(truth: Ints, release: Ints, height: int, plan: Plan, sketches: Ints) -> Floats:
    """Return the sums [errors.FIELDS] of two tables of column addresses, and count their errors into `sketches`."""
    sums = np.zeros(errors.FIELDS)
    rule = ZERO_TRUTH_RULES[plan.measures.zero_truth]
    errors.measure_errors(truth, release, height, rule, sums, sketches, np.empty(WIDTH))
    return sums


def measure_cells(group: int, truth: Ints, release: Ints, height: int, sink: Sink) -> None:
    """Add up the errors of some of a group's cells, which are given as two tables of column addresses."""
    sketches = errors.empty_sketches()
    sums = _sum_errors(truth, release, height, sink.plan, sketches)
    sketch = sketches @ np.ones(errors.SKETCHES, np.int64)  # This is quicker than a sum along so short an axis.
    measured = Progress(cell_errors={group: CellErrors.of(sums, sketch)})
    if most := sink.plan.measures.drop_top:
        measured.top_cells[group] = _top_cells(truth, release, height, most, sink.least_top_count(group))
    sink.progress.merge(measured)


def _top_cells(truth: Ints, release: Ints, height: int, most: int, least: float) -> TopCells:
    """Return the `most` largest of the true counts that reach `least`."""
    top = TopCells.none(most)
    room, lanes = empty(height), np.empty(WIDTH)
    for column in range(len(truth)):
        one_column = slice(column, column + 1)
        count = errors.collect_large(truth[one_column], release[one_column], height, least, lanes, room)
        if count:
            top = top.merged(TopCells.of(room[:count], most))
            least = max(least, top.least)
    return top


def measure_paired_cells(cells: Cells, sink: Sink) -> None:
    """Add up the errors of each group's cells. A cell that neither table lists has none, and counts only in `n`."""
    for group, (start, end) in zip(cells.groups, pairwise(cells.group_starts), strict=True):
        if end > start:
            truth = array_addresses(cells.counts.truth[start:end, None])
            release = array_addresses(cells.counts.release[start:end, None])
            measure_cells(group, truth, release, end - start, sink)


def row_errors_in_columns(truth: Ints, release: Ints, height: int, plan: Plan) -> Floats:
    """Return the sums [row, errors.ROW_FIELDS] behind the long-tail measures, from two tables of column addresses."""
    sums = empty((errors.ROW_FIELDS, height + WIDTH))
    errors.sum_rows_in_columns(truth, release, plan.measures.drop_above, sums)
    return sums[:, :height].T


def row_errors_of_cells(cells: Cells, plan: Plan) -> Floats:
    """Return the sums [row, errors.ROW_FIELDS] behind the long-tail measures, from some cells of each row."""
    counts = cells.counts
    sums = zeros((cells.rows.height, errors.ROW_FIELDS))
    errors.sum_rows_of_cells(counts.row, counts.truth, counts.release, plan.measures.drop_above, sums)
    return sums


def tail_figures(sums: Floats, categories: int) -> dict[str, pl.Series]:
    """Return the error measures of some segments, from tallies that end in their rows' error sums."""
    error_sums = sums[:, tally.SEGMENT_FIELDS :].T
    released_cells = sums[:, tally.TP] + sums[:, tally.FP]
    both_totals = sums[:, tally.TRUTH_TOTAL] + sums[:, tally.RELEASE_TOTAL]
    fractions = {
        "mae": (error_sums[errors.ROW_ABSOLUTE], sums[:, tally.N] * categories),
        "overlap": (error_sums[errors.SHARED], both_totals - error_sums[errors.SHARED]),
        "spurious_rate": (sums[:, tally.FP], released_cells),
        "drop_rate": (error_sums[errors.DROPPED], error_sums[errors.DROPPABLE]),
        "within_10_percent": (error_sums[errors.WITHIN_10], released_cells),
        "within_25_percent": (error_sums[errors.WITHIN_25], released_cells),
        "within_50_percent": (error_sums[errors.WITHIN_50], released_cells),
    }
    with np.errstate(invalid="ignore"):
        return {name: pl.Series(above / below, nan_to_null=True) for name, (above, below) in fractions.items()}


def least_of_each_class(measures: Measures) -> Floats:
    """Return where the classes of size begin. A fractional total within rounding of an edge is on it."""
    edges = np.array(measures.size_classes)
    return np.asarray(edges - np.minimum(edges * EDGE, 0.5))


def classes_of_size(totals: Floats, measures: Measures) -> Ints:
    """Return the class of each true total."""
    return np.asarray(np.searchsorted(least_of_each_class(measures), totals, side="right") - 1)


def measure_totals(groups: Ids, rows: Rows, published: Floats, sink: Sink) -> None:
    """Add up the errors of some rows' totals, by group and class of size."""
    plan = sink.plan
    class_count = len(plan.measures.size_classes)
    by_size = np.zeros((plan.groups.height * class_count, SIZE_FIELDS))
    line_of_row = groups * class_count + classes_of_size(rows.truth_total, plan.measures)
    starts, order = sort_by_id(line_of_row.astype(np.int32), len(by_size))
    unused_sketches = errors.empty_sketches()
    for line in np.flatnonzero(np.diff(starts)):
        members = order[starts[line] : starts[line + 1]].astype(np.intp)
        truth, release = rows.truth_total[members, None], published[members, None]  # They must outlive their addresses.
        by_size[line, : errors.FIELDS] = _sum_errors(
            array_addresses(truth), array_addresses(release), len(members), plan, unused_sketches
        )
        by_size[line, ROWS] = len(members)
        by_size[line, SCORE] = rows.score[members].sum()
    sink.add(BY_SIZE, by_size.reshape(plan.groups.height, class_count, SIZE_FIELDS))


def ratio(above: float, below: float) -> float | None:
    """Divide, or return None if there is nothing to divide by."""
    return float(above / below) if below else None


def _means(sums: Floats, count: int, plan: Plan) -> dict[str, float | None]:
    """Return the error measures of `count` values, from their sums [errors.FIELDS]."""
    with_percent = sums[errors.NONZERO] if plan.measures.zero_truth == "skip" else count
    return {
        "n": count,
        "mae": ratio(sums[errors.ABSOLUTE], count),
        "rmse": math.sqrt(sums[errors.SQUARED] / count) if count else None,
        "mean_error": ratio(sums[errors.SIGNED], count),
        "mape": ratio(sums[errors.ABSOLUTE_PERCENT], with_percent),
        "malpe": ratio(sums[errors.PERCENT], with_percent),
        "over_5_percent": ratio(sums[errors.OVER_5], with_percent),
        "over_10_percent": ratio(sums[errors.OVER_10], with_percent),
    }


def error_figures(progress: Progress, groups: range, segment: Mapping[str, float | None], plan: Plan) -> Errors:
    """Return a summary's `errors` over some groups. `segment` has the other figures of their rows."""
    cell_errors = reduce(CellErrors.merged, (progress.cell_errors[group] for group in groups))
    cell_count = int(sum(segment[name] or 0 for name in CONFUSION))
    totals = progress.sums[BY_SIZE][groups].sum(axis=(0, 1))
    tops = [progress.top_cells[group] for group in groups if group in progress.top_cells]
    figures = {
        "cells": _means(cell_errors.sums, cell_count, plan),
        "totals": _means(totals, int(totals[ROWS]), plan),
        **{name: segment[name] for name in TAIL},
        "median_relative_error": errors.sketch_median(cell_errors.sketch()),
        "top_drop_rate": reduce(TopCells.merged, tops).drop_rate if tops else None,
    }
    return cast(Errors, figures)


def size_figures(progress: Progress, plan: Plan) -> pl.DataFrame:
    """Return the lines of `by_size`: one for each group's every class that has rows."""
    bounds = list(pairwise([*plan.measures.size_classes, None]))
    lines = []
    for group, by_class in enumerate(progress.sums[BY_SIZE]):
        for (size_from, size_to), sums in zip(bounds, by_class, strict=True):
            if rows := int(sums[ROWS]):
                labels = {GROUP: group, "size_from": size_from, "size_to": size_to}
                lines.append({**labels, "rows": rows, "score": sums[SCORE] / rows, **_means(sums, rows, plan)})
    return pl.DataFrame(lines, schema_overrides={"size_from": pl.Float64, "size_to": pl.Float64})
