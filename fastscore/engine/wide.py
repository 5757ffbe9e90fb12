"""Scoring a batch of aligned wide rows."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fastscore.allocation import empty
from fastscore.buffers import frame_addresses
from fastscore.engine.align import Aligned
from fastscore.engine.error_measures import ErrorSums, measure_cells, with_totals
from fastscore.engine.faults import check_totals
from fastscore.engine.partial import Coverage, Partial, as_tally, summarise
from fastscore.engine.plan import MISSING, Plan
from fastscore.frames import number_rows, pick
from fastscore.kernels import dense, tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import Rows, Rules
from fastscore.tables.table import CATEGORY, count_column

LEAST_SPAN_ROWS = 20_000


def score_addresses(truth: Ints, release: Ints, times: Ids, rules: Rules, sums: dense.ColumnSums, room: Rows) -> Rows:
    """Run the vector kernel on as many rows as `times` has, into the start of `room`."""
    dense.score_columns(truth, release, times, rules, dense.Scratch.for_columns(len(truth)), room, sums)
    rows = Rows._make(column[: len(times)] for column in room)
    check_totals(rows, sums.oddities[dense.INVALID])
    return rows


def _contiguous_spans(frames: list[pl.DataFrame]) -> Iterable[tuple[int, int]]:
    """Stretches that lie in one chunk on both sides. Small chunks are cheaper to copy together."""
    edges = sorted({0, *(end for frame in frames for end in accumulate(frame.to_series(-1).chunk_lengths()))})
    return pairwise(edges if len(edges) * LEAST_SPAN_ROWS <= edges[-1] else [0, edges[-1]])


def _score_spans(batch: Aligned, times: Ids, plan: Plan, sums: dense.ColumnSums) -> tuple[Rows, ErrorSums | None]:
    room, errors = Rows.empty(len(times), empty), None
    positions = [_positions(frame, codes, plan) for frame, codes in zip(batch, plan.headers, strict=True)]
    for start, end in _contiguous_spans([frame for frame in batch if frame is not None]):
        span = batch.slice(start, end - start)
        with frame_addresses(span.truth, positions[0]) as truth, frame_addresses(span.release, positions[1]) as release:
            rest = Rows._make(column[start:] for column in room)
            rows = score_addresses(truth, release, times[start:end], plan.rules, sums, rest)
            if plan.measures.errors:
                found = with_totals(*measure_cells(truth, release, end - start, plan.measures), rows, plan.measures)
                errors = errors + found if errors else found
    return Rows._make(column[: len(times)] for column in room), errors


def score_wide(batch: Aligned, group: int, plan: Plan) -> Iterator[Partial]:
    """Score a batch, in parts if it has so many times that its categories' curves would outgrow it."""
    frames = [frame for frame in batch if frame is not None]
    height = frames[0].height
    if not height:
        return
    keys = pick(frames[0], plan.columns("map", "time")).rechunk()
    times = number_rows(pick(keys, plan.columns("time")))
    most_times = max(plan.batch_bytes // 4 // (16 * plan.categories), WIDTH)
    if times.distinct.height > most_times:
        for start in range(0, height, most_times):
            yield from score_wide(batch.slice(start, most_times), group, plan)
        return

    sums = dense.ColumnSums.zeros(plan.categories, times.distinct.height)
    rows, errors = _score_spans(batch, times.ids, plan, sums)
    coverage = Coverage(
        truth_only_rows=height * (batch.release is None),
        release_only_rows=height * (batch.truth is None),
        clipped_cells=sums.oddities[dense.CLIPPED],
        missing_cells=sums.oddities[dense.MISSING] + sum(map(summed_blanks, frames)),
    )
    partial = summarise(plan, group, keys, times, rows, coverage, errors)
    partial.tallies["curves"] = as_tally(times.distinct, _curves_by_time(sums.curves), group)
    codes = pl.DataFrame({CATEGORY: np.arange(plan.categories, dtype=np.int32)})
    partial.tallies["categories"] = as_tally(codes, _confusion(sums.presence), group)
    yield partial


def summed_blanks(frame: pl.DataFrame) -> int:
    """The blank cells that were counted before repeated keys were added up."""
    return int(frame.get_column(MISSING).sum()) if MISSING in frame.columns else 0


def _positions(frame: pl.DataFrame | None, codes: list[int], plan: Plan) -> Ints:
    """Where each category's column is in a frame, or -1."""
    positions = np.full(plan.categories, -1)
    if frame is not None:
        positions[codes] = frame.get_column_index(count_column(0)) + np.arange(len(codes))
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
