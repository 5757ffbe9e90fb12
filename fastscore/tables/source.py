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
from fastscore.runtime.pool import next_share

if TYPE_CHECKING:
    from fastscore.tables.deriving.selection import Selection

SIDES = ("truth", "release")
TABLE_NAMES = (*SIDES, "holdout")  # Only `marginals` has the third, which is read as the truth is.
TRUTH, RELEASE, HOLDOUT = range(len(TABLE_NAMES))
SAMPLE_ROWS = 1000
SEARCH_BYTES = 16_000_000  # The size of a piece, when a table is searched or surveyed.
MAX_COLUMNS = 100_000
COLUMN_BYTES = 4000  # What the libraries take to decode and hold a column, beside its values.
MIN_PIECE_ROWS = 16
LEAST_SHARED_ROWS = 100_000  # Fewer are not worth a task of their own, even if a thread is idle.
MAX_PIECE_ROWS = 2_400_000
MAX_PIECE_CELLS = 9_000_000  # A long table's line needs less working memory than a wide one's row.

# The working memory that a value takes, by its type. Any other type takes eight bytes.
_VALUE_BYTES: dict[object, int] = {pl.Int32: 4, pl.UInt32: 4, pl.Float32: 4, pl.String: 32}
_SHORT_TEXT_BYTES = 16  # A text takes more than `_VALUE_BYTES` says by as much as it is longer than this.

Finding = TypeVar("Finding")
Locate = Callable[[int], str]  # Names the place of one of a piece's rows. It may be slow.
Position = tuple[int, int]  # The number of a file, and of a row in it.


class Piece(NamedTuple):
    """Some consecutive rows, which any thread can read. A piece of a file, or of a frame in memory, also pickles."""

    read: Callable[[], pl.DataFrame]
    locate: Locate
    share: float  # Its rough part of the whole source, for progress.


class Gap(NamedTuple):
    """A column that one of several candidate releases lacks, and that another has."""

    column: str
    candidate: str  # Its name, as its path gives it.
    label: str  # That of the file which lacks the column.
    other_label: str  # That of a file which has it.


