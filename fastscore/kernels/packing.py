"""Packing several columns of integers into one word for each line, and unpacking them."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import BIT, INT8, INT32, OFFSET, TYPE, VALUES
from fastscore.kernels.jit import Ids, Ints, Ints2, kernel, step
from fastscore.kernels.lanes import flat, pointer, prefetch

BLOCK = 512  # Lines that are packed at a time, so that their words stay in the nearest cache.


class Packing(NamedTuple):
    """Where each column lies in the word. Both arrays are [column]."""

    lowest: Ints  # The value that is stored as 0.
    shifts: Ints  # The first bit. One more says where the last column ends.


class Packings(NamedTuple):
    """The `Packing` of each of several parts. Both arrays are [part, column]."""

    lowest: Ints2
    shifts: Ints2


@step
def read_integers(column: Ints, start: int, lines: int, out: Ints) -> None:
    """Fill `out` from line `start` of a column of booleans, or of 1, 4 or 8 bytes read as signed integers."""
    first = column[OFFSET] + start
    values = flat(out)
    if column[TYPE] == BIT:
        for byte in range(first >> 3, (first + lines + 7) >> 3):
            bits = np.int64(pointer(column[VALUES], np.uint8)[byte])
            place = 8 * byte - first  # Where the byte's lowest bit belongs in `out`.
            if 0 <= place <= lines - 8:
                for bit in range(8):
                    values[place + bit] = (bits >> bit) & 1
            else:  # Only some of the first and last bytes' bits may be wanted.
                for i in range(max(place, 0), min(place + 8, lines)):
                    values[i] = (bits >> (i - place)) & 1
    elif column[TYPE] == INT8:
        int8s = pointer(column[VALUES] + first, np.int8)
        for i in range(lines):
            values[i] = int8s[i]
    elif column[TYPE] == INT32:
        int32s = pointer(column[VALUES] + 4 * first, np.int32)
        for i in range(lines):
            values[i] = int32s[i]
    else:
        int64s = pointer(column[VALUES] + 8 * first, np.int64)
        for i in range(lines):
            values[i] = int64s[i]


@kernel
def find_ranges(table: Ints2, lines: int, block: Ints, ranges: Ints2) -> None:
    """Write each column's lowest and highest integer to `ranges` [2, column]. `block` is room for BLOCK of them."""
    for column in range(len(table)):
        lowest, highest = np.int64(2**63 - 1), np.int64(-(2**63))
        for start in range(0, lines, BLOCK):
            size = min(BLOCK, lines - start)
            read_integers(table[column], start, size, block)
            for i in range(size):
                lowest = min(lowest, flat(block)[i])
                highest = max(highest, flat(block)[i])
        ranges[0, column], ranges[1, column] = lowest, highest


@step
def pack_block(table: Ints, packing: Packing, start: int, lines: int, block: Ints) -> None:
    """Write the words of some lines to the first row of `block` [2, BLOCK]. The second is working space."""
    words, values = flat(block[0]), flat(block[1])
    for i in range(lines):
        words[i] = 0
    for column in range(len(table)):
        read_integers(table[column], start, lines, block[1])
        lowest = packing.lowest[column]
        shift = packing.shifts[column] & 63  # A column of no bits may start at 64, and that shift is undefined.
        for i in range(lines):
            words[i] |= (values[i] - lowest) << shift


@kernel
def pack_by_bucket(table: Ints2, packing: Packing, buckets: Ids, cursors: Ints, block: Ints2, out: Ints) -> None:
    """Write each line's word to `out`, in order of `buckets` [line]. `cursors` says where each bucket begins."""
    next_places, packed, words = flat(cursors), flat(out), flat(block)
    for start in range(0, len(buckets), BLOCK):
        lines = min(BLOCK, len(buckets) - start)
        block_buckets = flat(buckets[start:])
        pack_block(table, packing, start, lines, block)
        for i in range(lines):
            bucket, word = block_buckets[i], words[i]
            place = next_places[bucket]
            next_places[bucket] = place + 1
            packed[place] = word
            prefetch(packed, place + 8)


@kernel
def unpack(parts: Ints2, layouts: Packings, table: Ints2) -> None:
    """Write words back to a table of columns of 4 or 8 bytes.

    `parts` [part, 2] has the address and the number of some words. Each array of `layouts` has a line for each part.
    """
    start = 0
    for part in range(len(parts)):
        packed = pointer(parts[part, 0], np.uint64)
        lines = parts[part, 1]
        shifts = layouts.shifts[part]
        for column in range(len(table)):
            lowest = layouts.lowest[part, column]
            shift = np.uint64(shifts[column] & 63)
            bits = shifts[column + 1] - shifts[column]
            mask = np.uint64(-1 if bits == 64 else (1 << bits) - 1)
            if table[column, TYPE] == INT32:
                int32s = pointer(table[column, VALUES] + 4 * start, np.int32)
                for i in range(lines):
                    int32s[i] = np.int64((packed[i] >> shift) & mask) + lowest
            else:
                int64s = pointer(table[column, VALUES] + 8 * start, np.int64)
                for i in range(lines):
                    int64s[i] = np.int64((packed[i] >> shift) & mask) + lowest
        start += lines
