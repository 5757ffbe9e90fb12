"""The columns that flags can name: stored ones, prefixes of codes, bands of numbers and looked-up values."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Columns
from fastscore.core.validation import by_column
from fastscore.runtime.frames import pick, take
from fastscore.runtime.sharing import Notes
from fastscore.tables.columns.column import Column, Labels
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.cuts import Cut
from fastscore.tables.columns.faults import convert_distinct
from fastscore.tables.deriving.lookups import Lookup
from fastscore.tables.source import Source, find_column, values_of

_PREFIX = re.compile(r"(.+):([1-9][0-9]{0,3})")


class Prefix(NamedTuple):
    """The start of a column's text, as `geoid:5` names it."""

    of: str
    length: int


class Derived(NamedTuple):
    """How one table gives a column, from a frame with the stored columns that it `needs`."""

    needs: tuple[str, ...]
    values: Callable[[pl.DataFrame], pl.Series]
    column: Column  # It says what those values mean.
    lookup: Lookup | None = None  # If they come from one, a null is a line that it has no value for.
    prefix: Prefix | None = None
    is_cut: bool = False

    @property
    def is_stored(self) -> bool:
        return self.lookup is None and self.prefix is None and not self.is_cut

    def text(self, frame: pl.DataFrame) -> pl.Series:
        """Its values as canonical text."""
        return self.column.text(self.values(frame))

    def of_many(self, frame: pl.DataFrame) -> pl.Series:
        """Its values in many lines, worked out once for each distinct one."""
        if self.is_stored:
            return self.values(frame)
        ids, found = convert_distinct(pick(frame, list(self.needs)), lambda lines: self.values(lines).to_frame())
        return take(found, ids).to_series().alias("")


def stored_name(name: str) -> str:
    """The column that a name needs: `geoid`, for `geoid:5`."""
    return prefix[1] if (prefix := _PREFIX.fullmatch(name)) else name


class Derivations:
    """All the ways in which a job's tables can give a column. `aliases` are further names for some."""

    def __init__(self, types: ColumnTypes, columns: Columns, aliases: Mapping[str, str] | None = None) -> None:
        self.types, self._aliases = types, aliases or {}
        self.code_lengths = Notes[tuple[str, int]]()  # The least and the most met, where a prefix was taken.
        self.cuts = {name: Cut.parse(name, ",".join(edges)) for name, edges in by_column(columns.cut).items()}
        self.lookups: list[Lookup] = []
        waiting = [Lookup(table, types) for table in columns.lookup]
        types.others += [lookup.source for lookup in waiting]
        while waiting:  # One may be keyed by what another adds.
            lookup = next((lookup for lookup in waiting if self._shared_with_tables(lookup)), waiting[0])
            lookup.join_on(self._shared_with_tables(lookup))
            self.lookups.append(lookup)
            waiting.remove(lookup)
        for name in self.cuts:
            if not any(self.resolve(name, source) for source in types.tables):
                raise InputError(f"--cut names {quoted(name)}, which is no column of the tables.")

    def _shared_with_tables(self, lookup: Lookup) -> list[str]:
        return [name for name in lookup.columns if all(self.uncut(name, source) for source in self.types.tables)]

    @property
    def added_columns(self) -> list[str]:
        """The columns that the lookups add."""
        return [name for lookup in self.lookups for name in lookup.columns if name not in lookup.keys]

    def cut_of(self, name: str) -> Cut | None:
        """The cut that the user has asked for, if any."""
        cut_name = find_column(name, list(self.cuts))
        return None if cut_name is None else self.cuts[cut_name]

    def resolve(self, name: str, source: Source) -> Derived | None:
        """How a source gives a column, if it can."""
        numbers, cut = self.uncut(name, source), self.cut_of(name)
        if numbers is None or cut is None:
            return numbers
        return Derived(numbers.needs, partial(_cut, numbers, cut), Labels(numbers.column), numbers.lookup, is_cut=True)

    def uncut(self, name: str, source: Source) -> Derived | None:
        """As `resolve`, but before any cut."""
        present = source.sample.columns
        if (stored := find_column(name, present)) is not None:
            return Derived((stored,), partial(values_of, name=stored), self.types.column(source, stored))
        if (written := _PREFIX.fullmatch(name)) and (code := self.uncut(written[1], source)):
            prefix = Prefix(written[1], int(written[2]))
            return Derived(code.needs, partial(self._prefix, code, prefix), Labels(code.column), code.lookup, prefix)
        for lookup in self.lookups:
            if found := self._looked_up(name, source, lookup):
                return found
        for alias, meaning in self._aliases.items():  # A side may store a level under the level's own name.
            if meaning == name and find_column(alias, present) is not None:
                return self.uncut(alias, source)
        meant = self._aliases.get(name, name)
        return self.uncut(meant, source) if stored_name(meant) not in self._aliases and meant != name else None

    def _looked_up(self, name: str, source: Source, lookup: Lookup) -> Derived | None:
        added = find_column(name, lookup.columns)
        if added is None or added in lookup.keys:
            return None
        keys = [key for key_name in lookup.keys if (key := self.uncut(key_name, source))]
        if len(keys) < len(lookup.keys):
            return None
        needs = tuple(dict.fromkeys(need for key in keys for need in key.needs))
        values = partial(_look_up, lookup, keys, added, source.label)
        return Derived(needs, values, self.types.column(lookup.source, added), lookup)

    def _prefix(self, code: Derived, prefix: Prefix, frame: pl.DataFrame) -> pl.Series:
        return self.shorten(code.text(frame), prefix)

    def shorten(self, codes: pl.Series, prefix: Prefix) -> pl.Series:
        """The prefixes of some canonical codes."""
        lengths = codes.str.len_chars().drop_nulls()
        if len(lengths):
            extremes = {(prefix.of, int(str(length))) for length in (lengths.min(), lengths.max())}
            self.code_lengths += extremes - set(self.code_lengths)
        return codes.str.head(prefix.length)


def _look_up(lookup: Lookup, keys: Sequence[Derived], column: str, table: str, frame: pl.DataFrame) -> pl.Series:
    return lookup.look_up([key.text(frame) for key in keys], column, table)


def _cut(numbers: Derived, cut: Cut, frame: pl.DataFrame) -> pl.Series:
    return cut.labels_of(numbers.values(frame), numbers.column)
