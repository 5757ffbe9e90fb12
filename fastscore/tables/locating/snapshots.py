"""One version of a Delta or Iceberg table, as its library has resolved it. Reading, pruning and `batch` all use it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from fastscore.core import stores
from fastscore.kernels.jit import Ints
from fastscore.tables.deriving.selection import Bounds, Selection
from fastscore.tables.locating.files import File
from fastscore.tables.locating.folders import Folders
from fastscore.tables.source import find_column


class LakeColumn(NamedTuple):
    """A column of the table, and how to find it in a file that was written before it was renamed."""

    name: str
    type: pa.DataType
    field_id: int | None  # It decides, if the file has such ids.
    stored_names: tuple[str, ...]
    default: object = None  # Its value in a file that was written before it was added.


class DataFile(NamedTuple):
    """One Parquet file of the table, and what the log says of it."""

    file: File
    partition: Mapping[str, pa.Scalar]  # The values that all its lines share, by the names of their columns.
    bounds_of: Callable[[str], Bounds | None]  # Gives a column's statistics.
    deleted_rows: Callable[[], Ints] | None  # Gives their numbers in the file, in order.


class Snapshot(NamedTuple):
    """The columns and the files of one version. No later commit changes what it means."""

    format: str
    identity: object  # Plain data that differ between any two versions with other lines.
    columns: list[LakeColumn]
    partition_columns: frozenset[str]
    files: list[DataFile]

    def selected_columns(self, selections: Sequence[Selection]) -> dict[Selection, str]:
        """Return the column that each selection tests, if the table has it."""
        names = [column.name for column in self.columns]
        return {selection: name for selection in selections if (name := find_column(selection.column, names))}

    def files_for(self, selections: Sequence[Selection]) -> list[DataFile]:
        """Return the files that could hold a selected line."""
        files = self.files
        for selection, name in self.selected_columns(selections).items():
            may_keep_within = cache(selection.may_keep_within)  # Many files share a partition.
            files = [file for file in files if may_keep_within(_bounds_in(file, name))]
        return files


def _bounds_in(file: DataFile, name: str) -> Bounds | None:
    if name in file.partition:
        return bounds_between(file.partition[name], file.partition[name])
    return file.bounds_of(name)


def scalar_of(value: object, kind: pa.DataType) -> pa.Scalar:
    """Give a value of the log its column's type. A UUID is held as its bytes."""
    return pa.scalar(getattr(value, "bytes", value), getattr(kind, "storage_type", kind))


def bounds_between(lowest: pa.Scalar, highest: pa.Scalar) -> Bounds | None:
    """Return two values as bounds, if they are of a type that a selection can compare."""
    kind = lowest.type
    if not lowest.is_valid or not highest.is_valid:
        return None
    if pa.types.is_date32(kind):
        return Bounds(lowest.value, highest.value, are_days=True)
    if pa.types.is_timestamp(kind):
        return Bounds.of_times(lowest.value, highest.value, kind.unit)
    if pa.types.is_integer(kind):
        return Bounds(lowest.as_py(), highest.as_py())
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()):
        return Bounds(str(lowest.as_py()), str(highest.as_py()))
    return None


class Addresses:
    """A finder of the files that a log names in full. They may lie in other stores than the table's own."""

    def __init__(self, location: str) -> None:
        self._table = stores.StoreUrl.of(location) if stores.is_url(location) else None
        self._roots: dict[str, Folders] = {}

    def locate(self, address: str) -> tuple[Folders, str]:
        """Return the store and the path of an address, in which nothing is an escape."""
        if not stores.is_url(address):
            return Folders("/"), address.removeprefix("file://localhost").removeprefix("file://").removeprefix("file:")
        scheme, _, rest = address.partition("://")
        host, slash, path = rest.partition("/")
        root = f"{scheme}://{host}"
        if root not in self._roots:
            self._roots[root] = Folders(self._with_access(root))
        folders = self._roots[root]
        return folders, (folders.path + slash + path) if folders.path or scheme == "hdfs" else path

    def _with_access(self, root: str) -> str:
        """Give a store's URL the keys and the options that the user gave with the table."""
        url = stores.StoreUrl.of(root)
        if self._table is None or self._table.scheme != url.scheme:
            return root
        query = f"?{self._table.query}" if self._table.query else ""
        return f"{url.scheme}://{url.user or self._table.user}{url.host}/{query}"
