"""Tables that are Arrow already: frames, lazy frames, streams and IPC files."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
import pyarrow as pa

from fastscore.core.errors import InputError
from fastscore.runtime.frames import batches_of, footprint, pick
from fastscore.runtime.workspace import RowReader, Workspace
from fastscore.tables.formats.arrow_types import index_columns, range_indexes, to_polars, with_ranges
from fastscore.tables.locating.files import File
from fastscore.tables.source import SAMPLE_ROWS, Piece, PieceRequest, Source, check_header, damaged, row_of, sentence


def _piece(read: Callable[[], pl.DataFrame], label: str, first_row: int, share: float) -> Piece:
    return Piece(read, partial(row_of, label, first_row), share)


def in_portions(frames: Iterable[pl.DataFrame], enough: Callable[[pl.DataFrame], int]) -> Iterator[pl.DataFrame]:
    """Join small frames until they are worth a task. `enough` says how many rows like a frame's that takes."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        waiting.append(frame)
        rows += frame.height
        if rows >= enough(frame):
            yield pl.concat(waiting, how="vertical_relaxed")
            waiting = []
            rows = 0
    if waiting:
        yield pl.concat(waiting, how="vertical_relaxed")


class BufferedSource(Source):
    """Frames that are in memory, or in the workspace.

    Each of the `parts` is a function that slices a frame, and that frame's number of rows. `index` names the columns
    that came from a pandas index.
    """

    format = "frame"

    def __init__(self, parts: list[tuple[RowReader, int]], label: str, index: Iterable[str] = ()) -> None:
        self.label = label
        self._parts = parts
        self.descriptive = frozenset(index)
        read_first_part, _ = parts[0]
        self.sample = read_first_part(0, SAMPLE_ROWS)
        check_header(self.sample.columns, label)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield slices, which copy nothing."""
        step = request.rows_per_piece(self.sample) // 2
        total_rows = sum(rows for _, rows in self._parts)
        rows_before = 0
        for read_rows, rows in self._parts:
            for start in range(0, rows, step):
                share = min(step, rows - start) / total_rows
                yield _piece(partial(read_rows, start, step), self.label, rows_before + start, share)
            rows_before += rows


class LazySource(Source):
    """A Polars query, streamed."""

    format = "lazy frame"

    def __init__(self, query: pl.LazyFrame, label: str) -> None:
        self.label = label
        self._query = query
        with self._running():
            self.sample = query.head(SAMPLE_ROWS).collect()
        check_header(self.sample.columns, label)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Report a failure of the query as bad input, without Polars' message."""
        try:
            yield
        except (pl.exceptions.PolarsError, FileNotFoundError) as error:
            raise InputError(
                f"{sentence(self.label)} failed with {type(error).__name__}. Polars' message can quote cells: "
                "collect the frame yourself to see it."
            ) from None

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the query's batches. Its length is not known, so they show no progress."""
        positions = {name: position for position, name in enumerate(self.sample.columns)}
        query = self._query.select(pl.nth([positions[name] for name in request.columns]))
        first_row = 0
        with self._running():
            for frame in batches_of(query, request.rows_per_piece(self.sample) // 3):
                yield _piece(frame.clone, self.label, first_row, share=0.0)
                first_row += frame.height


class IpcSource(Source):
    """An Arrow IPC file or stream, also known as Feather."""

    format = "Arrow IPC"

    def __init__(self, file: File, label: str) -> None:
        self.label = label
        self._file = file
        self.sample = next(self._frames(SAMPLE_ROWS))

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the file's batches, joined or cut to size."""
        rows = request.rows_per_piece(self.sample) // 3
        frames = (pick(frame, list(request.columns)) for frame in self._frames(rows))
        first_row = 0
        for frame in in_portions(frames, enough=lambda _: rows):
            share = min(footprint(frame) / self._file.size, 1.0)
            yield _piece(frame.clone, self.label, first_row, share)
            first_row += frame.height

    def _frames(self, most_rows: int) -> Iterator[pl.DataFrame]:
        """Yield the file's batches, cut to size, and then an empty frame, so that there is always one."""
        path = self._file.local_path
        with pa.memory_map(path) if path else self._file.open() as raw:
            is_stream = raw.read(6) != b"ARROW1"
            raw.seek(0)
            try:
                reader = pa.ipc.open_stream(raw) if is_stream else pa.ipc.open_file(raw)
                check_header(reader.schema.names, self.label)
                self.descriptive = index_columns(reader.schema)
                ranges = {} if is_stream else _range_indexes_of_file(reader)
                batches = reader if is_stream else _batches_of_file(reader)
                rows_before = 0
                for batch in batches:
                    batch.validate()
                    for start in range(0, len(batch), most_rows):
                        yield with_ranges(to_polars(batch.slice(start, most_rows)), ranges, rows_before + start)
                    rows_before += len(batch)
                yield with_ranges(to_polars(reader.schema.empty_table()), ranges)
            except (pa.ArrowInvalid, pl.exceptions.PolarsError, OSError) as error:
                if getattr(error, "errno", None) is not None:  # The disk or the network is at fault.
                    raise
                raise damaged(self.label, "Arrow IPC") from None


def _batches_of_file(reader: pa.RecordBatchFileReader) -> Iterator[pa.RecordBatch]:
    return map(reader.get_batch, range(reader.num_record_batches))


def _range_indexes_of_file(reader: pa.RecordBatchFileReader) -> dict[str, range]:
    """Return the `range_indexes` of an IPC file. Its rows are counted only if it describes such an index."""
    metadata = reader.schema.metadata
    if not range_indexes(metadata):
        return {}
    return range_indexes(metadata, rows=sum(map(len, _batches_of_file(reader))))


def open_object(table: Any, side: str, workspace: Workspace) -> BufferedSource | LazySource:
    """Open a table that the caller holds: a Polars or pandas frame, or anything that gives an Arrow stream."""
    label = f"the {side}"
    if isinstance(table, pl.LazyFrame):
        return LazySource(table, label)
    if isinstance(table, pl.DataFrame):
        return _in_memory(table, label)
    pandas = sys.modules.get("pandas")  # Nothing can be a pandas frame unless pandas has been imported.
    if pandas and isinstance(table, pandas.DataFrame):
        index = [str(name) for name in table.index.names if name not in table.columns]
        return _in_memory(_from_pandas(table, label), label, index)
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pl.Series):
        return _open_arrow(table, label, workspace)
    raise InputError(
        f"The {side} must be a path, a frame or an Arrow stream, not {type(table).__name__}. "
        "For arrays, use score_arrays."
    )


