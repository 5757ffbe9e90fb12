"""How a task sees the two tables: the same start as the driver, and pieces of its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.notices import Notice
from fastscore.core.settings import Settings
from fastscore.engine.faults import NeedsSurvey
from fastscore.kernels.jit import Ids
from fastscore.tables.codebook import Codebook
from fastscore.tables.pair import Tables, pair_sources
from fastscore.tables.source import Finding, Piece, Request, Source

Reader = Callable[[Request], Iterator[Piece]]


def no_pieces(_: Request) -> Iterator[Piece]:
    """The reader of a side that a task does not have."""
    return iter(())


@dataclass
class TaskSource(Source):
    """A table's start, what is known of the rest, and a reader of some of it."""

    side: int
    label: str
    format: str
    separator: str | None = field()
    sample: pl.DataFrame
    descriptive: frozenset[str] = frozenset()
    warnings: Sequence[Notice] = ()
    surveys: dict[tuple[object, ...], list[Any]] = field(default_factory=dict)
    reader: Reader | None = None
    is_partial = True

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Without a reader, the sample, which is all that the driver looks at."""
        if self.reader:
            return self.reader(request)
        return iter([Piece(self.sample.clone, lambda _: self.label, 1.0)])

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Tasks must not settle an ambiguous date each in its own way, so the driver has the whole table searched."""
        if (examine, *columns) not in self.surveys:
            raise NeedsSurvey(self.side, examine, columns)
        return self.surveys[examine, *columns]


@dataclass(frozen=True)
class Job:
    """All that a task needs in order to read the tables as the driver does."""

    sources: list[TaskSource]
    settings: Settings

    def tables(self) -> Tables:
        """With no pieces but the samples."""
        return pair_sources(list(self.sources), self.settings.columns, self.settings.reading)

    def reading(self, readers: dict[int, Reader]) -> Tables:
        """With these sides' pieces, and none of the other's."""
        sources = [replace(source, reader=readers.get(source.side, no_pieces)) for source in self.sources]
        return replace(self, sources=sources).tables()


class SettledCodebook(Codebook):
    """The codes that the driver gave, the same in every task."""

    def encode(self, keys: pl.DataFrame, side: int) -> Ids:
        known = self.labels.height
        codes = super().encode(keys, side)
        if self.labels.height > known:
            raise changed_table()
        return codes


def changed_table() -> InputError:
    """The error for a category or a group that the first reading did not have."""
    return InputError("A table changed between two readings. If its query is random, write it to files first.")
