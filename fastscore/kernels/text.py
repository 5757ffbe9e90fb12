"""Splitting delimited text into fields, strictly.

Polars pads short lines with nulls and lets a stray quote swallow the lines after it. So text is
first rewritten here in a form with no quoting, padding or ragged lines, and Polars parses that.
"""

from fastscore.kernels.jit import Bytes, Ints, inline, kernel, step

FIELD_END, RECORD_END = 0x1F, 0x1E  # ASCII's own separators.
TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH = b'\t\n\r "#'

FINE, TOO_FEW_FIELDS, TOO_MANY_FIELDS, OPEN_QUOTE, CONTROL_CHARACTER = range(5)
NOT_QUOTED, NEVER_CLOSED = -1, -2

# What `rewrite` reports.
STATUS, POSITION, WRITTEN, RECORDS, FIELDS = range(5)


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


@step
def rewrite_record(
    text: Bytes, i: int, separator: int, across_tabs: bool, out: Bytes, written: int
) -> tuple[int, int, int, int, int]:
    """Copy one record's fields, each followed by FIELD_END.

    Returns a status, where the next record starts, where the copy ends, how many fields there
    are, and how many up to the last that is not empty.
    """
    fields = filled = 0
    while True:
        while is_padding(text[i], separator):
            i += 1
        begin = written
        close = closing_quote(text, i, separator, across_tabs) if text[i] == QUOTE else NOT_QUOTED
        if close == NEVER_CLOSED:
            return OPEN_QUOTE, i, written, fields, filled
        if close != NOT_QUOTED:
            i += 1
            while i < close:
                if text[i] == 0 or text[i] == FIELD_END or text[i] == RECORD_END:
                    return CONTROL_CHARACTER, i, written, fields, filled
                out[written] = text[i]
                written += not (text[i] == RETURN and text[i + 1] == NEWLINE)
                i += 2 if text[i] == QUOTE else 1
            i += 1
        while text[i] != separator and text[i] != NEWLINE:
            if text[i] == 0 or text[i] == FIELD_END or text[i] == RECORD_END:
                return CONTROL_CHARACTER, i, written, fields, filled
            out[written] = text[i]
            written += 1
            i += 1
        while written > begin and is_padding(out[written - 1], separator):
            written -= 1
        fields += 1
        filled = fields if written > begin else filled
        out[written] = FIELD_END
        written += 1
        i += 1
        if text[i - 1] == NEWLINE:
            return FINE, i, written, fields, filled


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
def rewrite(text: Bytes, separator: int, width: int, header: Bytes, most: int, out: Bytes, report: Ints) -> None:
    """Rewrite up to `most` records of `width` fields (0 for any). The text must end in a newline.

    It skips empty lines, comments and repeats of the header line, and stops at the first fault.
    A line that starts with # is a comment unless it has the fields of a record.
    """
    status = FINE
    position = written = records = fields = 0
    while position < len(text) and records < most:
        status, after, end, fields, filled = rewrite_record(text, position, separator, False, out, written)
        if separator == TAB and fields > width:
            status, after, end, fields, filled = rewrite_record(text, position, separator, True, out, written)
        if status == FINE and width:
            status = TOO_FEW_FIELDS if fields < width else TOO_MANY_FIELDS if filled > width else FINE
        if width and text[position] == HASH and (status != FINE or filled == 1):
            after = position + 1
            while text[after - 1] != NEWLINE:
                after += 1
        elif status == OPEN_QUOTE or status == CONTROL_CHARACTER or (status != FINE and filled):
            break
        elif filled and not starts_with(text, position, header):
            written = end - (fields - width if width else 0)
            out[written - 1] = RECORD_END
            records += 1
        status, position = FINE, after
    report[STATUS], report[POSITION], report[WRITTEN] = status, position, written
    report[RECORDS], report[FIELDS] = records, fields
