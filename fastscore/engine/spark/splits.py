"""The user's tables as work for tasks: spans of files, which our readers read, or a Spark frame's partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import TaskContext

from fastscore.engine.spark.task import Batches, Task
from fastscore.tables.formats.arrow import in_portions
from fastscore.tables.formats.opening import open_files
from fastscore.tables.locating.files import File
from fastscore.tables.source import OpenOptions, Piece, Position, Request, Source, row_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

LEAST_PACKED = 16


@dataclass(frozen=True)
class Files:
    """A table in files."""

    opened: Source
    files: list[File]
    options: OpenOptions
    rows: list[int] | None  # Of each file, if they can be cut anywhere.

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(file.size for file in self.files)

    def cuts(self, parts: int) -> list[Position]:
        """Where each of so many even parts begins, and the last one ends."""
        starts = np.cumsum([0, *(self.rows or [file.size for file in self.files])])
        wanted = [int(starts[-1]) * part // parts for part in range(1, parts)]
        if self.rows:
            inner = [(at := int(starts.searchsorted(own, "right")) - 1, own - int(starts[at])) for own in wanted]
        else:
            inner = [(int(abs(starts - own).argmin()), 0) for own in wanted]
        return [(0, 0), *inner, (len(self.files), 0)]

    def cuts_like(self, other: Files, cuts: list[Position]) -> list[Position]:
        """Where the other table's keys are likely to be, if the two are in one order.

        Tables of one length are cut at the same rows. Those with as many files are taken to pair file by file.
        """
        if len(self.files) != len(other.files) or sum(self.rows or [-1]) == sum(other.rows or [-2]):
            return self.cuts(len(cuts) - 1)
        return [
            (at, row and row * self.rows[at] // other.rows[at] if self.rows and other.rows else 0) for at, row in cuts
        ]


def _read_span(
    files: list[File], label: str, options: OpenOptions, span: tuple[Position, Position], request: Request
) -> Iterator[Piece]:
    """The first file is opened too, for the others to be checked against."""
    (first, start), (last, stop) = span
    skipped = max(first - 1, 0)
    source = open_files([files[0], *files[1 + skipped : last + 1]], label, options, 0)
    return source.pieces(replace(request, span=((first - skipped, start), (last - skipped, stop))))


def split_files(sides: dict[int, Files], most: int) -> tuple[int, Callable[[Task], None]]:
    """How many tasks there are, and a function that gives each a span of each side."""
    first, *others = sides.values()
    cuts = first.cuts(most)
    every = zip(pairwise(cuts), *(pairwise(own.cuts_like(first, cuts)) for own in others), strict=True)
    spans = [own for own in every if any(start < stop for start, stop in own)]
    readers = {side: partial(_read_span, own.files, own.opened.label, own.options) for side, own in sides.items()}

    def setup(task: Task) -> None:
        for (side, read), span in zip(readers.items(), spans[task.number()], strict=True):
            if span[0] < span[1]:
                task.readers[side] = partial(read, span)

    return len(spans), setup


def as_polars(batch: pa.RecordBatch, names: list[str], zone: str, packed: int = 0) -> pl.DataFrame:
    """A timestamp's own zone is the session's. The last `packed` columns come as one list."""
    columns = [own.cast(pa.timestamp("us", zone)) if getattr(own.type, "tz", None) else own for own in batch.columns]
    if packed:
        by_column = columns.pop().flatten().take(np.arange(len(batch) * packed).reshape(-1, packed).T.ravel())
        columns += [by_column.slice(at * len(batch), len(batch)) for at in range(packed)]
    frame = pl.DataFrame(pa.table(columns, list(map(str, range(len(columns))))))
    frame.columns = names
    return frame


def _read_batches(
    unread: list[Batches], convert: Callable[[pa.RecordBatch], pl.DataFrame], label: str, request: Request
) -> Iterator[Piece]:
    """A partition can be read once."""
    start, place = 0, f"{label}, partition {TaskContext.get().partitionId()}"
    enough = min(request.piece_bytes // 2 // (8 * len(request.columns)), request.most_rows)
    for frame in in_portions(map(convert, filter(len, unread.pop())), lambda _: enough):
        yield Piece(frame.clone, partial(row_of, place, start), 0.0)
        start += frame.height


@dataclass(frozen=True)
class FrameParts:
    """A table that Spark reads."""

    opened: Source  # Its first lines.
    frame: DataFrame  # Its columns are c0, c1…, since Spark reads a dot as a path, and ignores case.
    zone: str

    def select(self, side: int, columns: list[str]) -> tuple[DataFrame, Callable[[Task], None]]:
        """Some columns, and a function that lets a task read them. Spark converts one list far faster than many."""
        dtypes, label = self.opened.sample.schema, self.opened.label
        places = {name: f"c{at}" for at, name in enumerate(dtypes)}
        alike = [name for name in columns if dtypes[name] == dtypes[columns[-1]] and dtypes[name].is_numeric()]
        packed = dict.fromkeys(alike if len(alike) >= LEAST_PACKED else ())
        apart = [name for name in columns if name not in packed]
        terms = [
            *map(places.get, apart),
            *[f"array({', '.join(map(places.__getitem__, packed))}) as packed"] * bool(packed),
        ]
        convert = partial(as_polars, names=[*apart, *packed], zone=self.zone, packed=len(packed))

        def setup(task: Task) -> None:
            task.readers[side] = partial(_read_batches, [task.batches], convert, label)

        return self.frame.selectExpr(*terms), setup
