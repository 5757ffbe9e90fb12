"""Tables that are Arrow already: frames, lazy frames, streams and IPC files."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from fastscore.core.errors import InputError
from fastscore.runtime.frames import footprint, pick
from fastscore.runtime.workspace import RowReader, Workspace
from fastscore.tables.formats.arrow_types import index_columns, range_indexes, to_polars, with_ranges
from fastscore.tables.locating.files import File
from fastscore.tables.source import SAMPLE_ROWS, Piece, Request, Source, check_header, damaged, row_of, sentence


def _piece(read: Callable[[], pl.DataFrame], label: str, start: int, share: float) -> Piece:
    return Piece(read, partial(row_of, label, start), share)


def in_portions(frames: Iterable[pl.DataFrame], enough: Callable[[pl.DataFrame], int]) -> Iterator[pl.DataFrame]:
    """Join small frames, until they have enough rows to be worth a task."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        waiting, rows = [*waiting, frame], rows + frame.height
        if rows >= enough(frame):
            yield pl.concat(waiting, how="vertical_relaxed")
            waiting, rows = [], 0
    if waiting:
        yield pl.concat(waiting, how="vertical_relaxed")


class BufferedSource(Source):
    """Frames that are in memory, or in the workspace."""

    format = "frame"

    def __init__(self, parts: list[tuple[RowReader, int]], label: str, index: Iterable[str] = ()) -> None:
        self.label, self._parts, self.descriptive = label, parts, frozenset(index)
        self.sample = parts[0][0](0, SAMPLE_ROWS)
        check_header(self.sample.columns, label)

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Slices, which copy nothing."""
        step, total, done = request.rows_per_piece(self.sample) // 2, sum(rows for _, rows in self._parts), 0
        for held, rows in self._parts:
            for start in range(0, rows, step):
                yield _piece(partial(held, start, step), self.label, done + start, min(step, rows - start) / total)
            done += rows


class LazySource(Source):
    """A Polars query, streamed."""

    format = "lazy frame"

    def __init__(self, query: pl.LazyFrame, label: str) -> None:
        self.label, self._query = label, query
        with self._running():
            self.sample = query.head(SAMPLE_ROWS).collect()
        check_header(self.sample.columns, label)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, FileNotFoundError) as error:
            raise InputError(
                f"{sentence(self.label)} failed with {type(error).__name__}. Polars' message can quote cells: "
                "collect the frame yourself to see it."
            ) from None

    def pieces(self, request: Request) -> Iterator[Piece]:
        """The query's batches."""
        positions = {name: position for position, name in enumerate(self.sample.columns)}
        query = self._query.select(pl.nth([positions[name] for name in request.columns]))
        start = 0
        with self._running():
            for frame in query.collect_batches(chunk_size=request.rows_per_piece(self.sample) // 3):
                yield _piece(frame.clone, self.label, start, 0.0)
                start += frame.height


class IpcSource(Source):
    """An Arrow IPC file or stream, also known as Feather."""

    format = "Arrow IPC"

    def __init__(self, file: File, label: str) -> None:
        self.label, self._file = label, file
        self.sample = next(frame for frame in self._frames(SAMPLE_ROWS))

    def _frames(self, most: int) -> Iterator[pl.DataFrame]:
        """Its batches, cut to size, and then an empty frame."""
        import pyarrow as pa

        with pa.memory_map(self._file.local_path) if self._file.local_path else self._file.open() as raw:
            is_file = raw.read(6) == b"ARROW1"
            raw.seek(0)
            try:
                reader = pa.ipc.open_file(raw) if is_file else pa.ipc.open_stream(raw)
                check_header(reader.schema.names, self.label)
                self.descriptive = index_columns(reader.schema)
                metadata, done = reader.schema.metadata, 0
                ranges = range_indexes(metadata) if is_file else {}
                if ranges:
                    rows = sum(len(reader.get_batch(number)) for number in range(reader.num_record_batches))
                    ranges = range_indexes(metadata, rows)
                for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
                    batch.validate()
                    for start in range(0, len(batch), most):
                        yield with_ranges(to_polars(batch.slice(start, most)), ranges, done + start)
                    done += len(batch)
                yield with_ranges(to_polars(reader.schema.empty_table()), ranges)
            except (pa.ArrowInvalid, pl.exceptions.PolarsError, OSError) as error:
                if getattr(error, "errno", None) is not None:
                    raise
                raise damaged(self.label, "Arrow IPC") from None

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Its batches, joined or cut to size."""
        rows, start = request.rows_per_piece(self.sample) // 3, 0
        wanted = (pick(frame, list(request.columns)) for frame in self._frames(rows))
        for frame in in_portions(wanted, lambda _: rows):
            yield _piece(frame.clone, self.label, start, min(footprint(frame) / self._file.size, 1.0))
            start += frame.height


def hold_frames(frames: Iterable[pl.DataFrame], label: str, workspace: Workspace) -> BufferedSource:
    """Read a stream to its end. It may not be readable twice, nor beside another from one connection."""

    def enough(frame: pl.DataFrame) -> int:
        return workspace.resources.piece_bytes // 3 // (8 * max(frame.width, 8))

    parts = [(workspace.hold(frame, workspace.for_counts), frame.height) for frame in in_portions(frames, enough)]
    return BufferedSource(parts, label)


def open_object(table: Any, side: str, workspace: Workspace) -> BufferedSource | LazySource:
    """A table that the caller holds."""
    label = f"the {side}"
    if isinstance(table, pl.LazyFrame):
        return LazySource(table, label)
    index: Iterable[str] = ()
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        table, index = (
            _from_pandas(table, label),
            [str(name) for name in table.index.names if name not in table.columns],
        )
    if not isinstance(table, pl.DataFrame):
        if not hasattr(table, "__arrow_c_stream__") or isinstance(table, pl.Series):
            raise InputError(
                f"The {side} must be a path, a frame or an Arrow stream, not {type(table).__name__}. "
                "For arrays, use score_arrays."
            )
        import pyarrow as pa

        reader = pa.RecordBatchReader.from_stream(table)
        check_header(reader.schema.names, label)
        if not isinstance(table, pa.Table):
            return hold_frames(map(to_polars, chain(reader, [reader.schema.empty_table()])), label, workspace)
        index = index_columns(table.schema)
        table = with_ranges(to_polars(table), range_indexes(table.schema.metadata, table.num_rows))
    return BufferedSource([(table.slice, table.height)], label, index)


def _from_pandas(frame: Any, label: str) -> pl.DataFrame:
    """A named index holds keys. A column of mixed types is read as text."""
    import pyarrow as pa

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    check_header([str(name) for name, _ in columns], label)

    def convert(values: Any) -> Any:
        try:
            if not str(values.dtype).startswith(("period", "interval")):
                return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass
        return pa.array([str(value) for value in values], mask=pa.array(values.isna()))

    return to_polars(pa.table({str(name): convert(values) for name, values in columns}))
