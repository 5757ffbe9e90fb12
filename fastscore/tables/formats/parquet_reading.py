"""Decoding Parquet. Every function here takes only what pickles, so another process can run it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.runtime.frames import pick
from fastscore.tables.formats.arrow_types import to_polars, with_ranges
from fastscore.tables.formats.file_set import with_partitions
from fastscore.tables.locating.files import File
from fastscore.tables.source import damaged, row_of


class RowGroup(NamedTuple):
    """What a footer says of one row group."""

    rows: int
    size: int  # Its bytes without compression.
    is_wanted: bool = True  # False if its statistics show that no line of it is selected.


class Footer(NamedTuple):
    """What is needed of a file's metadata, which in full takes kilobytes for each column of each row group."""

    file: File
    label: str
    groups: list[RowGroup]
    names: list[str]  # The file's spellings, in the order of the table's columns.
    remote_metadata: pq.FileMetaData | None = None  # That of a file in a store, so that it is fetched once.
    is_for_polars: bool = True  # False if PyArrow has to read it: it is in a store, or has types that Polars lacks.
    ranges: Mapping[str, range] = {}  # A pandas index that it describes, and does not store.

    @property
    def rows(self) -> int:
        """The number of rows in the whole file."""
        return sum(group.rows for group in self.groups)


@contextmanager
def decoding(label: str, file: File) -> Iterator[None]:
    """Report a decoder's failure as bad input, unless it is the disk's or the network's."""
    try:
        yield
    except (pa.ArrowMemoryError, pa.ArrowCancelled):
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, UnicodeDecodeError):
        raise damaged(label, "Parquet") from None
    except OSError as error:
        if error.errno is None and file.local_path:
            raise damaged(label, "Parquet") from None
        raise


def scan(footers: list[Footer], names: list[str]) -> pl.LazyFrame:
    """Make a query for some columns of local files, by their exact names."""
    paths = [str(footer.file.local_path) for footer in footers]
    query = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
    positions = {name: position for position, name in enumerate(query.collect_schema())}  # Also caches the footer.
    if list(positions) == names:
        return query
    return query.select(pl.nth([positions[name] for name in names]))


def read_rows(footer: Footer, names: list[str], query: pl.LazyFrame | None, rows: range) -> pl.DataFrame:
    """Read some rows of a local file with Polars. A query that is given saves reading the footer again."""
    if query is None:
        query = scan([footer], names)
    return query.slice(rows.start, len(rows)).collect()


def _reader(footer: Footer, source: object, **options: object) -> pq.ParquetFile:
    return pq.ParquetFile(source, metadata=footer.remote_metadata, coerce_int96_timestamp_unit="us", **options)


def fetch(footer: Footer, groups: list[int], names: list[str]) -> pl.DataFrame:
    """Read whole row groups with PyArrow."""
    with footer.file.open() as raw:
        reader = _reader(footer, raw, pre_buffer=True)
        return to_polars(reader.read_row_groups(groups, names))


def stream(
    footer: Footer, groups: list[int] | None, names: list[str] | None, batch_rows: int
) -> Iterator[pa.RecordBatch | pa.Table]:
    """Yield batches of some row groups, and then an empty table, with little of the file in memory at a time.

    None stands for all the row groups, or all the columns.
    """
    with decoding(footer.label, footer.file), footer.file.open() as raw:
        source = footer.file.local_path or raw
        buffer_size = 1 << 16 if footer.file.local_path else 1 << 20
        reader = _reader(footer, source, buffer_size=buffer_size, pre_buffer=False)
        yield from reader.iter_batches(batch_rows, groups, names)
        yield reader.schema_arrow.empty_table()


def renamed(frame: pl.DataFrame, names_in_file: list[str], names: list[str]) -> pl.DataFrame:
    """Give a file's columns the spellings and the order that they have in the table."""
    if names_in_file == names:
        return frame
    frame = pick(frame, names_in_file)
    frame.columns = names
    return frame


class Slice(NamedTuple):
    """Consecutive rows of one file, and the way to decode them."""

    decode: Callable[[], pl.DataFrame]
    rows: range  # By their numbers in the file.

    def read(self, footer: Footer) -> pl.DataFrame:
        """Decode the rows, and refuse a file that does not give as many as its footer has promised."""
        with decoding(footer.label, footer.file):
            frame = self.decode()
        if frame.height != len(self.rows):
            raise damaged(footer.label, "Parquet")
        return frame


class PartOfFile(NamedTuple):
    """What it takes to turn the decoded rows of one file into rows of the table."""

    footer: Footer
    names_in_file: list[str]
    names: list[str]  # The same columns, as the table spells them.
    partition: pl.DataFrame  # The file's hive values, in one row.

    def read(self, decoded: Slice, wanted: range) -> pl.DataFrame:
        """Decode a slice, and return its `wanted` rows with the table's names and hive values."""
        frame = decoded.read(self.footer)
        if wanted != decoded.rows:
            frame = frame.slice(wanted.start - decoded.rows.start, len(wanted))
        frame = renamed(frame, self.names_in_file, self.names)
        frame = with_ranges(frame, self.footer.ranges, first_row=wanted.start)
        return with_partitions(frame, self.partition)


class WholeFiles(NamedTuple):
    """Small local files with one schema, which one query reads."""

    footers: list[Footer]
    names: list[str]
    partitions: pl.DataFrame

    def read(self) -> pl.DataFrame:
        """Read the rows of all the files, with their hive values."""
        try:
            frame = scan(self.footers, self.names).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            # One by one, a bad file can be named, and enums that differ can be read as text.
            frame = pl.concat(map(self._read_file, self.footers), how="vertical_relaxed")
        return with_partitions(frame, self.partitions, [footer.rows for footer in self.footers])

    def _read_file(self, footer: Footer) -> pl.DataFrame:
        with decoding(footer.label, footer.file):
            return scan([footer], self.names).cast({pl.selectors.enum(): pl.String}).collect()

    def locate(self, row: int) -> str:
        """Name the file that holds a row, and its place there."""
        ends = np.cumsum([footer.rows for footer in self.footers])
        position = int(ends.searchsorted(row, side="right"))
        footer = self.footers[position]
        rows_before = int(ends[position]) - footer.rows
        return row_of(footer.label, 0, row - rows_before)
