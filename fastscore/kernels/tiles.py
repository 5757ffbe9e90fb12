"""From cells in any order to a tile: a dense block of rows and categories.

A tile comes as a table of addresses, of the columns of one row-major array of floats. It is filled with UNLISTED.
"""

import numpy as np

from fastscore.kernels.columns import FLOAT32, TYPE, VALUES, load_with_blanks
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import WIDTH, flat, pointer, prefetch, write
from fastscore.kernels.lists import Lists, cell_at

UNLISTED = -0.0  # It is scored as 0, and its sign tells it from a 0 that a line has put there.


@inline
def put_count(tile: int, size: int, place: int, count: float) -> bool:
    """Write a count to the tile at an address, whose floats have `size` bytes. Returns whether one was there."""
    if size == 4:
        is_repeat = pointer(tile, np.int32)[place] != -(1 << 31)
        pointer(tile, np.float32)[place] = count + 0.0
    else:
        is_repeat = pointer(tile, np.int64)[place] != -(1 << 63)
        pointer(tile, np.float64)[place] = count + 0.0
    return bool(is_repeat)


@kernel
def fill_from_lines(rows: Ids, codes: Ids, counts: Ints, tile: Ints, is_listed: Bytes, room: Floats) -> int:
    """Write each line's count to a tile, and mark its row in `is_listed` [row]. Returns a repeated place, or -1.

    `rows` and `codes` are [line], `counts` is a table of one column's address, and `room` is for WIDTH floats.
    """
    address, size, last = tile[0, VALUES], 4 if tile[0, TYPE] == FLOAT32 else 8, len(rows) - 1
    for start in range(0, len(rows), WIDTH):
        lines = min(WIDTH, len(rows) - start)
        write(room, 0, load_with_blanks(counts, 0, start, lines))
        for line in range(start, start + lines):
            ahead = min(line + 2 * WIDTH, last)
            prefetch(pointer(address, np.uint8), size * (flat(rows)[ahead] * len(tile) + flat(codes)[ahead]))
            place = flat(rows)[line] * len(tile) + flat(codes)[line]
            if put_count(address, size, place, flat(room)[line - start]):
                return int(place)
            flat(is_listed)[flat(rows)[line]] = 1
    return -1


@kernel
def fill_from_lists(rows: Ids, lists: Lists, tile: Ints, is_listed: Bytes) -> int:
    """As `fill_from_lines`, for lists of cells. `rows` is [list]."""
    address, size = tile[0, VALUES], 4 if tile[0, TYPE] == FLOAT32 else 8
    for number in range(len(rows)):
        at, end, first = lists.starts[number], lists.starts[number + 1], rows[number] * len(tile)
        while at < end:
            code, count, at = cell_at(flat(lists.words), at)
            if put_count(address, size, first + code, count):
                return int(first + code)
        is_listed[rows[number]] = 1
    return -1
