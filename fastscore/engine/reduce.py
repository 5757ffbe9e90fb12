"""From merged tallies to the result's tables. Each function takes one partition of one exchange."""

import numpy as np
import polars as pl

from fastscore.engine.outlet import Outlet
from fastscore.engine.partial import as_tally, merged, series_of
from fastscore.engine.plan import GROUP, SUMS, WINDOW, Plan
from fastscore.engine.time_axis import Axis
from fastscore.frames import number_rows, pick, take
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats, read_only
from fastscore.measures import FITS, PARTS, TOTALS
from fastscore.tables.table import CATEGORY

# What `_fit_sums` adds up for each group.
SERIES, DEFINED, R2, CLIPPED_R2, SHIFTED_R2, CORRELATED, CORRELATION = range(7)


def exchange_keys(plan: Plan) -> dict[str, tuple[list[str], list[str]]]:
    """For each exchange, the key that partitions it, and the finest that may."""
    maps, times = plan.columns("map"), plan.columns("time") or [GROUP]
    return {
        "maps": (maps, [GROUP, *maps]),
        "points": (maps, [GROUP, *maps]),
        "times": (times, times),
        "curves": (times, sorted({GROUP, *times})),
        "cells": ([CATEGORY], sorted({GROUP, CATEGORY, *times})),
        "categories": ([CATEGORY], [GROUP, CATEGORY]),
        "category_windows": ([CATEGORY], [GROUP, CATEGORY]),
        "map_r2": (["r2"], ["r2"]),
        "category_r2": (["r2"], ["r2"]),
    }


def _counts(sums: Floats, cells: Floats) -> dict[str, pl.Series]:
    truth, release, tp, fp, fn = np.ascontiguousarray(sums[:, tally.TRUTH_TOTAL : tally.FN + 1].T)
    confusion = {"tp": tp, "fp": fp, "fn": fn, "tn": cells - tp - fp - fn}
    totals = {"truth_total": pl.Series(truth), "release_total": pl.Series(release)}
    return totals | {name: pl.Series(count.astype(np.int64)) for name, count in confusion.items()}


def segment_figures(sums: Floats, categories: int) -> dict[str, pl.Series]:
    """The columns that map and time segments share."""
    rows = sums[:, tally.N].copy()
    means = {name: pl.Series(sums[:, field] / rows) for field, name in enumerate(("score", *PARTS), tally.SCORE)}
    counted = {"rows": pl.Series(rows.astype(np.int64)), "blind_rows": pl.Series(sums[:, tally.BLIND].astype(np.int64))}
    return counted | means | _counts(sums, rows * categories)


def _fits(sums: Floats, lengths: Floats) -> Floats:
    fits = np.empty((len(FITS), len(sums)))
    tally.fit_series(sums, lengths, fits)
    return fits


def _fit_figures(fits: Floats) -> dict[str, pl.Series]:
    return {name: pl.Series(values, nan_to_null=True) for name, values in zip(FITS, fits, strict=True)}


def _fit_sums(keys: pl.DataFrame, fits: Floats, outlet: Outlet, exchange: str) -> Floats:
    """Add up the series that the summary's trend is about, and keep their r2 for the median."""
    groups, (r2, shifted, correlation) = keys.get_column(GROUP).to_numpy(), fits
    defined = ~np.isnan(r2)
    outlet.send(exchange, pl.DataFrame({GROUP: groups[defined], "r2": r2[defined]}))
    terms = np.column_stack(
        [np.ones(len(r2)), defined, r2, r2.clip(0, 1), shifted, ~np.isnan(correlation), correlation]
    )
    terms[np.isnan(terms)] = 0.0
    sums = np.zeros((outlet.plan.groups.height, terms.shape[1]))
    tally.merge_tallies(groups.copy(), read_only(terms), False, sums)
    return sums


def reduce_times(frame: pl.DataFrame, outlet: Outlet) -> tuple[int, pl.DataFrame | None]:
    """Write `by_time`. Returns the number of times, and their keys if windows need them."""
    keys, sums = merged(frame, has_moments=False)
    names = outlet.plan.columns("time")
    kept = len(sums) if names else 0
    outlet.write("by_time", keys.head(kept), segment_figures(sums[:kept], outlet.plan.categories))
    times = number_rows(pick(keys, names)).distinct
    return times.height, times if outlet.plan.measures.trend_window else None


def reduce_maps(axis: Axis, frame: pl.DataFrame, outlet: Outlet) -> Floats | None:
    """Write `by_map`."""
    keys, sums = merged(frame, has_moments=True)
    fits = _fits(sums, np.full(len(sums), float(axis.length)))
    outlet.write("by_map", keys, segment_figures(sums, outlet.plan.categories) | _fit_figures(fits))
    return None if axis.window else _fit_sums(keys, fits, outlet, "map_r2")


