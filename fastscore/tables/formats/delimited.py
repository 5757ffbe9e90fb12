"""CSV, TSV and their kin, read in blocks that threads parse side by side."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import polars as pl

from fastscore.core.errors import InputError, plural
from fastscore.core.notices import Notice
from fastscore.kernels.splitting import CONTROL_CHARACTER, FINE, OPEN_QUOTE, TOO_FEW_FIELDS, TOO_MANY_FIELDS
from fastscore.tables.formats import margins
from fastscore.tables.formats.fields import Fields, split_fields
from fastscore.tables.formats.header import SEPARATORS, find_header
from fastscore.tables.formats.refused import refuse_fixed_width
from fastscore.tables.locating.streams import MAX_LINE_BYTES, TextStream
from fastscore.tables.source import (
    SAMPLE_ROWS,
    OpenOptions,
    Piece,
    Request,
    Source,
    check_header,
    find_column,
    sentence,
)

MAX_BLOCK_BYTES = 24_000_000
UNNAMED = "Unnamed: "  # What pandas calls a column without a name, too.


class DelimitedSource(Source):
    """One file of delimited text."""

    def __init__(self, stream: TextStream, open_options: OpenOptions) -> None:
        self.label, self._stream = stream.label, stream
        head = stream.head()
        header = find_header(head, open_options)
        if header is None:
            raise InputError(f"{sentence(self.label)} has no rows: it is empty, or is not a table.")
        is_one_column = len(open_options.given_columns) == 1 or find_column(header.names[0], open_options.key_names)
        if not (open_options.reading.separator or is_one_column):
            refuse_fixed_width(head, SEPARATORS, self.label)
        self._header, self._given_by = header, f"--{open_options.side}-columns" if open_options.given_columns else None
        self.separator, self._open_options = header.separator, open_options
        self.format = ", ".join(
            filter(None, [f"text split at {header.separator!r}", stream.compression, stream.encoding])
        )

        body = head[header.body :]
        names = _with_blanks_named(header.names)
        if not header.names[-1] and len(names) > 1:  # Separators that trail the header need not trail the lines.
            widest = split_fields(body, header.separator, most=SAMPLE_ROWS).most_fields
            while not header.names[len(names) - 1] and widest < len(names):
                names.pop()
        elif (found := split_fields(body, header.separator, [0], len(names) + 1, most=20)).bounds.size and (
            self._lacks_a_name(body, len(names)) and margins.has_row_names(found.texts(1), header.line, body)
        ):
            names = _with_blanks_named(["", *header.names])
        if header.has_keys:
            check_header(names, self.label)
        else:  # The line may be data: the missing keys are the fault to report.
            check_header([str(position) for position in range(len(names))], self.label)
            names = names if len(set(names)) == len(names) else list(_numbered_apart(names))
        self._names = names
        first = self._split(body[: self._start_of_notes(body)], names, SAMPLE_ROWS)
        if (header.has_keys or not open_options.key_names) and not len(first.bounds):
            self._check(first, header.body)
        self.sample = pl.DataFrame(_apart(first.texts(len(names)), names))
        if header.line and (header.has_keys or not open_options.key_names):
            self._skip_labels(body)

    def _lacks_a_name(self, body: bytes, names: int) -> bool:
        found = split_fields(body, self._header.separator, width=names, most=1)
        return bool(self._header.line) and found.status == TOO_MANY_FIELDS

    def _skip_labels(self, body: bytes) -> None:
        if rows := margins.label_rows(self.sample):
            place = self._locate(body, self._header.body, 0)
            self._warn("label-row", f"In {place}: {plural(rows, 'row')} of labels or units was skipped.")
            self._header = self._header._replace(body=self._header.body + self._split(body, [], rows).position)
            self.sample = self.sample.slice(rows)

    def _start_of_notes(self, text: bytes) -> int:
        keys = len(self._open_options.key_names)
        return margins.start_of_notes(text, self._header.separator, len(self._names), keys)

    def _warn(self, code: str, text: str) -> None:
        """Of many files, only the first is named."""
        if all(own.code != code for own in self._open_options.warnings):
            self._open_options.warnings.append(Notice(code, text))

    def _without_notes(self, size: int) -> Iterator[tuple[bytes, float]]:
        """The stream's blocks. The last few are held back until it is known that they are the last."""
        held: deque[tuple[bytes, float]] = deque()
        offset = 0
        for block in self._stream.blocks(size):
            held.append(block)
            while sum(len(text) for text, _ in held) - len(held[0][0]) >= margins.FOOTER_BYTES:
                offset += len(held[0][0])
                yield held.popleft()
        last, first = b"".join(text for text, _ in held), max(self._header.body - offset, 0)
        end = first + self._start_of_notes(last[first:])
        if end < len(last):
            self._warn(
                "notes", f"In {self.label}, the notes from line {self._stream.line_at(offset + end)} on were skipped."
            )
        yield last[:end], 1.0

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Blocks of whole records."""
        offset, done, rest = 0, 0.0, b""
        for lines, progress in self._without_notes(min(max(request.piece_bytes // 6, 4096), MAX_BLOCK_BYTES)):
            text = rest + lines if rest else lines
            skipped = min(max(self._header.body - offset, 0), len(text))
            text, offset = text[skipped:], offset + skipped
            end = self._end_of_records(text)
            rest = text[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise self._stream.line_too_long()
            if end:
                yield self._piece(text[:end], offset, request, progress - done)
                offset, done = offset + end, progress
        if rest:
            yield self._piece(rest, offset, request, 0.0)

    def _end_of_records(self, text: bytes) -> int:
        """Where to cut whole lines, so that a quoted line break stays with its record."""
        if self._header.separator == "\t" or b'"' not in text:
            return len(text)
        found = split_fields(text, self._header.separator, width=len(self._names))
        return found.position if found.status == OPEN_QUOTE else len(text)

    def _piece(self, text: bytes, offset: int, request: Request, share: float) -> Piece:
        return Piece(
            partial(self._read, text, offset, request.columns, request.numbers),
            partial(self._locate, text, offset),
            share,
        )

    def _split(self, text: bytes, wanted: list[str], most: int = 0) -> Fields:
        positions = {name: position for position, name in enumerate(self._names)}
        header, width = self._header, len(self._names)
        return split_fields(text, header.separator, [positions[name] for name in wanted], width, header.line, most)

    def _read(self, text: bytes, offset: int, columns: Sequence[str], numbers: frozenset[str]) -> pl.DataFrame:
        texts, counts = ([name for name in columns if (name in numbers) == is_number] for is_number in (False, True))
        found = self._split(text, texts + counts)
        self._check(found, offset)
        if counts and (parsed := found.whole_numbers(len(counts))) is not None:
            made = _apart(found.texts(len(texts)), texts) | _apart(parsed, counts)
        else:
            made = _apart(found.texts(len(columns)), texts + counts)
        return pl.DataFrame({name: made[name] for name in columns})

    def _locate(self, text: bytes, offset: int, row: int) -> str:
        through = self._split(text, [], row + 1)
        return f"{self.label}, line {self._stream.line_at(offset + through.position - 1)}"

    def _check(self, found: Fields, offset: int) -> None:
        if found.status == FINE:
            return
        counts = f"it has {plural(found.fields, 'field')} where {self._given_by or 'the header'} has {len(self._names)}"
        cause = {
            TOO_FEW_FIELDS: f"{counts}. The file is cut short or damaged; a note has to start with #",
            TOO_MANY_FIELDS: f"{counts}. Put a field that holds {self._header.separator!r} in quotes",
            OPEN_QUOTE: "a quote opens and does not close. The file is cut short, or the quote is a stray one",
            CONTROL_CHARACTER: "it holds a control character. The file is damaged, or needs --encoding",
        }[found.status]
        raise InputError(f"In {self.label}, line {self._stream.line_at(offset + found.position)}: {cause}.")


def _apart(stacked: pl.Series, names: list[str]) -> dict[str, pl.Series]:
    rows = len(stacked) // max(len(names), 1)
    return {name: stacked.slice(position * rows, rows) for position, name in enumerate(names)}


def _with_blanks_named(names: list[str]) -> list[str]:
    """A file that pandas has read and written again has both a blank name and the one that it gave the last."""
    taken = set(names)

    def unused(position: int) -> str:
        spellings = (f"{UNNAMED}{position}" + (f".{repeat}" if repeat else "") for repeat in count())
        return next(name for name in spellings if name not in taken)

    return [name or unused(position) for position, name in enumerate(names)]


def _numbered_apart(names: list[str]) -> Iterator[str]:
    seen: set[str] = set()
    for position, name in enumerate(names):
        yield f"{UNNAMED}{position}" if name in seen else name
        seen.add(name)
