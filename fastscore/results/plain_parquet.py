"""A Parquet writer for the tables of a result.

A general writer takes longer than reading and scoring together; docs/performance.md has the race. This one knows that
most columns take few values. So a column is a dictionary and whole-byte indices, or its raw bytes, and only text is
compressed. The numbers below are those of parquet.thrift, in Apache's parquet-format.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple, cast

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.results.encoded_columns import Buffer, EncodedColumn, encode_columns, place_bytes
from fastscore.results.thrift import Blank, Field, Form, Int64, Struct, struct_of, varint
from fastscore.runtime.allocation import empty
from fastscore.runtime.frames import sliced

ROW_GROUP_ROWS = 1 << 20
ROW_GROUP_TEXT_BYTES = 1 << 27  # A column of a row group is one page, whose size has 31 bits.
_MAGIC = b"PAR1"
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_OPTIONAL, _UNCOMPRESSED, _LZ4_RAW = 1, 0, 7

# Fields of a SchemaElement: 1 is the physical type, 6 and 10 the older and newer logical ones.
_TYPES: dict[pl.DataType, dict[int, Field]] = {
    pl.Boolean(): {1: 0},
    pl.Date(): {1: 1, 6: 6, 10: {6: {}}},
    pl.Int64(): {1: 2},
    pl.Datetime("us"): {1: 2, 6: 10, 10: {8: {1: False, 2: {2: {}}}}},
    pl.Float64(): {1: 5},
    pl.String(): {1: 6, 6: 0, 10: {1: {}}},
}

# A PageHeader's blanks are its two sizes and how many values it has. A data page's encoding follows.
_SIZES: dict[int, Field] = {2: Blank.INT32, 3: Blank.INT32}
_DICTIONARY_HEADER = Form({1: _DICTIONARY_PAGE, **_SIZES, 7: {1: Blank.INT32, 2: _PLAIN}})
_DATA_HEADER = Form({1: _DATA_PAGE, **_SIZES, 5: {1: Blank.INT32, 2: Blank.INT32, 3: _RLE, 4: _RLE}})
_TYPE_ORDER = struct_of({1: {}})


class _Chunk(NamedTuple):
    """One column of a row group, as it is written."""

    buffers: list[Buffer]
    size: int  # What it takes in the file.
    plain_size: int  # What it would take uncompressed.
    description: Struct  # Its ColumnChunk, for the footer.


def _bit_packed(data: Buffer, values: int, width: int) -> list[Buffer]:
    """Return one run of the RLE encoding, which holds groups of 8 values."""
    groups = -(-values // 8)
    return [varint(groups << 1 | 1), data, bytes(groups * width - len(data))]


def _definition_levels(presence: Buffer | None, rows: int) -> list[Buffer]:
    """Return the runs that say which rows are not null, after their length."""
    runs = [varint(rows << 1) + b"\1"] if presence is None else _bit_packed(presence, rows, width=1)
    return [sum(map(len, runs)).to_bytes(4, "little"), *runs]


def _compressed(body: list[Buffer], size: int) -> Buffer:
    """Join and compress some buffers. NumPy lets go of the GIL while it joins them, and `bytes.join` would not."""
    joined = np.concatenate([np.frombuffer(buffer, np.uint8) for buffer in body], out=empty(size, np.uint8))
    return memoryview(pa.compress(joined, "lz4_raw")).cast("B")


@cache
def _chunk_form(*, has_dictionary: bool, statistics: int) -> Form:
    """Return the form of a ColumnChunk with so many statistics: none, its nulls, or its two bounds as well."""
    metadata: dict[int, Field] = {1: Blank.INT32, 2: [_RLE, _PLAIN], 3: [Blank.BINARY], 4: Blank.INT32}
    metadata |= dict.fromkeys([5, 6, 7, 9], Blank.INT64)
    if has_dictionary:
        metadata |= {2: [_RLE, _PLAIN, _RLE_DICTIONARY], 11: Blank.INT64}
    if statistics:
        metadata[12] = dict([(3, Blank.INT64), (5, Blank.BINARY), (6, Blank.BINARY)][:statistics])
    return Form({2: Int64(0), 3: metadata})


def _column_chunk(
    name: str, dtype: pl.DataType, rows: int, encoded: EncodedColumn, start: int, has_statistics: bool
) -> _Chunk:
    """Write a column that begins at byte `start`: any dictionary, and one page of data."""
    body = _definition_levels(encoded.presence, rows)
    if encoded.places is None:
        dictionary: list[Buffer] = []
        body.append(encoded.plain)
    else:
        header = _DICTIONARY_HEADER.fill(len(encoded.plain), len(encoded.plain), encoded.plain_count)
        dictionary = [header, encoded.plain]
        bits = 8 * place_bytes(encoded.plain_count)
        body += [bytes([bits]), *_bit_packed(encoded.places, encoded.present, bits)]
    body_size = stored_size = sum(map(len, body))
    codec = _LZ4_RAW if isinstance(dtype, pl.String) and not dictionary else _UNCOMPRESSED
    if codec == _LZ4_RAW:
        body = [_compressed(body, body_size)]
        stored_size = len(body[0])
    header = _DATA_HEADER.fill(body_size, stored_size, rows, _RLE_DICTIONARY if dictionary else _PLAIN)

    dictionary_size = sum(map(len, dictionary))
    size, plain_size = dictionary_size + len(header) + stored_size, dictionary_size + len(header) + body_size
    offsets = [start + dictionary_size, start] if dictionary else [start]
    statistics: list[int | bytes] = [rows - encoded.present, *reversed(encoded.bounds or ())] if has_statistics else []
    form = _chunk_form(has_dictionary=bool(dictionary), statistics=len(statistics))
    description = form.fill(cast(int, _TYPES[dtype][1]), name, codec, rows, plain_size, size, *offsets, *statistics)
    return _Chunk([*dictionary, header, *body], size, plain_size, description)


def _row_groups(
    frame: pl.DataFrame, most_rows: int, *, has_statistics: bool
) -> Iterator[tuple[int, list[EncodedColumn]]]:
    """Yield how many rows each row group has, and its columns. One with too much text is cut in two."""
    for start in range(0, frame.height, most_rows):
        rows = sliced(frame, start, most_rows)
        columns = encode_columns(rows, has_bounds=has_statistics)
        if rows.height == 1 or all(len(column.plain) <= ROW_GROUP_TEXT_BYTES for column in columns):
            yield rows.height, columns
        else:
            del columns
            yield from _row_groups(rows, (rows.height + 1) // 2, has_statistics=has_statistics)


def encode(frame: pl.DataFrame, *, has_statistics: bool) -> list[Buffer]:
    """Encode a file from columns of the types that a result has. No float may be NaN."""
    file: list[Buffer] = [_MAGIC]
    start = len(_MAGIC)
    dtypes = frame.dtypes
    row_groups: list[Field] = []
    for rows, columns in _row_groups(frame, ROW_GROUP_ROWS, has_statistics=has_statistics):
        descriptions: list[Field] = []
        plain_size = 0
        for name, dtype, encoded in zip(frame.columns, dtypes, columns, strict=True):
            chunk = _column_chunk(name, dtype, rows, encoded, start, has_statistics)
            file += chunk.buffers
            start += chunk.size
            plain_size += chunk.plain_size
            descriptions.append(chunk.description)
        row_groups.append({1: descriptions, 2: Int64(plain_size), 3: Int64(rows)})
    schema: list[Field] = [{4: "schema", 5: frame.width}, *map(_schema_element, frame.columns, dtypes)]
    orders = [_TYPE_ORDER] * frame.width
    footer = struct_of({1: 1, 2: schema, 3: Int64(frame.height), 4: row_groups, 6: "fastscore version 2", 7: orders})
    return [*file, footer, len(footer).to_bytes(4, "little"), _MAGIC]


@lru_cache(maxsize=256)
def _schema_element(name: str, dtype: pl.DataType) -> Struct:
    return struct_of(_TYPES[dtype] | {3: _OPTIONAL, 4: name})
