"""A frame in order of the buckets of its key's hash, held until its partitions are wanted."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import packing
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, integer_addresses
from fastscore.runtime.factorizing import packing_of, row_buckets, sort_by_id, starts_by_id
from fastscore.runtime.frames import footprint, list_parts, pick, take
from fastscore.runtime.workspace import MemoryBudget, RowReader, Workspace, read_spans

BUCKET_BITS = 8  # A partition touches every run, so past 256 of them, a second level of splitting is cheaper.
_STORED_AS: dict[type, type] = {pl.Int32: np.int32, pl.Date: np.int32, pl.Int64: np.int64}

Schema = tuple[tuple[str, pl.DataType], ...]


class Run(NamedTuple):
    """A frame of integers is held as one word a line, if it fits. That moves far faster than its columns do."""

    read: RowReader
    starts: Ints  # For each bucket and the end, how many rows come before it.
    bytes_before: Floats  # And how much memory they take, unpacked.
    layout: packing.Packing | None = None
    schema: Schema = ()  # Of a frame that is packed.


def by_bucket(frame: pl.DataFrame, key: list[str], bits: int, seed: int) -> tuple[pl.DataFrame, Ints]:
    """A frame in order of 2^bits buckets of its key's hash, and where each bucket starts and the last ends."""
    if not key:
        return frame, np.linspace(0, frame.height, (1 << bits) + 1).astype(np.int64)
    starts, order = sort_by_id(row_buckets(pick(frame, key), bits, seed), 1 << bits)
    return take(frame, order, compacts_text=True), starts


def hold_run(frame: pl.DataFrame, key: list[str], seed: int, workspace: Workspace, budget: MemoryBudget) -> Run:
    """Sort a frame, and keep it."""
    if key and all(type(dtype) in _STORED_AS for dtype in frame.dtypes):
        frame = frame.rechunk()
        with integer_addresses(frame.get_columns()) as table:
            if table is not None and (layout := packing_of(table, frame.height)):
                buckets = row_buckets(pick(frame, key), BUCKET_BITS, seed)
                starts, words = starts_by_id(buckets, 1 << BUCKET_BITS), empty(frame.height, np.int64)
                block = np.empty((2, packing.BLOCK), np.int64)
                packing.pack_by_bucket(table, layout, buckets, starts.copy(), block, words)
                read = workspace.hold(pl.DataFrame({"words": words}), budget)
                return Run(read, starts, _bytes_before(frame, starts), layout, tuple(frame.schema.items()))
    in_order, starts = by_bucket(frame, key, BUCKET_BITS, seed)
    return Run(workspace.hold(in_order, budget), starts, _bytes_before(in_order, starts))


def _bytes_before(frame: pl.DataFrame, rows: Ints) -> Floats:
    """Lists differ in length, and the rest is taken to be even."""
    in_lists = np.zeros(len(rows))
    for column in frame:
        if column.dtype == pl.List:
            starts, items = list_parts(column)
            in_lists += (starts[rows] - starts[0]) * items.itemsize
    return np.asarray(in_lists + rows * (max(footprint(frame) - in_lists[-1], frame.height) / frame.height))


def read_buckets(runs: Sequence[Run], first: int, end: int) -> pl.DataFrame | None:
    """The rows of some runs that are in a range of buckets, if there are any."""
    frames = []
    for schema, found in groupby((run for run in runs if run.starts[end] > run.starts[first]), lambda run: run.schema):
        alike = list(found)
        parts = read_spans([(run.read, start := int(run.starts[first]), int(run.starts[end]) - start) for run in alike])
        frames += [_unpacked([run.layout for run in alike], parts, schema)] if schema else parts
    return concat(frames) if frames else None


def unpacked(frame: pl.DataFrame, layout: packing.Packing | None, schema: Schema) -> pl.DataFrame:
    """Rows as a run holds them, in their own columns again."""
    return _unpacked([layout], [frame], schema) if schema else frame


def _unpacked(layouts: list[packing.Packing | None], frames: list[pl.DataFrame], schema: Schema) -> pl.DataFrame:
    words = [frame.to_series().to_numpy() for frame in frames]
    columns = [empty(sum(map(len, words)), _STORED_AS[type(dtype)]) for _, dtype in schema]
    packing.unpack(
        np.array([(own.ctypes.data, len(own)) for own in words]),
        packing.Packing(*map(np.array, zip(*(layout or () for layout in layouts), strict=True))),
        np.concatenate([array_addresses(column[:, None]) for column in columns]),
    )
    return pl.DataFrame([pl.Series(name, own).cast(dtype) for (name, dtype), own in zip(schema, columns, strict=True)])


def concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame. Pieces of a text file may differ in their counts' types."""
    dtypes = frames[0].dtypes
    return pl.concat(frames, how="vertical" if all(frame.dtypes == dtypes for frame in frames) else "vertical_relaxed")
