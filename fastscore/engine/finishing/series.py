"""From merged tallies to their figures: those of a segment, and the fits of a series over time."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.catalogue import Measure
from fastscore.engine.consumers.tallies import groups_of
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import GROUP, WINDOW
from fastscore.engine.progress import TRENDS
from fastscore.engine.sink import Sink
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import column_of, figure_columns, frame_of, nullable_column, take
from fastscore.runtime.quantiles import NUMBER

WINDOWS_AT_ONCE = 1 << 20
LINE_OF_FIT = {"r2": 0, "shifted_r2": 1, "correlation": 2}  # Where `tally.fit_series` writes each.


def tally_figures(sums: Floats, measures: Mapping[str, Measure], cells: Floats) -> dict[str, pl.Series]:
    """Return those of some measures that tallies hold, and `tn` from how many `cells` each tally covers."""
    held = [name for name, measure in measures.items() if measure.merge != "derived"]
    fields = np.array([tally.N, *(tally.FIELD_OF[name] for name in held)])
    columns = empty((len(fields), len(sums)))
    tally.read_fields(sums, fields, columns)
    rows, *held_columns = columns
    figures = {}
    for name, values in zip(held, held_columns, strict=True):
        if measures[name].merge == "mean":
            np.divide(values, rows, out=values)
        figures[name] = values.astype(np.int64) if measures[name].is_count else values
    figures["tn"] = cells.astype(np.int64) - figures["tp"] - figures["fp"] - figures["fn"]
    return figure_columns(figures)


def fit(sums: Floats, lengths: Floats | int) -> Floats:
    """Return the fits [LINE_OF_FIT, series] of some tallies, on axes of these lengths. An undefined one is NaN."""
    fits = empty((len(LINE_OF_FIT), len(sums)))
    tally.fit_series(sums, np.broadcast_to(lengths, len(sums)).astype(np.float64), fits)
    return fits


def fit_figures(fits: Floats) -> dict[str, pl.Series]:
    """Return some fits as columns, in which an undefined one is null."""
    return {name: nullable_column(fits[line]) for name, line in LINE_OF_FIT.items()}


def add_to_trend(subject: str, groups: Ids, fits: Floats, sink: Sink) -> None:
    """Add up the series that the summary's trend is about, and keep their r2 for the median."""
    if not sink.plan.columns("time"):
        return
    sums = np.zeros((sink.plan.groups.height, tally.TREND_FIELDS))
    tally.tally_fits(groups, fits, sums)
    sink.add(TRENDS[subject], sums)
    r2 = fits[LINE_OF_FIT["r2"]]
    is_defined = ~np.isnan(r2)
    sink.send(f"{subject}_r2", frame_of([column_of(GROUP, groups[is_defined]), column_of(NUMBER, r2[is_defined])]))


def write_windows(subject: str, axis: TimeAxis, keys: pl.DataFrame, sums: Floats, sink: Sink) -> None:
    """Write every window of some map segments or categories. One with no points is a series too, and undefined."""
    window_of_tally = keys.get_column(WINDOW).to_numpy()
    fits = fit(sums, axis.window_lengths(window_of_tally))
    owner_of_tally, owners = factorize(keys.drop(WINDOW))
    line_of_tally = owner_of_tally.astype(np.int64) * axis.window_count + window_of_tally
    line_count = owners.height * axis.window_count
    for start in range(0, line_count, WINDOWS_AT_ONCE):
        end = min(start + WINDOWS_AT_ONCE, line_count)
        is_inside = (line_of_tally >= start) & (line_of_tally < end)
        line_fits = np.full((len(fits), end - start), np.nan)
        line_fits[:, line_of_tally[is_inside] - start] = fits[:, is_inside]
        owner_of_line, window_of_line = np.divmod(np.arange(start, end), axis.window_count)
        line_keys = take(owners, owner_of_line)
        sink.write(f"{subject}_series", line_keys, partial(_window_figures, window_of_line, line_fits))
        add_to_trend(subject, groups_of(line_keys), line_fits, sink)


def _window_figures(windows: Ints, fits: Floats) -> dict[str, pl.Series]:
    return {WINDOW: pl.Series(windows)} | fit_figures(fits)
