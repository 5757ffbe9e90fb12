"""The Parquet files of a Delta or Iceberg table, each read as the table's present columns, without its deleted rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.core.errors import InputError
from fastscore.kernels.jit import Flags, Ints
from fastscore.tables.columns.text import is_moment
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.formats.arrow_types import to_polars
from fastscore.tables.formats.parquet import LEAST_GROUP_ROWS, SAMPLE_CELLS, slices_of
from fastscore.tables.formats.parquet_footers import is_fit_for_polars, row_groups
from fastscore.tables.formats.parquet_reading import Footer, Slice, decoding, stream
from fastscore.tables.locating.lakes import asking_library
from fastscore.tables.locating.snapshots import DataFile, LakeColumn, Snapshot, scalar_of
from fastscore.tables.source import (
    SAMPLE_ROWS,
    Piece,
    PieceRequest,
    Source,
    check_header,
    damaged,
    row_of,
    sentence,
    values_of,
)

_FIELD_ID = b"PARQUET:field_id"


class _OpenFile(NamedTuple):
    """What it takes to turn the rows of one file into rows of the table."""

    footer: Footer
    stored_names: dict[str, str]  # The file's name for each wanted column that is read from it.
    fillings: dict[str, pl.Series]  # For every wanted column, the one value that it has if it is not read.
    deleted_rows: Ints

    @property
    def names_to_read(self) -> list[str]:
        """The file's columns that are wanted. If there is none, one is read to count the rows."""
        return list(self.stored_names.values()) or self.footer.names[:1]

    def read(self, decoded: Slice) -> pl.DataFrame:
        """Read the rows of a slice that have not been deleted."""
        with _still_there(self.footer.label):
            stored = decoded.read(self.footer)
        columns = {}
        for name, filling in self.fillings.items():
            if name not in self.stored_names:
                columns[name] = filling.new_from_index(0, stored.height)
                continue
            try:
                columns[name] = values_of(stored, self.stored_names[name]).cast(filling.dtype)
            except pl.exceptions.PolarsError:
                raise damaged(self.footer.label, "the table's types") from None
        frame = pl.DataFrame(columns)
        return frame.filter(self.is_live(decoded.rows)) if len(self.deleted_rows) else frame

    def is_live(self, rows: range) -> Flags:
        """Tell for each of some rows whether it is still in the table."""
        first, stop = self.deleted_rows.searchsorted([rows.start, rows.stop])
        is_live = np.ones(len(rows), bool)
        is_live[self.deleted_rows[first:stop] - rows.start] = False
        return is_live


_Part = tuple[_OpenFile, Slice]


class LakeSource(Source):
    """One version of a table, however many are committed while it is read."""

    def __init__(self, snapshot: Snapshot, label: str, selections: Sequence[Selection]) -> None:
        self.label = label
        self.format = snapshot.format
        self.descriptive = snapshot.partition_columns
        self._snapshot = snapshot
        self._names = [column.name for column in snapshot.columns]
        check_header(self._names, label)
        self._defaults = {column.name: _as_series(_default_of(column)) for column in snapshot.columns}
        self.partitions = _partition_table(snapshot)
        self._selected_columns = snapshot.selected_columns(selections)
        self._selected_files = snapshot.files_for(selections)
        self.sample = self._first_lines(self._selected_files)
        if not self.sample.height:  # Other lines let the error say that none is selected, and not that there is none.
            self.sample = self._first_lines(snapshot.files, may_skip=False)

    def _first_lines(self, files: list[DataFile], *, may_skip: bool = True) -> pl.DataFrame:
        sample_rows = min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(self._names), 1) + 1)
        frames = [pl.DataFrame(self._defaults).clear()]
        rows = 0
        for data_file in files:
            file = self._open(data_file, self._names, may_skip=may_skip)
            for decoded in _in_batches(file, sample_rows):
                frames.append(file.read(decoded))
                rows += frames[-1].height
                if rows >= sample_rows:
                    return pl.concat(frames, rechunk=True).head(sample_rows)
        return pl.concat(frames, rechunk=True)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the rows file by file. Small files are read together, and large ones in parts."""
        # A survey asks how values are written, and more stored dates would show nothing new.
        may_skip = request.may_skip or all(is_moment(self._defaults[name].dtype) for name in request.columns)
        files = self._selected_files if may_skip else self._snapshot.files
        most_rows = request.rows_per_piece(self.sample)
        total_size = size_left = max(sum(data_file.file.size for data_file in files), 1)
        waiting: list[_Part] = []
        cost = 0
        for data_file in files:
            file = self._open(data_file, list(request.columns) or self._names[:1], may_skip=may_skip)
            size_left -= data_file.file.size
            rows = file.footer.rows
            later_cost = rows * size_left // max(data_file.file.size, 1)
            with _still_there(file.footer.label):
                for decoded in slices_of(file.footer, file.names_to_read, range(rows), request, most_rows, later_cost):
                    if waiting and cost + len(decoded.rows) > most_rows // 3:
                        yield _piece_of(waiting, total_size)
                        waiting = []
                        cost = 0
                    waiting.append((file, decoded))
                    cost += max(len(decoded.rows), LEAST_GROUP_ROWS)
        if waiting:
            yield _piece_of(waiting, total_size)

    def _open(self, data_file: DataFile, names: list[str], *, may_skip: bool) -> _OpenFile:
        """Read a file's footer and its deletes, to read some of the table's columns from it."""
        file = data_file.file
        label = f"{self.label.partition(' (')[0]} ({file.name})"
        with _still_there(label), decoding(label, file), file.open() as raw:
            metadata = pq.read_metadata(file.local_path or raw)
            schema = pq.ParquetSchema(metadata)
            fields = schema.to_arrow_schema()
            stored_names = _stored_names(self._snapshot.columns, fields, data_file.partition, label)
            tested = {key: stored_names[name] for key, name in self._selected_columns.items() if name in stored_names}
            groups = row_groups(metadata, tested if may_skip else {})
        footer = Footer(
            file=file,
            label=label,
            groups=groups,
            names=fields.names,
            remote_metadata=None if file.local_path else metadata,
            is_for_polars=bool(file.local_path) and is_fit_for_polars(schema),
        )
        with asking_library(self.label):
            deleted_rows = data_file.deleted_rows() if data_file.deleted_rows else np.empty(0, np.int64)
        partition = data_file.partition
        fillings = {name: _as_series(partition[name]) if name in partition else self._defaults[name] for name in names}
        wanted_names = {name: stored_names[name] for name in names if name in stored_names}
        return _OpenFile(footer, wanted_names, fillings, deleted_rows)


@contextmanager
def _still_there(label: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(
            f"{sentence(label)} is in the table's log, and is not there. If it was vacuumed just now, run again."
        ) from None


def _partition_table(snapshot: Snapshot) -> pl.DataFrame:
    """Return each file's values in the columns that all are partitioned by. A survey of those then opens no file."""
    files = snapshot.files
    names = [name for name in snapshot.partition_columns if files and all(name in file.partition for file in files)]
    return to_polars(pa.table({name: pa.array([file.partition[name] for file in files]) for name in sorted(names)}))


