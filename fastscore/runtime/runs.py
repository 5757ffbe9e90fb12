"""A frame in order of the buckets of its key's hash, held until its partitions are wanted."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from fastscore.kernels import columns, packing, partitioning
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.partitioning import BUCKETS
from fastscore.runtime.allocation import empty, scratch
from fastscore.runtime.buffers import STORAGE, Chunks, at_positions
from fastscore.runtime.factorizing import row_buckets, sort_by_id
from fastscore.runtime.frames import column_of, concat, footprint, frame_of, list_parts, pick, take
from fastscore.runtime.workspace import HeldRows, MemoryBudget, RowReader, WordReader, Workspace, read_together

_PACKED_TYPES = {dtype for dtype, storage in STORAGE.items() if storage.size in (4, 8)}

Schema = tuple[tuple[str, pl.DataType], ...]


class FrameRun(NamedTuple):
    """A sorted frame that is being held."""

    read: RowReader
    starts: Ints  # For each bucket and the end, how many rows come before it.
    bytes_before: Floats  # And how much memory they take.

    def part(self, first: int, end: int) -> tuple[pl.DataFrame, None]:
        """Return a range of buckets as `opened_part` takes it."""
        return self.read(int(self.starts[first]), int(self.starts[end] - self.starts[first])), None


class Packed(NamedTuple):
    """What it takes to read some buckets of a packed run from their words."""

    schema: Schema
    layout: Ints  # As `plan_layout` writes it.
    starts: Ints  # For each of those buckets and their end, how many rows of the run come before it.


class PackedRun(NamedTuple):
    """A sorted frame of numbers, with each line packed into a word or two. Those move far faster than columns do."""

    read: WordReader
    starts: Ints
    bytes_before: Floats  # Of the rows once they are unpacked.
    schema: Schema
    layout: Ints
    line_words: int

    def words(self, first: int, end: int) -> tuple[Ints, Packed]:
        """Return the words of a range of buckets."""
        starts = self.starts[first : end + 1]
        words = self.read(self.line_words * starts.item(0), self.line_words * starts.item(-1))
        return words, Packed(self.schema, self.layout, starts)

    def part(self, first: int, end: int) -> tuple[pl.DataFrame, Packed]:
        """Return a range of buckets as `opened_part` takes it. It travels packed."""
        words, packed = self.words(first, end)
        return column_of("words", words).to_frame(), packed


Run: TypeAlias = FrameRun | PackedRun


def hold_run(frame: pl.DataFrame, key: list[str], seed: int, workspace: Workspace, budget: MemoryBudget) -> Run:
    """Sort a frame by the bucket of its key, and keep it in the workspace. Without a key, any cut will do."""
    if not key:
        starts = np.arange(BUCKETS + 1) * frame.height // BUCKETS
    elif packed_run := _hold_packed(frame, key, seed, workspace, budget):
        return packed_run
    else:
        starts, order = sort_by_id(row_buckets(pick(frame, key), seed), BUCKETS)
        frame = take(frame, order, compacts_text=True)
    return FrameRun(workspace.hold(frame, budget), starts, _bytes_before(frame, starts))


def _hold_packed(
    frame: pl.DataFrame, key: list[str], seed: int, workspace: Workspace, budget: MemoryBudget
) -> PackedRun | None:
    """Hold a frame as packed lines. Return None unless it has only numbers, and no nulls."""
    names, dtypes = frame.columns, frame.dtypes
    if not _PACKED_TYPES.issuperset(map(type, dtypes)):
        return None
    layout = np.empty((frame.width, packing.LAYOUT_FIELDS), np.int64)
    with Chunks(frame) as chunks:
        line_words = packing.plan_layout(chunks, layout)
        if not line_words:
            return None
        keys = at_positions(chunks, [names.index(name) for name in key])
        buckets, hashes, block, cursors = scratch(
            (frame.height, np.uint8), (packing.BLOCK, np.uint32), (2 * packing.BLOCK, np.int64), (BUCKETS, np.int64)
        )
        space = partitioning.RunSpace(buckets, hashes, block.reshape(2, -1), cursors)
        starts = np.zeros(BUCKETS + 1, np.int64)
        words = empty(line_words * frame.height, np.int64)
        partitioning.pack_run(chunks, keys, seed, layout, space, starts, words)
    bytes_before = starts.astype(np.float64) * (footprint(frame) / frame.height)
    schema = tuple(zip(names, dtypes, strict=True))
    return PackedRun(workspace.hold_words(words, budget), starts, bytes_before, schema, layout, line_words)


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
    runs_with_rows = [run for run in runs if run.starts.item(end) > run.starts.item(first)]
    for schema, alike in groupby(runs_with_rows, lambda run: run.schema if isinstance(run, PackedRun) else None):
        if schema:
            frames.append(_unpacked([run.words(first, end) for run in cast("list[PackedRun]", alike)]))
            continue
        wanted = []
        for run in cast("list[FrameRun]", alike):
            start = run.starts.item(first)
            wanted.append(HeldRows(run.read, start, run.starts.item(end) - start))
        frames += read_together(wanted)
    return concat(frames) if frames else None


def opened_part(frame: pl.DataFrame, packed: Packed | None) -> pl.DataFrame:
    """Return the rows that a run's `part` stands for."""
    return _unpacked([(frame.to_series().to_numpy(), packed)]) if packed else frame


def _unpacked(parts: list[tuple[Ints, Packed]]) -> pl.DataFrame:
    """Put the same buckets of runs with one schema into one frame."""
    schema = parts[0][1].schema
    addresses = np.array([words.ctypes.data for words, _ in parts])
    starts = np.array([packed.starts for _, packed in parts])
    layouts = np.array([packed.layout for _, packed in parts])
    rows = int((starts[:, -1] - starts[:, 0]).sum())
    arrays = [empty(rows, STORAGE[type(dtype)].item) for _, dtype in schema]
    table = np.zeros((len(arrays), columns.FIELDS), np.int64)
    table[:, columns.VALUES] = [array.ctypes.data for array in arrays]
    table[:, columns.BYTES] = [array.itemsize for array in arrays]
    partitioning.unpack_runs(addresses, starts, layouts, table)
    return frame_of([column_of(name, array, dtype) for (name, dtype), array in zip(schema, arrays, strict=True)])
