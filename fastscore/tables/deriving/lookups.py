"""Crosswalks and recodes: small tables that give a line more columns, by its key."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Reading, Resources
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import Workspace
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.faults import placing
from fastscore.tables.columns.text import as_text
from fastscore.tables.formats.arrow import BufferedSource
from fastscore.tables.formats.opening import open_source
from fastscore.tables.near_misses import likely_cause
from fastscore.tables.source import SEARCH_BYTES, OpenOptions, Request, Source, sentence, values_of

MOST_MISSES = 10_000  # Keys that are kept, to look for a cause among.
_VALUE, _IS_DISPUTED, _IS_BLANK = "value", "is_disputed", "is_blank"


class Miss(NamedTuple):
    """Some keys of a table for which a lookup has no value."""

    table: str  # Its label.
    column: str  # The one that was looked up.
    lacking: pl.DataFrame  # Those of the keys that the lookup does not have at all.


def open_small_table(table: object, role: str, reading: Reading, workspace: Workspace) -> Source:
    """Open a lookup or a domain. The flags that name columns and separators are not meant for it."""
    source = open_source(cast(TableLike, table), OpenOptions(role, Reading(encoding=reading.encoding)), workspace)
    if not source.sample.height:
        raise InputError(f"{sentence(source.label)} has no rows.")
    return source


def plain_columns(source: Source) -> list[str]:
    """The columns that could be keys. A geometry, for one, cannot."""
    return [name for name, dtype in source.sample.schema.items() if not dtype.is_nested() and dtype != pl.Binary]


def _in_one_type(parts: Sequence[pl.Series]) -> pl.Series:
    return pl.concat(parts if len({part.dtype for part in parts}) == 1 else list(map(as_text, parts)))


class Lookup:
    """One of them, in memory."""

    def __init__(self, table: object, types: ColumnTypes) -> None:
        with Workspace(Resources()) as workspace:
            stored = open_small_table(table, "lookup", types.reading, workspace)
            names = plain_columns(stored)
            frames = [piece.read() for piece in stored.pieces(Request(names, SEARCH_BYTES))]
        self._lines = pl.DataFrame({name: _in_one_type([values_of(part, name) for part in frames]) for name in names})
        self.source = BufferedSource([(self._lines.slice, self._lines.height)], stored.label)
        self.source.separator, self.source.warnings = stored.separator, stored.warnings
        self.label, self.columns, self._types = stored.label, names, types
        self.keys: list[str] = []
        self.misses = Notes[Miss]()
        self._used = Notes[str]()  # The columns that have been looked up.
        self._by_column: dict[str, pl.DataFrame] = {}
        self._lock = threading.Lock()

    def join_on(self, keys: list[str]) -> None:
        """Take the columns that it shares with the tables for its key."""
        if not keys:
            raise InputError(
                f"{sentence(self.label)} has no column in common with both tables, so it cannot be joined. "
                f"It has {first_few(self.columns)}."
            )
        if len(keys) == len(self.columns):
            raise InputError(
                f"{sentence(self.label)} adds no column: the tables have all of {first_few(keys)} already."
            )
        self.keys = keys

    def _text(self, name: str) -> pl.Series:
        with placing(lambda row: f"{self.label}, row {row + 1}"):
            return self._types.column(self.source, name).text(values_of(self._lines, name))

    def _key_text(self) -> pl.DataFrame:
        return pl.DataFrame({str(place): self._text(name) for place, name in enumerate(self.keys)})

    def _one_line_a_key(self, column: str) -> pl.DataFrame:
        """Each key with its stored value of a column, and whether its lines disagree on that."""
        with self._lock:
            if column not in self._by_column:
                self._used.append(column)
                keys = self._key_text()
                lines = keys.with_columns(text=self._text(column), **{_VALUE: values_of(self._lines, column)})
                self._by_column[column] = lines.group_by(keys.columns).agg(
                    pl.first(_VALUE),
                    pl.first("text").is_null().alias(_IS_BLANK),
                    (pl.n_unique("text") > 1).alias(_IS_DISPUTED),
                )
            return self._by_column[column]

    def look_up(self, keys: Sequence[pl.Series], column: str, table: str) -> pl.Series:
        """The stored value of a column for each of some canonical keys of a `table`, and null where there is none."""
        wanted = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
        known = self._one_line_a_key(column)
        found = wanted.join(known, on=wanted.columns, how="left", nulls_equal=True, maintain_order="left")
        if found[_IS_DISPUTED].any():
            disputed = found.filter(_IS_DISPUTED).row(0)
            key = ", ".join(f"{name}={quoted(value)}" for name, value in zip(self.keys, disputed, strict=False))
            raise InputError(
                f"In {self.label}, the key {key} is repeated with different values of {quoted(column)}. "
                "Keep one of them."
            )
        has_no_value = found[_IS_BLANK].fill_null(True)
        if has_no_value.any():
            room = max(MOST_MISSES - sum(miss.lacking.height for miss in self.misses if miss.table == table), 0)
            self.misses.append(Miss(table, column, wanted.filter(found[_IS_BLANK].is_null()).unique().head(room)))
        return found.select(pl.when(~has_no_value).then(_VALUE)).to_series()

    def spelt_in_two_ways(self) -> Iterator[tuple[str, list[str]]]:
        """Each column that was used and has values which differ only in case, with one set of those."""
        for column in sorted(set(self._used)):
            values = self._text(column).drop_nulls().unique().sort()
            folded = values.str.to_lowercase()
            if (is_repeated := folded.is_duplicated()).any():
                yield column, values.filter(folded == folded.filter(is_repeated)[0]).to_list()

    def cause_of(self, misses: Sequence[Miss]) -> str | None:
        """A sentence on why it lacks some keys, if they look like keys that it has."""
        lacking = pl.concat([miss.lacking for miss in misses]).unique()
        if lacking.is_empty():
            return None
        keys = self._key_text()
        keys.columns = lacking.columns = self.keys
        cause = likely_cause(lacking, keys)
        return cause and cause.described("the tables have", "the lookup")

    def no_match(self, column: str) -> InputError:
        """The error for a column that it has a value of for no line at all."""
        cause = self.cause_of(self.misses) or "Check that the files belong together."
        return InputError(
            f"{sentence(self.label)} has no key in common with the tables in {first_few(self.keys)}, or no value of "
            f"{quoted(column)}. {cause}"
        )
