"""From merged tallies to their figures: those of a segment, and the fits of a series over time."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fastscore.core.catalogue import Measure
from fastscore.core.measures import FITS
from fastscore.engine.consumers.tallies import groups_of
from fastscore.engine.finishing.time_axis import TimeAxis
from fastscore.engine.plan import GROUP, WINDOW
from fastscore.engine.sink import Sink
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.allocation import empty
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import take

WINDOWS_AT_ONCE = 1 << 20


def tally_figures(sums: Floats, measures: Mapping[str, Measure], cells: Floats) -> dict[str, pl.Series]:
    """Those of some measures that tallies hold, and `tn` from how many cells each line covers."""
    held = {name: measure for name, measure in measures.items() if measure.merge != "derived"}
    rows, *columns = fields = empty((1 + len(held), len(sums)))
    tally.read_fields(sums, np.array([tally.N, *map(tally.FIELD_OF.get, held)]), fields)
    figures = {}
    for (name, measure), values in zip(held.items(), columns, strict=True):
        if measure.merge == "mean":
            np.divide(values, rows, out=values)
        figures[name] = values.astype(np.int64) if measure.is_count else values
    figures["tn"] = cells.astype(np.int64) - figures["tp"] - figures["fp"] - figures["fn"]
    return {name: pl.Series(values) for name, values in figures.items()}


def fit(sums: Floats, lengths: Floats | int) -> Floats:
    """The fits [FITS, series] of some tallies, on axes of these lengths. An undefined one is NaN."""
    fits = empty((len(FITS), len(sums)))
    tally.fit_series(sums, np.broadcast_to(lengths, len(sums)).astype(np.float64), fits)
    return fits


def fit_figures(fits: Floats) -> dict[str, pl.Series]:
    """Those fits as columns."""
    return {name: pl.Series(values, nan_to_null=True) for name, values in zip(FITS, fits, strict=True)}


def add_to_trend(subject: str, groups: Ids, fits: Floats, sink: Sink) -> None:
    """Add up the series that the summary's trend is about, and keep their r2 for the median."""
    if not sink.plan.columns("time"):
        return
    sums, defined = np.zeros((sink.plan.groups.height, tally.TREND_FIELDS)), ~np.isnan(fits[0])
    tally.tally_fits(groups, fits, sums)
    sink.add(f"{subject}_trend", sums)
    sink.send(f"{subject}_r2", pl.DataFrame({GROUP: groups[defined], "r2": fits[0][defined]}))


def write_windows(subject: str, axis: TimeAxis, keys: pl.DataFrame, sums: Floats, sink: Sink) -> None:
    """Write every window of each subject: one with no points is a series too, and undefined."""
    windows = keys.get_column(WINDOW).to_numpy()
    fits = fit(sums, axis.window_lengths(windows))
    ids, subjects = factorize(keys.drop(WINDOW))
    places = ids.astype(np.int64) * axis.window_count + windows
    for start in range(0, subjects.height * axis.window_count, WINDOWS_AT_ONCE):
        wanted = np.arange(start, min(start + WINDOWS_AT_ONCE, subjects.height * axis.window_count))
        inside = (places >= start) & (places <= wanted[-1])
        every = np.full((len(FITS), len(wanted)), np.nan)
        every[:, places[inside] - start] = fits[:, inside]
        owners = take(subjects, wanted // axis.window_count)
        sink.write(
            f"{subject}_series", owners, ({WINDOW: pl.Series(wanted % axis.window_count)} | fit_figures(every)).copy
        )
        add_to_trend(subject, groups_of(owners), every, sink)
