"""Which columns are values, where no flag names them, and the signs that may stand around their numbers."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import InputError, first_few
from fastscore.core.notices import Notice
from fastscore.guards.records import is_named_as_a_code
from fastscore.tables.arranging.layout import is_index, quotable_names
from fastscore.tables.arranging.row_numbers import reset_indexes
from fastscore.tables.columns import numbers
from fastscore.tables.columns.text import is_textual
from fastscore.tables.source import Source, find_column, values_of
from fastscore.tabulations.values.design import Value

_SIGNED_NUMBER = r"^\s*(?:±|\+/-)?\s*([-−+]?)\s*[$€£]?\s*([-−+]?[0-9.,][0-9.,\s']*?)\s*[$€£%]?\s*$"


def without_signs(text: pl.Series) -> pl.Series:
    """Write numbers without a ± before them, a currency or a percent sign. True and false become 1 and 0."""
    bare = text.cast(pl.String).str.replace(_SIGNED_NUMBER, "${1}${2}")
    return bare.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")


def has_percent_signs(source: Source, name: str) -> bool | None:
    """Tell whether a column's first numbers have percent signs. Return None if it starts with no number."""
    values = values_of(source.sample, name)
    if not is_textual(values.dtype):
        return False
    text = values.cast(pl.String)
    return text.str.contains("%").any() if text.str.contains("[0-9]").any() else None


def _holds_numbers(source: Source, name: str) -> bool | None:
    """Tell whether a column starts with any number. Return None if it starts with blanks alone."""
    values = values_of(source.sample, name)
    if not is_textual(values.dtype) and values.dtype != pl.Null:
        return values.dtype.is_numeric()
    text = numbers.tidy(values.cast(pl.String).str.replace(_SIGNED_NUMBER, "${1}${2}")).drop_nulls()
    return numbers.looks_numeric(text).any() if len(text) else None


class Choice(NamedTuple):
    """The values, and a warning about any columns that might have been values too."""

    values: list[Value]
    warnings: list[Notice]


def values_in_both(truth: Source, release: Source, taken: Collection[str]) -> Choice:
    """Choose each column of numbers that both sides have, unless it is `taken` or is named as codes are."""
    others = [*taken, *truth.descriptive, *reset_indexes(truth)]
    values, doubtful = [], []
    for name in truth.sample.columns:
        if find_column(name, others) or is_index(name, truth):
            continue
        partner = find_column(name, release.sample.columns)
        findings = [_holds_numbers(truth, name), *([_holds_numbers(release, partner)] if partner else [])]
        if partner and any(findings) and not is_named_as_a_code(name):
            values.append(Value(partner, name))
        elif any(findings) or findings == [None, None]:
            doubtful.append(name)
    if not values:
        raise InputError(
            "The tables have no column of numbers in common, beside their keys and codes. Say what to compare with "
            "--value NAME=COLUMN or, if the truth is records, as in --value 'NAME=mean(COLUMN)'."
        )
    if not doubtful:
        return Choice(values, [])
    names = first_few(quotable_names(doubtful)) or "some columns"
    text = (
        f"In {truth.label}, nothing judged {names}. Each is missing from the release, starts with blanks alone, or is "
        "named as a code. Name the values with --value, or leave those out with --ignore."
    )
    return Choice(values, [Notice("unjudged-columns", text, {"ignore": tuple(doubtful)})])
