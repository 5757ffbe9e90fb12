"""Delta, Iceberg and Hudi tables. Their folders also hold removed files, so only their own libraries may list them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.extras import from_extra
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.locating.folders import Folders, upward_from
from fastscore.tables.locating.pipes import is_read_once
from fastscore.tables.locating.snapshots import Snapshot
from fastscore.tables.source import Source, sentence

_ICEBERG_FILE = ".metadata.json"
_REMEDIES = {
    "a Delta": "Give the table's own folder to the local engine, and choose lines with --where",
    "an Iceberg": f"Give the local engine the file metadata/*{_ICEBERG_FILE} that its catalog points to",
    "a Hudi": "fastscore cannot read Hudi: pass a Spark frame of it, or export it to Parquet",
}


def open_lake(location: str, label: str, selections: Sequence[Selection] = ()) -> Source | None:
    """Open the Delta or Iceberg table at a location. Return None for anything else."""
    snapshot = snapshot_at(location, label)
    if snapshot is None:
        return None
    from fastscore.tables.formats.lake import LakeSource

    return LakeSource(snapshot, label, selections)


def snapshot_at(location: str, label: str) -> Snapshot | None:
    """Resolve the latest version of a Delta table, or the named one of an Iceberg table. Return None for all else."""
    if is_read_once(location):
        return None
    folders = Folders(_as_iceberg_means(location))
    if folders.holds(folders.path, "_delta_log"):
        from_extra("deltalake", "lakes", f"Reading {label}, a Delta table,")
        from fastscore.tables.locating.delta import read_snapshot
    elif folders.path.endswith(_ICEBERG_FILE) or folders.holds(f"{folders.path}/metadata", "version-hint.text"):
        from_extra("pyiceberg", "lakes", f"Reading {label}, an Iceberg table,")
        from fastscore.tables.locating.iceberg import read_snapshot
    else:
        return None
    with asking_library(label):
        return read_snapshot(folders, label)


def _as_iceberg_means(location: str) -> str:
    """Return the path of a catalog's address for a metadata file, in which %20 is no escape. Leave all else alone."""
    path = location.removeprefix("file://").removeprefix("file:")
    is_address = location.startswith("file:/") and location.endswith(_ICEBERG_FILE)
    return path if is_address and not os.path.exists(stores.local_path(location)) else location


@contextmanager
def asking_library(label: str) -> Iterator[None]:
    """Report a failure of a lake's library as bad input. Its own text can quote statistics of the counts."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{sentence(label)} was not found, or lacks a file that its log names.") from None
    except Exception as error:
        raise InputError(
            f"{sentence(label)} cannot be opened: its library gave {type(error).__name__}. "
            "Check that all of it can be read, or export it to Parquet."
        ) from None


def refuse_lake_files(files: Iterable[str], folders: Folders, label: str) -> None:
    """Raise if any of the files that were found at a location lies inside such a table, however deep."""
    parents = map(folders.path_of_name, {os.path.dirname(name) for name in files})
    for folder in sorted({above for parent in parents for above in upward_from(parent)}):
        if kind := _kind_of_table(folder, folders):
            raise InputError(
                f"{sentence(label)} is {kind} table, or lies in or around one ({folder}), so its files may hold "
                f"removed lines. {_REMEDIES[kind]}."
            )


def _kind_of_table(folder: str, folders: Folders) -> str | None:
    """Name the kind of table that has a folder as its root, as a key of `_REMEDIES`."""
    if folders.holds(folder, "_delta_log"):
        return "a Delta"
    if folders.holds(folder, ".hoodie"):
        return "a Hudi"
    metadata = folders.names_in(f"{folder}/metadata") if folders.holds(folder, "metadata") else ()
    return "an Iceberg" if any(name.endswith(_ICEBERG_FILE) for name in metadata) else None
