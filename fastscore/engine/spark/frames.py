"""A Spark DataFrame as a table. Only its start reaches the driver, and each task reads one of its partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.engine.cluster.pool import Cluster
from fastscore.engine.cluster.splits import Feed
from fastscore.engine.cluster.task import Batches, Task
from fastscore.engine.spark.session import time_zone_of
from fastscore.tables.formats.arrow import BufferedSource, in_portions
from fastscore.tables.formats.opening import refusing_given_names
from fastscore.tables.source import SAMPLE_ROWS, OpenOptions, Piece, PieceRequest, Source, check_header, row_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

HEAD_CELLS = 500_000  # So many of a frame's first cells are enough to choose its encoding by.
LEAST_PACKED = 16  # From so many columns of one type, Spark converts one list far faster than it does the columns.


def as_polars(batch: pa.RecordBatch, names: list[str], zone: str, packed: int = 0) -> pl.DataFrame:
    """Convert a batch from Spark, with its timestamps in a zone. The last `packed` columns come in it as one list."""
    columns = []
    for column in batch.columns:
        has_zone = getattr(column.type, "tz", None)
        columns.append(column.cast(pa.timestamp("us", zone)) if has_zone else column)
    if packed:
        rows = len(batch)
        order = np.arange(rows * packed).reshape(-1, packed).T.ravel()
        by_column = columns.pop().flatten().take(order)
        columns += [by_column.slice(position * rows, rows) for position in range(packed)]
    frame = pl.DataFrame(pa.table(columns, [str(position) for position in range(len(columns))]))
    frame.columns = names
    return frame


def _read_batches(
    unread: list[Batches], convert: Callable[[pa.RecordBatch], pl.DataFrame], place: str, request: PieceRequest
) -> Iterator[Piece]:
    """Read a partition. It can be read only once, so it is taken out of `unread`, and a second reading fails."""
    frames = (convert(batch) for batch in unread.pop() if len(batch))
    rows_per_piece = min(request.piece_bytes // 2 // (8 * len(request.columns)), request.most_rows)
    start = 0
    for frame in in_portions(frames, lambda _: rows_per_piece):
        yield Piece(frame.clone, partial(row_of, place, start), 0.0)
        start += frame.height


@dataclass(frozen=True)
class SparkFrame:
    """A table that Spark reads."""

    opened: Source  # Its first lines.
    frame: DataFrame  # Its columns are c0, c1…, since Spark reads a dot as a path, and ignores case.
    zone: str

    def feed(self, side: int, columns: list[str]) -> Feed:
        """Return the feed by which tasks read some of its columns."""
        dtypes = self.opened.sample.schema
        spark_names = {name: f"c{position}" for position, name in enumerate(dtypes)}
        alike = [name for name in columns if dtypes[name] == dtypes[columns[-1]] and dtypes[name].is_numeric()]
        packed = dict.fromkeys(alike) if len(alike) >= LEAST_PACKED else {}
        apart = [name for name in columns if name not in packed]
        terms = [spark_names[name] for name in apart]
        if packed:
            terms.append(f"array({', '.join(spark_names[name] for name in packed)}) as packed")
        convert = partial(as_polars, names=[*apart, *packed], zone=self.zone, packed=len(packed))
        label = self.opened.label  # `set_up` is pickled, so it must not refer to the frame.

        def set_up(task: Task) -> None:
            place = f"{label}, partition {task.partition}"
            task.readers[side] = partial(_read_batches, [task.batches], convert, place)

        return Feed(self.frame.selectExpr(*terms), set_up)


def open_spark_frame(table: DataFrame, options: OpenOptions, cluster: Cluster) -> SparkFrame:
    """Fetch a frame's first lines, and keep the rest for tasks to read."""
    label = f"the {options.side}"
    names = table.columns
    check_header(names, label)
    frame = table.toDF(*(f"c{position}" for position in range(len(names))))
    zone = time_zone_of(table, label)
    most_rows = max(HEAD_CELLS // len(names), SAMPLE_ROWS)
    no_lines = pl.DataFrame(schema=names)

    def first_lines(task: Task) -> pl.DataFrame:
        portions = [as_polars(batch, names, zone) for batch in task.batches]
        return pl.concat(portions) if portions else no_lines

    heads = cluster.on_each(frame.coalesce(1).limit(most_rows), first_lines)
    head = heads[0] if heads else no_lines  # Spark runs no task for a frame that it knows to be empty.
    opened = BufferedSource([(head.slice, head.height)], label)
    opened.format = "Spark frame"
    opened.is_partial = head.height == most_rows
    return SparkFrame(refusing_given_names(opened, options), frame, zone)
