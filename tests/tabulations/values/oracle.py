"""`values`, slowly and obviously, on lists of dicts. It imports nothing of the product.

A line has `area`, `day` and `kind`. A release has `v` and perhaps a `margin`, and a truth has `v`. None is a blank.
"""

import math
from collections import defaultdict
from fractions import Fraction
from statistics import fmean, median

import numpy as np

EDGES = [0, 10, 100, 1000, 10_000, 100_000]


def key_of(line):
    return line["area"], line["day"], line["kind"]


def true_cells(lines, function, nest):
    """Return each cell's true value and size."""
    if function is None:
        return {key_of(line): (line["v"], None if line["v"] is None else abs(line["v"])) for line in lines}
    records = defaultdict(list)
    for line in lines:
        area, *others = key_of(line)
        for code in [area[:length] for length in nest] if nest else [area]:
            records[code, *others] += [line["v"]] * line.get("count", 1)
    return {key: (apply(function, amounts), len(amounts)) for key, amounts in records.items() if amounts}


def apply(function, records):
    amounts = [amount for amount in records if amount is not None]
    if function == "count":
        return len(records)
    if function == "distinct":
        return len(set(amounts))
    total = sum(Fraction(str(amount)) for amount in amounts)
    if function == "sum":
        return float(total)
    if not amounts:
        return None
    if function == "mean":
        return float(total / len(amounts))
    return float(np.quantile(amounts, 0.5 if function == "median" else float(function[1:]) / 100))


def cells_of(truth, release, function=None, tolerance=None, nest=()):
    """Return a dict for each cell that either side has."""
    true, published = true_cells(truth, function, nest), {key_of(line): line for line in release}
    cells = []
    for key in {**true, **published}:
        t, size = true.get(key, (None, 0 if function else None))
        line = published.get(key, {"v": None, "margin": None})
        r = line["v"]
        if key not in true and r is not None and function in ("count", "distinct", "sum"):
            t = 0
        status = {(1, 1): "compared", (1, 0): "withheld", (0, 1): "spurious"}.get((t is not None, r is not None))
        within = None
        if status == "compared" and tolerance is not None:
            limit = line["margin"] if tolerance == "margin" else tolerance
            if isinstance(limit, str):
                limit = abs(t) * float(limit.rstrip("%")) / 100
            if limit is not None:
                within = abs(r - t) <= limit or (
                    bool(t % 1 or r % 1) and math.isclose(abs(r - t), limit, rel_tol=1e-13)
                )
        has_truth = key in true and t is not None
        cells.append(
            {"key": key, "t": t, "r": r, "size": size, "status": status, "within": within}
            | {"has_truth": has_truth, "is_listed": key in published}
        )
    return cells


def _ratio(part, whole):
    return part / whole if whole else None


def _mean(numbers):
    return fmean(numbers) if numbers else None


def _quantile(numbers, share):
    return float(np.quantile(numbers, share)) if numbers else None


def _pairs(cells):
    return [(cell["t"], cell["r"]) for cell in cells if cell["status"] == "compared"]


def part_figures(cells):
    compared, withheld, spurious = (
        sum(cell["status"] == status for cell in cells) for status in ("compared", "withheld", "spurious")
    )
    errors = [r - t for t, r in _pairs(cells)]
    return {
        "compared": compared,
        "withheld": withheld,
        "spurious": spurious,
        "withheld_rate": _ratio(withheld, compared + withheld),
        "spurious_rate": _ratio(spurious, compared + spurious),
        "mae": _mean([abs(error) for error in errors]),
        "rmse": math.sqrt(fmean([error**2 for error in errors])) if errors else None,
        "mean_error": _mean(errors),
        "max_abs_error": max(map(abs, errors), default=None),
        "within": _mean([cell["within"] for cell in cells if cell["within"] is not None]),
        "same_sign": _mean([np.sign(t) == np.sign(r) for t, r in _pairs(cells)]),
    }


def _grouped(cells, key):
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return groups


