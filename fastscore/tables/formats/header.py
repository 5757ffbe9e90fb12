"""Finding the separator and the header of delimited text, under any title or comments."""

from collections import Counter
from typing import NamedTuple

from fastscore.kernels.splitting import OPEN_QUOTE
from fastscore.tables.formats.fields import Fields, split_fields
from fastscore.tables.source import OpenOptions, fold

SEPARATORS = ",\t;|"
LINES_SEARCHED = 200


class Header(NamedTuple):
    """How a text starts."""

    separator: str
    names: list[str]
    line: bytes
    body: int  # The offset of the first record.
    has_keys: bool  # Whether it holds the key columns, and so is surely not a line of counts.


def _first_record(lines: bytes, separator: str) -> Fields:
    return split_fields(lines, separator, range(lines.count(separator.encode()) + 1), most=1)


def _lines(head: bytes, separator: str) -> list[Header]:
    """Each of the first lines that is not empty, read as if it were the header."""
    found: list[Header] = []
    start = 0
    while start < len(head) and len(found) < LINES_SEARCHED:
        end = head.find(b"\n", start) + 1 or len(head)
        record = _first_record(head[start:end], separator)
        if record.status == OPEN_QUOTE:  # A name may hold a line break.
            record = _first_record(head[start : end + 65_536], separator)
        if len(record.bounds):
            body, names = start + record.position, [name or "" for name in record.texts(record.fields).to_list()]
            found.append(Header(separator, names, head[start:body], body, False))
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


def _starts_with_group_names(lines: list[Header]) -> bool:
    """Whether the first line names only groups of columns, as merged cells do, above a line with a word for each."""
    if len(lines) < 3 or all(lines[0].names[1:]):
        return False
    names, records = lines[1].names, lines[2:]
    are_words = all(name[:1].isalpha() for name in names) and len(set(names)) == len(names)
    come_again = any(name == value for line in records for name, value in zip(names, line.names, strict=False))
    return are_words and not come_again and any(value[:1].isdigit() for value in records[0].names)


def find_header(head: bytes, open_options: OpenOptions) -> Header | None:
    """The first line with all the key columns, or else the first that is like the rest. None for no text."""
    separators = open_options.reading.separator or SEPARATORS
    present = [separator for separator in separators if separator.encode() in head] or [separators[0]]
    readings = [_lines(head, separator) for separator in present]
    if not any(readings):
        return None
    if given := open_options.given_columns:
        lines = max(readings, key=lambda lines: sum(len(line.names) == len(given) for line in lines))
        if own := _holding(set(map(fold, given)), lines[:1]):
            return own._replace(names=list(given))
        return Header(lines[0].separator, list(given), b"", 0, True)
    readings.sort(key=_regularity, reverse=True)
    if open_options.key_names:
        for lines in readings:
            if header := _holding(set(map(fold, open_options.key_names)), lines):
                return header
    lines = next(lines for lines in readings if lines)
    width = _regularity(lines)[1]
    like_the_rest = [line for line in lines if len(line.names) == width and not line.line.startswith(b"#")]
    filled = [line for line in like_the_rest if sum(map(bool, line.names)) > 1] or lines
    return filled[1] if _starts_with_group_names(filled) else filled[0]