def _default_of(column: LakeColumn) -> pa.Scalar:
    """Return a column's value in a file that lacks it. A nested column is never used, so it is never read."""
    return pa.scalar(None, pa.list_(pa.null())) if _is_nested(column) else scalar_of(column.default, column.type)


def _is_nested(column: LakeColumn) -> bool:
    return bool(pa.types.is_nested(getattr(column.type, "storage_type", column.type)))


def _as_series(value: pa.Scalar) -> pl.Series:
    return values_of(to_polars(pa.table({"value": pa.repeat(value, 1)})), "value")


def _stored_names(
    columns: list[LakeColumn], fields: pa.Schema, partition: Mapping[str, object], label: str
) -> dict[str, str]:
    """Return a file's name for each of the table's columns that has to be read from it."""
    by_id = {int(field.metadata[_FIELD_ID]): field.name for field in fields if _FIELD_ID in (field.metadata or {})}
    if not by_id and not any(column.stored_names for column in columns):
        raise InputError(
            f"{sentence(label)} has no field ids, and its table has no name mapping, so its columns are unknown. "
            "Set the table's schema.name-mapping.default."
        )
    # A name may differ in case, as it may for Spark. An exact one wins.
    by_name = {name.lower(): name for name in fields.names} | {name: name for name in fields.names}
    stored_names = {}
    for column in columns:
        if by_id and column.field_id is not None:
            stored = by_id.get(column.field_id)
        else:
            spellings = (*column.stored_names, *map(str.lower, column.stored_names))
            stored = next((by_name[name] for name in spellings if name in by_name), None)
        if stored is not None and column.name not in partition and not _is_nested(column):
            stored_names[column.name] = stored
    return stored_names


def _in_batches(file: _OpenFile, batch_rows: int) -> Iterator[Slice]:
    """Yield the wanted row groups of a file in small slices, without decoding more than is asked for."""
    start = 0
    for number, group in enumerate(file.footer.groups):
        if group.is_wanted:
            first = start
            for batch in filter(len, stream(file.footer, [number], file.names_to_read, batch_rows)):
                yield Slice(partial(to_polars, batch), range(first, first + len(batch)))
                first += len(batch)
        start += group.rows


def _piece_of(parts: list[_Part], total_size: int) -> Piece:
    size = sum(file.footer.file.size * len(decoded.rows) / file.footer.rows for file, decoded in parts)
    return Piece(partial(_read_parts, parts), partial(_locate, parts), size / total_size)


def _read_parts(parts: list[_Part]) -> pl.DataFrame:
    return pl.concat([file.read(decoded) for file, decoded in parts])


def _locate(parts: list[_Part], row: int) -> str:
    """Name the file that holds a piece's row, and its place there."""
    for file, decoded in parts:
        live_rows = np.flatnonzero(file.is_live(decoded.rows))
        if row < len(live_rows):
            return row_of(file.footer.label, decoded.rows.start, int(live_rows[row]))
        row -= len(live_rows)
    return parts[0][0].footer.label
