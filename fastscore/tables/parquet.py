"""Parquet files, in pieces that follow their row groups."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.frames import pick, take
from fastscore.tables.file_set import match_columns, partition_table
from fastscore.tables.files import File
from fastscore.tables.source import SAMPLE_ROWS, Piece, Request, check_header, damaged

# Polars is the faster decoder, but loads a whole row group's bytes for any slice of it. PyArrow can stream one.
STREAM_ABOVE_PIECES = 2


class Footer(NamedTuple):
    """A file and its metadata."""

    file: File
    label: str
    metadata: Any
    names: list[str]  # Its own spellings, in the order of the table's columns.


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


class ParquetSource:
    """One or many Parquet files."""

    format, separator = "Parquet", None

    def __init__(self, files: Sequence[File], label: str, label_of: Callable[[File], str], piece_bytes: int) -> None:
        self.label, self._files, self._label_of = label, files, label_of
        self._names: list[str] = []
        self._first_group: list[pl.DataFrame] = []  # Decoded for the sample, and kept for its piece.
        self._first = self._footer(files[0])
        self._names = self._first.names
        self._partitions = partition_table(files, self._names, label)
        filled = (index for index, file in enumerate(files) if self._footer(file).metadata.num_rows)
        index = next(filled, 0)
        self.sample = self._with_partitions(self._head(self._footer(files[index]), piece_bytes), [index])

    def _footer(self, file: File) -> Footer:
        if self._names and file is self._first.file:
            return self._first
        label = self._label_of(file)
        with decoding(label, file), file.open() as raw:
            metadata = pq.read_metadata(file.local_path or raw)
            if self._names and metadata.schema.equals(self._first.metadata.schema):
                return Footer(file, label, metadata, self._names)
            names = metadata.schema.to_arrow_schema().names
        check_header(names, label)
        return Footer(file, label, metadata, match_columns(names, self._names or names, label))

    def _head(self, footer: Footer, piece_bytes: int) -> pl.DataFrame:
        rows = footer.metadata.row_group(0).num_rows if footer.metadata.num_row_groups else 0
        if footer is self._first and footer.file.local_path and 0 < rows * 4 * len(self._names) <= piece_bytes:
            with decoding(footer.label, footer.file):
                self._first_group.append(_scan([footer], self._names).head(max(rows, SAMPLE_ROWS)).collect())
            return take(self._first_group[0], np.arange(min(SAMPLE_ROWS, self._first_group[0].height)))
        with decoding(footer.label, footer.file), footer.file.open() as raw:
            reader = pq.ParquetFile(footer.file.local_path or raw, metadata=footer.metadata, buffer_size=1 << 14)
            batch = next(reader.iter_batches(SAMPLE_ROWS, use_threads=False), None)
            frame = pl.DataFrame(reader.schema_arrow.empty_table() if batch is None else batch)
        return _renamed(frame, footer.names, self._names)

    def _with_partitions(self, frame: pl.DataFrame, files: list[int], heights: list[int] | None = None) -> pl.DataFrame:
        if not self._partitions.width:
            return frame
        values = take(self._partitions, np.repeat(files, heights or frame.height))
        return frame.hstack(values) if frame.width else values

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Small files and row groups are read together, and large ones in parts."""
        most = request.rows_per_piece(self.sample)
        total_size = sum(file.size for file in self._files)
        small: dict[int, Footer] = {}
        small_rows = 0
        for index, file in islice(enumerate(self._files), request.skip_files, None):
            footer = self._footer(file)
            rows = footer.metadata.num_rows
            is_small = bool(file.local_path) and rows < most // 4 and footer.names is self._names
            if small and (not is_small or small_rows >= most // 3):
                yield self._whole_files(small, request, total_size)
                small, small_rows = {}, 0
            if is_small:
                small[index], small_rows = footer, small_rows + rows
            else:
                yield from self._parts(index, footer, request, most, file.size / total_size / max(rows, 1))
        if small:
            yield self._whole_files(small, request, total_size)

    def _stored(self, request: Request, footer: Footer) -> tuple[list[str], list[str]]:
        """The wanted columns that are in the file, by its names and by the table's."""
        own = dict(zip(self._names, footer.names, strict=True))
        wanted = [name for name in request.columns if name in own] or self._names[:1]
        return [own[name] for name in wanted], wanted

    def _whole_files(self, footers: dict[int, Footer], request: Request, total_size: int) -> Piece:
        heights = [footer.metadata.num_rows for footer in footers.values()]
        names, _ = self._stored(request, self._first)

        def read_one(footer: Footer) -> pl.DataFrame:
            with decoding(footer.label, footer.file):
                return _scan([footer], names).collect()

        def read() -> pl.DataFrame:
            try:
                frame = _scan(list(footers.values()), names).collect()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                frame = pl.concat(map(read_one, footers.values()), how="vertical_relaxed")  # To name the bad file.
            return self._with_partitions(frame, list(footers), heights)

        def locate(row: int) -> str:
            position = int(np.searchsorted(np.cumsum(heights), row, side="right"))
            return f"{list(footers.values())[position].label}, row {row - sum(heights[:position]) + 1}"

        return Piece(read, locate, sum(footer.file.size for footer in footers.values()) / total_size)

    def _parts(self, index: int, footer: Footer, request: Request, most: int, per_row: float) -> Iterator[Piece]:
        own_names, names = self._stored(request, footer)
        with decoding(footer.label, footer.file):
            scan = _scan([footer], own_names) if footer.file.local_path else None

        def piece(decode: Callable[[], pl.DataFrame], start: int, rows: int) -> Piece:
            def read() -> pl.DataFrame:
                with decoding(footer.label, footer.file):
                    frame = decode()
                if frame.height != rows:
                    raise damaged(footer.label, "Parquet")
                return self._with_partitions(_renamed(frame, own_names, names), [index])

            return Piece(read, lambda row: f"{footer.label}, row {start + row + 1}", rows * per_row)

        start = 0
        for groups, rows in _runs_of_groups(footer.metadata, most // 3):
            size = sum(footer.metadata.row_group(group).total_byte_size for group in groups)
            if rows > most and (scan is None or size > STREAM_ABOVE_PIECES * request.piece_bytes):
                done = start
                for batch in _stream(footer, groups, own_names, most // 2):
                    yield piece(partial(pl.DataFrame, batch), done, len(batch))
                    done += len(batch)
            elif scan is None:
                yield piece(partial(_fetch, footer, groups, own_names), start, rows)
            else:
                step = math.ceil(rows / math.ceil(rows / (most if rows <= most else most // 2)))
                for first in range(start, start + rows, step):
                    length = min(step, start + rows - first)
                    if self._first_group and self._first_group[0].height == length and index == first == 0:
                        yield piece(partial(pick, self._first_group.pop(), own_names), first, length)
                    else:
                        self._first_group.clear()
                        yield piece(scan.slice(first, length).collect, first, length)
            start += rows


def _runs_of_groups(metadata: Any, enough: int) -> Iterator[tuple[list[int], int]]:
    """Consecutive row groups with at least `enough` rows between them, and that number of rows."""
    groups: list[int] = []
    rows = 0
    for group in range(metadata.num_row_groups):
        groups, rows = [*groups, group], rows + metadata.row_group(group).num_rows
        if rows >= enough or (rows and group == metadata.num_row_groups - 1):
            yield groups, rows
            groups, rows = [], 0


def _scan(footers: list[Footer], names: list[str]) -> pl.LazyFrame:
    scan = pl.scan_parquet([str(footer.file.local_path) for footer in footers], glob=False, hive_partitioning=False)
    positions = {name: position for position, name in enumerate(scan.collect_schema())}  # Also caches the footer.
    return scan.select(pl.nth([positions[name] for name in names]))


def _fetch(footer: Footer, groups: list[int], names: list[str]) -> pl.DataFrame:
    with footer.file.open() as raw:
        return pl.DataFrame(
            pq.ParquetFile(raw, metadata=footer.metadata, pre_buffer=True).read_row_groups(groups, names)
        )


def _stream(footer: Footer, groups: list[int], names: list[str], rows: int) -> Iterator[Any]:
    with decoding(footer.label, footer.file), footer.file.open() as raw:
        buffer_size = 1 << (16 if footer.file.local_path else 20)
        source = footer.file.local_path or raw
        reader = pq.ParquetFile(source, metadata=footer.metadata, buffer_size=buffer_size, pre_buffer=False)
        yield from reader.iter_batches(rows, groups, names)


def _renamed(frame: pl.DataFrame, own_names: list[str], names: list[str]) -> pl.DataFrame:
    if own_names == names:
        return frame
    frame = pick(frame, own_names)
    frame.columns = names
    return frame
