"""Splitting delimited text into fields, strictly, and making columns of them.

Polars pads short lines with nulls and lets a stray quote swallow the lines after it, so it cannot be left to split.
Every text here ends in a newline, and has STOP_WINDOW readable bytes after its end.
"""

import numpy as np

from fastscore.kernels.jit import Bytes, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import STOP_WINDOW, address_of, count_ones, find_stops, flat, pointer
from fastscore.kernels.texts import INLINE_BYTES, copy_words, same_words

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, MINUS, ZERO = b'\t\n\r "#-0'
MOST_DIGITS = 9  # Of a whole number that is sure to fit in 32 bits.

FINE, TOO_FEW_FIELDS, TOO_MANY_FIELDS, OPEN_QUOTE, CONTROL_CHARACTER = range(5)
NOT_QUOTED, NEVER_CLOSED = -1, -2

# What `split_records` reports.
STATUS, POSITION, RECORDS, FIELDS, MOST_FIELDS = range(5)


@inline
def is_control(byte: int) -> bool:
    """NUL, and ASCII's own separators: no text has them, and damaged or wrongly decoded files do."""
    return byte == 0 or byte == 0x1E or byte == 0x1F


@inline
def is_padding(byte: int, separator: int) -> bool:
    """Spaces round a field, and the first half of CRLF."""
    return (byte == SPACE or byte == RETURN or byte == TAB) and byte != separator


@step
def closing_quote(text: Bytes, opening: int, separator: int, across_tabs: bool) -> int:
    """Where the quote at `opening` closes, if it wraps a whole field. In a TSV it must close on its line."""
    several_lines = False
    i = opening + 1
    while i < len(text):
        if text[i] == QUOTE:
            after = i + 1
            while after < len(text) and is_padding(text[after], separator):
                after += 1
            if after == len(text) or text[after] == separator or text[after] == NEWLINE:
                return i
            if text[i + 1] != QUOTE:
                return NEVER_CLOSED if several_lines else NOT_QUOTED
            i += 1
        elif separator == TAB and (text[i] == NEWLINE or (text[i] == TAB and not across_tabs)):
            return NOT_QUOTED
        several_lines |= text[i] == NEWLINE
        i += 1
    return NEVER_CLOSED


@inline
def split_record(
    text: Bytes, i: int, separator: int, across_tabs: bool, places: Ids, bounds: Ids, first: int
) -> tuple[int, int, int, int]:
    """Write the bounds of one record's fields to the flat `bounds`, from `first`.

    Returns a status, where the next record starts, how many fields there are, and how many up to the last that is not
    empty.
    """
    letters, address = flat(text), address_of(text)
    fields = filled = 0
    window, stops = i, find_stops(address + i, separator)
    while True:
        close, has_escapes = NOT_QUOTED, False
        if letters[i] <= QUOTE:
            while is_padding(letters[i], separator):
                i += 1
            close = closing_quote(text, i, separator, across_tabs) if letters[i] == QUOTE else NOT_QUOTED
            if close == NEVER_CLOSED:
                return OPEN_QUOTE, i, fields, filled
        start = i
        if close != NOT_QUOTED:
            start, i = i + 1, close
            for inside in range(start, close):
                if is_control(letters[inside]):
                    return CONTROL_CHARACTER, inside, fields, filled
                has_escapes |= (letters[inside] == QUOTE) | (letters[inside] == RETURN)
        while True:
            ahead = stops >> min(i - window, 63)
            while not ahead:
                i = window = max(i, window + STOP_WINDOW)
                ahead = stops = find_stops(address + i, separator)
            i += count_ones(ahead - 1 & ~ahead)
            if letters[i] == separator or letters[i] == NEWLINE:
                break
            if is_control(letters[i]):
                return CONTROL_CHARACTER, i, fields, filled
            i += 1
        end = i if close == NOT_QUOTED else close
        while end > start and letters[end - 1] <= SPACE and is_padding(letters[end - 1], separator):
            end -= 1
        if fields < len(places) and flat(places)[fields] >= 0:
            place = first + 2 * flat(places)[fields]
            flat(bounds)[place], flat(bounds)[place + 1] = start, -end if has_escapes else end
        fields += 1
        filled = fields if end > start else filled
        i += 1
        if letters[i - 1] == NEWLINE:
            return FINE, i, fields, filled


@step
def starts_with(text: Bytes, start: int, line: Bytes) -> bool:
    """Whether `line` stands at `start`."""
    if len(line) == 0 or start + len(line) > len(text):
        return False
    i = 0
    while i < len(line) and text[start + i] == line[i]:
        i += 1
    return i == len(line)


