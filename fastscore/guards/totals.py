"""Totals and subtotals among a table's columns, keys and levels."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Largest
from fastscore.guards.samples import as_matrix, comparable, distinct_lines, first_counts
from fastscore.guards.sums import MOST_OBSERVATIONS, find_sums
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, Request, fold

_TOTAL_COLUMN = re.compile(r"(row[ _]?|grand[ _]?)?(totals?|sum)|all")
MOST_SUMMED_LEVELS = 24
LEAST_TOTAL = 5000  # Below it, the whole could be a multiple by chance.
MOST_TIMES = 17  # Each level of subtotals adds one, and each further dimension with a total doubles it.
ROUGHLY = 0.02  # How near a noisy total comes to the sum of its parts.

Found = tuple[str, Sequence[object]]  # A column, and those of its values that are totals.


def totals_among_the_counts(evidence: Evidence) -> Iterator[Notice]:
    """Columns and lines that hold the sums of others, by their names or by their numbers."""
    for table in evidence.tables:
        found: list[Found] = [(column, [label]) for column, label in sorted(set(table.named_totals))]
        if table.layout.counts:
            counts, summed_over = first_counts(table), _summed_over(table) if evidence.sums_lines else []
            yield from _total_columns(table, counts)
            found += _totals_in_first_lines(table, [*table.layout.keys, *summed_over], counts)
            suspects = [*evidence.largest, *_largest_of(table, summed_over)]
            found += [
                (each.column, [each.value])
                for each in suspects
                if each.side == table.side and _is_total(each, evidence)
            ]
        named = set(table.layout.by.values())
        for column, values in found:
            if column not in named:  # One finding is enough for a column.
                named.add(column)
                yield _total_lines(table, column, values, evidence)


def _total_lines(table: Table, column: str, values: Sequence[object], evidence: Evidence) -> Notice:
    excluded = tuple(f"{column}={'' if value is None else value}" for value in values)
    more = " and so on" if len(values) > 1 else ""
    advice = evidence.advice(
        "Remove it if it is one.", exclude=f"Leave it out with --exclude {quoted(excluded[0])}{more}."
    )
    text = (
        f"In {table.source.label}, column {quoted(column)} holds {first_few(values)}: that looks like a total, the sum "
        f"of other rows, but was counted like them. {advice}"
    )
    return Notice("total", text, {"exclude": excluded})


def _total_columns(table: Table, counts: Floats) -> Iterator[Notice]:
    names = table.layout.counts if table.is_wide else []
    sums = {names[place] for place in find_sums(counts[:MOST_OBSERVATIONS].T)} if names else set()
    if totals := [name for name in names if name in sums or _TOTAL_COLUMN.fullmatch(fold(name))]:
        text = (
            f"In {table.source.label}, column {first_few(totals)} looks like a row total or a subtotal, but was scored "
            "as a category. Leave it out with --ignore."
        )
        yield Notice("total", text, {"ignore": tuple(totals)})


def _summed_over(table: Table) -> list[str]:
    """The columns of a few levels that are not used, so that the lines of all their levels are added up."""
    used = {*table.layout.keys, *table.layout.counts}
    others = comparable(table, [name for name in table.source.sample.columns if name not in used])
    return [name for name in others if distinct_lines(table, [name]) <= MOST_SUMMED_LEVELS]


def _totals_in_first_lines(table: Table, names: list[str], counts: Floats) -> Iterator[Found]:
    """For each of some columns, its values whose `counts` [line, column] are the sum of other values'."""
    levels = pick(table.source.sample, names)
    is_whole = levels.height < SAMPLE_ROWS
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
            yield name, labels.to_series().alias("").gather(found).to_list()


def _counts_by_level(table: Table, names: list[str]) -> dict[str, dict[object, float]]:
    """The count of each level, for those of some columns that turn out to have few."""
    found: dict[str, dict[object, float]] = {name: {} for name in names}
    counts = table.layout.counts
    for piece in table.source.pieces(Request([*names, *counts], SEARCH_BYTES, frozenset(counts))):
        amounts = np.nansum(as_matrix(table.counts(raw := piece.read(), piece.locate)), axis=1)
        for name, totals in list(found.items()):
            ids, levels = factorize(pick(raw, [name]))
            for level, total in zip(levels.to_series(), np.bincount(ids, amounts), strict=True):
                totals[level] = totals.get(level, 0.0) + total
            if len(totals) > MOST_SUMMED_LEVELS:
                del found[name]
        if not found:
            break
    return found


def _largest_of(table: Table, names: list[str]) -> Iterator[Largest]:
    """A total may stand anywhere in the file, so columns that the run did not read are read now."""
    if not names:
        return
    parts = table.source.in_parts(partial(_counts_by_level, table, names), [*names, *table.layout.counts])
    for name in (name for name in names if all(name in part for part in parts)):
        if levels := list(dict.fromkeys(level for part in parts for level in part[name])):
            counts = [sum(part[name].get(level, 0.0) for part in parts) for level in levels]
            yield Largest.among(table.side, name, levels, np.array(counts))


def _is_total(largest: Largest, evidence: Evidence) -> bool:
    """With a total among its lines, a table adds up to exactly some times as much.

    Noise makes that rough, and then a level that happens to be half of all looks the same. So a rough total counts only
    in a release that it has made much larger than the truth.
    """
    if largest.total <= 0:
        return False
    times = round(largest.whole / largest.total)
    if not 2 <= times < min(largest.values, MOST_TIMES):
        return False
    is_round = math.isclose(largest.total, float(f"{largest.total:.2g}"))  # As weights are raked to be.
    could_be_chance = is_round or largest.total / largest.step < LEAST_TOTAL
    if not could_be_chance and math.isclose(times * largest.total, largest.whole, rel_tol=1e-13):
        return True
    is_inflated = largest.side == 1 and evidence.totals is not None and evidence.totals[1] > 1.5 * evidence.totals[0]
    has_no_twin = largest.runner_up is not None and largest.runner_up < 0.9 * largest.total
    return is_inflated and has_no_twin and math.isclose(2 * largest.total, largest.whole, rel_tol=ROUGHLY / 2)
