"""A Parquet writer for the tables of a result.

A general writer takes longer than reading and scoring together; docs/performance.md has the race. This one knows that
most columns take few values. So a column is a dictionary and whole-byte indices, or its raw bytes, and only text is
compressed. The numbers below are those of parquet.thrift, in Apache's parquet-format.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.kernels.grouping import INDEX_BITS, index_words
from fastscore.kernels.jit import read_only
from fastscore.kernels.texts import copy_texts
from fastscore.results.thrift import Field, Int64, struct_bytes, varint
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.buffers import key_addresses
from fastscore.runtime.factorizing import repetitive_text
from fastscore.runtime.frames import physical, take

Buffer = bytes | memoryview

MOST_DICTIONARY_VALUES = (1 << 16) - 1  # Past it an index takes four bytes, which fastparquet misreads.
LEAST_ROWS_PER_VALUE = 8
ROW_GROUP_ROWS = 1 << 20
ROW_GROUP_TEXT_BYTES = 1 << 27  # A column of a row group is one page, whose size has 31 bits.
_MAGIC = b"PAR1"
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_OPTIONAL, _UNCOMPRESSED, _LZ4_RAW = 1, 0, 7

# Fields of a SchemaElement: 1 is the physical type, 6 and 10 the older and newer logical ones.
_TYPES: dict[object, dict[int, Field]] = {
    pl.Boolean: {1: 0},
    pl.Date: {1: 1, 6: 6, 10: {6: {}}},
    pl.Int64: {1: 2},
    pl.Datetime: {1: 2, 6: 10, 10: {8: {1: False, 2: {2: {}}}}},  # In microseconds, without a zone.
    pl.Float64: {1: 5},
    pl.String: {1: 6, 6: 0, 10: {1: {}}},
}


class _Page(NamedTuple):
    """A page's header and body."""

    buffers: list[Buffer]
    plain_size: int  # What it would take uncompressed.

    @property
    def size(self) -> int:
        """The bytes that it takes in the file."""
        return sum(map(len, self.buffers))


class _Dictionary(NamedTuple):
    """A column's distinct values, and each value's place among them."""

    values: pl.Series
    places: NDArray[np.generic]


def _raw(array: NDArray[np.generic]) -> memoryview:
    return np.ascontiguousarray(array).view(np.uint8).data


def _plain(values: pl.Series) -> Buffer:
    if values.is_empty():
        return b""
    if values.dtype == pl.Boolean:
        return _raw(np.packbits(values.to_numpy(), bitorder="little"))
    if values.dtype == pl.String:
        out = empty(int(values.str.len_bytes().sum()) + 4 * len(values) + 16, np.uint8)
        with key_addresses(values.to_frame()) as table:
            copy_texts(table[0], len(values), out)
        return out[:-16].data
    return _raw(physical(values))


