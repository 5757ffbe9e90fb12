"""Warnings, each with a code that never changes, so that a job can refuse all but those that it expects."""

from collections.abc import Collection, Iterable, Mapping
from typing import Self

from fastscore.core.errors import InputError

CODES = {
    "unfinished-file": "A folder holds a file that is still being copied or downloaded. It was skipped.",
    "not-a-candidate": "The path of the releases also fits the truth, the holdout or a lookup. That file was skipped.",
    "pooled-candidates": "A path such as `{name}.csv` names several releases, and they were judged as one.",
    "label-row": "A line under the header holds labels or units.",
    "notes": "Lines of notes under the table were skipped.",
    "text-column": "A wide table has a column with no numbers. It was skipped.",
    "row-numbers": "A wide table has a column that numbers its rows. It was skipped.",
    "identical-column": "A column is the same on both sides while others differ, as a code would be.",
    "same-file": "One file is both the truth and the release, and its columns look like those of two sides.",
    "unused-count": "Lines were counted as records, though a column looks like their counts.",
    "unjudged-columns": "The release has numeric columns, such as sums or means, that nothing judged.",
    "unused-weight": "Records were counted, though they have what looks like a survey weight.",
    "summed-records": "`--sum-duplicates` is adding up what look like the codes of records.",
    "total": "A segment, category, column or level looks like the sum of others.",
    "withheld-cells": "The release has marks such as `<10` or `*` in place of counts. They count as blanks.",
    "mostly-withheld": "Over half of a value's cells are withheld, and no gate limits that.",
    "sentinel": "A table has a number such as -666666666, which looks like a code for a missing one.",
    "keys-nearly-meet": "Some keys fail to meet only by their case, their leading zeros or the like.",
    "values-fail-to-meet": "More areas, or values of a column, are on one side only than chance would explain.",
    "rounded-codes": "A spreadsheet or a float has rounded long codes, so different ones may have become one.",
    "mostly-numbers": "A column of many numbers has too many other values, so each value was taken for a level.",
    "uneven-codes": "The codes of which a prefix is taken differ in length.",
    "unmatched": "A lookup has no value for some lines, which were left out.",
    "outside-domain": "Some areas are not in the public domain. They were kept.",
    "one-sided-columns": "Some columns are in one table of records only. They were skipped.",
    "unshared-columns": "Some candidates lack columns that others have. All were measured without those.",
    "identifier": "A column identifies the records of the truth. It was skipped.",
    "weighted-records": "Figures about single records or people left out what was taken for a survey weight.",
    "unplaced-records": "Some records have no person, or no place in the order. The figures about people lack them.",
    "holdout-in-truth": "The holdout copies the truth, so it is no honest baseline.",
    "holdout-differs": "The holdout has faults of its own, so it is a poor baseline.",
    "truth-only-rows": "Some rows are in the truth only.",
    "release-only-rows": "Some rows are in the release only.",
    "truth-only-categories": "Some categories are in the truth only.",
    "release-only-categories": "Some categories are in the release only.",
    "clipped-cells": "The release has negative counts.",
    "missing-cells": "Some counts are blank.",
    "blind-rows": "In some rows no category reaches the threshold.",
    "sees-little": "The counts that the score keeps are under half of the truth's total.",
    "short-history": "A gate follows the history, which has fewer than 3 earlier entries that passed. The gate passed.",
}
SHARED_BY_GROUPS = "Every group is given those cells, so one that lacks them has lower mean errors than it would alone."


class Notice(str):
    """A warning's text, with its code and the keywords that would mend it, if any would."""

    code: str
    remedy: Mapping[str, tuple[str, ...]]

    def __new__(cls, code: str, text: str, remedy: Mapping[str, tuple[str, ...]] | None = None) -> Self:
        """Make a warning, whose code must be one of CODES."""
        assert code in CODES
        notice = super().__new__(cls, text)
        notice.code, notice.remedy = code, remedy or {}
        return notice

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.code, str(self), self.remedy)


def with_codes(warnings: Iterable[str]) -> list[str]:
    """Add each warning's code to its text, as logs show it."""
    return [f"{warning} [{warning.code}]" if isinstance(warning, Notice) else warning for warning in warnings]


def refuse_unexpected(warnings: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse a run that has any warning whose code is not allowed, as `strict` asks."""
    refused = [warning for warning in warnings if isinstance(warning, Notice) and warning.code not in allowed]
    if refused:
        excuse = " ".join(f"--allow {code}" for code in dict.fromkeys(warning.code for warning in refused))
        raise InputError(f"--strict refuses a run with warnings. {' '.join(refused)} To accept that, add {excuse}.")
