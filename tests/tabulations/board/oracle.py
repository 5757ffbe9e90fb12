"""What a review board asks of synthetic records, as the definitions read. It imports nothing from the product.

A table is a list of dicts. A blank is None, a mark is text, and a date is a number of seconds.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
from scipy import stats

from tests.tabulations.oracle import copies, is_number, marginal, shares

EQUAL_WITHIN = 1e-6


def mean(values):
    """The mean of the values that are defined, if any is."""
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def largest(values):
    return max((value for value in values if value is not None), default=None)


def share(flags):
    return mean([float(flag) for flag in flags])


def quantile(values, fraction):
    return float(np.quantile(values, fraction)) if len(values) else None


def narrowed(records, columns):
    return [{name: record[name] for name in columns} for record in records]


def numbers_of(records, name):
    return [float(record[name]) for record in records if is_number(record[name])]


def is_numeric(truth, name):
    marks = {record[name] for record in truth if isinstance(record[name], str)}
    return len(set(numbers_of(truth, name))) > 20 and len(marks) <= 5


def tvd(truth_cells, release_cells):
    """The distance between two lists of cells. A release of nothing is as far off as can be."""
    if not truth_cells or not release_cells:
        return 1.0 if truth_cells else None
    t, s = Counter(truth_cells), Counter(release_cells)
    return sum(abs(t[cell] / t.total() - s[cell] / s.total()) for cell in t | s) / 2


def cells_of(records, columns):
    return [tuple(record[name] for name in columns) for record in records]


def ks(first, second):
    if not first or not second:
        return None
    return float(max(abs(np.mean(np.array(first) <= x) - np.mean(np.array(second) <= x)) for x in {*first, *second}))


def sd(numbers):
    if not numbers:
        return None
    return float(np.std(numbers)) if len(set(numbers)) > 1 else 0.0


def wasserstein(truth, release):
    """The distance over the truth's sd. Of a constant truth, it is defined only if there is none."""
    if not truth or not release:
        return None
    distance = float(stats.wasserstein_distance(truth, release))
    return distance / sd(truth) if sd(truth) else None if distance else 0.0


def of_numbers(truth, release):
    """The figures of a numeric column, from each side's numbers."""
    figures = {
        "ks": ks(truth, release),
        "wasserstein": wasserstein(truth, release),
        "outside_share": share(not min(truth) <= number <= max(truth) for number in release) if truth else None,
    }
    for side, numbers in (("truth", truth), ("release", release)):
        figures |= {f"{side}_p{percent:02}": quantile(numbers, percent / 100) for percent in (1, 50, 99)}
        figures |= {f"{side}_mean": mean(numbers), f"{side}_sd": sd(numbers)}
        figures[f"{side}_zero_share"] = share(number == 0 for number in numbers)
    return figures


def of_column(sides, levelled, name, numeric):
    truth, release = ([record[name] for record in records] for records in sides)
    figures = {
        "kind": "numeric" if numeric else "categorical",
        "tvd": tvd(*(cells_of(records, [name]) for records in levelled)),
        "truth_blank_share": share(value is None for value in truth),
        "release_blank_share": share(value is None for value in release),
        "lost_levels": None if numeric else len(set(truth) - set(release)),
        "new_levels": None if numeric else len(set(release) - set(truth)),
    }
    return figures | of_numbers(*(numbers_of(records, name) if numeric else [] for records in sides))


def of_marginal(levelled, columns):
    p, q = (shares(records, columns) for records in levelled)
    n, m = map(len, levelled)
    expected = sum(math.sqrt(2 / math.pi * part * (1 - part) * (1 / n + 1 / m)) for part in p.values()) / 2
    figures = marginal(levelled, columns)
    return figures | {
        "expected_tvd": expected,
        "excess_tvd": figures["tvd"] - expected,
        "max_share_error": float(max(abs(p[cell] - q[cell]) for cell in p | q)),
        "invented_share": float(sum(q[cell] for cell in q if cell not in p)),
    }


def impossible(levelled, columns):
    """The impossible cells as (pair, the release's share, the expected share), and the release's share in any."""
    truth, release = levelled
    counts = {name: Counter(record[name] for record in truth) for name in columns}
    lines, guilty = [], set()
    for first, second in combinations(columns, 2):
        cells = cells_of(release, (first, second))
        for cell in set(cells) - set(cells_of(truth, (first, second))):
            product = counts[first][cell[0]] * counts[second][cell[1]]
            if product >= 20 * len(truth):
                lines.append((f"{first}+{second}", cells.count(cell) / len(release), product / len(truth) ** 2))
                guilty |= {index for index, own in enumerate(cells) if own == cell}
    return sorted(lines), len(guilty) / len(release)


def k_marginal(distances):
    return 1000 * (1 - mean(distances)) if distances else None


