"""The sums by category, as a consumer of cells, and the tables that they become.

Cells add up to *points*, each one category at one time in one group. Those are the lines of `by_category_time`, and
make up each category's series.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.measures import CONFUSION, TOTALS
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.tallies import as_tally, factorize_in_groups, groups_of, merged, series_of
from fastscore.engine.finishing.series import add_to_trend, fit, fit_figures, tally_figures, write_windows
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import CATEGORY, GROUP, WINDOW
from fastscore.engine.progress import EXAMPLES, Progress
from fastscore.engine.sink import Sink
from fastscore.kernels import series, sparse, tally
from fastscore.kernels.jit import Bytes, Flags, Floats, Ids
from fastscore.runtime.allocation import copied, empty, zeros
from fastscore.runtime.factorizing import Factorized, factorize, looked_up
from fastscore.runtime.frames import column_of, figure_columns, frame_of, gathered, pick, take

TOTAL_FIELDS = 2  # A point's sums begin with its true total and its released one.


class Extent(NamedTuple):
    """What a category's figures depend on, beside its own cells."""

    axis: TimeAxis
    rows: Floats  # How many each group has.


def note_categories(labels: pl.DataFrame, sides: Bytes, sink: Sink) -> None:
    """Count some categories, and those among them that only one side has. `sides` is as in `Codebook`."""
    counted = Progress(category_count=labels.height)
    for side in range(2):
        is_lone = sides == 1 << side
        if lone_count := np.count_nonzero(is_lone):
            counted.lone_category_counts[side] = int(lone_count)
            examples = _first_lone(labels, is_lone, sink.merged_so_far.lone_categories.get(side))
            if examples.height:
                counted.lone_categories[side] = examples
    sink.progress.merge(counted)


def _first_lone(labels: pl.DataFrame, is_lone: Flags, known: pl.DataFrame | None) -> pl.DataFrame:
    """Return the first few of some lone categories, in order. Those after all the `known` ones may be left out."""
    is_wanted = pl.lit(column_of("", is_lone))
    if known is not None and known.height == EXAMPLES:  # Comparing is far quicker than ranking.
        is_before = pl.lit(False)
        for last in reversed(known.tail(1).get_columns()):
            part, last_part = pl.col(last.name), pl.lit(last.item(), last.dtype)
            is_before = (part < last_part) | ((part == last_part) & is_before)
        is_wanted &= is_before.fill_null(True)
    wanted = labels.lazy().filter(is_wanted).collect(engine="in-memory")
    return wanted.bottom_k(EXAMPLES, by=labels.columns).sort(labels.columns) if wanted.height else wanted


def _points(cells: Cells, sink: Sink) -> tuple[pl.DataFrame, Floats]:
    """Return the keys and the sums of the points that are not 0 on both sides."""
    counts = cells.counts
    category_count = cells.categories.height
    periods = factorize_in_groups(cells.rows, sink.plan.columns("time"))
    possible_points = periods.distinct.height * category_count
    if possible_points <= len(counts.row):  # They are few enough to need no numbering.
        sums = zeros((possible_points, sparse.POINT_FIELDS))
        sparse.sum_points(counts, periods.ids * np.int32(category_count), counts.category, sums)
        period, category = np.divmod(np.arange(possible_points, dtype=np.int32), category_count)
    else:
        period_of_cell = looked_up(periods.ids, counts.row)
        point_of_cell, points = factorize(pl.DataFrame({CATEGORY: counts.category, "period": period_of_cell}))
        sums = zeros((points.height, sparse.POINT_FIELDS))
        sparse.sum_points(counts, np.zeros(cells.rows.height, np.int32), point_of_cell, sums)
        period, category = points["period"].to_numpy(), points[CATEGORY].to_numpy()
    filled = np.flatnonzero(sums[:, sparse.TRUTH] + sums[:, sparse.RELEASE])
    if len(filled) < len(sums):
        period, category, sums = (gathered(values, filled) for values in (period, category, sums))
    return _point_keys(take(periods.distinct, period), category), sums


def _point_keys(periods: pl.DataFrame, categories: Ids) -> pl.DataFrame:
    """Put CATEGORY between GROUP and the time keys."""
    return periods.insert_column(1, column_of(CATEGORY, categories))


def send_points(cells: Cells, sink: Sink) -> None:
    """Send on the points of a batch that has only some of each category's cells."""
    keys, points = _points(cells, sink)
    sink.send("points", as_tally(keys, points))


def _sum_whole_categories(extent: Extent, cells: Cells, periods: Factorized) -> series.WholeCategories:
    cell_count, line_count = len(cells.counts.row), len(cells.groups) * cells.categories.height
    room = series.Points(empty(cell_count, np.int32), empty(cell_count, np.int32), empty(cell_count), empty(cell_count))
    sums = series.WholeCategories(
        room, empty((2, line_count)), empty((4, line_count), np.int64), empty((3, line_count))
    )
    times = series.Periods(periods.ids, np.full(periods.distinct.height, -1, np.int32), extent.axis.length)
    group_rows = extent.rows[cells.groups.start : cells.groups.stop]
    count = series.sum_categories(cells.counts, cells.group_starts, group_rows, times, np.empty(tally.MOMENTS), sums)
    return sums._replace(points=series.Points._make(column[:count] for column in room))