@dataclass(frozen=True)
class PieceRequest:
    """Which columns to read, and in what portions."""

    columns: Sequence[str]
    piece_bytes: int
    # Text formats parse these straight to numbers where they can, and otherwise leave them as text.
    numbers: frozenset[str] = frozenset()
    most_rows: int = MAX_PIECE_ROWS
    span: tuple[Position, Position] | None = None  # The part of some files to read. Only Parquet is cut inside a file.
    may_skip: bool = True  # Whether a row group of which no line counts may be passed over.
    threads: int = 1  # How many share the pieces out.

    def rows_of_file(self, index: int) -> range:
        """Return the rows of a file that lie within the span. The range may run past the end of the file."""
        if self.span is None:
            return range(sys.maxsize)
        (first_file, first_row), (last_file, stop_row) = self.span
        if not first_file <= index <= last_file:
            return range(0)
        start = first_row if index == first_file else 0
        stop = stop_row if index == last_file else sys.maxsize
        return range(start, stop)

    def rows_for_next(self, usual_rows: int, rows_left: int) -> int:
        """Return the rows that the next piece should have. The last ones shrink, so that the threads end together."""
        return min(usual_rows, int(next_share(rows_left, usual_rows, LEAST_SHARED_ROWS, self.threads)))

    def rows_per_piece(self, sample: pl.DataFrame) -> int:
        """Estimate how many rows like those of the sample fill a piece."""
        dtypes = dict(zip(sample.columns, sample.dtypes, strict=True))
        row_bytes = 0
        for name in self.columns:
            row_bytes += _VALUE_BYTES.get(dtypes[name].base_type(), 8)
            if dtypes[name] == pl.String:
                texts = values_of(sample, name)
                mean_length = int(texts.estimated_size()) // max(len(texts), 1)
                row_bytes += max(mean_length - _SHORT_TEXT_BYTES, 0)
        rows = min(self.piece_bytes // max(row_bytes, 1), self.most_rows)
        return max(rows, MIN_PIECE_ROWS)


class Source:
    """A table that can be read, in pieces, any number of times."""

    label: str  # Such as "the truth (counts.csv)".
    format: str
    separator: str | None = None  # Only for delimited text, where a number's marks have to be worked out.
    decimal: str | None = None  # The decimal mark of its texts, if its format fixes that whatever the flag says.
    sample: pl.DataFrame  # The first rows of every column.
    descriptive: frozenset[str] = frozenset()  # Columns that are never counts, such as a partition's value or an index.
    partitions = pl.DataFrame()  # The values that each file's path gives.
    candidates = pl.DataFrame()  # A line for each release that a path such as {name}.csv names, even an empty one.
    gaps: Sequence[Gap] = ()  # The table has none of their columns.
    is_partial = False  # Whether its pieces are only some of the table, the rest being on other machines.
    warnings: Sequence[Notice] = ()  # What came up when it was opened and, later, while it was read.

    def _describe_like(self, inner: "Source") -> None:
        """Take over the description of a source that this one wraps."""
        self.label = inner.label
        self.format = inner.format
        self.separator = inner.separator
        self.decimal = inner.decimal
        self.descriptive = inner.descriptive
        self.candidates = inner.candidates
        self.gaps = inner.gaps
        self.warnings = inner.warnings

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the rows in order, in pieces of the requested size."""
        raise NotImplementedError

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """Return the stored columns that have to be read to give these columns."""
        return list(columns)

    def in_parts(self, stage: Callable[[], Finding], columns: Sequence[str]) -> list[Finding]:
        """Run a stage that reads these columns to their end, and list its results: one here, several on a cluster."""
        return [stage()]

    def survey(self, examine: Callable[[pl.Series], Finding], columns: list[str]) -> Iterable[Finding]:
        """Yield what `examine` finds in each piece of the whole table: in one column, or in the text of several."""
        frames: Iterable[pl.DataFrame]
        if set(columns) <= set(self.partitions.columns):  # The paths hold every value, so no file need be read.
            frames = [self.partitions]
        else:
            pieces = self.pieces(PieceRequest(columns, SEARCH_BYTES, may_skip=False))
            frames = (piece.read() for piece in pieces)
        for frame in frames:
            values = values_of(frame, columns[0]) if len(columns) == 1 else stacked(frame, columns)
            yield examine(values)


class Values(Source):
    """One column of values that come from no table's lines, such as those of a flag or of a header."""

    def __init__(self, label: str, name: str, values: pl.Series) -> None:
        self.label = label
        self.sample = values.alias(name).to_frame()

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        yield Piece(read=self.sample.clone, locate=lambda _: self.label, share=1.0)


@dataclass(frozen=True)
class OpenOptions:
    """What is known about a side before it is opened."""

    side: str
    reading: Reading
    key_names: tuple[str, ...] = ()  # A text file's header is the line that holds these.
    selections: tuple["Selection", ...] = ()  # Files and row groups that they keep nothing of need not be read.
    warnings: list[Notice] = field(default_factory=list)  # Readers add to it.
    by: tuple[str, ...] = ()  # The columns that tell releases apart.
    other_tables: tuple[
        str, ...
    ] = ()  # The locations of the run's truth, holdout and lookups, which are no candidates.

    @property
    def given_columns(self) -> tuple[str, ...]:
        """The names that the user gave to the columns of a file without a header."""
        return self.reading.release_columns if self.side == "release" else self.reading.truth_columns

    @property
    def query(self) -> str | None:
        """What to read of the side's database."""
        return {"truth": self.reading.truth_query, "release": self.reading.release_query}.get(self.side)


def row_of(label: str, first: int, row: int) -> str:
    """Name the place of a piece's row, where the piece begins at row `first` of its source."""
    return f"{label}, row {first + row + 1}"


def sentence(text: str) -> str:
    """Give a text a capital, so that it can start a sentence."""
    return text[:1].upper() + text[1:]


def damaged(label: str, kind: str) -> InputError:
    """Make the error for a file that cannot be decoded. A reader's message can quote cells, so it is not passed on."""
    return InputError(
        f"{sentence(label)} is damaged or cut short: it cannot be read as {kind}. Write or copy it again."
    )


def lacks_column(gap: Gap, *, is_quotable: bool = True) -> InputError:
    """Make the error for a candidate that lacks a column which the run cannot do without."""
    column = quoted(gap.column) if is_quotable else "a column"
    return InputError(
        f"{sentence(gap.label)} lacks {column}, which {gap.other_label} has. Give the candidates the same columns or, "
        "if nothing needs that one, leave it out with --ignore."
    )


def gap_in(source: Source, name: str) -> Gap | None:
    """Return the first candidate's gap that has cost a source this column, if one has."""
    return next((gap for gap in source.gaps if fold(gap.column) == fold(name)), None)


def fold(name: str) -> str:
    """Return a column's name without case, padding or full-width forms."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name)
    return name.strip().casefold()


def values_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """Return a column without its name.

    Polars takes a name such as `^a.*$` for a pattern, even in the methods of a series.
    """
    return frame.get_column(name).alias("")


def has_digit(name: str) -> bool:
    """Tell whether a name could hold a count, as it may in the "header" of a file without one."""
    return any(map(str.isdigit, name))


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """Return the column of that name or, failing that, the only one that differs in case or padding."""
    if name in columns:
        return name
    similar = [column for column in columns if fold(column) == fold(name)]
    return similar[0] if len(similar) == 1 else None


def check_header(names: Sequence[str], label: str) -> None:
    """Refuse a header that has too many columns, or one name twice."""
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{sentence(label)} has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Write it as a long table, and use --category."
        )
    first_positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        first = first_positions.setdefault(name.strip(), position)
        if first != position:
            has_letters = any(map(str.isalpha, name))  # Any other name could be a true count.
            shown = f" {quoted(name)}" if has_letters else ""
            raise InputError(
                f"In {label}, the header repeats the name{shown} in columns {first} and {position}. "
                "Rename or remove one of them."
            )


def stacked(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Join several columns end to end, as text. One operation on them all is far quicker than one on each."""
    series = (values_of(frame, name) for name in columns)
    texts = [values if values.dtype == pl.String else values.cast(pl.String) for values in series]
    return pl.concat(texts, rechunk=True)
