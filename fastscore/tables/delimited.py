"""CSV, TSV and their kin, read in blocks that threads parse side by side."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count

import polars as pl

from fastscore.errors import InputError, plural
from fastscore.kernels import text as splitter
from fastscore.tables.header import find_header, rewrite
from fastscore.tables.source import SAMPLE_ROWS, Opening, Piece, Request, check_header, sentence
from fastscore.tables.streams import MAX_LINE_BYTES, TextStream

MAX_BLOCK_BYTES = 8_000_000
UNNAMED = "Unnamed: "  # What pandas calls a column without a name, too.


class DelimitedSource:
    """One file of delimited text."""

    def __init__(self, stream: TextStream, opening: Opening) -> None:
        self.label, self._stream = stream.label, stream
        head = stream.head()
        header = find_header(head, opening)
        if header is None:
            raise InputError(f"{sentence(self.label)} has no rows: it is empty, or is not a table.")
        self._header, self._given_by = header, f"--{opening.side}-columns" if opening.given_columns else None
        self.separator: str | None = header.separator
        self.format = ", ".join(
            filter(None, [f"text split at {header.separator!r}", stream.compression, stream.encoding])
        )

        body = head[header.body :]
        names = _with_blanks_named(header.names)
        if not header.names[-1] and len(names) > 1:  # Separators that trail the header need not trail the lines.
            lines = rewrite(body, header.separator, most=SAMPLE_ROWS).as_lists()
            while not header.names[len(names) - 1] and all(len(line) < len(names) for line in lines):
                names.pop()
        if header.has_keys:
            check_header(names, self.label)
        else:  # The line may be data: the missing keys are the fault to report.
            check_header([str(position) for position in range(len(names))], self.label)
            names = names if len(set(names)) == len(names) else list(_numbered_apart(names))
        self._names = names
        first = rewrite(body, header.separator, len(names), header.line, SAMPLE_ROWS)
        if header.has_keys and not first.records:
            self._check(first.status, first.fields, header.body + first.position)
        self.sample = self._parse(first.text, dict.fromkeys(names, pl.String()))

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Blocks of whole records."""
        offset, done, rest = 0, 0.0, b""
        for lines, progress in self._stream.blocks(min(max(request.piece_bytes // 6, 4096), MAX_BLOCK_BYTES)):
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
        found = rewrite(text, self._header.separator, len(self._names))
        return found.position if found.status == splitter.OPEN_QUOTE else len(text)

    def _piece(self, text: bytes, offset: int, request: Request, share: float) -> Piece:
        return Piece(partial(self._read, text, offset, request), partial(self._locate, text, offset), share)

    def _read(self, text: bytes, offset: int, request: Request) -> pl.DataFrame:
        clean = rewrite(text, self._header.separator, len(self._names), self._header.line)
        self._check(clean.status, clean.fields, offset + clean.position)
        as_text: dict[str, pl.DataType] = dict.fromkeys(request.columns, pl.String())
        if request.numbers and (number_type := request.number_type()) is not None:
            with suppress(pl.exceptions.ComputeError):
                return self._parse(clean.text, as_text | dict.fromkeys(request.numbers, number_type))
        return self._parse(clean.text, as_text)

    def _parse(self, clean: bytes, wanted: dict[str, pl.DataType]) -> pl.DataFrame:
        if not clean:
            return pl.DataFrame(schema=wanted)
        positions = {name: position for position, name in enumerate(self._names)}
        frame = pl.read_csv(
            # A first record of blanks keeps Polars from taking a key for a byte order mark or a gzip stream.
            bytes([splitter.FIELD_END] * len(self._names) + [splitter.RECORD_END])[1:] + clean,
            has_header=False,
            separator=chr(splitter.FIELD_END),
            eol_char=chr(splitter.RECORD_END),
            quote_char=None,
            schema={str(positions[name]): wanted.get(name, pl.String) for name in self._names},
            columns=None if list(wanted) == self._names else [positions[name] for name in wanted],
        ).slice(1)
        frame.columns = list(wanted)
        return frame

    def _locate(self, text: bytes, offset: int, row: int) -> str:
        through = rewrite(text, self._header.separator, len(self._names), self._header.line, row + 1)
        return f"{self.label}, line {self._stream.line_at(offset + through.position - 1)}"

    def _check(self, status: int, fields: int, offset: int) -> None:
        if status == splitter.FINE:
            return
        counts = f"it has {plural(fields, 'field')} where {self._given_by or 'the header'} has {len(self._names)}"
        cause = {
            splitter.TOO_FEW_FIELDS: f"{counts}. The file is cut short or damaged; a note has to start with #",
            splitter.TOO_MANY_FIELDS: f"{counts}. Put a field that holds {self._header.separator!r} in quotes",
            splitter.OPEN_QUOTE: "a quote opens and does not close. The file is cut short, or the quote is a stray one",
            splitter.CONTROL_CHARACTER: "it holds a control character. The file is damaged, or needs --encoding",
        }[status]
        raise InputError(f"In {self.label}, line {self._stream.line_at(offset)}: {cause}.")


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
