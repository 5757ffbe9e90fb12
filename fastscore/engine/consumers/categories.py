"""The sums by category, as a consumer of cells, and the tables that they become.

Cells add up to *points*, each one category at one time in one group. Those are the lines of `by_category_time`, and
make up each category's series.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.measures import TABLES, TOTALS
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers.tallies import as_tally, factorize_in_groups, groups_of, merged, series_by_id, series_of
from fastscore.engine.finishing.series import add_to_trend, fit, fit_figures, tally_figures, write_windows
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import CATEGORY, GROUP, WINDOW
from fastscore.engine.sink import EXAMPLES, Progress, Sink
from fastscore.kernels import sparse, tally
from fastscore.kernels.jit import Bytes, Floats
from fastscore.runtime.allocation import zeros
from fastscore.runtime.factorizing import factorize, looked_up
from fastscore.runtime.frames import gathered, pick, take


class Extent(NamedTuple):
    """What a category's figures depend on, beside its own cells."""

    axis: TimeAxis
    rows: Floats  # How many each group has.


def note_categories(labels: pl.DataFrame, sides: Bytes, sink: Sink) -> None:
    """Count some categories, and those among them that only one side has."""
    lone = {side: take(labels, np.flatnonzero(sides == 1 << side)) for side in range(2)}
    counts = np.array([labels.height, *(own.height for own in lone.values())])
    examples = {side: own.bottom_k(EXAMPLES, by=own.columns) for side, own in lone.items() if own.height}
    sink.report(Progress(sums={"categories": counts}, lone_categories=examples))


def _points(cells: Cells, sink: Sink) -> tuple[pl.DataFrame, Floats]:
    """The keys and sums of the points that are not 0 on both sides."""
    counts, categories = cells.counts, cells.categories.height
    periods = factorize_in_groups(cells.rows, sink.plan.columns("time"))
    if (possible := periods.distinct.height * categories) <= len(counts.row):  # Few enough to need no numbering.
        sums = zeros((possible, sparse.POINT_FIELDS))
        sparse.sum_points(counts, periods.ids * np.int32(categories), counts.category, sums)
        period, category = np.divmod(np.arange(possible, dtype=np.int32), categories)
    else:
        ids, found = factorize(pl.DataFrame({CATEGORY: counts.category, "period": looked_up(periods.ids, counts.row)}))
        sums = zeros((found.height, sparse.POINT_FIELDS))
        sparse.sum_points(counts, np.zeros(cells.rows.height, np.int32), ids, sums)
        category, period = (column.to_numpy() for column in found)
    if len(filled := np.flatnonzero(sums[:, sparse.TRUTH] + sums[:, sparse.RELEASE])) < len(sums):
        period, category, sums = (gathered(own, filled) for own in (period, category, sums))
    return take(periods.distinct, period).insert_column(1, pl.Series(CATEGORY, category)), sums


def send_points(cells: Cells, sink: Sink) -> None:
    """From some cells of each category."""
    sink.send("points", as_tally(*_points(cells, sink)))


def write_whole_categories(extent: Extent, cells: Cells, sink: Sink) -> None:
    """From all the cells of some categories: write every table that is about them."""
    windows: list[pl.DataFrame] = []
    own = sink.with_categories(
        cells.categories,
        lambda name, frame: windows.append(frame) if name == "category_windows" else sink.send(name, frame),
    )
    keys, points = _points(cells, sink)
    _write_points(extent.axis, keys, points, own)
    every = every_category(range(cells.categories.height), cells.groups)
    ids = (groups_of(keys) - cells.groups.start) * np.int32(cells.categories.height) + keys[CATEGORY].to_numpy()
    _write_categories(extent, every, series_by_id(ids, points, every.height), own)
    if windows:
        write_category_windows(extent.axis, pl.concat(windows), own)
    if not cells.groups.start:
        note_categories(cells.categories, cells.major_sides, sink)


def every_category(categories: range, groups: range) -> pl.DataFrame:
    """Each group has a line for each category, even one that it never counts."""
    group, category = (np.arange(own.start, own.stop, dtype=np.int32) for own in (groups, categories))
    return pl.DataFrame({GROUP: group.repeat(len(category)), CATEGORY: np.tile(category, len(group))})


def seed_categories(categories: range, sink: Sink) -> None:
    """Send an empty tally for each of some categories in each group."""
    keys = every_category(categories, range(sink.plan.groups.height))
    sink.send("categories", as_tally(keys, np.zeros((keys.height, tally.CATEGORY_FIELDS))))


def send_totals(times: pl.DataFrame, totals: Floats, sink: Sink) -> None:
    """From the `totals` [time, category, side] of some rows that were scored in columns, confusion apart."""
    totals = totals.reshape(-1, 2)
    filled = np.flatnonzero(totals[:, 0] + totals[:, 1])
    period, category = np.divmod(filled, sink.plan.categories)
    keys, points = take(times, period), zeros((len(filled), sparse.POINT_FIELDS))
    points[:, :2] = gathered(totals, filled)
    sink.send("points", as_tally(keys.insert_column(1, pl.Series(CATEGORY, category.astype(np.int32))), points))


def write_points(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """From a partition of points."""
    keys, points = merged(frame, has_moments=False)
    _write_points(axis, keys, points, sink)
    sink.send("categories", as_tally(*series_of(pick(keys, [GROUP, CATEGORY]), points)))


def _write_points(axis: TimeAxis, keys: pl.DataFrame, points: Floats, sink: Sink) -> None:
    if sink.plan.columns("time"):
        sink.write(
            "by_category_time",
            keys,
            lambda: {name: pl.Series(points[:, side].copy()) for side, name in enumerate(TOTALS)},
        )
    if axis.window:
        windows = pick(keys, [GROUP, CATEGORY]).hstack([axis.window_of(keys)])
        sink.send("category_windows", as_tally(*series_of(windows, points[:, :2])))


def write_categories(extent: Extent, frame: pl.DataFrame, sink: Sink) -> None:
    """From a partition of the categories' tallies."""
    _write_categories(extent, *merged(frame, has_moments=True), sink)


def _write_categories(extent: Extent, keys: pl.DataFrame, sums: Floats, sink: Sink) -> None:
    groups, fits = groups_of(keys), fit(sums, extent.axis.length)
    sink.note_totals("category", keys, sums[:, tally.TRUTH_TOTAL])
    sink.write(
        "by_category", keys, lambda: tally_figures(sums, TABLES["by_category"], extent.rows[groups]) | fit_figures(fits)
    )
    if extent.axis.window:
        first_window = keys.hstack([pl.Series(WINDOW, np.zeros(keys.height, np.int32))])
        sink.send("category_windows", as_tally(first_window, np.zeros((keys.height, tally.MOMENTS + 2))))
    else:
        add_to_trend("category", groups, fits, sink)


def write_category_windows(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write `category_series`."""
    write_windows("category", axis, *merged(frame, has_moments=True), sink)
