"""One version of an Iceberg table. PyIceberg reads its manifests, and says which deletes apply to each file."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from pyiceberg.io import FileIO
from pyiceberg.io.pyarrow import PyArrowFile
from pyiceberg.manifest import DataFileContent, FileFormat, ManifestContent
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import DataScan, FileScanTask
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform

from fastscore.core.errors import InputError
from fastscore.kernels.jit import Ints
from fastscore.tables.deriving.selection import Bounds
from fastscore.tables.locating.files import File, file_at
from fastscore.tables.locating.folders import Folders
from fastscore.tables.locating.snapshots import Addresses, DataFile, LakeColumn, Snapshot, scalar_of
from fastscore.tables.source import sentence

_EXPORT = "Pass a Spark frame of it, or export it to Parquet."


class _TableFiles(FileIO):
    """The library's way to a table's files. It goes through our stores, so it has their endpoint and their paths."""

    def __init__(self, folders: Folders) -> None:
        super().__init__()
        self._folders = folders
        self._addresses = Addresses(folders.location)
        self._roots: tuple[str, str] | None = None  # The address that the table was written at, and its path now.

    def follow_move(self, metadata: TableMetadata, metadata_path: str) -> None:
        """Look for the table's files beside its metadata, if they are there. Their addresses may name an old place."""
        snapshot = metadata.current_snapshot()
        written_root = metadata.location.rstrip("/")
        folder = os.path.dirname(metadata_path)
        if snapshot and os.path.basename(folder) == "metadata":
            written_folder, _, name = snapshot.manifest_list.rpartition("/")
            if written_folder == f"{written_root}/metadata" and self._folders.holds(folder, name):
                self._roots = written_root, os.path.dirname(folder)

    def _locate(self, address: str) -> tuple[Folders, str]:
        if self._roots and address.startswith(f"{self._roots[0]}/"):
            return self._folders, self._roots[1] + address.removeprefix(self._roots[0])
        return self._addresses.locate(address)

    def file(self, entry: Any) -> File:
        """Describe a file of data or of deletes."""
        folders, path = self._locate(entry.file_path)
        return file_at(path, entry.file_size_in_bytes, folders)

    def new_input(self, location: str) -> PyArrowFile:
        return _input_file(*self._locate(location))

    def new_output(self, location: str) -> NoReturn:
        raise NotImplementedError

    def delete(self, location: object) -> NoReturn:
        raise NotImplementedError


def _input_file(folders: Folders, path: str) -> PyArrowFile:
    return PyArrowFile(folders.name_of(path), path, folders.store or fs.LocalFileSystem())


def read_snapshot(folders: Folders, label: str) -> Snapshot:
    """Resolve the table whose metadata file, or whose root with a version hint, is the location of `folders`."""
    is_root = folders.holds(f"{folders.path}/metadata", "version-hint.text")
    metadata_path = _hinted_metadata(folders) if is_root else folders.path
    metadata = FromInputFile.table_metadata(_input_file(folders, metadata_path))
    table_files = _TableFiles(folders)
    table_files.follow_move(metadata, metadata_path)
    _refuse_equality_deletes(metadata, table_files, label)
    tasks = sorted(DataScan(metadata, table_files).plan_files(), key=lambda task: task.file.file_path)
    entries = [entry for task in tasks for entry in (task.file, *task.delete_files)]
    if formats := {entry.file_format for entry in entries} - {FileFormat.PARQUET, FileFormat.PUFFIN}:
        raise InputError(f"{sentence(label)} is an Iceberg table of {min(formats).name} files, not Parquet. {_EXPORT}")

    columns = {column.name: column for column in _columns_of(metadata)}
    by_id = {column.field_id: column for column in columns.values()}
    files = [
        DataFile(
            file=table_files.file(task.file),
            partition=_partition_of(task, metadata, by_id),
            bounds_of=partial(_bounds_of, task.file, columns),
            deleted_rows=partial(_deleted_rows, task, table_files) if task.delete_files else None,
        )
        for task in tasks
    ]
    partition_columns = frozenset(
        by_id[field.source_id].name
        for field in metadata.spec().fields
        if isinstance(field.transform, IdentityTransform) and field.source_id in by_id
    )
    described_columns = [[*map(str, column)] for column in columns.values()]
    identity = [metadata.current_snapshot_id, described_columns, sorted(entry.file_path for entry in entries)]
    return Snapshot("Iceberg", identity, list(columns.values()), partition_columns, files)