def _bit_packed(data: Buffer, values: int, width: int) -> list[Buffer]:
    """Return one run of the RLE encoding, which holds groups of 8 values."""
    groups = -(-values // 8)
    return [varint(groups << 1 | 1), data, bytes(groups * width - len(data))]


def _presence(column: pl.Series) -> Buffer:
    """Return the definition levels, which are a bit for each row that is not null."""
    if column.has_nulls():
        runs = _bit_packed(_plain(column.is_not_null()), len(column), width=1)
    else:
        runs = [varint(len(column) << 1), b"\1"]
    return sum(map(len, runs)).to_bytes(4, "little") + b"".join(runs)


def _page(page_type: int, header: Mapping[int, Field], body: list[Buffer], codec: int) -> _Page:
    size = sum(map(len, body))
    if codec == _LZ4_RAW:
        body = [memoryview(pa.compress(b"".join(body), "lz4_raw")).cast("B")]
    head = struct_bytes({1: page_type, 2: size, 3: sum(map(len, body)), **header})
    return _Page([head, *body], len(head) + size)


def _statistics(values: pl.Series, nulls: int) -> dict[int, Field]:
    """Return the bounds by which a query skips a part. The format has a zero's sign point outwards."""
    if values.is_empty():
        return {3: Int64(nulls)}
    if values.dtype == pl.String:
        bounds = [str(values.min()).encode(), str(values.max()).encode()]
    else:
        numbers = physical(values)
        lowest, highest = numbers.min(), numbers.max()
        pair = [lowest or -0.0, highest or 0.0] if values.dtype == pl.Float64 else [lowest, highest]
        bounds = [bound.tobytes() for bound in np.array(pair, numbers.dtype)]
    return {3: Int64(nulls), 5: bounds[1], 6: bounds[0]}


def _dictionary(values: pl.Series) -> _Dictionary | None:
    """Make a column's dictionary, if its distinct values are few enough."""
    most = min(len(values) // LEAST_ROWS_PER_VALUE, MOST_DICTIONARY_VALUES)
    if not most or values.dtype == pl.Boolean:
        return None
    if values.dtype == pl.String:
        numbered = repetitive_text(values)
        if not numbered or len(numbered.firsts) > most:
            return None
        return _Dictionary(take(values.to_frame(), numbered.firsts).to_series(), numbered.ids)
    numbers = physical(values)
    is_date = values.dtype == pl.Date
    words = read_only(numbers.astype(np.int64) if is_date else numbers.view(np.int64))
    entries = np.empty(most, np.int64)
    places = empty(len(values), np.uint16)
    count = index_words(words, zeros(1 << INDEX_BITS, np.uint16), entries, places)
    if count < 0:
        return None
    distinct = entries[:count].astype(np.int32) if is_date else entries[:count].view(numbers.dtype)
    return _Dictionary(pl.Series(distinct), places)


def _column_chunk(column: pl.Series, start: int, has_statistics: bool) -> tuple[list[_Page], dict[int, Field]]:
    """Return the pages of a column that begins at byte `start`, and its ColumnMetaData."""
    name = column.name
    column = column.alias("")
    values = column.drop_nulls() if column.has_nulls() else column
    if dictionary := _dictionary(values):
        values = dictionary.values
        codec = _UNCOMPRESSED
        encodings = [_RLE, _PLAIN, _RLE_DICTIONARY]
        places = dictionary.places.astype(np.min_scalar_type(len(values) - 1), copy=False)
        bits = 8 * places.itemsize
        body = [bytes([bits]), *_bit_packed(_raw(places), len(places), bits)]
        pages = [_page(_DICTIONARY_PAGE, {7: {1: len(values), 2: _PLAIN}}, [_plain(values)], codec)]
        offsets = {9: Int64(start + pages[0].size), 11: Int64(start)}
    else:
        codec = _LZ4_RAW if column.dtype == pl.String else _UNCOMPRESSED
        encodings = [_RLE, _PLAIN]
        body = [_plain(values)]
        pages = []
        offsets = {9: Int64(start)}
    data_header = {5: {1: len(column), 2: encodings[-1], 3: _RLE, 4: _RLE}}
    pages.append(_page(_DATA_PAGE, data_header, [_presence(column), *body], codec))
    metadata: dict[int, Field] = {
        1: _TYPES[column.dtype.base_type()][1],
        2: encodings,
        3: [name],
        4: codec,
        5: Int64(len(column)),
        6: Int64(sum(page.plain_size for page in pages)),
        7: Int64(sum(page.size for page in pages)),
        **offsets,
    }
    if has_statistics:
        metadata[12] = _statistics(values, column.null_count())
    return pages, metadata


def encode(frame: pl.DataFrame, *, has_statistics: bool) -> list[Buffer]:
    """Encode a file from columns of the types that a result has. No float may be NaN."""
    file: list[Buffer] = [_MAGIC]
    start = len(_MAGIC)
    row_groups: list[Field] = []
    rows_that_fit = ROW_GROUP_TEXT_BYTES * frame.height // (int(frame.estimated_size()) + 1) + 1
    for rows in frame.iter_slices(min(ROW_GROUP_ROWS, rows_that_fit)):
        chunks: list[Field] = []
        plain_size = 0
        for column in rows:
            pages, metadata = _column_chunk(column, start, has_statistics)
            chunks.append({2: Int64(0), 3: metadata})
            for page in pages:
                file += page.buffers
                start += page.size
                plain_size += page.plain_size
        row_groups.append({1: chunks, 2: Int64(plain_size), 3: Int64(rows.height)})
    footer = _footer(frame, row_groups)
    return [*file, footer, len(footer).to_bytes(4, "little"), _MAGIC]


def _footer(frame: pl.DataFrame, row_groups: list[Field]) -> bytes:
    """Write the FileMetaData."""
    columns: list[Field] = [_TYPES[column.dtype.base_type()] | {3: _OPTIONAL, 4: column.name} for column in frame]
    schema: list[Field] = [{4: "schema", 5: frame.width}, *columns]
    orders = [{1: dict[int, Field]()}] * frame.width
    return struct_bytes({1: 1, 2: schema, 3: Int64(frame.height), 4: row_groups, 6: "fastscore version 2", 7: orders})
