"""The data behind the charts. Each table is streamed, and only a bounded part of it is kept."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fastscore.core.measures import CONFUSION, FITS, PARTS, TOTALS
from fastscore.report.html.geography import segment_name
from fastscore.report.html.periods import Periods, read_periods
from fastscore.report.html.views import View, collect, count_lines, label
from fastscore.results.result import Result

_DRAWN = ("by_size", "by_map", "by_category", "rows", "map_series", "category_series")  # Each makes a chart alone.
MOST_LISTED = 500  # Of a group's segments, and of its categories.
# Over all groups, for segments and again for categories. These two bound the page's size.
MOST_ENTRIES = 2000
MOST_CURVE_POINTS = 80_000
SCORE_BINS = 20
R2_BINS = 10


def deep_dive(
    result: Result, releases: Sequence[Result], outlined: list[str], left_out: list[str]
) -> list[dict[str, Any]]:
    """Return the data of the charts of each of `releases`, which are some of a result's groups, or that result itself.

    `outlined` names the map's shapes, and `left_out` gains a sentence for whatever did not fit.
    """
    whole = View(result)
    if lacking := [table for table in _wanted_tables(whole) if not whole.has(table)]:
        left_out.append(f"Some charts are missing, since --keep left out {', '.join(lacking)}.")
    if not any(map(whole.has, _DRAWN)):
        return []
    periods = read_periods(whole, left_out)
    points_per_curve = len(periods.labels) if periods else 1
    most_entries = min(MOST_ENTRIES, MOST_CURVE_POINTS // points_per_curve)
    most_listed = min(MOST_LISTED, most_entries // len(releases))
    return [
        {
            "periods": periods.labels if periods else None,
            "scores": _score_histogram(view),
            "fits": [_r2_histogram(view, table) for table in _fit_tables(view)],
            "segments": _segments(view, periods, most_listed, left_out, is_mapped=bool(outlined)),
            "categories": _categories(view, periods, most_listed, left_out),
            "sizes": _sizes(view),
            "shades": _shades(view, outlined) if outlined else None,
        }
        for view in map(View, releases)
    ]


def _fit_tables(view: View) -> list[str]:
    """Return the tables that hold the r² of the segments and of the categories. Without time there are none."""
    if not view.keys("time"):
        return []
    if view.result.summary["settings"]["trend_window"]:
        return ["map_series", "category_series"]
    return ["by_map", "by_category"]


def _wanted_tables(view: View) -> list[str]:
    """Return the tables that a page with every chart reads."""
    tables = ["rows", "by_map", "by_category"]
    if view.keys("time"):
        tables += ["by_category_time", *_fit_tables(view)]
    if view.result.summary["errors"]:
        tables.append("by_size")
    return list(dict.fromkeys(tables))


def _bin_of(value: pl.Expr, bins: int) -> pl.Expr:
    # The nudge keeps 1 − 0.1 − 0.2 in the bin that starts at 0.7.
    return (value * bins + 1e-9).floor().clip(0, bins - 1).cast(pl.Int32)


def _histogram(table: pl.LazyFrame, bin_of_line: pl.Expr, bins: int) -> list[int]:
    counts = dict(collect(table.group_by(bin_of_line.alias("bin")).len()).iter_rows())
    return [counts.get(number, 0) for number in range(bins)]


def _score_histogram(view: View) -> list[int] | None:
    if not view.has("rows"):
        return None
    return _histogram(view.table("rows"), _bin_of(pl.col("score"), SCORE_BINS), SCORE_BINS)


def _r2_histogram(view: View, table: str) -> list[int] | None:
    """Count a table's series by their r². It has no floor, so two bins come before those of 0 to 1."""
    if not view.has(table):
        return None
    r2 = pl.col("r2")
    bin_of_line = pl.when(r2 < -1).then(0).when(r2 < 0).then(1).otherwise(_bin_of(r2, R2_BINS) + 2)
    return _histogram(view.table(table), bin_of_line, R2_BINS + 2)


def _sizes(view: View) -> list[dict[str, Any]] | None:
    if not view.has("by_size"):
        return None
    return _records(collect(view.table("by_size").sort("size_from")))


