"""From a piece of a table to what is exchanged: keys as integers, and as few cells as can be."""

import threading

import polars as pl

from fastscore.engine.cells import listing
from fastscore.engine.cells.labels import FEW_LABELS, LabelBooks, codes_in
from fastscore.engine.cells.listing import CODE, MAJOR_ROLES, MINOR_ROLES, Axis
from fastscore.kernels.jit import Ids
from fastscore.runtime.frames import chunked_like, column_of, frame_of
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import COUNT, Table
from fastscore.tables.source import Locate

PROBED_LINES = 100_000
LINES_PER_LIST = 16  # Shorter lists cost more to move than their lines do.


class Encoder:
    """Lets the first lines of each long table choose how it is encoded. Any choice gives the same result."""

    def __init__(self, codebook: Codebook | None = None, *, adapts: bool = False) -> None:
        """Start with rows as the major axis. Unless it `adapts`, it makes lists by row, under their keys' labels."""
        self.codebook = Codebook() if codebook is None else codebook  # It numbers the minor axis.
        self.major: Axis = "row"
        self.label_books = LabelBooks()  # For the major key's columns of text that have few values.
        self._adapts = adapts
        self._stays_in_lines: dict[int, bool] = {}  # For each side that has been probed.
        self._lock = threading.Lock()

    def copy(self) -> "Encoder":
        """Return an encoder that has made the same choices and given the same codes, and that goes on by itself."""
        encoder = Encoder(_copy_of(self.codebook), adapts=self._adapts)
        encoder.major = self.major
        encoder.label_books = LabelBooks({name: _copy_of(book) for name, book in self.label_books.items()})
        encoder._stays_in_lines = dict(self._stays_in_lines)
        return encoder

    def encode_rows(self, table: Table, raw: pl.DataFrame, locate: Locate, codes: Ids, *, summed: bool) -> pl.DataFrame:
        """Encode a piece of a wide table, whose columns have these codes, as lists."""
        lists = listing.list_rows(table.clean(raw, locate), codes)
        return listing.add_up(lists, len(self.codebook), has_distinct_keys=False) if summed else lists

    def encode_lines(self, table: Table, raw: pl.DataFrame, locate: Locate, *, summed: bool) -> pl.DataFrame:
        """Encode a piece of a long table as lists or, where those would be short, as lines for `joined_lists`."""
        self.adapt(table, raw, locate, summed=summed)
        minor_keys = table.encode(raw, locate, table.columns(*MINOR_ROLES[self.major]))
        codes = codes_in(self.codebook, minor_keys, table.side)
        cells = [column_of(CODE, codes), *(counts.alias(COUNT) for counts in table.counts(raw, locate))]
        major_columns = table.columns("by", *MAJOR_ROLES[self.major])
        if self._stays_in_lines.get(table.side):
            lines = [*(self.label_books.key_of_lines(table, raw, locate, name) for name in major_columns), *cells]
            return frame_of([chunked_like(column, lines[-1]) for column in lines])
        major_keys = self.label_books.numbered_keys(table, raw, locate, major_columns)
        if not table.layout.counts:
            return listing.list_records(major_keys, codes, len(self.codebook))
        lists = listing.list_lines(major_keys, frame_of(cells))
        return listing.add_up(lists, len(self.codebook), has_distinct_keys=True) if summed else lists

    def adapt(self, table: Table, raw: pl.DataFrame, locate: Locate, *, summed: bool) -> None:
        """Choose by these lines, if they are a table's first."""
        with self._lock:
            if self._adapts and table.side not in self._stays_in_lines:
                self._probe(table, raw.head(PROBED_LINES), locate, summed=summed)

    def _probe(self, table: Table, head: pl.DataFrame, locate: Locate, *, summed: bool) -> None:
        """Choose whether a table stays in lines. The first table to be probed also chooses the major axis."""
        keys = {axis: table.encode(head, locate, table.columns(*roles)).distinct for axis, roles in MAJOR_ROLES.items()}
        is_first_table = not self._stays_in_lines
        if is_first_table:
            # Categories are the major axis only if they keep coming, as those of a long tail do.
            has_long_tail = keys["category"].height > max(2 * keys["row"].height, head.height // 8)
            self.major = "category" if has_long_tail else "row"
            most_labels = min(FEW_LABELS, keys[self.major].height // LINES_PER_LIST)
            texts = [key for key in keys[self.major] if key.dtype == pl.String]
            self.label_books = LabelBooks({key.name: Codebook() for key in texts if key.n_unique() <= most_labels})
        lists_would_be_short = keys[self.major].height * LINES_PER_LIST > head.height
        self._stays_in_lines[table.side] = lists_would_be_short and not summed


def _copy_of(codebook: Codebook) -> Codebook:
    copy = Codebook(codebook.labels)
    copy.sides = codebook.sides.copy()
    return copy
