"""Reading the footers of a table's Parquet files, and holding each file to the first."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.core.errors import InputError
from fastscore.tables.deriving.selection import Bounds, Selection
from fastscore.tables.formats.arrow_types import has_foreign_types, index_columns, range_indexes
from fastscore.tables.formats.file_set import match_columns
from fastscore.tables.formats.parquet_reading import Footer, RowGroup, decoding
from fastscore.tables.locating.files import File
from fastscore.tables.source import check_header, find_column, sentence

_TIME_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class _StoredSelection(NamedTuple):
    """A selection on a column that a file stores."""

    position: int  # The column's place among the statistics of a row group.
    selection: Selection


class FooterReader:
    """The reader of one table's footers. It keeps only that of the first file."""

    def __init__(self, files: Sequence[File], label_of: Callable[[File], str], selections: Sequence[Selection]) -> None:
        self._label_of = label_of
        self._selections = selections
        self._has_several_files = len(files) > 1
        self._first_schema: pq.ParquetSchema | None = None  # It is kept only if there are others to compare with it.
        self._first_zones: list[str] = []  # The time zones of the first file's timestamps.
        self._are_all_plain = True  # Whether Polars has the types of every file so far.
        self.descriptive: frozenset[str] = frozenset()  # The indexes and partition columns of the files so far.
        self.first = self._read(files[0], first=None)

    def footer_of(self, file: File) -> Footer:
        """Return a file's footer. If its schema is that of the first file, the two share one list of `names`."""
        return self.first if file is self.first.file else self._read(file, self.first)

    def _read(self, file: File, first: Footer | None) -> Footer:
        """Read a file's footer, and check it against the `first` one, unless it is the first itself."""
        label = self._label_of(file)
        with decoding(label, file), file.open() as raw:
            metadata = pq.read_metadata(file.local_path or raw)
            schema = pq.ParquetSchema(metadata)  # `metadata.schema` makes a cycle, which would outlive this call.
            if first is not None and self._is_like_the_first(schema):
                names = first.names
                is_plain = self._are_all_plain
            else:
                fields = schema.to_arrow_schema()
                names = fields.names
                is_plain = is_fit_for_polars(schema)
                self._are_all_plain &= is_plain
                self.descriptive |= index_columns(fields) | frozenset(file.partition)
                if first is None and self._has_several_files:
                    self._first_schema = schema
                    self._first_zones = _zones_of(fields)
            groups = row_groups(metadata, self._selected_columns(names) if is_plain else {})

        if first is None:
            check_header(names, label)
        elif names is not first.names:
            check_header(names, label)
            names = match_columns(names, first.names, label)

        ranges = range_indexes(metadata.metadata, metadata.num_rows)
        if first is not None and ranges.keys() != first.ranges.keys() and metadata.num_rows and first.rows:
            raise InputError(f"{sentence(label)} has another pandas index than the first file. Write all with one.")
        self.descriptive |= frozenset(ranges)
        return Footer(
            file=file,
            label=label,
            groups=groups,
            names=names,
            remote_metadata=None if file.local_path else metadata,
            is_for_polars=is_plain and bool(file.local_path),
            ranges=ranges,
        )

    def _is_like_the_first(self, schema: pq.ParquetSchema) -> bool:
        """Tell whether one query can read a file with this schema together with the first file."""
        if not schema.equals(self._first_schema):
            return False
        # Parquet's own schema does not name time zones, and one query cannot read files that differ in them.
        return not self._first_zones or _zones_of(schema.to_arrow_schema()) == self._first_zones

    def _selected_columns(self, names: list[str]) -> dict[Selection, str]:
        """Find the column of each selection among those of a file."""
        columns = {selection: find_column(selection.column, names) for selection in self._selections}
        return {selection: column for selection, column in columns.items() if column}


def _zones_of(fields: pa.Schema) -> list[str]:
    return [field.type.tz for field in fields if pa.types.is_timestamp(field.type) and field.type.tz]


def row_groups(metadata: pq.FileMetaData, selected_columns: Mapping[Selection, str]) -> list[RowGroup]:
    """Describe the row groups of a file. Each selection comes with the file's name for the column that it tests."""
    selections = _stored_selections(pq.ParquetSchema(metadata), selected_columns) if selected_columns else []
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [RowGroup(group.num_rows, group.total_byte_size, _may_count(group, selections)) for group in groups]


def is_fit_for_polars(schema: pq.ParquetSchema) -> bool:
    """Tell whether Polars reads all of a file's types. It reads Spark's INT96 as nanoseconds, which end in 2262."""
    has_int96 = any(schema.column(position).physical_type == "INT96" for position in range(len(schema)))
    return not has_int96 and not has_foreign_types(schema.to_arrow_schema())


def _stored_selections(schema: pq.ParquetSchema, selected_columns: Mapping[Selection, str]) -> list[_StoredSelection]:
    """Find the selections whose column has statistics that mean what its values do."""
    paths = [schema.column(position).path for position in range(len(schema))]
    fields = schema.to_arrow_schema()
    stored = []
    for selection, name in selected_columns.items():
        if paths.count(name) == fields.names.count(name) == 1:
            field = fields.field(name)
            if not pa.types.is_duration(field.type) and not has_foreign_types(pa.schema([field])):
                stored.append(_StoredSelection(paths.index(name), selection))
    return stored


def _may_count(group: pq.RowGroupMetaData, selections: list[_StoredSelection]) -> bool:
    """Tell whether the statistics of a row group allow that one of its lines is selected."""
    return all(
        selection.may_keep_within(_bounds_of(group.column(position).statistics)) for position, selection in selections
    )


def _bounds_of(statistics: pq.Statistics | None) -> Bounds | None:
    """Read a column's statistics. Dates and times stay numbers, since Python cannot hold every one of them."""
    if not statistics or not statistics.has_min_max:
        return None
    lowest, highest = statistics.min_raw, statistics.max_raw
    match statistics.logical_type.type, statistics.physical_type:
        case "DATE", _:
            return Bounds(lowest, highest, are_days=True)
        case "TIMESTAMP", _:
            unit = json.loads(statistics.logical_type.to_json())["timeUnit"]
            return Bounds.of_times(lowest, highest, _TIME_UNITS[unit])
        case "STRING", _ if lowest == highest:  # Bounds that differ may have been cut inside a letter.
            return Bounds(lowest.decode(), highest.decode())
        case "INT" | "NONE", "INT32" | "INT64":
            return Bounds(statistics.min, statistics.max)  # The raw ones are signed, even if the column is not.
        case _, "BOOLEAN":
            return Bounds(str(lowest), str(highest))
    return None
