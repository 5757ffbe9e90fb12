"""Several files as one table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few
from fastscore.runtime.frames import take
from fastscore.tables.locating.files import File
from fastscore.tables.source import Piece, PieceRequest, Source, fold, has_digit, sentence

_REMEDY = "Use a glob to leave one out or, if each is a release of its own, a path such as {name}.csv with --by 'name'."


def match_columns(names_in_file: Sequence[str], names: Sequence[str], label: str) -> list[str]:
    """Return a file's spelling of each of the table's columns. Refuse a file that has other columns."""
    in_file = set(names_in_file)
    by_folded_name = {fold(name): name for name in names_in_file}
    spellings = [name if name in in_file else by_folded_name.get(fold(name), name) for name in names]
    if len(set(spellings)) == len(names) and set(spellings) == in_file:
        return spellings
    unmatched = sorted(in_file ^ set(spellings))
    # If the file lacks a header, a name of its own with a digit could be a true count.
    quotable = [name for name in unmatched if name not in in_file or not has_digit(name)]
    detail = f" Only one of them has {first_few(quotable)}." if quotable else ""
    raise InputError(f"{sentence(label)} has other columns than the first file.{detail} {_REMEDY}")


def partition_table(files: Sequence[File], stored: Sequence[str], label: str) -> pl.DataFrame:
    """Return a row of hive values for each file, without the columns that are `stored` in the files themselves."""
    for file in files:
        if file.partition.keys() != files[0].partition.keys():
            raise InputError(
                f"In {label}, {file.name} is not partitioned like {files[0].name}. Move it, or use a glob."
            )
    columns = {}
    for name in files[0].partition:
        if fold(name) not in map(fold, stored):
            columns[name] = [file.partition[name] for file in files]
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def with_partitions(frame: pl.DataFrame, values: pl.DataFrame, heights: Sequence[int] | None = None) -> pl.DataFrame:
    """Add to the rows of some files the hive `values` of each. If there are several, `heights` counts their rows."""
    if not values.width:
        return frame
    file_of_row = np.repeat(np.arange(values.height), heights or frame.height)
    repeated = take(values, file_of_row)
    return frame.hstack(repeated) if frame.width else repeated


def _read_as_in_table(
    read: Callable[[], pl.DataFrame], renames: dict[str, str], partition: pl.DataFrame
) -> pl.DataFrame:
    """Read a piece of one file, and give it the table's names and the file's hive values."""
    frame = read()
    if renames:
        frame = frame.rename(renames)
    return with_partitions(frame, partition)


class FileSet(Source):
    """A table in several files, which are opened one by one."""

    def __init__(self, files: Sequence[File], label: str, open_file: Callable[[File], Source]) -> None:
        self.label = label
        self._files = files
        self._open_file = open_file
        self._sampled_index, self._sampled = self._first_with_rows()
        self._names = self._sampled.sample.columns
        self.format = self._sampled.format
        self.separator = self._sampled.separator
        self.partitions = partition_table(files, self._names, label)
        self.descriptive = self._sampled.descriptive | frozenset(files[0].partition)
        self.sample = with_partitions(self._sampled.sample, self.partitions.slice(self._sampled_index, 1))

    def _first_with_rows(self) -> tuple[int, Source]:
        """Open the first file that has rows, or else the very first, and return it after its index."""
        for index, file in enumerate(self._files):
            source = self._open_file(file)
            if source.sample.height:
                return index, source
        return 0, self._open_file(self._files[0])

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the pieces of each file in turn."""
        total_size = sum(file.size for file in self._files)
        stored = set(self._names)
        # If only hive values are requested, one column is read to count the rows.
        wanted = [name for name in request.columns if name in stored] or self._names[:1]
        for index, file in enumerate(self._files):
            if not request.rows_of_file(index):
                continue
            source = self._sampled if index == self._sampled_index else self._open_file(file)
            spellings = self._spellings_in(source)
            file_request = replace(
                request,
                columns=[spellings[name] for name in wanted],
                numbers=frozenset(spellings[name] for name in request.numbers & stored),
                span=None,
            )
            renames = {spellings[name]: name for name in wanted if spellings[name] != name}
            for piece in source.pieces(file_request):
                read = partial(_read_as_in_table, piece.read, renames, self.partitions.slice(index, 1))
                yield Piece(read, piece.locate, piece.share * file.size / total_size)

    def _spellings_in(self, source: Source) -> dict[str, str]:
        """Map the table's names to those of one of its files. Refuse a file that is not like the first."""
        if source.separator != self.separator:
            raise InputError(f"{sentence(source.label)} is in another format than the first file. {_REMEDY}")
        spellings = match_columns(source.sample.columns, self._names, source.label)
        return dict(zip(self._names, spellings, strict=True))
