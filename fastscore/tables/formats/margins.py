"""What a text file has around its records: rows of labels above them, R's row names beside them, and notes below."""

import csv
import re
import string

import polars as pl

from fastscore.tables.columns import numbers

FOOTER_BYTES = 65_536  # How far from its end a file's notes may begin.
MOST_LABEL_ROWS = 3
_RECORDS_COMPARED = 20  # The rows below the labels that show which columns hold numbers.
_NUMERIC_START = re.compile(r"[-+−.]?\d")
# "Source: …", a footnote's mark, a rule, a database's count of rows, or "(a) …".
_NOTE_START = re.compile(
    r"(data )?(sources?|(foot)?notes?|quelle|fuente|copyright|last updated?|generated|downloaded|extracted)\b[^,;\t]*:"
    r"|[©†‡¹²³]|\*+ ?\w|[-_=]{3}|\(\d[\d,]* rows?( affected)?\)|\d+ rows? (selected|in set)|[(\[][a-z\d][)\]] \w",
    re.IGNORECASE,
)


def has_row_names(first_fields: pl.Series, header: bytes, body: bytes) -> bool:
    """Tell whether the extra first field of each line is a row name, as R's `write.table` leaves it.

    Row names are distinct, and either are rising numbers or are quoted as the header is.
    """
    positions = first_fields.cast(pl.Int64, strict=False)
    are_positions = not positions.has_nulls() and positions.is_sorted()
    are_quoted = header.startswith(b'"') and body.startswith(b'"')
    are_distinct = first_fields.n_unique() == len(first_fields)
    return are_distinct and (are_positions or are_quoted)


def label_rows(sample: pl.DataFrame) -> int:
    """Count the first rows that have words wherever the rest have numbers or dates, and share nothing with them."""
    rows = sample.head(MOST_LABEL_ROWS + _RECORDS_COMPARED).rows()
    for count in range(min(MOST_LABEL_ROWS, len(rows) // 2), 0, -1):  # Labels are no more than the records.
        columns = list(zip(*rows[count:], strict=True))
        first_cells = zip(rows[0], columns, strict=True)
        if any(text and text[0] in string.digits and _is_mostly_numeric(column) for text, column in first_cells):
            continue  # One number shows that the first row is a record, as it nearly always is.
        numeric_columns = [position for position, column in enumerate(columns) if _is_mostly_numeric(column)]
        if all(_is_label_row(row, numeric_columns, sample.slice(count)) for row in rows[:count]):
            return count
    return 0


def _starts_as_number(text: str) -> bool:
    return bool(_NUMERIC_START.match(text))


def _is_mostly_numeric(column: tuple[str | None, ...]) -> bool:
    filled = [text for text in column if text]
    return 2 * sum(map(_starts_as_number, filled)) > len(filled)


def _is_label_row(row: tuple[str | None, ...], numeric_columns: list[int], records: pl.DataFrame) -> bool:
    """Tell whether a row holds labels or units for the records below it."""
    labels = [text for position in numeric_columns if (text := row[position])]
    if not labels:
        return False
    has_only_dashes = not any(text.strip("-–— ") for text in row if text)
    if has_only_dashes:  # A dash stands for no unit.
        return True
    if any(map(_starts_as_number, labels)):
        return False
    if len(numeric_columns) == 1 and any(map(str.isdigit, labels[0])):  # A mistyped count.
        return False
    tidied = numbers.tidy(pl.Series(labels))
    if tidied.has_nulls() or (numbers.is_withheld(tidied) | numbers.looks_numeric(tidied)).any():
        return False  # A mark for a missing or withheld count is no label.
    return not any(text in records.to_series(position) for position, text in enumerate(row) if text)


def start_of_notes(text: bytes, separator: str, width: int, keys: int) -> int:
    """Find where the notes begin in a file's last lines, or return their end if there are none.

    A record has `width` fields, of which so many are `keys`. A last line that could be the start of a record is no
    note, so a file that was cut short is still refused.
    """
    if width <= 1:
        return len(text)
    search_start = 0
    if len(text) > FOOTER_BYTES:
        newline = text.find(b"\n", len(text) - FOOTER_BYTES)
        if newline < 0:  # The last line begins too far from the end to be a note.
            return len(text)
        search_start = newline + 1
    lines = text[search_start:].splitlines(keepends=True)

    notes_start = line_start = len(text)
    for number in reversed(range(len(lines))):
        line = lines[number]
        line_start -= len(line)
        fields = _fields_of(line, separator)
        if not any(fields) or line.startswith(b"#"):
            continue
        if _is_record(fields, width):
            break
        is_within_quotes = text.count(b'"', line_start) % 2 == 1
        if is_within_quotes or _starts_like_an_earlier_line(line, text[:line_start], separator):
            continue
        follows_blank = number > 0 and not lines[number - 1].strip(b' \r\n"' + separator.encode())
        if _is_note(fields, width, keys, is_whole=line.endswith(b"\n"), follows_blank=follows_blank):
            notes_start = line_start
    return notes_start


def _fields_of(line: bytes, separator: str) -> list[str]:
    reader = csv.reader([line.decode().strip("\r\n")], delimiter=separator)
    return [field.strip() for field in next(reader, [])]


def _is_record(fields: list[str], width: int) -> bool:
    """Tell whether a line is surely a record. One that starts as a note does must also end in a number."""
    filled = [field for field in fields if field]
    if len(fields) != width or len(filled) < 2:
        return False
    return not _NOTE_START.match(filled[0]) or _starts_as_number(filled[-1])


def _starts_like_an_earlier_line(line: bytes, earlier: bytes, separator: str) -> bool:
    """Tell whether a line's first field also starts a line above it, as the key of a record may."""
    first_field = line.partition(separator.encode())[0].strip()
    if not first_field:
        return False
    return earlier.startswith(first_field) or b"\n" + first_field in earlier


def _is_note(fields: list[str], width: int, keys: int, *, is_whole: bool, follows_blank: bool) -> bool:
    """Tell whether a line that is no record reads as a note. It `is_whole` if it ends in a newline."""
    filled = [field for field in fields if field]
    if _NOTE_START.match(filled[0]):
        return True
    if len(filled) > 1:
        return False
    words = len(filled[0].split())
    is_sentence = words > 2 and filled[0].endswith(".")
    lacks_keys = words > 1 and is_whole and (len(fields) < width or keys > 1)
    stands_apart = follows_blank and (is_whole or words > 2)
    return is_sentence or lacks_keys or stands_apart
