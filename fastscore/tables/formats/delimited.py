"""CSV, TSV and their kin, read in blocks that threads parse side by side."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from fastscore.core.errors import InputError, plural
from fastscore.core.notices import Notice
from fastscore.kernels.splitting import CONTROL_CHARACTER, FINE, OPEN_QUOTE, TOO_FEW_FIELDS, TOO_MANY_FIELDS
from fastscore.tables.formats import margins
from fastscore.tables.formats.fields import Fields, split_fields
from fastscore.tables.formats.header import SEPARATORS, Header, find_header
from fastscore.tables.formats.refused import refuse_fixed_width
from fastscore.tables.locating.streams import MAX_LINE_BYTES, TextBlock, TextStream
from fastscore.tables.source import (
    SAMPLE_ROWS,
    OpenOptions,
    Piece,
    PieceRequest,
    Source,
    check_header,
    find_column,
    sentence,
)

MAX_BLOCK_BYTES = 24_000_000
UNNAMED = "Unnamed: "  # What pandas calls a column without a name, too.
_ROW_NAMES_CHECKED = 20


class DelimitedSource(Source):
    """One file of delimited text. An `offset` is a place in its text, once that is decompressed and is UTF-8."""

    def __init__(self, stream: TextStream, open_options: OpenOptions) -> None:
        self.label = stream.label
        self._stream = stream
        self._open_options = open_options
        head = stream.head()
        self._header = header = _checked_header(head, open_options, self.label)
        self.separator = header.separator
        traits = [f"text split at {header.separator!r}", stream.compression, stream.encoding]
        self.format = ", ".join(trait for trait in traits if trait)

        body = head[header.body_start :]
        self._names = _checked_names(_column_names(header, body), header.has_keys, self.label)
        fields = self._split(body[: self._start_of_notes(body)], self._names, most_records=SAMPLE_ROWS)
        # Where the keys are missing, that is the fault to report, and not what follows from a wrong header.
        is_header_trusted = header.has_keys or not open_options.key_names
        if is_header_trusted and not fields.records:
            self._refuse_faults(fields, header.body_start)
        self.sample = pl.DataFrame(_unstacked(fields.texts(len(self._names)), self._names))
        if is_header_trusted and header.line:
            self._skip_labels(body)

    def _skip_labels(self, body: bytes) -> None:
        """Move the start of the body past any rows of labels or units, with a warning."""
        rows = margins.label_rows(self.sample)
        if not rows:
            return
        place = self._locate(body, self._header.body_start, row=0)
        self._warn("label-row", f"In {place}: {plural(rows, 'row')} of labels or units was skipped.")
        label_bytes = self._split(body, wanted=[], most_records=rows).position
        self._header = self._header._replace(body_start=self._header.body_start + label_bytes)
        self.sample = self.sample.slice(rows)

    def _warn(self, code: str, text: str) -> None:
        """Add a warning unless there is one with its code, so that of many files only the first is named."""
        if all(warning.code != code for warning in self._open_options.warnings):
            self._open_options.warnings.append(Notice(code, text))

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield blocks of whole records."""
        block_bytes = min(max(request.piece_bytes // 6, 4096), MAX_BLOCK_BYTES)
        offset = 0
        progress = 0.0
        open_record = b""  # The lines of a record whose quote the blocks so far have not closed.
        for block in self._blocks_without_notes(block_bytes):
            text = open_record + block.text if open_record else block.text
            if offset < self._header.body_start:
                header_bytes = min(self._header.body_start - offset, len(text))
                text = text[header_bytes:]
                offset += header_bytes
            end = self._end_of_records(text)
            open_record = text[end:]
            if len(open_record) > MAX_LINE_BYTES:
                raise self._stream.line_too_long()
            if end:
                yield self._piece(text[:end], offset, request, share=block.progress - progress)
                offset += end
                progress = block.progress
        if open_record:
            yield self._piece(open_record, offset, request, share=0.0)

    def _blocks_without_notes(self, size: int) -> Iterator[TextBlock]:
        """Yield the stream's blocks, up to any notes. A block is held back for as long as notes could begin in it."""
        held: deque[TextBlock] = deque()
        held_bytes = 0
        offset = 0  # Where the held blocks begin.
        for block in self._stream.blocks(size):
            held.append(block)
            held_bytes += len(block.text)
            while held_bytes - len(held[0].text) >= margins.FOOTER_BYTES:
                held_bytes -= len(held[0].text)
                offset += len(held[0].text)
                yield held.popleft()

        tail = b"".join(block.text for block in held)
        header_bytes = max(self._header.body_start - offset, 0)
        end = header_bytes + self._start_of_notes(tail[header_bytes:])
        if end < len(tail):
            line = self._stream.line_at(offset + end)
            self._warn("notes", f"In {self.label}, the notes from line {line} on were skipped.")
        yield TextBlock(tail[:end], progress=1.0)

    def _start_of_notes(self, text: bytes) -> int:
        keys = len(self._open_options.key_names)
        return margins.start_of_notes(text, self._header.separator, width=len(self._names), keys=keys)

    def _end_of_records(self, text: bytes) -> int:
        """Find where to cut whole lines, so that a quoted line break stays with its record."""
        if self._header.separator == "\t" or b'"' not in text:  # In a TSV, a quote closes on its line.
            return len(text)
        fields = split_fields(text, self._header.separator, width=len(self._names))
        return fields.position if fields.status == OPEN_QUOTE else len(text)

    def _piece(self, text: bytes, offset: int, request: PieceRequest, share: float) -> Piece:
        return Piece(
            read=partial(self._read, text, offset, request.columns, request.numbers),
            locate=partial(self._locate, text, offset),
            share=share,
        )

    def _split(self, text: bytes, wanted: list[str], most_records: int = 0) -> Fields:
        positions = {name: position for position, name in enumerate(self._names)}
        return split_fields(
            text,
            self._header.separator,
            [positions[name] for name in wanted],
            width=len(self._names),
            header=self._header.line,
            most_records=most_records,
        )

    def _read(self, text: bytes, offset: int, columns: Sequence[str], numbers: frozenset[str]) -> pl.DataFrame:
        """Parse some columns of a block. The `numbers` among them stay text, unless all are short whole numbers."""
        text_names = [name for name in columns if name not in numbers]
        number_names = [name for name in columns if name in numbers]
        fields = self._split(text, text_names + number_names)
        self._refuse_faults(fields, offset)
        whole_numbers = fields.whole_numbers(len(number_names)) if number_names else None
        if whole_numbers is None:
            by_name = _unstacked(fields.texts(len(columns)), text_names + number_names)
        else:
            by_name = _unstacked(fields.texts(len(text_names)), text_names) | _unstacked(whole_numbers, number_names)
        return pl.DataFrame({name: by_name[name] for name in columns})

    def _locate(self, text: bytes, offset: int, row: int) -> str:
        """Name the line on which a row of a block ends."""
        end_of_row = self._split(text, wanted=[], most_records=row + 1).position
        return f"{self.label}, line {self._stream.line_at(offset + end_of_row - 1)}"

    def _refuse_faults(self, fields: Fields, offset: int) -> None:
        """Raise, with the line and the cause, if the splitting of a block stopped at a fault."""
        if fields.status == FINE:
            return
        named_by = f"--{self._open_options.side}-columns" if self._open_options.given_columns else "the header"
        widths = f"it has {plural(fields.last_width, 'field')} where {named_by} has {len(self._names)}"
        causes = {
            TOO_FEW_FIELDS: f"{widths}. The file is cut short or damaged; a note has to start with #",
            TOO_MANY_FIELDS: f"{widths}. Put a field that holds {self._header.separator!r} in quotes",
            OPEN_QUOTE: "a quote opens and does not close. The file is cut short, or the quote is a stray one",
            CONTROL_CHARACTER: "it holds a control character. The file is damaged, or needs --encoding",
        }
        line = self._stream.line_at(offset + fields.position)
        raise InputError(f"In {self.label}, line {line}: {causes[fields.status]}.")


def _checked_header(head: bytes, open_options: OpenOptions, label: str) -> Header:
    """Find the header, and refuse text that is empty or has fields of fixed width."""
    header = find_header(head, open_options)
    if header is None:
        raise InputError(f"{sentence(label)} has no rows: it is empty, or is not a table.")
    may_be_one_column = len(open_options.given_columns) == 1 or find_column(header.names[0], open_options.key_names)
    if not (open_options.reading.separator or may_be_one_column):
        refuse_fixed_width(head, SEPARATORS, label)
    return header


def _column_names(header: Header, body: bytes) -> list[str]:
    """Name each column of the records, which may have fewer fields than the header, or one more."""
    names = _with_blanks_named(header.names)
    if len(names) > 1 and not header.names[-1]:  # Separators that trail the header need not trail the lines.
        greatest_width = split_fields(body, header.separator, most_records=SAMPLE_ROWS).greatest_width
        width = len(names)
        while width > greatest_width and not header.names[width - 1]:
            width -= 1
        return names[:width]
    if _has_row_names(header, body):
        return _with_blanks_named(["", *header.names])
    return names


def _has_row_names(header: Header, body: bytes) -> bool:
    """Tell whether each record starts with a name that has no place in the header, as R writes it."""
    if not header.line:
        return False
    width = len(header.names)
    wider = split_fields(body, header.separator, [0], width=width + 1, most_records=_ROW_NAMES_CHECKED)
    if not wider.records:
        return False
    first_record = split_fields(body, header.separator, width=width, most_records=1)
    return first_record.status == TOO_MANY_FIELDS and margins.has_row_names(wider.texts(1), header.line, body)


def _with_blanks_named(names: list[str]) -> list[str]:
    """Name each blank column by its position, as pandas does.

    That name may be taken: a file that pandas has read and written again has both a blank name and the one that it gave
    the last.
    """
    taken = set(names)

    def unused_name(position: int) -> str:
        name = f"{UNNAMED}{position}"
        repeat = 0
        while name in taken:
            repeat += 1
            name = f"{UNNAMED}{position}.{repeat}"
        return name

    return [name or unused_name(position) for position, name in enumerate(names)]


def _checked_names(names: list[str], has_keys: bool, label: str) -> list[str]:
    """Refuse too many names, or a name that a true header repeats.

    A line without the keys may be data. Its repeats are renamed, since the missing keys are the fault to report.
    """
    if has_keys:
        check_header(names, label)
        return names
    check_header([str(position) for position in range(len(names))], label)  # This checks only their number.
    distinct = []
    seen: set[str] = set()
    for position, name in enumerate(names):
        distinct.append(f"{UNNAMED}{position}" if name in seen else name)
        seen.add(name)
    return distinct


def _unstacked(stacked: pl.Series, names: list[str]) -> dict[str, pl.Series]:
    """Cut a series that holds some columns end to end into those columns."""
    rows = len(stacked) // max(len(names), 1)
    return {name: stacked.slice(position * rows, rows) for position, name in enumerate(names)}
