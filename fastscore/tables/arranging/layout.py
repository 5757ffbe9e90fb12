"""What each column of a table is: a key, a count, or nothing to score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, flag, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns
from fastscore.core.validation import by_column
from fastscore.tables.columns import numbers
from fastscore.tables.source import Source, find_column, fold, has_digit, sentence, stacked

Kind = Literal["wide", "long", "records"]

# The names that pandas gives to an index, and to any other column without a name.
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_UNNAMED = re.compile(r"Unnamed: \d+")
_STARTS_AS_NUMBER = re.compile(r"[^a-zA-Z]*[0-9]")
_UNSPLIT = re.compile(r"[0-9][^\w.-]+[0-9]")  # A line whose separator was not found.


@dataclass
class Layout:
    """One table's columns by role, under the table's own names."""

    kind: Kind
    by: dict[str, str]  # From the user's name to the table's. A truth may lack some or all.
    map: list[str]
    time: list[str]
    category: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)  # Skipped in a wide table, as long as they hold no number.
    unused: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that tell the table's cells apart."""
        return list(dict.fromkeys([*self.by.values(), *self.map, *self.time, *self.category]))


def category_label(column: str) -> str:
    """Return the category of a wide table's column. One without a name is the blank category."""
    return "" if _UNNAMED.fullmatch(column) else column


def quotable_names(columns: list[str]) -> list[str]:
    """Return the names that a message may show. The "header" of a file without one is made of counts."""
    names = [name for name in columns if not _UNNAMED.fullmatch(name)]
    may_be_data = any(_STARTS_AS_NUMBER.match(name) or _UNSPLIT.search(name) for name in names)
    return _without_digits(names) if may_be_data else names


def _without_digits(names: list[str]) -> list[str]:
    return [name for name in names if not has_digit(name)]


def missing_column(name: str, role: str, source: Source, side: str) -> InputError:
    """Make the error for a column that a source lacks. It says which columns there are, and what to do."""
    columns = source.sample.columns
    quotable = quotable_names(columns)
    may_lack_header = source.separator and role in ("map_keys", "time_keys")
    shown = _without_digits(quotable) if may_lack_header else quotable
    message = f"{sentence(source.label)} has no column {quoted(name)} ({flag(role)})."
    if shown:
        message += f" It has {first_few(shown, limit=12, total=len(columns))}."
    message += did_you_mean(name, quotable if has_digit(name) else shown)
    if source.separator and len(columns) == 1:
        message += " Only one column was found: set --separator."
    elif source.separator and len(shown) < len(columns):
        message += f" If the file has no header, name its columns with --{side}-columns."
    return InputError(message)


def numeric_columns(sample: pl.DataFrame, columns: list[str]) -> dict[str, float | None]:
    """Return the share of each column's values that are numbers, or None for a text column with no values."""
    dtypes = dict(zip(sample.columns, sample.dtypes, strict=True))
    shares: dict[str, float | None] = {name: float(dtypes[name].is_numeric()) for name in columns}
    text_types = (pl.String, pl.Categorical, pl.Enum, pl.Null)
    text_columns = [name for name in columns if dtypes[name].base_type() in text_types]
    if text_columns and sample.height:
        shares |= _numeric_shares_of_text(sample, text_columns)
    return shares


def _numeric_shares_of_text(sample: pl.DataFrame, columns: list[str]) -> dict[str, float | None]:
    values = stacked(sample, columns)
    is_number = values.cast(pl.Float64, strict=False).is_not_nan().fill_null(False).to_numpy(writable=True)
    is_filled = is_number.copy()
    unread = np.flatnonzero(~is_number)  # Only those that a cast cannot read need the slower look.
    if len(unread):
        text = numbers.tidy(values.gather(unread))
        is_number[unread] = numbers.looks_numeric(text).fill_null(False)
        is_filled[unread] = text.is_not_null()
    number_counts = is_number.reshape(len(columns), -1).sum(axis=1)
    filled_counts = is_filled.reshape(len(columns), -1).sum(axis=1)
    return {
        name: number_count / filled_count if filled_count else None
        for name, number_count, filled_count in zip(columns, number_counts, filled_counts, strict=True)
    }


