"""Where consumers put what they make: parts of tables, tallies for an exchange, and sums for the summary."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastscore.core.measures import TABLES
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.consumers.top_cells import TopCells
from fastscore.engine.plan import CATEGORY, GROUP, Plan
from fastscore.guards.codes import LEAST_HIGH_SENTINEL
from fastscore.kernels.jit import Flags, Floats
from fastscore.results.key_types import KeyTypes, canonical_text, possible_types, stored
from fastscore.results.parts import Part, PartStore
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import footprint, pick, take
from fastscore.runtime.sharing import Shared

Figures = Callable[[], Mapping[str, pl.Series]]  # Worked out only if their table is kept.

PartKind = tuple[str, tuple[pl.DataType, ...]]  # A table, and the types of its map and time keys.

EXAMPLES = 8
MOST_LONE_ROWS = 20_000
LEAST_PART_BYTES = 4_000_000


@dataclass
class Progress:
    """What has been written and learnt so far. It is small, and merges."""

    parts: list[Part] = field(default_factory=list)
    sums: dict[Hashable, NDArray[Any]] = field(default_factory=dict)
    key_types: dict[str, KeyTypes] = field(default_factory=dict)  # By key column.
    lone_categories: dict[int, pl.DataFrame] = field(default_factory=dict)  # The first few that only this side has.
    lone_rows: dict[int, pl.DataFrame] = field(default_factory=dict)  # Some that do, to look for a cause among.
    largest: dict[str, tuple[float, dict[str, object]]] = field(
        default_factory=dict
    )  # By role: a true total, and its key.
    extremes: set[tuple[int, float]] = field(default_factory=set)  # A side, and the least or greatest of some counts.
    top_cells: dict[int, TopCells] = field(default_factory=dict)  # By group.

    def merge(self, other: "Progress") -> None:
        """Take in another's."""
        self.parts += other.parts
        self.extremes |= other.extremes
        for name, sums in other.sums.items():
            self.sums[name] = self.sums[name] + sums if name in self.sums else sums
        for column, key_types in other.key_types.items():
            self.key_types[column] = self.key_types.get(column, KeyTypes.ANY) & key_types
        for side, labels in other.lone_categories.items():
            known = pl.concat([self.lone_categories.get(side, labels.clear()), labels])
            self.lone_categories[side] = known.sort(known.columns).head(EXAMPLES)
        for side, keys in other.lone_rows.items():
            self.lone_rows[side] = pl.concat([self.lone_rows.get(side, keys.clear()), keys]).head(MOST_LONE_ROWS)
        for group, top in other.top_cells.items():
            self.top_cells[group] = top.merged(self.top_cells[group]) if group in self.top_cells else top
        for name, found in other.largest.items():
            self.largest[name] = max(self.largest.get(name, found), found, key=lambda own: own[0])


