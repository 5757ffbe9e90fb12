"""Values that two tables should share, and do not."""

import math
from collections.abc import Iterator

import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Examples, Overlap
from fastscore.runtime.frames import take
from fastscore.tables.near_misses import Cause, different_forms, near_miss
from fastscore.tables.source import SIDES

SURELY_SEEN = 20  # Chance does not hide a value of which so many records are to be expected.
NOTABLE_SHARE, NOTABLE_COUNT = 0.01, 1000  # Such values matter if they are this much of a side, or one is this large.
MUCH_OF_A_SIDE = 0.25
SHOWN = 3


def _expected_of_other_side(overlap: Overlap, side: int) -> pl.Series:
    """The count that each of a side's lone values would have on the other side, if that is smaller."""
    return pl.Series(overlap.lone[side].counts * min(overlap.totals[1 - side] / overlap.totals[side], 1))


def _is_more_than_chance(overlap: Overlap, side: int) -> bool:
    """Whether a side has more values to itself than sampling, or a little noise, would give it."""
    expected, smaller_total = _expected_of_other_side(overlap, side), overlap.totals.min()
    surely_lacking = expected.filter(expected >= SURELY_SEEN)
    if surely_lacking.sum() >= NOTABLE_SHARE * smaller_total or (surely_lacking >= NOTABLE_COUNT).any():
        return True
    # Good and Turing: a new record has a value that a table lacks about as often as the table has a value only once.
    by_chance = overlap.singles[1 - side] / overlap.totals[1 - side] + 2 / math.sqrt(smaller_total)
    return bool(overlap.lone_totals[side] / overlap.totals[side] > by_chance + MUCH_OF_A_SIDE)


def _spelt_apart(overlap: Overlap) -> Cause | None:
    """A lone value may also be a second spelling of one that both sides have."""
    truth, release = (examples.values for examples in overlap.lone)
    if overlap.shared is None:
        return near_miss(truth, release)
    shared = overlap.shared.values
    return near_miss(truth, pl.concat([release, shared])) or near_miss(shared, release)


def _largest_first(examples: Examples) -> str:
    values = pl.DataFrame({str(place): column for place, column in enumerate(examples.values)})
    order = values.with_row_index().sort(pl.Series(-examples.counts), *values.columns).to_series()
    shown = take(values, order.head(SHOWN).to_numpy()).cast(pl.String).fill_null("")
    return first_few([",".join(parts) for parts in shown.rows()], SHOWN) + (" and more" if len(order) > SHOWN else "")


def values_that_fail_to_meet(evidence: Evidence) -> Iterator[Notice]:
    """Areas or values that one side has alone, if they look like the other side's or are too many for chance."""
    for name, overlap in evidence.overlaps:
        if cause := _spelt_apart(overlap):
            yield Notice(
                "keys-nearly-meet", f"Some keys fail to meet in column {quoted(cause.column)}. {cause.described()}"
            )
        elif overlap.totals.all():
            has_none_in_common = overlap.shared is not None and overlap.shared.values.is_empty()
            if has_none_in_common or any(_is_more_than_chance(overlap, side) for side in range(2)):
                yield _fail_to_meet(name, overlap, has_none_in_common)
        elif overlap.shared is None and (cause := different_forms(*(examples.values for examples in overlap.lone))):
            yield Notice(
                "values-fail-to-meet", f"Some values of {quoted(cause.column)} fail to meet. {cause.described()}"
            )


def _fail_to_meet(name: str, overlap: Overlap, has_none_in_common: bool) -> Notice:
    lists = [
        f"only the {side} has {_largest_first(examples)}"
        for side, examples in zip(SIDES, overlap.lone, strict=True)
        if len(examples.counts)
    ]
    truth, release = (examples.values for examples in overlap.lone)
    shared = overlap.shared.values if overlap.shared else truth.clear()
    if truth.height + release.height < SHOWN:  # A value or two that one side lacks say nothing of a column's form.
        shared = shared.clear()
    cause = different_forms(shared if truth.is_empty() else truth, shared if release.is_empty() else release)
    advice = "If they were renamed or recoded, write them one way." if len(lists) > 1 else "Check that none was lost."
    finding = f"No value of {quoted(name)} is" if has_none_in_common else f"Some values of {quoted(name)} are not"
    text = f"{finding} on both sides: {', and '.join(lists)}. {cause.described() if cause else advice}"
    return Notice("values-fail-to-meet", text)


def unmatched_lines(evidence: Evidence) -> Iterator[Notice]:
    """Lines that a lookup has no value for."""
    labels = [table.source.label for table in evidence.tables]
    fate = (
        "Those lines have a blank there."
        if evidence.keeps_unmatched
        else "Those lines were left out of whatever needs the value."
    )
    sentences = []
    for lookup in evidence.inputs.derivations.lookups:
        if misses := [miss for miss in lookup.misses if miss.table in labels]:
            columns = first_few(sorted({miss.column for miss in misses}))
            tables = " and ".join(label for label in labels if any(miss.table == label for miss in misses))
            sentences += [f"For some lines of {tables}, {lookup.label} has no {columns}.", lookup.cause_of(misses)]
    if sentences:
        yield Notice("unmatched", " ".join(filter(None, [*sentences, fate])))


def lookup_values_that_nearly_meet(evidence: Evidence) -> Iterator[Notice]:
    """A value that a lookup spells in two ways splits an area on both sides alike, so no comparison would show it."""
    for lookup in evidence.inputs.derivations.lookups:
        for column, values in lookup.spelt_in_two_ways():
            text = (
                f"In {lookup.label}, column {quoted(column)} has {first_few(values)}, which differ only in upper and "
                "lower case but were kept apart. If they are one, spell it one way."
            )
            yield Notice("keys-nearly-meet", text)
