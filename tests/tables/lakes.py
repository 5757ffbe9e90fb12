"""Delta and Iceberg tables with features that their Python libraries read, and cannot write."""

import json
import struct
import uuid
import zlib
from urllib.parse import quote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.typedef import Record
from pyroaring import BitMap

from fastscore.core.settings import Reading, Resources
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.opening import open_source
from fastscore.tables.source import OpenOptions, PieceRequest
from tests.tables.support import save

VECTOR_MAGIC = 1681511377


def pieces_of(location, piece_bytes=10**6, selections=()):
    with Workspace(Resources()) as workspace:
        source = open_source(location, OpenOptions("truth", Reading(), selections=selections), workspace)
        return [piece.read() for piece in source.pieces(PieceRequest(source.sample.columns, piece_bytes))]


def lines_of(location, **options):
    lines = pl.concat(pieces_of(location, **options))
    return lines.sort(lines.columns, nulls_last=True).rows()


def framed_vector(rows):
    body = struct.pack("<IQI", VECTOR_MAGIC, 1, 0) + BitMap(rows).serialize()
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def delta_by_hand(root, files, types, *, features=(), mapping=None, stored=None, partition=None, deleted=(), **writing):
    """Write a table of one commit. `stored` has the physical names, and the first file loses the `deleted` rows."""
    stored = stored or {}
    fields = []
    for number, (name, kind) in enumerate(types.items(), 1):
        notes = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": stored.get(name, name)}
        fields.append({"name": name, "type": kind, "nullable": True, "metadata": notes if mapping else {}})
    features = [*features, *["deletionVectors"] * bool(deleted), *["columnMapping"] * bool(mapping)]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    settings = {"delta.columnMapping.mode": mapping, "delta.columnMapping.maxColumnId": "9"} if mapping else {}
    table = {
        "id": "t",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partition or {}),
        "configuration": settings,
    }
    added = []
    for name, lines in files.items():
        path = save(root / name, b"")
        with path.open("wb") as file:
            pq.write_table(pa.table(lines), file, **writing)
        values = {stored.get(column, column): value for column, value in (partition or {}).items()}
        facts = {"size": path.stat().st_size, "modificationTime": 1, "stats": json.dumps({"numRecords": len(lines)})}
        added.append({"path": quote(name), "partitionValues": values, "dataChange": True, **facts})
    if deleted:
        vector = framed_vector(deleted)
        save(root / f"deletion_vector_{uuid.UUID(int=0)}.bin", b"\1" + vector)
        place = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(vector) - 8}
        added[0]["deletionVector"] = place | {"cardinality": len(deleted)}
    actions = [{"protocol": protocol}, {"metaData": table}, *({"add": file} for file in added)]
    save(root / "_delta_log" / f"{0:020}.json", "\n".join(map(json.dumps, actions)))
    return root


class _DeletesWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES


def puffin(address, rows):
    vector = framed_vector(rows)
    blob = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    blob |= {"offset": 4, "length": len(vector), "properties": {"referenced-data-file": address}}
    footer = json.dumps({"blobs": [blob]}).encode()
    return b"PFA1" + vector + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"


def add_iceberg_deletes(table, content, kind=DataFileContent.POSITION_DELETES, file_format=FileFormat.PARQUET):
    """Add a file of deletes to the current snapshot of a table without partitions."""
    snapshot = table.current_snapshot()
    address = f"{table.location()}/data/{uuid.uuid4()}"
    with table.io.new_output(address).create() as file:
        file.write(content)
    described = DataFile.from_args(
        content=kind,
        file_path=address,
        file_format=file_format,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=len(content),
    )
    output = table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}.avro")
    with _DeletesWriter(table.spec(), table.schema(), output, snapshot.snapshot_id, "null") as writer:
        writer.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=described))
    manifests = [*snapshot.manifests(table.io), writer.to_manifest_file()]
    table.io.delete(snapshot.manifest_list)
    output = table.io.new_output(snapshot.manifest_list)
    with write_manifest_list(2, output, snapshot.snapshot_id, None, snapshot.sequence_number, "null") as listing:
        listing.add_manifests(manifests)
