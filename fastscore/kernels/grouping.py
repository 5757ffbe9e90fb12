"""Numbering and ordering rows by a 64-bit word."""

import numpy as np

from fastscore.kernels.jit import Ids, Ints, Words, inline, kernel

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
def order_by_bucket(hashes: Words, bits: int, order: Ids, starts: Ints) -> None:
    """A counting sort by each hash's low bits. `starts` comes zeroed, with 2^bits + 2 places."""
    low = np.uint64((1 << bits) - 1)
    for i in range(len(hashes)):
        starts[(hashes[i] & low) + np.uint64(2)] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for i in range(len(hashes)):
        cursor = (hashes[i] & low) + np.uint64(1)
        order[np.uint64(starts[cursor])] = i
        starts[cursor] += 1
