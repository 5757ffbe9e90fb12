"""Two tables of records or counts, as variables whose values are numbered alike on both sides."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns, Reading, Setting
from fastscore.core.status import Status
from fastscore.core.validation import names
from fastscore.engine import diagnose
from fastscore.engine.faults import BadCounts
from fastscore.engine.groups import as_stored, settle_groups
from fastscore.engine.placement import Site
from fastscore.results.gates import as_json
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import KeyValue, StoredKey
from fastscore.runtime.factorizing import Factorized
from fastscore.runtime.frames import take
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Collected
from fastscore.tables.agreement import agree_on_spelling
from fastscore.tables.codebook import Codebook
from fastscore.tables.derived import Derivations, Derived, key_text
from fastscore.tables.layout import Layout, quotable_names
from fastscore.tables.pair import Tables, stored_selections, zeros_matter
from fastscore.tables.prepared import prepare
from fastscore.tables.source import Locate, OpenOptions, Piece, Source, find_column, sentence, values_of
from fastscore.tables.table import SIDES, Key, Table

_SHARED = ("by", "ignore", "where", "exclude", "lookup", "cut")


class Request(NamedTuple):
    """The options that say how both commands read."""

    columns: Columns
    counts: tuple[str, ...]  # What either side may call its column of counts.
    reading: Reading

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "Request":
        """From flat keywords."""
        shared = {name: options.get(name) for name in _SHARED}
        return cls(Columns.pick(shared), names(options.get("count")), Reading.pick(options))

    def recorded(self) -> dict[str, Setting]:
        """As a summary holds them."""
        own = {name: value for name, value in self.columns.deciding().items() if name in _SHARED}
        return own | {"count": list(self.counts)}


def open_sides(
    tables: Sequence[TableLike], request: Request, site: Site, aliases: Mapping[str, str] | None = None
) -> tuple[list[Source], Derivations]:
    """Each side's lines that count, and the ways to derive columns from them."""
    columns, _, reading = request
    sources = [
        site.opener(table, OpenOptions(side, reading, (), stored_selections(columns, reading)), site.workspace)
        for side, table in zip(SIDES, tables, strict=True)
    ]
    for source in sources:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to compare.")
    for role, wanted in (("count", request.counts), ("ignore", columns.ignore), ("by", columns.by)):
        for name in wanted:
            if not any(find_column(name, own.sample.columns) for own in sources[role == "by" :]):
                raise unknown_column(name, f"--{role}", sources[1])
    ways = Derivations(columns, reading, [source.sample.columns for source in sources], aliases)
    return prepare(sources, columns, reading, ways), ways


def unknown_column(name: str, role: str, source: Source, others: Sequence[str] = ()) -> InputError:
    """Say which columns there are. `others` are those that lookups add."""
    known = [*quotable_names(source.sample.columns), *others]
    hint = f" If it has no header, name its columns with --{source.label.split()[1]}-columns." * (len(known) < 2)
    return InputError(
        f"{sentence(source.label)} has no column {quoted(name)} ({role}). It has "
        f"{first_few(known, 12) or 'none by name'}."
        f"{did_you_mean(name, known)}{hint}"
    )


def count_of(source: Source, request: Request, taken: Sequence[str] = ()) -> str | None:
    """A side's column of counts. Without one, its lines are records."""
    found = (find_column(name, source.sample.columns) for name in request.counts or ["count"])
    skipped = {*taken, *request.columns.ignore, *source.descriptive}
    return next((name for name in found if name is not None and name not in skipped), None)


