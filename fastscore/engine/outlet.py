"""Where tasks put what they make: parts on the shelf, and tallies in the exchanges."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fastscore.engine.groups import as_stored
from fastscore.engine.partial import Partial, Totals
from fastscore.engine.plan import GROUP, Plan
from fastscore.frames import Numbered, take
from fastscore.measures import TABLES
from fastscore.results.key_types import Fits, canonical_text, fits_of, stored
from fastscore.results.parts import Part, Shelf
from fastscore.results.plain_parquet import Column
from fastscore.tables.categories import split_parts
from fastscore.tables.table import CATEGORY

ROWS_PER_PART = 1_000_000


@dataclass
class Progress:
    """What has been written and learnt so far. It is small, and merges."""

    parts: list[Part] = field(default_factory=list)
    totals: dict[int, Totals] = field(default_factory=lambda: defaultdict(Totals))
    fits: dict[str, Fits] = field(default_factory=dict)  # By key column.

    def narrow(self, column: str, fits: Fits) -> None:
        """Note what a key's values allow."""
        self.fits[column] = self.fits.get(column, Fits.ANY) & fits

    def merge(self, other: "Progress") -> None:
        """Take in another task's."""
        self.parts += other.parts
        for group, totals in other.totals.items():
            self.totals[group] += totals
        for column, fits in other.fits.items():
            self.narrow(column, fits)


class Outlet:
    """Gives keys their stored names and types. Any thread may use it."""

    def __init__(
        self, plan: Plan, shelf: Shelf, send: Callable[[str, pl.DataFrame], None], labels: pl.Series | None = None
    ) -> None:
        self.plan, self.shelf, self.send, self.labels = plan, shelf, send, labels
        self.progress = Progress()
        self._groups = as_stored(plan.groups)
        self._lock = threading.Lock()

    def note_categories(self, labels: pl.Series) -> None:
        """Learn the categories' types."""
        for column, part in zip(
            self.plan.category_columns, split_parts(labels, len(self.plan.category_columns)), strict=True
        ):
            self.progress.narrow(column, fits_of(part))

    def _typed(self, keys: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([stored(key, self.progress.fits[key.name].dtype) for key in keys]) if keys.width else keys

    def deliver(self, partials: Iterable[Partial]) -> None:
        """Pass on scored batches, and write their rows together."""
        waiting: list[Partial] = []
        for partial in partials:
            while partial.tallies:
                self.send(*partial.tallies.popitem())
            keys = [*partial.maps.distinct, *partial.times.distinct]
            found = {key.name: fits_of(key, self.progress.fits.get(key.name, Fits.ANY)) for key in keys}
            with self._lock:
                self.progress.merge(Progress([], {partial.group: partial.totals}, found))
            waiting.append(partial)
            if sum(len(partial.rows.score) for partial in waiting) >= ROWS_PER_PART:
                self._write_rows(waiting)
                waiting = []
        if waiting:
            self._write_rows(waiting)

    def _write_rows(self, partials: list[Partial]) -> None:
        """Keys take the narrowest types that fit so far; `retype` mends a part if a later key does not."""
        dtypes = {column: self.progress.fits[column].dtype for column in self.plan.columns("map", "time")}
        batches = []
        for partial in partials:
            group = Numbered(np.zeros(len(partial.rows.score), np.int32), self._groups.slice(partial.group, 1))
            keys = {
                self._stored_name(key.name): Column(stored(key, dtypes.get(key.name, key.dtype)), ids)
                for ids, distinct in (group, partial.maps, partial.times)
                for key in distinct
            }
            batches.append(
                keys
                | {name: Column(pl.Series(values)) for name, values in zip(TABLES["rows"], partial.rows, strict=True)}
            )
        self.progress.parts.append(self.shelf.write_rows(batches)._replace(key_types=tuple(dtypes.values())))

    def _stored_name(self, column: str) -> str:
        return self.plan.stored_keys[column]["stored_name"]

    def retype(self, part: Part) -> None:
        """Write a part of `rows` again, with its keys in their final types. The old one stays."""
        columns = self.shelf.read(part.path).get_columns()
        for position, column in enumerate(self.plan.columns("map", "time"), self._groups.width):
            if columns[position].dtype != (dtype := self.progress.fits[column].dtype):
                columns[position] = stored(canonical_text(columns[position]), dtype)
        self.progress.parts.append(self.shelf.write("rows", pl.DataFrame(columns)))

    def write(self, table: str, keys: pl.DataFrame, figures: dict[str, pl.Series]) -> None:
        """Add a part to a table, once every key has been seen. `keys` starts with GROUP."""
        columns = take(self._groups, keys.get_column(GROUP).to_numpy()).get_columns() if self._groups.width else []
        if CATEGORY in keys.columns:
            labels = keys.get_column(CATEGORY)
            columns += self._category_parts(labels if self.labels is None else self.labels.gather(labels))
        columns += self._typed(pl.DataFrame([key for key in keys if key.name in self.progress.fits])).get_columns()
        named = {self._stored_name(key.name): key for key in columns} | {name: figures[name] for name in TABLES[table]}
        self.progress.parts.append(self.shelf.write(table, pl.DataFrame(named)))

    def _category_parts(self, labels: pl.Series) -> list[pl.Series]:
        names = self.plan.category_columns
        parts = pl.DataFrame(dict(zip(names, split_parts(labels, len(names)), strict=True)))
        return self._typed(parts).get_columns()
