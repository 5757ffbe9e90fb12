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

_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_UNNAMED = re.compile(r"Unnamed: \d+")
_STARTS_AS_NUMBER = re.compile(r"[^a-zA-Z]*[0-9]")
_UNSPLIT = re.compile(r"[0-9][^\w.-]+[0-9]")  # A line whose separator was not found.


@dataclass
class Layout:
    """One table's columns by role, under the table's own names."""

    kind: Kind
    by: dict[str, str]  # From the user's name. A truth may lack some or all.
    map: list[str]
    time: list[str]
    category: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)  # Skipped in a wide table, as long as they hold no number.
    unused: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that tell its cells apart."""
        return list(dict.fromkeys([*self.by.values(), *self.map, *self.time, *self.category]))


def category_label(column: str) -> str:
    """A wide table's column without a name is the blank category."""
    return "" if _UNNAMED.fullmatch(column) else column


def quotable_names(columns: list[str]) -> list[str]:
    """The names that a message may show. The "header" of a file without one is made of counts."""
    names = [name for name in columns if not _UNNAMED.fullmatch(name)]
    may_be_data = any(_STARTS_AS_NUMBER.match(name) or _UNSPLIT.search(name) for name in names)
    return [name for name in names if not (may_be_data and has_digit(name))]


def missing_column(name: str, role: str, source: Source, side: str) -> InputError:
    """Say which columns there are, and what to do."""
    columns = source.sample.columns
    spoken = quotable_names(columns)
    may_be_data = source.separator and role in ("map_keys", "time_keys")
    shown = [column for column in spoken if not (may_be_data and has_digit(column))]
    message = f"{sentence(source.label)} has no column {quoted(name)} ({flag(role)})."
    if shown:
        message += f" It has {first_few(shown, 12, len(columns))}."
    message += did_you_mean(name, spoken if has_digit(name) else shown)
    if source.separator and len(columns) == 1:
        message += " Only one column was found: set --separator."
    elif source.separator and len(shown) < len(columns):
        message += f" If the file has no header, name its columns with --{side}-columns."
    return InputError(message)


def numeric_columns(sample: pl.DataFrame, columns: list[str]) -> dict[str, float | None]:
    """The share of each column's values that are numbers; None for a text column with no values."""
    dtypes = dict(zip(sample.columns, sample.dtypes, strict=True))
    shares: dict[str, float | None] = {name: float(dtypes[name].is_numeric()) for name in columns}
    text = [name for name in columns if dtypes[name].base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Null)]
    if text and sample.height:
        values = stacked(sample, text)
        is_number = values.cast(pl.Float64, strict=False).is_not_nan().fill_null(False).to_numpy(writable=True)
        is_filled = is_number.copy()
        if len(rest := np.flatnonzero(~is_number)):
            others = numbers.tidy(values.gather(rest))
            is_number[rest], is_filled[rest] = numbers.looks_numeric(others).fill_null(False), others.is_not_null()
        counted = (flags.reshape(len(text), -1).sum(axis=1) for flags in (is_number, is_filled))
        shares |= {name: found / of if of else None for name, found, of in zip(text, *counted, strict=True)}
    return shares


def detect_layout(
    source: Source, columns: Columns, side: str, withheld: Sequence[str] = (), indexes: Sequence[str] = ()
) -> Layout:
    """Long with the category and the count column, records with the category alone, and otherwise wide.

    The `withheld` columns are counts although they start with marks alone, and the `indexes` are none.
    """
    present = source.sample.columns

    def optional(role: str) -> dict[str, str]:
        found = {name: find_column(name, present) for name in getattr(columns, role)}
        return {name: own for name, own in found.items() if own is not None}

    def required(role: str) -> dict[str, str]:
        found = optional(role)
        for name in getattr(columns, role):
            if name not in found:
                raise missing_column(name, role, source, side)
        return found

    layout = Layout("wide", {}, list(required("map_keys").values()), list(required("time_keys").values()))
    layout.by = required("by") if side == "release" else optional("by")
    if optional("category"):
        layout.kind, layout.category = "records", list(required("category").values())
        counts = (find_column(name, present) for name in columns.count or ["count"])
        keys = {*layout.by.values(), *layout.map, *layout.time, *layout.category, *optional("ignore").values()}
        if count := next((name for name in counts if name is not None and name not in keys | source.descriptive), None):
            layout.kind, layout.counts = "long", [count]
    taken = [*layout.by.values(), *layout.map, *layout.time, *layout.category, *layout.counts]
    if len(set(taken)) < len(taken):
        raise InputError(f"In {source.label}, one column is named twice in the flags, in different case.")
    skipped = {*taken, *optional("ignore").values(), *indexes}
    layout.unused = [name for name in present if name not in skipped and not is_index(name, source)]
    if layout.kind == "wide" and source.sample.height:
        _sort_wide_columns(layout, source, withheld)
        if columns.category and (columns.where or columns.exclude):
            layout.counts = [name for name in layout.counts if _is_selected(name, columns)] or layout.counts
    return layout


def is_index(name: str, source: Source) -> bool:
    """Whether a column's name says that it is the index which pandas or R has written."""
    return bool(_INDEX.fullmatch(name)) or (name == "" and source.sample.columns[0] == "")


def _is_selected(category: str, columns: Columns) -> bool:
    """Whether `where` and `exclude` keep a category that is a wide table's column."""
    wanted, unwanted = (
        [
            fold(value)
            for name, values in by_column(texts).items()
            if find_column(name, columns.category)
            for value in values
        ]
        for texts in (columns.where, columns.exclude)
    )
    return fold(category) not in unwanted and (not wanted or fold(category) in wanted)


def _sort_wide_columns(layout: Layout, source: Source, withheld: Sequence[str]) -> None:
    described = [name for name in layout.unused if name in source.descriptive]
    shares = numeric_columns(source.sample, [name for name in layout.unused if name not in source.descriptive])
    shares |= {name: 1.0 for name in withheld if name in shares}
    is_text = {name: share == 0 or (share is None and not category_label(name)) for name, share in shares.items()}
    layout.counts = [name for name in shares if not is_text[name]]
    layout.text = [name for name in shares if is_text[name]]
    layout.unused = layout.text + described
    if not layout.counts:
        raise InputError(
            f"{sentence(source.label)} has no column of counts. "
            "If it lists records, or has a line for each category, name that column with --category."
        )
    if named := [name for name in layout.text if shares[name] == 0]:
        text = f"In {source.label}, columns that hold no numbers were skipped: {first_few(named)}."
        layout.warnings.append(Notice("text-column", text, {"ignore": tuple(named)}))
