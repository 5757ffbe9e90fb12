"""Parquet files, in pieces that follow their row groups."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.core.errors import InputError
from fastscore.runtime.frames import pick, take
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.formats.arrow_types import has_foreign_types, index_columns, range_indexes, to_polars, with_ranges
from fastscore.tables.formats.file_set import match_columns, partition_table, with_partitions
from fastscore.tables.formats.parquet_reading import (
    Footer,
    PartOfFile,
    RowGroup,
    WholeFiles,
    decoding,
    fetch,
    read_rows,
    renamed,
    scan,
    stream,
)
from fastscore.tables.locating.files import File
from fastscore.tables.source import (
    COLUMN_BYTES,
    SAMPLE_ROWS,
    Piece,
    Request,
    Source,
    check_header,
    find_column,
    row_of,
    sentence,
)

# Polars is the faster decoder, but loads a whole row group's bytes for any slice of it. PyArrow can stream one.
STREAM_ABOVE_PIECES = 2
MANY_COLUMNS = 2000  # Past this, PyArrow's buffers for each column outweigh what streaming saves.
SAMPLE_CELLS = 1_000_000
LEAST_GROUP_ROWS = COLUMN_BYTES // 8  # However few rows a row group has, reading it takes the memory of this many.


class ParquetSource(Source):
    """One or many Parquet files."""

    format = "Parquet"

    def __init__(
        self,
        files: Sequence[File],
        label: str,
        label_of: Callable[[File], str],
        piece_bytes: int,
        selections: Sequence[Selection] = (),
    ) -> None:
        self.label, self._files, self._label_of, self._selections = label, files, label_of, selections
        self._names: list[str] = []
        self._is_plain = True
        self._schema: pq.ParquetSchema | None = None  # The first file's, if there are others to compare with it.
        self._zones: list[str] = []  # Of the first file's timestamps.
        self._first_group: list[pl.DataFrame] = []  # Decoded for the sample, and kept for its piece.
        self._first = self._footer(files[0])
        self._names = self._first.names
        self.partitions = partition_table(files, self._names, label)
        index = next((index for index, file in enumerate(files) if self._footer(file).rows), 0)
        footer = self._footer(files[index])
        head = with_ranges(self._head(footer, piece_bytes), footer.ranges)
        self.sample = with_partitions(head, self.partitions.slice(index, 1))

    def _footer(self, file: File) -> Footer:
        if self._names and file is self._first.file:
            return self._first
        label = self._label_of(file)
        with decoding(label, file), file.open() as raw:
            metadata = pq.read_metadata(file.local_path or raw)
            schema = pq.ParquetSchema(metadata)  # `metadata.schema` makes a cycle, which would outlive this call.
            if self._names and schema.equals(self._schema) and self._has_the_same_zones(schema):
                names, is_plain = self._names, self._is_plain
            else:
                fields = schema.to_arrow_schema()
                names, is_plain = fields.names, not has_foreign_types(fields)
                self.descriptive |= index_columns(fields) | frozenset(file.partition)
                self._is_plain &= is_plain
            tests = self._tests(schema) if is_plain else []
            every = map(metadata.row_group, range(metadata.num_row_groups))
            groups = [RowGroup(group.num_rows, group.total_byte_size, _may_count(group, tests)) for group in every]
        if names is not self._names:
            check_header(names, label)
            names = match_columns(names, self._names or names, label)
        ranges = range_indexes(metadata.metadata, metadata.num_rows)
        if self._names and ranges.keys() != self._first.ranges.keys() and metadata.num_rows and self._first.rows:
            raise InputError(f"{sentence(label)} has another pandas index than the first file. Write all with one.")
        self.descriptive |= frozenset(ranges)
        if not self._names and len(self._files) > 1:
            self._schema, self._zones = schema, _zones_of(fields)
        return Footer(
            file,
            label,
            groups,
            names,
            None if file.local_path else metadata,
            is_plain and bool(file.local_path),
            ranges,
        )

    def _has_the_same_zones(self, schema: pq.ParquetSchema) -> bool:
        """Parquet's own schema does not name them, and one query cannot read files that differ in them."""
        return not self._zones or _zones_of(schema.to_arrow_schema()) == self._zones

    def rows_in(self, file: File) -> int:
        """By its footer."""
        return self._footer(file).rows

    def _tests(self, schema: pq.ParquetSchema) -> list[tuple[int, Selection]]:
        """Each selection on a stored column, with that column's place among the statistics."""
        paths = [schema.column(at).path for at in range(len(schema))] if self._selections else []
        return [(paths.index(name), own) for own in self._selections if (name := find_column(own.column, paths))]

    def _head(self, footer: Footer, piece_bytes: int) -> pl.DataFrame:
        rows, width = footer.groups[0].rows if footer.groups else 0, len(self._names)
        wanted = min(SAMPLE_ROWS, SAMPLE_CELLS // max(width, 1) + 1)
        if footer.is_for_polars and width > MANY_COLUMNS:
            pa.system_memory_pool().release_unused()  # The metadata has left a hundred megabytes in the heap.
            with decoding(footer.label, footer.file):
                return renamed(scan([footer], footer.names).head(wanted).collect(), footer.names, self._names)
        if (
            footer is self._first
            and footer.is_for_polars
            and all(group.is_wanted for group in footer.groups[:1])
            and 0 < rows * 4 * width <= piece_bytes
            and footer.groups[0].size <= piece_bytes
        ):
            with decoding(footer.label, footer.file):
                self._first_group.append(scan([footer], self._names).head(max(rows, wanted)).collect())
            return take(self._first_group[0], np.arange(min(wanted, self._first_group[0].height)))
        groups = [number for number, group in enumerate(footer.groups) if group.is_wanted]
        return renamed(to_polars(next(stream(footer, groups or None, None, wanted))), footer.names, self._names)

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Small files and row groups are read together, and large ones in parts."""
        most = request.rows_per_piece(self.sample)
        total_size = sum(file.size for file in self._files)
        small: dict[int, Footer] = {}
        small_rows = 0
        for index, file in enumerate(self._files):
            if not (span := request.rows_of_file(index)):
                continue
            footer = self._footer(file)
            if not request.may_skip:
                footer = footer._replace(groups=[group._replace(is_wanted=True) for group in footer.groups])
            rows = sum(max(group.rows, LEAST_GROUP_ROWS) for group in footer.groups)
            is_small = footer.is_for_polars and rows < most // 4 and footer.names is self._names and not footer.ranges
            is_small &= all(group.is_wanted for group in footer.groups) and not span.start and span.stop >= footer.rows
            if small and (not is_small or small_rows >= most // 3):
                yield self._whole_files(small, request, total_size)
                small, small_rows = {}, 0
            if is_small:
                small[index], small_rows = footer, small_rows + rows
            else:
                yield from self._parts(index, footer, request, most, file.size / total_size / max(footer.rows, 1))
        if small:
            yield self._whole_files(small, request, total_size)

    def _stored(self, request: Request, footer: Footer) -> tuple[list[str], list[str]]:
        """The wanted columns that are in the file, by its names and by the table's."""
        own = dict(zip(self._names, footer.names, strict=True))
        wanted = [name for name in request.columns if name in own] or self._names[:1]
        return [own[name] for name in wanted], wanted

    def _whole_files(self, footers: dict[int, Footer], request: Request, total_size: int) -> Piece:
        names, _ = self._stored(request, self._first)
        files = WholeFiles(list(footers.values()), names, take(self.partitions, np.array(list(footers))))
        return Piece(files.read, files.locate, sum(footer.file.size for footer in files.footers) / total_size)

    def _parts(self, index: int, footer: Footer, request: Request, most: int, per_row: float) -> Iterator[Piece]:
        part = PartOfFile(footer, *self._stored(request, footer), self.partitions.slice(index, 1))
        names, is_local, is_huge = part.own_names, footer.is_for_polars, len(self._names) > MANY_COLUMNS
        with decoding(footer.label, footer.file):
            query = scan([footer], names) if is_local and not is_huge else None  # It holds the footer.

        def within(start: int, rows: int) -> range:
            return range(max(start, span.start), min(start + rows, span.stop))

        def piece(decode: Callable[[], pl.DataFrame], start: int, rows: int) -> Piece:
            own = within(start, rows)
            read = partial(part.read, decode, range(start, start + rows), own)
            return Piece(read, partial(row_of, footer.label, own.start), len(own) * per_row)

        starts, span = [0, *accumulate(group.rows for group in footer.groups)], request.rows_of_file(index)
        every = [
            group._replace(is_wanted=False) if group.rows and not within(start, group.rows) else group
            for start, group in zip(starts, footer.groups, strict=False)
        ]
        for groups, rows in _runs_of_groups(every, most // 3):
            start = starts[groups[0]]
            is_large = sum(footer.groups[group].size for group in groups) > STREAM_ABOVE_PIECES * request.piece_bytes
            if rows > most and (not is_local or (is_large and not is_huge)):
                done = start
                for batch in filter(len, stream(footer, groups, names, most // 2)):
                    yield piece(partial(to_polars, batch), done, len(batch))
                    done += len(batch)
            elif not is_local:
                yield piece(partial(fetch, footer, groups, names), start, rows)
            else:
                own = within(start, rows)
                step = math.ceil(len(own) / math.ceil(len(own) / (most if len(own) <= most else most // 2)))
                for first in own[::step]:
                    length = min(step, own.stop - first)
                    if self._first_group and self._first_group[0].height == length and index == first == 0:
                        yield piece(partial(pick, self._first_group.pop(), names), first, length)
                    else:
                        self._first_group.clear()
                        yield piece(partial(read_rows, footer, names, query, first, length), first, length)


def _zones_of(fields: pa.Schema) -> list[str]:
    return [field.type.tz for field in fields if pa.types.is_timestamp(field.type) and field.type.tz]


def _runs_of_groups(every: list[RowGroup], enough: int) -> Iterator[tuple[list[int], int]]:
    """Consecutive row groups that are wanted, and worth `enough` rows between them, and their number of rows."""
    groups: list[int] = []
    rows = worth = 0
    for number, group in enumerate(every):
        if group.is_wanted:
            groups, rows, worth = [*groups, number], rows + group.rows, worth + max(group.rows, LEAST_GROUP_ROWS)
        if worth >= enough or number == len(every) - 1 or not group.is_wanted:
            yield from [(groups, rows)] * bool(rows)
            groups, rows, worth = [], 0, 0


def _may_count(group: pq.RowGroupMetaData, tests: list[tuple[int, Selection]]) -> bool:
    bounds = ((group.column(at).statistics, selection) for at, selection in tests)
    return all(
        not (own and own.has_min_max) or selection.may_keep_between(own.min, own.max) for own, selection in bounds
    )
