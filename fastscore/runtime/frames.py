"""Picking from Polars frames, and weighing them, where Polars' own calls are slow or read names as patterns."""

from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.kernels.grouping import copy_lists, gather_items, measure_lists
from fastscore.kernels.jit import Bytes, Flags, Ids, Ints, read_only
from fastscore.kernels.texts import compact_texts, gather_views
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import key_addresses

Item = TypeVar("Item", bound=np.generic)

MANY_ROWS = 8192
FEW_COLUMNS = 3
FEW_OF_MANY = 16  # For less than one row in this many, it does not pay to join a column's chunks first.
TEXT_VIEW_BYTES = 16
_PLAIN = (pl.Date, pl.Int32, pl.Int64, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64, pl.Array)


def indices(positions: NDArray[np.integer]) -> pl.Series:
    """Turn positions into a series that Polars gathers by. Those of 32 bits are not copied."""
    return pl.Series(positions.view(np.uint32) if positions.dtype == np.int32 else positions.astype(np.uint32))


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Pick columns by their exact names. `select` would read `^a.*$` as a pattern, and plan a query."""
    return pl.DataFrame([frame.get_column(name) for name in names]) if names else pl.DataFrame(height=frame.height)


def sliced(frame: pl.DataFrame, start: int, rows: int) -> pl.DataFrame:
    """Slice a frame, unless that would leave out nothing: Polars would still make every column anew."""
    return frame if not start and rows >= frame.height else frame.slice(start, rows)


def list_column(name: str, starts: Ints, items: NDArray[np.number]) -> pl.Series:
    """Make a column of lists, with no copy, from where each begins among some items and the last ends."""
    values = pa.Array.from_buffers(pa.from_numpy_dtype(items.dtype), len(items), [None, pa.py_buffer(items)])
    buffers = [None, pa.py_buffer(starts)]
    lists = pa.Array.from_buffers(pa.large_list(values.type), len(starts) - 1, buffers, children=[values])
    return pl.Series(name, lists)


def text_column(name: str, views: Ints, letters: Bytes, is_valid: Flags | None = None) -> pl.Series:
    """Make a column of text, with no copy, from its views [..., 2] and the letters of its long texts."""
    validity = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(views.reshape(-1)), pa.py_buffer(letters)]
    return pl.Series(name, pa.Array.from_buffers(pa.string_view(), views.size // 2, buffers))


def _take_texts(column: pl.Series, chosen: Ids) -> pl.Series | None:
    """Gather texts, and put their letters in order of row. Return None if those are too many for one buffer."""
    views = empty((len(chosen), 2), np.int64)
    with key_addresses(column.to_frame()) as table:
        size = gather_views(table[0], chosen, views)
        if size >= 1 << 31:  # The most that a view can point into.
            return None
        letters = empty(size, np.uint8)
        compact_texts(table[0], views, letters)
    return text_column(column.name, views, letters)


def list_parts(column: pl.Series) -> tuple[Ints, NDArray[Any]]:
    """Return the starts and the items of a column of lists, only to be read. The first start need not be 0."""
    lists = column.rechunk().to_arrow()
    return read_only(lists.offsets.to_numpy()), read_only(lists.values.to_numpy())


def _take_lists(column: pl.Series, chosen: Ids) -> pl.Series:
    starts, items = list_parts(column)
    new_starts = empty(len(chosen) + 1, np.int64)
    measure_lists(starts, chosen, new_starts)
    new_items = empty(new_starts[-1], items.dtype)
    copy_lists(starts, items.view(np.uint32), items.itemsize // 4, chosen, new_items.view(np.uint32))
    return list_column(column.name, new_starts, new_items)


def gathered(values: NDArray[Item], positions: NDArray[np.integer]) -> NDArray[Item]:
    """Return `values[positions]`, for items of a multiple of four bytes."""
    out = empty((len(positions), *values.shape[1:]), values.dtype)
    words_per_item = values[:1].nbytes // 4
    chosen = read_only(positions.astype(np.int32, copy=False))
    gather_items(read_only(values).reshape(-1).view(np.uint32), words_per_item, chosen, out.reshape(-1).view(np.uint32))
    return out


def take(frame: pl.DataFrame, positions: NDArray[np.integer], *, compacts_text: bool = False) -> pl.DataFrame:
    """Gather the rows at some positions. For many plain numbers, and lists, this is several times faster than Polars.

    Compacted text has its letters in order of row, so neighbours share the cache and nothing else is kept alive.
    """
    if not frame.width:
        return pl.DataFrame(height=len(positions))
    is_small = len(positions) < MANY_ROWS and frame.width > FEW_COLUMNS and not frame.dtypes[-1].is_nested()
    if is_small or not len(positions):
        return frame[indices(positions)]
    chosen = read_only(positions.astype(np.int32, copy=False))
    columns = frame.get_columns()
    for position, column in enumerate(columns):
        dtype = column.dtype
        is_whole = not column.has_nulls() and (column.n_chunks() == 1 or len(column) < FEW_OF_MANY * len(chosen))
        taken: pl.Series | None = None
        if is_whole and type(dtype) in _PLAIN:
            taken = pl.Series(column.name, gathered(physical(column), chosen))
            if dtype == pl.Date:
                taken = taken.cast(dtype)
        elif is_whole and dtype in (pl.List(pl.UInt32), pl.List(pl.Float64)):
            taken = _take_lists(column, chosen)
        elif is_whole and compacts_text and dtype == pl.String:
            taken = _take_texts(column, chosen)
        if taken is None:  # Polars gathers the rest.
            source = column.rechunk() if is_whole else column
            taken = source.to_frame()[indices(chosen)].to_series()
        columns[position] = taken
    return pl.DataFrame(columns)


def physical(column: pl.Series) -> NDArray[Any]:
    """Return the numbers that a column without nulls is stored as. `to_physical` would plan a query."""
    stored_as = {pl.Date: pl.Int32, pl.Datetime: pl.Int64}.get(type(column.dtype))
    return (column.alias("").cast(stored_as) if stored_as else column).to_numpy()


def footprint(frame: pl.DataFrame) -> int:
    """Count the bytes that a frame takes. Polars leaves out the view that each text has beside its letters."""
    return int(frame.estimated_size()) + TEXT_VIEW_BYTES * frame.height * frame.dtypes.count(pl.String())