def k_marginal_within_map(levelled, columns, place):
    segments = [defaultdict(list), defaultdict(list)]
    for by_segment, records in zip(segments, levelled, strict=True):
        for segment, record in zip(cells_of(records, place), records, strict=True):
            by_segment[segment].append(record)
    distances = [
        tvd(*(cells_of(by_segment[segment], pair) for by_segment in segments))
        for segment in {*segments[0], *segments[1]}
        for pair in combinations([name for name in columns if name not in place], 2)
    ]
    return k_marginal([1 if distance is None else distance for distance in distances])


def distances_between(queries, targets, truth, columns, numeric):
    """The distance from each query to each target."""
    total = np.zeros((len(queries), len(targets)))
    for name in columns:
        ours, theirs = (np.array([record[name] for record in records], object) for records in (queries, targets))
        differ = (ours[:, None] != theirs).astype(float)
        numbers = numbers_of(truth, name) if name in numeric else []
        if len(set(numbers)) > 1:
            a, b = (np.array([x if is_number(x) else np.nan for x in values], float) for values in (ours, theirs))
            gaps = np.minimum(1, abs(a[:, None] - b) / (max(numbers) - min(numbers)))
            differ = np.where(np.isnan(gaps), differ, gaps)
        total += differ
    return total / len(columns)


def closer_share(to_truth, to_holdout):
    return mean(0.5 if abs(lead) <= EQUAL_WITHIN else float(lead > 0) for lead in to_holdout - to_truth)


def nearest(truth, release, holdout, columns, numeric):
    """The figures of `nearest` when no record is left out of the draw, and the table of percentiles."""
    to_truth = distances_between(release, truth, truth, columns, numeric).min(axis=1)
    among = distances_between(truth, truth, truth, columns, numeric)
    within = [np.delete(row, own).min() for own, row in enumerate(among) if len(truth) > 1]
    limit = quantile(within, 0.05)
    figures = {
        "median": quantile(to_truth, 0.5),
        "p05": quantile(to_truth, 0.05),
        "truth_median": quantile(within, 0.5),
        "truth_p05": limit,
        "close_share": share(distance <= limit + EQUAL_WITHIN for distance in to_truth) if within else None,
        "truth_close_share": share(distance <= limit + EQUAL_WITHIN for distance in within),
    }
    if holdout:
        to_holdout = distances_between(release, holdout, truth, columns, numeric).min(axis=1)
        figures["closer_share"] = closer_share(to_truth, to_holdout)
        figures["expected_closer_share"] = len(truth) / (len(truth) + len(holdout))
    percentiles = {
        percent: {
            "release_distance": quantile(to_truth, percent / 100),
            "truth_distance": quantile(within, percent / 100),
        }
        for percent in range(101)
    }
    return figures, percentiles


def disclosure(truth, release, known, secret):
    t_k, s_k = (Counter(cells_of(records, known)) for records in (truth, release))
    t, s = (Counter(cells_of(records, [*known, secret])) for records in (truth, release))
    sums = {
        "unique_in_truth": sum(t_k[k] == 1 for k in t_k),
        "unique_in_both": sum(t_k[k] == 1 == s_k[k] for k in t_k),
        "truth_disclosed": sum(t[cell] for cell in t if t[cell] == t_k[cell[:-1]]),
        "disclosed": sum(t[cell] for cell in t if s[cell] == s_k[cell[:-1]] > 0),
        "cap": sum(t[cell] * s[cell] / s_k[cell[:-1]] for cell in t if s_k[cell[:-1]]),
        "baseline_cap": sum(count**2 for count in Counter(cells_of(truth, [secret])).values()) / len(truth),
    }
    return {name: total / len(truth) for name, total in sums.items()}


def label_of(value):
    return f"{value:g}" if is_number(value) else value or ""


def ranks_of_levels(sides, levelled, name, is_binned):
    """What sorts a column's levels: bins go by their numbers, and then labels alphabetically, a blank being empty."""
    ranks = {}
    for records, levels in zip(sides, levelled, strict=True):
        for (value,), (level,) in zip(cells_of(records, [name]), cells_of(levels, [name]), strict=True):
            ranks[level] = (0, value) if is_binned and is_number(value) else (1, label_of(value))
    return ranks


def naturally(label):
    """What sorts the labels of a categorical column for a reader: numbers by size, then text, and last the blank."""
    return (0, label) if is_number(label) else (2, "") if label is None else (1, label)


