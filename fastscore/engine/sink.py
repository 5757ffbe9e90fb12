"""Where consumers put what they make: lines of tables, tallies for an exchange, and sums for the summary.

Each task has a `Sink` of its own. The sinks of one stage share a `TableWriter`, so that small tasks make few files.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastscore.core.measures import TABLES
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.plan import CATEGORY, GROUP, Plan
from fastscore.engine.progress import MOST_LONE_ROWS, LargestTotal, Progress, SeenTypes
from fastscore.guards.codes import LEAST_HIGH_SENTINEL
from fastscore.kernels.jit import Flags, Floats
from fastscore.results.key_types import canonical_text, stored
from fastscore.results.parts import Part, PartStore
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import concat, frame_of, pick, take

MakeFigures = Callable[[], Mapping[str, pl.Series]]  # Called only if the figures' table is kept.
Send = Callable[[str, pl.DataFrame], None]  # Adds a frame to the exchange of that name.

LEAST_PART_VALUES = 500_000


def stored_type(column: str, key_types: SeenTypes, plan: Plan) -> pl.DataType:
    """Return the type that a key column is stored as, by what has been seen of it."""
    return pl.String() if plan.keys_as_text else key_types.by_column[column].dtype


class _PartKind(NamedTuple):
    """What lines must have in common to share a part."""

    table: str
    key_types: tuple[pl.DataType, ...]  # Those of the map and time keys.


@dataclass
class TableWriter:
    """Gives keys their stored names and types, and writes the parts of one stage. Any thread may use it."""

    plan: Plan
    part_store: PartStore
    categories: pl.DataFrame  # The labels that CATEGORY stands for.
    earlier_types: SeenTypes  # From before the stage. Those of the categories are final by then.
    _parts: list[Part] = field(default_factory=list)
    _waiting: dict[_PartKind, list[pl.DataFrame]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def with_categories(self, labels: pl.DataFrame) -> "TableWriter":
        """Return a writer of the same parts, for which CATEGORY stands for other labels."""
        return replace(self, categories=labels)

    def write(self, table: str, keys: pl.DataFrame, figures: Mapping[str, pl.Series], key_types: SeenTypes) -> None:
        """Add lines to a table. They wait for company until they fill a part of LEAST_PART_VALUES.

        `keys` has GROUP, and then CATEGORY and other keys, as the table does. Map and time keys take the narrowest
        types that `key_types` allows. `rows` and `by_map` may be written before all the keys have been seen.
        """
        labels: list[pl.Series] = []
        row_keys: list[pl.Series] = []
        for key in keys:
            if key.name == GROUP:
                labels += _labels_of(key, self._stored_groups)
            elif key.name == CATEGORY:
                labels += _labels_of(key, self._stored_categories)
            else:
                row_keys.append(self._in_stored_type(key, key_types))
        key_columns = {self.plan.stored_keys[key.name]["stored_name"]: key for key in labels + row_keys}
        columns = key_columns | {name: figures[name] for name in TABLES[table] if name in figures}
        lines = frame_of([column if column.name == name else column.alias(name) for name, column in columns.items()])
        kind = _PartKind(table, tuple(key.dtype for key in row_keys))
        with self._lock:
            frames = [*self._waiting.pop(kind, []), lines]
            if sum(frame.height for frame in frames) * lines.width < LEAST_PART_VALUES:
                self._waiting[kind] = frames
                return
        self._write_part(kind, frames)

    def retype(self, part: Part) -> None:
        """Write a part of `rows` or `by_map` again, once its keys' types are final. The old part stays."""
        columns = self.part_store.read(part.path).get_columns()
        for position, name in enumerate(self.plan.columns("map", "time"), start=self.plan.groups.width):
            dtype = stored_type(name, self.earlier_types, self.plan)
            if columns[position].dtype != dtype:
                columns[position] = stored(canonical_text(columns[position]), dtype)
        self._parts.append(self.part_store.write(part.table, pl.DataFrame(columns)))

    def finish(self) -> list[Part]:
        """Write the lines that are still waiting, and return all the parts. Call it once every task has ended."""
        while self._waiting:
            kind, frames = self._waiting.popitem()
            self._write_part(kind, frames)
        return self._parts

    def _write_part(self, kind: _PartKind, frames: list[pl.DataFrame]) -> None:
        part = self.part_store.write(kind.table, concat(frames))
        self._parts.append(part._replace(key_types=kind.key_types))

    @cached_property
    def _stored_groups(self) -> pl.DataFrame:
        return as_stored(self.plan.groups, as_text=self.plan.keys_as_text)

    @cached_property
    def _stored_categories(self) -> pl.DataFrame:
        return pl.DataFrame([self._in_stored_type(labels, self.earlier_types) for labels in self.categories])

    def _in_stored_type(self, key: pl.Series, key_types: SeenTypes) -> pl.Series:
        dtype = stored_type(key.name, key_types, self.plan)
        if key.dtype != pl.String or dtype == pl.String:
            return stored(key, dtype)
        ids, distinct = factorize(key.to_frame())  # Parsing is slow, so each distinct text is parsed once.
        return take(stored(distinct.to_series(), dtype).to_frame(), ids).to_series()