def reduce_curves(axis: Axis, frame: pl.DataFrame, outlet: Outlet) -> None:
    """Turn wide batches' totals by time into cells."""
    keys, sums = merged(frame, has_moments=False)
    points = sums.reshape(-1, 2)
    filled = np.flatnonzero(points[:, 0] + points[:, 1])
    rows, codes = np.divmod(filled, outlet.plan.categories)
    _write_cells(axis, take(keys, rows).hstack([pl.Series(CATEGORY, codes.astype(np.int32))]), points[filled], outlet)


def reduce_cells(axis: Axis, frame: pl.DataFrame, outlet: Outlet) -> None:
    """Merge long batches' totals by category and time."""
    _write_cells(axis, *merged(frame, has_moments=False), outlet)


def _write_cells(axis: Axis, keys: pl.DataFrame, points: Floats, outlet: Outlet) -> None:
    """Write `by_category_time`, and pass each cell on as a point of its category's series."""
    if outlet.plan.columns("time"):
        outlet.write(
            "by_category_time", keys, {name: pl.Series(points[:, side].copy()) for side, name in enumerate(TOTALS)}
        )
    series = pick(keys, [GROUP, CATEGORY])
    outlet.send("categories", as_tally(*series_of(series, points, tally.CATEGORY_FIELDS)))
    if axis.window:
        windows = series.hstack([axis.window_of(keys)])
        outlet.send("category_windows", as_tally(*series_of(windows, points[:, :2], tally.MOMENTS + 2)))


def seed_categories(categories: range, outlet: Outlet) -> None:
    """Give every group a tally for each category, even one that it never counts."""
    keys = pl.DataFrame({CATEGORY: np.arange(categories.start, categories.stop, dtype=np.int32)})
    for group in range(outlet.plan.groups.height):
        outlet.send("categories", as_tally(keys, np.zeros((keys.height, tally.CATEGORY_FIELDS)), group))


def reduce_categories(axis: Axis, rows: Floats, frame: pl.DataFrame, outlet: Outlet) -> Floats | None:
    """Write `by_category`. `rows` is how many each group has."""
    keys, sums = merged(frame, has_moments=True)
    fits = _fits(sums, np.full(len(sums), float(axis.length)))
    outlet.write("by_category", keys, _counts(sums, rows[keys.get_column(GROUP).to_numpy()]) | _fit_figures(fits))
    if not axis.window:
        return _fit_sums(keys, fits, outlet, "category_r2")
    first_window = keys.hstack([pl.Series(WINDOW, np.zeros(keys.height, np.int32))])
    outlet.send("category_windows", as_tally(first_window, np.zeros((keys.height, tally.MOMENTS + 2))))
    return None


def reduce_points(axis: Axis, frame: pl.DataFrame, outlet: Outlet) -> Floats:
    """Write `map_series`."""
    keys = pick(frame, [GROUP, *outlet.plan.columns("map")]).hstack([axis.window_of(frame)])
    return _write_series("map", axis, *series_of(keys, frame.get_column(SUMS).to_numpy(), tally.MOMENTS + 2), outlet)


def reduce_category_windows(axis: Axis, frame: pl.DataFrame, outlet: Outlet) -> Floats:
    """Write `category_series`."""
    return _write_series("category", axis, *merged(frame, has_moments=True), outlet)


def _write_series(subject: str, axis: Axis, keys: pl.DataFrame, sums: Floats, outlet: Outlet) -> Floats:
    """Write every window of each subject: one with no points is a series too, and undefined."""
    windows = keys.get_column(WINDOW).to_numpy()
    fits = _fits(sums, axis.window_lengths(windows))
    ids, subjects = number_rows(keys.drop(WINDOW))
    places = ids.astype(np.int64) * axis.window_count + windows
    found = []
    for start in range(0, subjects.height * axis.window_count, 1 << 20):
        wanted = np.arange(start, min(start + (1 << 20), subjects.height * axis.window_count))
        inside = (places >= start) & (places <= wanted[-1])
        every = np.full((len(FITS), len(wanted)), np.nan)
        every[:, places[inside] - start] = fits[:, inside]
        owners = take(subjects, wanted // axis.window_count)
        outlet.write(f"{subject}_series", owners, {WINDOW: pl.Series(wanted % axis.window_count)} | _fit_figures(every))
        found.append(_fit_sums(owners, every, outlet, f"{subject}_r2"))
    return np.asarray(np.sum(found, axis=0))
