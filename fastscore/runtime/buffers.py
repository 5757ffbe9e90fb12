"""Tables of column addresses, by which kernels read Arrow and NumPy memory in place."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.core.errors import FastscoreError
from fastscore.kernels import arrow, columns
from fastscore.kernels.jit import Ints


class Storage(NamedTuple):
    """How the values of one of Polars' types lie in memory."""

    code: int  # Its TYPE in a table of addresses.
    size: int  # Its BYTES there.
    item: type[np.generic]  # What an array of them holds.


STORAGE: dict[type, Storage] = {
    pl.Boolean: Storage(columns.BIT, 0, np.bool_),
    pl.Int8: Storage(columns.INT8, 1, np.int8),
    pl.UInt8: Storage(columns.INT8, 1, np.uint8),
    pl.Int32: Storage(columns.INT32, 4, np.int32),
    pl.Date: Storage(columns.INT32, 4, np.int32),
    pl.UInt32: Storage(columns.UINT32, 4, np.uint32),
    pl.Float32: Storage(columns.FLOAT32, 4, np.float32),
    pl.Int64: Storage(columns.INT64, 8, np.int64),
    pl.UInt64: Storage(columns.INT64, 8, np.uint64),
    pl.Datetime: Storage(columns.INT64, 8, np.int64),
    pl.Duration: Storage(columns.INT64, 8, np.int64),
    pl.Time: Storage(columns.INT64, 8, np.int64),
    pl.Float64: Storage(columns.FLOAT64, 8, np.float64),
    pl.String: Storage(columns.TEXT, 16, np.void),
    pl.Binary: Storage(columns.TEXT, 16, np.void),
}
_UNREAD = Storage(columns.ABSENT, 0, np.void)
_SMALL_TYPES = (pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16)
# What kernels take each type to be in Arrow. Polars does not promise any of it.
_ARROW_TYPES: dict[type, pa.DataType] = {
    pl.Boolean: pa.bool_(),
    pl.Int8: pa.int8(),
    pl.UInt8: pa.uint8(),
    pl.Int16: pa.int16(),
    pl.UInt16: pa.uint16(),
    pl.Int32: pa.int32(),
    pl.UInt32: pa.uint32(),
    pl.Int64: pa.int64(),
    pl.UInt64: pa.uint64(),
    pl.Float32: pa.float32(),
    pl.Float64: pa.float64(),
    pl.Date: pa.date32(),
    pl.Datetime: pa.timestamp("us"),
    pl.Duration: pa.duration("us"),
    pl.Time: pa.time64("ns"),
    pl.String: pa.string_view(),
    pl.Binary: pa.binary_view(),
}

_capsule_pointer: Any = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def unknown_layout() -> FastscoreError:
    """Return the error for buffers that a kernel would misread."""
    return FastscoreError(
        f"Polars {pl.__version__} hands over its columns in a layout that this version of fastscore cannot read. "
        "Upgrade fastscore, or install an older Polars 2."
    )


@cache
def _check_layout(kind: type[pl.DataType]) -> None:
    """Refuse a type that Polars hands over in another way than kernels read it, whether alone or in a frame."""
    column = pl.Series("column", dtype=kind)
    alone, in_frame = (pa.chunked_array(batches).type for batches in (column, column.to_frame().to_struct()))
    if alone != _ARROW_TYPES[kind] or in_frame != pa.struct({column.name: alone}):
        raise unknown_layout()


@lru_cache(maxsize=256)
def _types_and_sizes(kinds: tuple[type, ...]) -> tuple[Ints, Ints]:
    for kind in _ARROW_TYPES.keys() & kinds:
        _check_layout(kind)
    types, sizes, _ = zip(*[STORAGE.get(kind, _UNREAD) for kind in kinds], strict=True)
    return np.array(types), np.array(sizes)


