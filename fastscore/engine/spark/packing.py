"""A wide table's counts as one column, in the smallest type that holds them, for the shuffle."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.allocation import empty
from fastscore.engine.plan import MISSING
from fastscore.frames import pick, take
from fastscore.tables.table import count_column

PACKED = "\x1fcounts"  # No name of the user's can clash with it.
TILE_ROWS = 2048  # A transpose of this many rows stays in the cache.


def _smallest_type(columns: list[NDArray[Any]]) -> type:
    if all(column.dtype.kind != "f" or np.array_equal(column, np.rint(column)) for column in columns):
        low, high = min(column.min() for column in columns), max(column.max() for column in columns)
        for dtype in (np.int16, np.int32):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return dtype
    return np.float64


def _transposed(matrix: NDArray[Any], dtype: Any, axis: int) -> NDArray[Any]:
    """A copy, made in tiles along the long `axis`."""
    out = empty(matrix.shape[::-1], dtype)
    source, target = (matrix, out.T) if axis == 0 else (matrix.T, out)
    for start in range(0, len(source), TILE_ROWS):
        target[start : start + TILE_ROWS] = source[start : start + TILE_ROWS]
    return out


def pack(frame: pl.DataFrame, width: int) -> pl.DataFrame:
    """A blank becomes NaN, which the kernels count as one."""
    names = [count_column(position) for position in range(width)]
    columns = [frame.get_column(name).to_numpy() for name in names]
    counts: NDArray[Any] = np.stack(columns, dtype=_smallest_type(columns), casting="unsafe")
    return frame.drop(names).hstack([pl.Series(PACKED, _transposed(counts, counts.dtype, axis=1))])


def from_lists(lists: Any) -> pl.Series:
    """The same column, from an Arrow array with a list of counts for each row."""
    counts = lists.flatten().to_numpy(zero_copy_only=False)
    return pl.Series(PACKED, counts.astype(_smallest_type([counts])).reshape(len(lists), -1))


def unpack(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The inverse, in order of key: packed rows move cheaply, and two sides in one order need no join."""
    own = [key for key in keys if key in frame.columns]
    frame = take(frame, frame.select(pl.arg_sort_by(own)).to_series().to_numpy())
    packed = frame.get_column(PACKED).to_numpy()
    counts = _transposed(packed, np.promote_types(packed.dtype, np.int32), axis=0)
    columns = [pl.Series(count_column(position), column) for position, column in enumerate(counts)]
    blanks = [frame.get_column(MISSING)] if MISSING in frame.columns else []
    return pick(frame, [name for name in frame.columns if name in keys]).hstack(columns + blanks)
