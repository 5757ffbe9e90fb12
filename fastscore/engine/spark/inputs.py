"""The user's tables, as work for tasks: a Spark frame's partitions, or files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
import pyarrow as pa

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.engine.spark.jobs import Cluster, is_from_spark
from fastscore.engine.spark.messages import ANSWER, Message, to_driver
from fastscore.engine.spark.session import is_spark_frame, time_zone_of
from fastscore.engine.spark.sources import Reader, TaskSource
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arrow import in_portions
from fastscore.tables.files import File
from fastscore.tables.formats import list_files, open_files, refusing_given_names
from fastscore.tables.source import MAX_PIECE_ROWS, SAMPLE_ROWS, OpenOptions, Piece, Request, check_header, sentence
from fastscore.tables.table import SIDES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ReadingTask = Callable[[Reader], Iterator[Message]]

PACKED = "\x1fcounts"  # A wide row's counts as one list. No name of the user's can clash with it.
FILE_BYTES_PER_TASK = 128_000_000
# Spark reads these from Parquet as Polars does. It has no nanoseconds, and forgets a timestamp's zone.
_READ_ALIKE = (
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.Float32, pl.Float64, pl.Decimal),
    *(pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date),
)
_HADOOP_PATTERN = re.compile(r"[][{}*?\\:]")
_NOT_ASCII_ESCAPE = re.compile("%[89a-f]", re.IGNORECASE)
_SKIP_NOTHING = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}  # Whatever the session says.


def _as_polars(batch: pa.RecordBatch, names: list[str], zone: str) -> pl.DataFrame:
    """A timestamp's own zone is the session's."""
    fields = [own.with_type(pa.timestamp("us", zone)) if getattr(own.type, "tz", None) else own for own in batch.schema]
    frame = pl.DataFrame(batch if fields == list(batch.schema) else batch.cast(pa.schema(fields)))
    frame.columns = names
    return frame


def _batch_pieces(
    batches: Iterator[pa.RecordBatch], names: list[str], zone: str, label: str, request: Request
) -> Iterator[Piece]:
    from pyspark import TaskContext

    start, partition = 0, context.partitionId() if (context := TaskContext.get()) else 0

    def locate(first: int, row: int) -> str:
        return f"{label}, partition {partition}, row {first + row + 1}"

    frames = (_as_polars(batch, names, zone) for batch in batches if len(batch))
    enough = min(request.piece_bytes // 2 // (8 * len(request.columns)), MAX_PIECE_ROWS)
    for frame in in_portions(frames, lambda _: enough):
        yield Piece(frame.clone, partial(locate, start), 0.0)
        start += frame.height


@dataclass(frozen=True)
class FramePartitions:
    """What Spark reads."""

    frame: DataFrame
    names: list[str]  # Of its columns, which Spark knows by position: it reads a dot as a path, and ignores case.
    label: str
    zone: str = "UTC"

    def map(
        self, cluster: Cluster, columns: list[str], task: ReadingTask, rank: int, packed: Sequence[str] = ()
    ) -> DataFrame:
        """The messages of a task on each partition. `packed` columns come as one, which Spark converts far faster."""
        places, apart = {name: f"c{position}" for position, name in enumerate(self.names)}, set(columns) - set(packed)
        names = [name for name in columns if name in apart]
        terms = [places[name] for name in names]
        if packed:
            names, terms = [*names, PACKED], [*terms, f"array({', '.join(places[name] for name in packed)}) as counts"]
        wanted = self.frame.toDF(*places.values()).selectExpr(*terms)
        zone, label = self.zone, self.label
        return cluster.map(wanted, lambda batches: task(partial(_batch_pieces, batches, names, zone, label)), rank)


@dataclass(frozen=True)
class Files:
    """What tasks read as the local engine does. Spark's readers of text would take the same file differently."""

    files: list[File]
    label: str
    open_options: OpenOptions

    def _pieces(self, numbers: list[int], request: Request) -> Iterator[Piece]:
        first = [0] * (numbers[0] > 0)
        source = open_files([self.files[number] for number in first + numbers], self.label, self.open_options, 0)
        return source.pieces(replace(request, skip_files=len(first)))

    def spread(self, cluster: Cluster, task: Callable[[list[int]], Iterator[Message]], rank: int = 0) -> DataFrame:
        """The messages of tasks that share out the files' numbers."""
        most = max(2 * cluster.slots, sum(file.size for file in self.files) // FILE_BYTES_PER_TASK)
        return cluster.spread(len(self.files), task, most, rank)

    def map(
        self, cluster: Cluster, columns: list[str], task: ReadingTask, rank: int, packed: Sequence[str] = ()
    ) -> DataFrame:
        """The messages of a task on each few files. Its reader picks the columns, and packs none."""
        return self.spread(cluster, lambda numbers: task(partial(self._pieces, numbers)), rank)


class Input(NamedTuple):
    """One side."""

    source: TaskSource
    fast: FramePartitions | Files
    placed: FramePartitions | Files  # The same rows, read so that a fault has a file and a line.
    size: int  # In bytes as stored, or Spark's guess, which may be far too large.


def _schemas(files: list[File], numbers: list[int]) -> Iterator[Message]:
    import pyarrow.parquet as pq

    def schema_of(file: File) -> str | None:
        try:
            with file.open() as raw:
                return str(pq.read_schema(raw).to_string(show_schema_metadata=False, show_field_metadata=False))
        except (pa.ArrowException, OSError):
            return None

    yield to_driver(ANSWER, {schema_of(files[number]) for number in numbers})


def _has_plain_folders(file: File) -> bool:
    """Spark finds hive keys only in the innermost folders, and reads %C3%A9 as two letters."""
    folders = file.name.split("/")[-1 - len(file.partition) : -1]
    return all("=" in folder and not _NOT_ASCII_ESCAPE.search(folder) for folder in folders)


def _read_by_spark(files: Files, source: TaskSource, cluster: Cluster) -> FramePartitions | None:
    """Parquet, unless Spark would read it differently: it takes a column that one file lacks for blanks."""
    if source.format != "Parquet" or not all(isinstance(dtype, _READ_ALIKE) for dtype in source.sample.dtypes):
        return None
    urls = [
        f"file://{file.local_path}" if file.local_path else re.sub("^s3:", "s3a:", file.name) for file in files.files
    ]
    roots = {url.rsplit("/", 1 + len(files.files[0].partition))[0] for url in urls}
    if any("://" not in url or _HADOOP_PATTERN.search(url.partition("://")[2]) for url in urls):
        return None
    if not all(map(_has_plain_folders, files.files)):
        return None
    if len(urls) > 1:
        found = cluster.answers(files.spread(cluster, partial(_schemas, files.files)))
        if len(set().union(*found)) > 1:
            return None
    try:
        schema = cluster.spark.read.option("recursiveFileLookup", "true").parquet(urls[0]).schema
        folders = source.sample.columns[len(schema) :]  # The keys that are only in the folders' names.
        if folders and (len(roots) > 1 or len(folders) < len(files.files[0].partition)):
            return None
        for name in folders:
            schema = schema.add(name, "string")  # So that 01 keeps its zero.
        where = {"basePath": roots.pop()} if folders else {"recursiveFileLookup": "true"}
        frame = cluster.spark.read.schema(schema).options(**where, **_SKIP_NOTHING).parquet(*urls)
        if len(frame.inputFiles()) != len(urls):  # It passes over some names, such as _a.parquet.
            return None
    except Exception as error:  # Such as a store for which Spark has no connector.
        cluster.raise_interruption(error)
        if is_from_spark(error):
            return None
        raise
    return FramePartitions(frame, frame.columns, source.label) if frame.columns == source.sample.columns else None


def _open_frame(frame: DataFrame, side: int, open_options: OpenOptions, cluster: Cluster) -> Input:
    label, names = f"the {open_options.side}", frame.columns
    check_header(names, label)
    head = frame.toDF(*(f"c{position}" for position in range(len(names)))).limit(SAMPLE_ROWS).toArrow()
    zone = time_zone_of(frame, label)
    source = TaskSource(side, label, "Spark frame", None, _as_polars(head, names, zone))
    partitions = FramePartitions(frame, names, label, zone)
    refusing_given_names(source, open_options)
    size = int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))
    return Input(source, partitions, partitions, size)


def open_input(table: TableLike, side: int, open_options: OpenOptions, cluster: Cluster, workspace: Workspace) -> Input:
    """Look at a table's start. Only that reaches the driver."""
    if is_spark_frame(table):
        return _open_frame(table, side, open_options, cluster)
    if not isinstance(table, str | os.PathLike):
        raise InputError(
            f"On Spark, the {SIDES[side]} must be a Spark DataFrame or a path, not {type(table).__name__}."
        )
    files = Files(*list_files(table, open_options, workspace), open_options)
    if any(file.is_copy for file in files.files):
        raise InputError(
            f"{sentence(files.label)} is a pipe or a download, which executors cannot share. Save it first."
        )
    found = open_files(files.files, files.label, open_options, 0)
    source = TaskSource(
        side, found.label, found.format, found.separator, found.sample, found.descriptive, open_options.warnings
    )
    return Input(source, _read_by_spark(files, source, cluster) or files, files, sum(file.size for file in files.files))
