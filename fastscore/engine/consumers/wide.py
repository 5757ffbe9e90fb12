"""Scoring aligned rows in their columns, with the vector kernel."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.consumers.categories import every_category, send_totals
from fastscore.engine.consumers.error_measures import measure_cells, row_errors_in_columns
from fastscore.engine.consumers.rows import Scored, deliver
from fastscore.engine.consumers.tallies import as_tally, factorize_in_groups
from fastscore.engine.faults import check_totals
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Sink
from fastscore.kernels import dense, errors, tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import Rows, Rules
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import frame_addresses, from_row
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick, sliced, take

LEAST_SPAN_ROWS = 20_000


class Span(NamedTuple):
    """Some rows, and on each side the address of each category's column from the first of them."""

    start: int
    end: int
    truth: Ints
    release: Ints


def score_addresses(truth: Ints, release: Ints, times: Ids, rules: Rules, sums: dense.ColumnSums, room: Rows) -> Rows:
    """Run the vector kernel on as many rows as `times` has, into the start of `room`."""
    dense.score_columns(truth, release, times, rules, dense.Scratch.for_columns(len(truth)), room, sums)
    rows = Rows._make(column[: len(times)] for column in room)
    check_totals(rows, sums.lowest.min(), sums.oddities[dense.INVALID])
    return rows


def score_aligned(truth: pl.DataFrame, release: pl.DataFrame, sink: Sink) -> None:
    """Score rows that have the same keys in the same order."""
    keys = pick(truth, sink.plan.columns("map", "time")).rechunk()
    rows = score_in_columns(keys, _spans([truth, release], sink.plan), sink)
    sink.note_highest(0, rows.truth_total, lambda row: truth.row(row)[keys.width :])
    sink.note_highest(1, rows.release_total, lambda row: release.row(row)[keys.width :])


def score_in_columns(keys: pl.DataFrame, spans: Iterable[Span], sink: Sink) -> Rows:
    """Score whole rows, and pass on their sums by category."""
    plan, height = sink.plan, keys.height
    times, room = factorize_in_groups(keys, plan.columns("time")), Rows.empty(height, empty)
    error_sums = empty((height, errors.ROW_FIELDS)) if plan.measures.errors else None
    most_times = max(plan.batch_bytes // 4 // (16 * plan.categories), WIDTH)
    shared = (
        dense.ColumnSums.zeros(plan.categories, times.distinct.height) if times.distinct.height <= most_times else None
    )
    for first, end, truth, release in spans:
        step = end - first if shared else most_times  # Or the curves would outgrow the batch.
        for start in range(first, end, step):
            ids, rest = times.ids[start : min(start + step, end)], Rows._make(own[start:] for own in room)
            ids, periods = (ids, times.distinct) if shared else factorize(take(times.distinct, ids))
            sums = shared or dense.ColumnSums.zeros(plan.categories, periods.height)
            score_addresses(
                from_row(truth, start - first), from_row(release, start - first), ids, plan.rules, sums, rest
            )
            if not shared:
                _pass_on(sums, periods, sink)
        if error_sums is not None:
            measure_cells(0, truth, release, end - first, sink)
            error_sums[first:end] = row_errors_in_columns(truth, release, end - first, plan)
    if shared:
        _pass_on(shared, times.distinct, sink)
    rows = Rows._make(column[:height] for column in room)
    deliver(Scored(keys, rows, error_sums, times), sink)
    return rows


def _pass_on(sums: dense.ColumnSums, periods: pl.DataFrame, sink: Sink) -> None:
    sink.add("clipped_cells", sums.oddities[[dense.CLIPPED]])
    sink.note_extreme(1, sums.lowest.min())
    sink.add("missing_cells", sums.oddities[[dense.MISSING]])
    send_totals(periods, _curves_by_time(sums.curves), sink)
    sink.send("categories", as_tally(every_category(range(sink.plan.categories), range(1)), _confusion(sums.presence)))


def _spans(sides: list[pl.DataFrame], plan: Plan) -> Iterator[Span]:
    """Stretches that lie in one chunk on both sides. Small chunks are cheaper to copy together."""
    positions = [_positions(frame, codes, plan) for frame, codes in zip(sides, plan.headers, strict=True)]
    edges = sorted({0, *(end for frame in sides for end in accumulate(frame.to_series(-1).chunk_lengths()))})
    for start, end in pairwise(edges if len(edges) * LEAST_SPAN_ROWS <= edges[-1] else [0, edges[-1]]):
        with (
            frame_addresses(sliced(sides[0], start, end - start), positions[0]) as truth,
            frame_addresses(sliced(sides[1], start, end - start), positions[1]) as release,
        ):
            yield Span(start, end, truth, release)


def _positions(frame: pl.DataFrame, codes: Ids, plan: Plan) -> Ints:
    """Where each category's column is in a frame, or -1."""
    positions = np.full(plan.categories, -1)
    positions[codes] = np.arange(frame.width - len(codes), frame.width)
    return positions


def _curves_by_time(curves: Floats) -> Floats:
    """A line for each time, of each category's two totals, with the kernel's overrun wrapped round."""
    times = curves.shape[2] - WIDTH
    for start in range(times, curves.shape[2], times):
        overrun = curves[:, :, start : start + times]
        curves[:, :, : overrun.shape[2]] += overrun
    return np.ascontiguousarray(curves[:, :, :times].reshape(-1, times).T)


def _confusion(presence: Ints) -> Floats:
    """Category tallies with no points yet."""
    sums, both = np.zeros((len(presence), tally.CATEGORY_FIELDS)), presence[:, dense.IN_BOTH]
    sums[:, tally.TP] = both
    sums[:, tally.FP] = presence[:, dense.IN_RELEASE] - both
    sums[:, tally.FN] = presence[:, dense.IN_TRUTH] - both
    return sums
