"""The stages after scoring, in order."""

from functools import partial

import polars as pl

from fastscore.core.measures import TOTALS
from fastscore.core.settings import Settings
from fastscore.engine.consumers import categories
from fastscore.engine.consumers.error_measures import size_figures
from fastscore.engine.finishing import segments
from fastscore.engine.finishing.checks import check_totals_make_sense, table_warnings
from fastscore.engine.finishing.medians import medians
from fastscore.engine.finishing.summary import Medians, build_summary
from fastscore.engine.finishing.time_axis import TimeAxis, time_axis
from fastscore.engine.plan import CATEGORY, GROUP
from fastscore.engine.progress import SEGMENTS, TRENDS
from fastscore.engine.sink import Sink, stored_type
from fastscore.engine.stage_runner import StageRunner
from fastscore.kernels import tally
from fastscore.results.parts import Part
from fastscore.results.summary import Summary
from fastscore.tables.arranging.pair import Tables

SEEDS_AT_ONCE = 100_000


def conclude(
    runner: StageRunner, tables: Tables | None, settings: Settings, *, categories_are_written: bool = False
) -> Summary:
    """Check the totals, write the other tables, and return the summary. Call it once every row is scored.

    Without `tables`, the counts were made in memory, so no guard looks at them.
    """
    plan, progress = runner.plan, runner.progress
    if tables:
        check_totals_make_sense(tables, progress)
    _settle_key_types(runner)
    runner.reduce("times", segments.write_times)
    axis = time_axis(progress.time_count, progress.time_keys, plan)
    runner.reduce("maps", partial(segments.write_maps, axis))
    runner.reduce("map_points", partial(segments.write_map_windows, axis))
    if not categories_are_written:
        _write_categories(runner, axis)
    if "by_category_time" in plan.kept and not any(part.table == "by_category_time" for part in progress.parts):
        runner.run_here(_write_no_points)
    if plan.measures.errors:
        sizes = size_figures(progress, plan)
        runner.run_here(lambda sink: sink.write("by_size", sizes.select(GROUP), sizes.to_dict))
    r2_medians = _r2_medians(runner, settings.resources.memory)
    warnings = table_warnings(tables, progress) if tables else []
    return build_summary(settings, plan, progress, r2_medians, warnings)


def _settle_key_types(runner: StageRunner) -> None:
    """Replace the parts that were written before a later key ruled their types out."""
    plan, progress = runner.plan, runner.progress
    final_types = tuple(stored_type(column, progress.key_types, plan) for column in plan.columns("map", "time"))

    def is_stale(part: Part) -> bool:
        return part.table in ("rows", "by_map") and part.key_types != final_types

    stale_parts = [part for part in progress.parts if is_stale(part)]
    progress.parts = [part for part in progress.parts if not is_stale(part)]
    runner.for_each(stale_parts, lambda part, sink: sink.writer.retype(part))
    for part in stale_parts:
        runner.part_store.remove(part.path)


def _write_categories(runner: StageRunner, axis: TimeAxis) -> None:
    """Write the tables about categories, from the points and tallies that scoring has sent on."""
    codes = range(runner.plan.categories)
    step = max(SEEDS_AT_ONCE // runner.plan.groups.height, 1)
    runner.for_each([codes[start : start + step] for start in codes[::step]], categories.seed_categories)
    runner.reduce("points", partial(categories.write_points, axis))
    extent = categories.Extent(axis, runner.progress.sums[SEGMENTS][:, tally.N])
    runner.reduce("categories", partial(categories.write_categories, extent))
    runner.reduce("category_windows", partial(categories.write_category_windows, axis))


def _write_no_points(sink: Sink) -> None:
    """Write an empty part of `by_category_time`, so that the table has its columns."""
    types = {key.column: key.dtype for key in sink.plan.keys}
    labels = pl.DataFrame(schema={name: types.get(name, pl.String()) for name in sink.plan.category_columns})
    times = {name: types[name] for name in sink.plan.columns("time")}
    keys = pl.DataFrame(schema={GROUP: pl.Int32(), CATEGORY: pl.Int32(), **times})
    totals = dict.fromkeys(TOTALS, pl.Series(dtype=pl.Float64))
    sink.with_categories(labels, sink.send).write("by_category_time", keys, lambda: totals)


def _r2_medians(runner: StageRunner, memory: int) -> Medians:
    if not runner.plan.columns("time"):
        return {}
    by_subject = {}
    for subject, trend in TRENDS.items():
        exchange = f"{subject}_r2"
        defined = int(runner.progress.sums[trend][:, tally.DEFINED].sum())
        by_subject[subject] = medians(partial(runner.scan, exchange), partial(runner.gather, exchange), defined, memory)
    return by_subject
