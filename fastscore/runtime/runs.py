"""A frame in order of the buckets of its key's hash, held until its partitions are wanted."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from fastscore.kernels import packing
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, integer_addresses
from fastscore.runtime.factorizing import packing_of, row_buckets, sort_by_id, starts_by_id
from fastscore.runtime.frames import footprint, list_parts, pick, take
from fastscore.runtime.workspace import HeldRows, MemoryBudget, RowReader, Workspace, read_together

BUCKET_BITS = 8  # A partition touches every run, so past 256 of them, a second level of splitting is cheaper.
_STORED_AS: dict[type, type] = {pl.Int32: np.int32, pl.Date: np.int32, pl.Int64: np.int64}

Schema = tuple[tuple[str, pl.DataType], ...]


class Run(NamedTuple):
    """A sorted frame that is being held.

    A frame of integers is packed into one word a line, if it fits. That moves far faster than its columns do.
    """

    read: RowReader
    starts: Ints  # For each bucket and the end, how many rows come before it.
    bytes_before: Floats  # And how much memory they take, unpacked.
    layout: packing.Packing | None = None
    schema: Schema = ()  # Empty, unless the frame is packed.


def by_bucket(frame: pl.DataFrame, key: list[str], bits: int, seed: int) -> tuple[pl.DataFrame, Ints]:
    """Sort a frame into 2^bits buckets of its key's hash. Also return where each bucket starts, and the last ends."""
    if not key:
        return frame, np.linspace(0, frame.height, (1 << bits) + 1).astype(np.int64)
    starts, order = sort_by_id(row_buckets(pick(frame, key), bits, seed), 1 << bits)
    return take(frame, order, compacts_text=True), starts


def hold_run(frame: pl.DataFrame, key: list[str], seed: int, workspace: Workspace, budget: MemoryBudget) -> Run:
    """Sort a frame by the bucket of its key, and keep it in the workspace."""
    if key and all(type(dtype) in _STORED_AS for dtype in frame.dtypes):
        frame = frame.rechunk()
        with integer_addresses(frame.get_columns()) as table:
            if table is not None and (layout := packing_of(table, frame.height)):
                buckets = row_buckets(pick(frame, key), BUCKET_BITS, seed)
                starts = starts_by_id(buckets, 1 << BUCKET_BITS)
                words = empty(frame.height, np.int64)
                block = np.empty((2, packing.BLOCK), np.int64)
                packing.pack_by_bucket(table, layout, buckets, starts.copy(), block, words)
                read = workspace.hold(pl.DataFrame({"words": words}), budget)
                return Run(read, starts, _bytes_before(frame, starts), layout, tuple(frame.schema.items()))
    in_order, starts = by_bucket(frame, key, BUCKET_BITS, seed)
    return Run(workspace.hold(in_order, budget), starts, _bytes_before(in_order, starts))


def _bytes_before(frame: pl.DataFrame, rows: Ints) -> Floats:
    """Estimate a frame's bytes before each of some rows. Lists differ in length, and the rest is taken to be even."""
    in_lists = np.zeros(len(rows))
    for column in frame:
        if column.dtype == pl.List:
            starts, items = list_parts(column)
            in_lists += (starts[rows] - starts[0]) * items.itemsize
    other_bytes_per_row = max(footprint(frame) - in_lists[-1], frame.height) / frame.height
    return np.asarray(in_lists + rows * other_bytes_per_row)


def read_buckets(runs: Sequence[Run], first: int, end: int) -> pl.DataFrame | None:
    """Read the rows of some runs that are in a range of buckets. Return None if there are none."""
    frames = []
    runs_with_rows = (run for run in runs if run.starts[end] > run.starts[first])
    for schema, group in groupby(runs_with_rows, lambda run: run.schema):
        alike = list(group)
        wanted = []
        for run in alike:
            start = int(run.starts[first])
            wanted.append(HeldRows(run.read, start, int(run.starts[end]) - start))
        parts = read_together(wanted)
        if schema:
            frames.append(_unpack_together([run.layout for run in alike], parts, schema))
        else:
            frames += parts
    return concat(frames) if frames else None


def unpacked(frame: pl.DataFrame, layout: packing.Packing | None, schema: Schema) -> pl.DataFrame:
    """Put rows that were read from a run into their own columns again, if the run is packed."""
    return _unpack_together([layout], [frame], schema) if schema else frame


def _unpack_together(layouts: list[packing.Packing | None], frames: list[pl.DataFrame], schema: Schema) -> pl.DataFrame:
    """Unpack frames of words, each by its own layout, into one frame."""
    words_by_frame = [frame.to_series().to_numpy() for frame in frames]
    rows = sum(map(len, words_by_frame))
    columns = [empty(rows, _STORED_AS[type(dtype)]) for _, dtype in schema]
    addresses_and_lengths = np.array([(words.ctypes.data, len(words)) for words in words_by_frame])
    fields = zip(*cast("list[packing.Packing]", layouts), strict=True)
    stacked_layouts = packing.Packings(*map(np.array, fields))  # Each field has a line for each frame.
    destinations = np.concatenate([array_addresses(column[:, None]) for column in columns])
    packing.unpack(addresses_and_lengths, stacked_layouts, destinations)
    return pl.DataFrame(
        [pl.Series(name, column).cast(dtype) for (name, dtype), column in zip(schema, columns, strict=True)]
    )


def concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Join frames end to end. Pieces of a text file may differ in their counts' types, which are then widened."""
    dtypes = frames[0].dtypes
    are_alike = all(frame.dtypes == dtypes for frame in frames)
    return pl.concat(frames, how="vertical" if are_alike else "vertical_relaxed")
