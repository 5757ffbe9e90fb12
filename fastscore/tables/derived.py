"""Columns that a table does not store: prefixes of codes, cuts of numbers, and what lookups add."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns, Reading, Resources
from fastscore.core.validation import by_column
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.runtime.sharing import Collected
from fastscore.runtime.workspace import Workspace
from fastscore.tables.cuts import Cut
from fastscore.tables.formats import open_source
from fastscore.tables.keys import KeyColumnError, KeyConventions, Spelling, are_codes, canonical, fractions_in
from fastscore.tables.near_misses import near_miss
from fastscore.tables.source import SEARCH_BYTES, OpenOptions, Request, find_column, sentence, values_of

_PREFIX = re.compile(r"(.+):([1-9][0-9]{0,3})")


class Derived(NamedTuple):
    """How to get one column from a frame that has the stored columns which it `needs`."""

    needs: tuple[str, ...]
    compute: Callable[[pl.DataFrame], pl.Series]
    is_looked_up: bool = False  # Then a null is a line that the lookup has no value for.
    prefix: tuple[str, int] | None = None  # The column that it is the start of, and its length.
    is_cut: bool = False


class Lookup(NamedTuple):
    """A small table, as canonical text."""

    label: str
    lines: pl.DataFrame
    keys: list[str]


def stored_name(name: str) -> str:
    """`geoid`, of `geoid:5`."""
    return prefix[1] if (prefix := _PREFIX.fullmatch(name)) else name


def key_text(values: pl.Series, name: str) -> pl.Series:
    """Any column as canonical text."""
    if values.dtype.is_integer():
        return values.alias("").cast(pl.String)
    conventions = KeyConventions(keeps_zeros=lambda: are_codes(fractions_in(values.cast(pl.String))))
    try:
        return canonical(values.alias(""), Spelling(pl.String()), conventions)
    except KeyColumnError as fault:
        raise InputError(f"In column {quoted(name)}: {fault}.") from None


def read_pieces(table: object, role: str, reading: Reading, workspace: Workspace) -> tuple[str, Iterator[pl.DataFrame]]:
    """A lookup or a domain: what to call it, and its lines."""
    source = open_source(cast(TableLike, table), OpenOptions(role, Reading(encoding=reading.encoding)), workspace)
    if not source.sample.height:
        raise InputError(f"{sentence(source.label)} has no rows.")
    names = [name for name, dtype in source.sample.schema.items() if not dtype.is_nested() and dtype != pl.Binary]
    return source.label, (pick(piece.read(), names) for piece in source.pieces(Request(names, SEARCH_BYTES)))


def _read_lookup(table: object, reading: Reading) -> tuple[str, pl.DataFrame]:
    with Workspace(Resources()) as workspace:
        label, frames = read_pieces(table, "lookup", reading, workspace)
        whole = pl.concat(frames, how="vertical_relaxed")
    return label, pl.DataFrame({name: key_text(values_of(whole, name), name) for name in whole.columns})


class Derivations:
    """All the ways to make a column. `tables` has the stored columns of each side, and `aliases` more names."""

    def __init__(
        self,
        columns: Columns,
        reading: Reading,
        tables: Sequence[Sequence[str]],
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self._aliases, self._lengths = aliases or {}, Collected[tuple[str, object]]()
        self.cuts = {name: Cut.parse(name, ",".join(edges)) for name, edges in by_column(columns.cut).items()}
        self._lookups: list[Lookup] = []
        waiting = [_read_lookup(table, reading) for table in columns.lookup]
        while waiting:  # One may be keyed by what another adds.
            found = [
                Lookup(*own, [name for name in own[1].columns if self._is_in_all(name, tables)]) for own in waiting
            ]
            at = next((at for at, own in enumerate(found) if own.keys), 0)
            self._lookups.append(_checked(found[at]))
            del waiting[at]
        for name in self.cuts:
            if not any(self.resolve(name, present) for present in tables):
                raise InputError(f"--cut names {quoted(name)}, which is no column of the tables.")

    def _is_in_all(self, name: str, tables: Sequence[Sequence[str]]) -> bool:
        return all(self.uncut(name, present) for present in tables)

    @property
    def added_columns(self) -> list[str]:
        """Those of the lookups."""
        return [name for lookup in self._lookups for name in lookup.lines.columns if name not in lookup.keys]

    @property
    def warnings(self) -> list[Notice]:
        """Of the values that have been derived so far."""
        return [
            Notice(
                "uneven-codes",
                f"The values of {quoted(name)} differ in length, which is how lost leading zeros look, so its prefixes "
                "may be wrong. Write the column as text.",
            )
            for name, lengths in Counter(name for name, _ in dict.fromkeys(self._lengths)).items()
            if lengths > 1
        ]

    def resolve(self, name: str, present: Sequence[str]) -> Derived | None:
        """How a table with these stored columns gives a column, if it can."""
        found, cut = self.uncut(name, present), find_column(name, list(self.cuts))
        return (
            found._replace(compute=partial(_cut, found, self.cuts[cut], name), prefix=None, is_cut=True)
            if found and cut
            else found
        )

    def uncut(self, name: str, present: Sequence[str]) -> Derived | None:
        """As `resolve`, before any cut."""
        if (own := find_column(name, present)) is not None:
            return Derived((own,), partial(values_of, name=own))
        if (prefix := _PREFIX.fullmatch(name)) and (code := self.uncut(prefix[1], present)):
            compute = partial(self._prefix, code, prefix[1], int(prefix[2]))
            return code._replace(compute=compute, prefix=(prefix[1], int(prefix[2])))
        for lookup in self._lookups:
            if (own := find_column(name, lookup.lines.columns)) is not None and own not in lookup.keys:
                keys = [key for name in lookup.keys if (key := self.uncut(name, present))]
                if len(keys) == len(lookup.keys):
                    needs = tuple(dict.fromkeys(need for key in keys for need in key.needs))
                    return Derived(needs, partial(_look_up, lookup, keys, own), is_looked_up=True)
        for alias, meaning in self._aliases.items():  # A side may store a level under the level's own name.
            if meaning == name and find_column(alias, present) is not None:
                return self.uncut(alias, present)
        meant = self._aliases.get(name, name)
        return self.uncut(meant, present) if stored_name(meant) not in self._aliases and meant != name else None

    def _prefix(self, code: Derived, name: str, length: int, frame: pl.DataFrame) -> pl.Series:
        text = key_text(code.compute(frame), name)
        lengths = text.str.len_chars()
        self._lengths += {(name, lengths.min()), (name, lengths.max())} - {(name, None), *self._lengths}
        return text.str.head(length)

    def explain_no_match(self, name: str, sample: pl.DataFrame) -> InputError:
        """The error for a looked-up column that no line has a value of."""
        lookup = next(own for own in self._lookups if find_column(stored_name(name), own.lines.columns))
        keys = {
            key: key_text(own.compute(sample), key) for key in lookup.keys if (own := self.uncut(key, sample.columns))
        }
        near = near_miss(pl.DataFrame(keys), pick(lookup.lines, list(keys)))
        return InputError(
            f"{sentence(lookup.label)} has no key in common with the tables in {first_few(lookup.keys)}, or no "
            "value of "
            f"{quoted(name)}. {near.cause if near else 'Check that the files belong together'}."
        )


def _checked(lookup: Lookup) -> Lookup:
    label, lines, keys = lookup
    if not keys:
        raise InputError(
            f"{sentence(label)} has no column in common with both tables, so it cannot be joined. "
            f"It has {first_few(lines.columns)}."
        )
    if len(keys) == lines.width:
        raise InputError(f"{sentence(label)} adds no column: the tables have all of {first_few(keys)} already.")
    if (is_repeated := pick(lines, keys).is_duplicated()).any():
        key = ", ".join(f"{name}={quoted(lines[name].filter(is_repeated)[0])}" for name in keys)
        raise InputError(f"In {label}, the key {key} is repeated. A lookup must have one line for each key.")
    return lookup


def _look_up(lookup: Lookup, keys: list[Derived], column: str, frame: pl.DataFrame) -> pl.Series:
    places = [str(at) for at in range(len(keys))]
    wanted = {at: key_text(key.compute(frame), name) for at, key, name in zip(places, keys, lookup.keys, strict=True)}
    known = pl.DataFrame(dict(zip([*places, "value"], pick(lookup.lines, [*lookup.keys, column]), strict=True)))
    return pl.DataFrame(wanted).join(known, on=places, how="left", nulls_equal=True, maintain_order="left")["value"]


def _cut(numbers: Derived, cut: Cut, name: str, frame: pl.DataFrame) -> pl.Series:
    values = numbers.compute(frame)
    if values.dtype.is_numeric():
        return cut.of_numbers(values)
    text = key_text(values, name)
    labels = cut.of_text(text)
    if (labels.is_null() & ~text.str.to_lowercase().is_in(["na", "n/a", "nan", "null"])).any():
        raise InputError(f"Column {quoted(name)} holds a value that is not a number, so --cut cannot place it.")
    return labels


def by_distinct_lines(derived: Derived, frame: pl.DataFrame) -> pl.Series:
    """A derived column of many lines, worked out once for each distinct one."""
    ids, distinct = factorize(pick(frame, list(derived.needs)))
    return derived.compute(distinct).gather(ids)
