"""What every kind of input looks like to the rest of fastscore."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.notices import Notice
from fastscore.core.settings import Reading

if TYPE_CHECKING:
    from fastscore.tables.deriving.selection import Selection

SIDES = ("truth", "release")
SAMPLE_ROWS = 1000
SEARCH_BYTES = 16_000_000
MAX_COLUMNS = 100_000
COLUMN_BYTES = 4000  # What the libraries take to decode and hold a column, beside its values.
MAX_PIECE_ROWS = 1_000_000
MAX_PIECE_CELLS = 2_000_000  # A long table's line needs less working memory than a wide one's row.

Finding = TypeVar("Finding")
Locate = Callable[[int], str]  # Names the place of one of a piece's rows. It may be slow.
Position = tuple[int, int]  # The number of a file, and of a row in it.


class Piece(NamedTuple):
    """Some consecutive rows, which any thread can read. Those of files and of frames in memory also pickle."""

    read: Callable[[], pl.DataFrame]
    locate: Locate
    share: float  # Its rough part of the whole source, for progress.


@dataclass(frozen=True)
class Request:
    """Which columns to read, and in what portions."""

    columns: Sequence[str]
    piece_bytes: int
    # Text formats parse these straight to numbers where they can, and otherwise leave them as text.
    numbers: frozenset[str] = frozenset()
    most_rows: int = MAX_PIECE_ROWS
    span: tuple[Position, Position] | None = None  # The part of some files to read. Only Parquet is cut inside a file.
    may_skip: bool = True  # Whether a row group of which no line counts may be passed over.

    def rows_of_file(self, index: int) -> range:
        """Those within the span."""
        (first, start), (last, stop) = self.span or ((0, 0), (sys.maxsize, 0))
        return range(start * (index == first), sys.maxsize if first <= index < last else stop * (index == last))

    def rows_per_piece(self, sample: pl.DataFrame) -> int:
        """How many rows like the sample's fill a piece."""
        dtypes = dict(zip(sample.columns, sample.dtypes, strict=True))
        sizes: dict[object, int] = {pl.Int32: 4, pl.UInt32: 4, pl.Float32: 4, pl.String: 32}
        row_bytes = sum(sizes.get(dtypes[name].base_type(), 8) for name in self.columns)
        texts = (values_of(sample, name) for name in self.columns if dtypes[name] == pl.String)
        row_bytes += sum(max(int(text.estimated_size()) // max(len(text), 1) - 16, 0) for text in texts)
        return max(min(self.piece_bytes // max(row_bytes, 1), self.most_rows), 16)


class Source:
    """A table that can be read, in pieces, any number of times."""

    label: str  # Such as "the truth (counts.csv)".
    format: str
    separator: str | None = None  # Only for delimited text, where a number's marks have to be worked out.
    sample: pl.DataFrame  # The first rows of every column.
    descriptive: frozenset[str] = frozenset()  # Columns that are never counts, such as a partition's value or an index.
    partitions = pl.DataFrame()  # The values that each file's path gives.
    is_partial = False  # Whether its pieces are only some of the table, the rest being on other machines.
    warnings: Sequence[Notice] = ()  # Of opening it and, later, of reading it.

    def pieces(self, request: Request) -> Iterator[Piece]:
        """The rows, in order."""
        raise NotImplementedError

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """Those that have to be read to give some of its columns."""
        return list(columns)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        """The values of a function that reads some columns to their end: one here, and several on a cluster."""
        return [stage()]

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """What `examine` finds in each piece of the whole table: in one column, or in the text of several."""
        is_in_paths = set(columns) <= set(self.partitions.columns)
        pieces = self.pieces(Request(columns, SEARCH_BYTES, may_skip=False))
        for frame in [self.partitions] if is_in_paths else (piece.read() for piece in pieces):
            yield examine(values_of(frame, columns[0]) if len(columns) == 1 else stacked(frame, columns))


class Values(Source):
    """One column of values that come from no table's lines, such as those of a flag or of a header."""

    def __init__(self, label: str, name: str, values: pl.Series) -> None:
        self.label, self.sample = label, values.alias(name).to_frame()

    def pieces(self, request: Request) -> Iterator[Piece]:
        yield Piece(self.sample.clone, lambda _: self.label, 1.0)


@dataclass(frozen=True)
class OpenOptions:
    """What is known about a side before it is opened."""

    side: str
    reading: Reading
    key_names: tuple[str, ...] = ()  # A header holds these.
    selections: tuple["Selection", ...] = ()  # Files and row groups that they keep nothing of need not be read.
    warnings: list[Notice] = field(default_factory=list)  # Readers add to it.

    @property
    def given_columns(self) -> tuple[str, ...]:
        """The user's names for a file without a header."""
        return self.reading.truth_columns if self.side == "truth" else self.reading.release_columns


def row_of(label: str, first: int, row: int) -> str:
    """The place of a piece's row, where the piece begins at row `first` of its source."""
    return f"{label}, row {first + row + 1}"


def sentence(text: str) -> str:
    """Start with a capital."""
    return text[:1].upper() + text[1:]


def damaged(label: str, kind: str) -> InputError:
    """A reader's own message can quote cells, so it is never passed on."""
    return InputError(
        f"{sentence(label)} is damaged or cut short: it cannot be read as {kind}. Write or copy it again."
    )


def fold(name: str) -> str:
    """A column's name without case, padding or full-width forms."""
    return (name if name.isascii() else unicodedata.normalize("NFKC", name)).strip().casefold()


def values_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name. Polars takes one such as `^a.*$` for a pattern, even in a series' own methods."""
    return frame.get_column(name).alias("")


def has_digit(name: str) -> bool:
    """Whether a name could hold a count, as it may in the "header" of a file without one."""
    return any(map(str.isdigit, name))


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name or, failing that, the only one that differs in case or padding."""
    if name in columns:
        return name
    similar = [column for column in columns if fold(column) == fold(name)]
    return similar[0] if len(similar) == 1 else None


def check_header(names: Sequence[str], label: str) -> None:
    """Refuse too many columns, or one name twice."""
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{sentence(label)} has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Write it as a long table, and use --category."
        )
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        first = seen.setdefault(name.strip(), position)
        if first != position:
            shown = f" {quoted(name)}" if any(letter.isalpha() for letter in name) else ""
            raise InputError(
                f"In {label}, the header repeats the name{shown} in columns {first} and {position}. "
                "Rename or remove one of them."
            )


def stacked(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Several columns end to end, as text: one operation on them all is far quicker than one on each."""
    series = (values_of(frame, name) for name in columns)
    return pl.concat(
        [values if values.dtype == pl.String else values.cast(pl.String) for values in series], rechunk=True
    )
