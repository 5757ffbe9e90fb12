"""Codes that pass for numbers, and codes that being taken for numbers has damaged."""

import re
from collections import Counter
from collections.abc import Iterator

from fastscore.core.errors import quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Extreme

LEAST_HIGH_SENTINEL = 999_999


def is_sentinel(number: float) -> bool:
    """Whether a number is one digit over and over, as -666666666 and 999999 are, and too odd to be meant."""
    return re.fullmatch(r"-999|-(\d)\1{3,}|9{6,}", f"{number:.15g}") is not None


def _extremes(evidence: Evidence) -> Iterator[Extreme]:
    """Those of whole tables, from those of their parts."""
    found = [*evidence.extremes]
    found += [Extreme(table.side, count) for table in evidence.tables for count in table.extreme_counts]
    for side, variable in dict.fromkeys((extreme.side, extreme.variable) for extreme in found):
        values = [extreme.value for extreme in found if (extreme.side, extreme.variable) == (side, variable)]
        yield from (Extreme(side, value, variable) for value in (min(values), max(values)))


def sentinels(evidence: Evidence) -> Iterator[Notice]:
    """Numbers that look like codes for a missing value. A count of the truth is not quoted, even so."""
    for side, value, variable in _extremes(evidence):
        if not is_sentinel(value):
            continue
        place, code = f"In {evidence.tables[side].source.label}", f"{value:.0f}"
        consequence = "looks like a code for a missing one. If it is, it distorts the figures: name it with"
        if variable is None and side == 0:
            yield Notice("sentinel", f"{place}, the largest count {consequence} --missing-values.")
        else:
            subject = f"the count {code}" if variable is None else f"the value {code} of {quoted(variable)}"
            text = f"{place}, {subject} {consequence} --missing-values={code}."
            yield Notice("sentinel", text, {"missing_values": (code,)})


def uneven_codes(evidence: Evidence) -> Iterator[Notice]:
    """Codes of several lengths, of which a prefix was taken."""
    lengths = Counter(name for name, _ in set(evidence.inputs.derivations.code_lengths))
    for name in sorted(name for name, count in lengths.items() if count > 1):
        text = (
            f"The values of {quoted(name)} differ in length, so their prefixes may be wrong. That is how lost leading "
            "zeros look: write the column as text. If a table has lines for several levels, keep only the finest."
        )
        yield Notice("uneven-codes", text)


def rounded_codes(evidence: Evidence) -> Iterator[Notice]:
    """Long codes that were stored as numbers with too few digits."""
    for label, name in sorted(set(evidence.inputs.types.rounded_codes)):
        if name not in evidence.quantities:
            text = (
                f"In {label}, column {quoted(name)} has codes that a spreadsheet or a float has rounded, as in "
                "3.60610E+14, so different codes may have become one. Export the column again as text."
            )
            yield Notice("rounded-codes", text)


def numbers_as_levels(evidence: Evidence) -> Iterator[Notice]:
    """Columns that could be amounts with too many marks among them, or with a unit on each."""
    for name in evidence.numbers_as_levels:
        text = (
            f"Most values of {quoted(name)} look like numbers, but more than five are not, so each was taken for a "
            "level of its own. If they are amounts, remove any unit or name the column in --numeric. If they are "
            "codes, name it in --categorical."
        )
        yield Notice("mostly-numbers", text)
