"""Packing several columns of integers into a word, or a few, for each line. Floats count as the integers of their bits.

A *layout* is [column, LAYOUT_FIELDS], and says where each column lies.
"""

from typing import Any

import numpy as np

from fastscore.kernels.columns import ABSENT, BYTES, OFFSET, ROWS, TEXT, TYPE, VALIDITY, VALUES
from fastscore.kernels.jit import Ints, Ints2, Ints3, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer, prefetch

BLOCK = 512  # Lines that are packed at a time, so that their words stay in the nearest cache.

# The value that is stored as 0, the word of the line that holds the column, its first bit there, and its bits.
LOWEST, WORD, SHIFT, BITS = range(4)
LAYOUT_FIELDS = 4


@inline
def copy_items(source: Any, target: Any, lines: int) -> None:
    """Copy the first items from one pointer to another, which may have another type."""
    for i in range(lines):
        target[i] = source[i]


@step
def read_integers(column: Ints, start: int, lines: int, out: Ints) -> None:
    """Fill `out` from line `start` of a column of booleans, or of 1, 4 or 8 bytes read as signed integers."""
    first = column[OFFSET] + start
    address = column[VALUES] + column[BYTES] * first
    values = flat(out)
    for byte in range(0, column[BYTES] * lines, 64):  # Work between blocks makes the processor lose track of a column.
        prefetch(pointer(address, np.uint8), column[BYTES] * lines + byte)
    if column[BYTES] == 8:
        copy_items(pointer(address, np.int64), values, lines)
    elif column[BYTES] == 4:
        copy_items(pointer(address, np.int32), values, lines)
    elif column[BYTES] == 1:
        copy_items(pointer(address, np.int8), values, lines)
    else:
        for byte in range(first >> 3, (first + lines + 7) >> 3):
            bits = np.int64(pointer(address, np.uint8)[byte])
            place = 8 * byte - first  # Where the byte's lowest bit belongs in `out`.
            if 0 <= place <= lines - 8:
                for bit in range(8):
                    values[place + bit] = (bits >> bit) & 1
            else:  # Only some of the first and last bytes' bits may be wanted.
                for i in range(max(place, 0), min(place + 8, lines)):
                    values[i] = (bits >> (i - place)) & 1


@inline
def range_among(values: Any, count: int) -> tuple[int, int]:
    """Return the lowest and the highest of some integers behind a pointer."""
    lowest = highest = values[0]
    for i in range(count):
        lowest, highest = min(lowest, values[i]), max(highest, values[i])
    return int(np.int64(lowest)), int(np.int64(highest))


@step
def range_of(column: Ints) -> tuple[int, int]:
    """Return bounds on the integers of a chunk's column, as `read_integers` reads them. The chunk has rows."""
    address = column[VALUES] + column[BYTES] * column[OFFSET]
    if column[BYTES] == 8:
        return range_among(pointer(address, np.int64), column[ROWS])
    if column[BYTES] == 4:
        return range_among(pointer(address, np.int32), column[ROWS])
    if column[BYTES] == 1:
        return range_among(pointer(address, np.int8), column[ROWS])
    return 0, 1


@kernel
def plan_layout(chunks: Ints3, out: Ints2) -> int:
    """Write a layout for some columns, and return the words of a line. That is 0 if a column has nulls or text.

    The first column gets the highest bits, since it is the likeliest to be in order.
    """
    word = shift = 0
    for column in range(len(out) - 1, -1, -1):
        lowest, highest = 2**63 - 1, -(2**63)
        for chunk in range(len(chunks)):
            line = chunks[chunk, column]
            if line[VALIDITY] or line[TYPE] == TEXT or line[TYPE] == ABSENT:
                return 0
            if line[ROWS]:
                chunk_lowest, chunk_highest = range_of(line)
                lowest, highest = min(lowest, chunk_lowest), max(highest, chunk_highest)
        span = np.uint64(highest) - np.uint64(lowest)
        bits = 0
        while bits < 64 and span >> np.uint64(bits):
            bits += 1
        if shift + bits > 64:
            word, shift = word + 1, 0
        # A column of no bits may start at 64, and that shift is undefined.
        out[column, LOWEST], out[column, WORD], out[column, SHIFT], out[column, BITS] = lowest, word, shift & 63, bits
        shift += bits
    return word + 1


@step
def pack_block(table: Ints2, layout: Ints2, word: int, start: int, lines: int, block: Ints2) -> None:
    """Write one word of each of some lines to the first row of `block` [2, BLOCK]. The second is working space."""
    words, values = flat(block[0]), flat(block[1])
    for i in range(lines):
        words[i] = 0
    for column in range(len(table)):
        if layout[column, WORD] != word or not layout[column, BITS]:
            continue
        read_integers(table[column], start, lines, block[1])
        lowest, shift = layout[column, LOWEST], layout[column, SHIFT]
        for i in range(lines):
            words[i] |= (values[i] - lowest) << shift


@inline
def unpack_into(target: Any, words: Any, lines: int, column_layout: Ints) -> None:
    """Write one column's integers from some consecutive words."""
    lowest, shift, bits = column_layout[LOWEST], np.uint64(column_layout[SHIFT]), column_layout[BITS]
    mask = np.uint64(-1 if bits == 64 else (1 << bits) - 1)
    for i in range(lines):
        target[i] = np.int64((words[i] >> shift) & mask) + lowest