def is_index(name: str, source: Source) -> bool:
    """Tell whether a column's name says that it is the index which pandas or R has written."""
    return bool(_INDEX.fullmatch(name)) or (name == "" and source.sample.columns[0] == "")


def detect_layout(
    source: Source, columns: Columns, side: str, withheld: Sequence[str] = (), indexes: Sequence[str] = ()
) -> Layout:
    """Give each column of a source its role.

    A table is long if it has the category and a column of counts, records if it has the category alone, and otherwise
    wide. The `withheld` columns are counts although they start with marks alone, and the `indexes` are none.
    """

    def required(role: str) -> dict[str, str]:
        names = getattr(columns, role)
        stored_names = _stored_names(names, source)
        for name in names:
            if name not in stored_names:
                raise missing_column(name, role, source, side)
        return stored_names

    map_columns = list(required("map_keys").values())
    time_columns = list(required("time_keys").values())
    by_columns = required("by") if side == "release" else _stored_names(columns.by, source)
    ignored = _stored_names(columns.ignore, source).values()
    layout = Layout(kind="wide", by=by_columns, map=map_columns, time=time_columns)
    if _stored_names(columns.category, source):
        layout.category = list(required("category").values())
        count = _count_column(source, columns, other_roles={*layout.keys, *ignored})
        layout.kind = "long" if count else "records"
        layout.counts = [count] if count else []
    taken = [*layout.by.values(), *layout.map, *layout.time, *layout.category, *layout.counts]
    if len(set(taken)) < len(taken):
        raise InputError(f"In {source.label}, one column is named twice in the flags, in different case.")
    skipped = {*taken, *ignored, *indexes}
    layout.unused = [name for name in source.sample.columns if name not in skipped and not is_index(name, source)]
    if layout.kind == "wide" and source.sample.height:
        _sort_wide_columns(layout, source, withheld)
        if columns.category and (columns.where or columns.exclude):
            layout.counts = _selected_categories(layout.counts, columns) or layout.counts
    return layout


def _stored_names(names: Sequence[str], source: Source) -> dict[str, str]:
    """Map each of the user's names to the source's spelling of it. Leave out those that the source lacks."""
    present = source.sample.columns
    spellings = {name: find_column(name, present) for name in names}
    return {name: stored_name for name, stored_name in spellings.items() if stored_name is not None}


def _count_column(source: Source, columns: Columns, other_roles: set[str]) -> str | None:
    """Return the first column that `count` names, or the one called count, unless it has another role."""
    for name in _stored_names(columns.count or ["count"], source).values():
        if name not in other_roles and name not in source.descriptive:
            return name
    return None


def _selected_categories(categories: list[str], columns: Columns) -> list[str]:
    """Return those of a wide table's columns that `where` and `exclude` keep, as values of the category."""

    def values_named_in(assignments: Sequence[str]) -> set[str]:
        named: set[str] = set()
        for name, values in by_column(assignments).items():
            if find_column(name, columns.category):
                named.update(map(fold, values))
        return named

    wanted = values_named_in(columns.where)
    unwanted = values_named_in(columns.exclude)
    if wanted:
        categories = [category for category in categories if fold(category) in wanted]
    return [category for category in categories if fold(category) not in unwanted]


def _sort_wide_columns(layout: Layout, source: Source, withheld: Sequence[str]) -> None:
    """Sort the columns of a wide table that have no role yet into counts, text and unused ones."""
    descriptive = [name for name in layout.unused if name in source.descriptive]
    candidates = [name for name in layout.unused if name not in source.descriptive]
    shares = numeric_columns(source.sample, candidates)
    shares |= {name: 1.0 for name in withheld if name in shares}
    for name, share in shares.items():
        is_empty_and_unnamed = share is None and not category_label(name)
        if share == 0 or is_empty_and_unnamed:
            layout.text.append(name)
        else:
            layout.counts.append(name)
    layout.unused = layout.text + descriptive
    if not layout.counts:
        raise InputError(
            f"{sentence(source.label)} has no column of counts. "
            "If it lists records, or has a line for each category, name that column with --category."
        )
    if worded := [name for name in layout.text if shares[name] == 0]:
        message = f"In {source.label}, columns that hold no numbers were skipped: {first_few(worded)}."
        layout.warnings.append(Notice("text-column", message, {"ignore": tuple(worded)}))
