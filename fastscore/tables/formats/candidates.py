"""The candidate releases at a path such as `releases/{name}.csv`, which different programs may have written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from fastscore.core.settings import Reading
from fastscore.tables.arranging.layout import category_label, is_index
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.faults import BadValueError, placing
from fastscore.tables.columns.synonyms import NUMBER_OF_WORD
from fastscore.tables.columns.text import is_opaque, is_textual
from fastscore.tables.formats.file_set import partition_table
from fastscore.tables.locating.files import File
from fastscore.tables.source import Gap, Piece, PieceRequest, Source, find_column, fold, stacked, values_of

OpenFile = Callable[[File], Source]


def name_of(file: File, placeholders: Sequence[str]) -> str:
    """Return the name of the candidate that a file belongs to."""
    return ", ".join(str(file.partition[name]) for name in placeholders)


def first_of_each(files: Sequence[File], placeholders: Sequence[str], open_file: OpenFile) -> Iterator[Source]:
    """Open the first file with rows of each candidate."""
    opened_names = set()
    for file in files:
        name = name_of(file, placeholders)
        if name not in opened_names and (source := open_file(file)).sample.height:
            opened_names.add(name)
            yield source


def style_of(source: Source) -> object:
    """Return something that is equal for files which can be read as the parts of one table."""
    sample = source.sample
    dtypes = {fold(name): dtype for name, dtype in sample.schema.items()}
    stored_texts = [
        name for name, dtype in sample.schema.items() if is_textual(dtype) and name not in source.partitions
    ]
    texts: list[str] = stacked(sample, stored_texts).drop_nulls().unique().to_list() if stored_texts else []
    words = {text for text in texts if text.strip().lower() in NUMBER_OF_WORD and not text.isdigit()}
    return source.separator, frozenset(dtypes.items()), frozenset(words)


class UnlikeCandidates(Source):
    """Candidates that differ in their columns, types or formats, as one table of the columns that they all have.

    Each file is read on its own terms. A column that they store or spell in different ways becomes text.
    """

    def __init__(
        self, files: Sequence[File], label: str, placeholders: Sequence[str], open_file: OpenFile, reading: Reading
    ) -> None:
        self.label = label
        self._files = files
        opened = enumerate(map(open_file, files))
        self._sources = {index: source for index, source in opened if source.sample.height}  # By their files' indexes.
        sources = list(self._sources.values())
        self._types = ColumnTypes(sources, reading)
        self.format = "; ".join(dict.fromkeys(source.format for source in sources))
        self.descriptive = frozenset().union(*(source.descriptive for source in sources))
        separators = {source.separator for source in sources}
        self._has_own_decimals = len(separators) > 1
        if self._has_own_decimals:
            self.decimal = "."
        else:
            self.separator = sources[0].separator

        first = sources[0]
        self._spellings = {index: _spellings_in(source, first) for index, source in self._sources.items()}
        shared = [name for name in first.sample.columns if all(name in own for own in self._spellings.values())]
        stored = {name for source in sources for name in source.sample.columns if name not in source.partitions}
        self.partitions = partition_table(files, list(stored), label)
        self.gaps = self._find_gaps(shared, placeholders)
        self._respelt = {name for name in shared if self._is_written_differently(name)}
        self.sample = self._first_lines(shared)

    def _find_gaps(self, shared: Sequence[str], placeholders: Sequence[str]) -> list[Gap]:
        """List the columns that only some of the files have."""
        seen = set(map(fold, shared))
        gaps = []
        for owner in self._sources.values():
            for name in owner.sample.columns:
                if fold(name) in seen or _holds_no_data(name, owner):
                    continue
                seen.add(fold(name))
                gaps += [
                    Gap(name, name_of(self._files[index], placeholders), source.label, owner.label)
                    for index, source in self._sources.items()
                    if find_column(name, source.sample.columns) is None
                ]
        return gaps

    def _column(self, index: int, name: str) -> Column:
        return self._types.column(self._sources[index], self._spellings[index][name])

    def _is_written_differently(self, name: str) -> bool:
        columns = [self._column(index, name) for index in self._sources]
        dtypes = {column.dtype for column in columns}
        if name in self.partitions or any(map(is_opaque, dtypes)):
            return False
        if len(dtypes) > 1:
            return True
        return is_textual(columns[0].dtype) and (self._has_own_decimals or bool(columns[0].type.synonyms))

    def _first_lines(self, names: Sequence[str]) -> pl.DataFrame:
        index, source = next(iter(self._sources.items()))
        columns = {}
        for name in names:
            values = values_of(source.sample, name)
            try:
                columns[name] = self._as_in_table(values, index, name)
            except BadValueError:  # If the column is used, the pieces raise it again, and know on which line it is.
                columns[name] = values
        return pl.DataFrame(columns)

    def _as_in_table(self, values: pl.Series, index: int, name: str) -> pl.Series:
        if name not in self._respelt:
            return values
        return self._column(index, name).respelt(values, with_decimal_points=self._has_own_decimals)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the pieces of each file in turn."""
        total_size = sum(file.size for file in self._files)
        for index, source in self._sources.items():
            if not request.rows_of_file(index):
                continue
            spellings = self._spellings[index]
            file_request = replace(
                request,
                columns=[spellings[name] for name in request.columns],
                numbers=frozenset(spellings[name] for name in request.numbers),
                span=None,
            )
            for piece in source.pieces(file_request):
                share = piece.share * self._files[index].size / total_size
                yield Piece(partial(self._read, piece, index, request), piece.locate, share)

    def _read(self, piece: Piece, index: int, request: PieceRequest) -> pl.DataFrame:
        frame = piece.read()
        columns = {}
        with placing(piece.locate):
            for name in request.columns:
                values = values_of(frame, self._spellings[index][name])
                are_counts = name in request.numbers and values.dtype.is_numeric()  # Those may have any type.
                columns[name] = values if are_counts else self._as_in_table(values, index, name)
        return pl.DataFrame(columns)


def _holds_no_data(name: str, source: Source) -> bool:
    """Tell whether a column is an index, a description, or what a separator at the end of each line leaves."""
    if is_index(name, source) or name in source.descriptive:
        return True
    values = values_of(source.sample, name)
    return not category_label(name) and all(value in (None, "") for value in values)


def _spellings_in(source: Source, first: Source) -> dict[str, str]:
    """Map those of the first file's names that a file has to its own spellings of them."""
    own_names = source.sample.columns
    spellings = {name: find_column(name, own_names) for name in first.sample.columns}
    return {name: spelling for name, spelling in spellings.items() if spelling is not None}
