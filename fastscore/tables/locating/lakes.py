"""Delta, Iceberg and Hudi tables. Their folders also hold removed files, so only their own libraries may read them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl
from polars.io.plugins import register_io_source

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.extras import from_extra
from fastscore.runtime.frames import pick
from fastscore.tables.formats.arrow import LazySource
from fastscore.tables.formats.arrow_types import to_polars
from fastscore.tables.source import sentence

_ICEBERG_FILE = ".metadata.json"
_REMEDIES = {
    "a Delta": "Give the table's own folder to the local engine, and choose lines with --where",
    "an Iceberg": f"Give the local engine the file metadata/*{_ICEBERG_FILE} that its catalog points to",
    "a Hudi": "fastscore cannot read Hudi: pass a Spark frame of it, or export it to Parquet",
}

ListFolder = Callable[[str], list[str]]  # Gives the names in a folder, or none if there is no such folder.


class _LakeScan(NamedTuple):
    """A table as its library has opened it."""

    format: str
    query: pl.LazyFrame
    partition_columns: list[str]


def open_lake(location: str, label: str) -> LazySource | None:
    """Open the latest version of a Delta table, or the named one of an Iceberg table. Return None for anything else."""
    if location.startswith(("http://", "https://")):
        return None
    list_folder, path = _connect(location)
    if list_folder(f"{path}/_delta_log"):
        scan_table = _scan_delta
    elif path.endswith(_ICEBERG_FILE) or "version-hint.text" in list_folder(f"{path}/metadata"):
        scan_table = _scan_iceberg
    else:
        return None
    address = location if stores.is_url(location) else path
    try:
        scan = scan_table(address, label)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own, whose text can quote statistics of the counts.
        raise InputError(f"{sentence(label)} cannot be opened: its library gave {type(error).__name__}.") from None
    source = LazySource(scan.query, label)
    source.format = scan.format
    source.descriptive = frozenset(scan.partition_columns)
    return source


def refuse_lake_files(location: str, files: Iterable[str], label: str) -> None:
    """Raise if any of the files that were found at a location lies inside such a table, however deep."""
    list_folder, _ = _connect(location)
    parents = {os.path.dirname(name) for name in files}
    folders = set(map(_path_in_store, parents))
    seen = {"", "/"}
    while folders := folders - seen:
        seen |= folders
        for folder in folders:
            is_partition = "=" in os.path.basename(folder)
            if not is_partition and (kind := _kind_of_table(folder, list_folder)):
                raise InputError(
                    f"{sentence(label)} is {kind} table, or lies in or around one ({folder}), so its files may hold "
                    f"removed lines. {_REMEDIES[kind]}."
                )
        folders = set(map(os.path.dirname, folders))


def _connect(location: str) -> tuple[ListFolder, str]:
    """Return a function that lists the folders of a location's store, and the location's path in that store."""
    if not stores.is_url(location):
        return _list_local_folder, os.path.realpath(stores.local_path(location))
    from pyarrow import fs

    store, path = stores.connect(location)

    def list_stored_folder(folder: str) -> list[str]:
        with suppress(OSError):  # A user need not be allowed to list the folders above their own.
            return [info.base_name for info in store.get_file_info(fs.FileSelector(folder, allow_not_found=True))]
        return []

    return list_stored_folder, path


def _list_local_folder(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _path_in_store(folder: str) -> str:
    return folder.partition("://")[2] if stores.is_url(folder) else os.path.realpath(folder)


def _kind_of_table(folder: str, list_folder: ListFolder) -> str | None:
    """Name the kind of table that has a folder as its root, as a key of `_REMEDIES`."""
    if list_folder(f"{folder}/_delta_log"):
        return "a Delta"
    if list_folder(f"{folder}/.hoodie"):
        return "a Hudi"
    if any(name.endswith(_ICEBERG_FILE) for name in list_folder(f"{folder}/metadata")):
        return "an Iceberg"
    return None


def _scan_delta(address: str, label: str) -> _LakeScan:
    deltalake = from_extra("deltalake", "lakes", f"Reading {label}, a Delta table,")
    table = deltalake.DeltaTable(address)
    return _LakeScan("Delta", pl.scan_delta(table), table.metadata().partition_columns)


def _scan_iceberg(address: str, label: str) -> _LakeScan:
    iceberg = from_extra("pyiceberg.table", "lakes", f"Reading {label}, an Iceberg table,")
    table = iceberg.StaticTable.from_metadata(address)
    schema = to_polars(table.schema().as_arrow().empty_table()).schema

    def batches(
        columns: list[str] | None, _predicate: object, rows: int | None, _batch_size: object
    ) -> Iterator[pl.DataFrame]:
        scan = table.scan(selected_fields=tuple(columns or ["*"]), limit=rows)
        return (pick(to_polars(batch), columns or schema.names()) for batch in scan.to_arrow_batch_reader())

    partition_columns = [
        table.schema().find_column_name(field.source_id)
        for field in table.spec().fields
        if str(field.transform) == "identity"
    ]
    query = register_io_source(batches, schema=schema)  # Polars' own scan warns unless it has a plugin.
    return _LakeScan("Iceberg", query, partition_columns)
