"""A Parquet writer for the one table whose size matters: `rows`.

With few categories, a general writer took longer than decoding and scoring together. This one knows
that keys are numbered already, and that most figures take few values. So a column is a dictionary
and whole-byte indices, or its raw bytes: about the size that LZ4 gives, at the cost of a copy.
The numbers below are those of parquet.thrift, in Apache's parquet-format.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.frames import indices, number_distinct
from fastscore.kernels.jit import Ids

Buffer = bytes | memoryview

MOST_DICTIONARY_VALUES = 4096
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_OPTIONAL, _UNCOMPRESSED = 1, 0

# Fields of a SchemaElement: 1 is the physical type, 6 and 10 the older and newer logical ones.
_TYPES: dict[object, dict[int, Any]] = {
    pl.Boolean: {1: 0},
    pl.Date: {1: 1, 6: 6, 10: {6: {}}},
    pl.Int64: {1: 2},
    pl.Datetime: {1: 2, 10: {8: {1: False, 2: {2: {}}}}},  # In microseconds, without a zone.
    pl.Float64: {1: 5},
    pl.String: {1: 6, 6: 0, 10: {1: {}}},
}


class Column(NamedTuple):
    """Values, or a dictionary of them and each row's place in it."""

    values: pl.Series
    ids: Ids | None = None

    def decoded(self) -> pl.Series:
        """A value for each row."""
        return self.values if self.ids is None else self.values.alias("").gather(indices(self.ids))


class _Int64(int):
    """Thrift tells these from 32-bit integers."""


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _thrift(value: Any) -> tuple[int, bytes]:
    """A value's type and bytes in Thrift's compact protocol. A dict is a struct, by field number."""
    if isinstance(value, bool):
        return 2 - value, b""
    if isinstance(value, int):
        return 6 if isinstance(value, _Int64) else 5, _varint(value << 1)
    if isinstance(value, str):
        return 8, _varint(len(value.encode())) + value.encode()
    if isinstance(value, list):
        kinds, items = zip(*map(_thrift, value), strict=True)
        size = bytes([min(len(items), 15) << 4 | kinds[0]]) + (_varint(len(items)) if len(items) >= 15 else b"")
        return 9, size + b"".join(items)
    fields, previous = b"", 0
    for number in sorted(value):
        kind, data = _thrift(value[number])
        fields, previous = fields + bytes([number - previous << 4 | kind]) + data, number
    return 12, fields + b"\0"


def _raw(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).view(np.uint8).data


def _plain(values: pl.Series) -> Buffer:
    if values.dtype == pl.Boolean:
        return _raw(np.packbits(values.to_numpy(), bitorder="little"))
    if values.dtype == pl.String:
        lengths = values.str.len_bytes().to_numpy()
        letters = np.frombuffer(values.str.join().item().encode(), np.uint8)
        starts = lengths.cumsum(dtype=np.int64) - lengths
        return _raw(np.insert(letters, starts.repeat(4), lengths.view(np.uint8)))
    return _raw((values.to_physical() if values.dtype.is_temporal() else values).to_numpy())


def _page(kind: int, header: dict[int, Any], body: list[Buffer]) -> list[Buffer]:
    size = sum(map(len, body))
    return [_thrift({1: kind, 2: size, 3: size} | header)[1], *body]


def _with_dictionary(numbers: NDArray[Any]) -> tuple[pl.Series, Any]:
    """Numbers as a dictionary and places in it, if they take few values."""
    if (numbers[:16] % 1 == 0).all() and 0 <= numbers.min() <= (largest := numbers.max()) < min(len(numbers), 1 << 16):
        places = numbers.astype(np.uint16)
        if numbers.dtype == np.int64 or (places == numbers).all():  # Small counts are their own places.
            return pl.Series(np.arange(int(largest) + 1, dtype=numbers.dtype)), places
    ids, firsts = number_distinct(numbers.view(np.uint64), most=MOST_DICTIONARY_VALUES)
    return (pl.Series(numbers[firsts]), ids) if len(firsts) else (pl.Series(numbers), None)


def _pages(column: Column, rows: int) -> tuple[list[Buffer], list[Buffer]]:
    """The dictionary page, if there is one, and the data page."""
    values, ids = column
    if ids is None and values.dtype != pl.Boolean:
        values, ids = _with_dictionary(values.to_numpy())
    no_nulls = _varint(rows << 1) + b"\1"
    body: list[Buffer] = [len(no_nulls).to_bytes(4, "little") + no_nulls]
    if ids is None:
        return [], _page(_DATA_PAGE, {5: {1: rows, 2: _PLAIN, 3: _RLE, 4: _RLE}}, [*body, _plain(values)])
    places = ids.astype(np.min_scalar_type(len(values) - 1), copy=False)
    groups = -(-rows // 8)  # One bit-packed run, in groups of 8.
    body += [bytes([8 * places.itemsize]), _varint(groups << 1 | 1), _raw(places), bytes(-rows % 8 * places.itemsize)]
    dictionary = _page(_DICTIONARY_PAGE, {7: {1: len(values), 2: _PLAIN}}, [_plain(values)])
    return dictionary, _page(_DATA_PAGE, {5: {1: rows, 2: _RLE_DICTIONARY, 3: _RLE, 4: _RLE}}, body)


def encode(columns: dict[str, Column], rows: int) -> list[Buffer]:
    """A file of one row group, from columns without nulls. Text and dates must come with a dictionary."""
    file: list[Buffer] = [b"PAR1"]
    schema: list[dict[int, Any]] = [{4: "schema", 5: len(columns)}]
    chunks, start = [], 4
    for name, column in columns.items():
        schema.append(_TYPES[column.values.dtype.base_type()] | {3: _OPTIONAL, 4: name})
        dictionary, data = _pages(column, rows)
        size = _Int64(sum(map(len, dictionary + data)))
        encodings = [_PLAIN, _RLE, _RLE_DICTIONARY] if dictionary else [_PLAIN, _RLE]
        offsets = {9: _Int64(start + sum(map(len, dictionary)))} | ({11: _Int64(start)} if dictionary else {})
        metadata = {1: schema[-1][1], 2: encodings, 3: [name], 4: _UNCOMPRESSED, 5: _Int64(rows), 6: size, 7: size}
        chunks.append({2: _Int64(0), 3: metadata | offsets})
        file += dictionary + data
        start += size
    row_group = {1: chunks, 2: _Int64(start - 4), 3: _Int64(rows)}
    _, footer = _thrift({1: 1, 2: schema, 3: _Int64(rows), 4: [row_group], 6: "fastscore version 1"})
    return [*file, footer, len(footer).to_bytes(4, "little"), b"PAR1"]