class Variables:
    """Both sides as tables whose keys are the stored columns that some `variables` need, by side."""

    def __init__(self, sources: list[Source], variables: Sequence[Mapping[str, Derived]], request: Request) -> None:
        self._variables, by = variables, request.columns.by
        needs = [list(dict.fromkeys(need for own in side.values() for need in own.needs)) for side in variables]
        in_both = [find_column(name, needs[0]) or name for name in needs[1]]
        names = [*by, *dict.fromkeys([*needs[0], *in_both])]
        sides, keys, own_keys = list[Table](), list[Key](), [list[tuple[Key, str]]() for _ in sources]
        for at, name in enumerate(names):
            among = [source.sample.columns for source in sources] if at < len(by) else needs
            found = {side: own for side, present in enumerate(among) if (own := find_column(name, present)) is not None}
            samples = [values_of(sources[side].sample, own) for side, own in found.items()]
            spelling = agree_on_spelling(samples, is_time=False, unit=None, date_format=request.reading.date_format)
            keys.append(
                Key("by" if at < len(by) else "map", name, f"key{at}", spelling, zeros_matter(sides, found, "map"))
            )
            for side, own in found.items():
                own_keys[side].append((keys[-1], own))
        for side, source in enumerate(sources):
            count = count_of(source, request, needs[side])
            taken = {count, *(own for _, own in own_keys[side]), *request.columns.ignore}
            unused = [name for name in source.sample.columns if name not in taken]
            layout = Layout(
                "long" if count else "records", {}, needs[side], [], counts=[count] if count else [], unused=unused
            )
            sides.append(Table(side, source, layout, own_keys[side], request.reading))
        self.tables, self.by_keys = Tables(sides, keys), keys[: len(by)]
        self.group_books = [Codebook() for _ in sources]

    def read(
        self,
        task: Callable[[Table, Piece], None],
        books: Sequence[Codebook],
        pool: Pool,
        piece_bytes: int,
        status: Status,
        also: Sequence[Sequence[str]] = ((), ()),
    ) -> None:
        """Show a function the pieces of one side and then the other. It numbers values with the `books`."""

        def tracked(piece: Piece) -> pl.DataFrame:
            frame = piece.read()
            status.count, status.done = status.count + frame.height, status.done + piece.share / len(SIDES)
            return frame

        def stage() -> None:
            pool.run(
                partial(task, table, piece._replace(read=partial(tracked, piece)))
                for table in self.tables.sides
                for piece in table.raw_pieces(piece_bytes, also[table.side])
            )

        try:
            pool.scanning(stage, {own.side: own.stored_columns(also[own.side]) for own in self.tables.sides}, books)
        except BadCounts:
            raise diagnose.bad_counts(self.tables, pool) from None

    def encode(
        self, table: Table, raw: pl.DataFrame, locate: Locate, names: Sequence[str], *, by: bool = False
    ) -> Factorized:
        """Number lines by some variables, as text in columns 0, 1…, after the `by` keys if those are wanted.

        Each is derived once for each distinct line, so two numbers may have equal labels.
        """
        derived = [self._variables[table.side][name] for name in names]
        needs = {
            key.column: own for key, own in table.keys if key.role != "by" and any(own in way.needs for way in derived)
        }
        groups = table.columns("by") * by
        ids, stored = table.encode(raw, locate, [*groups, *needs]) if groups or needs else _all_alike(raw)
        columns = [stored.get_column(name) for name in groups]
        if groups:
            self.group_books[table.side].encode(pl.DataFrame(columns).unique(), table.side)
        frame = pl.DataFrame({own: stored.get_column(column) for column, own in needs.items()})
        columns += [_as_text(way.compute(frame)).alias(str(at)) for at, way in enumerate(derived)]
        return Factorized(ids, pl.DataFrame(columns) if columns else stored)

    def groups(self) -> "Groups":
        """Once both sides have been read."""
        return Groups(settle_groups(self.group_books[0].labels, self.group_books[1].labels, self.by_keys), self.by_keys)

    @property
    def warnings(self) -> list[Notice]:
        """Of reading."""
        return list(dict.fromkeys(warning for table in self.tables.sides for warning in table.warnings))


def _all_alike(raw: pl.DataFrame) -> Factorized:
    return Factorized(np.zeros(raw.height, np.int32), pl.DataFrame({"none": [0]}))


def _as_text(values: pl.Series) -> pl.Series:
    """Values that are canonical already."""
    return values if values.dtype == pl.String else key_text(values, "")


class Groups(NamedTuple):
    """The releases that `by` splits a table into."""

    labels: pl.DataFrame  # Without any `by`, one row and no columns.
    keys: list[Key]


class Writer:
    """Writes a result's tables, with the `by` columns in front. Any thread may use it."""

    def __init__(
        self, store: PartStore, groups: Groups, kept: Sequence[str], taken: set[str], *, as_text: bool
    ) -> None:
        self._store, self._kept, self.parts, self.as_text = store, kept, Collected[Part](), as_text
        self._taken, self._labels = set(taken), as_stored(groups.labels, as_text=as_text)
        self.keys = [self.stored_key("by", key.name) for key in groups.keys]
        self.by: list[dict[str, KeyValue]] = [
            {key.name: as_json(value) for key, value in zip(groups.keys, line, strict=True)}
            for line in (self._labels.rows() if groups.keys else [])
        ]

    def stored_key(self, role: str, name: str) -> StoredKey:
        """A name that no other column has."""
        stored = name
        while stored in self._taken:
            stored = f"key_{stored}"
        self._taken.add(stored)
        return {"role": role, "name": name, "stored_name": stored}

    def write(self, table: str, group: int, lines: Callable[[], pl.DataFrame]) -> None:
        """The lines are made only if the table is kept."""
        if table in self._kept:
            frame = lines()
            labels = take(self._labels, np.full(frame.height, group))
            front = [own.alias(key["stored_name"]) for own, key in zip(labels, self.keys, strict=False)]
            self.parts.append(self._store.write(table, pl.DataFrame([*front, *frame])))
