"""Making, picking from and weighing Polars frames, where Polars' own calls are slow or read names as patterns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.kernels.gathering import compact_texts, copy_lists, gather_column, gather_items, measure_lists
from fastscore.kernels.jit import Bytes, Flags, Floats, Ids, Ints
from fastscore.kernels.texts import VIEW_BYTES
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import STORAGE, Chunks, unknown_layout

Item = TypeVar("Item", bound=np.generic)

MANY_ROWS = 8192
FEW_COLUMNS = 3
FEW_OF_MANY = 16  # For less than one row in this many, it does not pay to join a column's chunks first.
_CONSTRUCTORS: dict[np.dtype[Any], str] = {
    np.dtype(np.bool_): "new_bool",
    np.dtype(np.int8): "new_i8",
    np.dtype(np.int32): "new_i32",
    np.dtype(np.int64): "new_i64",
    np.dtype(np.uint8): "new_u8",
    np.dtype(np.uint32): "new_u32",
    np.dtype(np.uint64): "new_u64",
    np.dtype(np.float32): "new_f32",
    np.dtype(np.float64): "new_f64",
}
_LIST_TYPES = {np.dtype(np.uint32): pa.large_list(pa.uint32()), np.dtype(np.float64): pa.large_list(pa.float64())}


def indices(positions: NDArray[np.integer]) -> pl.Series:
    """Turn positions into a series that Polars gathers by. Those of 32 bits are not copied."""
    return column_of("", positions.view(np.uint32) if positions.dtype == np.int32 else positions.astype(np.uint32))


def figure_columns(arrays: Mapping[str, NDArray[Any]]) -> dict[str, pl.Series]:
    """Make a column of each of some arrays."""
    return {name: column_of(name, values) for name, values in arrays.items()}


def frame_of(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Put columns of equal lengths and different names into a frame."""
    return columns[0].to_frame().hstack(list(columns[1:]), in_place=True) if columns else pl.DataFrame()


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Pick columns by their exact names. `select` would read `^a.*$` as a pattern, and plan a query."""
    return frame_of([frame.get_column(name) for name in names]) if names else pl.DataFrame(height=frame.height)


def concat(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join frames end to end, with no copy. Pieces of a text file may differ in their counts' types, which widen."""
    dtypes = frames[0].dtypes
    if any(frame.dtypes != dtypes for frame in frames[1:]):
        return pl.concat(frames, how="vertical_relaxed")
    joined = frames[0].clone()
    for frame in frames[1:]:
        joined.vstack(frame, in_place=True)
    return joined


def sliced(frame: pl.DataFrame, start: int, rows: int) -> pl.DataFrame:
    """Slice a frame, unless that would leave out nothing: Polars would still make every column anew."""
    return frame if not start and rows >= frame.height else frame.slice(start, rows)


