"""Reading the footers of a table's Parquet files, and holding each file to the first."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.core.errors import InputError
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.formats.arrow_types import has_foreign_types, index_columns, range_indexes
from fastscore.tables.formats.file_set import match_columns
from fastscore.tables.formats.parquet_reading import Footer, RowGroup, decoding
from fastscore.tables.locating.files import File
from fastscore.tables.source import check_header, find_column, sentence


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
                is_plain = not has_foreign_types(fields)
                self._are_all_plain &= is_plain
                self.descriptive |= index_columns(fields) | frozenset(file.partition)
                if first is None and self._has_several_files:
                    self._first_schema = schema
                    self._first_zones = _zones_of(fields)
            selections = self._stored_selections(schema) if is_plain else []
            groups = _row_groups(metadata, selections)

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

    def _stored_selections(self, schema: pq.ParquetSchema) -> list[_StoredSelection]:
        """Find the selections whose column is in a file, so that its statistics can rule out row groups."""
        if not self._selections:
            return []
        columns = [schema.column(position).path for position in range(len(schema))]
        stored = []
        for selection in self._selections:
            column = find_column(selection.column, columns)
            if column:
                stored.append(_StoredSelection(columns.index(column), selection))
        return stored


def _zones_of(fields: pa.Schema) -> list[str]:
    return [field.type.tz for field in fields if pa.types.is_timestamp(field.type) and field.type.tz]


def _row_groups(metadata: pq.FileMetaData, selections: list[_StoredSelection]) -> list[RowGroup]:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [RowGroup(group.num_rows, group.total_byte_size, _may_count(group, selections)) for group in groups]


def _may_count(group: pq.RowGroupMetaData, selections: list[_StoredSelection]) -> bool:
    """Tell whether the statistics of a row group allow that one of its lines is selected."""
    for position, selection in selections:
        statistics = group.column(position).statistics
        if statistics and statistics.has_min_max and not selection.may_keep_between(statistics.min, statistics.max):
            return False
    return True
