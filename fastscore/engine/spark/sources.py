"""A table as the commands see it on Spark: the same start everywhere, and in each task its own pieces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from fastscore.core.errors import Signal
from fastscore.core.notices import Notice
from fastscore.engine.spark.task import Task
from fastscore.runtime.sharing import Notes
from fastscore.tables.source import Finding, Piece, Request, Source

if TYPE_CHECKING:
    from fastscore.engine.spark.cluster import Cluster


class NeedsSurvey(Signal):
    """A task met a date or a number that only the whole column can settle."""

    def __init__(self, side: int, examine: Callable[[pl.Series], object], columns: list[str]) -> None:
        super().__init__(side, examine, columns)
        self.side, self.examine, self.columns = side, examine, columns


class FileWarnings(Notes[Notice]):
    """Of many files, only the first is named."""

    def learn(self, learnt: list[Notice]) -> None:
        self.extend([notice for notice in learnt if all(own.code != notice.code for own in self)])


class SpreadSource(Source):
    """Its pool is the cluster on the driver, and the task in a copy."""

    def __init__(self, side: int, opened: Source, pool: "Cluster | Task") -> None:
        self._side, self._pool = side, pool
        self.label, self.format, self.separator = opened.label, opened.format, opened.separator
        self.sample, self.descriptive = opened.sample, opened.descriptive
        self.warnings, self.is_partial = opened.warnings, opened.is_partial
        self._surveys: dict[tuple[object, ...], list[Any]] = {}

    def pieces(self, request: Request) -> Iterator[Piece]:
        return self._pool.pieces(self._side, request)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        return self._pool.scanning(stage, {self._side: list(columns)})

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Tasks must not settle an ambiguous date each in its own way, so the driver has the whole table searched."""
        if (key := (examine, *columns)) not in self._surveys:
            if isinstance(self._pool, Task):
                raise NeedsSurvey(self._side, examine, columns)
            parts = self.in_parts(lambda: list(filter(None, Source.survey(self, examine, columns))), columns)
            self._surveys[key] = [found for part in parts for found in part]
        return self._surveys[key]
