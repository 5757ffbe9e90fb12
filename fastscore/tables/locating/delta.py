"""The latest version of a Delta table. The `deltalake` library replays its log, and decodes its deletion vectors."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few
from fastscore.kernels.jit import Ints
from fastscore.tables.deriving.selection import Bounds
from fastscore.tables.locating.files import file_at
from fastscore.tables.locating.folders import Folders
from fastscore.tables.locating.snapshots import Addresses, DataFile, LakeColumn, Snapshot, bounds_between
from fastscore.tables.source import sentence

# Any other feature may change what a file's lines mean.
_READ_FEATURES = frozenset(
    {"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}
    | {"typeWidening", "typeWidening-preview", "variantType", "variantType-preview"}
)
_FEATURE_IN_ERROR = re.compile(r"(?:Feature '|features required: \[)([\w-]+)")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_FULL_ADDRESS = re.compile(r"[a-zA-Z][\w+.-]*:/|/")
_CUT_TEXT_LENGTH = 32  # Statistics keep this many letters of a text.


def read_snapshot(folders: Folders, label: str) -> Snapshot:
    """Resolve the table whose root is the location of `folders`."""
    try:
        with _address_for_library(folders, label) as address:
            table = DeltaTable(address, storage_options=_storage_options(folders))
            if unread := _features_of(table) - _READ_FEATURES:
                raise _unread_features(label, sorted(unread))
            return _snapshot_of(table, folders, label)
    except DeltaError as error:
        if features := _FEATURE_IN_ERROR.findall(str(error)):
            raise _unread_features(label, [name[0].lower() + name[1:] for name in features]) from None
        raise


def _features_of(table: DeltaTable) -> set[str]:
    return set(table.protocol().reader_features or ())


def _unread_features(label: str, features: list[str]) -> InputError:
    return InputError(
        f"{sentence(label)} is a Delta table that cannot be read with its feature {first_few(features)}. "
        "Pass a Spark frame of it, or export it to Parquet."
    )


@contextmanager
def _address_for_library(folders: Folders, label: str) -> Iterator[str]:
    """Give the table's root as the library takes it. That decodes an escape such as %20 twice, so none may remain."""
    if folders.store is not None:
        url = stores.StoreUrl.of(folders.location)
        if _ESCAPE.search(url.path):
            raise InputError(
                f"{sentence(label)} is a Delta table with an escape such as %20 in its path, which its library "
                "misreads. Write the character itself, or copy the table to another path."
            )
        container = "" if url.scheme == "s3" else url.user
        yield f"{folders.location.partition('://')[0]}://{container}{url.host}{quote(url.path)}"
    elif not _ESCAPE.search(folders.path):
        yield folders.path
    else:
        with tempfile.TemporaryDirectory(prefix="fastscore-") as links:
            for name in os.listdir(folders.path):
                os.symlink(f"{folders.path}/{name}", f"{links}/{name}")
            yield links


def _storage_options(folders: Folders) -> dict[str, str] | None:
    """Send the library to the endpoint and the region that PyArrow uses."""
    url = stores.StoreUrl.of(folders.location)
    if url.scheme != "s3" or folders.store is None:
        return None
    access = stores.S3Access.of(url)
    options = {
        "AWS_REGION": folders.store.region,
        "AWS_ENDPOINT_URL": access.endpoint,
        "AWS_ALLOW_HTTP": "true" if access.endpoint and access.endpoint.startswith("http://") else None,
        "AWS_ACCESS_KEY_ID": access.access_key,
        "AWS_SECRET_ACCESS_KEY": access.secret_key,
    }
    return {name: value for name, value in options.items() if value}


def _snapshot_of(table: DeltaTable, folders: Folders, label: str) -> Snapshot:
    metadata = table.metadata()
    mapping = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
    log = pa.table(table.get_add_actions()).sort_by([("modification_time", "ascending"), ("path", "ascending")])
    paths = log["path"].to_pylist()
    sizes = log["size_bytes"].to_pylist()
    vectors = log["deletion_vector"].to_pylist() if "deletion_vector" in log.column_names else [None] * len(paths)
    # A library that does not list the vectors with the files has to be asked for them.
    may_hide_vectors = "deletion_vector" not in log.column_names and "deletionVectors" in _features_of(table)
    deletions = _deletions(table, paths, vectors, label) if any(vectors) or may_hide_vectors else {}
    addresses = Addresses(folders.location)
    has_statistics = mapping == "none" and {"min", "max"} <= set(log.column_names)  # Mapped ones have other names.

    files = []
    for position, (path, size) in enumerate(zip(map(unquote, paths), sizes, strict=True)):
        is_elsewhere = _FULL_ADDRESS.match(path)  # As in a shallow clone.
        store, full_path = addresses.locate(path) if is_elsewhere else (folders, f"{folders.path}/{path}")
        partition = {name: log["partition"][position][name] for name in metadata.partition_columns}
        bounds_of = partial(_bounds_of, log if has_statistics else None, position)
        files.append(DataFile(file_at(full_path, size, store), partition, bounds_of, deletions.get(position)))
    identity = [str(metadata.id), table.version(), table.schema().to_json(), paths, sizes, vectors]
    return Snapshot("Delta", identity, _columns_of(table, mapping), frozenset(metadata.partition_columns), files)


def _columns_of(table: DeltaTable, mapping: str) -> list[LakeColumn]:
    columns = []
    described = json.loads(table.schema().to_json())["fields"]
    for field, description in zip(pa.schema(table.schema().to_arrow()), described, strict=True):
        notes = description["metadata"]
        field_id = int(notes["delta.columnMapping.id"]) if mapping == "id" else None
        stored_name = field.name if mapping == "none" else notes["delta.columnMapping.physicalName"]
        columns.append(LakeColumn(field.name, field.type, field_id, (stored_name,)))
    return columns


def _bounds_of(log: pa.Table | None, position: int, name: str) -> Bounds | None:
    if log is None:
        return None
    lowest, highest = (log[end][position].get(name) for end in ("min", "max"))
    bounds = None if lowest is None or highest is None else bounds_between(lowest, highest)
    return None if bounds is None or len(str(bounds.highest)) >= _CUT_TEXT_LENGTH else bounds


def _deletions(table: DeltaTable, paths: list[str], vectors: list[Any], label: str) -> dict[int, Callable[[], Ints]]:
    """Return the `deleted_rows` of the files that have any, by their positions among the paths."""
    root = unquote(table.table_uri).rstrip("/")
    positions = {
        _plainly(path if _FULL_ADDRESS.match(path) else f"{root}/{path}"): position
        for position, path in enumerate(map(unquote, paths))
    }
    masks = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for address, mask in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            masks[positions[_plainly(unquote(address))]] = mask.values
    for position, vector in enumerate(vectors):
        deleted = masks[position].false_count if position in masks else 0
        if vector and deleted != vector["cardinality"]:
            raise InputError(f"{sentence(label)} has a deletion vector that does not fit its log. Copy it again.")
    return {position: partial(_rows_not_in, mask) for position, mask in masks.items()}


def _plainly(address: str) -> str:
    """Give one spelling to file:/a, file:///a and /a."""
    return address.removeprefix("file:").lstrip("/")


def _rows_not_in(mask: pa.BooleanArray) -> Ints:
    return np.flatnonzero(~mask.to_numpy(zero_copy_only=False))
