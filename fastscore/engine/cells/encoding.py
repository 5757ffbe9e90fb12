"""From a piece of a table to what is exchanged: keys as integers, and as few cells as can be."""

import threading

import polars as pl

from fastscore.engine.cells import listing
from fastscore.engine.cells.listing import CODE, MAJOR_ROLES, MINOR_ROLES, Axis
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Ids
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import COUNT, Table
from fastscore.tables.source import Locate

PROBED_LINES = 100_000
LINES_PER_LIST = 16  # Shorter lists cost more to move than their lines do.
FEW_LABELS = 2048


class Encoder:
    """Lets the first lines of each long table choose how it is encoded. Any choice gives the same result."""

    def __init__(self, codebook: Codebook | None = None, *, adapts: bool = False) -> None:
        """One that does not adapt makes lists by row, with their keys' own labels."""
        self.codebook = codebook or Codebook()  # Of the minor axis.
        self.major: Axis = "row"
        self.label_books: dict[str, Codebook] = {}  # For the major key's columns of text that have few values.
        self._adapts, self._stays_flat, self._lock = adapts, dict[int, bool](), threading.Lock()

    def encode_rows(self, table: Table, raw: pl.DataFrame, locate: Locate, codes: Ids, *, summed: bool) -> pl.DataFrame:
        """A piece of a wide table, whose columns have these codes."""
        listed = listing.list_rows(table.clean(raw, locate), codes)
        return listing.add_up(listed, self.codebook.labels.height, has_distinct_keys=False) if summed else listed

    def encode_lines(self, table: Table, raw: pl.DataFrame, locate: Locate, *, summed: bool) -> pl.DataFrame:
        """A piece of a long table: as lists or, where those would be short, as lines that `as_lists` takes later."""
        self.adapt(table, raw, locate, summed=summed)
        codes = self._codes(table.encode(raw, locate, table.columns(*MINOR_ROLES[self.major])), self.codebook, table)
        cells = pl.DataFrame([pl.Series(CODE, codes), *(counts.alias(COUNT) for counts in table.counts(raw, locate))])
        names = table.columns("by", *MAJOR_ROLES[self.major])
        if self._stays_flat.get(table.side):
            return pl.DataFrame([*(self._column(table, raw, locate, name) for name in names), *cells])
        ids, keys = table.encode(raw, locate, names)
        coded = [self._coded(factorize(key.to_frame()), table) if key.name in self.label_books else key for key in keys]
        if not table.layout.counts:
            return listing.list_records(Factorized(ids, pl.DataFrame(coded)), codes, self.codebook.labels.height)
        listed = listing.list_lines(Factorized(ids, pl.DataFrame(coded)), cells)
        return listing.add_up(listed, self.codebook.labels.height, has_distinct_keys=True) if summed else listed

    def adapt(self, table: Table, raw: pl.DataFrame, locate: Locate, *, summed: bool) -> None:
        """Choose by these lines, if they are a table's first."""
        with self._lock:
            if self._adapts and table.side not in self._stays_flat:
                self._probe(table, raw.head(PROBED_LINES), locate, summed)

    def _probe(self, table: Table, head: pl.DataFrame, locate: Locate, summed: bool) -> None:
        keys = {axis: table.encode(head, locate, table.columns(*roles)).distinct for axis, roles in MAJOR_ROLES.items()}
        if not self._stays_flat:
            # Categories are the major axis only if they keep coming, as those of a long tail do.
            has_long_tail = keys["category"].height > max(2 * keys["row"].height, head.height // 8)
            self.major = "category" if has_long_tail else "row"
            few = min(FEW_LABELS, keys[self.major].height // LINES_PER_LIST)
            texts = [key for key in keys[self.major] if key.dtype == pl.String]
            self.label_books = {key.name: Codebook() for key in texts if key.n_unique() <= few}
        self._stays_flat[table.side] = not summed and keys[self.major].height * LINES_PER_LIST > head.height

    def _column(self, table: Table, raw: pl.DataFrame, locate: Locate, name: str) -> pl.Series:
        if name in self.label_books:
            return self._coded(table.encode(raw, locate, [name]), table)
        return table.key_column(raw, locate, name)

    def _coded(self, values: Factorized, table: Table) -> pl.Series:
        (name,) = values.distinct.columns
        return pl.Series(name, self._codes(values, self.label_books[name], table))

    @staticmethod
    def _codes(keys: Factorized, codebook: Codebook, table: Table) -> Ids:
        look_up(codebook.encode(keys.distinct, table.side), keys.ids, keys.ids)
        return keys.ids

    def with_labels(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Major keys, with text in place of its codes."""
        books = self.label_books
        return pl.DataFrame(
            [take(books[key.name].labels, key.to_numpy()).to_series() if key.name in books else key for key in keys]
        )
