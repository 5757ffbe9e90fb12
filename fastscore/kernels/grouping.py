"""Putting lines in order of their ids."""

import numpy as np

from fastscore.kernels.jit import Bytes, Ids, Ints, inline, kernel
from fastscore.kernels.lanes import flat, prefetch

AHEAD = 16  # A place in a large table is asked for this many lines early, or each line would wait for memory.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def top_bits(word: int, bits: int) -> int:
    """Hash a word to so many bits.

    This is Fibonacci hashing (Knuth, The Art of Computer Programming, 6.4), which spreads even consecutive words.
    """
    folded = np.uint64(word) ^ (np.uint64(word) >> np.uint64(32))
    return int(np.int64((folded * GOLDEN) >> np.uint64(64 - bits)))


@kernel
def count_ids(ids: Ids, starts: Ints) -> None:
    """Write where each id's lines would begin, and the last one's end, if they were sorted. `starts` comes zeroed."""
    counts = flat(starts)
    for line in range(len(ids)):
        counts[flat(ids)[line] + 1] += 1
    for i in range(1, len(starts)):
        counts[i] += counts[i - 1]


@kernel
def order_by_id(ids: Ids, cursors: Ints, order: Ids) -> None:
    """Write the lines to `order` in order of id, as the second pass of a stable counting sort.

    `cursors` is what `count_ids` wrote, and is used up.
    """
    next_places, ordered_lines = flat(cursors), flat(order)
    for line in range(len(ids)):
        line_id = flat(ids)[line]
        place = next_places[line_id]
        next_places[line_id] = place + 1
        ordered_lines[place] = line
        prefetch(ordered_lines, place + 16)


@kernel
def mark_ids(ids: Ids, bit: int, out: Bytes) -> None:
    """Set a bit of `out` [id] for each of some ids."""
    for line in range(len(ids)):
        flat(out)[flat(ids)[line]] |= bit


@kernel
def look_up(values: Ids, ids: Ids, out: Ids) -> None:
    """Write `values[ids]` to `out`, without NumPy's copy of the ids to 8 bytes. `out` may be `ids`."""
    for i in range(len(ids)):
        flat(out)[i] = flat(values)[flat(ids)[i]]
