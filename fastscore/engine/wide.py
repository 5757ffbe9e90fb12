"""Scoring a batch of aligned wide rows in their columns."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fastscore.allocation import empty
from fastscore.buffers import frame_addresses
from fastscore.engine.categories import every_category
from fastscore.engine.error_measures import measure_cells
from fastscore.engine.faults import check_totals
from fastscore.engine.plan import Plan
from fastscore.engine.rows import Scored, deliver
from fastscore.engine.sink import Sink
from fastscore.engine.tallies import as_tally, number_in_groups
from fastscore.frames import pick, take
from fastscore.kernels import dense, tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import Rows, Rules
from fastscore.numbering import number_rows

LEAST_SPAN_ROWS = 20_000


def score_addresses(truth: Ints, release: Ints, times: Ids, rules: Rules, sums: dense.ColumnSums, room: Rows) -> Rows:
    """Run the vector kernel on as many rows as `times` has, into the start of `room`."""
    dense.score_columns(truth, release, times, rules, dense.Scratch.for_columns(len(truth)), room, sums)
    rows = Rows._make(column[: len(times)] for column in room)
    check_totals(rows, sums.oddities[dense.INVALID])
    return rows


def score_aligned(truth: pl.DataFrame, release: pl.DataFrame, sink: Sink) -> None:
    """Score rows that have the same keys in the same order, and pass on their sums by category."""
    plan, height = sink.plan, truth.height
    keys = pick(truth, plan.columns("map", "time")).rechunk()
    times = number_in_groups(keys, plan.columns("time"))
    room, published = Rows.empty(height, empty), np.empty(height) if plan.measures.errors else None
    most_times = max(plan.batch_bytes // 4 // (16 * plan.categories), WIDTH)
    step = height if times.distinct.height <= most_times else most_times  # Or the curves would outgrow the batch.
    for start in range(0, height, step):
        inside = slice(start, start + step)
        ids, periods = times if step == height else number_rows(take(times.distinct, times.ids[inside]))
        sums, rest = dense.ColumnSums.zeros(plan.categories, periods.height), Rows._make(own[start:] for own in room)
        sides = [truth[inside], release[inside]]
        _score_spans(sides, ids, sums, rest, None if published is None else published[inside], sink)
        sink.add("clipped_cells", sums.oddities[[dense.CLIPPED]])
        sink.add("missing_cells", sums.oddities[[dense.MISSING]])
        sink.send("curves", as_tally(periods, _curves_by_time(sums.curves)))
        sink.send("categories", as_tally(every_category(range(plan.categories), range(1)), _confusion(sums.presence)))
    deliver(Scored(keys, Rows._make(column[:height] for column in room), published, times), sink)


def _contiguous_spans(frames: list[pl.DataFrame]) -> Iterable[tuple[int, int]]:
    """Stretches that lie in one chunk on both sides. Small chunks are cheaper to copy together."""
    edges = sorted({0, *(end for frame in frames for end in accumulate(frame.to_series(-1).chunk_lengths()))})
    return pairwise(edges if len(edges) * LEAST_SPAN_ROWS <= edges[-1] else [0, edges[-1]])


def _score_spans(
    sides: list[pl.DataFrame], times: Ids, sums: dense.ColumnSums, room: Rows, published: Floats | None, sink: Sink
) -> None:
    positions = [_positions(frame, codes, sink.plan) for frame, codes in zip(sides, sink.plan.headers, strict=True)]
    for start, end in _contiguous_spans(sides):
        in_truth, in_release = (
            frame_addresses(frame[start:end], own) for frame, own in zip(sides, positions, strict=True)
        )
        with in_truth as truth, in_release as release:
            rest = Rows._make(column[start:] for column in room)
            score_addresses(truth, release, times[start:end], sink.plan.rules, sums, rest)
            if published is not None:
                published[start:end] = measure_cells(0, truth, release, end - start, sink)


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
