"""The tables by time and by map segment. Each function takes one partition of one exchange."""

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
    """The columns that map segments, time segments and groups share."""
    has_errors = sums.shape[1] > tally.SEGMENT_FIELDS
    return tally_figures(sums, SEGMENT, sums[:, tally.N] * categories) | (
        tail_figures(sums, categories) if has_errors else {}
    )


def write_times(frame: pl.DataFrame, sink: Sink) -> tuple[int, pl.DataFrame]:
    """Write `by_time`. Returns the number of times, and their keys if windows need them."""
    (keys, sums), names = merged(frame, has_moments=False), sink.plan.columns("time")
    kept = len(sums) if names else 0
    sink.write("by_time", keys.head(kept), lambda: segment_figures(sums[:kept], sink.plan.categories))
    sink.note_totals("time", keys, sums[:, tally.TRUTH_TOTAL])
    times = factorize(pick(keys, names)).distinct
    return times.height, times if sink.plan.measures.trend_window else pl.DataFrame()


def write_maps(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write `by_map`."""
    write_whole_maps(axis, *merged(frame, has_moments=True), sink)


def write_whole_maps(axis: TimeAxis, keys: pl.DataFrame, sums: Floats, sink: Sink) -> None:
    """From each segment's one tally."""
    fits = fit(sums, axis.length)
    sink.note_totals("map", keys, sums[:, tally.TRUTH_TOTAL])
    sink.write("by_map", keys, lambda: segment_figures(sums, sink.plan.categories) | fit_figures(fits))
    if not axis.window:
        add_to_trend("map", groups_of(keys), fits, sink)


def write_map_windows(axis: TimeAxis, frame: pl.DataFrame, sink: Sink) -> None:
    """Write `map_series`."""
    keys = pick(frame, [GROUP, *sink.plan.columns("map")]).hstack([axis.window_of(frame)])
    write_windows("map", axis, *series_of(keys, frame.get_column(SUMS).to_numpy()), sink)