def write_whole_categories(extent: Extent, cells: Cells, sink: Sink) -> None:
    """Write every table about some categories, from a batch that has all their cells."""
    windows: list[pl.DataFrame] = []

    def keep_windows(exchange: str, frame: pl.DataFrame) -> None:
        if exchange == "category_windows":  # Their codes mean nothing outside this batch.
            windows.append(frame)
        else:
            sink.send(exchange, frame)

    batch_sink = sink.with_categories(cells.categories, keep_windows)
    periods = factorize_in_groups(cells.rows, sink.plan.columns("time"))
    points, totals, confusion, fits = _sum_whole_categories(extent, cells, periods)
    point_keys = _point_keys(take(periods.distinct, points.period), points.category)
    _write_points(extent.axis, point_keys, points.truth, points.release, batch_sink)
    lines = every_category(range(cells.categories.height), cells.groups)
    sums = figure_columns(dict(zip([*TOTALS, *CONFUSION], [*totals, *confusion], strict=True)))
    _write_categories(extent.axis, lines, sums, fits, batch_sink)
    if windows:
        write_category_windows(extent.axis, pl.concat(windows), batch_sink)
    if cells.groups.start == 0:  # The batches of later groups have the same categories.
        note_categories(cells.categories, cells.major_sides, sink)


def every_category(categories: range, groups: range) -> pl.DataFrame:
    """Return the keys of a line for each category in each group, even in one that never counts it."""
    group_of_line, category_of_line = empty((2, len(groups), len(categories)), np.int32)
    group_of_line[:] = np.arange(groups.start, groups.stop, dtype=np.int32)[:, None]
    category_of_line[:] = np.arange(categories.start, categories.stop, dtype=np.int32)
    return frame_of([column_of(GROUP, group_of_line.ravel()), column_of(CATEGORY, category_of_line.ravel())])


def seed_categories(categories: range, sink: Sink) -> None:
    """Send an empty tally for each of some categories in each group."""
    keys = every_category(categories, range(sink.plan.groups.height))
    sink.send("categories", as_tally(keys, np.zeros((keys.height, tally.CATEGORY_FIELDS))))


def send_totals(times: pl.DataFrame, totals: Floats, sink: Sink) -> None:
    """Send the `totals` [time, category, side] of rows that were scored in columns, as points without confusion."""
    totals = totals.reshape(-1, TOTAL_FIELDS)
    filled = np.flatnonzero(totals[:, 0] + totals[:, 1])
    period, category = np.divmod(filled, sink.plan.categories)
    points = zeros((len(filled), sparse.POINT_FIELDS))
    points[:, :TOTAL_FIELDS] = gathered(totals, filled)
    sink.send("points", as_tally(_point_keys(take(times, period), category.astype(np.int32)), points))


def write_points(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write a partition of points to `by_category_time`, and send on their tallies by category."""
    keys, points = merged(frame, has_moments=False)
    _write_points(axis, keys, copied(points[:, sparse.TRUTH]), copied(points[:, sparse.RELEASE]), sink)
    category_keys, sums = series_of(pick(keys, [GROUP, CATEGORY]), points)
    sink.send("categories", as_tally(category_keys, sums))


def _write_points(axis: TimeAxis, keys: pl.DataFrame, truth: Floats, release: Floats, sink: Sink) -> None:
    if sink.plan.columns("time"):
        sink.write("by_category_time", keys, lambda: figure_columns({"truth_total": truth, "release_total": release}))
    if axis.window:
        window_of_point = pick(keys, [GROUP, CATEGORY]).hstack([axis.window_of(keys)])
        window_keys, sums = series_of(window_of_point, np.column_stack([truth, release]))
        sink.send("category_windows", as_tally(window_keys, sums))


def write_categories(extent: Extent, frame: pl.DataFrame, sink: Sink) -> None:
    """Write a partition of the categories' tallies to `by_category`."""
    keys, sums = merged(frame, has_moments=True)
    figures = tally_figures(sums, TOTALS | CONFUSION, cells=extent.rows[groups_of(keys)])
    _write_categories(extent.axis, keys, figures, fit(sums, extent.axis.length), sink)


def _write_categories(axis: TimeAxis, keys: pl.DataFrame, sums: dict[str, pl.Series], fits: Floats, sink: Sink) -> None:
    sink.note_totals("category", keys, sums["truth_total"].to_numpy())
    sink.write("by_category", keys, lambda: sums | fit_figures(fits))
    if axis.window:  # An empty first window gives its series even to a category that has no points.
        first_windows = keys.hstack([column_of(WINDOW, np.zeros(keys.height, np.int32))])
        no_points = np.zeros((keys.height, tally.MOMENTS + TOTAL_FIELDS))
        sink.send("category_windows", as_tally(first_windows, no_points))
    else:
        add_to_trend("category", groups_of(keys), fits, sink)


def write_category_windows(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write a partition of the windows' tallies to `category_series`."""
    keys, sums = merged(frame, has_moments=True)
    write_windows("category", axis, keys, sums, sink)
