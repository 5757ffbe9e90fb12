"""Scoring aligned rows in their columns, with the vector kernel."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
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
from fastscore.kernels.columns import FIRST_ROW, ROWS
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lanes import WIDTH
from fastscore.kernels.metric import Rows, Rules
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import Chunks, at_positions, from_row
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import take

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


def score_aligned(keys: pl.DataFrame, truth: pl.DataFrame, release: pl.DataFrame, sink: Sink) -> None:
    """Score rows that have the same map and time `keys` in the same order."""
    plan = sink.plan
    if truth.n_chunks() * LEAST_SPAN_ROWS > truth.height or release.n_chunks() * LEAST_SPAN_ROWS > truth.height:
        truth, release = truth.rechunk(), release.rechunk()  # Small chunks are cheaper to copy together.
    with Chunks(truth) as truth_chunks, Chunks(release) as release_chunks:
        truth_counts = at_positions(truth_chunks, _positions(truth, plan.headers[0], plan))
        release_counts = at_positions(release_chunks, _positions(release, plan.headers[1], plan))
        rows = score_in_columns(keys, _spans(truth_counts, release_counts), sink)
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


def _spans(truth: Ints, release: Ints) -> Iterator[Span]:
    """Yield the stretches that lie in one chunk on both sides, from their tables of chunks."""
    truth_starts, release_starts = (chunks[:, 0, FIRST_ROW].tolist() for chunks in (truth, release))
    rows = truth_starts[-1] + truth.item(-1, 0, ROWS)

    def from_start(chunks: Ints, starts: list[int], row: int) -> Ints:
        chunk = bisect_right(starts, row) - 1
        return chunks[chunk] if starts[chunk] == row else from_row(chunks[chunk], row - starts[chunk])

    for start, end in pairwise(sorted({*truth_starts, *release_starts, rows})):
        yield Span(start, end, from_start(truth, truth_starts, start), from_start(release, release_starts, start))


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
