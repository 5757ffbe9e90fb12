"""The stages after scoring, in order. A driver supplies the way to run one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from fastscore.engine import reduce
from fastscore.engine.checks import check_totals_make_sense, table_warnings
from fastscore.engine.error_measures import size_figures
from fastscore.engine.medians import medians
from fastscore.engine.outlet import Outlet
from fastscore.engine.plan import GROUP
from fastscore.engine.summary import Trend, build_summary
from fastscore.engine.time_axis import Axis, cut_into_windows
from fastscore.kernels import tally
from fastscore.measures import TOTALS
from fastscore.results.parts import Part
from fastscore.settings import Settings
from fastscore.tables.pair import Tables
from fastscore.tables.table import CATEGORY

Value = TypeVar("Value")

SEEDS_AT_ONCE = 100_000


class Driver(Protocol):
    """Runs functions on partitions, on threads or on a cluster."""

    outlet: Outlet

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Outlet], Value]) -> list[Value]:
        """Apply a function to each partition of an exchange."""

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Apply a function to the whole of a small exchange, in one place."""

    def each(self, function: Callable[[Any, Outlet], None], items: Sequence[Any]) -> None:
        """Apply a function to each item."""

    def discard(self, parts: list[Part]) -> None:
        """Keep parts that have been written again out of the result."""


def conclude(driver: Driver, tables: Tables, settings: Settings) -> dict[str, Any]:
    """Once every row is scored: check the totals, write the other tables, and return the summary."""
    plan, progress, codebook = driver.outlet.plan, driver.outlet.progress, tables.codebook
    check_totals_make_sense(tables, progress.totals)
    if not tables.all_wide:
        codes = range(plan.categories)
        driver.each(reduce.seed_categories, [codes[start : start + SEEDS_AT_ONCE] for start in codes[::SEEDS_AT_ONCE]])
    trends = _finish(driver)
    only = [codebook.labels().filter(~codebook.on_side(1 - side)) for side in range(2)]
    warnings = table_warnings(tables, [(len(labels), labels.bottom_k(8).sort().to_list()) for labels in only])
    return build_summary(settings, plan, progress.totals, trends, warnings)


def _finish(driver: Driver) -> dict[str, Trend] | None:
    """Write every table but `rows`. Returns the trends, if there is a time axis."""
    outlet, plan = driver.outlet, driver.outlet.plan
    _settle_key_types(driver)
    lengths, times = zip(*driver.reduce("times", reduce.reduce_times), strict=True)
    time_keys = [key for key in plan.keys if key.role == "time"]
    window = plan.measures.trend_window
    axis = cut_into_windows(pl.concat(times), time_keys, window) if window else Axis(sum(lengths) if time_keys else 1)

    driver.reduce("curves", partial(reduce.reduce_curves, axis))
    driver.reduce("cells", partial(reduce.reduce_cells, axis))
    rows = np.array([outlet.progress.totals[group].segment[tally.N] for group in range(plan.groups.height)])
    sums: dict[str, list[Any]] = {
        "map": driver.reduce("maps", partial(reduce.reduce_maps, axis)),
        "category": driver.reduce("categories", partial(reduce.reduce_categories, axis, rows)),
    }
    if window:
        sums["map"] = driver.reduce("points", partial(reduce.reduce_points, axis))
        sums["category"] = driver.reduce("category_windows", partial(reduce.reduce_category_windows, axis))
    if not any(part.path.startswith("by_category_time/") for part in outlet.progress.parts):
        _write_no_curves(outlet)
    if plan.measures.errors:
        _write_sizes(outlet)
    if not time_keys:
        return None
    trends = {}
    for subject, partials in sums.items():
        total = np.sum(partials, axis=0)
        counts = total[:, reduce.DEFINED].astype(int).tolist()
        scan, gather = (partial(way, f"{subject}_r2") for way in (driver.reduce, driver.gather))
        trends[f"by_{subject}"] = Trend(total, medians(scan, gather, counts))
    return trends


def _settle_key_types(driver: Driver) -> None:
    progress = driver.outlet.progress
    final = tuple(progress.fits[column].dtype for column in driver.outlet.plan.columns("map", "time"))
    stale = [part for part in progress.parts if part.key_types != final]
    progress.parts[:] = [part for part in progress.parts if part.key_types == final]
    driver.each(lambda part, outlet: outlet.retype(part), stale)
    driver.discard(stale)


def _write_sizes(outlet: Outlet) -> None:
    sizes = pl.concat(
        size_figures(totals.errors, outlet.plan.measures).with_columns(pl.lit(group).alias(GROUP))
        for group, totals in sorted(outlet.progress.totals.items())
        if totals.errors
    )
    outlet.write("by_size", sizes.select(GROUP), sizes.to_dict())


def _write_no_curves(outlet: Outlet) -> None:
    """An empty part, so that the table has its columns."""
    schema: dict[str, Any] = {GROUP: pl.Int32, CATEGORY: pl.String if outlet.labels is None else pl.Int32}
    keys = pl.DataFrame(
        schema=schema | {key.column: key.spelling.dtype for key in outlet.plan.keys if key.role == "time"}
    )
    outlet.write("by_category_time", keys, dict.fromkeys(TOTALS, pl.Series(dtype=pl.Float64)))