@kernel
def count_lines(text: Bytes) -> int:
    """There are no more records than this."""
    lines = 0
    for start in range(0, len(text), 1 << 15):
        some, block = np.int16(0), flat(text[start:])  # A narrow sum vectorises best.
        for i in range(min(len(text) - start, 1 << 15)):
            some = np.int16(some + np.int16(block[i] == NEWLINE))
        lines += int(np.uint16(some))
    return lines


@kernel
def split_records(
    text: Bytes, separator: int, width: int, header: Bytes, places: Ids, bounds: Ids, report: Ints
) -> None:
    """Find as many records of `width` fields (0 for any) as `bounds` [record, column, 2] has room for.

    `places` [field] gives each field's column, or -1. A field's bounds are its start and its end, without padding or
    quotes; the end is negated if it has escapes. This skips empty lines, comments and repeats of the header line, and
    stops at the first fault. A line that starts with # is a comment unless it has the fields of a record.
    """
    status, across_tabs = FINE, False
    position = records = fields = most_fields = 0
    while position < len(text) and records < len(bounds):
        first = 2 * records * bounds.shape[1]
        status, after, fields, filled = split_record(text, position, separator, across_tabs, places, bounds, first)
        across_tabs = separator == TAB and fields > width and not across_tabs
        if across_tabs:
            continue
        if status == FINE and width:
            status = TOO_FEW_FIELDS if fields < width else TOO_MANY_FIELDS if filled > width else FINE
        if width and text[position] == HASH and (status != FINE or filled == 1):
            after = position + 1
            while text[after - 1] != NEWLINE:
                after += 1
        elif status == OPEN_QUOTE or status == CONTROL_CHARACTER or (status != FINE and filled):
            break
        elif filled and not (len(header) and text[position] == header[0] and starts_with(text, position, header)):
            records, most_fields = records + 1, max(most_fields, fields)
        status, position = FINE, after
    report[STATUS], report[POSITION], report[RECORDS] = status, position, records
    report[FIELDS], report[MOST_FIELDS] = fields, most_fields


@kernel
def parse_whole_numbers(text: Bytes, bounds: Ids, out: Ids) -> bool:
    """Write the last columns of `bounds` to `out` [column, record], if every one is a short whole number."""
    letters, edges, numbers = flat(text), flat(bounds), flat(out)
    records, columns, is_odd = len(bounds), len(out), False
    for record in range(records):
        first = 2 * ((record + 1) * bounds.shape[1] - columns)
        for column in range(columns):
            start, end = edges[first + 2 * column], edges[first + 2 * column + 1]
            is_negative, number = letters[start] == MINUS, 0
            for i in range(start + is_negative, end):
                is_odd |= bool(np.uint8(letters[i] - ZERO) > 9)
                number = 10 * number + letters[i] - ZERO
            is_odd |= not 0 < end - start - is_negative <= MOST_DIGITS
            numbers[column * records + record] = -number if is_negative else number
        if is_odd:
            return False
    return True


@step
def unescape(text: Bytes, i: int, end: int, out: Bytes) -> int:
    """Copy a quoted field, with "" as one quote and CRLF as one newline. Returns its length."""
    length = 0
    while i < end:
        out[length] = text[i]
        length += not (text[i] == RETURN and text[i + 1] == NEWLINE)
        i += 2 if text[i] == QUOTE else 1
    return length


@kernel
def make_views(text: Bytes, bounds: Ids, views: Ints, letters: Bytes) -> tuple[int, int]:
    """Write the first columns of `bounds` as Arrow's text views, to `views` [column, record, 2].

    Long texts go, once for each run, to `letters`, which is as large as the text and its padding. Returns how much of
    that is used, and how many texts are empty.
    """
    edges, words, records, used, blanks = flat(bounds), flat(views), len(bounds), 0, 0
    for column in range(len(views)):
        last, last_length = 0, -1  # Where the last long text is in `letters`.
        for record in range(records):
            place = 2 * (record * bounds.shape[1] + column)
            source, length = address_of(text) + edges[place], edges[place + 1] - edges[place]
            if length < 0:
                source = address_of(letters) + used
                length = unescape(text, edges[place], -edges[place + 1], letters[used:])
            if length <= INLINE_BYTES:
                head = pointer(source, np.uint32)[0] & (1 << 8 * min(length, 4)) - 1
                half = 4 * max(length - 4, 0)  # One shift by 64 bits would be undefined.
                tail = pointer(source + 4, np.int64)[0] & (1 << half << half) - 1
                blanks += length == 0
            else:
                if length != last_length or not same_words(source, address_of(letters) + last, length):
                    copy_words(source, length, address_of(letters) + used)
                    last, last_length, used = used, length, used + length
                head, tail = np.int64(pointer(source, np.uint32)[0]), last << 32
            view = 2 * (column * records + record)
            words[view], words[view + 1] = length | head << 32, tail
    return used, blanks
