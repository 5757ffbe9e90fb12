"""What the first lines of two tables say against scoring them as they are. It costs the same at any size."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick, take
from fastscore.tables import numbers, records
from fastscore.tables.layout import quotable_names
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, Request, find_column, fold, values_of
from fastscore.tables.sums import ODDS, find_sums
from fastscore.tables.table import Table
from fastscore.tables.totals import MOST_OBSERVATIONS, is_about_the_rest, total_columns, total_line, totals_among_lines

_TOTAL = re.compile(r"(row[ _]?|grand[ _]?)?(totals?|sum)|all")
MOST_SUMMED_LEVELS = 24
LEAST_SHARED_ROWS = 8


class Head(NamedTuple):
    """A table's sample, cleaned."""

    keys: pl.DataFrame
    counts: Floats  # [line, column]


def _as_matrix(counts: pl.DataFrame) -> Floats:
    return counts.to_numpy().astype(np.float64, copy=False).clip(-1e18, 1e18)


def _head_of(table: Table) -> Head:
    sample, label = table.source.sample, table.source.label
    return Head(table.clean_keys(sample, lambda _: label), _as_matrix(table.counts(sample, lambda _: label)))


def screen(sides: list[Table], columns: Columns, *, sums_all: bool = False) -> None:
    """Refuse, or leave warnings with the tables. `sums_all` says that repeated keys are added up in any case."""
    columns = replace(columns, sum_duplicates=columns.sum_duplicates or sums_all)
    heads = []
    for table in sides:
        if table.layout.kind == "records":
            records.refuse_counting_a_table(table)
        with suppress(InputError):  # The reading proper will say where.
            heads.append(_head_of(table))
            for notice in _of_one(table, heads[-1], columns):
                table.warn(notice)
    if len(heads) == 2 and all(table.is_wide for table in sides) and not columns.sum_duplicates:
        for notice in _identical_columns(sides, heads):
            sides[1].warn(notice)


def _of_one(table: Table, head: Head, columns: Columns) -> Iterator[Notice]:
    sample, label, names = table.source.sample, table.source.label, table.layout.counts
    if table.layout.kind == "records":
        yield from records.unused_weights(table)
        yield from _odd_first_line(table, head.keys)
        return
    if table.is_wide:
        found = {names[at] for at in find_sums(head.counts[:MOST_OBSERVATIONS].T)}
        if totals := [name for name in names if name in found or _TOTAL.fullmatch(fold(name))]:
            yield total_columns(label, totals)
    levels = {own: head.keys[key.column] for key, own in table.keys}
    if columns.sum_duplicates:
        yield from records.summed_records(table)
        others = [
            name for name in sample.columns if name not in {*levels, *names} and not sample[name].dtype.is_nested()
        ]
        summed = {name: values_of(sample, name) for name in others if sample[name].dtype != pl.Object}
        levels |= {name: own for name, own in summed.items() if own.n_unique() <= MOST_SUMMED_LEVELS}
    by = {own for key, own in table.keys if key.role == "by"}
    for notice in totals_among_lines(label, pl.DataFrame(levels), head.counts, is_whole=sample.height < SAMPLE_ROWS):
        if not any(notice.remedy["exclude"][0].startswith(f"{name}=") for name in by):
            yield notice
    if summed_over := [name for name in levels if name not in {own for _, own in table.keys}]:
        yield from _totals_summed_over(table, summed_over)
    if table.side and head.counts.size:
        yield from sentinels(label, float(np.nan_to_num(head.counts).max()))


def sentinels(label: str, extreme: float) -> Iterator[Notice]:
    """Of a release's lowest or highest count."""
    if numbers.is_sentinel(extreme):
        text = (
            f"In {label}, the count {extreme:.0f} looks like a code for a missing one. If it is, it distorts the "
            f"figures: name it with --missing-values={extreme:.0f}."
        )
        yield Notice("sentinel", text, {"missing_values": (f"{extreme:.0f}",)})


def _totals_by_level(table: Table, names: list[str]) -> dict[str, dict[object, float]]:
    """For each of some columns that has few levels."""
    found: dict[str, dict[object, float]] = {name: {} for name in names}
    counts = table.layout.counts
    for piece in table.source.pieces(Request([*names, *counts], SEARCH_BYTES, frozenset(counts))):
        amounts = np.nansum(_as_matrix(table.counts(raw := piece.read(), piece.locate)), axis=1)
        for name, totals in list(found.items()):
            ids, levels = factorize(pick(raw, [name]))
            for level, total in zip(levels.to_series(), np.bincount(ids, amounts), strict=True):
                totals[level] = totals.get(level, 0.0) + total
            if len(totals) > MOST_SUMMED_LEVELS:
                del found[name]
        if not found:
            break
    return found