def _in_memory(frame: pl.DataFrame, label: str, index: Iterable[str] = ()) -> BufferedSource:
    return BufferedSource([(frame.slice, frame.height)], label, index)


def _open_arrow(table: Any, label: str, workspace: Workspace) -> BufferedSource:
    """Open an Arrow table where it lies, or hold the batches of any other Arrow stream."""
    reader = pa.RecordBatchReader.from_stream(table)
    check_header(reader.schema.names, label)
    if isinstance(table, pa.Table):
        frame = with_ranges(to_polars(table), range_indexes(table.schema.metadata, table.num_rows))
        return _in_memory(frame, label, index_columns(table.schema))
    batches = chain(reader, [reader.schema.empty_table()])  # A stream without batches still has columns.
    return hold_frames(map(to_polars, batches), label, workspace)


def hold_frames(frames: Iterable[pl.DataFrame], label: str, workspace: Workspace) -> BufferedSource:
    """Read a stream to its end. It may not be readable twice, nor beside another from one connection."""

    def enough_rows(frame: pl.DataFrame) -> int:
        row_bytes = 8 * max(frame.width, 8)
        return workspace.resources.piece_bytes // 3 // row_bytes

    parts = [(workspace.hold(frame, workspace.for_counts), frame.height) for frame in in_portions(frames, enough_rows)]
    return BufferedSource(parts, label)


def _from_pandas(frame: Any, label: str) -> pl.DataFrame:
    """Convert a pandas frame. A named index holds keys, so its levels become columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, frame.index.get_level_values(name)) for name in levels]
    columns += frame.items()
    check_header([str(name) for name, _ in columns], label)
    return to_polars(pa.table({str(name): _pandas_column_as_arrow(values) for name, values in columns}))


def _pandas_column_as_arrow(values: Any) -> pa.Array:
    """Convert a pandas column. Periods, intervals and values of mixed types are read as text."""
    if not str(values.dtype).startswith(("period", "interval")):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
    return pa.array([str(value) for value in values], mask=pa.array(values.isna()))
