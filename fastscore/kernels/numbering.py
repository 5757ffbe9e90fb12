"""Turning the columns of a piece of records into the numbers in which they are held."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import ABSENT, BIT, INT8, INT32, INT64, OFFSET, TYPE, VALIDITY, VALUES
from fastscore.kernels.jit import Bytes, Bytes2, Floats, Ids2, Ints, Ints2, Ints3, Shorts, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer

MOST_VALUES = 256  # Their ids fit a byte.
SLOT_BITS = 12
BLOCK = 1024
SMALL = 8192  # So many integers around 0 find their ids in a table, with no hashing.
_NOT_SMALL, _NULL_PLACE = SMALL, SMALL + 1
INT16 = -2  # A type that only this file reads.
LARGEST_AMOUNT = 1e150  # Its square is still finite.

# A value is known by two words. The second is 0 for a number, and no text has a negative length in the first.
_NO_VALUE = -1
_NULL, _FREE = 1, 2
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Numbering(NamedTuple):
    """The distinct values of some columns, in order of first appearance."""

    ids: Bytes2  # [column, line]
    counts: Ints  # [column]: how many ids it has, or 0 if its values are too many or of no known type.
    firsts: Ids2  # [column, id]: the first line that has it.
    words: Ints3  # [column, id, 2]: the bits of the number, or the view of the text.


class NumberingSpace(NamedTuple):
    """The working space of `number_columns`."""

    slots: Ints2  # [3, 2^SLOT_BITS]: a hash table of values' two words and their ids.
    id_of_small: Shorts  # [SMALL + 2], with MOST_VALUES for those that have none.
    block: Ints2  # [2, BLOCK]
    places: Shorts  # [BLOCK]


@inline
def _bit_at(address: int, position: int) -> int:
    return (pointer(address, np.uint8)[position >> 3] >> (position & 7)) & 1  # type: ignore[no-any-return]


@inline
def _copy(source: Ints, target: Ints, lines: int) -> None:
    for i in range(lines):
        target[i] = source[i]


@step
def _read_words(column: Ints, start: int, lines: int, block: Ints2) -> None:
    """Write the two words of each of some lines to the rows of `block`."""
    heads, tails = flat(block[0]), flat(block[1])
    kind, values, first = column[TYPE], column[VALUES], column[OFFSET] + start
    for i in range(lines):
        tails[i] = 0
    if kind == INT8:
        _copy(pointer(values + first, np.int8), heads, lines)
    elif kind == INT16:
        _copy(pointer(values + 2 * first, np.int16), heads, lines)
    elif kind == INT32:
        _copy(pointer(values + 4 * first, np.int32), heads, lines)
    elif kind == INT64:
        _copy(pointer(values + 8 * first, np.int64), heads, lines)
    elif kind == BIT:
        for i in range(lines):
            heads[i] = _bit_at(values, first + i)
    else:
        views = pointer(values + 16 * first, np.int64)
        for i in range(lines):
            heads[i], tails[i] = views[2 * i], views[2 * i + 1]
    if column[VALIDITY]:
        for i in range(lines):
            is_valid = _bit_at(column[VALIDITY], first + i)
            heads[i] = heads[i] if is_valid else _NO_VALUE
            tails[i] = tails[i] if is_valid else _NULL


@inline
def _copy_places(integers: Ints, places: Shorts, lines: int) -> None:
    for i in range(lines):
        places[i] = min(np.uint64(integers[i] + SMALL // 2), np.uint64(_NOT_SMALL))


@step
def _number_small(column: Ints, start: int, lines: int, space: NumberingSpace, out: Bytes) -> bool:
    """Write the ids of some lines if they are all small integers or nulls that have been met, and tell if they are."""
    places, ids, id_of_place = flat(space.places), flat(out), flat(space.id_of_small)
    kind, values, first = column[TYPE], column[VALUES], column[OFFSET] + start
    if kind == INT8:
        _copy_places(pointer(values + first, np.int8), places, lines)
    elif kind == INT16:
        _copy_places(pointer(values + 2 * first, np.int16), places, lines)
    elif kind == INT32:
        _copy_places(pointer(values + 4 * first, np.int32), places, lines)
    elif kind == INT64:
        _copy_places(pointer(values + 8 * first, np.int64), places, lines)
    else:
        return False
    if column[VALIDITY]:
        for i in range(lines):
            places[i] = places[i] if _bit_at(column[VALIDITY], first + i) else _NULL_PLACE
    all_bits = 0
    for i in range(lines):
        found = id_of_place[places[i]]
        all_bits |= found
        ids[i] = found
    return all_bits < MOST_VALUES


@step
def _number_column(table: Ints2, column: int, space: NumberingSpace, out: Numbering) -> int:
    """Number one column, and return how many ids it has, or 0 if they are too many."""
    known_heads, known_tails, known_ids = flat(space.slots[0]), flat(space.slots[1]), flat(space.slots[2])
    for slot in range(1 << SLOT_BITS):
        known_heads[slot], known_tails[slot] = _NO_VALUE, _FREE
    for place in range(len(space.id_of_small)):
        space.id_of_small[place] = MOST_VALUES
    heads, tails, places = flat(space.block[0]), flat(space.block[1]), flat(space.places)
    count = 0
    are_all_small = True
    for start in range(0, out.ids.shape[1], BLOCK):
        lines = min(BLOCK, out.ids.shape[1] - start)
        if are_all_small and _number_small(table[column], start, lines, space, out.ids[column, start:]):
            continue
        _read_words(table[column], start, lines, space.block)
        for i in range(lines):
            word = np.uint64(heads[i] + 31 * tails[i])
            places[i] = ((word ^ (word >> np.uint64(32))) * _GOLDEN) >> np.uint64(64 - SLOT_BITS)
        ids = flat(out.ids[column, start:])
        for i in range(lines):
            head, tail, slot = heads[i], tails[i], np.int64(places[i])
            while (known_heads[slot] ^ head) | (known_tails[slot] ^ tail):
                if known_heads[slot] != _NO_VALUE or known_tails[slot] != _FREE:
                    slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
                    continue
                if count == MOST_VALUES:
                    return 0
                known_heads[slot], known_tails[slot], known_ids[slot] = head, tail, count
                out.firsts[column, count] = start + i
                out.words[column, count, 0], out.words[column, count, 1] = head, tail
                if head == _NO_VALUE and tail == _NULL:
                    space.id_of_small[_NULL_PLACE] = count
                elif -SMALL // 2 <= head < SMALL // 2:
                    space.id_of_small[head + SMALL // 2] = count
                else:
                    are_all_small = False
                count += 1
            ids[i] = known_ids[slot]
    return count


@kernel
def number_columns(table: Ints2, space: NumberingSpace, out: Numbering) -> None:
    """Number the distinct values of each column of a table. One long text may get several ids."""
    for column in range(len(table)):
        is_readable = table[column, TYPE] != ABSENT
        out.counts[column] = _number_column(table, column, space, out) if is_readable else 0


@kernel
def recode(codes: Bytes2, counts: Ints, out: Bytes2) -> None:
    """Replace each id in `out` [column, line] with its entry in `codes` [column, id], in the columns that have ids."""
    for column in range(len(out)):
        code_of_id, ids = flat(codes[column]), flat(out[column])
        if counts[column]:
            for i in range(out.shape[1]):
                ids[i] = code_of_id[ids[i]]


@kernel
def make_comparable(numbers: Floats, out: Floats) -> None:
    """Copy numbers with one zero, one NaN and no infinity."""
    for i in range(len(numbers)):
        number = flat(numbers)[i] + 0.0
        flat(out)[i] = max(min(number, LARGEST_AMOUNT), -LARGEST_AMOUNT) if number == number else np.nan
