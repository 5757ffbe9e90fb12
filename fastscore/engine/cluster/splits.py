"""The user's tables as work for tasks: spans of files, which our readers read, or a frame's partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from fastscore.engine.cluster.executors import Dataset, Executors
from fastscore.engine.cluster.task import Task
from fastscore.tables.formats.candidates import UnlikeCandidates
from fastscore.tables.formats.opening import ListedFiles, open_files, open_listed
from fastscore.tables.locating.files import File
from fastscore.tables.source import OpenOptions, Piece, PieceRequest, Position, Source


class Feed(NamedTuple):
    """Some partitions, each of which is the input of one task."""

    dataset: Dataset
    set_up: Callable[[Task], None] | None = None  # It runs in the task, and connects its input to the stage.


class SpreadFrame(Protocol):
    """A table that the executors read for us, in partitions of their own choosing."""

    @property
    def opened(self) -> Source:
        """Its first lines."""

    def feed(self, side: int, columns: list[str]) -> Feed:
        """Return the feed by which tasks read some of its columns."""


@dataclass(frozen=True)
class SpreadFiles:
    """A table in files that every executor can reach."""

    opened: Source
    files: list[File]
    options: OpenOptions
    rows: list[int] | None  # The length of each file, if they can be cut at any row.

    @property
    def size(self) -> int:
        """The bytes of all its files."""
        return sum(file.size for file in self.files)

    def span_reader(self) -> Callable[[tuple[Position, Position], PieceRequest], Iterator[Piece]]:
        """Return a function that pickles, and that reads a span of the table."""
        if isinstance(self.opened, UnlikeCandidates):
            listed = ListedFiles(self.files, self.opened.label, self.opened.candidates)
            return partial(_read_span_of_candidates, listed, self.options)
        return partial(_read_span, self.files, self.opened.label, self.options)

    def cuts(self, parts: int) -> list[Position]:
        """Return where each of so many even parts begins, and the last one ends."""
        lengths = self.rows or [file.size for file in self.files]
        starts = np.cumsum([0, *lengths])
        cuts = [(0, 0)]
        for part in range(1, parts):
            goal = int(starts[-1]) * part // parts
            if self.rows:
                file_number = int(starts.searchsorted(goal, "right")) - 1
                cuts.append((file_number, goal - int(starts[file_number])))
            else:
                nearest_file = int(abs(starts - goal).argmin())
                cuts.append((nearest_file, 0))
        return [*cuts, (len(self.files), 0)]

    def cuts_like(self, other: SpreadFiles, other_cuts: list[Position]) -> list[Position]:
        """Cut this table where the other's keys are likely to be, if the two are in one order.

        Tables of one length are cut at the same rows. Those with as many files are taken to pair file by file.
        """
        has_same_length = self.rows and other.rows and sum(self.rows) == sum(other.rows)
        if has_same_length or len(self.files) != len(other.files):
            return self.cuts(len(other_cuts) - 1)
        cuts = []
        for file_number, row in other_cuts:
            if row and self.rows and other.rows:
                cuts.append((file_number, row * self.rows[file_number] // other.rows[file_number]))
            else:
                cuts.append((file_number, 0))
        return cuts


def _read_span(
    files: list[File], label: str, options: OpenOptions, span: tuple[Position, Position], request: PieceRequest
) -> Iterator[Piece]:
    """Read a span of some files. The table's first file is opened too, for the others to be checked against."""
    (first_file, start), (last_file, stop) = span
    skipped = max(first_file - 1, 0)
    source = open_files([files[0], *files[1 + skipped : last_file + 1]], label, options, 0)
    span_of_opened = (first_file - skipped, start), (last_file - skipped, stop)
    return source.pieces(replace(request, span=span_of_opened))


def _read_span_of_candidates(
    listed: ListedFiles, options: OpenOptions, span: tuple[Position, Position], request: PieceRequest
) -> Iterator[Piece]:
    """Read a span of unlike files. All are opened, since each has a say in how the others are spelt."""
    return open_listed(listed, options, 0).pieces(replace(request, span=span))


def split_files(tables: dict[int, SpreadFiles], most_tasks: int, executors: Executors) -> Feed:
    """Return a feed that gives each task a span of each side's table."""
    first, *others = tables.values()
    first_cuts = first.cuts(most_tasks)
    cuts_by_side = [first_cuts, *(table.cuts_like(first, first_cuts) for table in others)]
    every_part = zip(*map(pairwise, cuts_by_side), strict=True)
    spans_by_task = [spans for spans in every_part if any(start < stop for start, stop in spans)]
    readers = {side: table.span_reader() for side, table in tables.items()}

    def set_up(task: Task) -> None:
        spans = spans_by_task[task.read_number()]
        for (side, read), (start, stop) in zip(readers.items(), spans, strict=True):
            if start < stop:
                task.readers[side] = partial(read, (start, stop))

    return Feed(executors.numbered(len(spans_by_task)), set_up)
