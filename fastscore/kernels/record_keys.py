"""Counting held records by keys that are too many for a grid. The tables are those of `records.py`.

A key is some words. It is stored as an *entry*: those words, and then the bits of its weight.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.columns import OFFSET, VALUES
from fastscore.kernels.grouping import GOLDEN
from fastscore.kernels.jit import Floats, Floats2, Ids, Ints, Ints2, inline, kernel, step
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch
from fastscore.kernels.packing import copy_items
from fastscore.kernels.records import Leveling, read_levels, read_weights

BLOCK = 512
RECENT_BITS = 11


class KeySpace(NamedTuple):
    """The working space of `write_keys`."""

    block: Ints  # [word × BLOCK]
    levels: Ids  # [BLOCK]
    weights: Floats  # [BLOCK]
    recent: Ints  # [2^RECENT_BITS × 2]: the hashes of some keys that were just seen, and where their entries are.
    entries: Ints  # Room for an entry for each line.
    buckets: Ids  # [line]


class Run(NamedTuple):
    """Entries in order of the bucket of their key's hash."""

    words: Ints
    starts: Ints  # For each bucket and the end, how many words come before it.


class KeyCounts(NamedTuple):
    """Distinct keys, and the working space in which those of one bucket are found."""

    first_words: Ints  # [key]
    counts: Floats2  # [key, side]
    slots: Ids  # A hash table of their numbers, with room for four times the entries of the largest bucket.
    entries: Ints  # [key of the bucket]: the address of one of its entries.


@inline
def _hash_of(words: Any, width: int) -> Any:
    state = np.uint64(0)
    for word in range(width):
        state ^= np.uint64(words[word])
        state = (state ^ (state >> np.uint64(32))) * GOLDEN
    return state


@inline
def _top_bits(key_hash: np.uint64, bits: int) -> int:
    return int(np.int64(key_hash >> np.uint64(64 - bits)))


@inline
def _is_same_key(words: Any, others: Any, width: int) -> bool:
    differing_bits = 0
    for word in range(width):
        differing_bits |= words[word] ^ others[word]
    return differing_bits == 0


@step
def _pack_keys(table: Ints2, leveling: Leveling, word_of_column: Ints, start: int, lines: int, out: KeySpace) -> None:
    """Write the keys of some lines to `out.block`. A column without levels is a word of its own: its amounts' bits."""
    levels = flat(out.levels)
    for i in range(len(out.block)):
        flat(out.block)[i] = 0
    for column in range(len(table) - 1):
        words, size = flat(out.block[BLOCK * word_of_column[column] :]), leveling.sizes[column]
        if not size:
            copy_items(pointer(table[column, VALUES] + 8 * (table[column, OFFSET] + start), np.int64), words, lines)
        elif size > 1:
            read_levels(table, column, leveling, start, lines, out.levels)
            for i in range(lines):
                words[i] = words[i] * size + levels[i]


@step
def _sort_into_buckets(space: KeySpace, count: int, size: int, out: Run) -> None:
    """Copy so many entries of a `size` to their buckets."""
    starts, buckets, source, target = flat(out.starts), flat(space.buckets), flat(space.entries), flat(out.words)
    for bucket in range(len(out.starts)):
        starts[bucket] = 0
    for entry in range(count):
        starts[buckets[entry]] += size
    for bucket in range(1, len(out.starts)):
        starts[bucket] += starts[bucket - 1]
    for entry in range(count):  # Each bucket is filled from its end, which leaves its start.
        place = starts[buckets[entry]] - size
        starts[buckets[entry]] = place
        prefetch(target, place - 16)
        target[place], target[place + 1] = source[entry * size], source[entry * size + 1]
        for word in range(2, size):
            target[place + word] = source[entry * size + word]


@kernel
def write_keys(table: Ints2, leveling: Leveling, word_of_column: Ints, bits: int, space: KeySpace, out: Run) -> None:
    """Write the key and the weight of each line into 2^bits buckets. `out` has room for all the lines.

    A key that was seen a moment ago only gets more weight, so a very common one is written few times.
    """
    width = len(space.block) // BLOCK
    size = width + 1
    recent, sums = flat(space.recent), pointer(address_of(space.entries), np.float64)
    for slot in range(len(space.recent)):
        recent[slot] = -1
    count = 0
    for start in range(0, len(space.buckets), BLOCK):
        lines = min(BLOCK, len(space.buckets) - start)
        _pack_keys(table, leveling, word_of_column, start, lines, space)
        read_weights(table[len(table) - 1], start, lines, space.weights)
        for i in range(lines):
            entry = pointer(address_of(space.entries) + 8 * size * count, np.int64)
            entry[0] = flat(space.block)[i]
            for word in range(1, width):
                entry[word] = flat(space.block)[BLOCK * word + i]
            key_hash = _hash_of(entry, width)
            slot = 2 * _top_bits(key_hash, RECENT_BITS)
            earlier = recent[slot + 1]
            earlier_entry = pointer(address_of(space.entries) + 8 * earlier, np.int64)
            if recent[slot] == np.int64(key_hash) and earlier >= 0 and _is_same_key(entry, earlier_entry, width):
                sums[earlier + width] += flat(space.weights)[i]
                continue
            recent[slot], recent[slot + 1] = np.int64(key_hash), size * count
            sums[size * count + width] = flat(space.weights)[i]
            flat(space.buckets)[count] = _top_bits(key_hash, bits)
            count += 1
    _sort_into_buckets(space, count, size, out)


@kernel
def count_keys(addresses: Ints, starts: Ints2, sides: Ints, width: int, bits: int, out: KeyCounts) -> int:
    """Add up the entries of equal keys in some of the 2^bits buckets, and return how many keys there are.

    Each run has its words at one of the `addresses`, and `starts` [run, bucket] says where its buckets begin and end.
    """
    slots, first_words, counts, entries = flat(out.slots), flat(out.first_words), flat(out.counts), flat(out.entries)
    known = 0
    for bucket in range(starts.shape[1] - 1):
        words = 0
        for run in range(len(addresses)):
            words += starts[run, bucket + 1] - starts[run, bucket]
        slot_bits = 1
        while (1 << slot_bits) <= 2 * (words // (width + 1)):
            slot_bits += 1
        for slot in range(1 << slot_bits):
            slots[slot] = -1
        first_key = known
        for run in range(len(addresses)):
            side = sides[run]
            for place in range(starts[run, bucket], starts[run, bucket + 1], width + 1):
                address = addresses[run] + 8 * place
                entry = pointer(address, np.int64)
                slot = _top_bits(_hash_of(entry, width) << np.uint64(bits), slot_bits)
                key = slots[slot]
                while key >= 0:
                    if first_words[key] == entry[0] and (
                        width == 1 or _is_same_key(entry, pointer(entries[key - first_key], np.int64), width)
                    ):
                        break
                    slot = (slot + 1) & ((1 << slot_bits) - 1)
                    key = slots[slot]
                if key < 0:
                    key = slots[slot] = known
                    known += 1
                    first_words[key], entries[key - first_key] = entry[0], address
                    counts[2 * key] = counts[2 * key + 1] = 0.0
                counts[2 * key + side] += pointer(address, np.float64)[width]
    return known