@dataclass
class Sink(Shared[Progress]):
    """Gives keys their stored names and types. Any thread may use it."""

    plan: Plan
    part_store: PartStore
    send: Callable[[str, pl.DataFrame], None]  # To the exchange of that name.
    categories: pl.DataFrame  # The labels that CATEGORY stands for.
    progress: Progress = field(default_factory=Progress)
    _waiting: dict[PartKind, list[pl.DataFrame]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def blanked(self) -> dict[str, object]:
        return {"progress": Progress(key_types=self.progress.key_types), "_waiting": {}}

    def learnt(self) -> Progress:
        self.flush()
        return self.progress

    def learn(self, learnt: Progress) -> None:
        self.report(learnt)

    def report(self, progress: Progress) -> None:
        """Merge what a task has learnt."""
        with self._lock:
            self.progress.merge(progress)

    def add(self, name: Hashable, sums: NDArray[Any]) -> None:
        """Add to the sums of that name."""
        self.report(Progress(sums={name: sums}))

    def note_extreme(self, side: int, count: float) -> None:
        """Keep the least or the greatest of some counts of a wide table, for the guards."""
        self.report(Progress(extremes={(side, float(count))}))

    def note_highest(self, side: int, totals: Floats, counts_of_row: Callable[[int], ArrayLike]) -> None:
        """A large code for a missing count makes its row the largest, so only that row of some is looked at."""
        if totals.max(initial=0) >= LEAST_HIGH_SENTINEL:
            self.note_extreme(side, np.nanmax(np.array(counts_of_row(int(totals.argmax())), float)))

    def note_totals(self, role: str, keys: pl.DataFrame, totals: Floats) -> None:
        """Keep the first group's largest true total of a segment or a category: it may be that of all the others."""
        totals = totals * (keys[GROUP].to_numpy() == 0) if self.plan.groups.width else totals
        if len(totals):
            key = keys.row(at := int(totals.argmax()), named=True)
            labels = self.categories.row(key[CATEGORY], named=True) if CATEGORY in key else key
            self.report(Progress(largest={role: (float(totals[at]), labels)}))
            self.add(f"{role}_lines", np.array([len(totals)]))

    def note_lone_rows(self, keys: pl.DataFrame, *is_lone: Flags) -> None:
        """Keep some of the rows that only the truth has, and only the release."""
        for side, flags in enumerate(is_lone):
            if len(self.progress.lone_rows.get(side, ())) < MOST_LONE_ROWS and flags.any():
                found = take(pick(keys, self.plan.columns("map", "time")), np.flatnonzero(flags)[:MOST_LONE_ROWS])
                self.report(Progress(lone_rows={side: found}))

    def note_types(self, keys: pl.DataFrame) -> None:
        """Learn what types some keys allow."""
        known = self.progress.key_types
        self.report(
            Progress(
                key_types={
                    key.name: possible_types(key, known.get(key.name, KeyTypes.ANY))
                    for key in keys
                    if key.name != GROUP
                }
            )
        )

    def with_categories(self, labels: pl.DataFrame, send: Callable[[str, pl.DataFrame], None]) -> "Sink":
        """The same sink, for a task that has numbered some categories itself."""
        return replace(self, categories=labels, send=send)

    @cached_property
    def _stored_groups(self) -> pl.DataFrame:
        return as_stored(self.plan.groups, as_text=self.plan.keys_as_text)

    @cached_property
    def _stored_categories(self) -> pl.DataFrame:
        return pl.DataFrame([self._typed(part) for part in self.categories])

    def type_of(self, column: str) -> pl.DataType:
        """The type that a key is stored as, by what has been seen of it so far."""
        return pl.String() if self.plan.keys_as_text else self.progress.key_types[column].dtype

    def _typed(self, key: pl.Series) -> pl.Series:
        dtype = self.type_of(key.name)
        if key.dtype != pl.String or dtype == pl.String:
            return stored(key, dtype)
        ids, distinct = factorize(key.to_frame())
        return take(stored(distinct.to_series(), dtype).to_frame(), ids).to_series()

    def write(self, table: str, keys: pl.DataFrame, figures: Figures) -> None:
        """Add lines to a table, if it is kept. `keys` has GROUP, and then CATEGORY and other keys, as the table does.

        Keys take the narrowest types that fit so far. `rows` and `by_map` may be written before all are seen.
        """
        if table not in self.plan.kept:
            return
        columns, row_keys = [], []
        for key in keys:
            if key.name not in (GROUP, CATEGORY):
                row_keys.append(self._typed(key))
            elif (labels := self._stored_groups if key.name == GROUP else self._stored_categories).width:
                columns += take(labels, key.to_numpy()).get_columns()
        named, found = {self.plan.stored_keys[key.name]["stored_name"]: key for key in columns + row_keys}, figures()
        lines = pl.DataFrame(named | {name: found[name] for name in TABLES[table] if name in found})
        kind = table, tuple(key.dtype for key in row_keys)
        with self._lock:
            frames = [*self._waiting.pop(kind, []), lines]
            if sum(map(footprint, frames)) < LEAST_PART_BYTES:
                self._waiting[kind] = frames
                return
        self._write_part(kind, frames)

    def flush(self) -> None:
        """Write the lines that are waiting for company. Call it while no thread is writing."""
        while self._waiting:
            self._write_part(*self._waiting.popitem())

    def _write_part(self, kind: PartKind, frames: list[pl.DataFrame]) -> None:
        part = self.part_store.write(kind[0], pl.concat(frames, rechunk=True) if len(frames) > 1 else frames[0])
        self.report(Progress([part._replace(key_types=kind[1])]))

    def retype(self, part: Part) -> None:
        """Write a part of `rows` or `by_map` again, with its keys in their final types. The old one stays."""
        columns = self.part_store.read(part.path).get_columns()
        for position, column in enumerate(self.plan.columns("map", "time"), self.plan.groups.width):
            if columns[position].dtype != (dtype := self.type_of(column)):
                columns[position] = stored(canonical_text(columns[position]), dtype)
        self.report(Progress([self.part_store.write(part.table, pl.DataFrame(columns))]))
