"""The metric as it is defined: slow, obvious and exact. It imports nothing from the product.

A table is {(map_key, time_key): {category: count}}. A key of several columns is a tuple, and the time key is None
where there is no time. A count of None or NaN is a blank cell. Figures are fractions until they are handed back.
"""

import math
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from statistics import median

DEFAULTS = {
    "metric": "confusion-matrix",
    "threshold": 0.05,
    "presence_penalty": 0.2,
    "bias_threshold": 500,
    "bias_penalty": 0.25,
    "bins": 10,
    "rank_penalty": 0.1,
    "rank_mode": "flat",
    "trend_window": None,
    "trend_weight": 0.5,
    "errors": False,
    "drop_above": 0,
    "drop_top": None,
    "zero_truth": "symmetric",
    "size_classes": (0, 10, 100, 1000, 10_000, 100_000),
}
PARTS = ("jsd", "mpp", "bp", "rcp")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DIGITS = 60
EDGE = Fraction(1, 10**12)


# Entry points


def row_score(truth, release, **settings):
    """One row's figures. Each side is a list of counts, or {category: count}."""
    truth, release = (side if isinstance(side, dict) else dict(enumerate(side)) for side in (truth, release))
    row = make_row(None, (None, None), truth, release, union(truth, release), read_settings(settings))
    return plain(row.figures)


def summary(truth, release, **settings):
    """The figures of summary.json."""
    return plain(Job({None: truth}, {None: release}, settings).summary())


def grouped_summary(truths, releases, *, by, **settings):
    """The same with groups. `releases` is {group: table}; so is `truths`, or it is one table that serves them all."""
    shared = not any(group in truths for group in releases)
    truths = dict.fromkeys(releases, truths) if shared else truths
    job = Job(truths, releases, settings)
    names = [by] if isinstance(by, str) else by
    groups = [{"by": dict(zip(names, parts(group), strict=True)), **job.summary([group])} for group in sorted(truths)]
    return plain(job.summary() | {"groups": groups})


def tables(truth, release, **settings):
    """The result tables, as {table: {key: figures}}. Windows count from 0, and a size class is its lower edge."""
    return plain(Job({None: truth}, {None: release}, settings).tables())


# Numbers


def read_settings(given):
    """The settings, with numbers read as the decimals that were typed."""
    if unknown := given.keys() - DEFAULTS.keys():
        raise TypeError(f"unknown settings: {unknown}")
    as_given = ("metric", "rank_mode", "trend_window", "errors", "size_classes", "drop_top", "zero_truth")
    return {name: value if name in as_given else Fraction(str(value)) for name, value in (DEFAULTS | given).items()}


def blank(count):
    return count is None or math.isnan(count)


def exact(count):
    if blank(count):
        return Fraction(0)
    return Fraction(count.item() if hasattr(count, "item") else count)


def decimal(fraction):
    return Decimal(fraction.numerator) / Decimal(fraction.denominator)


def root(fraction):
    with localcontext(prec=DIGITS):
        return Fraction(decimal(fraction).sqrt())


def ratio(above, below):
    return Fraction(above) / below if below else None


def mean(values):
    values = list(values)
    return ratio(sum(values), len(values))