def edges_of(numbers):
    """The edges of the bins at the exact quantiles. A value that is two or more of those has a bin of its own."""
    rising = [Fraction(repr(number)) for number in sorted(numbers)]
    places = [Fraction(step * (len(rising) - 1), 20) for step in range(21)]
    quantiles = [float(rising[int(at)] + (rising[math.ceil(at)] - rising[int(at)]) * (at % 1)) for at in places]
    just_above = [math.nextafter(value, math.inf) for value in quantiles if quantiles.count(value) > 1]
    return sorted({*quantiles[1:-1], *just_above})


def cut_at(records, edges):
    """The records, with the number of its bin in place of each number of a column that has edges."""
    return [
        record | {name: bisect_right(edges[name], record[name]) for name in edges if is_number(record[name])}
        for record in records
    ]


def transitions(records, levels, ranks, user, order):
    """Each record's levels with those of the same person's next one."""
    histories = defaultdict(list)
    for record, own in zip(records, levels, strict=True):
        if record[user] is not None and is_number(record[order]):
            histories[record[user]].append(((record[order], [ranks[name][own[name]] for name in ranks]), own))
    in_order = ([own for _, own in sorted(history, key=lambda entry: entry[0])] for history in histories.values())
    return [step for history in in_order for step in pairwise(history)]


def people(sides, levelled, ranks, user, order):
    """The figures of `users`, and each column's `transition_tvd`."""
    sizes = [
        list(Counter(record[user] for record in records if record[user] is not None).values()) for records in sides
    ]
    figures = {"truth": len(sizes[0]), "release": len(sizes[1]), "records_ks": ks(*sizes)}
    if not order:
        return figures, {}
    steps = [transitions(*side, ranks, user, order) for side in zip(sides, levelled, strict=True)]
    by_column = {
        name: None if name == order else tvd(*([(now[name], then[name]) for now, then in side] for side in steps))
        for name in ranks
    }
    return figures | {"transition_tvd": mean(by_column.values())}, by_column


def judge(
    truth, release, *, whole_truth, columns, edges, numeric=(), categorical=(), map_keys=(), user=None, order=None
):
    """The summary and tables of one release, but for copies and secrets. `whole_truth` decides kinds and bins."""
    unbinned = {*categorical, *map_keys}
    numeric = [name for name in columns if name in numeric or (is_numeric(whole_truth, name) and name not in unbinned)]
    sides = [truth, release]
    edges = {name: edges_of(numbers_of(whole_truth, name)) for name in numeric} | edges
    levelled = [narrowed(cut_at(records, edges), columns) for records in sides]
    ranks = {name: ranks_of_levels(sides, levelled, name, name in numeric) for name in columns}
    by_column = {name: of_column(sides, levelled, name, name in numeric) for name in columns}
    marginals = [names for way in (1, 2) for names in combinations(columns, way)]
    by_marginal = {"+".join(names): of_marginal(levelled, names) for names in marginals}
    impossible_cells, impossible_share = impossible(levelled, columns)
    summary = copies([narrowed(records, columns) for records in sides]) | {
        "truth_records": len(truth),
        "release_records": len(release),
        "k_marginal": k_marginal([line["tvd"] for line in by_marginal.values() if line["way"] == 2]),
        "k_marginal_within_map": k_marginal_within_map(levelled, columns, map_keys) if map_keys else None,
        "impossible_share": impossible_share,
        "worst_ks": largest(line["ks"] for line in by_column.values()),
        "worst_wasserstein": largest(line["wasserstein"] for line in by_column.values()),
    }
    if user:
        summary["users"], transition_tvds = people(sides, levelled, ranks, user, order)
        for name, distance in transition_tvds.items():
            by_column[name]["transition_tvd"] = distance
    distributions = {}
    for name in columns:
        p, q = (shares(records, [name]) for records in levelled)
        levels = sorted(ranks[name], key=ranks[name].get if name in numeric else naturally)
        distributions[name] = {level: (p[level,], q[level,]) for level in levels}
    return {
        "summary": summary,
        "numeric": numeric,
        "by_column": by_column,
        "by_marginal": by_marginal,
        "impossible": impossible_cells,
        "distributions": distributions,
    }


def board(truth, release, *, holdout=None, with_nearest=False, known=(), secret=(), **design):
    """The summary and every table of one release. The `design` is that of `judge`."""
    want = judge(truth, release, **design)
    summary = want["summary"]
    if holdout:
        summary["holdout"] = judge(truth, holdout, **design)["summary"]
    if with_nearest:
        summary["nearest"], want["distances"] = nearest(truth, release, holdout, design["columns"], want["numeric"])
    truth, release, holdout = (cut_at(records, design["edges"]) for records in (truth, release, holdout or []))
    for name in secret:
        figures = summary.setdefault("disclosure", {})[name] = disclosure(truth, release, known, name)
        if holdout:
            unseen = disclosure(holdout, release, known, name)
            figures |= {"holdout_disclosed": unseen["disclosed"], "holdout_cap": unseen["cap"]}
    return want
