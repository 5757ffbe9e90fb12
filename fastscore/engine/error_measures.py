"""The error measures of a batch, their merging, and their figures."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fastscore.buffers import array_addresses
from fastscore.kernels import errors
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import EDGE, Rows
from fastscore.measures import ERRORS
from fastscore.settings import Measures

ROWS, SCORE = errors.FIELDS, errors.FIELDS + 1  # What a size class adds up beside its errors.


@dataclass(frozen=True)
class ErrorSums:
    """One group's sums."""

    cells: Floats
    sketch: Ints
    by_size: Floats  # A line for each class, of the errors of row totals.

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(self.cells + other.cells, self.sketch + other.sketch, self.by_size + other.by_size)


def measure_cells(truth: Ints, release: Ints, height: int, measures: Measures) -> tuple[Floats, Ints, Floats]:
    """The sums, the sketch, and each row's published total, from two tables of column addresses."""
    published, sums, sketches = np.zeros(height + WIDTH), np.zeros(errors.FIELDS), errors.empty_sketches()
    errors.measure_errors(truth, release, measures.drop_above, published, sums, sketches, np.empty(WIDTH))
    return sums, sketches @ np.ones(errors.SKETCHES, np.int64), published[:height]


def measure_pairs(truth: Floats, release: Floats, measures: Measures) -> tuple[Floats, Ints, Floats]:
    """`measure_cells` for one column."""
    return measure_cells(array_addresses(truth[:, None]), array_addresses(release[:, None]), len(truth), measures)


def with_totals(cells: Floats, sketch: Ints, published: Floats, rows: Rows, measures: Measures) -> ErrorSums:
    """Add the errors of row totals, by class of size."""
    edges = np.array(measures.size_classes)
    classes = (edges - np.minimum(edges * EDGE, 0.5)).searchsorted(rows.truth_total, side="right") - 1
    by_size = np.zeros((len(edges), errors.FIELDS + 2))
    for size_class in np.flatnonzero(np.bincount(classes)):
        inside = np.flatnonzero(classes == size_class)
        sums, _, _ = measure_pairs(rows.truth_total[inside], published[inside], measures)
        by_size[size_class] = *sums, len(inside), rows.score[inside].sum()
    return ErrorSums(cells, sketch, by_size)


def ratio(above: float, below: float) -> float | None:
    """None with nothing under it."""
    return float(above / below) if below else None


def _means(sums: Floats, count: int) -> dict[str, Any]:
    means = {name: ratio(total, count) for name, total in zip(list(ERRORS)[1:], sums, strict=False)}
    return {"n": count} | means | {"rmse": math.sqrt(sums[errors.SQUARED] / count) if count else None}


def error_figures(sums: ErrorSums, confusion: dict[str, int]) -> dict[str, Any]:
    """A summary's `errors`."""
    totals = sums.by_size.sum(axis=0)
    return {
        "cells": _means(sums.cells, sum(confusion.values())),
        "totals": _means(totals, int(totals[ROWS])),
        "spurious_rate": ratio(confusion["fp"], confusion["tp"] + confusion["fp"]),
        "drop_rate": ratio(sums.cells[errors.DROPPED], sums.cells[errors.DROPPABLE]),
        "median_relative_error": errors.sketch_median(sums.sketch),
    }


def size_figures(sums: ErrorSums, measures: Measures) -> pl.DataFrame:
    """One group's rows of `by_size`: the classes that have rows."""
    edges = [*measures.size_classes, None]
    classes = [
        {"size_from": edges[at], "size_to": edges[at + 1], "rows": int(line[ROWS]), "score": line[SCORE] / line[ROWS]}
        | _means(line, int(line[ROWS]))
        for at, line in enumerate(sums.by_size)
        if line[ROWS]
    ]
    return pl.DataFrame(classes, schema_overrides={"size_from": pl.Float64, "size_to": pl.Float64})
