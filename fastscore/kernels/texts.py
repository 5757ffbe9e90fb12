"""Reading and copying Arrow's text views.

A view is 16 bytes: the length, and then either the text itself or its first four bytes, its buffer and its offset.
"""

import numpy as np

from fastscore.kernels.columns import OFFSET, ROWS, TEXT_BUFFERS, VALIDITY, VALUES
from fastscore.kernels.jit import Ids, Ints, Ints2, inline, kernel
from fastscore.kernels.lanes import flat, pointer, prefetch

VIEW_BYTES = 16
INLINE_BYTES = 12  # A view holds a text of up to this length itself.
TEXTS_AHEAD = 12  # Letters may lie anywhere, so they are asked for this many lines early.
SPACE, MINUS, POINT, COMMA, ZERO, LETTER_E = b" -.,0e"
_TOP_BITS = -0x7F7F7F7F7F7F7F80  # The top bit of each byte of a word. No ASCII character has it.
_LOWER_CASE_BIT = 32


@inline
def is_null(validity: int, row: int) -> bool:
    """Return whether the validity bitmap at an address marks a row as null. An address of 0 means no nulls."""
    return validity != 0 and not (pointer(validity, np.uint8)[row >> 3] >> (row & 7)) & 1


@inline
def letters_of(view: int, buffers: int) -> int:
    """Return the address of a text, given that of its view and of its column's list of buffers."""
    length, buffer, offset = 0, 2, 3  # Where these fields are in a view, in steps of four bytes.
    fields = pointer(view, np.int32)
    if fields[length] <= INLINE_BYTES:
        return view + 4
    return int(pointer(buffers, np.int64)[fields[buffer]] + fields[offset])


@inline
def prefetch_letters(column: Ints, line: int) -> None:
    """Ask for a line's letters ahead of their use, unless its column has nulls, whose views may point nowhere."""
    if not column[VALIDITY]:
        address = letters_of(column[VALUES] + VIEW_BYTES * (column[OFFSET] + line), column[TEXT_BUFFERS])
        prefetch(pointer(address, np.uint8), 0)
        prefetch(pointer(address, np.uint8), 24)


@inline
def word_at(letters: int, length: int, start: int) -> int:
    """Read eight bytes of a long text. The last word overlaps the one before, so nothing past the end is read."""
    return int(pointer(letters + min(start, length - 8), np.int64)[0])


@inline
def copy_words(source: int, length: int, target: int) -> None:
    """Copy a long text from one address to another, eight bytes at a time."""
    start = 0
    while start < length:  # As a `for`, it is vectorised for texts far longer than any key.
        offset = min(start, length - 8)
        pointer(target + offset, np.int64)[0] = pointer(source + offset, np.int64)[0]
        start = offset + 8


@inline
def same_words(letters: int, others: int, length: int) -> bool:
    """Return whether two long texts of one length are equal."""
    for start in range(0, length, 8):  # noqa: SIM110 (Numba has no `all`.)
        if word_at(letters, length, start) != word_at(others, length, start):
            return False
    return True


@kernel
def find_among(column: Ints, views: Ints2) -> int:
    """Return which of some short texts, given as their `views` [text, 2], comes first in a chunk's column, or -1."""
    words = pointer(column[VALUES], np.int64)
    for row in range(column[OFFSET], column[OFFSET] + column[ROWS]):
        if words[2 * row] & 0xFFFFFFFF <= INLINE_BYTES:
            for text in range(len(views)):
                is_equal = (words[2 * row] == views[text, 0]) & (words[2 * row + 1] == views[text, 1])
                if is_equal and not is_null(column[VALIDITY], row):
                    return text
    return -1


@kernel
def find_unusual(column: Ints, unusual_lines: Ids) -> int:
    """Write to `unusual_lines` [line] those whose text might not be canonical as it is. Return how many there are.

    Those are empty, padded or not ASCII, or start as a negative, fractional or scientific number does.
    """
    count = 0
    for line in range(len(unusual_lines)):
        if is_null(column[VALIDITY], column[OFFSET] + line):
            continue
        prefetch_letters(column, min(line + TEXTS_AHEAD, len(unusual_lines) - 1))
        view = column[VALUES] + VIEW_BYTES * (column[OFFSET] + line)
        length = pointer(view, np.int32)[0]
        address = letters_of(view, column[TEXT_BUFFERS])
        letters = pointer(address, np.uint8)

        all_bits = 0
        padded_length = max(length, INLINE_BYTES)  # A short text is followed by zeros in its view.
        for start in range(0, padded_length, 8):
            all_bits |= word_at(address, padded_length, start)

        digits = 0
        while digits < length - 1 and np.uint8(letters[digits] - ZERO) <= 9:
            digits += 1
        mark = letters[digits]  # What follows the leading digits.
        is_number = letters[0] == MINUS or (
            digits and (mark == POINT or mark == COMMA or (mark | _LOWER_CASE_BIT) == LETTER_E)
        )
        if not length or all_bits & _TOP_BITS or is_number or min(letters[0], letters[length - 1]) <= SPACE:
            flat(unusual_lines)[count] = line
            count += 1
    return count
