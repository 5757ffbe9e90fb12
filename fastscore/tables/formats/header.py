"""Finding the separator and the header of delimited text, under any title or comments."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fastscore.kernels.splitting import OPEN_QUOTE
from fastscore.tables.formats.fields import Fields, split_fields
from fastscore.tables.source import OpenOptions, fold

SEPARATORS = ",\t;|"
LINES_SEARCHED = 200
_QUOTE_SEARCH_BYTES = 65_536  # How far past its line a quoted name may close.


class Header(NamedTuple):
    """The header of a text, or a line that is being tried as the header."""

    separator: str
    names: list[str]
    line: bytes  # As it is written. It is empty if the text has no header, and the user gave the names.
    body_start: int  # The offset of the first record.
    has_keys: bool  # Whether it holds the key columns, and so is surely not a line of counts.


class _Regularity(NamedTuple):
    """How well a separator splits some lines. The greater is the better."""

    lines: int  # How many lines have the commonest number of fields.
    width: int  # That number of fields.


def find_header(head: bytes, open_options: OpenOptions) -> Header | None:
    """Find the first line with all the key columns, or else the first that is like the rest.

    Returns None if the head holds no text.
    """
    separators = open_options.reading.separator or SEPARATORS
    present = [separator for separator in separators if separator.encode() in head] or [separators[0]]
    splittings = [_first_lines(head, separator) for separator in present]
    if not any(splittings):
        return None
    if open_options.given_columns:
        return _with_given_names(open_options.given_columns, splittings)
    splittings.sort(key=_regularity, reverse=True)
    if open_options.key_names:
        for lines in splittings:
            if header := _line_naming(open_options.key_names, lines):
                return header
    most_regular = next(lines for lines in splittings if lines)
    return _first_like_the_rest(most_regular)


def _first_lines(head: bytes, separator: str) -> list[Header]:
    """Split each of the first lines that is not empty, as if it were the header."""
    lines: list[Header] = []
    start = 0
    while start < len(head) and len(lines) < LINES_SEARCHED:
        newline = head.find(b"\n", start)
        end = len(head) if newline < 0 else newline + 1
        record = _first_record(head[start:end], separator)
        if record.status == OPEN_QUOTE:  # A name may hold a line break.
            record = _first_record(head[start : end + _QUOTE_SEARCH_BYTES], separator)
        if record.records:
            names = [name or "" for name in record.texts(record.last_width).to_list()]
            body_start = start + record.position
            lines.append(Header(separator, names, head[start:body_start], body_start, has_keys=False))
        start = end
    return lines


def _first_record(text: bytes, separator: str) -> Fields:
    most_fields = text.count(separator.encode()) + 1
    return split_fields(text, separator, range(most_fields), most_records=1)


def _with_given_names(given: Sequence[str], splittings: list[list[Header]]) -> Header:
    """Make a header of the user's names, with the separator that most often gives that many fields."""

    def fitting_lines(lines: list[Header]) -> int:
        return sum(len(line.names) == len(given) for line in lines)

    lines = max(splittings, key=fitting_lines)
    if written := _line_naming(given, lines[:1]):  # The text has a header after all.
        return written._replace(names=list(given))
    return Header(lines[0].separator, list(given), line=b"", body_start=0, has_keys=True)


def _line_naming(key_names: Sequence[str], lines: list[Header]) -> Header | None:
    """Find the line that names all the keys. It may be written as a comment, unless a plain one follows."""
    keys = set(map(fold, key_names))
    commented = None
    for line in lines:
        names = line.names
        is_comment = line.line.startswith(b"#") and fold(names[0]) not in keys
        if is_comment:
            names = [names[0].lstrip("# "), *names[1:]]
        if keys <= set(map(fold, names)) and _has_several(names):
            if not is_comment:
                return line._replace(has_keys=True)
            commented = line._replace(names=names, has_keys=True)
    return commented


def _first_like_the_rest(lines: list[Header]) -> Header:
    """Find the first line with the commonest number of fields, passing over titles, comments and names of groups."""
    width = _regularity(lines).width
    regular = [line for line in lines if len(line.names) == width and not line.line.startswith(b"#")]
    candidates = [line for line in regular if _has_several(line.names)] or lines
    return candidates[1] if _starts_with_group_names(candidates) else candidates[0]


def _has_several(names: list[str]) -> bool:
    """Tell whether more than one of some names is not blank."""
    return len(names) - names.count("") > 1


def _regularity(lines: list[Header]) -> _Regularity:
    lines_by_width = Counter(len(line.names) for line in lines if len(line.names) > 1)
    regularities = [_Regularity(count, width) for width, count in lines_by_width.items()]
    return max(regularities, default=_Regularity(lines=0, width=1))


def _starts_with_group_names(lines: list[Header]) -> bool:
    """Tell whether the first line names only groups of columns, as merged cells do, above a word for each column."""
    if len(lines) < 3 or all(lines[0].names[1:]):
        return False
    names = lines[1].names
    records = [line.names for line in lines[2:]]
    are_distinct_words = all(name[:1].isalpha() for name in names) and len(set(names)) == len(names)
    if not are_distinct_words:
        return False
    for record in records:
        if any(name == value for name, value in zip(names, record, strict=False)):
            return False  # A word that comes again in its column is a value.
    return any(value[:1].isdigit() for value in records[0])
