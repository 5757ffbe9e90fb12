"""Totals and subtotals among a table's columns, keys and levels."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Largest
from fastscore.guards.samples import as_matrix, comparable, distinct_lines, first_counts
from fastscore.guards.sums import MOST_OBSERVATIONS, find_sums
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, PieceRequest, fold

_TOTAL_COLUMN = re.compile(r"(row[ _]?|grand[ _]?)?(totals?|sum)|all")
MOST_SUMMED_LEVELS = 24  # An unused column with more levels is not searched for a total.
LEAST_TOTAL = 5000  # Below it, the whole could be a multiple by chance.
MOST_TIMES = 17  # Each level of subtotals adds one, and each further dimension with a total doubles it.
ROUGHLY = 0.02  # How near a noisy total comes to the sum of its parts.


class TotalLevels(NamedTuple):
    """A column, and those of its values that are totals."""

    column: str
    values: Sequence[object]


def totals_among_the_counts(evidence: Evidence) -> Iterator[Notice]:
    """Warn of columns and lines that hold the sums of others, by their names or by their numbers."""
    for table in evidence.tables:
        findings = [TotalLevels(column, [label]) for column, label in sorted(set(table.named_totals))]
        if table.layout.counts:
            counts = first_counts(table)
            if table.is_wide:
                yield from _total_columns(table, counts)
            findings += _totals_by_their_numbers(table, counts, evidence)
        settled_columns = set(table.layout.by.values())  # The groups of `by` are never added up.
        for finding in findings:
            if finding.column not in settled_columns:  # One finding is enough for a column.
                settled_columns.add(finding.column)
                yield _total_lines(table, finding, evidence)


def _total_columns(table: Table, counts: Floats) -> Iterator[Notice]:
    """Warn of a wide table's columns that are named as totals, or are sums of others in the first `counts`."""
    names = table.layout.counts
    sums = {names[position] for position in find_sums(counts[:MOST_OBSERVATIONS].T)}
    if totals := [name for name in names if name in sums or _TOTAL_COLUMN.fullmatch(fold(name))]:
        text = (
            f"In {table.source.label}, column {first_few(totals)} looks like a row total or a subtotal, but was scored "
            "as a category. Leave it out with --ignore."
        )
        yield Notice("total", text, {"ignore": tuple(totals)})


def _total_lines(table: Table, finding: TotalLevels, evidence: Evidence) -> Notice:
    """Make the warning for lines that are totals."""
    column, values = finding
    exclusions = tuple(f"{column}={'' if value is None else value}" for value in values)
    and_so_on = " and so on" if len(values) > 1 else ""
    advice = evidence.advice(
        "Remove it if it is one.", exclude=f"Leave it out with --exclude {quoted(exclusions[0])}{and_so_on}."
    )
    text = (
        f"In {table.source.label}, column {quoted(column)} holds {first_few(values)}: that looks like a total, the sum "
        f"of other rows, but was counted like them. {advice}"
    )
    return Notice("total", text, {"exclude": exclusions})


def _totals_by_their_numbers(table: Table, counts: Floats, evidence: Evidence) -> Iterator[TotalLevels]:
    """Find the levels that are sums of others: in the first `counts`, and then by each column's largest level."""
    summed_over = _summed_over(table) if evidence.sums_lines else []
    yield from _totals_in_first_lines(table, [*table.layout.keys, *summed_over], counts)
    for largest in (*evidence.largest, *_largest_levels(table, summed_over)):
        if largest.side == table.side and _is_total(largest, evidence):
            yield TotalLevels(largest.column, [largest.value])


def _summed_over(table: Table) -> list[str]:
    """Return the columns of a few levels that are not used, so that the lines of all their levels are added up."""
    used = {*table.layout.keys, *table.layout.counts}
    others = comparable(table, [name for name in table.source.sample.columns if name not in used])
    return [name for name in others if distinct_lines(table, [name]) <= MOST_SUMMED_LEVELS]


