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
from fastscore.kernels.jit import Floats, Ids, Ints, read_only
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.factorizing import Factorized, factorize, looked_up, sort_by_id
from fastscore.runtime.frames import gathered, list_column, list_parts, pick, take

CANDIDATES = "candidates"  # A column of lists: both counts of each cell that may reach the threshold.


class Scored(NamedTuple):
    """Some whole rows, with their scores."""

    keys: pl.DataFrame  # GROUP, unless there is only one, and the map and time keys.
    rows: Rows
    error_sums: Floats | None  # [row, errors.ROW_FIELDS], if the error measures are wanted.
    times: Factorized | None = None  # The keys by group and time, if they have been numbered.


class _ReducedRows(NamedTuple):
    """All that the scores of some rows need of their cells. A candidate is a cell that may reach the threshold."""

    sums: Floats  # [row, sparse.ROW_FIELDS], followed by the row's error sums if those are wanted.
    starts: Ints  # Where each row's candidates begin, and the last one's end.
    candidates: Floats  # [candidate, side]


def deliver(scored: Scored, sink: Sink) -> None:
    """Write scored rows, and add them up by map segment, by time and by group."""
    _add_up_by_map(scored, sink)
    times = scored.times or factorize_in_groups(scored.keys, sink.plan.columns("time"))
    time_sums = _tally(scored, times, is_series=False)
    sink.note_types(times.distinct)
    sink.send("times", as_tally(times.distinct, time_sums))
    group_of_time = groups_of(times.distinct)
    sink.add(SEGMENTS, add_by_id(group_of_time, time_sums, sink.plan.groups.height))
    _add_up_by_group(scored, times.ids, group_of_time, sink)
    sink.write("rows", scored.keys, lambda: {name: pl.Series(values) for name, values in scored.rows._asdict().items()})


def _tally(scored: Scored, segments: Factorized, *, is_series: bool) -> Floats:
    """Return the tally of each segment's rows, followed by their error sums if there are any."""
    sums = zeros((segments.distinct.height, tally.SEGMENT_FIELDS))
    tally.tally_rows(segments.ids, scored.rows, is_series, sums)
    if scored.error_sums is None:
        return sums
    return np.hstack([sums, add_by_id(segments.ids, scored.error_sums, len(sums))])


def _add_up_by_map(scored: Scored, sink: Sink) -> None:
    maps = factorize_in_groups(scored.keys, sink.plan.columns("map"))
    sums = _tally(scored, maps, is_series=True)
    sink.note_types(maps.distinct)
    if sink.plan.columns("time"):
        sink.send("maps", as_tally(maps.distinct, sums))
    else:  # Each row is a whole segment.
        write_whole_maps(TimeAxis(1), maps.distinct, sums, sink)


def _add_up_by_group(scored: Scored, time_of_row: Ids, group_of_time: Ids, sink: Sink) -> None:
    """Work out what needs each row's group. That is looked up only where it is needed, which is seldom."""
    plan, rows = sink.plan, scored.rows
    is_empty = (rows.truth_total == 0) & (rows.release_total == 0)
    sink.add("empty_rows", np.bincount(group_of_time[time_of_row[is_empty]], minlength=plan.groups.height))
    if plan.groups.width:
        sink.add(SEEN, np.bincount(group_of_time[time_of_row], rows.seen, plan.groups.height))
    else:
        sink.add(SEEN, rows.seen.sum(keepdims=True))
    if plan.measures.trend_window:
        groups = pl.Series(GROUP, group_of_time[time_of_row])
        keys = pl.DataFrame([groups, *pick(scored.keys, plan.columns("map", "time"))])
        sink.send("map_points", as_tally(keys, np.column_stack([rows.truth_total, rows.release_total])))
    if scored.error_sums is not None:
        measure_totals(group_of_time[time_of_row], rows, scored.error_sums[:, errors.PUBLISHED], sink)


def score_rows(cells: Cells, sink: Sink) -> None:
    """Score a batch that has all the cells of its rows."""
    _score(cells.rows, _reduce(cells, sink), sink)


