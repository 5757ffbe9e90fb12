"""Encoding the values of a frame's columns as Parquet stores them."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import BYTES, FLOAT64, OFFSET, ROWS, TEXT, TYPE, VALIDITY, VALUES
from fastscore.kernels.grouping import top_bits
from fastscore.kernels.jit import Bytes, Ints, Ints2, Shorts, inline, kernel, step
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch
from fastscore.kernels.texts import INLINE_BYTES, TEXTS_AHEAD, VIEW_BYTES, copy_words, is_null

INDEX_BITS = 17  # A dictionary's hashed table has 2^INDEX_BITS places.
PLACES_IN_A_BYTE = 256
LEAST_ROWS_PER_VALUE = 8
MOST_DICTIONARY_VALUES = (1 << 16) - 1  # Past it an index takes four bytes, which fastparquet misreads.

# What `encode_numbers` reports of a column. PRESENCE is the address of a bit for each row that is not null, and PRESENT
# counts those. PLAIN is the address of COUNT values: all that are present or, if there are PLACES, the distinct ones.
# PLACES is the address of each value's place among those. LOWEST and HIGHEST are the bits of two values.
PRESENCE, PRESENT, PLAIN, COUNT, PLACES, LOWEST, HIGHEST = range(7)
REPORT_FIELDS = 7


class DictionarySpace(NamedTuple):
    """Room for the table of one dictionary."""

    slots: Shorts  # [2^INDEX_BITS]: 1 + the place of the value that is there, or 0.
    entries: Ints  # [MOST_DICTIONARY_VALUES]


@inline
def integer_at(values: int, size: int, row: int) -> int:
    """Read a value of 4 or 8 bytes as a signed integer."""
    return int(np.int64(pointer(values, np.int32)[row]) if size == 4 else pointer(values, np.int64)[row])


@inline
def put_integer(values: int, size: int, row: int, integer: int) -> None:
    """Write a value of 4 or 8 bytes."""
    if size == 4:
        pointer(values, np.int32)[row] = integer
    else:
        pointer(values, np.int64)[row] = integer


@inline
def copy_bits(source: int, first: int, count: int, target: int) -> None:
    """Copy some bits, from bit `first` at one address to bit 0 at another. The last byte is filled up with 0."""
    given, copies = pointer(source + (first >> 3), np.uint8), pointer(target, np.uint8)
    shift = first & 7
    last_given = (shift + count - 1) >> 3
    for byte in range((count + 7) >> 3):
        copies[byte] = (given[byte] | np.int64(given[min(byte + 1, last_given)]) << 8) >> shift
    if count & 7:
        copies[count >> 3] &= (1 << (count & 7)) - 1


@step
def drop_nulls(column: Ints, target: int) -> int:
    """Copy a column's values that are not null to an address, and count them. One more may be written."""
    values, validity, first, size = column[VALUES], column[VALIDITY], column[OFFSET], column[BYTES]
    count = 0
    if size:
        for row in range(first, first + column[ROWS]):
            put_integer(target, size, count, integer_at(values, size, row))
            count += not is_null(validity, row)  # This keeps the value without a branch.
        return count
    bits = pointer(target, np.uint8)
    for row in range(first, first + column[ROWS]):
        if not is_null(validity, row):
            bit = (pointer(values, np.uint8)[row >> 3] >> (row & 7)) & 1
            bits[count >> 3] = bits[count >> 3] | (bit << (count & 7)) if count & 7 else bit
            count += 1
    return count


@step
def index_numbers(values: int, size: int, count: int, space: DictionarySpace, target: int) -> int:
    """Find the distinct ones of some numbers, and write each number's place among them to an address.

    A place takes one byte if that holds them all, and otherwise two. Return how many numbers are distinct, or -1 as
    soon as they seem too many for a dictionary.
    """
    slots, entries, places = flat(space.slots), flat(space.entries), pointer(target, np.uint16)
    most = min(count // LEAST_ROWS_PER_VALUE, MOST_DICTIONARY_VALUES)
    if not most:
        return -1
    for slot in range(len(space.slots)):
        slots[slot] = 0
    distinct = 0
    for line in range(count):
        word = integer_at(values, size, line)
        slot = top_bits(word, INDEX_BITS)
        while slots[slot] and entries[slots[slot] - 1] != word:
            slot = (slot + 1) & ((1 << INDEX_BITS) - 1)
        if not slots[slot]:
            if distinct == most or distinct > 2048 + line // 4:
                return -1
            entries[distinct] = word
            distinct += 1
            slots[slot] = distinct
        places[line] = slots[slot] - 1
    start = 0 if distinct <= PLACES_IN_A_BYTE else count
    while start < count:  # A stretch is never longer than what precedes it, so that it can be moved in vectors.
        length = min(max(start, 1), count - start)
        wide, narrow = pointer(target + 2 * start, np.uint16), pointer(target + start, np.uint8)
        for i in range(length):
            narrow[i] = wide[i]
        start += length
    return distinct


@step
def find_bounds(values: int, size: int, count: int, is_float: bool) -> tuple[int, int]:
    """Return the bits of the lowest and of the highest of some numbers."""
    # Floats are in the order of their bits, once the digits of the negative ones are turned round.
    digits = 2**63 - 1 if is_float else 0
    lowest, highest = 2**63 - 1, -(2**63)
    for line in range(count):
        bits = integer_at(values, size, line)
        in_order = bits ^ ((bits >> 63) & digits)
        lowest, highest = min(lowest, in_order), max(highest, in_order)
    return lowest ^ ((lowest >> 63) & digits), highest ^ ((highest >> 63) & digits)


@kernel
def encode_numbers(table: Ints2, has_bounds: bool, space: DictionarySpace, room: Bytes, out: Ints2) -> None:
    """Encode every column of a chunk, but for its text, and report on each in `out` [column, REPORT_FIELDS].

    That comes zeroed. What is new goes to `room`: up to 4 bytes a row and 64 more for a column, and 8 more a row if it
    has nulls.
    """
    free = address_of(room)
    for position in range(len(table)):
        column, report = table[position], out[position]
        if column[TYPE] == TEXT:
            continue
        size, count = column[BYTES], column[ROWS]
        bitmap_bytes = (count + 63) // 64 * 8
        values = column[VALUES] + size * column[OFFSET]
        if column[VALIDITY]:
            report[PRESENCE] = free
            copy_bits(column[VALIDITY], column[OFFSET], count, free)
            values = free + bitmap_bytes
            count = drop_nulls(column, values)
            free = values + max(size * (count + 1), bitmap_bytes)
        elif not size:
            values = free
            copy_bits(column[VALUES], column[OFFSET], count, values)
            free += bitmap_bytes
        report[PRESENT] = count
        distinct = index_numbers(values, size, count, space, free) if size else -1
        if distinct >= 0:
            report[PLACES] = free
            values = free + (2 * count + 7) // 8 * 8
            for place in range(distinct):
                put_integer(values, size, place, space.entries[place])
            count, free = distinct, values + 8 * distinct
        report[PLAIN], report[COUNT] = values, count
        if has_bounds and size:
            report[LOWEST], report[HIGHEST] = find_bounds(values, size, count, column[TYPE] == FLOAT64)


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
