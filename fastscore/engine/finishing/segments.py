"""The tables by time and by map segment. Each function that writes one takes a partition of an exchange."""

import polars as pl

from fastscore.core.measures import SEGMENT
from fastscore.engine.consumers.error_measures import tail_figures
from fastscore.engine.consumers.tallies import groups_of, merged, series_of
from fastscore.engine.finishing.series import add_to_trend, fit, fit_figures, tally_figures, write_windows
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import GROUP, SUMS
from fastscore.engine.sink import Sink
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick


def segment_figures(sums: Floats, categories: int) -> dict[str, pl.Series]:
    """Return the columns that map segments, time segments and groups share, from their tallies."""
    figures = tally_figures(sums, SEGMENT, cells=sums[:, tally.N] * categories)
    has_errors = sums.shape[1] > tally.SEGMENT_FIELDS
    if has_errors:
        figures |= tail_figures(sums, categories)
    return figures


def write_times(frame: pl.DataFrame, sink: Sink) -> None:
    """Write `by_time`, and note the times for the time axis."""
    keys, sums = merged(frame, has_moments=False)
    time_columns = sink.plan.columns("time")
    lines = len(sums) if time_columns else 0  # Without a time axis, the table has its columns and no lines.
    sink.write("by_time", keys.head(lines), lambda: segment_figures(sums[:lines], sink.plan.categories))
    sink.note_totals("time", keys, sums[:, tally.TRUTH_TOTAL])
    times = factorize(pick(keys, time_columns)).distinct
    sink.progress.time_count += times.height
    if sink.plan.measures.trend_window:
        sink.progress.time_keys.append(times)


def write_maps(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write `by_map`."""
    keys, sums = merged(frame, has_moments=True)
    write_whole_maps(axis, keys, sums, sink)


def write_whole_maps(axis: TimeAxis, keys: pl.DataFrame, sums: Floats, sink: Sink) -> None:
    """Write `by_map` from tallies of which each covers a whole segment."""
    fits = fit(sums, axis.length)
    sink.note_totals("map", keys, sums[:, tally.TRUTH_TOTAL])
    sink.write("by_map", keys, lambda: segment_figures(sums, sink.plan.categories) | fit_figures(fits))
    if not axis.window:
        add_to_trend("map", groups_of(keys), fits, sink)


def write_map_windows(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write `map_series`."""
    window_of_point = pick(frame, [GROUP, *sink.plan.columns("map")]).hstack([axis.window_of(frame)])
    keys, sums = series_of(window_of_point, frame.get_column(SUMS).to_numpy())
    write_windows("map", axis, keys, sums, sink)
