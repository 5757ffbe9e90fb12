"""Tables of column addresses, by which kernels read Arrow and NumPy memory in place."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import FastscoreError
from fastscore.kernels import columns
from fastscore.kernels.jit import Ints

_TYPE_CODES: dict[type, int] = {
    pl.Int32: columns.INT32,
    pl.Int64: columns.INT64,
    pl.UInt32: columns.UINT32,
    pl.Float32: columns.FLOAT32,
    pl.Float64: columns.FLOAT64,
}
# Keys are compared bit by bit, so only their width matters.
_KEY_CODES: dict[type, int] = {
    **dict.fromkeys([pl.Int32, pl.UInt32, pl.Float32, pl.Date], columns.INT32),
    **dict.fromkeys([pl.Int64, pl.UInt64, pl.Float64, pl.Datetime, pl.Duration, pl.Time], columns.INT64),
    **dict.fromkeys([pl.String, pl.Binary], columns.TEXT),
}
_INTEGER_CODES: dict[type, int] = {
    **{dtype: code for dtype, code in _KEY_CODES.items() if code != columns.TEXT},
    **dict.fromkeys([pl.Int8, pl.UInt8], columns.INT8),
    pl.Boolean: columns.BIT,
}
_WIDENED: dict[type, type[pl.DataType]] = {pl.Int16: pl.Int32, pl.UInt16: pl.Int32}

# Arrow's C stream interface. Going through PyArrow would cost a Python call for each column.
_Release = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_GetNext = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_STREAM_GET_NEXT = 1  # This and the next two are places in its structs, counted in words.
_ARRAY_LENGTH = 0
_ARRAY_RELEASE = 8
_ARRAY_WORDS = 10  # The size of an ArrowArray.


@cache
def _capsule_reader() -> Any:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return prototype(("PyCapsule_GetPointer", ctypes.pythonapi))


def key_addresses(frame: pl.DataFrame) -> AbstractContextManager[Ints]:
    """Provide a table with a line for each column of keys, which is valid within the block."""

    def comparable(key: pl.Series) -> pl.Series:
        if type(key.dtype) in _KEY_CODES:
            return key
        is_narrow = key.dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16, pl.Boolean)
        return key.alias("").cast(pl.Int32 if is_narrow else pl.String).alias(key.name)

    if not all(type(dtype) in _KEY_CODES for dtype in frame.dtypes):
        frame = pl.DataFrame([comparable(key) for key in frame])
    return frame_addresses(frame, range(frame.width), _KEY_CODES)


def integer_addresses(keys: Sequence[pl.Series]) -> AbstractContextManager[Ints | None]:
    """Provide a table by which keys are read as integers, or None if a key has nulls or no fixed width."""
    keys = [key.alias("").cast(_WIDENED[type(key.dtype)]) if type(key.dtype) in _WIDENED else key for key in keys]
    if any(type(key.dtype) not in _INTEGER_CODES or key.has_nulls() for key in keys):
        return nullcontext()
    frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
    return frame_addresses(frame, range(len(keys)), _INTEGER_CODES)


@contextmanager
def frame_addresses(
    frame: pl.DataFrame, positions: Sequence[int] | Ints, codes: dict[type, int] = _TYPE_CODES
) -> Iterator[Ints]:
    """Provide a table with a line for each of a frame's columns at `positions`, which is valid within the block.

    The position -1 stands for a column of zeros.
    """
    in_one_chunk = frame if max(frame.n_chunks("all")) == 1 else frame.rechunk()
    capsule = in_one_chunk.__arrow_c_stream__()
    stream = _capsule_reader()(capsule, b"arrow_array_stream")
    get_next = _GetNext(ctypes.cast(stream, ctypes.POINTER(ctypes.c_int64))[_STREAM_GET_NEXT])
    array = (ctypes.c_int64 * _ARRAY_WORDS)()
    failed = get_next(stream, array)
    try:
        if failed or array[_ARRAY_LENGTH] != frame.height:
            raise FastscoreError("Polars did not hand over a batch in one piece.")
        table = np.zeros((frame.width + 1, columns.FIELDS), np.int64)
        table[:-1, columns.TYPE] = [codes.get(type(dtype), columns.ABSENT) for dtype in frame.dtypes]
        columns.describe_arrow_children(ctypes.addressof(array), table[:-1])
        yield table[positions]
    finally:
        if array[_ARRAY_RELEASE]:
            _Release(array[_ARRAY_RELEASE])(array)


def is_readable_in_place(array: NDArray[np.generic]) -> bool:
    """Tell whether `array_addresses` can describe a 2-D array."""
    return array.dtype.name in columns.TYPE_CODES and array.dtype.isnative and array.strides[0] % array.itemsize == 0


def array_addresses(array: NDArray[np.generic]) -> Ints:
    """Return a table with a line for each column of a 2-D array in any order. It is valid while the array lives."""
    table = np.zeros((array.shape[1], columns.FIELDS), np.int64)
    table[:, columns.VALUES] = array.ctypes.data + np.arange(array.shape[1]) * array.strides[1]
    table[:, columns.STRIDE] = array.strides[0] // array.itemsize
    table[:, columns.TYPE] = columns.TYPE_CODES[array.dtype.name]
    return table


def from_row(table: Ints, row: int) -> Ints:
    """Return a table of the same columns that starts at a later row."""
    rest = table.copy()
    rest[:, columns.OFFSET] += row
    return rest
