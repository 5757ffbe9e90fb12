"""The error measures, as a consumer of cells and of scored rows, and their figures."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import polars as pl

from fastscore.core.measures import ERRORS
from fastscore.engine.cells import Cells
from fastscore.engine.plan import GROUP, Plan
from fastscore.engine.sink import Progress, Sink
from fastscore.kernels import errors
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import EDGE, Rows
from fastscore.results.summary import Errors
from fastscore.runtime.allocation import zeros
from fastscore.runtime.buffers import array_addresses
from fastscore.runtime.factorizing import sort_by_id

ROWS, SCORE = errors.FIELDS, errors.FIELDS + 1  # What a size class adds up beside its errors.


def _measure(truth: Ints, release: Ints, height: int, plan: Plan, sketches: Ints) -> tuple[Floats, Floats]:
    published, sums = zeros(height + WIDTH), np.zeros(errors.FIELDS)
    errors.measure_errors(truth, release, plan.measures.drop_above, published, sums, sketches, np.empty(WIDTH))
    return sums, published[:height]


def measure_cells(group: int, truth: Ints, release: Ints, height: int, sink: Sink) -> Floats:
    """Add up the errors of two tables of column addresses. Returns each row's release total, with its negatives."""
    sums, published = _measure(truth, release, height, sink.plan, sketches := errors.empty_sketches())
    sink.add(("cell_errors", group), sums)
    sink.add(("sketch", group), sketches @ np.ones(errors.SKETCHES, np.int64))
    return published


def measure_paired_cells(cells: Cells, sink: Sink) -> None:
    """A cell that neither table lists has no error, so it counts only in `n`."""
    for group, (start, end) in zip(cells.groups, pairwise(cells.group_starts), strict=True):
        if end > start:
            sides = (array_addresses(side[start:end, None]) for side in (cells.counts.truth, cells.counts.release))
            measure_cells(group, next(sides), next(sides), end - start, sink)


def measure_totals(groups: Ids, rows: Rows, published: Floats, sink: Sink) -> None:
    """Add up the errors of some rows' totals, by group and class of size."""
    plan, edges, unused = sink.plan, np.array(sink.plan.measures.size_classes), errors.empty_sketches()
    classes = (edges - np.minimum(edges * EDGE, 0.5)).searchsorted(rows.truth_total, side="right") - 1
    by_size = np.zeros((plan.groups.height * len(edges), errors.FIELDS + 2))
    starts, order = sort_by_id((groups * len(edges) + classes).astype(np.int32), len(by_size))
    for line in np.flatnonzero(np.diff(starts)):
        inside = order[starts[line] : starts[line + 1]].astype(np.intp)
        truth, release = rows.truth_total[inside, None], published[inside, None]
        sums, _ = _measure(array_addresses(truth), array_addresses(release), len(inside), plan, unused)
        by_size[line] = *sums, len(inside), rows.score[inside].sum()
    sink.add("by_size", by_size.reshape(plan.groups.height, len(edges), -1))


def ratio(above: float, below: float) -> float | None:
    """None with nothing under it."""
    return float(above / below) if below else None


def _means(sums: Floats, count: int) -> dict[str, float | None]:
    means = {name: ratio(total, count) for name, total in zip(list(ERRORS)[1:], sums, strict=False)}
    return {"n": count} | means | {"rmse": math.sqrt(sums[errors.SQUARED] / count) if count else None}


def error_figures(progress: Progress, groups: Iterable[int], confusion: dict[str, int]) -> Errors:
    """A summary's `errors`, over some groups."""
    groups = list(groups)
    cells, sketch = (np.sum([progress.sums[name, own] for own in groups], axis=0) for name in ("cell_errors", "sketch"))
    totals = progress.sums["by_size"][groups].sum(axis=(0, 1))
    return {
        "cells": _means(cells, sum(confusion.values())),
        "totals": _means(totals, int(totals[ROWS])),
        "spurious_rate": ratio(confusion["fp"], confusion["tp"] + confusion["fp"]),
        "drop_rate": ratio(cells[errors.DROPPED], cells[errors.DROPPABLE]),
        "median_relative_error": errors.sketch_median(sketch),
    }


def size_figures(progress: Progress, plan: Plan) -> pl.DataFrame:
    """The lines of `by_size`: each group's classes that have rows."""
    edges = [*plan.measures.size_classes, None]
    classes = [
        {GROUP: group, "size_from": edges[at], "size_to": edges[at + 1]}
        | {"rows": int(line[ROWS]), "score": line[SCORE] / line[ROWS]}
        | _means(line, int(line[ROWS]))
        for group, lines in enumerate(progress.sums["by_size"])
        for at, line in enumerate(lines)
        if line[ROWS]
    ]
    return pl.DataFrame(classes, schema_overrides={"size_from": pl.Float64, "size_to": pl.Float64})
