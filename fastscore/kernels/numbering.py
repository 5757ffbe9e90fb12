"""Turning the columns of a piece of records into the numbers in which they are held."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import (
    ABSENT,
    BIT,
    FIRST_ROW,
    INT8,
    INT32,
    INT64,
    OFFSET,
    ROWS,
    TEXT,
    TYPE,
    VALIDITY,
    VALUES,
)
from fastscore.kernels.grouping import top_bits
from fastscore.kernels.jit import Bytes, Bytes2, Floats, Ids2, Ints, Ints2, Ints3, Shorts, inline, kernel, step
from fastscore.kernels.lanes import flat, pointer
from fastscore.kernels.packing import copy_items
from fastscore.kernels.texts import INLINE_BYTES

MOST_VALUES = 256  # Their ids fit a byte.
SLOT_BITS = 12
BLOCK = 1024
SMALL = 8192  # So many integers around 0 find their ids in a table, with no hashing.
_NOT_SMALL, _NULL_PLACE = SMALL, SMALL + 1
INT16 = -2  # A type that only this file reads.
LARGEST_AMOUNT = 1e150  # Its square is still finite.

# A value is known by two words. The second is 0 for a number, and no text has a negative length in the first.
_NO_VALUE = -1
_NULL, _FREE, _FORGOTTEN = 1, 2, 3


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


@step
def _read_words(column: Ints, start: int, lines: int, block: Ints2) -> None:
    """Write the two words of each of some lines to the rows of `block`."""
    heads, tails = flat(block[0]), flat(block[1])
    kind, values, first = column[TYPE], column[VALUES], column[OFFSET] + start
    for i in range(lines):
        tails[i] = 0
    if kind == INT8:
        copy_items(pointer(values + first, np.int8), heads, lines)
    elif kind == INT16:
        copy_items(pointer(values + 2 * first, np.int16), heads, lines)
    elif kind == INT32:
        copy_items(pointer(values + 4 * first, np.int32), heads, lines)
    elif kind == INT64:
        copy_items(pointer(values + 8 * first, np.int64), heads, lines)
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
def _number_chunk(chunk: Ints, column: int, count: int, space: NumberingSpace, out: Numbering) -> int:
    """Number one chunk of a column that has `count` ids so far. Return how many it then has, or 0 for too many."""
    known_heads, known_tails, known_ids = flat(space.slots[0]), flat(space.slots[1]), flat(space.slots[2])
    heads, tails, places = flat(space.block[0]), flat(space.block[1]), flat(space.places)
    are_all_small = True
    for start in range(0, chunk[ROWS], BLOCK):
        lines = min(BLOCK, chunk[ROWS] - start)
        first_line = chunk[FIRST_ROW] + start
        if are_all_small and _number_small(chunk, start, lines, space, out.ids[column, first_line:]):
            continue
        _read_words(chunk, start, lines, space.block)
        for i in range(lines):
            places[i] = top_bits(heads[i] + 31 * tails[i], SLOT_BITS)
        ids = flat(out.ids[column, first_line:])
        for i in range(lines):
            head, tail, slot = heads[i], tails[i], np.int64(places[i])
            while (known_heads[slot] ^ head) | (known_tails[slot] ^ tail):
                if known_heads[slot] != _NO_VALUE or known_tails[slot] != _FREE:
                    slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
                    continue
                if count == MOST_VALUES:
                    return 0
                known_heads[slot], known_tails[slot], known_ids[slot] = head, tail, count
                out.firsts[column, count] = first_line + i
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


@step
def _forget(space: NumberingSpace, keeps_short_texts: bool) -> None:
    """Empty the tables, or only make the views of long texts match no other."""
    heads, tails = flat(space.slots[0]), flat(space.slots[1])
    for slot in range(1 << SLOT_BITS):
        if not keeps_short_texts:
            heads[slot], tails[slot] = _NO_VALUE, _FREE
        elif np.int32(heads[slot]) > INLINE_BYTES:
            heads[slot], tails[slot] = _NO_VALUE, _FORGOTTEN
    for place in range(len(space.id_of_small)):
        space.id_of_small[place] = MOST_VALUES


@kernel
def number_columns(chunks: Ints3, positions: Ints, space: NumberingSpace, out: Numbering) -> None:
    """Number the distinct values of the columns at some positions of a table [chunk, column, field].

    One long text may get several ids, and its words mean nothing outside its chunk.
    """
    for column, position in enumerate(positions):
        count = 0
        for chunk in range(len(chunks)):
            described = chunks[chunk, position]
            if described[TYPE] == ABSENT or not described[ROWS]:
                continue
            if not count or described[TYPE] == TEXT:  # The same view may point to other letters in another chunk.
                _forget(space, count > 0)
            count = _number_chunk(described, column, count, space, out)
            if not count:
                break
        out.counts[column] = count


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
