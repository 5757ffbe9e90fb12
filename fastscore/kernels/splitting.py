"""Splitting delimited text into fields, strictly, and making columns of them.

Polars pads short lines with nulls and lets a stray quote swallow the lines after it, so it cannot be left to split.
Every text here ends in a newline, and has STOP_WINDOW readable bytes after its end.
"""

import numpy as np

from fastscore.kernels.jit import Bytes, Ids, Ids2, Ids3, Ints, Ints3, inline, kernel, step
from fastscore.kernels.lanes import STOP_WINDOW, address_of, count_ones, find_stops, flat, pointer
from fastscore.kernels.texts import INLINE_BYTES, copy_words, same_words

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, MINUS, ZERO = b'\t\n\r "#-0'
MOST_DIGITS = 9  # A whole number of so many digits is sure to fit in 32 bits.
_COUNTED_AT_ONCE = 1 << 15  # The newlines in so many bytes can be counted in 16 bits.

FINE, TOO_FEW_FIELDS, TOO_MANY_FIELDS, OPEN_QUOTE, CONTROL_CHARACTER = range(5)  # The statuses of a record.
NOT_QUOTED, NEVER_CLOSED = -1, -2  # What `closing_quote` returns in place of a position.

# What `split_records` reports.
STATUS, POSITION, RECORDS, FIELDS, MOST_FIELDS = range(5)


@inline
def is_control(byte: int) -> bool:
    """Return whether a byte is NUL or one of ASCII's separators, which only damaged or wrongly decoded files have."""
    return byte == 0 or byte == 0x1E or byte == 0x1F


@inline
def is_padding(byte: int, separator: int) -> bool:
    """Return whether a byte is dropped from the ends of a field: a space, a tab, or the first half of CRLF."""
    return (byte == SPACE or byte == RETURN or byte == TAB) and byte != separator


@step
def closing_quote(text: Bytes, opening: int, separator: int, across_tabs: bool) -> int:
    """Return where the quote at `opening` closes, if it wraps a whole field. Otherwise return why it does not.

    In a TSV it must close on its line, and unless `across_tabs`, before the next tab.
    """
    spans_lines = False
    position = opening + 1
    while position < len(text):
        if text[position] == QUOTE:
            after = position + 1
            while after < len(text) and is_padding(text[after], separator):
                after += 1
            if after == len(text) or text[after] == separator or text[after] == NEWLINE:
                return position
            if text[position + 1] != QUOTE:
                return NEVER_CLOSED if spans_lines else NOT_QUOTED
            position += 1  # A doubled quote stands for one.
        elif separator == TAB and (text[position] == NEWLINE or (text[position] == TAB and not across_tabs)):
            return NOT_QUOTED
        spans_lines |= text[position] == NEWLINE
        position += 1
    return NEVER_CLOSED


@inline
def trailing_zeros(bits: int) -> int:
    """Count the zeros below the lowest bit that is set."""
    return int(count_ones((bits - 1) & ~bits))


