"""Scattering cells in any order into a tile, which is a dense block of rows and categories.

A tile comes as a table of addresses, of the columns of one row-major array of floats. It starts full of UNLISTED.
"""

import numpy as np

from fastscore.kernels.columns import FLOAT32, TYPE, VALUES, load_with_blanks
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints2, inline, kernel
from fastscore.kernels.lanes import WIDTH, flat, pointer, prefetch, write
from fastscore.kernels.lists import Lists, cell_at

UNLISTED = -0.0  # It is scored as 0, and its sign tells it from a 0 that a line has put there.
_UNLISTED_AS_INT32, _UNLISTED_AS_INT64 = -(1 << 31), -(1 << 63)  # Only the sign bit is set.


@inline
def put_count(tile: int, float_bytes: int, place: int, count: float) -> bool:
    """Write a count to the tile at an address. Return whether a count was there already."""
    # Adding 0 turns a count of -0 into 0, so that it does not look unlisted.
    if float_bytes == 4:
        is_repeat = pointer(tile, np.int32)[place] != _UNLISTED_AS_INT32
        pointer(tile, np.float32)[place] = count + 0.0
    else:
        is_repeat = pointer(tile, np.int64)[place] != _UNLISTED_AS_INT64
        pointer(tile, np.float64)[place] = count + 0.0
    return bool(is_repeat)


@kernel
def fill_from_lines(rows: Ids, codes: Ids, counts: Ints2, tile: Ints2, is_listed: Bytes, room: Floats) -> int:
    """Write each line's count to a tile, and mark its row in `is_listed` [row]. Return a repeated place, or -1.

    `rows` and `codes` are [line], `counts` is a table of one column's address, and `room` is for WIDTH floats.
    """
    address = tile[0, VALUES]
    float_bytes = 4 if tile[0, TYPE] == FLOAT32 else 8
    last_line = len(rows) - 1
    for start in range(0, len(rows), WIDTH):
        lines = min(WIDTH, len(rows) - start)
        write(room, 0, load_with_blanks(counts, 0, start, lines))
        for line in range(start, start + lines):
            line_ahead = min(line + 2 * WIDTH, last_line)
            place_ahead = flat(rows)[line_ahead] * len(tile) + flat(codes)[line_ahead]
            prefetch(pointer(address, np.uint8), float_bytes * place_ahead)
            place = flat(rows)[line] * len(tile) + flat(codes)[line]
            is_repeat = put_count(address, float_bytes, place, flat(room)[line - start])
            if is_repeat:
                return int(place)
            flat(is_listed)[flat(rows)[line]] = 1
    return -1


@kernel
def fill_from_lists(rows: Ids, lists: Lists, tile: Ints2, is_listed: Bytes) -> int:
    """Write each list's counts to a tile, and mark its row in `is_listed` [row]. Return a repeated place, or -1.

    `rows` is [list].
    """
    address = tile[0, VALUES]
    float_bytes = 4 if tile[0, TYPE] == FLOAT32 else 8
    for list_number in range(len(rows)):
        position, end = lists.starts[list_number], lists.starts[list_number + 1]
        row_start = rows[list_number] * len(tile)
        while position < end:
            code, count, position = cell_at(flat(lists.words), position)
            is_repeat = put_count(address, float_bytes, row_start + code, count)
            if is_repeat:
                return int(row_start + code)
        is_listed[rows[list_number]] = 1
    return -1