def _totals_in_first_lines(table: Table, names: list[str], counts: Floats) -> Iterator[TotalLevels]:
    """Find the levels of each of some columns whose `counts`, as [line, column], are the sum of other levels'.

    A column's levels are compared within groups, each of the lines that agree in all the other columns.
    """
    lines = pick(table.source.sample, names)
    is_whole_table = lines.height < SAMPLE_ROWS
    if counts.shape[1] > MOST_OBSERVATIONS:
        largest_columns = np.nansum(counts, axis=0).argsort()[-MOST_OBSERVATIONS:]
        counts = counts[:, largest_columns]
    most_groups = max(MOST_OBSERVATIONS // counts.shape[1], 3)
    for name in lines.columns:
        levels = factorize(pick(lines, [name]))
        if levels.distinct.height < 3:
            continue
        group_ids = factorize(pick(lines, [other for other in lines.columns if other != name])).ids
        group_ranks = _rank_fullest_groups(group_ids, most_groups, is_whole_table=is_whole_table)
        group_count = min(most_groups, len(group_ranks))
        observed = _counts_by_level_and_group(levels, group_ranks[group_ids], group_count, counts)
        if sums := find_sums(observed):
            yield TotalLevels(name, levels.distinct.to_series().alias("").gather(sums).to_list())


def _rank_fullest_groups(group_ids: Ids, most_groups: int, *, is_whole_table: bool) -> Ints:
    """Number the groups with the most lines from 0, since they say most. Give -1 to every other group."""
    sizes = np.bincount(group_ids)
    if not is_whole_table and len(sizes) > 1:
        sizes[group_ids[-1]] = 0  # The group in which a sample ends may lack some of its lines.
    fullest = np.argsort(-sizes, kind="stable")[:most_groups]
    ranks = np.full(len(sizes), -1)
    ranks[fullest] = np.where(sizes[fullest] > 0, np.arange(len(fullest)), -1)
    return ranks


def _counts_by_level_and_group(levels: Factorized, groups: Ints, group_count: int, counts: Floats) -> Floats:
    """Add up the lines' counts as [level, observation], with an observation for each group and column of counts.

    `groups` has the group of each line, or -1 to leave the line out.
    """
    level_count = levels.distinct.height
    is_used = groups >= 0
    sums = np.zeros((level_count, group_count, counts.shape[1]))
    np.add.at(sums, (levels.ids[is_used], groups[is_used]), np.nan_to_num(counts[is_used], posinf=0, neginf=0))
    return sums.reshape(level_count, -1)


def _largest_levels(table: Table, names: list[str]) -> Iterator[Largest]:
    """Find the largest level of each of some columns that the run did not read.

    A total may stand anywhere in the file, so they are read now.
    """
    if not names:
        return
    parts = table.source.in_parts(partial(_counts_by_level, table, names), [*names, *table.layout.counts])
    for name in names:
        if not all(name in part for part in parts):
            continue
        levels = list(dict.fromkeys(level for part in parts for level in part[name]))
        if levels:
            counts = [sum(part[name].get(level, 0.0) for part in parts) for level in levels]
            yield Largest.among(table.side, name, levels, np.array(counts))


def _counts_by_level(table: Table, names: list[str]) -> dict[str, dict[object, float]]:
    """Read some columns, and return the count of each level for those that turn out to have few."""
    by_column: dict[str, dict[object, float]] = {name: {} for name in names}
    count_columns = table.layout.counts
    request = PieceRequest([*names, *count_columns], SEARCH_BYTES, numbers=frozenset(count_columns))
    for piece in table.source.pieces(request):
        raw = piece.read()
        line_totals = np.nansum(as_matrix(table.counts(raw, piece.locate)), axis=1)
        for name, by_level in list(by_column.items()):
            ids, levels = factorize(pick(raw, [name]))
            for level, total in zip(levels.to_series(), np.bincount(ids, line_totals), strict=True):
                by_level[level] = by_level.get(level, 0.0) + total
            if len(by_level) > MOST_SUMMED_LEVELS:
                del by_column[name]
        if not by_column:
            break
    return by_column


def _is_total(largest: Largest, evidence: Evidence) -> bool:
    """Tell whether a column's largest level is a total, in which case the table adds up to some times as much.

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
    is_roughly_half = math.isclose(2 * largest.total, largest.whole, rel_tol=ROUGHLY / 2)
    return is_inflated and has_no_twin and is_roughly_half
