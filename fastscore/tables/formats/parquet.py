"""Parquet files, in pieces that follow their row groups."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.runtime.frames import take
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.formats.arrow_types import to_polars, with_ranges
from fastscore.tables.formats.file_set import partition_table, with_partitions
from fastscore.tables.formats.parquet_footers import FooterReader
from fastscore.tables.formats.parquet_reading import (
    Footer,
    PartOfFile,
    RowGroup,
    Slice,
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
    PieceRequest,
    Source,
    row_of,
)

# Polars is the faster decoder, but loads a whole row group's bytes for any slice of it. PyArrow can stream one.
STREAM_ABOVE_PIECES = 2
MANY_COLUMNS = 2000  # Past this, PyArrow's buffers for each column outweigh what streaming saves.
SAMPLE_CELLS = 1_000_000
LEAST_GROUP_ROWS = COLUMN_BYTES // 8  # However few rows a row group has, reading it takes the memory of this many.


class _GroupRun(NamedTuple):
    """Consecutive row groups of one file, which are read together."""

    groups: list[int]
    rows: range  # Their rows, by their numbers in the file.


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
        self.label = label
        self._files = files
        self._footers = FooterReader(files, label_of, selections)
        self._names = self._footers.first.names
        self._has_many_columns = len(self._names) > MANY_COLUMNS
        self.partitions = partition_table(files, self._names, label)

        sampled = next((index for index, file in enumerate(files) if self.rows_in(file)), 0)
        footer = self._footer(files[sampled])
        head = with_ranges(self._head(footer, piece_bytes), footer.ranges)
        self.sample = with_partitions(head, self.partitions.slice(sampled, 1))

    def rows_in(self, file: File) -> int:
        """Return the number of rows that a file's footer gives."""
        return self._footer(file).rows

    def _footer(self, file: File) -> Footer:
        footer = self._footers.footer_of(file)
        self.descriptive |= self._footers.descriptive  # Any file may show that a column is an index.
        return footer

    def _head(self, footer: Footer, piece_bytes: int) -> pl.DataFrame:
        """Read the first rows of a file for the sample, in the way that costs least."""
        sample_rows = min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(self._names), 1) + 1)
        if footer.is_for_polars and (self._has_many_columns or _first_group_fits(footer, piece_bytes)):
            if self._has_many_columns:
                pa.system_memory_pool().release_unused()  # The metadata has left a hundred megabytes in the heap.
            with decoding(footer.label, footer.file):
                head = scan([footer], footer.names).head(sample_rows).collect()
            return renamed(head, footer.names, self._names)
        wanted_groups = [number for number, group in enumerate(footer.groups) if group.is_wanted]
        first_batch = next(stream(footer, groups=wanted_groups or None, names=None, batch_rows=sample_rows))
        return renamed(to_polars(first_batch), footer.names, self._names)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the rows in order. Small files and row groups are read together, and large ones in parts."""
        most_rows = request.rows_per_piece(self.sample)
        total_size = sum(file.size for file in self._files)
        small_files: dict[int, Footer] = {}  # By their indexes. They wait until there are enough for a piece.
        small_files_cost = 0
        size_left = total_size
        for index, file in enumerate(self._files):
            size_left -= file.size
            span = request.rows_of_file(index)
            if not span:
                continue
            footer = self._footer(file)
            if not request.may_skip:
                footer = footer._replace(groups=[group._replace(is_wanted=True) for group in footer.groups])
            cost = sum(map(_cost_in_rows, footer.groups))
            later_cost = cost * size_left // file.size  # That of the later files, if they are like this one.
            enough_rows = request.rows_for_next(most_rows // 3, small_files_cost + cost + later_cost)
            is_small = cost < enough_rows * 3 // 4 and self._can_share_a_query(footer, span)
            if small_files and (not is_small or small_files_cost >= enough_rows):
                yield self._piece_of_files(small_files, request, total_size)
                small_files = {}
                small_files_cost = 0
            if is_small:
                small_files[index] = footer
                small_files_cost += cost
            else:
                yield from self._pieces_of_file(index, footer, request, most_rows, later_cost, file.size / total_size)
        if small_files:
            yield self._piece_of_files(small_files, request, total_size)

    def _can_share_a_query(self, footer: Footer, span: range) -> bool:
        """Tell whether a file is wanted whole, and is so like the first that one query can read it with others."""
        is_like_the_first = footer.is_for_polars and footer.names is self._names and not footer.ranges
        is_within_span = span.start == 0 and span.stop >= footer.rows
        return is_like_the_first and is_within_span and all(group.is_wanted for group in footer.groups)

    def _names_to_read(self, request: PieceRequest) -> list[str]:
        """Return the requested columns that the files store. If there is none, one is read to count the rows."""
        stored = set(self._names)
        return [name for name in request.columns if name in stored] or self._names[:1]

    def _piece_of_files(self, footers: dict[int, Footer], request: PieceRequest, total_size: int) -> Piece:
        """Make one piece of several small files, which are given by their indexes."""
        partitions = take(self.partitions, np.array(list(footers)))
        files = WholeFiles(list(footers.values()), self._names_to_read(request), partitions)
        size = sum(footer.file.size for footer in files.footers)
        return Piece(files.read, files.locate, size / total_size)

    def _pieces_of_file(
        self, index: int, footer: Footer, request: PieceRequest, most_rows: int, later_cost: int, share: float
    ) -> Iterator[Piece]:
        """Yield the wanted rows of one file, which is that `share` of the table. Later files cost `later_cost`."""
        span = request.rows_of_file(index)
        share_per_row = share / max(footer.rows, 1)
        names = self._names_to_read(request)
        spellings = dict(zip(self._names, footer.names, strict=True))
        names_in_file = [spellings[name] for name in names]
        part = PartOfFile(footer, names_in_file, names, self.partitions.slice(index, 1))
        for decoded in slices_of(footer, names_in_file, span, request, most_rows, later_cost):
            wanted = _overlap(decoded.rows, span)
            yield Piece(
                read=partial(part.read, decoded, wanted),
                locate=partial(row_of, footer.label, wanted.start),
                share=len(wanted) * share_per_row,
            )


def slices_of(
    footer: Footer, names: list[str], span: range, request: PieceRequest, most_rows: int, later_cost: int
) -> Iterator[Slice]:
    """Cut the wanted row groups of a file into slices that each fit in a piece, and that together cover the span."""
    has_many_columns = len(footer.names) > MANY_COLUMNS
    query = None
    if footer.is_for_polars and not has_many_columns:
        with decoding(footer.label, footer.file):
            query = scan([footer], names)  # It holds the footer, so that no piece has to read that again.
    whole_cost = footer.rows + later_cost

    def enough_rows(first_row: int) -> int:
        return request.rows_for_next(most_rows // 3, rows_left=whole_cost - first_row)

    for run in _runs_of_groups(footer.groups, span, enough_rows):
        if len(run.rows) > most_rows and _should_stream(footer, run, request.piece_bytes):
            start = run.rows.start
            for batch in filter(len, stream(footer, run.groups, names, batch_rows=most_rows // 2)):
                yield Slice(partial(to_polars, batch), range(start, start + len(batch)))
                start += len(batch)
        elif footer.is_for_polars:
            for rows in _even_slices(_overlap(run.rows, span), most_rows):
                yield Slice(partial(read_rows, footer, names, query, rows), rows)
        else:
            yield Slice(partial(fetch, footer, run.groups, names), run.rows)


def _should_stream(footer: Footer, run: _GroupRun, piece_bytes: int) -> bool:
    """Tell whether PyArrow is to stream a run that is too long for one piece. Otherwise Polars slices it."""
    if not footer.is_for_polars:
        return True
    size = sum(footer.groups[number].size for number in run.groups)
    return size > STREAM_ABOVE_PIECES * piece_bytes and len(footer.names) <= MANY_COLUMNS


def _first_group_fits(footer: Footer, piece_bytes: int) -> bool:
    """Tell whether a file's first row group is wanted, and so small that Polars may load it for its first rows."""
    return any(group.is_wanted and group.rows and group.size <= piece_bytes for group in footer.groups[:1])


