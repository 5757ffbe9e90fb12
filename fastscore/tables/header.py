"""Finding the separator and the header of delimited text, under any title or comments."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fastscore.kernels import text as splitter
from fastscore.tables.source import Opening, fold

SEPARATORS = ",\t;|"
LINES_SEARCHED = 200


class Rewritten(NamedTuple):
    """What `kernels.text.rewrite` made of some text."""

    text: bytes
    status: int
    position: int  # Where it stopped.
    records: int
    fields: int  # Of the last record that it saw.

    def as_lists(self) -> list[list[str]]:
        """The records' fields."""
        records = self.text.decode().split(chr(splitter.RECORD_END))[:-1]
        return [record.split(chr(splitter.FIELD_END)) for record in records]


class Header(NamedTuple):
    """How a text starts."""

    separator: str
    names: list[str]
    line: bytes
    body: int  # The offset of the first record.
    has_keys: bool  # Whether it holds the key columns, and so is surely not a line of counts.


def rewrite(text: bytes, separator: str, width: int = 0, header: bytes = b"", most: int = 1 << 62) -> Rewritten:
    """Split whole lines into fields."""
    source = np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8)
    out, report = np.empty(len(source) + 1, np.uint8), np.zeros(5, np.int64)
    splitter.rewrite(source, ord(separator), width, np.frombuffer(header, np.uint8), most, out, report)
    status, position, written, records, fields = report.tolist()
    return Rewritten(out[:written].tobytes(), status, position, records, fields)


def _lines(head: bytes, separator: str) -> list[Header]:
    """Each of the first lines that is not empty, read as if it were the header."""
    found: list[Header] = []
    start = 0
    while start < len(head) and len(found) < LINES_SEARCHED:
        end = head.find(b"\n", start) + 1 or len(head)
        record = rewrite(head[start:end], separator, most=1)
        if record.status == splitter.OPEN_QUOTE:  # A name may hold a line break.
            record = rewrite(head[start : end + 65_536], separator, most=1)
        if record.records:
            body = start + record.position
            found.append(Header(separator, record.as_lists()[0], head[start:body], body, False))
        start = end
    return found


def _holding(keys: set[str], lines: list[Header]) -> Header | None:
    """The line that names the keys. It may be written as a comment, unless a plain one follows."""
    commented = None
    for line in lines:
        is_comment = line.line.startswith(b"#") and fold(line.names[0]) not in keys
        names = [line.names[0].lstrip("# "), *line.names[1:]] if is_comment else line.names
        if keys <= set(map(fold, names)) and sum(map(bool, names)) > 1:
            if not is_comment:
                return line._replace(has_keys=True)
            commented = line._replace(names=names, has_keys=True)
    return commented


def _regularity(lines: list[Header]) -> tuple[int, int]:
    """How many lines have the commonest number of fields, and that number."""
    widths = Counter(len(line.names) for line in lines if len(line.names) > 1)
    return max(((lines, width) for width, lines in widths.items()), default=(0, 1))


def find_header(head: bytes, opening: Opening) -> Header | None:
    """The first line with all the key columns, or else the first that is like the rest. None for no text."""
    separators = opening.reading.separator or SEPARATORS
    present = [separator for separator in separators if separator.encode() in head] or [separators[0]]
    readings = [_lines(head, separator) for separator in present]
    if not any(readings):
        return None
    if given := opening.given_columns:
        lines = max(readings, key=lambda lines: sum(len(line.names) == len(given) for line in lines))
        if own := _holding(set(map(fold, given)), lines[:1]):
            return own._replace(names=list(given))
        return Header(lines[0].separator, list(given), b"", 0, True)
    readings.sort(key=_regularity, reverse=True)
    if opening.key_names:
        for lines in readings:
            if header := _holding(set(map(fold, opening.key_names)), lines):
                return header
    lines = next(lines for lines in readings if lines)
    width = _regularity(lines)[1]
    like_the_rest = (line for line in lines if len(line.names) == width and not line.line.startswith(b"#"))
    return next((line for line in like_the_rest if sum(map(bool, line.names)) > 1), lines[0])
