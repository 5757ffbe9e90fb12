"""Numbering and ordering rows by a 64-bit word."""

import numpy as np

from fastscore.kernels.columns import OFFSET, VALUES
from fastscore.kernels.jit import Ids, Ints, Words, inline, kernel
from fastscore.kernels.lanes import pointer, prefetch

PLACES_AHEAD = 32  # A scatter asks for its places early, or each write would wait for memory.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def top_bits(word: np.uint64, bits: int) -> np.uint64:
    """Fibonacci hashing: it spreads even consecutive words."""
    return ((word ^ (word >> np.uint64(32))) * _GOLDEN) >> np.uint64(64 - bits)


@kernel
def number_words(words: Words, bits: int, slots: Ids, ids: Ids, firsts: Ids, distinct: Words) -> int:
    """Give each distinct word an id, in order of first appearance. Returns how many there are.

    `slots` is a zeroed table of 2^bits places. If it fills past half, this gives up and returns -1.
    """
    count = 0
    for i in range(len(words)):
        slot = top_bits(words[i], bits)
        while slots[slot] and distinct[np.uint32(slots[slot] - 1)] != words[i]:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            if 2 * count >= len(slots):
                return -1
            firsts[count], distinct[count] = i, words[i]
            count += 1
            slots[slot] = count
        ids[i] = slots[slot] - 1
    return count


@kernel
def number_views(column: Ints, bits: int, slots: Words, ids: Ids, firsts: Ids) -> int:
    """As `number_words`, for the two words of each text view. A slot has those words and 1 + their id."""
    views, count = pointer(column[VALUES] + 16 * column[OFFSET], np.uint64), 0
    for i in range(len(ids)):
        head, tail = views[2 * i], views[2 * i + 1]
        slot = top_bits(head * _GOLDEN + tail, bits)
        while ((slots[slot, 0] ^ head) | (slots[slot, 1] ^ tail)) and slots[slot, 2]:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[slot, 2]:
            if 2 * count >= len(slots):
                return -1
            firsts[count] = i
            count += 1
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = head, tail, count
        ids[i] = slots[slot, 2] - np.uint64(1)
    return count


@kernel
def join_halves(table: Ints, words: Words) -> None:
    """Two columns of four bytes as one of words."""
    high = pointer(table[0, VALUES] + 4 * table[0, OFFSET], np.uint32)
    low = pointer(table[1, VALUES] + 4 * table[1, OFFSET], np.uint32)
    for i in range(len(words)):
        words[i] = np.uint64(high[i]) << np.uint64(32) | np.uint64(low[i])


@kernel
def place_by_bucket(hashes: Words, bits: int, places: Ids, starts: Ints) -> None:
    """Where a counting sort by the hashes' low bits puts each row. `starts` comes zeroed, with 2^bits + 2 places."""
    low = np.uint64((1 << bits) - 1)
    for i in range(len(hashes)):
        starts[(hashes[i] & low) + np.uint64(2)] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for i in range(len(hashes)):
        cursor = (hashes[i] & low) + np.uint64(1)
        places[i] = starts[cursor]
        starts[cursor] += 1


@kernel
def move_halves(values: Ids, places: Ids, out: Ids) -> None:
    """Put each value of four bytes in its place."""
    for i in range(len(places)):
        prefetch(out, places[min(i + PLACES_AHEAD, len(places) - 1)])
        out[np.uint32(places[i])] = values[i]


@kernel
def move_words(values: Ints, places: Ids, out: Ints) -> None:
    """The same for eight bytes, apart because a kernel has one signature."""
    for i in range(len(places)):
        prefetch(out, places[min(i + PLACES_AHEAD, len(places) - 1)])
        out[np.uint32(places[i])] = values[i]
