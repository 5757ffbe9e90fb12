"""`tabulate` and `marginals` as their definitions read, on lists of dicts. It imports nothing from the product."""

import math
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from tests import oracle

UNMATCHED = object()
SIZES = (0, 10, 100, 1000, 10_000, 100_000)


def errors(pairs, zero_truth):
    gaps = [r - t for t, r in pairs]
    bases = {"symmetric": lambda d: abs(d) / 2 or 1, "one": lambda _: 1}
    percents = [100 * (r - t) / (t or bases[zero_truth](r - t)) for t, r in pairs if t or zero_truth != "skip"]
    rmse, mean_truth = math.sqrt(np.mean(np.square(gaps))), np.mean([t for t, _ in pairs])

    def mean(values):
        return float(np.mean(values)) if values else None

    sizes = sorted(map(abs, percents))
    return {
        "n": len(pairs),
        "mae": mean([abs(gap) for gap in gaps]),
        "rmse": rmse,
        "mean_error": mean(gaps),
        "mape": mean(sizes),
        "malpe": mean(percents),
        "over_5_percent": mean([size > 5 for size in sizes]),
        "over_10_percent": mean([size > 10 for size in sizes]),
        "max_abs_error": float(max(map(abs, gaps))),
        "cv": 100 * rmse / mean_truth if mean_truth else None,
        "p90_abs_percent_error": float(sizes[-(-9 * len(sizes) // 10) - 1]) if sizes else None,
    }


def tabulate(sides, level, table, listed_areas=(), zero_truth="symmetric", all_lines=None, size_by="area"):
    """One level and table, which are functions of a line that give its label, or UNMATCHED."""
    counts, sizes = [Counter(), Counter()], Counter()
    for side, lines in enumerate(sides):
        for line in lines:
            counts[side][level(line), table(line)] += line.get("count", 1)
            sizes[level(line)] += line.get("count", 1) if side == 0 else 0
    areas = {*sizes, *listed_areas} - {UNMATCHED}
    cells = list({table(line) for line in all_lines or [*sides[0], *sides[1]]} - {UNMATCHED})
    pairs = {(area, cell): (counts[0][area, cell], counts[1][area, cell]) for area in areas for cell in cells}
    by_area, within, blind = {}, [], []
    for area in areas:
        t, published = zip(*(pairs[area, cell] for cell in cells), strict=True)
        r = [max(count, 0) for count in published]
        largest = float(max(abs(a - b) for a, b in zip(t, published, strict=True)))
        by_area[area] = {"truth_total": float(sum(t)), "release_total": float(sum(r)), "max_abs_error": largest}
        by_area[area]["score"] = float(oracle.row_score(t, r)["score"])
        by_area[area]["blind"] = t != published and bool(oracle.row_score(t, r)["blind"])
        if sum(t) + sum(r):
            blind.append(by_area[area]["blind"])
        if sizes[area] >= 500:
            tops = [cell for cell, count in enumerate(r) if count == max(r)]
            within.append(
                bool(sum(t) and sum(r))
                and all(abs(r[cell] / sum(r) - t[cell] / sum(t)) <= 0.05 + 1e-12 for cell in tops)
            )
    totals = [sum(line[name] for line in by_area.values()) for name in ("truth_total", "release_total")]
    scores = [line["score"] for line in by_area.values() if line["truth_total"] or line["release_total"]]
    whole = errors(list(pairs.values()), zero_truth) | {
        "areas": len(areas),
        "cells": len(cells),
        "score": float(np.mean(scores)) if scores else None,
        "blind_share": float(np.mean(blind)) if blind else None,
        "tvd": sum(abs(t / totals[0] - max(r, 0) / totals[1]) for t, r in pairs.values()) / 2 if all(totals) else None,
        "largest_share_within": float(np.mean(within)) if within else None,
    }
    in_classes = defaultdict(list)
    for (area, cell), pair in pairs.items():
        size = sizes[area] if size_by == "area" else pair[0]
        in_classes[cell, max(edge for edge in SIZES if edge <= size)].append(pair)
    by_size = {key: errors(members, zero_truth) for key, members in in_classes.items()}
    by_cell = {cell: errors([pairs[area, cell] for area in areas], zero_truth) for cell in cells}
    return {"by_table": {(): whole}, "by_cell": by_cell, "by_size": by_size, "by_area": by_area}


def is_number(value):
    return isinstance(value, int | float)


def binned(sides, numeric):
    """Each side's records, with the numeric columns cut at the truth's quantiles. Marks stay as they are."""
    quantiles = {
        name: np.quantile([line[name] for line in sides[0] if is_number(line[name])], np.arange(21) / 20).tolist()
        for name in numeric
    }

    def level(name, value):
        if name not in quantiles or not is_number(value):
            return value
        if quantiles[name].count(value) > 1:
            return "exactly", value
        return sum(edge <= value + 1e-11 for edge in quantiles[name][1:-1])

    return [[{name: level(name, value) for name, value in line.items()} for line in lines] for lines in sides]


def shares(lines, columns):
    counts = Counter(tuple(line[name] for name in columns) for line in lines)
    return Counter({cell: count / len(lines) for cell, count in counts.items()})


def marginal(sides, columns):
    p, q = (shares(lines, columns) for lines in sides)
    n, cells = list(map(len, sides)), p.keys() | q.keys()
    c = n[1] / sum(n)
    both = {cell: p[cell] * n[0] + q[cell] * n[1] for cell in cells}
    pmse = sum(both[cell] * (q[cell] * n[1] / both[cell] - c) ** 2 for cell in cells) / sum(n)
    return {
        "way": len(columns),
        "cells": len(cells),
        "tvd": sum(abs(p[cell] - q[cell]) for cell in cells) / 2,
        "pmse": pmse,
        "s_pmse": pmse / ((len(cells) - 1) * c * (1 - c) ** 2 / sum(n)) if len(cells) > 1 else None,
        "coverage": len(p.keys() & q.keys()) / len(p),
    }


def by_map(sides, place):
    pairs = list(combinations([name for name in sides[0][0] if name != place], 2))
    losses = Counter()
    for pair in pairs:
        p, q = (shares(lines, (place, *pair)) for lines in sides)
        for (segment,), share in shares(sides[0], [place]).items():
            gap = sum(abs(p[cell] - q[cell]) for cell in p.keys() | q.keys() if cell[0] == segment)
            losses[segment] += min(1, gap / share) / len(pairs)
    return {segment: {"k_marginal": 1000 * (1 - loss)} for segment, loss in losses.items()}


def copies(sides):
    truth, release = (Counter(tuple(line.values()) for line in lines) for lines in sides)
    unique = {record for record, count in truth.items() if count == 1}
    new = sum(count for record, count in release.items() if record not in truth)
    return {
        "truth_unique": len(unique),
        "unique_matches": len(unique & release.keys()),
        "new_record_share": new / len(sides[1]),
    }
