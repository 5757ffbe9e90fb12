"""A wide table, with a column for each value of one variable, as a long one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.layout import numeric_columns
from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.source import SAMPLE_ROWS, Finding, Piece, PieceRequest, Source, find_column, fold, values_of


class Unpivoted(Source):
    """A source in which each row of a wide one has become a line for each of its columns of counts."""

    def __init__(self, wide: Source, variable: str, count: str, headers: Sequence[str]) -> None:
        """The `headers` of those columns become the values of a `variable`, and their cells those of `count`."""
        self._wide = wide
        self._variable = variable
        self._count = count
        self._headers = list(headers)
        self._describe_like(wide)
        self.is_partial = wide.is_partial
        self.sample = self._as_long(wide.sample.head(SAMPLE_ROWS // len(headers) + 1))

    def _as_long(self, rows: pl.DataFrame) -> pl.DataFrame:
        row_of_line, header_of_line = np.divmod(np.arange(rows.height * len(self._headers)), len(self._headers))
        stacked = pl.concat([values_of(rows, name).to_frame() for name in self._headers], how="vertical_relaxed")
        keys = pick(rows, [name for name in rows.columns if name not in self._headers])
        added = {
            self._variable: pl.Series(self._headers).gather(header_of_line),
            self._count: stacked.to_series().gather(header_of_line * rows.height + row_of_line),
        }
        return pl.DataFrame(take(keys, row_of_line).to_dict() | added)

    def _read(self, piece: Piece) -> pl.DataFrame:
        return self._as_long(piece.read())

    def _locate(self, piece: Piece, line: int) -> str:
        return piece.locate(line // len(self._headers))

    def _wide_columns(self, columns: Sequence[str]) -> list[str]:
        """List the wide source's columns that are read for some of this one's."""
        needed = {*columns, *self._headers}
        return [name for name in self._wide.sample.columns if name in needed]

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        return self._wide.stored_columns(self._wide_columns(columns))

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        if columns == [self._variable]:
            return [examine(pl.Series(self._headers))]
        if columns == [self._count]:
            return self._wide.survey(examine, self._headers)
        return self._wide.survey(examine, columns)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._wide.in_parts(stage, self._wide_columns(columns))

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the wide source's pieces as long ones. They are asked for with fewer rows, since they grow."""
        wide_request = replace(
            request,
            columns=self._wide_columns(request.columns),
            numbers=frozenset(self._headers),
            most_rows=request.most_rows // len(self._headers) + 1,
        )
        for piece in self._wide.pieces(wide_request):
            yield Piece(partial(self._read, piece), partial(self._locate, piece), piece.share)


def unpivoted(source: Source, other: Source, variable: str, count: str, taken: set[str]) -> Source | None:
    """Unpivot a source that lacks a variable, if it has numeric columns named after the other side's values of it.

    Its counts get the name `count`. The `taken` columns have other uses, and stay as they are.
    """
    stored_variable = find_column(variable, other.sample.columns)
    if stored_variable is None or count in source.sample.columns:
        return None
    not_counts = {*taken, *source.descriptive, *other.sample.columns}
    candidates = [name for name in source.sample.columns if name not in not_counts]
    headers = [name for name, share in numeric_columns(source.sample, candidates).items() if share != 0]
    values = plain_text(as_text(values_of(other.sample, stored_variable))).drop_nulls()
    if set(map(fold, headers)).isdisjoint(map(fold, values)):
        return None
    return Unpivoted(source, stored_variable, count, headers)
