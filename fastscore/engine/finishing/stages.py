"""The stages after scoring, in order. A driver supplies the way to run one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

import polars as pl

from fastscore.core.measures import TOTALS
from fastscore.core.settings import Settings
from fastscore.engine.consumers import categories
from fastscore.engine.consumers.error_measures import size_figures
from fastscore.engine.finishing import segments
from fastscore.engine.finishing.checks import check_totals_make_sense, table_warnings
from fastscore.engine.finishing.medians import medians
from fastscore.engine.finishing.summary import SUBJECTS, build_summary
from fastscore.engine.finishing.time_axis import TimeAxis, time_axis
from fastscore.engine.plan import CATEGORY, GROUP, Plan
from fastscore.engine.sink import Sink
from fastscore.kernels import tally
from fastscore.results.parts import Part
from fastscore.results.summary import Summary
from fastscore.runtime.exchange import Keys
from fastscore.tables.arranging.pair import Tables

Value = TypeVar("Value")

SEEDS_AT_ONCE = 100_000
MANY_CATEGORIES = 10_000


class Driver(Protocol):
    """Runs functions on partitions, wherever they are."""

    sink: Sink

    def reduce(self, exchange: str, function: Callable[[pl.DataFrame, Sink], Value]) -> list[Value]:
        """Apply a function to each partition of an exchange."""

    def gather(self, exchange: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Apply a function to the whole of a small exchange, in one place."""

    def each(self, function: Callable[[Value, Sink], None], items: Sequence[Value]) -> None:
        """Apply a function to each item."""

    def discard(self, parts: list[Part]) -> None:
        """Keep parts that have been written again out of the result."""


def exchange_keys(plan: Plan) -> dict[str, Keys]:
    """The exchanges that consumers may send to."""
    maps, times = plan.columns("map"), plan.columns("time") or [GROUP]
    point = sorted({GROUP, CATEGORY, *times})
    return {
        "row_parts": Keys(maps, sorted({GROUP, *maps, *times})),
        "maps": Keys(maps, [GROUP, *maps]),
        "map_points": Keys(maps, [GROUP, *maps]),
        "times": Keys(times, times),
        # A category whose points stay together sends on one tally, but a few long ones would make uneven partitions.
        "points": Keys([CATEGORY] if plan.categories > MANY_CATEGORIES else point, point),
        "categories": Keys([CATEGORY], [GROUP, CATEGORY]),
        "category_windows": Keys([CATEGORY], [GROUP, CATEGORY]),
        "map_r2": Keys([], []),
        "category_r2": Keys([], []),
    }


def conclude(
    driver: Driver, tables: Tables | None, settings: Settings, *, categories_are_written: bool = False
) -> Summary:
    """Once every row is scored: check the totals, write the other tables, and return the summary.

    Without `tables`, the counts were made in memory: there is nothing to check, and their keys' types were known.
    """
    sink = driver.sink
    plan, progress = sink.plan, sink.progress
    sink.flush()
    if tables:
        check_totals_make_sense(tables, progress)
        _settle_key_types(driver)
    lengths, times = zip(*driver.reduce("times", segments.write_times), strict=True)
    axis = time_axis(sum(lengths), list(times), plan)
    driver.reduce("maps", partial(segments.write_maps, axis))
    driver.reduce("map_points", partial(segments.write_map_windows, axis))
    if not categories_are_written:
        _write_categories(driver, axis)
    sink.flush()
    if "by_category_time" in plan.kept and not any(part.table == "by_category_time" for part in progress.parts):
        _write_no_points(sink)
    if plan.measures.errors:
        sizes = size_figures(progress, plan)
        sink.write("by_size", sizes.select(GROUP), sizes.to_dict)
    sink.flush()
    found = {}
    for subject in SUBJECTS if plan.columns("time") else ():
        scan, gather = partial(driver.reduce, f"{subject}_r2"), partial(driver.gather, f"{subject}_r2")
        defined = int(progress.sums[f"{subject}_trend"][:, tally.DEFINED].sum())
        found[subject] = medians(scan, gather, defined, settings.resources.memory)
    return build_summary(settings, plan, progress, found, table_warnings(tables, progress) if tables else [])


def _write_categories(driver: Driver, axis: TimeAxis) -> None:
    plan = driver.sink.plan
    codes, step = range(plan.categories), max(SEEDS_AT_ONCE // plan.groups.height, 1)
    driver.each(categories.seed_categories, [codes[start : start + step] for start in codes[::step]])
    driver.reduce("points", partial(categories.write_points, axis))
    extent = categories.Extent(axis, driver.sink.progress.sums["segments"][:, tally.N])
    driver.reduce("categories", partial(categories.write_categories, extent))
    driver.reduce("category_windows", partial(categories.write_category_windows, axis))


def _settle_key_types(driver: Driver) -> None:
    progress = driver.sink.progress
    final = tuple(driver.sink.type_of(column) for column in driver.sink.plan.columns("map", "time"))
    stale = [part for part in progress.parts if part.table in ("rows", "by_map") and part.key_types != final]
    progress.parts[:] = set(progress.parts) - set(stale)
    driver.each(lambda part, sink: sink.retype(part), stale)
    driver.discard(stale)


def _write_no_points(sink: Sink) -> None:
    """An empty part, so that the table has its columns."""
    types = {key.column: key.dtype for key in sink.plan.keys}
    labels = pl.DataFrame(schema={name: types.get(name, pl.String()) for name in sink.plan.category_columns})
    times = {name: types[name] for name in sink.plan.columns("time")}
    keys = pl.DataFrame(schema={GROUP: pl.Int32(), CATEGORY: pl.Int32(), **times})
    totals = dict.fromkeys(TOTALS, pl.Series(dtype=pl.Float64))
    sink.with_categories(labels, sink.send).write("by_category_time", keys, totals.copy)
