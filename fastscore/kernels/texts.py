"""Reading and copying Arrow's text views.

A view is 16 bytes: the length, and then either the text itself or its first four bytes, its buffer and its offset.
"""

import numpy as np

from fastscore.kernels.columns import OFFSET, TEXT_BUFFERS, VALIDITY, VALUES
from fastscore.kernels.jit import Bytes, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch

INLINE_BYTES = 12  # A view holds a text of up to this length itself.
TEXTS_AHEAD = 12  # Letters may lie anywhere, so they are asked for this many lines early.
SPACE, MINUS, POINT, COMMA, ZERO, LETTER_E = b" -.,0e"
_TOP_BITS = -0x7F7F7F7F7F7F7F80  # Of each byte of a word.


@inline
def is_null(validity: int, row: int) -> bool:
    """Whether a bitmap, if there is one, marks a row as null."""
    return validity != 0 and not pointer(validity, np.uint8)[row >> 3] >> (row & 7) & 1


@inline
def letters_of(view: int, buffers: int) -> int:
    """The address of a text, given that of its view and of its column's list of buffers."""
    fields = pointer(view, np.int32)
    return int(view + 4 if fields[0] <= INLINE_BYTES else pointer(buffers, np.int64)[fields[2]] + fields[3])


@inline
def ask_for(column: Ints, line: int) -> None:
    """Prefetch a line's letters. A null's view may point nowhere."""
    if not column[VALIDITY]:
        address = letters_of(column[VALUES] + 16 * (column[OFFSET] + line), column[TEXT_BUFFERS])
        prefetch(pointer(address, np.uint8), 0)
        prefetch(pointer(address, np.uint8), 24)


@inline
def word_at(letters: int, length: int, start: int) -> int:
    """Eight bytes of a long text. The last word overlaps the one before, so nothing past the end is read."""
    return int(pointer(letters + min(start, length - 8), np.int64)[0])


@inline
def copy_words(source: int, length: int, target: int) -> None:
    """Copy a long text."""
    start = 0
    while start < length:  # As a `for`, it is vectorised for texts far longer than any key.
        at = min(start, length - 8)
        pointer(target + at, np.int64)[0], start = pointer(source + at, np.int64)[0], at + 8


@inline
def same_words(letters: int, others: int, length: int) -> bool:
    """Whether two long texts of one length are equal."""
    for start in range(0, length, 8):  # noqa: SIM110 (Numba has no `all`.)
        if word_at(letters, length, start) != word_at(others, length, start):
            return False
    return True


@kernel
def copy_texts(column: Ints, lines: int, out: Bytes) -> None:
    """Write each text of a column without nulls after four bytes of its length, as Parquet's plain encoding has it.

    `out` has 16 spare bytes.
    """
    end = address_of(out)
    for line in range(lines):
        ask_for(column, min(line + TEXTS_AHEAD, lines - 1))
        view = column[VALUES] + 16 * (column[OFFSET] + line)
        copy_words(view, 16, end)
        length = pointer(view, np.int32)[0]
        if length > INLINE_BYTES:
            copy_words(letters_of(view, column[TEXT_BUFFERS]), length, end + 4)
        end += 4 + length


@kernel
def gather_views(column: Ints, chosen: Ids, views: Ints) -> int:
    """Copy the `chosen` views of a column without nulls to `views` [line, 2]. Returns the length of the long texts."""
    source, words, size = pointer(column[VALUES] + 16 * column[OFFSET], np.int64), flat(views), 0
    for i in range(len(chosen)):
        words[2 * i], words[2 * i + 1] = source[2 * flat(chosen)[i]], source[2 * flat(chosen)[i] + 1]
        length = words[2 * i] & 0xFFFFFFFF
        size += length if length > INLINE_BYTES else 0
    return size


@kernel
def compact_texts(column: Ints, views: Ints, letters: Bytes) -> None:
    """Copy the long texts of some of a column's `views` [line, 2] end to end, and point the views there."""
    first, buffers, used, last = address_of(views), column[TEXT_BUFFERS], 0, len(views) - 1
    for line in range(len(views) if len(letters) else 0):
        prefetch(pointer(letters_of(first + 16 * min(line + TEXTS_AHEAD, last), buffers), np.uint8), 0)
        length = pointer(first + 16 * line, np.int32)[0]
        if length > INLINE_BYTES:
            copy_words(letters_of(first + 16 * line, buffers), length, address_of(letters) + used)
            flat(views)[2 * line + 1] = used << 32
            used += length


@kernel
def find_unusual(column: Ints, found: Ids) -> int:
    """Write to `found` [line] the lines whose text might not be canonical as it is. Returns how many there are.

    Those are empty, padded or not ASCII, or start as a negative, fractional or scientific number does.
    """
    count = 0
    for line in range(len(found)):
        if is_null(column[VALIDITY], column[OFFSET] + line):
            continue
        ask_for(column, min(line + TEXTS_AHEAD, len(found) - 1))
        view = column[VALUES] + 16 * (column[OFFSET] + line)
        length, address = pointer(view, np.int32)[0], letters_of(view, column[TEXT_BUFFERS])
        letters, bits, digits = pointer(address, np.uint8), 0, 0
        for start in range(0, max(length, INLINE_BYTES), 8):
            bits |= word_at(address, max(length, INLINE_BYTES), start)
        while digits < length - 1 and np.uint8(letters[digits] - ZERO) <= 9:
            digits += 1
        after = letters[digits]
        is_number = letters[0] == MINUS or (digits and (after == POINT or after == COMMA or after | 32 == LETTER_E))
        if not length or bits & _TOP_BITS or is_number or min(letters[0], letters[length - 1]) <= SPACE:
            flat(found)[count] = line
            count += 1
    return count