def _shortened(value: Any) -> Any:
    """Round a float to four digits, or a large one to a whole number, to keep the page small."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.4g}") if abs(value) < 1000 or abs(value) > 1e15 else round(value)


def _records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return [{name: _shortened(value) for name, value in line.items()} for line in frame.iter_rows(named=True)]


def _worst_and_largest(table: pl.LazyFrame, keys: list[str], measure: str, most: int) -> pl.DataFrame:
    """Choose `most` lines: half with the lowest `measure`, and then the largest, since the worst are often tiny."""
    largest_first = -pl.col("truth_total")
    worst = table.bottom_k(most // 2, by=[pl.col(measure).fill_null(float("inf")), largest_first, *keys])
    largest = table.bottom_k(most, by=[largest_first, *keys])
    chosen = pl.concat([collect(worst), collect(largest).sort(largest_first, *keys)])
    return chosen.unique(keys, maintain_order=True).head(most)


def _entries(chosen: pl.DataFrame, keys: list[str], columns: tuple[str, ...]) -> list[dict[str, Any]]:
    """Return a picker's entry for each line, with the figures in `columns` and a label."""
    labels = map(label, chosen.select(keys).iter_rows())
    return [figures | {"label": text} for text, figures in zip(labels, _records(chosen.select(columns)), strict=True)]


def _segments(
    view: View, periods: Periods | None, most: int, left_out: list[str], *, is_mapped: bool
) -> list[dict[str, Any]]:
    """Return the entries of the map segments that the page lists, from the worst."""
    if not view.has("by_map"):
        return []
    table, keys = view.table("by_map"), view.keys("map")
    count = count_lines(table)
    if count > most:
        left_out.append(
            f"Of {count:,} map segments, the picker and the heat map hold {most:,}: "
            f"the {most // 2:,} with the lowest scores, and the largest of the rest."
        )
    chosen = _worst_and_largest(table, keys, "score", most).sort("score", -pl.col("truth_total"), *keys)
    entries = _entries(chosen, keys, ("score", *PARTS, *TOTALS, *CONFUSION, *FITS))
    if is_mapped:
        for entry, name in zip(entries, chosen.select(segment_name(view))["name"], strict=True):
            entry["name"] = name
    if periods and view.has("rows"):
        _add_curves(entries, view.table("rows"), chosen.select(keys), periods, has_scores=True)
    return entries


def _categories(view: View, periods: Periods | None, most: int, left_out: list[str]) -> list[dict[str, Any]]:
    """Return the entries of the categories that the page lists, from the largest."""
    if not view.has("by_category"):
        return []
    table, keys = view.table("by_category"), view.category_keys
    count = count_lines(table)
    if count > most:
        held = "the largest"
        if view.keys("time"):
            held = f"the {most // 2:,} with the lowest r², and the largest of the rest"
        left_out.append(f"Of {count:,} categories, the picker holds {most:,}: {held}.")
    chosen = _worst_and_largest(table, keys, "r2", most).sort(-pl.col("truth_total"), *keys)
    entries = _entries(chosen, keys, (*TOTALS, *CONFUSION, *FITS))
    if periods and view.has("by_category_time"):
        _add_curves(entries, view.table("by_category_time"), chosen.select(keys), periods, has_scores=False)
    return entries


def _add_curves(
    entries: list[dict[str, Any]], table: pl.LazyFrame, keys: pl.DataFrame, periods: Periods, *, has_scores: bool
) -> None:
    """Give each entry its totals over time, and perhaps its scores. `keys` has a line for each entry.

    An absent period has totals of 0, as in the trend, and no score.
    """
    aggregates = [pl.col(*TOTALS).sum()]
    if has_scores:
        aggregates.append(pl.col("score").mean())
    time_columns = periods.points.drop("point").columns
    points = collect(
        table.join(keys.with_row_index("entry").lazy(), on=keys.columns, nulls_equal=True)
        .join(periods.points.lazy(), on=time_columns, nulls_equal=True)
        .group_by("entry", "point")
        .agg(aggregates)
    )
    length = len(periods.labels)
    for entry in entries:
        entry["truth"] = [0] * length
        entry["release"] = [0] * length
        if has_scores:
            entry["scores"] = [None] * length
    for position, point, truth_total, release_total in points.select("entry", "point", *TOTALS).iter_rows():
        entries[position]["truth"][point] = _shortened(truth_total / periods.widths[point])
        entries[position]["release"][point] = _shortened(release_total / periods.widths[point])
    if has_scores:
        for position, point, score in points.select("entry", "point", "score").iter_rows():
            entries[position]["scores"][point] = round(score, 3)


def _shades(view: View, outlined: list[str]) -> list[float | None]:
    """Return the score of each of the map's shapes, or None for one that is no segment."""
    named = view.table("by_map").select(segment_name(view), "score")
    scores = dict(collect(named.filter(pl.col("name").is_in(outlined))).iter_rows())
    return [round(scores[name], 3) if name in scores else None for name in outlined]