def _squares(xs, ys):
    xs, ys = list(map(Fraction, xs)), list(map(Fraction, ys))
    return sum(x * y for x, y in zip(xs, ys, strict=True)) - sum(xs) * sum(ys) / max(len(xs), 1)


def _correlation(pairs):
    ts, rs = [t for t, _ in pairs], [r for _, r in pairs]
    scale = _squares(ts, ts) * _squares(rs, rs)
    return float(_squares(ts, rs)) / math.sqrt(scale) if scale else None


def _r2_median(cells):
    fits = []
    for series in _grouped(cells, lambda cell: (cell["key"][0], cell["key"][2])).values():
        ts = [t for t, _ in _pairs(series)]
        if len(set(ts)) > 1:
            fits.append(1 - sum((t - r) ** 2 for t, r in _pairs(series)) / float(_squares(ts, ts)))
    return median(fits) if fits else None


def _gain(true_values):
    return sum(max(t, 0) / math.log2(1 + place) for place, t in enumerate(true_values, 1))


def _top_figures(cells, length):
    overlaps, gains = [], []
    for segment in _grouped(cells, lambda cell: cell["key"][:2]).values():
        true_list = sorted((cell["t"] for cell in segment if cell["has_truth"]), reverse=True)[:length]
        published = [cell for cell in segment if cell["r"] is not None]
        listed = sorted(published, key=lambda cell: (-cell["r"], str(cell["key"][2])))[:length]
        if true_list:
            overlaps.append(sum(cell["has_truth"] and cell["t"] >= true_list[-1] for cell in listed) / len(true_list))
        if _gain(true_list):
            gains.append(_gain([cell["t"] or 0 for cell in listed]) / _gain(true_list))
    return {"top_overlap": _mean(overlaps), "top_ndcg": _mean(gains)}


def _nest_figures(cells, nest):
    gaps, alike = [], _grouped(cells, lambda cell: cell["key"][1:])
    for parent in cells:
        code, *others = parent["key"]
        if parent["r"] is None or len(code) == nest[-1]:
            continue
        length = nest[nest.index(len(code)) + 1]
        children = [
            cell["r"]
            for cell in alike[*others]
            if (cell["is_listed"] or cell["status"]) and len(cell["key"][0]) == length
            if cell["key"][0].startswith(code)
        ]
        if children and None not in children:
            gaps.append(float(abs(Fraction(str(parent["r"])) - sum(Fraction(str(child)) for child in children))))
    return {"inconsistent_rate": _mean([gap > 1e-9 for gap in gaps]), "max_gap": max(gaps, default=None)}


def figures(cells, top=None, nest=()):
    pairs = _pairs(cells)
    absolute, relative = [abs(r - t) for t, r in pairs], [abs(r - t) / abs(t) for t, r in pairs if t]
    return {
        **part_figures(cells),
        "median_abs_error": _quantile(absolute, 0.5),
        "p95_abs_error": _quantile(absolute, 0.95),
        "median_relative_error": _quantile(relative, 0.5),
        "p95_relative_error": _quantile(relative, 0.95),
        "correlation": _correlation(pairs),
        "r2_median": _r2_median(cells),
        **(_top_figures(cells, top) if top else dict.fromkeys(["top_overlap", "top_ndcg"])),
        **(_nest_figures(cells, nest) if nest else dict.fromkeys(["inconsistent_rate", "max_gap"])),
    }


def by_part(cells, nest=()):
    """Return the figures by part and level, with the first letter of the area as the breakdown `area:1`."""
    levels = {
        "map": lambda cell: cell["key"][0],
        "time": lambda cell: cell["key"][1],
        "category": lambda cell: cell["key"][2],
        "size": lambda cell: None if cell["size"] is None else max(edge for edge in EDGES if edge <= cell["size"]),
        "area:1": lambda cell: cell["key"][0][:1],
    }
    if nest:
        levels["nest"] = lambda cell: len(cell["key"][0])
    return {
        (part, str(level)): part_figures(members)
        for part, level_of in levels.items()
        for level, members in _grouped([cell for cell in cells if cell["status"]], level_of).items()
        if level is not None
    }
