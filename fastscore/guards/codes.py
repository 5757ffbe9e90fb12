"""Codes that pass for numbers, and codes that being taken for numbers has damaged."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from fastscore.core.errors import quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Extreme
from fastscore.tables.source import RELEASE

LEAST_HIGH_SENTINEL = 999_999  # The least positive number that `is_sentinel` accepts.


def is_sentinel(number: float) -> bool:
    """Tell whether a number is one digit over and over, as -666666666 and 999999 are, and too odd to be meant."""
    return re.fullmatch(r"-999|-(\d)\1{3,}|9{6,}", f"{number:.15g}") is not None


def _extremes(evidence: Evidence) -> Iterator[Extreme]:
    """Yield the extremes of whole tables, from those that were noted for their parts."""
    noted: defaultdict[tuple[int, str | None], list[float]] = defaultdict(list)  # By side and variable.
    for side, value, variable in evidence.extremes:
        noted[side, variable].append(value)
    for table in evidence.tables:
        for count in table.extreme_counts:
            noted[table.side, None].append(count)
    for (side, variable), values in noted.items():
        yield Extreme(side, min(values), variable)
        yield Extreme(side, max(values), variable)


def sentinels(evidence: Evidence) -> Iterator[Notice]:
    """Warn of numbers that look like codes for a missing value. A count of the truth is not quoted, even so."""
    for side, value, variable in _extremes(evidence):
        if not is_sentinel(value):
            continue
        place = f"In {evidence.tables[side].source.label}"
        code = f"{value:.0f}"
        consequence = "looks like a code for a missing one. If it is, it distorts the figures: name it with"
        if variable is None and side != RELEASE:
            yield Notice("sentinel", f"{place}, the largest count {consequence} --missing-values.")
        else:
            subject = f"the count {code}" if variable is None else f"the value {code} of {quoted(variable)}"
            text = f"{place}, {subject} {consequence} --missing-values={code}."
            yield Notice("sentinel", text, {"missing_values": (code,)})


def uneven_codes(evidence: Evidence) -> Iterator[Notice]:
    """Warn of codes of several lengths, of which a prefix was taken."""
    lengths_per_column = Counter(name for name, _ in set(evidence.inputs.derivations.code_lengths))
    for name in sorted(name for name, count in lengths_per_column.items() if count > 1):
        text = (
            f"The values of {quoted(name)} differ in length, so their prefixes may be wrong. That is how lost leading "
            "zeros look: write the column as text. If a table has lines for several levels, keep only the finest."
        )
        yield Notice("uneven-codes", text)


def rounded_codes(evidence: Evidence) -> Iterator[Notice]:
    """Warn of long codes that were stored as numbers with too few digits."""
    for label, name in sorted(set(evidence.inputs.types.rounded_codes)):
        if name not in evidence.quantities:
            text = (
                f"In {label}, column {quoted(name)} has codes that a spreadsheet or a float has rounded, as in "
                "3.60610E+14, so different codes may have become one. Export the column again as text."
            )
            yield Notice("rounded-codes", text)


def numbers_as_levels(evidence: Evidence) -> Iterator[Notice]:
    """Warn of columns that could be amounts with too many marks among them, or with a unit on each."""
    for name in evidence.numbers_as_levels:
        text = (
            f"Most values of {quoted(name)} look like numbers, but more than five are not, so each was taken for a "
            "level of its own. If they are amounts, remove any unit or name the column in --numeric. If they are "
            "codes, name it in --categorical."
        )
        yield Notice("mostly-numbers", text)
