"""The columns that flags can name: stored ones, prefixes of codes, bands of numbers and looked-up values."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Columns, Resources
from fastscore.core.validation import by_column
from fastscore.runtime.frames import pick, take
from fastscore.runtime.sharing import Notes
from fastscore.tables.columns.column import Column, Labels
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.cuts import Cut
from fastscore.tables.columns.faults import convert_distinct
from fastscore.tables.deriving.lookups import Lookup
from fastscore.tables.source import Source, find_column, values_of

_PREFIX = re.compile(r"(?P<column>.+):(?P<length>[1-9][0-9]{0,3})")


class Prefix(NamedTuple):
    """The start of a column's text, as `geoid:5` names it."""

    of: str  # The name of that column.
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
        """Whether the table has the column as it is, so that nothing has to be worked out."""
        return self.lookup is None and self.prefix is None and not self.is_cut

    def text(self, frame: pl.DataFrame) -> pl.Series:
        """Return the column's values in a frame as canonical text."""
        return self.column.text(self.values(frame))

    def values_once_each(self, frame: pl.DataFrame) -> pl.Series:
        """Return the column's values in a frame of many lines, working them out once for each distinct line."""
        if self.is_stored:
            return self.values(frame)
        needed = pick(frame, list(self.needs))
        ids, distinct_values = convert_distinct(needed, lambda lines: self.values(lines).to_frame())
        return take(distinct_values, ids).to_series().alias("")


def stored_name(name: str) -> str:
    """Return the column that a name needs: `geoid` for `geoid:5`, and otherwise the name itself."""
    match = _PREFIX.fullmatch(name)
    return match["column"] if match else name


class Derivations:
    """All the ways in which a job's tables can give a column. `aliases` maps further names to the ones they mean."""

    def __init__(
        self, types: ColumnTypes, columns: Columns, aliases: Mapping[str, str] | None, resources: Resources | None
    ) -> None:
        self.types = types
        self._aliases = aliases or {}
        # Each column of which a prefix was taken, with the least and the greatest length of its codes.
        self.code_lengths = Notes[tuple[str, int]]()
        self.cuts = {name: Cut.parse(name, ",".join(edges)) for name, edges in by_column(columns.cut).items()}
        self.lookups: list[Lookup] = []
        self._join([Lookup(table, types, resources or Resources()) for table in columns.lookup])
        for name in self.cuts:
            if not any(self.resolve(name, source) for source in types.tables):
                raise InputError(f"--cut names {quoted(name)}, which is no column of the tables.")

    def _join(self, lookups: Sequence[Lookup]) -> None:
        """Give each lookup its keys. One may be keyed by what another adds, so those that can be joined go first."""
        self.types.others += [lookup.source for lookup in lookups]
        waiting = list(lookups)
        while waiting:
            joinable = (lookup for lookup in waiting if self._shared_with_tables(lookup))
            lookup = next(joinable, waiting[0])  # If none can be joined, the first says why.
            lookup.join_on(self._shared_with_tables(lookup))
            self.lookups.append(lookup)
            waiting.remove(lookup)

    def _shared_with_tables(self, lookup: Lookup) -> list[str]:
        """Return those of a lookup's columns that every table can give already."""
        return [name for name in lookup.columns if all(self.uncut(name, source) for source in self.types.tables)]

    @property
    def added_columns(self) -> list[str]:
        """The columns that the lookups add."""
        return [name for lookup in self.lookups for name in lookup.columns if name not in lookup.keys]

    def cut_of(self, name: str) -> Cut | None:
        """Return the cut that the user has asked for on a column, if any."""
        cut_name = find_column(name, list(self.cuts))
        return None if cut_name is None else self.cuts[cut_name]

    def resolve(self, name: str, source: Source) -> Derived | None:
        """Return how a source gives a column, or None if it cannot."""
        uncut = self.uncut(name, source)
        cut = self.cut_of(name)
        if uncut is None or cut is None:
            return uncut
        return Derived(
            needs=uncut.needs,
            values=partial(_band_labels, uncut, cut),
            column=Labels(uncut.column),
            lookup=uncut.lookup,
            is_cut=True,
        )

    def uncut(self, name: str, source: Source) -> Derived | None:
        """Return how a source gives a column before any cut, or None if it cannot."""
        return (
            self._as_stored(name, source)
            or self._as_prefix(name, source)
            or self._from_lookups(name, source)
            or self._by_alias(name, source)
        )

    def _as_stored(self, name: str, source: Source) -> Derived | None:
        stored = find_column(name, source.sample.columns)
        if stored is None:
            return None
        column = self.types.column(source, stored)
        return Derived(needs=(stored,), values=partial(values_of, name=stored), column=column)

    def _as_prefix(self, name: str, source: Source) -> Derived | None:
        match = _PREFIX.fullmatch(name)
        if match is None:
            return None
        prefix = Prefix(match["column"], int(match["length"]))
        code = self.uncut(prefix.of, source)
        if code is None:
            return None
        return Derived(
            needs=code.needs,
            values=partial(self._prefixes_in, code, prefix),
            column=Labels(code.column),
            lookup=code.lookup,
            prefix=prefix,
        )

    def _from_lookups(self, name: str, source: Source) -> Derived | None:
        """Derive a column from the first lookup that adds it, and whose keys the source can give."""
        for lookup in self.lookups:
            added = find_column(name, lookup.columns)
            if added is None or added in lookup.keys:
                continue
            resolved_keys = [self.uncut(key_name, source) for key_name in lookup.keys]
            keys = [key for key in resolved_keys if key is not None]
            if len(keys) == len(lookup.keys):
                return Derived(
                    needs=tuple(needs_of(keys)),
                    values=partial(_look_up, lookup, keys, added, source.label),
                    column=self.types.column(lookup.source, added),
                    lookup=lookup,
                )
        return None

    def _by_alias(self, name: str, source: Source) -> Derived | None:
        for alias, meaning in self._aliases.items():  # A side may store a level under the level's own name.
            if meaning == name and find_column(alias, source.sample.columns) is not None:
                return self.uncut(alias, source)
        meaning = self._aliases.get(name, name)
        if meaning == name or stored_name(meaning) in self._aliases:  # An alias of an alias could go round for ever.
            return None
        return self.uncut(meaning, source)

    def _prefixes_in(self, code: Derived, prefix: Prefix, frame: pl.DataFrame) -> pl.Series:
        return self.shorten(code.text(frame), prefix)

    def shorten(self, codes: pl.Series, prefix: Prefix) -> pl.Series:
        """Return the prefixes of canonical codes, and note how long the codes are."""
        lengths = codes.str.len_chars()
        shortest, longest = cast(int | None, lengths.min()), cast(int | None, lengths.max())
        if shortest is None or longest is None:
            return codes
        self.code_lengths += {(prefix.of, shortest), (prefix.of, longest)} - set(self.code_lengths)
        return codes if longest <= prefix.length else codes.str.head(prefix.length)


def needs_of(columns: Iterable[Derived]) -> list[str]:
    """List the stored columns that some derived ones need, each once."""
    return list(dict.fromkeys(name for derived in columns for name in derived.needs))


def _look_up(lookup: Lookup, keys: Sequence[Derived], column: str, table: str, frame: pl.DataFrame) -> pl.Series:
    return lookup.look_up([key.text(frame) for key in keys], column, table)


def _band_labels(uncut: Derived, cut: Cut, frame: pl.DataFrame) -> pl.Series:
    return cut.labels_of(uncut.values(frame), uncut.column)