def plain(value):
    """Floats in place of fractions."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, Fraction) else value


def union(*collections):
    return list(dict.fromkeys(item for collection in collections for item in collection))


# One row


def snapped(value, edge, counts):
    """With fractional counts, a value within 1e-12 of an edge is on it."""
    fractional = any(count.denominator != 1 for count in counts)
    return edge if fractional and abs(value - edge) <= EDGE * edge else value


def keep(counts, threshold):
    total = sum(counts)
    return [x if x > 0 and snapped(x / total, threshold, counts) >= threshold else Fraction(0) for x in counts]


def bins_of(kept, counts, bins):
    heights = [(bins - 1) * x / max(kept) if x else 0 for x in kept]
    return [math.floor(snapped(height, round(height), counts)) + 1 for height in heights]


def jensen_shannon_distance(left, right):
    p, q = [x / sum(left) for x in left], [x / sum(right) for x in right]
    with localcontext(prec=DIGITS):
        nats = sum(
            decimal(share) * decimal(2 * share / (a + b)).ln()
            for a, b in zip(p, q, strict=True)
            for share in (a, b)
            if share
        )
        return root(max(Fraction(nats / 2 / Decimal(2).ln()), Fraction(0)))


def distance(truth, release, kept_truth, kept_release, metric):
    if metric == "pie-chart":
        uniform = [Fraction(1)] * len(truth)
        return jensen_shannon_distance(*(kept if any(kept) else uniform for kept in (kept_truth, kept_release)))
    if any(kept_truth) != any(kept_release) or any(truth) != any(release):
        return Fraction(1)
    return jensen_shannon_distance(kept_truth, kept_release) if any(kept_truth) else Fraction(0)


def confusion(cells):
    present = [(t > 0, r > 0) for t, r in cells]
    kinds = {"tp": (True, True), "fp": (False, True), "fn": (True, False), "tn": (False, False)}
    return {name: present.count(kind) for name, kind in kinds.items()}


def row_figures(truth, release, settings):
    gap = snapped(abs(sum(truth) - sum(release)), settings["bias_threshold"], truth + release)
    bp = settings["bias_penalty"] * (gap > settings["bias_threshold"])

    kept_truth, kept_release = keep(truth, settings["threshold"]), keep(release, settings["threshold"])
    jsd = distance(truth, release, kept_truth, kept_release, settings["metric"])
    mpp = settings["presence_penalty"] * confusion(zip(kept_truth, kept_release, strict=True))["fp"]

    ranks = bins_of(kept_truth, truth, settings["bins"]), bins_of(kept_release, release, settings["bins"])
    moves = [abs(a - b) for a, b in zip(*ranks, strict=True)]
    changes = sum(moves) if settings["rank_mode"] == "scaled" else sum(move > 0 for move in moves)
    rcp = Fraction(0) if settings["metric"] == "pie-chart" else settings["rank_penalty"] * changes

    cells = confusion(zip(truth, release, strict=True))
    return {
        "score": 1 - min(jsd + mpp + bp + rcp, Fraction(1)),
        "jsd": jsd,
        "mpp": mpp,
        "bp": bp,
        "rcp": rcp,
        "truth_total": sum(truth),
        "release_total": sum(release),
        "tp": cells["tp"],
        "fp": cells["fp"],
        "fn": cells["fn"],
        "blind": any(truth) and any(release) and not any(kept_truth) and not any(kept_release),
    }


@dataclass
class Row:
    group: object
    place: object
    time: object
    in_truth: bool
    in_release: bool
    truth: list
    release: list
    published: list  # the release with its negatives
    blanks: int
    figures: dict


def make_row(group, key, truth_cells, release_cells, categories, settings):
    sides = truth_cells or {}, release_cells or {}
    truth, published = ([exact(side.get(category, 0)) for category in categories] for side in sides)
    if any(count < 0 for count in truth):
        raise ValueError("a negative count in the truth")
    release = [max(count, Fraction(0)) for count in published]
    return Row(
        group,
        *key,
        in_truth=truth_cells is not None,
        in_release=release_cells is not None,
        truth=truth,
        release=release,
        published=published,
        blanks=sum(blank(count) for side in sides for count in side.values()),
        figures=row_figures(truth, release, settings),
    )


# Many rows


def cells_of(rows):
    return [cell for row in rows for cell in zip(row.truth, row.release, strict=True)]


def total(rows, figure):
    return sum(row.figures[figure] for row in rows)


def split(rows, key):
    return {value: [row for row in rows if key(row) == value] for value in union(map(key, rows))}


def roll_up(rows):
    """A line of by_map or by_time."""
    return {
        "rows": len(rows),
        "blind_rows": total(rows, "blind"),
        **{name: total(rows, name) / len(rows) for name in ("score", *PARTS)},
        **{name: total(rows, name) for name in ("truth_total", "release_total")},
        **confusion(cells_of(rows)),
    }


def coverage(rows, threshold):
    return {
        "seen_share": ratio(sum(sum(keep(row.truth, threshold)) for row in rows), total(rows, "truth_total")),
        "truth_only_rows": sum(not row.in_release for row in rows),
        "release_only_rows": sum(not row.in_truth for row in rows),
        "empty_rows": sum(not any(row.truth + row.release) for row in rows),
        "blind_rows": total(rows, "blind"),
        "clipped_cells": sum(count < 0 for row in rows for count in row.published),
        "missing_cells": sum(row.blanks for row in rows),
    }


# Trend


def parts(key):
    return key if isinstance(key, tuple) else (key,)


def in_time_order(times):
    """Column by column; a column of month names goes by the calendar."""
    columns = list(zip(*map(parts, times), strict=True))
    for i, column in enumerate(columns):
        if all(isinstance(value, str) and value[:3].lower() in MONTHS for value in column):
            columns[i] = [MONTHS.index(value[:3].lower()) for value in column]
    order = dict(zip(times, zip(*columns, strict=True), strict=True))
    return sorted(times, key=order.get)


def fit(points):
    """How well the release follows the truth along a list of (truth, release) points."""
    mean_t, mean_r = mean(t for t, _ in points), mean(r for _, r in points)
    spread_t = sum((t - mean_t) ** 2 for t, _ in points)
    spread_r = sum((r - mean_r) ** 2 for _, r in points)
    if not spread_t:
        return {"r2": None, "shifted_r2": None, "correlation": None}
    return {
        "r2": 1 - sum((t - r) ** 2 for t, r in points) / spread_t,
        "shifted_r2": 1 - sum((t - (r - mean_r + mean_t)) ** 2 for t, r in points) / spread_t,
        "correlation": ratio(sum((t - mean_t) * (r - mean_r) for t, r in points), root(spread_t * spread_r)),
    }


def defined(fits, name):
    return [one[name] for one in fits if one[name] is not None]


def trend(fits):
    r2 = defined(fits, "r2")
    return {
        "series": len(fits),
        "undefined": len(fits) - len(r2),
        "r2_mean": mean(r2),
        "r2_median": median(r2) if r2 else None,
        "shifted_r2_mean": mean(defined(fits, "shifted_r2")),
        "correlation_mean": mean(defined(fits, "correlation")),
    }


# Error measures


def percent_error(truth, release, zero_truth):
    if truth or zero_truth == "one":
        return 100 * (release - truth) / (truth or 1)
    return 200 * ((release > 0) - (release < 0))


def error_measures(pairs, zero_truth):
    differences = [r - t for t, r in pairs]
    percents = [percent_error(t, r, zero_truth) for t, r in pairs if t or zero_truth != "skip"]
    return {
        "n": len(pairs),
        "mae": mean(map(abs, differences)),
        "rmse": root(mean(d * d for d in differences)),
        "mean_error": mean(differences),
        "mape": mean(map(abs, percents)),
        "malpe": mean(percents),
        "over_5_percent": mean(abs(percent) > 5 for percent in percents),
        "over_10_percent": mean(abs(percent) > 10 for percent in percents),
    }


def total_errors(rows, zero_truth):
    return error_measures([(sum(row.truth), sum(row.published)) for row in rows], zero_truth)


def long_tail(rows, settings):
    cells = cells_of(rows)
    relative = [abs(r - t) / max(t, 1) for t, r in cells if r > 0]
    return {
        "overlap": ratio(sum(map(min, cells)), sum(map(max, cells))),
        "spurious_rate": mean(t == 0 for t, r in cells if r > 0),
        "drop_rate": mean(r <= 0 for t, r in cells if t > settings["drop_above"]),
        **{f"within_{size}_percent": mean(100 * own < size * (1 - EDGE) for own in relative) for size in (10, 25, 50)},
    }


def errors(rows, settings):
    cells = [cell for row in rows for cell in zip(row.truth, row.published, strict=True)]
    relative = [abs(r - t) / max(t, 1) for t, r in cells if r > 0]
    largest = sorted((t for t, _ in cells if t > 0), reverse=True)[: settings["drop_top"] or 0]
    return {
        "cells": error_measures(cells, settings["zero_truth"]),
        "totals": total_errors(rows, settings["zero_truth"]),
        **long_tail(rows, settings),
        "median_relative_error": median(relative) if relative else None,
        "top_drop_rate": mean(r <= 0 for t, r in cells if largest and t >= largest[-1]),
    }


# The whole release


class Job:
    """Every group's scored rows, over the categories and the time axis that the groups share."""

    def __init__(self, truths, releases, settings):
        if releases.keys() - truths.keys():
            raise ValueError("a group that the truth lacks")
        self.settings = read_settings(settings)
        everything = [*truths.values(), *releases.values()]
        self.categories = union(*(cells for table in everything for cells in table.values()))
        self.axis = in_time_order(union(time for table in everything for _, time in table))
        self.timed = self.axis != [None]
        self.rows = []
        for group, truth in truths.items():
            release = releases.get(group, {})
            for key in union(truth, release):
                self.rows.append(make_row(group, key, truth.get(key), release.get(key), self.categories, self.settings))

    def curve(self, rows, count):
        """A (truth, release) point for every time on the axis; `count` picks a number from a side's counts."""
        moments = [[row for row in rows if row.time == time] for time in self.axis]
        return [(sum(count(row.truth) for row in now), sum(count(row.release) for row in now)) for now in moments]

    def map_curves(self, rows):
        return {place: self.curve(own, sum) for place, own in split(rows, lambda row: row.place).items()}

    def category_curves(self, rows):
        return {name: self.curve(rows, lambda counts, i=i: counts[i]) for i, name in enumerate(self.categories)}

    def series(self, curves):
        """{(name, window): fit}."""
        size = self.settings["trend_window"] or len(self.axis)
        return {
            (name, start // size): fit(points[start : start + size])
            for name, points in curves.items()
            for start in range(0, len(points), size)
        }

    def trends(self, rows, score):
        if not self.timed:
            return {"trend": None, "combined_score": None}
        groups = split(rows, lambda row: row.group).values()
        by_map = [one for own in groups for one in self.series(self.map_curves(own)).values()]
        by_category = [one for own in groups for one in self.series(self.category_curves(own)).values()]
        followed = mean(min(max(r2, 0), 1) for r2 in defined(by_map, "r2"))
        weight = self.settings["trend_weight"]
        return {
            "trend": {"by_map": trend(by_map), "by_category": trend(by_category)},
            "combined_score": None if followed is None else (1 - weight) * score + weight * followed,
        }

    def summary(self, groups=None):
        rows = [row for row in self.rows if groups is None or row.group in groups]
        score = total(rows, "score") / len(rows)
        weighted = sum(row.figures["score"] * row.figures["truth_total"] for row in rows)
        return {
            "rows": len(rows),
            "categories": len(self.categories),
            "score": score,
            "score_sum": total(rows, "score"),
            "weighted_score": ratio(weighted, total(rows, "truth_total")),
            "penalties": {part: total(rows, part) / len(rows) for part in PARTS},
            "confusion": confusion(cells_of(rows)),
            "coverage": coverage(rows, self.settings["threshold"]),
            **self.trends(rows, score),
            "errors": errors(rows, self.settings) if self.settings["errors"] else None,
        }

    def segment(self, rows):
        if not self.settings["errors"]:
            return roll_up(rows)
        return roll_up(rows) | long_tail(rows, self.settings) | {"mae": errors(rows, self.settings)["cells"]["mae"]}

    def size_class(self, row):
        return max(edge for edge in (0, *self.settings["size_classes"]) if edge <= sum(row.truth))

    def tables(self):
        rows = self.rows
        maps, categories = self.map_curves(rows), self.category_curves(rows)
        places = split(rows, lambda row: row.place)
        found = {
            "rows": {(row.place, row.time): row.figures for row in rows},
            "by_map": {place: self.segment(own) | fit(maps[place]) for place, own in places.items()},
            "by_category": {
                name: {
                    "truth_total": sum(row.truth[i] for row in rows),
                    "release_total": sum(row.release[i] for row in rows),
                    **confusion((row.truth[i], row.release[i]) for row in rows),
                    **fit(categories[name]),
                }
                for i, name in enumerate(self.categories)
            },
        }
        if self.timed:
            found["by_time"] = {time: self.segment(own) for time, own in split(rows, lambda row: row.time).items()}
            found["by_category_time"] = {
                (name, time): {"truth_total": t, "release_total": r}
                for name, points in categories.items()
                for time, (t, r) in zip(self.axis, points, strict=True)
                if t or r
            }
        if self.settings["trend_window"]:
            found["map_series"], found["category_series"] = self.series(maps), self.series(categories)
        if self.settings["errors"]:
            found["by_size"] = {
                edge: {"score": total(own, "score") / len(own), **total_errors(own, self.settings["zero_truth"])}
                for edge, own in split(rows, self.size_class).items()
            }
        return found
