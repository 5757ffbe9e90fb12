"""Values that two tables should share, and do not."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Examples, Overlap
from fastscore.runtime.frames import take
from fastscore.tables.near_misses import Cause, different_forms, named_by_position, near_miss

SURELY_SEEN = 20  # Chance does not hide a value of which so many records are to be expected.
NOTABLE_SHARE = 0.01  # Such values matter if they are this much of the smaller side together...
NOTABLE_COUNT = 1000  # ...or if one of them is this large.
MUCH_OF_A_SIDE = 0.25  # Any lone values matter if their share of a side exceeds what chance gives by this much.
MOST_SHOWN = 3  # A warning quotes so many values of each side.


def values_that_fail_to_meet(evidence: Evidence) -> Iterator[Notice]:
    """Warn of areas or values that one side has alone, if they look like the other's or are too many for chance."""
    other = f"the {evidence.side_names[1]}"
    for name, overlap in evidence.overlaps:
        if cause := _spelt_apart(overlap):
            text = f"Some keys fail to meet in column {quoted(cause.column)}. {cause.described(second=other)}"
            yield Notice("keys-nearly-meet", text)
        elif overlap.totals.all():
            if _has_none_in_common(overlap) or any(_is_more_than_chance(overlap, side) for side in range(2)):
                yield _fail_to_meet(name, overlap, evidence.side_names)
        elif overlap.shared is None and (cause := different_forms(*overlap.lone_values)):
            text = f"Some values of {quoted(cause.column)} fail to meet. {cause.described()}"
            yield Notice("values-fail-to-meet", text)


def _spelt_apart(overlap: Overlap) -> Cause | None:
    """Find a lone value that is another spelling of one on the other side, or of one that both sides have."""
    truth_only, release_only = overlap.lone_values
    if overlap.shared is None:
        return near_miss(truth_only, release_only)
    shared = overlap.shared.values
    return near_miss(truth_only, pl.concat([release_only, shared])) or near_miss(shared, release_only)


def _has_none_in_common(overlap: Overlap) -> bool:
    return overlap.shared is not None and overlap.shared.values.is_empty()


def _is_more_than_chance(overlap: Overlap, side: int) -> bool:
    """Tell whether a side has more values to itself than sampling, or a little noise, would give it."""
    other_side = 1 - side
    smaller_total = overlap.totals.min()
    # The count that each lone value would have on the other side, scaled down if that side is smaller.
    expected = pl.Series(overlap.lone[side].counts * min(overlap.totals[other_side] / overlap.totals[side], 1))
    surely_lacking = expected.filter(expected >= SURELY_SEEN)
    if surely_lacking.sum() >= NOTABLE_SHARE * smaller_total or (surely_lacking >= NOTABLE_COUNT).any():
        return True
    # Good and Turing: a new record has a value that a table lacks about as often as the table has a value only once.
    share_by_chance = overlap.singles[other_side] / overlap.totals[other_side] + 2 / math.sqrt(smaller_total)
    lone_share = overlap.lone_totals[side] / overlap.totals[side]
    return bool(lone_share > share_by_chance + MUCH_OF_A_SIDE)


def _fail_to_meet(name: str, overlap: Overlap, side_names: Sequence[str]) -> Notice:
    """Make the warning that quotes each side's lone values, with their cause if that shows, or else with advice."""
    finding = f"Some values of {quoted(name)} are not"
    if _has_none_in_common(overlap):
        finding = f"No value of {quoted(name)} is"
    clauses = [
        f"only the {side} has {_quote_largest(examples)}"
        for side, examples in zip(side_names, overlap.lone, strict=True)
        if len(examples.counts)
    ]
    if cause := _differ_in_form(overlap):
        advice = cause.described(second=f"the {side_names[1]}")
    elif len(clauses) > 1:
        advice = "If they were renamed or recoded, write them one way."
    else:
        advice = "Check that none was lost."
    return Notice("values-fail-to-meet", f"{finding} on both sides: {', and '.join(clauses)}. {advice}")


def _differ_in_form(overlap: Overlap) -> Cause | None:
    """Compare the forms of the two sides' lone values. The shared values stand in for a side that has none."""
    truth_values, release_values = overlap.lone_values
    # A value or two that one side lacks say nothing of a column's form.
    if overlap.shared and truth_values.height + release_values.height >= MOST_SHOWN:
        if truth_values.is_empty():
            truth_values = overlap.shared.values
        if release_values.is_empty():
            release_values = overlap.shared.values
    return different_forms(truth_values, release_values)


def _quote_largest(examples: Examples) -> str:
    """Quote the few values with the largest counts, and say so if there are more."""
    values = named_by_position(examples.values)
    order = values.with_row_index().sort(pl.Series(-examples.counts), *values.columns).to_series()
    shown = take(values, order.head(MOST_SHOWN).to_numpy()).cast(pl.String).fill_null("")
    text = first_few([",".join(parts) for parts in shown.rows()], MOST_SHOWN)
    return f"{text} and more" if values.height > MOST_SHOWN else text


def unmatched_lines(evidence: Evidence) -> Iterator[Notice]:
    """Warn of lines that a lookup has no value for."""
    labels = [table.source.label for table in evidence.tables]
    sentences = []
    for lookup in evidence.inputs.derivations.lookups:
        misses = [miss for miss in lookup.misses if miss.table in labels]
        if not misses:
            continue
        columns = first_few(sorted({miss.column for miss in misses}))
        labels_with_misses = {miss.table for miss in misses}
        tables = " and ".join(label for label in labels if label in labels_with_misses)
        sentences.append(f"For some lines of {tables}, {lookup.label} has no {columns}.")
        if cause := lookup.cause_of(misses):
            sentences.append(cause)
    if not sentences:
        return
    if evidence.keeps_unmatched:
        sentences.append("Those lines have a blank there.")
    else:
        sentences.append("Those lines were left out of whatever needs the value.")
    yield Notice("unmatched", " ".join(sentences))


def lookup_values_that_nearly_meet(evidence: Evidence) -> Iterator[Notice]:
    """Warn of a value that a lookup spells in two ways.

    It splits an area on both sides alike, so no comparison of the sides would show it.
    """
    for lookup in evidence.inputs.derivations.lookups:
        for column, values in lookup.spelt_in_two_ways():
            text = (
                f"In {lookup.label}, column {quoted(column)} has {first_few(values)}, which differ only in upper and "
                "lower case but were kept apart. If they are one, spell it one way."
            )
            yield Notice("keys-nearly-meet", text)