def _totals_summed_over(table: Table, names: list[str]) -> Iterator[Notice]:
    """A level that is a total may stand anywhere in the file, so these few columns are read to its end."""
    parts = table.source.in_parts(partial(_totals_by_level, table, names), [*names, *table.layout.counts])
    for name in (name for name in names if all(name in part for part in parts)):
        levels = dict.fromkeys(level for part in parts for level in part[name])
        totals = {level: sum(part[name].get(level, 0.0) for part in parts) for level in levels}
        sums = np.array(list(totals.values()))
        is_exact = math.isclose(2 * sums.max(), sums.sum(), rel_tol=1e-12)
        if len(sums) <= MOST_SUMMED_LEVELS and is_about_the_rest(sums) and (table.side or is_exact):
            yield total_line(table.source.label, name, max(totals, key=totals.__getitem__))


def _odd_first_line(table: Table, keys: pl.DataFrame) -> Iterator[Notice]:
    """Among records of text alone, a row of labels shows only in that none of its values comes again."""
    ids = [factorize(key.to_frame()).ids for key in keys if key.dtype == pl.String]
    is_lone = [np.bincount(own) == 1 for own in ids]
    if (
        table.source.separator
        and len(ids) > 1
        and keys.height > 20
        and all(own[0] and own.sum() == 1 for own in is_lone)
    ):
        piece = next(table.raw_pieces(SEARCH_BYTES))
        text = (
            f"In {piece.locate(0)}: this looks like a row of labels, but was counted as a record. Remove it if it is "
            "one."
        )
        yield Notice("label-row", text)


def _shared_rows(sides: list[Table], heads: list[Head]) -> tuple[Floats, Floats]:
    """Both sides' counts of some rows. If the samples are of different ones, the release's first piece is searched."""
    truth, release = heads[0], sides[1]

    def partners(keys: pl.DataFrame) -> tuple[list[int], list[int]]:
        ours, theirs = (pick(own, truth.keys.columns).with_row_index() for own in (truth.keys, keys))
        pairs = ours.join(theirs, on=truth.keys.columns, nulls_equal=True, maintain_order="left").head(SAMPLE_ROWS)
        return pairs["index"].to_list(), pairs["index_right"].to_list()

    if truth.keys.equals(heads[1].keys):
        return truth.counts, heads[1].counts
    ours, theirs = partners(heads[1].keys)
    if len(ours) >= LEAST_SHARED_ROWS or heads[1].keys.height < SAMPLE_ROWS:
        return truth.counts[ours], heads[1].counts[theirs]
    piece = next(release.raw_pieces(SEARCH_BYTES))
    ours, theirs = partners(release.clean_keys(raw := piece.read(), piece.locate))
    return truth.counts[ours], _as_matrix(release.counts(take(raw, np.array(theirs, np.int32)), piece.locate))


def _identical_columns(sides: list[Table], heads: list[Head]) -> Iterator[Notice]:
    names, others = (table.layout.counts for table in sides)
    places = {name: at for at, name in enumerate(others)}
    pairs = [
        (at, places[own])
        for at, name in enumerate(names)
        if (own := name if name in places else find_column(name, others[:MOST_OBSERVATIONS])) is not None
    ]
    if len(pairs) < 2:
        return
    ours, theirs = map(list, zip(*pairs, strict=True))
    truth, release = _shared_rows(sides, heads)
    truth, release = truth[:, ours], release[:, theirs]
    filled, equal = (truth > 0).sum(axis=0), ((truth == release) & (truth > 0)).sum(axis=0)
    is_same = (truth == release).all(axis=0)
    chance = (equal[~is_same].sum() + 1) / (filled[~is_same].sum() + 1)  # Of a count that is left as it was.
    is_odd = is_same & (chance < 0.9) & (filled * math.log(chance) + math.log(len(pairs) * ODDS) < 0)
    if is_odd.any() and (odd := quotable_names([names[ours[at]] for at in np.flatnonzero(is_odd)])):
        text = (
            f"Column {first_few(odd)} is the same on both sides while others differ, as a code or a public figure "
            f"would be, but was scored as a category. Leave it out with --ignore {quoted(','.join(odd[:8]))}."
        )
        yield Notice("identical-column", text, {"ignore": tuple(odd)})