def _labels_of(codes: pl.Series, labels: pl.DataFrame) -> list[pl.Series]:
    """Return the columns of the labels that some codes stand for. Without `by`, a group has none."""
    return take(labels, codes.to_numpy()).get_columns() if labels.width else []


@dataclass
class Sink:
    """Takes all that one task makes. Only that task uses it."""

    plan: Plan
    writer: TableWriter
    send: Send
    progress: Progress  # What the task returns.
    # What the stage's earlier tasks have returned. It is only read, and only to skip work that would change nothing.
    merged_so_far: Progress

    @property
    def categories(self) -> pl.DataFrame:
        """The labels that CATEGORY stands for."""
        return self.writer.categories

    def with_categories(self, labels: pl.DataFrame, send: Send) -> "Sink":
        """Return a sink with the same progress, for a task that has numbered some categories itself."""
        return replace(self, writer=self.writer.with_categories(labels), send=send)

    def write(self, table: str, keys: pl.DataFrame, make_figures: MakeFigures) -> None:
        """Add lines to a table, if it is kept. `TableWriter.write` says what `keys` holds."""
        if table in self.plan.kept:
            self.writer.write(table, keys, make_figures(), self.progress.key_types)

    def add(self, name: str, by_group: NDArray[Any]) -> None:
        """Add to the sums of that name, which have a line for each group."""
        sums = self.progress.sums
        sums[name] = sums[name] + by_group if name in sums else by_group

    def note_types(self, keys: pl.DataFrame) -> None:
        """Learn what types some keys allow."""
        for key in keys:
            if key.name != GROUP:
                self.progress.key_types.note(key)

    def note_extreme(self, side: int, count: float) -> None:
        """Keep the least or the greatest of some counts of a wide table, for the guards."""
        self.progress.extremes.add((side, float(count)))

    def note_highest(self, side: int, totals: Floats, counts_of_row: Callable[[int], ArrayLike]) -> None:
        """Keep the greatest count of the largest of some rows: a large code for a missing count would be there."""
        if totals.max(initial=0) >= LEAST_HIGH_SENTINEL:
            counts = np.array(counts_of_row(int(totals.argmax())), float)
            self.note_extreme(side, np.nanmax(counts))

    def note_totals(self, role: str, keys: pl.DataFrame, totals: Floats) -> None:
        """Keep the first group's largest true total of a segment or a category: it may be that of all the others."""
        if not len(totals):
            return
        if self.plan.groups.width:
            totals = np.where(keys[GROUP].to_numpy() == 0, totals, 0.0)
        position = int(totals.argmax())
        key = keys.row(position, named=True)
        labels = self.categories.row(key[CATEGORY], named=True) if CATEGORY in key else key
        largest = LargestTotal(float(totals[position]), labels, lines=len(totals))
        earlier = self.progress.largest.get(role)
        self.progress.largest[role] = earlier.merged(largest) if earlier else largest

    def note_lone_rows(self, keys: pl.DataFrame, *, is_truth_only: Flags, is_release_only: Flags) -> None:
        """Keep the keys of some of the rows that only one side has."""
        for side, is_lone in enumerate([is_truth_only, is_release_only]):
            kept = len(self.merged_so_far.lone_rows.get(side, ())) + len(self.progress.lone_rows.get(side, ()))
            if kept < MOST_LONE_ROWS and is_lone.any():
                positions = np.flatnonzero(is_lone)[:MOST_LONE_ROWS]
                lone_keys = take(pick(keys, self.plan.columns("map", "time")), positions)
                self.progress.merge(Progress(lone_rows={side: lone_keys}))

    def least_top_count(self, group: int) -> float:
        """Return a true count below which no cell can be among a group's largest."""
        states = (self.merged_so_far, self.progress)
        return max((state.top_cells[group].least for state in states if group in state.top_cells), default=0.0)
