"""Several files as one table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few
from fastscore.runtime.frames import take
from fastscore.tables.locating.files import File
from fastscore.tables.source import Piece, Request, Source, fold, has_digit, sentence


def match_columns(own: Sequence[str], names: Sequence[str], label: str) -> list[str]:
    """A file's own spelling of each of the table's columns."""
    exact, folded = set(own), {fold(name): name for name in own}
    found = [name if name in exact else folded.get(fold(name), name) for name in names]
    if len(set(found)) != len(names) or set(found) != exact:
        odd = [name for name in sorted(exact ^ set(found)) if name not in exact or not has_digit(name)]
        detail = f" Only one of them has {first_few(odd)}." if odd else ""
        raise InputError(
            f"{sentence(label)} has other columns than the first file.{detail} Use a glob to leave one out."
        )
    return found


def partition_table(files: Sequence[File], stored: Sequence[str], label: str) -> pl.DataFrame:
    """A row of hive values for each file, without the columns that the files hold themselves."""
    for file in files:
        if file.partition.keys() != files[0].partition.keys():
            raise InputError(
                f"In {label}, {file.name} is not partitioned like {files[0].name}. Move it, or use a glob."
            )
    names = [name for name in files[0].partition if fold(name) not in map(fold, stored)]
    return pl.DataFrame(
        {name: [file.partition[name] for file in files] for name in names}, dict.fromkeys(names, pl.String)
    )


def with_partitions(frame: pl.DataFrame, values: pl.DataFrame, heights: Sequence[int] | None = None) -> pl.DataFrame:
    """Some files' rows, with the hive `values` of each. `heights` says how many rows each of several has."""
    if not values.width:
        return frame
    repeated = take(values, np.repeat(np.arange(values.height), heights or frame.height))
    return frame.hstack(repeated) if frame.width else repeated


def _as_in_table(read: Callable[[], pl.DataFrame], renames: dict[str, str], values: pl.DataFrame) -> pl.DataFrame:
    return with_partitions(read().rename(renames) if renames else read(), values)


class FileSet(Source):
    """Files that are opened one by one."""

    def __init__(self, files: Sequence[File], label: str, open_file: Callable[[File], Source]) -> None:
        self.label, self._files, self._open_file = label, files, open_file
        opened = ((index, open_file(file)) for index, file in enumerate(files))
        self._index, self._first = next((pair for pair in opened if pair[1].sample.height), (0, open_file(files[0])))
        self.format, self.separator = self._first.format, self._first.separator
        self._names = self._first.sample.columns
        self.partitions = partition_table(files, self._names, label)
        self.descriptive = self._first.descriptive | frozenset(files[0].partition)
        self.sample = with_partitions(self._first.sample, self.partitions.slice(self._index, 1))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Each file's pieces in turn."""
        total_size = sum(file.size for file in self._files)
        stored = set(self._names)
        wanted = [name for name in request.columns if name in stored] or self._names[:1]
        for index, file in enumerate(self._files):
            if not request.rows_of_file(index):
                continue
            source = self._first if index == self._index else self._open_file(file)
            if source.separator != self.separator:
                raise InputError(f"{sentence(source.label)} is in another format than the first file. Use a glob.")
            own = dict(zip(self._names, match_columns(source.sample.columns, self._names, source.label), strict=True))
            numbers = frozenset(own[name] for name in request.numbers & stored)
            renames = {own[name]: name for name in wanted if own[name] != name}
            for piece in source.pieces(
                replace(request, columns=[own[name] for name in wanted], numbers=numbers, span=None)
            ):
                read = partial(_as_in_table, piece.read, renames, self.partitions.slice(index, 1))
                yield Piece(read, piece.locate, piece.share * file.size / total_size)
