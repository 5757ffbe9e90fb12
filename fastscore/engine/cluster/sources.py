"""A table as the commands see it on a cluster: the same start everywhere, and in each task its own pieces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from fastscore.core.errors import Signal
from fastscore.core.notices import Notice
from fastscore.engine.cluster.task import Task
from fastscore.runtime.sharing import Notes
from fastscore.tables.source import Finding, Piece, PieceRequest, Source

if TYPE_CHECKING:
    from fastscore.engine.cluster.pool import Cluster


class NeedsSurvey(Signal):
    """A task met a date or a number that only the whole column can settle."""

    def __init__(self, side: int, examine: Callable[[pl.Series], object], columns: list[str]) -> None:
        super().__init__(side, examine, columns)
        self.side = side
        self.examine = examine
        self.columns = columns


class FileWarnings(Notes[Notice]):
    """The warnings of reading a table's files. If many files earn one, only the first is named."""

    def merge(self, other: Self) -> None:
        known_codes = {notice.code for notice in self}
        self.extend(notice for notice in other if notice.code not in known_codes)


class SpreadSource(Source):
    """A source that asks its pool for pieces. That pool is the cluster on the driver, and the task in a copy."""

    def __init__(self, side: int, opened: Source, pool: "Cluster | Task") -> None:
        self._describe_like(opened)
        self.sample = opened.sample
        self.is_partial = opened.is_partial
        self._side = side
        self._pool = pool
        self._surveys: dict[tuple[object, ...], list[Any]] = {}

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        return self._pool.pieces(self._side, request)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._pool.scanning(stage, {self._side: list(columns)})

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Have the driver search the whole table, since tasks must not each settle an ambiguous date their own way."""

        def survey_part() -> list[Finding]:
            return [finding for finding in Source.survey(self, examine, columns) if finding]

        key = (examine, *columns)
        if key not in self._surveys:
            if isinstance(self._pool, Task):
                raise NeedsSurvey(self._side, examine, columns)
            self._surveys[key] = list(chain.from_iterable(self.in_parts(survey_part, columns)))
        return self._surveys[key]
