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
    """Its rows, and its bytes without compression."""

    rows: int
    size: int
    is_wanted: bool = True  # Or its statistics show that no line of it is selected.


class Footer(NamedTuple):
    """What is needed of a file's metadata, which in full takes kilobytes for each column of each row group."""

    file: File
    label: str
    groups: list[RowGroup]
    names: list[str]  # Its own spellings, in the order of the table's columns.
    remote_metadata: pq.FileMetaData | None = None  # So that it is fetched once.
    is_for_polars: bool = True  # Or PyArrow has to read it, since it is in a store or has types that Polars lacks.
    ranges: Mapping[str, range] = {}  # A pandas index that it describes, and does not store.

    @property
    def rows(self) -> int:
        """In the whole file."""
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
    """Some columns of local files, by their exact names."""
    query = pl.scan_parquet([str(footer.file.local_path) for footer in footers], glob=False, hive_partitioning=False)
    positions = {name: position for position, name in enumerate(query.collect_schema())}  # Also caches the footer.
    return query if list(positions) == names else query.select(pl.nth([positions[name] for name in names]))


def read_rows(footer: Footer, names: list[str], query: pl.LazyFrame | None, first: int, rows: int) -> pl.DataFrame:
    """Some rows of a local file. A query that is given saves reading the footer again."""
    query = scan([footer], names) if query is None else query
    return query.slice(first, rows).collect()


def fetch(footer: Footer, groups: list[int], names: list[str]) -> pl.DataFrame:
    """Whole row groups, by PyArrow."""
    with footer.file.open() as raw:
        reader = pq.ParquetFile(raw, metadata=footer.remote_metadata, pre_buffer=True)
        return to_polars(reader.read_row_groups(groups, names))


def stream(
    footer: Footer, groups: list[int] | None, names: list[str] | None, rows: int
) -> Iterator[pa.RecordBatch | pa.Table]:
    """Batches of some row groups, and then an empty table, with little of the file in memory at a time."""
    with decoding(footer.label, footer.file), footer.file.open() as raw:
        source, buffer_size = footer.file.local_path or raw, 1 << (16 if footer.file.local_path else 20)
        reader = pq.ParquetFile(source, metadata=footer.remote_metadata, buffer_size=buffer_size, pre_buffer=False)
        yield from reader.iter_batches(rows, groups, names)
        yield reader.schema_arrow.empty_table()


def renamed(frame: pl.DataFrame, own_names: list[str], names: list[str]) -> pl.DataFrame:
    """From a file's spellings to the table's."""
    if own_names == names:
        return frame
    frame = pick(frame, own_names)
    frame.columns = names
    return frame


class PartOfFile(NamedTuple):
    """How to finish some rows of one file."""

    footer: Footer
    own_names: list[str]
    names: list[str]
    partition: pl.DataFrame

    def read(self, decode: Callable[[], pl.DataFrame], decoded: range, wanted: range) -> pl.DataFrame:
        """The `wanted` ones of the file's rows that are `decoded`, under the table's names and with its hive values."""
        with decoding(self.footer.label, self.footer.file):
            frame = decode()
        if frame.height != len(decoded):
            raise damaged(self.footer.label, "Parquet")
        frame = frame if wanted == decoded else frame.slice(wanted.start - decoded.start, len(wanted))
        frame = with_ranges(renamed(frame, self.own_names, self.names), self.footer.ranges, wanted.start)
        return with_partitions(frame, self.partition)


class WholeFiles(NamedTuple):
    """Small local files with one schema, which one query reads."""

    footers: list[Footer]
    names: list[str]
    partitions: pl.DataFrame

    def read(self) -> pl.DataFrame:
        """All their rows."""
        try:
            frame = scan(self.footers, self.names).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            frame = pl.concat(map(self._read_one, self.footers), how="vertical_relaxed")  # To name the bad file.
        return with_partitions(frame, self.partitions, [footer.rows for footer in self.footers])

    def _read_one(self, footer: Footer) -> pl.DataFrame:
        with decoding(footer.label, footer.file):
            return scan([footer], self.names).cast({pl.selectors.enum(): pl.String}).collect()

    def locate(self, row: int) -> str:
        """The file that holds a row, and its place there."""
        ends = np.cumsum([footer.rows for footer in self.footers])
        position = int(ends.searchsorted(row, side="right"))
        footer = self.footers[position]
        return row_of(footer.label, footer.rows - int(ends[position]), row)
