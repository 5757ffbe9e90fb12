"""A wide table, with a column for each value of one variable, as a long one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.layout import numeric_columns
from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.source import SAMPLE_ROWS, Finding, Piece, Request, Source, find_column, fold, values_of


class Unpivoted(Source):
    """Each of a source's rows becomes a line for each of some columns."""

    def __init__(self, source: Source, variable: str, count: str, counts: Sequence[str]) -> None:
        self._source, self._variable, self._count, self._counts = source, variable, count, list(counts)
        self.label, self.format, self.separator = source.label, source.format, source.separator
        self.descriptive, self.warnings, self.is_partial = source.descriptive, source.warnings, source.is_partial
        self.sample = self._long(source.sample.head(SAMPLE_ROWS // len(counts) + 1))

    def _long(self, wide: pl.DataFrame) -> pl.DataFrame:
        row, column = np.divmod(np.arange(wide.height * len(self._counts)), len(self._counts))
        cells = pl.concat(
            [values_of(wide, name).to_frame() for name in self._counts], how="vertical_relaxed"
        ).to_series()
        keys = take(pick(wide, [name for name in wide.columns if name not in self._counts]), row)
        added = {
            self._variable: pl.Series(self._counts).gather(column),
            self._count: cells.gather(column * wide.height + row),
        }
        return pl.DataFrame(keys.to_dict() | added)

    def _read(self, piece: Piece) -> pl.DataFrame:
        return self._long(piece.read())

    def _locate(self, piece: Piece, line: int) -> str:
        return piece.locate(line // len(self._counts))

    def _wide_columns(self, columns: Sequence[str]) -> list[str]:
        return [name for name in self._source.sample.columns if name in {*columns, *self._counts}]

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        return self._source.stored_columns(self._wide_columns(columns))

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        if columns == [self._variable]:
            return [examine(pl.Series(self._counts))]
        return self._source.survey(examine, self._counts if columns == [self._count] else columns)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._source.in_parts(stage, self._wide_columns(columns))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Its source's, made smaller, since they grow."""
        wanted = replace(
            request,
            columns=self._wide_columns(request.columns),
            numbers=frozenset(self._counts),
            most_rows=request.most_rows // len(self._counts) + 1,
        )
        for piece in self._source.pieces(wanted):
            yield Piece(partial(self._read, piece), partial(self._locate, piece), piece.share)


def unpivoted(source: Source, other: Source, variable: str, count: str, taken: set[str]) -> Source | None:
    """A source that lacks a variable, if it has numeric columns named after the other side's values of it."""
    if (own := find_column(variable, other.sample.columns)) is None or count in source.sample.columns:
        return None
    free = [name for name in source.sample.columns if name not in taken | source.descriptive | {*other.sample.columns}]
    counts = [name for name, share in numeric_columns(source.sample, free).items() if share != 0]
    values = plain_text(as_text(values_of(other.sample, own))).drop_nulls()
    return Unpivoted(source, own, count, counts) if set(map(fold, counts)) & set(map(fold, values)) else None
