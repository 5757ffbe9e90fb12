"""Totals and subtotals among a table's columns, keys and levels, as its first lines show them."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.sums import find_sums

MOST_OBSERVATIONS = 64
ROUGHLY = 0.02  # How near a noisy total comes to the sum of its parts.


def total_line(label: str, column: str, *values: object) -> Notice:
    """The warning for lines that hold sums."""
    excluded = tuple(f"{column}={'' if value is None else value}" for value in values)
    text = (
        f"In {label}, column {quoted(column)} holds {first_few(values)}: that looks like a total, the sum of other "
        "rows, "
        "but was counted like them. Leave it out with --exclude "
        f"{quoted(excluded[0])}{' and so on' * (len(values) > 1)}."
    )
    return Notice("total", text, {"exclude": excluded})


def total_columns(label: str, names: Sequence[str]) -> Notice:
    """The warning for a wide table's columns that do."""
    text = (
        f"In {label}, column {first_few(names)} looks like a row total or a subtotal, but was scored as a category. "
        "Leave it out with --ignore."
    )
    return Notice("total", text, {"ignore": tuple(names)})


def totals_among_lines(label: str, levels: pl.DataFrame, counts: Floats, *, is_whole: bool) -> Iterator[Notice]:
    """For each column of `levels`, its values whose `counts` [line, column] are the sum of other values'."""
    if counts.shape[1] > MOST_OBSERVATIONS:
        counts = counts[:, np.nansum(counts, axis=0).argsort()[-MOST_OBSERVATIONS:]]
    for name in levels.columns:
        members, labels = factorize(pick(levels, [name]))
        if labels.height < 3:
            continue
        others, _ = factorize(pick(levels, [other for other in levels.columns if other != name]))
        # The fullest observations say most. The one in which a sample ends may lack some of its lines.
        fullness = np.bincount(others)
        fullness[others[-1]] *= is_whole or fullness.size == 1
        chosen = np.argsort(-fullness, kind="stable")[: max(MOST_OBSERVATIONS // counts.shape[1], 3)]
        places = np.full(len(fullness), -1)
        places[chosen] = np.where(fullness[chosen] > 0, np.arange(len(chosen)), -1)
        inside, matrix = places[others] >= 0, np.zeros((labels.height, len(chosen), counts.shape[1]))
        np.add.at(matrix, (members[inside], places[others][inside]), np.nan_to_num(counts[inside], posinf=0, neginf=0))
        if found := find_sums(matrix.reshape(labels.height, -1)):
            yield total_line(label, name, *labels.to_series().gather(found))


def is_about_the_rest(totals: Floats) -> bool:
    """Whether the largest of some levels' totals is, noise apart, the sum of the others, and not merely their twin."""
    *rest, largest = np.sort(totals[totals > 0]).tolist() or [0]
    return (
        len(rest) > 1 and largest >= 100 and rest[-1] < 0.9 * largest and abs(sum(rest) - largest) < ROUGHLY * largest
    )
