"""A Parquet writer for the tables of a result.

A general writer takes longer than reading and scoring together; docs/performance.md has the race. This one knows that
most columns take few values. So a column is a dictionary and whole-byte indices, or its raw bytes, and only text is
compressed. The numbers below are those of parquet.thrift, in Apache's parquet-format.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.results.encoded_columns import Buffer, EncodedColumn, encode_columns, place_bytes
from fastscore.results.thrift import Field, Int64, struct_bytes, varint
from fastscore.runtime.allocation import empty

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
    size: int  # What it takes in the file.
    plain_size: int  # What it would take uncompressed.


def _bit_packed(data: Buffer, values: int, width: int) -> list[Buffer]:
    """Return one run of the RLE encoding, which holds groups of 8 values."""
    groups = -(-values // 8)
    return [varint(groups << 1 | 1), data, bytes(groups * width - len(data))]


def _definition_levels(presence: Buffer | None, rows: int) -> list[Buffer]:
    """Return the runs that say which rows are not null, after their length."""
    runs = [varint(rows << 1) + b"\1"] if presence is None else _bit_packed(presence, rows, width=1)
    return [sum(map(len, runs)).to_bytes(4, "little"), *runs]


def _page(page_type: int, header: Mapping[int, Field], body: list[Buffer], codec: int) -> _Page:
    size = plain_size = sum(map(len, body))
    if codec == _LZ4_RAW:  # NumPy lets go of the GIL while it joins the buffers, and `bytes.join` would not.
        joined = np.concatenate([np.frombuffer(buffer, np.uint8) for buffer in body], out=empty(size, np.uint8))
        body = [memoryview(pa.compress(joined, "lz4_raw")).cast("B")]
        size = len(body[0])
    head = struct_bytes({1: page_type, 2: plain_size, 3: size, **header})
    return _Page([head, *body], len(head) + size, len(head) + plain_size)


def _column_chunk(column: pl.Series, encoded: EncodedColumn, start: int) -> tuple[list[_Page], dict[int, Field]]:
    """Return the pages of a column that begins at byte `start`, and its ColumnMetaData without statistics."""
    rows, column_type = len(column), type(column.dtype)
    if encoded.places is None:
        codec = _LZ4_RAW if column_type is pl.String else _UNCOMPRESSED
        encodings = [_RLE, _PLAIN]
        body = [encoded.plain]
        pages = []
        offsets = {9: Int64(start)}
    else:
        codec = _UNCOMPRESSED
        encodings = [_RLE, _PLAIN, _RLE_DICTIONARY]
        bits = 8 * place_bytes(encoded.plain_count)
        body = [bytes([bits]), *_bit_packed(encoded.places, encoded.present, bits)]
        pages = [_page(_DICTIONARY_PAGE, {7: {1: encoded.plain_count, 2: _PLAIN}}, [encoded.plain], codec)]
        offsets = {9: Int64(start + pages[0].size), 11: Int64(start)}
    data_header = {5: {1: rows, 2: encodings[-1], 3: _RLE, 4: _RLE}}
    pages.append(_page(_DATA_PAGE, data_header, _definition_levels(encoded.presence, rows) + body, codec))
    return pages, {
        1: _TYPES[column_type][1],
        2: encodings,
        3: [column.name],
        4: codec,
        5: Int64(rows),
        6: Int64(sum(page.plain_size for page in pages)),
        7: Int64(sum(page.size for page in pages)),
        **offsets,
    }


def _statistics(encoded: EncodedColumn, rows: int) -> dict[int, Field]:
    """Return what a query skips a part by."""
    nulls: dict[int, Field] = {3: Int64(rows - encoded.present)}
    return nulls if encoded.bounds is None else nulls | {5: encoded.bounds[1], 6: encoded.bounds[0]}


def _row_groups(
    frame: pl.DataFrame, most_rows: int, *, has_statistics: bool
) -> Iterator[tuple[pl.DataFrame, list[EncodedColumn]]]:
    """Yield the rows of each row group, and its columns. One with too much text is cut in two."""
    for rows in frame.iter_slices(most_rows):
        columns = encode_columns(rows, has_bounds=has_statistics)
        if rows.height == 1 or all(len(column.plain) <= ROW_GROUP_TEXT_BYTES for column in columns):
            yield rows, columns
        else:
            del columns
            yield from _row_groups(rows, (rows.height + 1) // 2, has_statistics=has_statistics)


def encode(frame: pl.DataFrame, *, has_statistics: bool) -> list[Buffer]:
    """Encode a file from columns of the types that a result has. No float may be NaN."""
    file: list[Buffer] = [_MAGIC]
    start = len(_MAGIC)
    row_groups: list[Field] = []
    for rows, columns in _row_groups(frame, ROW_GROUP_ROWS, has_statistics=has_statistics):
        chunks: list[Field] = []
        plain_size = 0
        for column, encoded in zip(rows, columns, strict=True):
            pages, metadata = _column_chunk(column, encoded, start)
            if has_statistics:
                metadata[12] = _statistics(encoded, rows.height)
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
