"""The error measures, as a consumer of cells and of scored rows, and their figures."""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl

from fastscore.core.measures import CONFUSION, ERRORS, TAIL, WITHIN
from fastscore.core.settings import ZERO_TRUTHS, Measures
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.top_cells import TopCells
from fastscore.engine.plan import GROUP, Plan
from fastscore.engine.sink import Progress, Sink
from fastscore.kernels import errors, tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import EDGE, Rows
from fastscore.results.summary import Errors
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.factorizing import sort_by_id

ROWS, SCORE = errors.FIELDS, errors.FIELDS + 1  # What a size class adds up beside its errors.


def _measure(truth: Ints, release: Ints, height: int, plan: Plan, sketches: Ints) -> Floats:
    sums, rule = np.zeros(errors.FIELDS), ZERO_TRUTHS.index(plan.measures.zero_truth)
    errors.measure_errors(truth, release, height, rule, sums, sketches, np.empty(WIDTH))
    return sums


def measure_cells(group: int, truth: Ints, release: Ints, height: int, sink: Sink) -> None:
    """Add up the errors of two tables of column addresses."""
    sink.add(("cell_errors", group), _measure(truth, release, height, sink.plan, sketches := errors.empty_sketches()))
    sink.add(("sketch", group), sketches @ np.ones(errors.SKETCHES, np.int64))
    if most := sink.plan.measures.drop_top:
        top, room = sink.progress.top_cells.get(group, TopCells.of(np.empty(0), most)), empty(height)
        own = top._replace(lines=top.lines[:0])
        for at in range(len(truth)):
            least = max(top.least, own.least)
            if found := errors.collect_large(
                truth[at : at + 1], release[at : at + 1], height, least, np.empty(WIDTH), room
            ):
                own = own.merged(TopCells.of(room[:found], most))
        sink.report(Progress(top_cells={group: own}))


def row_errors_in_columns(truth: Ints, release: Ints, height: int, plan: Plan) -> Floats:
    """The sums [row, ROW_FIELDS] behind the long-tail measures."""
    errors.sum_rows_in_columns(
        truth, release, plan.measures.drop_above, sums := empty((errors.ROW_FIELDS, height + WIDTH))
    )
    return sums[:, :height].T


def row_errors_of_cells(cells: Cells, plan: Plan) -> Floats:
    """The same, from some cells of each row."""
    counts, sums = cells.counts, zeros((cells.rows.height, errors.ROW_FIELDS))
    errors.sum_rows_of_cells(counts.row, counts.truth, counts.release, plan.measures.drop_above, sums)
    return sums


def tail_figures(sums: Floats, categories: int) -> dict[str, pl.Series]:
    """From tallies of segments that end in their rows' error sums."""
    own, released = sums[:, tally.SEGMENT_FIELDS :].T, sums[:, tally.TP] + sums[:, tally.FP]
    both = sums[:, tally.TRUTH_TOTAL] + sums[:, tally.RELEASE_TOTAL]
    fractions = {
        "mae": (own[errors.ROW_ABSOLUTE], sums[:, tally.N] * categories),
        "overlap": (own[errors.SHARED], both - own[errors.SHARED]),
        "spurious_rate": (sums[:, tally.FP], released),
        "drop_rate": (own[errors.DROPPED], own[errors.DROPPABLE]),
        **{f"within_{size}_percent": (own[errors.WITHIN_10 + at], released) for at, size in enumerate(WITHIN)},
    }
    with np.errstate(invalid="ignore"):
        return {name: pl.Series(above / below, nan_to_null=True) for name, (above, below) in fractions.items()}


def measure_paired_cells(cells: Cells, sink: Sink) -> None:
    """A cell that neither table lists has no error, so it counts only in `n`."""
    for group, (start, end) in zip(cells.groups, pairwise(cells.group_starts), strict=True):
        if end > start:
            sides = (array_addresses(side[start:end, None]) for side in (cells.counts.truth, cells.counts.release))
            measure_cells(group, next(sides), next(sides), end - start, sink)


