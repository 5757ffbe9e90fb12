"""Delta, Iceberg and Hudi tables. Their folders also hold removed files, so only their own libraries may read them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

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
_MARKERS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_REMEDIES = {
    "a Delta": "Give the table's own folder to the local engine, and choose lines with --where",
    "an Iceberg": f"Give the local engine the file metadata/*{_ICEBERG_FILE} that its catalog points to",
    "a Hudi": "fastscore cannot read Hudi: pass a Spark frame of it, or export it to Parquet",
}

Listing = Callable[[str], list[str]]  # The names in a folder; none if there is no such folder.


def _local_names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _listing(location: str) -> tuple[Listing, str]:
    """A way to look into the folders of a location's store, and its path there."""
    if not stores.is_url(location):
        return _local_names, os.path.realpath(stores.local_path(location))
    from pyarrow import fs

    store, path = stores.connect(location)

    def names(folder: str) -> list[str]:
        with suppress(OSError):  # A user need not be allowed to list the folders above their own.
            return [info.base_name for info in store.get_file_info(fs.FileSelector(folder, allow_not_found=True))]
        return []

    return names, path


def _kind_of(folder: str, names: Listing) -> str | None:
    for marker, kind in _MARKERS.items():
        inside = names(f"{folder}/{marker}")
        if any(name.endswith(_ICEBERG_FILE) for name in inside) if marker == "metadata" else inside:
            return kind
    return None


def refuse_lake_files(location: str, files: Iterable[str], label: str) -> None:
    """Raise if any of the files that were found at a location lies inside such a table."""
    names, _ = _listing(location)
    folders = {os.path.dirname(name) for name in files}
    folders = {own.partition("://")[2] if stores.is_url(own) else os.path.realpath(own) for own in folders}
    seen = {"", "/"}
    while folders := folders - seen:
        seen |= folders
        for folder in folders:
            if "=" not in os.path.basename(folder) and (kind := _kind_of(folder, names)):
                raise InputError(
                    f"{sentence(label)} is {kind} table, or lies in or around one ({folder}), so its files may hold "
                    f"removed lines. {_REMEDIES[kind]}."
                )
        folders = set(map(os.path.dirname, folders))


def open_lake(location: str, label: str) -> LazySource | None:
    """The latest version of the Delta table, or the named one of the Iceberg table, that a location is."""
    if location.startswith(("http://", "https://")):
        return None
    names, path = _listing(location)
    address = location if stores.is_url(location) else path
    if names(f"{path}/_delta_log"):
        scan = partial(_scan_delta, address, label)
    elif path.endswith(_ICEBERG_FILE) or "version-hint.text" in names(f"{path}/metadata"):
        scan = partial(_scan_iceberg, address, label)
    else:
        return None
    try:
        query, partitions = scan()
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own, whose text can quote statistics of the counts.
        raise InputError(f"{sentence(label)} cannot be opened: its library gave {type(error).__name__}.") from None
    source = LazySource(query, label)
    source.format, source.descriptive = "Delta" if scan.func is _scan_delta else "Iceberg", frozenset(partitions)
    return source


def _scan_delta(address: str, label: str) -> tuple[pl.LazyFrame, list[str]]:
    table = from_extra("deltalake", "lakes", f"Reading {label}, a Delta table,").DeltaTable(address)
    return pl.scan_delta(table), table.metadata().partition_columns


def _scan_iceberg(address: str, label: str) -> tuple[pl.LazyFrame, list[str]]:
    tables = from_extra("pyiceberg.table", "lakes", f"Reading {label}, an Iceberg table,")
    table = tables.StaticTable.from_metadata(address)
    schema = to_polars(table.schema().as_arrow().empty_table()).schema

    def batches(columns: list[str] | None, _: object, rows: int | None, __: object) -> Iterator[pl.DataFrame]:
        scan = table.scan(selected_fields=tuple(columns or "*"), limit=rows)
        return (pick(to_polars(batch), columns or schema.names()) for batch in scan.to_arrow_batch_reader())

    partitions = [
        table.schema().find_column_name(own.source_id)
        for own in table.spec().fields
        if str(own.transform) == "identity"
    ]
    return register_io_source(batches, schema=schema), partitions  # Polars' own scan warns unless it has a plugin.
