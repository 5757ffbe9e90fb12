"""The row metric, as a consumer of cells, and what becomes of scored rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.groups import sum_by_group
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
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.metric import MAX_TOTAL, Rows
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.factorizing import Factorized, factorize, looked_up, sort_by_id
from fastscore.runtime.frames import (
    column_of,
    figure_columns,
    frame_of,
    gathered,
    list_column,
    list_parts,
    pick,
    take,
)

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
    plan = sink.plan
    maps = factorize_in_groups(scored.keys, plan.columns("map"))
    times = scored.times or factorize_in_groups(scored.keys, plan.columns("time"))
    tallies = _tally(scored, maps, times)
    sink.note_types(maps.distinct)
    sink.note_types(times.distinct)
    if plan.columns("time"):
        sink.send("maps", as_tally(maps.distinct, tallies.by_map))
    else:  # Each row is a whole segment.
        write_whole_maps(TimeAxis(1), maps.distinct, tallies.by_map, sink)
    sink.send("times", as_tally(times.distinct, tallies.by_time))
    group_of_time, group_count = groups_of(times.distinct), plan.groups.height
    sink.add(SEGMENTS, add_by_id(group_of_time, tallies.by_time, group_count))
    sink.add("empty_rows", sum_by_group(group_of_time, tallies.empty_rows, group_count))
    sink.add(SEEN, sum_by_group(group_of_time, tallies.seen, group_count))
    if plan.measures.trend_window or scored.error_sums is not None:
        _add_up_by_group(scored, looked_up(group_of_time, times.ids), sink)
    sink.write("rows", scored.keys, lambda: figure_columns(scored.rows._asdict()))


def _tally(scored: Scored, maps: Factorized, times: Factorized) -> tally.RowTallies:
    """Return the tallies of the rows, each followed by their error sums if there are any."""
    map_count, time_count = maps.distinct.height, times.distinct.height
    by_map, by_time = zeros((map_count, tally.SEGMENT_FIELDS)), zeros((time_count, tally.SEGMENT_FIELDS))
    tallies = tally.RowTallies(by_map, by_time, empty_rows=zeros(time_count), seen=zeros(time_count))
    tally.tally_rows(scored.rows, maps.ids, times.ids, tallies)
    if scored.error_sums is None:
        return tallies
    return tallies._replace(
        by_map=np.hstack([by_map, add_by_id(maps.ids, scored.error_sums, map_count)]),
        by_time=np.hstack([by_time, add_by_id(times.ids, scored.error_sums, time_count)]),
    )


def _add_up_by_group(scored: Scored, group_of_row: Ids, sink: Sink) -> None:
    """Work out what needs each row's group, which is seldom anything."""
    plan, rows = sink.plan, scored.rows
    if plan.measures.trend_window:
        keys = frame_of([column_of(GROUP, group_of_row), *pick(scored.keys, plan.columns("map", "time"))])
        sink.send("map_points", as_tally(keys, np.column_stack([rows.truth_total, rows.release_total])))
    if scored.error_sums is not None:
        measure_totals(group_of_row, rows, scored.error_sums[:, errors.PUBLISHED], sink)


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
    sparse.score_candidates(sums, starts, candidates, sink.plan.rules, scratch, room)
    rows = Rows._make(column[: keys.height] for column in room)
    check_totals(rows, lowest=0)
    _count_coverage(keys, sums, sink)
    error_sums = sums[:, sparse.ROW_FIELDS :].copy() if sink.plan.measures.errors else None
    deliver(Scored(keys, rows, error_sums), sink)


def _count_coverage(keys: pl.DataFrame, row_sums: Floats, sink: Sink) -> None:
    groups, group_count = groups_of(keys), sink.plan.groups.height
    is_truth_only = row_sums[:, sparse.IN_RELEASE] == 0
    is_release_only = row_sums[:, sparse.IN_TRUTH] == 0
    sink.add("truth_only_rows", sum_by_group(groups, is_truth_only, group_count))
    sink.add("release_only_rows", sum_by_group(groups, is_release_only, group_count))
    sink.add("clipped_cells", sum_by_group(groups, row_sums[:, sparse.CLIPPED], group_count))
    sink.note_lone_rows(keys, is_truth_only=is_truth_only, is_release_only=is_release_only)