def least_of_each_class(measures: Measures) -> Floats:
    """Where the classes of size begin. A fractional total within rounding of an edge is on it."""
    edges = np.array(measures.size_classes)
    return np.asarray(edges - np.minimum(edges * EDGE, 0.5))


def classes_of_size(totals: Floats, measures: Measures) -> Ints:
    """The class of each true total."""
    return np.asarray(np.searchsorted(least_of_each_class(measures), totals, side="right") - 1)


def measure_totals(groups: Ids, rows: Rows, published: Floats, sink: Sink) -> None:
    """Add up the errors of some rows' totals, by group and class of size."""
    plan, edges, unused = sink.plan, np.array(sink.plan.measures.size_classes), errors.empty_sketches()
    classes = classes_of_size(rows.truth_total, plan.measures)
    by_size = np.zeros((plan.groups.height * len(edges), errors.FIELDS + 2))
    starts, order = sort_by_id((groups * len(edges) + classes).astype(np.int32), len(by_size))
    for line in np.flatnonzero(np.diff(starts)):
        inside = order[starts[line] : starts[line + 1]].astype(np.intp)
        truth, release = rows.truth_total[inside, None], published[inside, None]
        sums = _measure(array_addresses(truth), array_addresses(release), len(inside), plan, unused)
        by_size[line] = *sums, len(inside), rows.score[inside].sum()
    sink.add("by_size", by_size.reshape(plan.groups.height, len(edges), -1))


def ratio(above: float, below: float) -> float | None:
    """None with nothing under it."""
    return float(above / below) if below else None


def _means(sums: Floats, count: int, plan: Plan) -> dict[str, float | None]:
    in_percents = sums[errors.NONZERO] if plan.measures.zero_truth == "skip" else count
    counts = [count] * errors.ABSOLUTE_PERCENT + [in_percents] * (errors.NONZERO - errors.ABSOLUTE_PERCENT)
    means = {name: ratio(total, of) for name, total, of in zip(list(ERRORS)[1:], sums, counts, strict=False)}
    return {"n": count} | means | {"rmse": math.sqrt(sums[errors.SQUARED] / count) if count else None}


def error_figures(progress: Progress, groups: Iterable[int], segment: Mapping[str, float | None], plan: Plan) -> Errors:
    """A summary's `errors`, over some groups."""
    groups = list(groups)
    cells, sketch = (np.sum([progress.sums[name, own] for own in groups], axis=0) for name in ("cell_errors", "sketch"))
    totals = progress.sums["by_size"][groups].sum(axis=(0, 1))
    tops = [progress.top_cells[own] for own in groups if own in progress.top_cells]
    found = {
        "cells": _means(cells, int(sum(segment[name] or 0 for name in CONFUSION)), plan),
        "totals": _means(totals, int(totals[ROWS]), plan),
        **{name: segment[name] for name in TAIL},
        "median_relative_error": errors.sketch_median(sketch),
        "top_drop_rate": reduce(TopCells.merged, tops).drop_rate if tops else None,
    }
    return cast(Errors, found)


def size_figures(progress: Progress, plan: Plan) -> pl.DataFrame:
    """The lines of `by_size`: each group's classes that have rows."""
    edges = [*plan.measures.size_classes, None]
    classes = [
        {GROUP: group, "size_from": edges[at], "size_to": edges[at + 1]}
        | {"rows": int(line[ROWS]), "score": line[SCORE] / line[ROWS]}
        | _means(line, int(line[ROWS]), plan)
        for group, lines in enumerate(progress.sums["by_size"])
        for at, line in enumerate(lines)
        if line[ROWS]
    ]
    return pl.DataFrame(classes, schema_overrides={"size_from": pl.Float64, "size_to": pl.Float64})
