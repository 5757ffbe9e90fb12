"""Giving each distinct line of some columns an id, in order of first appearance."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import BYTES, FIRST_ROW, INT32, OFFSET, ROWS, TEXT_BUFFERS, TYPE, VALIDITY, VALUES
from fastscore.kernels.grouping import AHEAD, GOLDEN, top_bits
from fastscore.kernels.hashing import NULL, mix_text
from fastscore.kernels.jit import Ids, Ints, Ints2, Ints3, inline, kernel, step
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch
from fastscore.kernels.packing import BITS, BLOCK, SHIFT, pack_block
from fastscore.kernels.texts import INLINE_BYTES, VIEW_BYTES, is_null, letters_of, same_words

FIRST_BITS = 12  # A hashed table starts with 2 to this power of slots, since one that fits a cache is much faster.
GROWTH_BITS = 3
SPARE_TEXTS = 1024  # Text is worth numbering while it has no more ids than this, and one for every two lines.


class IdTable(NamedTuple):
    """Room for a hashed table of ids, with linear probing. None of it need be zeroed."""

    slots: Ids  # 1 + the id that is there, or 0. They are a power of two, and at least twice the lines and BLOCK.
    words: Ints  # [id]: what it stands for, or its hash.
    firsts: Ids  # [id]: the first line that has it.


@step
def spread_ids(table: IdTable, count: int, bits: int) -> None:
    """Lay the first `count` ids out in the first 2^bits slots."""
    slots, words = flat(table.slots), flat(table.words)
    for place in range(1 << bits):
        slots[place] = 0
    for known_id in range(count):
        prefetch(slots, top_bits(words[min(known_id + AHEAD, count - 1)], bits))
        place = top_bits(words[known_id], bits)
        while slots[place]:
            place = (place + 1) & ((1 << bits) - 1)
        slots[place] = known_id + 1


@inline
def with_room(table: IdTable, count: int, bits: int) -> int:
    """Grow the table if a block of new ids would fill half of it. Return its bits."""
    if 2 * (count + BLOCK) > 1 << bits:
        bits += GROWTH_BITS
        while 1 << bits > len(table.slots):
            bits -= 1
        spread_ids(table, count, bits)
    return bits


@kernel
def factorize_packed(chunks: Ints3, layout: Ints2, table: IdTable, block: Ints2, out: Ids) -> int:
    """Write each line's id to `out`, for columns that fit one word, and return how many ids there are.

    `block` is room for [2, BLOCK + AHEAD] words. If there is a slot for every possible word, none is hashed.
    """
    word_bits = 0
    for column in range(len(layout)):
        word_bits = max(word_bits, layout[column, SHIFT] + layout[column, BITS])
    is_direct = word_bits < 32 and 1 << word_bits <= len(table.slots)
    bits = word_bits if is_direct else FIRST_BITS
    spread_ids(table, 0, bits)

    slots, known_words, firsts = flat(table.slots), flat(table.words), flat(table.firsts)
    words, places = flat(block[0]), flat(block[1])
    count = 0
    for chunk in range(len(chunks)):
        rows = chunks[chunk, 0, ROWS]
        for start in range(0, rows, BLOCK):
            lines = min(BLOCK, rows - start)
            first_line = chunks[chunk, 0, FIRST_ROW] + start
            ids = flat(out[first_line:])
            pack_block(chunks[chunk], layout, 0, start, lines, block)
            if is_direct:
                for i in range(lines):
                    prefetch(slots, words[i + AHEAD])
                    id_plus_one = slots[words[i]]
                    if not id_plus_one:
                        firsts[count] = first_line + i
                        count += 1
                        id_plus_one = slots[words[i]] = count
                    ids[i] = id_plus_one - 1
                continue
            bits = with_room(table, count, bits)
            for i in range(lines):
                places[i] = top_bits(words[i], bits)
            for i in range(lines):
                prefetch(slots, places[i + AHEAD])
                place, word = places[i], words[i]
                while slots[place] and known_words[slots[place] - 1] != word:
                    place = (place + 1) & ((1 << bits) - 1)
                id_plus_one = slots[place]
                if not id_plus_one:
                    firsts[count] = first_line + i
                    known_words[count] = word
                    count += 1
                    id_plus_one = slots[place] = count
                ids[i] = id_plus_one - 1
    return count


@step
def id_of_text(view: int, buffers: int, table: IdTable, texts: Ints, count: int, bits: int) -> int:
    """Return the id of a view's text, or of a null if `view` is 0. A new one gets the id `count`.

    `texts` has two words for each id: those of its view, but with the address of a long text as the second.
    """
    head, tail, length, word = -1, 0, 0, 0  # No view begins with -1.
    if view:
        length = pointer(view, np.int32)[0]
        head = pointer(view, np.int64)[0]
        tail = letters_of(view, buffers) if length > INLINE_BYTES else pointer(view, np.int64)[1]
        word = int(np.int64(mix_text(NULL, view, buffers)))
    slots, known = flat(table.slots), flat(texts)
    place = top_bits(word, bits)
    while slots[place]:
        other = slots[place] - 1
        if flat(table.words)[other] == word and known[2 * other] == head:
            other_tail = known[2 * other + 1]
            if other_tail == tail or (length > INLINE_BYTES and same_words(tail, other_tail, length)):
                return int(other)
        place = (place + 1) & ((1 << bits) - 1)
    slots[place] = count + 1
    flat(table.words)[count] = word
    known[2 * count], known[2 * count + 1] = head, tail
    return count


@kernel
def factorize_texts(chunks: Ints3, column: int, table: IdTable, texts: Ints, recent: Ints, bits: int, out: Ids) -> int:
    """Write the id of each line's text to `out`, and return how many there are, or -1 if they seldom repeat.

    Short texts are their own views, and those from a Parquet dictionary share one. So most lines find their id among
    the `recent` views, without their letters being read. That has 2^bits places of four words: a view, 1 + its chunk,
    and its id. On success, the column of `chunks` is changed to describe `out`.
    """
    places = flat(recent)
    for i in range(4 << bits):
        places[i] = 0
    table_bits = FIRST_BITS
    spread_ids(table, 0, table_bits)
    count = 0
    for chunk in range(len(chunks)):
        line = chunks[chunk, column]
        first_line, offset, validity = line[FIRST_ROW], line[OFFSET], line[VALIDITY]
        first_view = line[VALUES] + VIEW_BYTES * offset
        views, ids = pointer(first_view, np.int64), flat(out[first_line:])
        for start in range(0, line[ROWS], BLOCK):
            if count > SPARE_TEXTS + (first_line + start) // 2:
                return -1
            table_bits = with_room(table, count, table_bits)
            for row in range(start, min(start + BLOCK, line[ROWS])):
                head, tail = views[2 * row], views[2 * row + 1]
                place = 4 * np.int64(
                    np.uint64((head * np.int64(GOLDEN) + tail) * np.int64(GOLDEN)) >> np.uint64(64 - bits)
                )
                is_blank = is_null(validity, offset + row)
                # One test of the differing bits serves all three words.
                if (
                    not (places[place] ^ head)
                    | (places[place + 1] ^ tail)
                    | (places[place + 2] ^ (chunk + 1))
                    | is_blank
                ):
                    ids[row] = places[place + 3]
                    continue
                view = 0 if is_blank else first_view + VIEW_BYTES * row
                text_id = ids[row] = id_of_text(view, line[TEXT_BUFFERS], table, texts, count, table_bits)
                if text_id == count:
                    table.firsts[count] = first_line + row
                    count += 1
                if not is_blank:
                    places[place], places[place + 1], places[place + 2], places[place + 3] = (
                        head,
                        tail,
                        chunk + 1,
                        text_id,
                    )

    for chunk in range(len(chunks)):
        line = chunks[chunk, column]
        line[VALUES], line[OFFSET], line[VALIDITY], line[TYPE], line[BYTES] = (
            address_of(out),
            line[FIRST_ROW],
            0,
            INT32,
            4,
        )
    return count
