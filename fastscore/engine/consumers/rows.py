"""The row metric, as a consumer of cells, and what becomes of scored rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.error_measures import measure_totals, row_errors_of_cells
from fastscore.engine.consumers.tallies import add_by_id, as_tally, factorize_in_groups, groups_of
from fastscore.engine.faults import BadCounts, check_totals
from fastscore.engine.finishing.segments import write_whole_maps
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import GROUP, SUMS
from fastscore.engine.progress import SEEN, SEGMENTS
from fastscore.engine.sink import Sink
from fastscore.kernels import errors, sparse, tally
from fastscore.kernels.jit import Floats, Ints, read_only
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.factorizing import Factorized, factorize, looked_up, sort_by_id
from fastscore.runtime.frames import gathered, list_column, list_parts, pick, take

CANDIDATES = "candidates"  # A column of lists: both counts of each cell that may reach the threshold.


class Scored(NamedTuple):
    """Some whole rows."""

    keys: pl.DataFrame  # GROUP, unless there is only one, and the map and time keys.
    rows: Rows
    error_sums: Floats | None  # [row, errors.ROW_FIELDS], if the error measures are wanted.
    times: Factorized | None = None  # The keys by group and time, if they have been numbered.


def deliver(scored: Scored, sink: Sink) -> None:
    """Write scored rows, and add them up by map segment, by time and by group."""
    plan, (keys, rows, error_sums, times) = sink.plan, scored
    maps, times = (
        factorize_in_groups(keys, plan.columns("map")),
        times or factorize_in_groups(keys, plan.columns("time")),
    )
    for name, (ids, distinct) in {"maps": maps, "times": times}.items():
        sums = zeros((distinct.height, tally.SEGMENT_FIELDS))
        tally.tally_rows(ids, rows, name == "maps", sums)
        if error_sums is not None:
            sums = np.hstack([sums, add_by_id(ids, error_sums, distinct.height)])
        sink.note_types(distinct)
        if name == "maps" and not plan.columns("time"):  # Each row is a whole segment.
            write_whole_maps(TimeAxis(1), distinct, sums, sink)
        else:
            sink.send(name, as_tally(distinct, sums))
    groups = groups_of(times.distinct)
    sink.add(SEGMENTS, add_by_id(groups, sums, plan.groups.height))
    is_empty = (rows.truth_total == 0) & (rows.release_total == 0)
    sink.add("empty_rows", np.bincount(groups[times.ids[is_empty]], minlength=plan.groups.height))
    if plan.measures.trend_window:
        grouped = pl.DataFrame([pl.Series(GROUP, groups[times.ids]), *pick(keys, plan.columns("map", "time"))])
        sink.send("map_points", as_tally(grouped, np.column_stack([rows.truth_total, rows.release_total])))
    sink.add(
        SEEN,
        np.bincount(groups[times.ids], rows.seen, plan.groups.height)
        if plan.groups.width
        else rows.seen.sum(keepdims=True),
    )
    if error_sums is not None:
        measure_totals(groups[times.ids], rows, error_sums[:, errors.PUBLISHED], sink)
    sink.write("rows", keys, lambda: {name: pl.Series(values) for name, values in rows._asdict().items()})


def score_rows(cells: Cells, sink: Sink) -> None:
    """From all the cells of some rows."""
    _score(cells.rows, *_reduce(cells, sink), sink)


def send_row_parts(cells: Cells, sink: Sink) -> None:
    """From some cells of each row: pass on the little that its score needs of them."""
    sums, starts, counts = _reduce(cells, sink)
    parts = as_tally(cells.rows, sums).hstack([list_column(CANDIDATES, 2 * starts, counts.ravel())])
    sink.send("row_parts", take(parts, np.flatnonzero(sums[:, sparse.IN_TRUTH] + sums[:, sparse.IN_RELEASE])))


def score_row_parts(parts: pl.DataFrame, sink: Sink) -> None:
    """From all the parts of some rows."""
    ids, keys = factorize(pick(parts, parts.columns[:-2]))
    firsts, order = sort_by_id(ids, keys.height)
    starts, counts = list_parts(take(pick(parts, [CANDIDATES]), order).to_series())
    sums = add_by_id(ids, parts.get_column(SUMS).to_numpy(), keys.height)
    _score(keys, sums, starts[firsts] // 2, counts.reshape(-1, 2), sink)


def _reduce(cells: Cells, sink: Sink) -> tuple[Floats, Ints, Floats]:
    """Each row's sums, where its candidates begin, and their counts."""
    counts, sums = cells.counts, zeros((cells.rows.height, sparse.ROW_FIELDS))
    sparse.sum_rows(counts, sums)
    room = empty(len(counts.row), np.int32)
    found = room[: sparse.find_candidates(counts, sums, sink.plan.metric.threshold, room)]
    starts, order = sort_by_id(looked_up(counts.row, found), len(sums))
    found = looked_up(found, order)
    sink.add("missing_cells", cells.blanks)
    if sums[:, sparse.CLIPPED].any():
        if (lowest := counts.release.min()) <= -MAX_TOTAL:
            raise BadCounts
        sink.note_extreme(1, lowest)
    sink.note_highest(0, sums[:, sparse.TRUTH], lambda row: counts.truth[counts.row == row])
    sink.note_highest(1, sums[:, sparse.RELEASE], lambda row: counts.release[counts.row == row])
    if sink.plan.measures.errors:
        sums = np.hstack([sums, row_errors_of_cells(cells, sink.plan)])
    return sums, starts, np.column_stack([gathered(counts.truth, found), gathered(counts.release, found)])


def _score(keys: pl.DataFrame, sums: Floats, starts: Ints, counts: Floats, sink: Sink) -> None:
    if not keys.height:
        return
    plan, room = sink.plan, Rows.empty(keys.height, empty)
    sparse.score_candidates(sums, starts, read_only(counts), plan.rules, empty((2, np.diff(starts).max())), room)
    rows, groups = Rows._make(column[: keys.height] for column in room), groups_of(keys)
    check_totals(rows, lowest=0)
    coverage = {
        "truth_only_rows": sums[:, sparse.IN_RELEASE] == 0,
        "release_only_rows": sums[:, sparse.IN_TRUTH] == 0,
        "clipped_cells": sums[:, sparse.CLIPPED],
    }
    for name, values in coverage.items():
        sink.add(name, np.bincount(groups, values, plan.groups.height))
    sink.note_lone_rows(keys, is_truth_only=coverage["truth_only_rows"], is_release_only=coverage["release_only_rows"])
    deliver(Scored(keys, rows, sums[:, sparse.ROW_FIELDS :].copy() if plan.measures.errors else None), sink)
