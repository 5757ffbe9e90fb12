"""Encoding the values of a column as Parquet stores them."""

import numpy as np

from fastscore.kernels.columns import BYTES, FIRST_ROW, OFFSET, ROWS, VALIDITY, VALUES
from fastscore.kernels.grouping import top_bits
from fastscore.kernels.hashing import number_at
from fastscore.kernels.jit import Bytes, Ints, Ints3, Shorts, kernel
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch
from fastscore.kernels.texts import INLINE_BYTES, TEXTS_AHEAD, VIEW_BYTES, copy_words, is_null

INDEX_BITS = 17  # The hashed table of `index_numbers` has 2^INDEX_BITS places.
PLACES_IN_A_BYTE = 256


@kernel
def drop_nulls(chunks: Ints3, bits: Bytes, out: Bytes) -> int:
    """Copy the values of a column of 4 or 8 bytes that are not null to `out`, and return how many there are.

    `bits` comes zeroed, and gets a bit for each such row. `out` has one spare place.
    """
    count = 0
    for chunk in range(len(chunks)):
        line = chunks[chunk, 0]
        values, validity, offset, size = line[VALUES], line[VALIDITY], line[OFFSET], line[BYTES]
        for i in range(line[ROWS]):
            if size == 4:
                pointer(address_of(out), np.uint32)[count] = number_at(values, size, offset + i)
            else:
                pointer(address_of(out), np.uint64)[count] = number_at(values, size, offset + i)
            is_present = not is_null(validity, offset + i)
            count += is_present  # This keeps the value without a branch.
            row = line[FIRST_ROW] + i
            flat(bits)[row >> 3] |= is_present << (row & 7)
    return count


@kernel
def index_numbers(numbers: Bytes, size: int, slots: Shorts, entries: Ints, out: Bytes) -> int:
    """Write the distinct ones of some numbers of `size` bytes to `entries`. Return how many there are.

    `out` has two bytes for each number, and gets its place among the entries: in one byte, if that holds them all.
    `slots` is room for the table. This gives up, with -1, once `entries` is full or too many numbers were new.
    """
    table, known_words, places = flat(slots), flat(entries), pointer(address_of(out), np.uint16)
    for slot in range(len(slots)):
        table[slot] = 0
    lines = len(numbers) // size
    count = 0
    for line in range(lines):
        word = np.int64(number_at(address_of(numbers), size, line))
        slot = top_bits(word, INDEX_BITS)
        while table[slot] and known_words[table[slot] - 1] != word:
            slot = (slot + 1) & ((1 << INDEX_BITS) - 1)
        if not table[slot]:
            if count == len(entries) or count > 2048 + line // 4:
                return -1
            known_words[count] = word
            count += 1
            table[slot] = count
        places[line] = table[slot] - 1
    if count <= PLACES_IN_A_BYTE:
        start = 0
        while start < lines:  # A stretch is never longer than what precedes it, so that it can be moved in vectors.
            length = min(max(start, 1), lines - start)
            source, target = pointer(address_of(out) + 2 * start, np.uint16), flat(out[start:])
            for i in range(length):
                target[i] = source[i]
            start += length
    return count


@kernel
def write_texts(views: Ints, out: Bytes) -> int:
    """Write the texts of views from `gather_column` to `out`, each after four bytes of its length. Count the bytes.

    `out` has 16 spare bytes.
    """
    lines = len(views) // 2
    end = address_of(out)
    for line in range(lines):
        prefetch(pointer(flat(views)[2 * min(line + TEXTS_AHEAD, lines - 1) + 1], np.uint8), 0)
        view = address_of(views) + VIEW_BYTES * line
        copy_words(view, VIEW_BYTES, end)  # A short text's view is its encoding already.
        length = pointer(view, np.int32)[0]
        if length > INLINE_BYTES:
            copy_words(flat(views)[2 * line + 1], length, end + 4)
        end += 4 + length
    return int(end - address_of(out))