class Chunks:
    """A context that provides a table [chunk, column, field] for a frame or a column, which is valid within its block.

    Nothing is copied if all the columns are cut into chunks at the same rows. `codes` gives the TYPE of each of Polars'
    types, for a kernel that reads others than those of STORAGE.
    """

    def __init__(self, values: pl.DataFrame | pl.Series, codes: dict[type, int] | None = None) -> None:
        self._values = values
        self._codes = codes

    def __enter__(self) -> Ints:
        values = self._values
        if isinstance(values, pl.Series):
            kinds: tuple[type, ...] = (type(values.dtype),)
            batches = values
        else:
            kinds = tuple(map(type, values.dtypes))
            batches = values.to_struct()  # A frame's own stream would join its chunks.
        types, sizes = _types_and_sizes(kinds)
        if self._codes:
            types = np.array([self._codes.get(kind, columns.ABSENT) for kind in kinds])
        self._arrays = np.zeros((batches.n_chunks(), arrow.ARRAY_WORDS), np.int64)
        table = np.zeros((len(self._arrays), len(types), columns.FIELDS), np.int64)
        capsule = batches.__arrow_c_stream__()
        stream = _capsule_pointer(capsule, b"arrow_array_stream")
        chunks, rows = arrow.describe_chunks(stream, batches is not values, types, sizes, self._arrays, table)
        if rows != batches.len():
            self.__exit__()
            raise unknown_layout()
        return table[:chunks] if 0 < chunks < len(table) else table  # Polars is free to join chunks.

    def __exit__(self, *_: object) -> None:
        arrow.release_chunks(self._arrays)


@contextmanager
def frame_addresses(frame: pl.DataFrame, positions: Sequence[int] | None = None) -> Iterator[Ints]:
    """Provide a table [column, field] for all or some of a frame's columns, which is valid within the block."""
    with Chunks(frame if max(frame.n_chunks("all")) == 1 else frame.rechunk()) as table:
        yield table[0] if positions is None else at_positions(table[0], positions)


def comparable(keys: pl.DataFrame, *, widens: bool = False) -> pl.DataFrame:
    """Cast keys to types whose values are equal if their bytes are. If it `widens`, none has fewer than four bytes."""

    def is_fit(dtype: pl.DataType) -> bool:
        return type(dtype) in STORAGE and not (widens and type(dtype) in _SMALL_TYPES)

    def made_fit(key: pl.Series) -> pl.Series:
        if is_fit(key.dtype):
            return key
        return key.alias("").cast(pl.Int32 if type(key.dtype) in _SMALL_TYPES else pl.String).alias(key.name)

    return keys if all(map(is_fit, keys.dtypes)) else pl.DataFrame([made_fit(key) for key in keys])


def at_positions(table: Ints, positions: Sequence[int] | Ints) -> Ints:
    """Return some columns of a table [..., column, field]. The position -1 stands for a column of zeros."""
    chosen = table.take(positions, axis=-2)
    chosen[..., np.less(positions, 0), : columns.FIRST_ROW] = 0
    return chosen


def is_readable_in_place(array: NDArray[np.generic]) -> bool:
    """Tell whether `array_addresses` can describe a 2-D array."""
    return array.dtype in columns.TYPE_CODES and array.strides[0] % array.itemsize == 0


def array_addresses(array: NDArray[np.generic]) -> Ints:
    """Return a table with a line for each column of a 2-D array in any order. It is valid while the array lives."""
    table = np.zeros((array.shape[1], columns.FIELDS), np.int64)
    table[:, columns.VALUES] = array.ctypes.data + np.arange(array.shape[1]) * array.strides[1]
    table[:, columns.STRIDE] = array.strides[0] // array.itemsize
    table[:, columns.TYPE] = columns.TYPE_CODES[array.dtype]
    table[:, columns.BYTES] = array.itemsize
    return table


def from_row(table: Ints, row: int) -> Ints:
    """Return a table of the same columns that starts at a later row."""
    rest = table.copy()
    rest[:, columns.OFFSET] += row
    return rest