def batches_of(query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Run a query, and return its rows in order and in batches.

    Polars calls its way to stream them unstable. Where that has changed, the whole result is held in memory.
    """
    try:
        return iter(query.collect_batches(chunk_size=rows, maintain_order=True))
    except (AttributeError, TypeError):
        return query.collect(engine="streaming").iter_slices(rows)


def chunked_like(column: pl.Series, model: pl.Series) -> pl.Series:
    """Cut a column into chunks where another is cut, so that a frame of both can be read without a copy."""
    lengths = model.chunk_lengths()
    if column.chunk_lengths() == lengths:
        return column
    first, *others = map(column.slice, accumulate(lengths, initial=0), lengths)
    for chunk in others:
        first.append(chunk)
    return first


def column_of(name: str, values: NDArray[Any], dtype: pl.DataType | None = None) -> pl.Series:
    """Make a column of an array's numbers, or of its lines if it has two axes. They may be how a `dtype` is stored."""
    column = _series(_CONSTRUCTORS[values.dtype], name, values.ravel(), False)
    if values.ndim > 1:
        return column.reshape(values.shape)
    return column.cast(dtype) if dtype is not None and dtype.is_temporal() else column


def _from_arrow(name: str, array: pa.Array) -> pl.Series:
    return _series("from_arrow", name, array)


def _series(constructor: str, name: str, values: Any, *options: object) -> pl.Series:
    """Return `pl.Series(name, values)`, straight from one of Polars' private constructors if that still works.

    The public way first tries every other kind of input, which takes five times as long. For an Arrow array, it also
    imports PyArrow's compute functions, which takes 40 ms.
    """
    try:
        return pl.Series._from_pyseries(getattr(pl._plr.PySeries, constructor)(name, values, *options))
    except Exception:
        return pl.Series(name, values)


def nullable_column(values: Floats) -> pl.Series:
    """Make a column of floats, with no copy, in which a NaN is null."""
    validity = np.packbits(~np.isnan(values), bitorder="little")
    buffers = [pa.py_buffer(validity), pa.py_buffer(values)]
    return _from_arrow("", pa.Array.from_buffers(pa.float64(), len(values), buffers))


def list_column(name: str, starts: Ints, items: NDArray[np.number]) -> pl.Series:
    """Make a column of lists, with no copy, from where each begins among some items and the last ends."""
    list_type = _LIST_TYPES[items.dtype]
    values = pa.Array.from_buffers(list_type.value_type, len(items), [None, pa.py_buffer(items)])
    lists = pa.Array.from_buffers(list_type, len(starts) - 1, [None, pa.py_buffer(starts)], children=[values])
    return _from_arrow(name, lists)


def text_column(name: str, views: Ints, letters: Bytes, is_valid: Flags | None = None) -> pl.Series:
    """Make a column of text, with no copy, from its views [..., 2] and the letters of its long texts."""
    validity = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(views.reshape(-1)), pa.py_buffer(letters)]
    return _from_arrow(name, pa.Array.from_buffers(pa.string_view(), views.size // 2, buffers))


def list_parts(column: pl.Series) -> tuple[Ints, NDArray[Any]]:
    """Return the starts and the items of a column of lists, only to be read. The first start need not be 0."""
    lists = (column if column.n_chunks() == 1 else column.rechunk()).to_arrow()
    if not pa.types.is_large_list(lists.type):
        raise unknown_layout()
    return lists.offsets.to_numpy(), lists.values.to_numpy()


def _checked(positions: NDArray[np.integer], length: int) -> Ids:
    """Return positions as kernels take them. A kernel would read stray memory at one that is out of bounds."""
    chosen = np.ascontiguousarray(positions, np.int32)
    if len(chosen) and chosen.view(np.uint32).max() >= length:
        raise IndexError("A position is out of bounds.")
    return chosen


def gathered(values: NDArray[Item], positions: NDArray[np.integer]) -> NDArray[Item]:
    """Return `values[positions]`, for items of a multiple of four bytes."""
    out = empty((len(positions), *values.shape[1:]), values.dtype)
    words_per_item = values[:1].nbytes // 4
    words = np.ascontiguousarray(values).reshape(-1).view(np.uint32)
    gather_items(words, words_per_item, _checked(positions, len(values)), out.reshape(-1).view(np.uint32))
    return out


def take(frame: pl.DataFrame, positions: NDArray[np.integer], *, compacts_text: bool = False) -> pl.DataFrame:
    """Gather the rows at some positions. For many plain numbers, and lists, this is several times faster than Polars.

    Compacted text has its letters in order of row, so neighbours share the cache and nothing else is kept alive.
    """
    if not frame.width:
        return pl.DataFrame(height=len(positions))
    types = list(map(type, frame.dtypes))
    has_text_to_compact = compacts_text and pl.String in types and frame.width <= FEW_COLUMNS
    is_small = len(positions) < MANY_ROWS and not has_text_to_compact and types[-1] not in (pl.List, pl.Array)
    if is_small or not len(positions):
        return frame[indices(positions)]
    chosen = _checked(positions, frame.height)
    if frame.n_chunks() > 1 and frame.height < FEW_OF_MANY * len(chosen) and (chosen[1:] < chosen[:-1]).any():
        frame = frame.rechunk()
    return frame_of([_take_column(column, chosen, compacts_text=compacts_text) for column in frame.get_columns()])


def _take_column(column: pl.Series, chosen: Ids, *, compacts_text: bool) -> pl.Series:
    dtype = column.dtype
    taken = None
    if not column.has_nulls():
        is_whole = column.n_chunks() == 1 or len(column) < FEW_OF_MANY * len(chosen)
        if isinstance(dtype, pl.String | pl.Binary):
            taken = _take_texts(column, chosen) if compacts_text and dtype == pl.String else None
        elif type(dtype) in STORAGE:
            stored = empty(len(chosen), STORAGE[type(dtype)].item)
            with Chunks(column) as chunks:
                gather_column(chunks, 0, chosen, stored.view(np.uint8))
            taken = column_of(column.name, stored, dtype)
        elif is_whole and isinstance(dtype, pl.Array):
            taken = column_of(column.name, gathered(column.to_numpy(), chosen))
        elif is_whole and isinstance(dtype, pl.List) and dtype.inner in (pl.UInt32, pl.Float64):
            taken = _take_lists(column, chosen)
    return column.to_frame()[indices(chosen)].to_series() if taken is None else taken


def _take_texts(column: pl.Series, chosen: Ids) -> pl.Series | None:
    """Gather texts, and put their letters in order of row. Return None if those are too many for one buffer."""
    views = empty(2 * len(chosen), np.int64)
    with Chunks(column) as chunks:
        size = gather_column(chunks, 0, chosen, views.view(np.uint8))
        if size >= 1 << 31:  # The most that a view can point into.
            return None
        letters = empty(size, np.uint8)
        if size:
            compact_texts(views, letters)
    return text_column(column.name, views, letters)


def _take_lists(column: pl.Series, chosen: Ids) -> pl.Series:
    starts, items = list_parts(column)
    new_starts = empty(len(chosen) + 1, np.int64)
    measure_lists(starts, chosen, new_starts)
    new_items = empty(new_starts[-1], items.dtype)
    copy_lists(starts, items.view(np.uint32), items.itemsize // 4, chosen, new_items.view(np.uint32))
    return list_column(column.name, new_starts, new_items)


def footprint(frame: pl.DataFrame) -> int:
    """Count the bytes that a frame takes. Polars leaves out the view that each text has beside its letters."""
    text_columns = list(map(type, frame.dtypes)).count(pl.String)
    return int(frame.estimated_size()) + VIEW_BYTES * frame.height * text_columns
