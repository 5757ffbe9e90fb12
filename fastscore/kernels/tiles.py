"""From a long table's lines to a dense block of rows and categories."""

import numpy as np

from fastscore.kernels.columns import FIELDS, FLOAT32, TYPE, VALUES, load_with_blanks
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints, kernel
from fastscore.kernels.lanes import WIDTH, flat, pointer, prefetch, write

UNLISTED = -0.0  # It is scored as 0, and its sign tells it from a 0 that a line has put there.


@kernel
def fill_tile(rows: Ids, categories: Ids, counts: Ints, tile: Ints, is_listed: Bytes, room: Floats) -> int:
    """Write each line's count to a tile that comes UNLISTED, and mark its row in `is_listed` [row].

    `rows` and `categories` are [line], and `counts` is a table of one column's address. `tile` has the address of each
    category's column, of one type of float. `room` is for WIDTH floats.
    Returns the first line that repeats a cell, or -1.
    """
    size, last = 4 if tile[0, TYPE] == FLOAT32 else 8, len(rows) - 1
    row_of, category_of, columns = flat(rows), flat(categories), flat(tile)
    for start in range(0, len(rows), WIDTH):
        lines = min(WIDTH, len(rows) - start)
        write(room, 0, load_with_blanks(counts, 0, start, lines) + 0.0)
        for line in range(start, start + lines):
            ahead = min(line + 2 * WIDTH, last)
            prefetch(pointer(columns[FIELDS * category_of[ahead] + VALUES], np.uint8), size * row_of[ahead])
            column, row, count = columns[FIELDS * category_of[line] + VALUES], row_of[line], flat(room)[line - start]
            if size == 4:
                is_repeat = pointer(column, np.int32)[row] != -(1 << 31)
                pointer(column, np.float32)[row] = count
            else:
                is_repeat = pointer(column, np.int64)[row] != -(1 << 63)
                pointer(column, np.float64)[row] = count
            if is_repeat:
                return line
            flat(is_listed)[row] = 1
    return -1
