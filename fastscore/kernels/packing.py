"""Several columns of integers as one word a line, and back."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import BIT, INT8, INT32, OFFSET, TYPE, VALUES
from fastscore.kernels.jit import Ids, Ints, kernel, step
from fastscore.kernels.lanes import flat, pointer, prefetch

BLOCK = 512  # Lines that are packed at a time, so that their words stay in the nearest cache.


class Packing(NamedTuple):
    """Where each column lies in the word. Both arrays are [column]."""

    lowest: Ints  # The value that is stored as 0.
    shifts: Ints  # The first bit. One more says where the last column ends.


@step
def read_integers(column: Ints, start: int, lines: int, out: Ints) -> None:
    """Fill `out` from line `start` of a column of booleans, or of 1, 4 or 8 bytes read as signed integers."""
    first, values = column[OFFSET] + start, flat(out)
    if column[TYPE] == BIT:
        for byte in range(first >> 3, first + lines + 7 >> 3):
            bits, at = np.int64(pointer(column[VALUES], np.uint8)[byte]), 8 * byte - first
            if 0 <= at <= lines - 8:
                for bit in range(8):
                    values[at + bit] = bits >> bit & 1
            else:
                for i in range(max(at, 0), min(at + 8, lines)):
                    values[i] = bits >> i - at & 1
    elif column[TYPE] == INT8:
        ones = pointer(column[VALUES] + first, np.int8)
        for i in range(lines):
            values[i] = ones[i]
    elif column[TYPE] == INT32:
        fours = pointer(column[VALUES] + 4 * first, np.int32)
        for i in range(lines):
            values[i] = fours[i]
    else:
        eights = pointer(column[VALUES] + 8 * first, np.int64)
        for i in range(lines):
            values[i] = eights[i]


@kernel
def find_ranges(table: Ints, lines: int, block: Ints, ranges: Ints) -> None:
    """Write each column's lowest and highest integer to `ranges` [2, column]. `block` is room for BLOCK of them."""
    for column in range(len(table)):
        lowest, highest = np.int64(2**63 - 1), np.int64(-(2**63))
        for start in range(0, lines, BLOCK):
            size = min(BLOCK, lines - start)
            read_integers(table[column], start, size, block)
            for i in range(size):
                lowest, highest = min(lowest, flat(block)[i]), max(highest, flat(block)[i])
        ranges[0, column], ranges[1, column] = lowest, highest


@step
def pack_block(table: Ints, packing: Packing, start: int, lines: int, block: Ints) -> None:
    """Write the words of some lines to the first row of `block` [2, BLOCK]. The second is working space."""
    words, values = flat(block[0]), flat(block[1])
    for i in range(lines):
        words[i] = 0
    for column in range(len(table)):
        read_integers(table[column], start, lines, block[1])
        lowest, shift = packing.lowest[column], packing.shifts[column] & 63
        for i in range(lines):
            words[i] |= values[i] - lowest << shift


@kernel
def pack_by_bucket(table: Ints, packing: Packing, buckets: Ids, cursors: Ints, block: Ints, out: Ints) -> None:
    """Write each line's word to `out`, in order of `buckets` [line]. `cursors` says where each bucket begins."""
    places, packed, words = flat(cursors), flat(out), flat(block)
    for start in range(0, len(buckets), BLOCK):
        lines, own = min(BLOCK, len(buckets) - start), flat(buckets[start:])
        pack_block(table, packing, start, lines, block)
        for i in range(lines):
            place = places[own[i]]
            places[own[i]], packed[place] = place + 1, words[i]
            prefetch(packed, place + 8)


@kernel
def unpack(parts: Ints, layouts: Packing, table: Ints) -> None:
    """Write words back to a table of columns of 4 or 8 bytes.

    `parts` [part, 2] has the address and the number of some words. Each array of `layouts` has a line for each part.
    """
    start = 0
    for part in range(len(parts)):
        packed, lines, shifts = pointer(parts[part, 0], np.uint64), parts[part, 1], layouts.shifts[part]
        for column in range(len(table)):
            lowest, shift = layouts.lowest[part, column], np.uint64(shifts[column] & 63)
            bits = shifts[column + 1] - shifts[column]
            mask = np.uint64(-1 if bits == 64 else (1 << bits) - 1)
            if table[column, TYPE] == INT32:
                fours = pointer(table[column, VALUES] + 4 * start, np.int32)
                for i in range(lines):
                    fours[i] = np.int64(packed[i] >> shift & mask) + lowest
            else:
                eights = pointer(table[column, VALUES] + 8 * start, np.int64)
                for i in range(lines):
                    eights[i] = np.int64(packed[i] >> shift & mask) + lowest
        start += lines