def send_row_parts(cells: Cells, sink: Sink) -> None:
    """Send on the little that a row's score needs, from a batch that has only some of each row's cells."""
    sums, starts, candidates = _reduce(cells, sink)
    parts = as_tally(cells.rows, sums).hstack([list_column(CANDIDATES, 2 * starts, candidates.ravel())])
    listed_rows = np.flatnonzero(sums[:, sparse.IN_TRUTH] + sums[:, sparse.IN_RELEASE])
    sink.send("row_parts", take(parts, listed_rows))


def score_row_parts(parts: pl.DataFrame, sink: Sink) -> None:
    """Score a partition of what `send_row_parts` has sent, which has all the parts of its rows."""
    row_of_part, keys = factorize(pick(parts, parts.columns[:-2]))
    first_parts, order = sort_by_id(row_of_part, keys.height)
    part_starts, counts = list_parts(take(pick(parts, [CANDIDATES]), order).to_series())
    sums = add_by_id(row_of_part, parts.get_column(SUMS).to_numpy(), keys.height)
    _score(keys, _ReducedRows(sums, part_starts[first_parts] // 2, counts.reshape(-1, 2)), sink)


def _reduce(cells: Cells, sink: Sink) -> _ReducedRows:
    counts = cells.counts
    sums = zeros((cells.rows.height, sparse.ROW_FIELDS))
    sparse.sum_rows(counts, sums)
    room = empty(len(counts.row), np.int32)
    candidate_count = sparse.find_candidates(counts, sums, sink.plan.metric.threshold, room)
    chosen = room[:candidate_count]
    starts, order = sort_by_id(looked_up(counts.row, chosen), len(sums))
    chosen = looked_up(chosen, order)
    _note_odd_counts(cells, sums, sink)
    if sink.plan.measures.errors:
        sums = np.hstack([sums, row_errors_of_cells(cells, sink.plan)])
    candidates = np.column_stack([gathered(counts.truth, chosen), gathered(counts.release, chosen)])
    return _ReducedRows(sums, starts, candidates)


def _note_odd_counts(cells: Cells, row_sums: Floats, sink: Sink) -> None:
    """Note the blank counts and the extreme ones, and refuse one that is too far below 0."""
    counts = cells.counts
    sink.add("missing_cells", cells.blanks)
    if row_sums[:, sparse.CLIPPED].any():
        lowest = counts.release.min()
        if lowest <= -MAX_TOTAL:
            raise BadCounts
        sink.note_extreme(1, lowest)
    sink.note_highest(0, row_sums[:, sparse.TRUTH], lambda row: counts.truth[counts.row == row])
    sink.note_highest(1, row_sums[:, sparse.RELEASE], lambda row: counts.release[counts.row == row])


def _score(keys: pl.DataFrame, reduced: _ReducedRows, sink: Sink) -> None:
    if not keys.height:
        return
    sums, starts, candidates = reduced
    room = Rows.empty(keys.height, empty)
    scratch = empty((2, np.diff(starts).max()))
    sparse.score_candidates(sums, starts, read_only(candidates), sink.plan.rules, scratch, room)
    rows = Rows._make(column[: keys.height] for column in room)
    check_totals(rows, lowest=0)
    _count_coverage(keys, sums, sink)
    error_sums = sums[:, sparse.ROW_FIELDS :].copy() if sink.plan.measures.errors else None
    deliver(Scored(keys, rows, error_sums), sink)


def _count_coverage(keys: pl.DataFrame, row_sums: Floats, sink: Sink) -> None:
    groups, group_count = groups_of(keys), sink.plan.groups.height
    is_truth_only = row_sums[:, sparse.IN_RELEASE] == 0
    is_release_only = row_sums[:, sparse.IN_TRUTH] == 0
    sink.add("truth_only_rows", np.bincount(groups, is_truth_only, group_count))
    sink.add("release_only_rows", np.bincount(groups, is_release_only, group_count))
    sink.add("clipped_cells", np.bincount(groups, row_sums[:, sparse.CLIPPED], group_count))
    sink.note_lone_rows(keys, is_truth_only=is_truth_only, is_release_only=is_release_only)
