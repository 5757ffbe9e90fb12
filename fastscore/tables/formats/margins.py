"""What a text file has around its records: rows of labels above them, R's row names beside them, and notes below."""

import csv
import re

import polars as pl

from fastscore.tables.columns import numbers

FOOTER_BYTES = 65_536  # How far from its end a file's notes may begin.
MOST_LABEL_ROWS = 3
_NUMERIC_START = re.compile(r"[-+−.]?\d")
_NOTE_START = re.compile(
    r"(data )?(sources?|(foot)?notes?|quelle|fuente|copyright|last updated?|generated|downloaded|extracted)\b[^,;\t]*:"
    r"|[©†‡¹²³]|\*+ ?\w|[-_=]{3}|\(\d[\d,]* rows?( affected)?\)|\d+ rows? (selected|in set)|[(\[][a-z\d][)\]] \w",
    re.IGNORECASE,
)


def has_row_names(first_fields: pl.Series, header: bytes, body: bytes) -> bool:
    """Of a file whose lines all have one more field than its header: whether that is how `write.table` left it."""
    positions = first_fields.cast(pl.Int64, strict=False)
    are_positions = not positions.has_nulls() and positions.is_sorted()
    return first_fields.n_unique() == len(first_fields) and (are_positions or header[:1] == body[:1] == b'"')


def label_rows(sample: pl.DataFrame) -> int:
    """How many of the first rows have words wherever the rest have numbers or dates, and share nothing with them."""
    rows = sample.head(MOST_LABEL_ROWS + 20).rows()
    for count in range(min(MOST_LABEL_ROWS, len(rows) - 1), 0, -1):
        columns = [[own for own in column if own] for column in zip(*rows[count:], strict=True)]
        typed = [at for at, own in enumerate(columns) if 2 * sum(map(_is_numeric, own)) > len(own) > 0]
        if all(_is_label_row(row, typed, sample.slice(count)) for row in rows[:count]):
            return count
    return 0


def _is_numeric(text: str) -> bool:
    return bool(_NUMERIC_START.match(text))


def _is_label_row(row: tuple[str | None, ...], typed: list[int], rest: pl.DataFrame) -> bool:
    filled = [text for at in typed if (text := row[at])]
    if filled and not any(text and text.strip("-–— ") for text in row):  # A dash stands for no unit.
        return True
    if not filled or any(map(_is_numeric, filled)):
        return False
    if len(typed) == 1 and any(map(str.isdigit, filled[0])):  # A mistyped count.
        return False
    marks = numbers.tidy(pl.Series(filled))
    if marks.has_nulls() or (numbers.is_withheld(marks) | numbers.looks_numeric(marks)).any():
        return False
    return not any(text and text in rest.to_series(at) for at, text in enumerate(row))


def start_of_notes(text: bytes, separator: str, width: int, keys: int) -> int:
    """Where the notes begin in a file's last lines, or their end if there are none.

    A last line that could be the start of a record is no note, so a file that was cut short is still refused.
    """
    first = text.find(b"\n", len(text) - FOOTER_BYTES) + 1 if len(text) > FOOTER_BYTES else 0
    lines, position, found = text[first:].splitlines(keepends=True), len(text), len(text)
    for number in reversed(range(len(lines) if width > 1 else 0)):
        line, position = lines[number], position - len(lines[number])
        fields = [own.strip() for own in next(csv.reader([line.decode().strip("\r\n")], delimiter=separator), [])]
        filled = [own for own in fields if own]
        if not filled or line.startswith(b"#"):
            continue
        is_announced = bool(_NOTE_START.match(filled[0]))
        is_record = len(fields) >= width and len(filled) > 1
        if is_record and (not is_announced or _is_numeric(filled[-1])) and len(fields) == width:
            break
        start = line.partition(separator.encode())[0].strip()
        if text.count(b'"', position) % 2 or (
            start and (b"\n" + start in text[:position] or text.startswith(start)) and position
        ):
            continue  # It is within a quoted field, or starts as a record does.
        is_apart = number > 0 and not lines[number - 1].strip(b' \r\n"' + separator.encode())
        words, is_whole = len(filled[0].split()), line.endswith(b"\n")
        is_prose = words > 2 and filled[0].endswith(".")
        lacks_keys = words > 1 and is_whole and (len(fields) < width or keys > 1)
        if is_announced or (len(filled) == 1 and (is_prose or lacks_keys or (is_apart and (is_whole or words > 2)))):
            found = position
    return found
