"""The data behind the charts. Each table is streamed, and only a bounded part of it is kept."""

from typing import Any

import polars as pl

from fastscore.core.measures import CONFUSION, FITS, PARTS, TOTALS
from fastscore.report.html.geography import segment_name
from fastscore.report.html.periods import Periods, read_periods
from fastscore.report.html.views import DRAWN, View, collect, label
from fastscore.results.result import Result

MOST_GROUPS = 12
MOST_LISTED = 500  # Of a group's segments, and of its categories.
# Over all groups, for segments and again for categories. These two bound the page's size.
MOST_ENTRIES = 2000
MOST_CURVE_POINTS = 80_000
SCORE_BINS = 20
R2_BINS = 10


def deep_dive(result: Result, outlined: list[str], left_out: list[str]) -> list[dict[str, Any]]:
    """The charts of each group. `outlined` names the map's shapes, and `left_out` gains what did not fit."""
    whole, windowed = View(result), result.summary["settings"]["trend_window"]
    series = ["map_series", "category_series"] if windowed else ["by_map", "by_category"]
    fits = series if whole.keys("time") else []
    wanted = ["rows", "by_map", "by_category", *["by_category_time", *fits] * bool(fits)]
    wanted += ["by_size"] * bool(result.summary["errors"])
    if lacking := [table for table in dict.fromkeys(wanted) if not whole.has(table)]:
        left_out.append(f"Some charts are missing, since --keep left out {', '.join(lacking)}.")
    if not any(map(whole.has, DRAWN)):
        return []
    periods, groups = read_periods(whole, left_out), list(whole.groups(MOST_GROUPS))
    if (count := len(result.summary["groups"])) > MOST_GROUPS:
        left_out.append(f"The closer look covers the first {MOST_GROUPS} of {count:,} groups.")
    entries = min(MOST_ENTRIES, MOST_CURVE_POINTS // (len(periods.labels) if periods else 1))
    most = min(MOST_LISTED, entries // len(groups))
    return [
        {
            "label": name,
            "periods": periods and periods.labels,
            "scores": _histogram(view.table("rows"), _bin(pl.col("score"), SCORE_BINS), SCORE_BINS)
            if view.has("rows")
            else None,
            "fits": [_r2_histogram(view.table(table)) if view.has(table) else None for table in fits],
            "segments": _segments(view, periods, most, left_out, is_mapped=bool(outlined))
            if view.has("by_map")
            else [],
            "categories": _categories(view, periods, most, left_out) if view.has("by_category") else [],
            "sizes": _records(collect(view.table("by_size").drop(view.keys("by")).sort("size_from")))
            if view.has("by_size")
            else None,
            "shades": _shades(view, outlined) if outlined else None,
        }
        for name, view in groups
    ]


def _bin(value: pl.Expr, bins: int) -> pl.Expr:
    # The nudge keeps 1 − 0.1 − 0.2 in the bin that starts at 0.7.
    return (value * bins + 1e-9).floor().clip(0, bins - 1).cast(pl.Int32)


def _histogram(table: pl.LazyFrame, place: pl.Expr, bins: int) -> list[int]:
    counts = dict(collect(table.group_by(place.alias("bin")).len()).iter_rows())
    return [counts.get(at, 0) for at in range(bins)]


def _r2_histogram(table: pl.LazyFrame) -> list[int]:
    """Two bins come before those of 0 to 1, as r² has no floor."""
    r2 = pl.col("r2")
    place = pl.when(r2 < -1).then(0).when(r2 < 0).then(1).otherwise(_bin(r2, R2_BINS) + 2)
    return _histogram(table, place, R2_BINS + 2)


def _short(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(f"{value:.4g}") if abs(value) < 1000 or abs(value) > 1e15 else round(value)


def _records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return [{name: _short(value) for name, value in line.items()} for line in frame.iter_rows(named=True)]


def _choose(table: pl.LazyFrame, keys: list[str], worst: str, most: int) -> tuple[pl.DataFrame, int]:
    """The worst half and then the largest, since the worst are often tiny; and how many there were."""
    size = -pl.col("truth_total")
    lowest = table.bottom_k(most // 2, by=[pl.col(worst).fill_null(float("inf")), size, *keys])
    largest = table.bottom_k(most, by=[size, *keys])
    chosen = pl.concat([collect(lowest), collect(largest).sort(size, *keys)])
    return chosen.unique(keys, maintain_order=True).head(most), collect(table.select(pl.len())).item()


def _entries(chosen: pl.DataFrame, keys: list[str], columns: tuple[str, ...]) -> list[dict[str, Any]]:
    names = map(label, chosen.select(keys).iter_rows())
    return [line | {"label": name} for name, line in zip(names, _records(chosen.select(columns)), strict=True)]


def _segments(
    view: View, periods: Periods | None, most: int, left_out: list[str], *, is_mapped: bool
) -> list[dict[str, Any]]:
    keys = view.keys("map")
    chosen, count = _choose(view.table("by_map"), keys, "score", most)
    if count > most:
        left_out.append(
            f"Of {count:,} map segments, the picker and the heat map hold {most:,}: "
            f"the {most // 2:,} with the lowest scores, and the largest of the rest."
        )
    chosen = chosen.sort("score", -pl.col("truth_total"), *keys)
    entries = _entries(chosen, keys, ("score", *PARTS, *TOTALS, *CONFUSION, *FITS))
    if is_mapped:
        for entry, name in zip(entries, chosen.select(segment_name(view))["name"], strict=True):
            entry["name"] = name
    if periods and view.has("rows"):
        _add_curves(entries, view.table("rows"), chosen.select(keys), periods, scored=True)
    return entries


def _categories(view: View, periods: Periods | None, most: int, left_out: list[str]) -> list[dict[str, Any]]:
    keys = view.category_keys
    chosen, count = _choose(view.table("by_category"), keys, "r2", most)
    if count > most:
        which = (
            f"the {most // 2:,} with the lowest r², and the largest of the rest" if view.keys("time") else "the largest"
        )
        left_out.append(f"Of {count:,} categories, the picker holds {most:,}: {which}.")
    chosen = chosen.sort(-pl.col("truth_total"), *keys)
    entries = _entries(chosen, keys, (*TOTALS, *CONFUSION, *FITS))
    if periods and view.has("by_category_time"):
        _add_curves(entries, view.table("by_category_time"), chosen.select(keys), periods, scored=False)
    return entries


def _add_curves(
    entries: list[dict[str, Any]], table: pl.LazyFrame, chosen: pl.DataFrame, periods: Periods, *, scored: bool
) -> None:
    """An absent period has totals of 0, as in the trend, and no score."""
    points = collect(
        table.join(chosen.with_row_index("entry").lazy(), on=chosen.columns, nulls_equal=True)
        .join(periods.points.lazy(), on=periods.points.columns[:-1], nulls_equal=True)
        .group_by("entry", "point")
        .agg(pl.col(*TOTALS).sum(), *([pl.col("score").mean()] if scored else []))
    )
    length = len(periods.labels)
    for entry in entries:
        entry.update({"truth": [0] * length, "release": [0] * length} | ({"scores": [None] * length} if scored else {}))
    for at, point, truth, release, *score in points.iter_rows():
        entries[at]["truth"][point] = _short(truth / periods.widths[point])
        entries[at]["release"][point] = _short(release / periods.widths[point])
        if scored:
            entries[at]["scores"][point] = round(score[0], 3)


def _shades(view: View, outlined: list[str]) -> list[float | None]:
    named = view.table("by_map").select(segment_name(view), "score")
    scores = dict(collect(named.filter(pl.col("name").is_in(outlined))).iter_rows())
    return [round(scores[name], 3) if name in scores else None for name in outlined]