def _hinted_metadata(folders: Folders) -> str:
    """Return the path of the latest metadata. A hint is written after its commit, so it may lag behind."""
    folder = f"{folders.path}/metadata"
    hint = folders.read(f"{folder}/version-hint.text").decode().strip().removesuffix(".metadata.json")

    def named(stem: str) -> str | None:
        names = (f"{stem}.metadata.json", f"{stem}.gz.metadata.json")
        return next((name for name in names if folders.holds(folder, name)), None)

    if not hint.removeprefix("v").isdecimal():
        return f"{folder}/{hint}.metadata.json"
    version = int(hint.removeprefix("v"))
    while named(f"v{version + 1}"):
        version += 1
    return f"{folder}/{named(f'v{version}') or f'{hint}.metadata.json'}"


def _refuse_equality_deletes(metadata: TableMetadata, table_files: FileIO, label: str) -> None:
    snapshot = metadata.current_snapshot()
    manifests = snapshot.manifests(table_files) if snapshot else []
    # A delete applies only to older data, so one that a compaction has left behind does no harm.
    oldest = min(
        (item.min_sequence_number or 0 for item in manifests if item.content == ManifestContent.DATA), default=0
    )
    for manifest in manifests:
        if manifest.content == ManifestContent.DELETES and (manifest.sequence_number or 0) >= oldest:
            entries = manifest.fetch_manifest_entry(table_files)
            if any(entry.data_file.content == DataFileContent.EQUALITY_DELETES for entry in entries):
                raise InputError(
                    f"{sentence(label)} is an Iceberg table with equality deletes, which PyIceberg cannot apply. "
                    "Compact it with rewrite_data_files, pass a Spark frame of it, or export it to Parquet."
                )


def _columns_of(metadata: TableMetadata) -> list[LakeColumn]:
    schema = metadata.schema()
    mapped_names = {field.field_id: tuple(field.names) for field in metadata.name_mapping() or ()}
    return [
        LakeColumn(field.name, stored.type, field.field_id, mapped_names.get(field.field_id, ()), field.initial_default)
        for field, stored in zip(schema.fields, schema.as_arrow(), strict=True)
    ]


def _partition_of(
    task: FileScanTask, metadata: TableMetadata, columns: Mapping[int | None, LakeColumn]
) -> dict[str, pa.Scalar]:
    """Return the values of the columns that a file was partitioned by when it was written."""
    partition = {}
    for position, field in enumerate(metadata.specs()[task.file.spec_id].fields):
        value = task.file.partition[position]
        if isinstance(field.transform, IdentityTransform) and field.source_id in columns and value is not None:
            column = columns[field.source_id]
            partition[column.name] = scalar_of(value, column.type)
    return partition


def _bounds_of(entry: Any, columns: Mapping[str, LakeColumn], name: str) -> Bounds | None:
    column = columns[name]
    lowest, highest = ((ends or {}).get(column.field_id) for ends in (entry.lower_bounds, entry.upper_bounds))
    if lowest is None or highest is None:
        return None
    if pa.types.is_large_string(column.type) or pa.types.is_string(column.type):
        return Bounds(lowest.decode(), highest.decode()) if lowest == highest else None
    if not (pa.types.is_integer(column.type) or pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)):
        return None
    first, last = (int.from_bytes(end, "little", signed=True) for end in (lowest, highest))
    if pa.types.is_timestamp(column.type) and len(lowest) == 8:  # With four bytes, it was a date at that time.
        return Bounds.of_times(first, last, column.type.unit)
    return Bounds(first, last, are_days=not pa.types.is_integer(column.type))


def _deleted_rows(task: FileScanTask, table_files: _TableFiles) -> Ints:
    """Gather a file's rows from the positional deletes and the deletion vectors that the library has paired it with."""
    address = task.file.file_path
    positions = [np.empty(0, np.int64)]
    for entry in task.delete_files:
        with table_files.file(entry).open() as raw:
            if entry.file_format == FileFormat.PUFFIN:
                from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file

                vectors = deletion_vectors_from_puffin_file(PuffinFile(raw.read()))
                found = [vector.to_vector() for vector in vectors if vector.referenced_data_file == address]
            else:
                found = [pq.read_table(raw, columns=["pos"], filters=[("file_path", "=", address)])["pos"]]
        positions += [rows.to_numpy().astype(np.int64) for rows in found]
    return np.unique(np.concatenate(positions))
