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
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import pick, sliced, take

LEAST_SPAN_ROWS = 20_000
BYTES_PER_POINT = 16  # The kernel's curves hold both sides' totals for each category at each time.


class Span(NamedTuple):
    """Some rows, and on each side the address of each category's column from the first of them."""

    start: int
    end: int
    truth: Ints
    release: Ints


def score_addresses(truth: Ints, release: Ints, times: Ids, rules: Rules, sums: dense.ColumnSums, room: Rows) -> Rows:
    """Run the vector kernel on as many rows as `times` has, into the start of `room`."""
    dense.score_columns(truth, release, times, rules, dense.BlockScratch.for_columns(len(truth)), room, sums)
    rows = _rows_within(room, slice(len(times)))
    check_totals(rows, sums.lowest.min(), sums.oddities[dense.INVALID])
    return rows


def score_aligned(truth: pl.DataFrame, release: pl.DataFrame, sink: Sink) -> None:
    """Score rows that have the same keys in the same order."""
    keys = pick(truth, sink.plan.columns("map", "time")).rechunk()
    rows = score_in_columns(keys, _spans(truth, release, sink.plan), sink)
    sink.note_highest(0, rows.truth_total, lambda row: truth.row(row)[keys.width :])
    sink.note_highest(1, rows.release_total, lambda row: release.row(row)[keys.width :])


def score_in_columns(keys: pl.DataFrame, spans: Iterable[Span], sink: Sink) -> Rows:
    """Score whole rows, and pass on their sums by category."""
    plan = sink.plan
    times = factorize_in_groups(keys, plan.columns("time"))
    room = Rows.empty(keys.height, empty)
    error_sums = empty((keys.height, errors.ROW_FIELDS)) if plan.measures.errors else None
    # The curves may take a quarter of a batch's room. If that holds every time, all the spans add to the same sums.
    most_times = max(plan.batch_bytes // 4 // (BYTES_PER_POINT * plan.categories), WIDTH)
    shared_sums = None
    if times.distinct.height <= most_times:
        shared_sums = dense.ColumnSums.zeros(plan.categories, times.distinct.height)
    for span in spans:
        start, end, truth, release = span
        if shared_sums is None:
            _score_in_steps(span, times, most_times, room, sink)
        else:
            rest = _rows_within(room, slice(start, None))
            score_addresses(truth, release, times.ids[start:end], plan.rules, shared_sums, rest)
        if error_sums is not None:
            measure_cells(0, truth, release, end - start, sink)
            error_sums[start:end] = row_errors_in_columns(truth, release, end - start, plan)
    if shared_sums is not None:
        _pass_on(shared_sums, times.distinct, sink)
    rows = _rows_within(room, slice(keys.height))
    deliver(Scored(keys, rows, error_sums, times), sink)
    return rows


def _score_in_steps(span: Span, times: Factorized, step: int, room: Rows, sink: Sink) -> None:
    """Score a span `step` rows at a time, each with sums for only its own times."""
    for start in range(span.start, span.end, step):
        time_of_row, periods = factorize(take(times.distinct, times.ids[start : min(start + step, span.end)]))
        sums = dense.ColumnSums.zeros(sink.plan.categories, periods.height)
        truth, release = from_row(span.truth, start - span.start), from_row(span.release, start - span.start)
        score_addresses(truth, release, time_of_row, sink.plan.rules, sums, _rows_within(room, slice(start, None)))
        _pass_on(sums, periods, sink)


def _rows_within(rows: Rows, stretch: slice) -> Rows:
    return Rows._make(column[stretch] for column in rows)


def _pass_on(sums: dense.ColumnSums, periods: pl.DataFrame, sink: Sink) -> None:
    """Give the sink what the kernel has added up by column. Rows in columns are always of the only group."""
    sink.add("clipped_cells", sums.oddities[[dense.CLIPPED]])
    sink.add("missing_cells", sums.oddities[[dense.MISSING]])
    sink.note_extreme(1, sums.lowest.min())
    send_totals(periods, _curves_by_time(sums.curves), sink)
    categories = every_category(range(sink.plan.categories), groups=range(1))
    sink.send("categories", as_tally(categories, _confusion(sums.presence)))


def _spans(truth: pl.DataFrame, release: pl.DataFrame, plan: Plan) -> Iterator[Span]:
    """Yield stretches that lie in one chunk on both sides. Each one's addresses hold until the next is asked for."""
    truth_positions = _positions(truth, plan.headers[0], plan)
    release_positions = _positions(release, plan.headers[1], plan)
    edges = sorted({0, *_chunk_ends(truth), *_chunk_ends(release)})
    if len(edges) * LEAST_SPAN_ROWS > truth.height:  # Small chunks are cheaper to copy together.
        edges = [0, truth.height]
    for start, end in pairwise(edges):
        with (
            frame_addresses(sliced(truth, start, end - start), truth_positions) as truth_columns,
            frame_addresses(sliced(release, start, end - start), release_positions) as release_columns,
        ):
            yield Span(start, end, truth_columns, release_columns)


def _chunk_ends(frame: pl.DataFrame) -> Iterator[int]:
    return accumulate(frame.to_series(-1).chunk_lengths())


def _positions(frame: pl.DataFrame, codes: Ids, plan: Plan) -> Ints:
    """Return where each category's column is in a frame, or -1 if it has none."""
    positions = np.full(plan.categories, -1)
    positions[codes] = np.arange(frame.width - len(codes), frame.width)
    return positions


def _curves_by_time(curves: Floats) -> Floats:
    """Return a line for each time, of each category's two totals, with the kernel's overrun wrapped round."""
    time_count = curves.shape[2] - WIDTH
    for start in range(time_count, curves.shape[2], time_count):
        overrun = curves[:, :, start : start + time_count]
        curves[:, :, : overrun.shape[2]] += overrun
    return np.ascontiguousarray(curves[:, :, :time_count].reshape(-1, time_count).T)


def _confusion(presence: Ints) -> Floats:
    """Return a tally for each category, with its counts of cells and no points yet."""
    in_both = presence[:, dense.IN_BOTH]
    sums = np.zeros((len(presence), tally.CATEGORY_FIELDS))
    sums[:, tally.TP] = in_both
    sums[:, tally.FP] = presence[:, dense.IN_RELEASE] - in_both
    sums[:, tally.FN] = presence[:, dense.IN_TRUTH] - in_both
    return sums
