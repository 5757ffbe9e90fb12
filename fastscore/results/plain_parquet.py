"""A Parquet writer for the tables of a result.

A general writer takes longer than reading and scoring together; docs/performance.md has the race. This one knows that
most columns take few values. So a column is a dictionary and whole-byte indices, or its raw bytes, and only text is
compressed. The numbers below are those of parquet.thrift, in Apache's parquet-format.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.kernels import encoding
from fastscore.kernels.gathering import gather_column
from fastscore.kernels.jit import Bytes, Ids, Ints
from fastscore.results.thrift import Field, Int64, struct_bytes, varint
from fastscore.runtime.allocation import empty, scratch
from fastscore.runtime.buffers import STORAGE, Chunks
from fastscore.runtime.factorizing import factorize_text
from fastscore.runtime.frames import TEXT_VIEW_BYTES, physical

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


class _Values(NamedTuple):
    """The values of a column that are not null, encoded."""

    plain: Buffer  # All of them or, if there are `places`, the distinct ones.
    count: int  # How many `plain` has.
    places: Bytes | None = None  # Each value's place among the distinct ones, in one byte or in two.


def _raw(array: NDArray[np.generic]) -> memoryview:
    return np.ascontiguousarray(array).view(np.uint8).data


def _bit_packed(data: Buffer, values: int, width: int) -> list[Buffer]:
    """Return one run of the RLE encoding, which holds groups of 8 values."""
    groups = -(-values // 8)
    return [varint(groups << 1 | 1), data, bytes(groups * width - len(data))]


def _without_nulls(column: pl.Series) -> tuple[pl.Series | NDArray[Any], Buffer]:
    """Return a column's values, as text or as stored numbers, and its definition levels: a bit for each such row."""
    is_text = column.dtype == pl.String
    values: pl.Series | NDArray[Any]
    if not column.has_nulls():
        values = column if is_text else physical(column)
        runs: list[Buffer] = [varint(len(column) << 1), b"\1"]
    elif is_text or column.dtype == pl.Boolean:
        values = column.drop_nulls() if is_text else physical(column.drop_nulls())
        runs = _bit_packed(_raw(np.packbits(column.is_not_null(), bitorder="little")), len(column), width=1)
    else:
        room = empty(len(column) + 1, STORAGE[type(column.dtype)].item)
        bits = np.zeros(-(-len(column) // 8), np.uint8)
        with Chunks(column.to_frame()) as chunks:
            values = room[: encoding.drop_nulls(chunks, bits, room.view(np.uint8))]
        runs = _bit_packed(bits.data, len(column), width=1)
    return values, sum(map(len, runs)).to_bytes(4, "little") + b"".join(runs)


def _page(page_type: int, header: Mapping[int, Field], body: list[Buffer], codec: int) -> _Page:
    size = sum(map(len, body))
    if codec == _LZ4_RAW:
        joined = np.concatenate(
            [np.frombuffer(buffer, np.uint8) for buffer in body], out=empty(size, np.uint8)
        )  # Unlike `bytes.join`, this lets go of the GIL.
        body = [memoryview(pa.compress(joined, "lz4_raw")).cast("B")]
    head = struct_bytes({1: page_type, 2: size, 3: sum(map(len, body)), **header})
    return _Page([head, *body], len(head) + size)


def _bounds(values: pl.Series | NDArray[Any]) -> dict[int, Field]:
    """Return the fields of the bounds by which a query skips a part. The format has a zero's sign point outwards."""
    if not len(values):
        return {}
    if isinstance(values, pl.Series):
        return {5: str(values.max()).encode(), 6: str(values.min()).encode()}
    lowest, highest = values.min(), values.max()
    if values.dtype == np.float64:
        lowest, highest = lowest or np.float64(-0.0), highest or np.float64(0.0)
    return {5: highest.tobytes(), 6: lowest.tobytes()}


def _most_distinct(rows: int) -> int:
    """Return how many values a dictionary for so many rows may have."""
    return min(rows // LEAST_ROWS_PER_VALUE, MOST_DICTIONARY_VALUES)


def _encode_numbers(numbers: NDArray[Any]) -> _Values:
    if numbers.dtype == np.bool_:
        return _Values(_raw(np.packbits(numbers, bitorder="little")), len(numbers))
    plain = _raw(numbers)
    if most := _most_distinct(len(numbers)):
        slots, entries = scratch((1 << encoding.INDEX_BITS, np.uint16), (most, np.int64))
        places = empty(2 * len(numbers), np.uint8)
        count = encoding.index_numbers(np.asarray(plain), numbers.itemsize, slots, entries, places)
        if count >= 0:
            distinct = entries[:count].astype(f"i{numbers.itemsize}").tobytes()
            return _Values(distinct, count, places[: _place_bytes(count) * len(numbers)])
    return _Values(plain, len(numbers))


def _encode_text(text: pl.Series) -> _Values:
    if text.is_empty():
        return _Values(b"", 0)
    with Chunks(text.to_frame()) as chunks:
        numbered = factorize_text(chunks.copy(), 0)
        if not numbered or len(numbered.firsts) > _most_distinct(len(text)):
            return _Values(_plain_text(chunks, np.arange(len(text), dtype=np.int32)), len(text))
        count = len(numbered.firsts)
        places = numbered.ids.astype(f"u{_place_bytes(count)}").view(np.uint8)
        return _Values(_plain_text(chunks, numbered.firsts), count, places)


def _place_bytes(distinct: int) -> int:
    return 1 if distinct <= encoding.PLACES_IN_A_BYTE else 2


def _plain_text(chunks: Ints, rows: Ids) -> Buffer:
    """Encode the texts in some rows of a column, each after its length."""
    views = empty(2 * len(rows), np.int64)
    long_bytes = gather_column(chunks, 0, rows, views.view(np.uint8))
    room = empty(long_bytes + views.nbytes + TEXT_VIEW_BYTES, np.uint8)
    return room[: encoding.write_texts(views, room)].data


def _column_chunk(column: pl.Series, start: int, has_statistics: bool) -> tuple[list[_Page], dict[int, Field]]:
    """Return the pages of a column that begins at byte `start`, and its ColumnMetaData."""
    name = column.name
    values, presence = _without_nulls(column.alias(""))
    plain, count, places = _encode_text(values) if isinstance(values, pl.Series) else _encode_numbers(values)
    if places is None:
        codec = _LZ4_RAW if isinstance(values, pl.Series) else _UNCOMPRESSED
        encodings = [_RLE, _PLAIN]
        body = [plain]
        pages = []
        offsets = {9: Int64(start)}
    else:
        codec = _UNCOMPRESSED
        encodings = [_RLE, _PLAIN, _RLE_DICTIONARY]
        bits = 8 * _place_bytes(count)
        body = [bytes([bits]), *_bit_packed(places.data, len(values), bits)]
        pages = [_page(_DICTIONARY_PAGE, {7: {1: count, 2: _PLAIN}}, [plain], codec)]
        offsets = {9: Int64(start + pages[0].size), 11: Int64(start)}
    data_header = {5: {1: len(column), 2: encodings[-1], 3: _RLE, 4: _RLE}}
    pages.append(_page(_DATA_PAGE, data_header, [presence, *body], codec))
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
        metadata[12] = {3: Int64(column.null_count()), **_bounds(values)}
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
