"""Crosswalks and recodes: tables that give a line more columns, by its key."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Reading, Resources
from fastscore.runtime.factorizing import factorize_indices
from fastscore.runtime.frames import pick
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import Workspace
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.faults import placing
from fastscore.tables.columns.text import as_text
from fastscore.tables.deriving.keyed_lines import KeyedLines, partitioned
from fastscore.tables.deriving.mapped import kept_frames
from fastscore.tables.formats.arrow import BufferedSource
from fastscore.tables.formats.opening import open_source
from fastscore.tables.near_misses import different_forms, named_by_position, near_miss
from fastscore.tables.source import SEARCH_BYTES, OpenOptions, PieceRequest, Source, row_of, sentence, values_of

MOST_MISSES = 10_000  # So many lacking keys are kept for each table, to look for a cause among them.
LEAST_MEMORY = 16_000_000  # A lookup may take so much, however small --memory is.
# The columns beside the keys, in the lines from `Lookup._lines_for`.
_VALUE, _TEXT, _IS_DISPUTED = "value", "text", "is_disputed"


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


def _in_one_type(frames: list[pl.DataFrame], resources: Resources) -> list[pl.DataFrame]:
    """Return the frames of a table's pieces, with any column that they store in different types as text."""
    mixed = [name for name in frames[0].columns if len({frame.schema[name] for frame in frames}) > 1]
    if not mixed:
        return frames
    as_texts = (frame.to_dict() | {name: as_text(values_of(frame, name)) for name in mixed} for frame in frames)
    return kept_frames(map(pl.DataFrame, as_texts), resources)


def _one_line_a_key(lines: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Keep the first of the lines that have each key, and mark it as disputed if they disagree."""
    if len(factorize_indices(pick(lines, keys)).firsts) == lines.height:
        return lines
    is_disputed = pl.col(_IS_DISPUTED).any() | (pl.n_unique(_TEXT) > 1)
    return lines.group_by(keys).agg(pl.first(_VALUE), pl.first(_TEXT), is_disputed)


class Lookup:
    """A crosswalk or a recode. It can look values up once `join_on` has given it its keys.

    Its lines, and each index of them, go to disk beyond a sixteenth of the memory.
    """

    DISPOSABLE = ("_by_column",)  # A cache, which a cluster's task may fill for itself.

    def __init__(self, table: object, types: ColumnTypes, resources: Resources) -> None:
        self._resources = Resources(memory=max(resources.memory // 4, LEAST_MEMORY), threads=1, tmp=resources.tmp)
        with Workspace(self._resources) as workspace:
            stored = open_small_table(table, "lookup", types.reading, workspace)
            names = plain_columns(stored)
            pieces = stored.pieces(PieceRequest(names, SEARCH_BYTES))
            frames = filter(len, (pick(piece.read(), names) for piece in pieces))
            self._frames = _in_one_type(kept_frames(frames, self._resources), self._resources)
        self.source = BufferedSource([(frame.slice, frame.height) for frame in self._frames], stored.label)
        self.source.separator = stored.separator
        self.source.warnings = stored.warnings
        self.label = stored.label
        self.columns = names
        self.keys: list[str] = []
        self.misses = Notes[Miss]()
        self._types = types
        self._used = Notes[str]()  # The columns that have been looked up.
        self._by_column: dict[str, KeyedLines] = {}  # What `_lines_for` has made.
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

    def _texts(self, name: str) -> Iterator[pl.Series]:
        """Yield a column of each of the lookup's frames as canonical text."""
        column = self._types.column(self.source, name)
        first_row = 0
        for frame in self._frames:
            with placing(partial(row_of, self.label, first_row)):
                text = column.text(values_of(frame, name))
            yield text
            first_row += frame.height

    def _key_texts(self) -> Iterator[pl.DataFrame]:
        return map(named_by_position, zip(*map(self._texts, self.keys), strict=True))

    def _lines_for(self, column: str) -> KeyedLines:
        """Return a line for each key, with its value of a column, that value's text, and whether its lines disagree."""
        names = [str(position) for position in range(len(self.keys))]

        def lines_by_frame() -> Iterator[pl.DataFrame]:
            for frame, keys, text in zip(self._frames, self._key_texts(), self._texts(column), strict=True):
                is_disputed = pl.Series(_IS_DISPUTED, np.zeros(frame.height, np.bool_))
                lines = keys.hstack([values_of(frame, column).alias(_VALUE), text.alias(_TEXT), is_disputed])
                yield _one_line_a_key(lines, names)

        with self._lock:
            if column not in self._by_column:
                self._used.append(column)
                partitions = partitioned(lines_by_frame(), names, self._resources)
                lines = (_one_line_a_key(partition, names) for partition in partitions)
                self._by_column[column] = KeyedLines(lines, names, self._resources)
            return self._by_column[column]

    def look_up(self, keys: Sequence[pl.Series], column: str, table: str) -> pl.Series:
        """Return the stored value of a column for each of some canonical keys, and null where there is none.

        `table` is the label of the table that has those keys.
        """
        wanted = named_by_position(keys)
        known = self._lines_for(column).candidates(wanted)
        joined = wanted.join(known, on=wanted.columns, how="left", nulls_equal=True, maintain_order="left")
        if joined[_IS_DISPUTED].any():
            raise self._disputed_key(joined.filter(_IS_DISPUTED).row(0), column)
        if not joined[_TEXT].has_nulls():
            return joined[_VALUE]
        is_unknown_key = joined[_IS_DISPUTED].is_null()
        self._note_miss(table, column, lacking=wanted.filter(is_unknown_key).unique())
        return joined.select(pl.when(pl.col(_TEXT).is_not_null()).then(_VALUE)).to_series()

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
            if spellings := min(self._sets_of_spellings(column), default=None):
                yield column, spellings

    def _sets_of_spellings(self, column: str) -> Iterator[list[str]]:
        """Yield some sets of a column's values that differ only in case. The set that sorts first is among them."""
        distinct = (text.drop_nulls().unique() for text in self._texts(column))
        frames = (pl.DataFrame({"folded": values.str.to_lowercase(), _TEXT: values}) for values in distinct)
        for partition in partitioned(frames, ["folded"], self._resources):
            repeated = partition.unique().filter(pl.col("folded").is_duplicated()).sort(_TEXT)
            if not repeated.is_empty():
                yield repeated.filter(folded=repeated["folded"][0])[_TEXT].to_list()

    def cause_of(self, misses: Sequence[Miss]) -> str | None:
        """Say why the lookup lacks some keys, if they look like keys that it has."""
        lacking = pl.concat([miss.lacking for miss in misses]).unique()
        if lacking.is_empty():
            return None
        lacking.columns = self.keys
        near_misses = (near_miss(lacking, known) for known in self._key_texts())
        cause = next(filter(None, near_misses), None) or different_forms(lacking, next(self._key_texts()))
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