@inline
def split_record(
    text: Bytes, position: int, separator: int, across_tabs: bool, places: Ids, bounds: Ids, first_bound: int
) -> tuple[int, int, int, int]:
    """Write the bounds of the fields of the record at `position` to the flat `bounds`, from `first_bound` on.

    Return a status, where the next record starts, how many fields there are, and how many up to the last that is not
    empty.
    """
    letters, address = flat(text), address_of(text)
    fields = filled_fields = 0
    # `stops` has a bit for each byte from `window_start` that might end a field.
    window_start = position
    stops = find_stops(address + position, separator)
    while True:
        # Pass over any padding, and over the quoted text if there is any.
        close = NOT_QUOTED
        has_escapes = False
        if letters[position] <= QUOTE:  # One test rules out both for most fields.
            while is_padding(letters[position], separator):
                position += 1
            close = closing_quote(text, position, separator, across_tabs) if letters[position] == QUOTE else NOT_QUOTED
            if close == NEVER_CLOSED:
                return OPEN_QUOTE, position, fields, filled_fields
        start = position
        if close != NOT_QUOTED:
            start = position + 1
            position = close
            for inside in range(start, close):
                if is_control(letters[inside]):
                    return CONTROL_CHARACTER, inside, fields, filled_fields
                has_escapes |= (letters[inside] == QUOTE) | (letters[inside] == RETURN)

        # Jump from stop to stop, as far as the separator or the newline.
        while True:
            stops_ahead = stops >> min(position - window_start, 63)
            while not stops_ahead:
                position = window_start = max(position, window_start + STOP_WINDOW)
                stops_ahead = stops = find_stops(address + position, separator)
            position += trailing_zeros(stops_ahead)
            if letters[position] == separator or letters[position] == NEWLINE:
                break
            if is_control(letters[position]):
                return CONTROL_CHARACTER, position, fields, filled_fields
            position += 1

        # Trim the field's end, and write its bounds if its column is wanted.
        end = position if close == NOT_QUOTED else close
        while end > start and letters[end - 1] <= SPACE and is_padding(letters[end - 1], separator):
            end -= 1
        if fields < len(places) and flat(places)[fields] >= 0:
            place = first_bound + 2 * flat(places)[fields]
            marked_end = -end if has_escapes else end
            flat(bounds)[place] = start
            flat(bounds)[place + 1] = marked_end
        fields += 1
        filled_fields = fields if end > start else filled_fields
        position += 1
        if letters[position - 1] == NEWLINE:
            return FINE, position, fields, filled_fields


@step
def starts_with(text: Bytes, start: int, line: Bytes) -> bool:
    """Return whether `line` stands at `start` in the text. An empty one never does."""
    if len(line) == 0 or start + len(line) > len(text):
        return False
    matched = 0
    while matched < len(line) and text[start + matched] == line[matched]:
        matched += 1
    return matched == len(line)


@kernel
def count_lines(text: Bytes) -> int:
    """Count the newlines in a text. It has no more records than that."""
    lines = 0
    for start in range(0, len(text), _COUNTED_AT_ONCE):
        block = flat(text[start:])
        block_lines = np.int16(0)  # A narrow sum of booleans vectorises best.
        for i in range(min(len(text) - start, _COUNTED_AT_ONCE)):
            is_newline = block[i] == NEWLINE
            block_lines = np.int16(block_lines + np.int16(is_newline))
        lines += int(np.uint16(block_lines))
    return lines


@kernel
def split_records(
    text: Bytes, separator: int, width: int, header: Bytes, places: Ids, bounds: Ids3, report: Ints
) -> None:
    """Find as many records of `width` fields (0 for any) as `bounds` [record, column, 2] has room for.

    `places` [field] gives each field's column, or -1. A field's bounds are its start and its end, without padding or
    quotes; the end is negated if it has escapes. This skips empty lines, comments and repeats of the header line, and
    stops at the first fault. A line that starts with # is a comment unless it has the fields of a record.
    """
    status = FINE
    across_tabs = False
    position = records = fields = most_fields = 0
    while position < len(text) and records < len(bounds):
        first_bound = 2 * records * bounds.shape[1]
        status, next_position, fields, filled_fields = split_record(
            text, position, separator, across_tabs, places, bounds, first_bound
        )
        # A TSV's line with too many fields is split once more, this time letting quotes hold tabs.
        across_tabs = separator == TAB and fields > width and not across_tabs
        if across_tabs:
            continue
        if status == FINE and width:
            if fields < width:
                status = TOO_FEW_FIELDS
            elif filled_fields > width:
                status = TOO_MANY_FIELDS

        if width and text[position] == HASH and (status != FINE or filled_fields == 1):  # It is a comment.
            next_position = position + 1
            while text[next_position - 1] != NEWLINE:
                next_position += 1
        elif status == OPEN_QUOTE or status == CONTROL_CHARACTER or (status != FINE and filled_fields):
            break
        elif filled_fields and not (
            len(header) and text[position] == header[0] and starts_with(text, position, header)
        ):  # It is neither empty nor a repeat of the header.
            records += 1
            most_fields = max(most_fields, fields)
        status = FINE
        position = next_position
    report[STATUS] = status
    report[POSITION] = position
    report[RECORDS] = records
    report[FIELDS] = fields
    report[MOST_FIELDS] = most_fields


