"""One row's counts, picked out of a stream of pieces."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.diagnostics.explain.choice import has_key
from fastscore.engine.sink import Sink
from fastscore.kernels.jit import Floats
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.arranging.table import COUNT, Table
from fastscore.tables.source import Piece


class RowCounts(NamedTuple):
    """The categories that either side lists in one row."""

    labels: list[object]  # Each one's text, or a list of its parts.
    counts: list[Floats]  # For each side, with negatives as published.
    is_listed: list[bool]  # Whether each side has the row at all.


def gather_row(tables: Tables, where: Mapping[str, str | None], sink: Sink, pool: Pool) -> RowCounts:
    """Read both tables again. `sink` is that of their scoring, which has settled what wide headers mean."""
    book, sides = Codebook(), []
    for table in tables.sides:
        counts, is_listed = np.zeros(0), False
        for labels, amounts in _cells(table, where, sink, pool):
            more = np.bincount(book.encode(labels, table.side), amounts, book.labels.height)
            counts, is_listed = np.pad(counts, (0, len(more) - len(counts))) + more, True
        sides.append((counts, is_listed))
    return RowCounts(
        [parts[0] if len(parts) == 1 else list(parts) for parts in book.labels.rows()],
        [np.pad(counts, (0, book.labels.height - len(counts))) for counts, _ in sides],
        [is_listed for _, is_listed in sides],
    )


def _cells(
    table: Table, where: Mapping[str, str | None], sink: Sink, pool: Pool
) -> Iterator[tuple[pl.DataFrame, Floats]]:
    own = table.columns("by", "map", "time")  # A truth without the `by` columns serves every group.

    def matching_lines(piece: Piece) -> pl.DataFrame:
        frame = table.read(piece)
        return frame.filter(has_key(column, frame.schema[column], where[column]) for column in own).drop(own)

    for lines in pool.stream(partial(matching_lines, piece) for piece in table.raw_pieces(sink.plan.batch_bytes)):
        if lines.is_empty():
            continue
        if table.is_wide:
            labels = take(sink.categories, sink.plan.headers[table.side])
            yield labels, np.nansum(lines.cast(pl.Float64).to_numpy(), axis=0)
        else:
            counts = lines[COUNT].cast(pl.Float64).to_numpy() if COUNT in lines.columns else np.ones(lines.height)
            yield pick(lines, table.columns("category")), np.nan_to_num(counts)
