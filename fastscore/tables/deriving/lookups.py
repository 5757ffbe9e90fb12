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
from fastscore.tables.near_misses import likely_cause, named_by_position
from fastscore.tables.source import SEARCH_BYTES, OpenOptions, PieceRequest, Source, sentence, values_of

MOST_MISSES = 10_000  # So many lacking keys are kept for each table, to look for a cause among them.
# The columns beside the keys, in a frame from `Lookup._one_line_a_key`.
_VALUE, _IS_DISPUTED, _IS_BLANK = "value", "is_disputed", "is_blank"


class Miss(NamedTuple):
    """Some keys of a table for which a lookup has no value."""

    table: str  # The table's label.
    column: str  # The column that was looked up.
    lacking: pl.DataFrame  # Those of the keys that the lookup does not have at all.


def open_small_table(table: object, role: str, reading: Reading, workspace: Workspace) -> Source:
    """Open a lookup or a domain. The flags that name columns and separators are not meant for it."""
    source = open_source(cast(TableLike, table), OpenOptions(role, Reading(encoding=reading.encoding)), workspace)
    if not source.sample.height:
        raise InputError(f"{sentence(source.label)} has no rows.")
    return source


def plain_columns(source: Source) -> list[str]:
    """Return the columns that could be keys. A geometry, for one, cannot."""
    return [name for name, dtype in source.sample.schema.items() if not dtype.is_nested() and dtype != pl.Binary]


def _whole_column(frames: Sequence[pl.DataFrame], name: str) -> pl.Series:
    """Put a column together from the frames of its pieces, as text if they store it in different types."""
    parts = [values_of(frame, name) for frame in frames]
    if len({part.dtype for part in parts}) > 1:
        parts = [as_text(part) for part in parts]
    return pl.concat(parts)


class Lookup:
    """A crosswalk or a recode, held in memory. It can look values up once `join_on` has given it its keys."""

    DISPOSABLE = ("_by_column",)  # A cache, which a cluster's task may fill for itself.

    def __init__(self, table: object, types: ColumnTypes) -> None:
        with Workspace(Resources()) as workspace:
            stored = open_small_table(table, "lookup", types.reading, workspace)
            names = plain_columns(stored)
            frames = [piece.read() for piece in stored.pieces(PieceRequest(names, SEARCH_BYTES))]
        self._lines = pl.DataFrame({name: _whole_column(frames, name) for name in names})
        self.source = BufferedSource([(self._lines.slice, self._lines.height)], stored.label)
        self.source.separator = stored.separator
        self.source.warnings = stored.warnings
        self.label = stored.label
        self.columns = names
        self.keys: list[str] = []
        self.misses = Notes[Miss]()
        self._types = types
        self._used = Notes[str]()  # The columns that have been looked up.
        self._by_column: dict[str, pl.DataFrame] = {}  # What `_one_line_a_key` has made.
        self._lock = threading.Lock()

    def join_on(self, keys: list[str]) -> None:
        """Take the columns that the lookup shares with the tables for its key."""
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
        """Return a column of the lookup as canonical text."""
        with placing(lambda row: f"{self.label}, row {row + 1}"):
            return self._types.column(self.source, name).text(values_of(self._lines, name))

    def _key_text(self) -> pl.DataFrame:
        return named_by_position(self._text(name) for name in self.keys)

    def _one_line_a_key(self, column: str) -> pl.DataFrame:
        """Return each key with its stored value of a column, whether that is blank, and whether its lines disagree."""
        with self._lock:
            if column not in self._by_column:
                self._used.append(column)
                keys = self._key_text()
                lines = keys.with_columns(
                    self._text(column).alias("text"), values_of(self._lines, column).alias(_VALUE)
                )
                self._by_column[column] = lines.group_by(keys.columns).agg(
                    pl.first(_VALUE),
                    pl.first("text").is_null().alias(_IS_BLANK),
                    (pl.n_unique("text") > 1).alias(_IS_DISPUTED),
                )
            return self._by_column[column]

    def look_up(self, keys: Sequence[pl.Series], column: str, table: str) -> pl.Series:
        """Return the stored value of a column for each of some canonical keys, and null where there is none.

        `table` is the label of the table that has those keys.
        """
        wanted = named_by_position(keys)
        known = self._one_line_a_key(column)
        joined = wanted.join(known, on=wanted.columns, how="left", nulls_equal=True, maintain_order="left")
        if joined[_IS_DISPUTED].any():
            raise self._disputed_key(joined.filter(_IS_DISPUTED).row(0), column)
        has_no_value = joined[_IS_BLANK].fill_null(True)
        if has_no_value.any():
            is_unknown_key = joined[_IS_BLANK].is_null()
            self._note_miss(table, column, lacking=wanted.filter(is_unknown_key).unique())
        return joined.select(pl.when(~has_no_value).then(_VALUE)).to_series()

    def _disputed_key(self, line: Sequence[object], column: str) -> InputError:
        """Make the error for a key with several values of a column. The `line` starts with the parts of that key."""
        key = ", ".join(f"{name}={quoted(value)}" for name, value in zip(self.keys, line, strict=False))
        return InputError(
            f"In {self.label}, the key {key} is repeated with different values of {quoted(column)}. Keep one of them."
        )

    def _note_miss(self, table: str, column: str, lacking: pl.DataFrame) -> None:
        already_kept = sum(miss.lacking.height for miss in self.misses if miss.table == table)
        room = max(MOST_MISSES - already_kept, 0)
        self.misses.append(Miss(table, column, lacking.head(room)))

    def spelt_in_two_ways(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each column that was used and has values which differ only in case, with one set of those values."""
        for column in sorted(set(self._used)):
            values = self._text(column).drop_nulls().unique().sort()
            folded = values.str.to_lowercase()
            repeated = folded.filter(folded.is_duplicated())
            if not repeated.is_empty():
                yield column, values.filter(folded == repeated[0]).to_list()

    def cause_of(self, misses: Sequence[Miss]) -> str | None:
        """Say why the lookup lacks some keys, if they look like keys that it has."""
        lacking = pl.concat([miss.lacking for miss in misses]).unique()
        if lacking.is_empty():
            return None
        known = self._key_text()
        known.columns = self.keys
        lacking.columns = self.keys
        cause = likely_cause(lacking, known)
        if cause is None:
            return None
        return cause.described("the tables have", "the lookup")

    def no_match(self, column: str) -> InputError:
        """Make the error for a column of which the lookup has a value for no line at all."""
        cause = self.cause_of(self.misses) or "Check that the files belong together."
        return InputError(
            f"{sentence(self.label)} has no key in common with the tables in {first_few(self.keys)}, or no value of "
            f"{quoted(column)}. {cause}"
        )