@kernel
def parse_whole_numbers(text: Bytes, bounds: Ids3, out: Ids2) -> bool:
    """Parse the last columns of `bounds` into `out` [column, record]. Return whether all were short whole numbers."""
    letters, flat_bounds, numbers = flat(text), flat(bounds), flat(out)
    records, columns = len(bounds), len(out)
    has_failed = False
    for record in range(records):
        first_bound = 2 * ((record + 1) * bounds.shape[1] - columns)
        for column in range(columns):
            start, end = flat_bounds[first_bound + 2 * column], flat_bounds[first_bound + 2 * column + 1]
            is_negative = letters[start] == MINUS  # Adding it to `start` skips the sign without a branch.
            number = 0
            for i in range(start + is_negative, end):
                has_failed |= bool(np.uint8(letters[i] - ZERO) > 9)
                number = 10 * number + letters[i] - ZERO
            digits = end - start - is_negative
            has_failed |= not 0 < digits <= MOST_DIGITS
            numbers[column * records + record] = -number if is_negative else number
        if has_failed:
            return False
    return True


@step
def unescape(text: Bytes, position: int, end: int, out: Bytes) -> int:
    """Copy a quoted field, with "" as one quote and CRLF as one newline. Return its new length."""
    length = 0
    while position < end:
        out[length] = text[position]
        is_kept = not (text[position] == RETURN and text[position + 1] == NEWLINE)
        length += is_kept  # This keeps the byte without a branch.
        position += 2 if text[position] == QUOTE else 1
    return length


@kernel
def make_views(text: Bytes, bounds: Ids3, views: Ints3, letters: Bytes) -> tuple[int, int]:
    """Write the first columns of `bounds` as Arrow's text views, to `views` [column, record, 2].

    Long texts go, once for each run, to `letters`, which is as large as the text and its padding. Return how much of
    that is used, and how many texts are empty.
    """
    flat_bounds, words = flat(bounds), flat(views)
    records = len(bounds)
    used = blanks = 0
    for column in range(len(views)):
        last_offset, last_length = 0, -1  # Where the last long text is in `letters`.
        for record in range(records):
            place = 2 * (record * bounds.shape[1] + column)
            source = address_of(text) + flat_bounds[place]
            length = flat_bounds[place + 1] - flat_bounds[place]
            if length < 0:  # Its end is negated, so it has escapes.
                source = address_of(letters) + used
                length = unescape(text, flat_bounds[place], -flat_bounds[place + 1], letters[used:])
            if length <= INLINE_BYTES:
                # The view holds the text's first 4 bytes and its next 8, with zeros past its end.
                head = pointer(source, np.uint32)[0] & ((1 << (8 * min(length, 4))) - 1)
                half_tail_bits = 4 * max(length - 4, 0)  # One shift by 64 bits would be undefined.
                tail = pointer(source + 4, np.int64)[0] & ((1 << half_tail_bits << half_tail_bits) - 1)
                is_blank = length == 0
                blanks += is_blank  # This counts it without a branch.
            else:
                if length != last_length or not same_words(source, address_of(letters) + last_offset, length):
                    copy_words(source, length, address_of(letters) + used)
                    last_offset, last_length = used, length
                    used += length
                head = np.int64(pointer(source, np.uint32)[0])
                tail = last_offset << 32  # The lower half is the buffer's number, 0.
            view = 2 * (column * records + record)
            words[view] = length | (head << 32)
            words[view + 1] = tail
    return used, blanks
