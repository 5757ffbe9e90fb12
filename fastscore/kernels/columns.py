"""Reading columns of any numeric type through a table of buffer addresses.

A table has a line for each column. Unlike a tuple of arrays it has one Numba type whatever
the number of columns, and unlike a 2-D array it costs no copy. A frame in several chunks has a table for each.
"""

from typing import Any

import numpy as np

from fastscore.kernels.jit import Ints, inline
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    bits_of,
    count_ones,
    gather,
    mask_of,
    pointer,
    prefetch,
    read,
    spread,
    where,
)

# The fields of a line. VALUES, VALIDITY and TEXT_BUFFERS are addresses, and VALIDITY is 0 if nothing is null. OFFSET,
# the first item, and STRIDE are counted in items. TYPE is one of the codes below, and BYTES is an item's size, or 0 for
# a bit. FIRST_ROW and ROWS say which rows of its frame a chunk has.
VALUES, VALIDITY, OFFSET, STRIDE, TYPE, TEXT_BUFFERS, BYTES, FIRST_ROW, ROWS = range(9)
FIELDS = 9

ABSENT, INT32, INT64, FLOAT64, FLOAT32, UINT32, TEXT, INT8, BIT = range(9)  # No count has the last three.
TYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(np.int32): INT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.uint32): UINT32,
}
ROWS_AHEAD = 4 * WIDTH  # The processor cannot follow hundreds of columns by itself.
ALL_LANES = (1 << WIDTH) - 1


@inline
def read_items(values: Any, first: int, stride: int, rows: int, column: int) -> Lanes:
    """Read `rows` items from a column, never past them."""
    if rows < WIDTH:
        return gather(values, first * stride, stride, rows - 1)
    if stride != 1:
        prefetch(values, (first + WIDTH + column % WIDTH) * stride)  # The columns share out the next block.
        return gather(values, first * stride, stride, WIDTH - 1)
    prefetch(values, first + ROWS_AHEAD)
    prefetch(values, first + ROWS_AHEAD + WIDTH // 2)
    return read(values, first)


@inline
def valid_bits(bitmap: Any, first: int, rows: int) -> int:
    """Read Arrow's validity bits from row `first` on. Sixteen of them may straddle three bytes."""
    last_byte = (first + rows - 1) >> 3
    bits = 0
    for byte in range(3):
        bits |= int(bitmap[min((first >> 3) + byte, last_byte)]) << (8 * byte)
    return bits >> (first & 7)


@inline
def load_raw(table: Ints, column: int, start: int, rows: int) -> tuple[Lanes, int]:
    """Read a block of a column, and a bit for each of its first `rows` lanes that is neither null nor NaN."""
    address = table[column, VALUES]
    kind = table[column, TYPE]
    first = table[column, OFFSET] + start
    stride = table[column, STRIDE]
    valid = (1 << rows) - 1
    if kind == INT32:
        counts = read_items(pointer(address, np.int32), first, stride, rows, column)
    elif kind == INT64:
        counts = read_items(pointer(address, np.int64), first, stride, rows, column)
    elif kind == FLOAT64:
        counts = read_items(pointer(address, np.float64), first, stride, rows, column)
        valid &= bits_of(counts == counts)  # Only a NaN differs from itself.
    elif kind == FLOAT32:
        counts = read_items(pointer(address, np.float32), first, stride, rows, column)
        valid &= bits_of(counts == counts)
    elif kind == UINT32:
        counts = read_items(pointer(address, np.uint32), first, stride, rows, column)
    else:
        counts = spread(0.0)
    if table[column, VALIDITY]:
        valid &= valid_bits(pointer(table[column, VALIDITY], np.uint8), first, rows)
    return counts, valid


@inline
def load(table: Ints, column: int, start: int, rows: int) -> tuple[Lanes, int]:
    """Read a block of a column, with 0 for nulls, NaNs and lanes past `rows`. Also count the missing ones."""
    counts, valid = load_raw(table, column, start, rows)
    if valid == ALL_LANES:
        return counts, 0
    return where(mask_of(valid), counts, 0.0), rows - count_ones(valid)


@inline
def load_with_blanks(table: Ints, column: int, start: int, rows: int) -> Lanes:
    """Read a block of a column, with NaN for nulls and lanes past `rows`."""
    counts, valid = load_raw(table, column, start, rows)
    return where(mask_of(valid), counts, np.nan)