def _cost_in_rows(group: RowGroup) -> int:
    """Return the memory that reading a row group takes, as a number of rows."""
    return max(group.rows, LEAST_GROUP_ROWS)


def _overlap(rows: range, span: range) -> range:
    return range(max(rows.start, span.start), min(rows.stop, span.stop))


def _runs_of_groups(groups: list[RowGroup], span: range, enough_rows: Callable[[int], int]) -> Iterator[_GroupRun]:
    """Gather the wanted row groups that reach into the span.

    A run ends at a gap, or once it costs as much as `enough_rows` gives for its first row.
    """
    starts = [0, *accumulate(group.rows for group in groups)]
    numbers: list[int] = []
    cost = 0
    for number, group in enumerate(groups):
        is_outside = group.rows > 0 and not _overlap(range(starts[number], starts[number + 1]), span)
        is_wanted = group.is_wanted and not is_outside
        if is_wanted:
            numbers.append(number)
            cost += _cost_in_rows(group)
        if numbers and (not is_wanted or cost >= enough_rows(starts[numbers[0]]) or number == len(groups) - 1):
            rows = range(starts[numbers[0]], starts[numbers[-1] + 1])
            if rows:
                yield _GroupRun(numbers, rows)
            numbers = []
            cost = 0


def _even_slices(rows: range, most_rows: int) -> list[range]:
    """Leave rows whole if they fit in a piece, and otherwise cut them evenly into slices of at most half a piece."""
    if len(rows) <= most_rows:
        return [rows]
    slices = math.ceil(len(rows) / (most_rows // 2))
    step = math.ceil(len(rows) / slices)
    return [rows[start : start + step] for start in range(0, len(rows), step)]
