"""Giving each distinct line of some columns an id, in order of first appearance."""

from typing import Any, NamedTuple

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
MOST_RECENT_BITS = 13
VIEWS_AHEAD = 64
LOOKED_BACK, FEW_CHANGES = 64, 12  # Lines are taken to come in runs if so few of the last ones began one.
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


class TextSpace(NamedTuple):
    """Room for numbering a column of text. None of it need be zeroed."""

    texts: Ints  # As `id_of_text` takes it.
    recent: Ints2  # [place, 4]: the two words of a view, 1 + its chunk, and its id. The places are a power of two.


@inline
def _recent_place(views: Any, row: int, space: TextSpace) -> Any:
    """Return a pointer to where a row's view belongs among the recent ones."""
    product = np.uint64(views[2 * row] + views[2 * row + 1] * np.int64(GOLDEN)) * GOLDEN
    place = np.int64(product >> np.uint64(64 - MOST_RECENT_BITS)) & (len(space.recent) - 1)
    return pointer(address_of(space.recent) + 32 * place, np.int64)


@inline
def _recall_ids(views: Any, row: int, end: int, chunk: int, space: TextSpace, ids: Any) -> int:
    """Write the ids of rows while their views are among the recent ones. Return the first row whose view is not."""
    while row < end:
        prefetch(views, 2 * (row + VIEWS_AHEAD))
        recent = _recent_place(views, row, space)
        # One test of the differing bits serves all three words.
        if (recent[0] ^ views[2 * row]) | (recent[1] ^ views[2 * row + 1]) | (recent[2] ^ (chunk + 1)):
            break
        ids[row] = recent[3]
        row += 1
    return row


@inline
def _repeat_id(views: Any, row: int, end: int, ids: Any) -> int:
    """Give rows the id of the row before while they have its view. Return the first row that has another."""
    head, tail, text_id = views[2 * row - 2], views[2 * row - 1], ids[row - 1]
    while row < end and not (views[2 * row] ^ head) | (views[2 * row + 1] ^ tail):
        prefetch(views, 2 * (row + VIEWS_AHEAD))
        ids[row] = text_id
        row += 1
    return row


@inline
def _number_texts(
    line: Ints, chunk: int, start: int, end: int, table: IdTable, space: TextSpace, count: int, bits: int, ids: Any
) -> int:
    """Write the ids of some rows of a chunk, and return the new `count` of ids."""
    offset, validity = line[OFFSET], line[VALIDITY]
    first_view = line[VALUES] + VIEW_BYTES * offset
    views = pointer(first_view, np.int64)
    is_in_runs = start > 0 and _changes_among(ids, start) < FEW_CHANGES
    row = start
    while row < end:
        if validity:  # A null's view may be that of any text, so each row is looked at by itself.
            is_blank = is_null(validity, offset + row)
            if not is_blank and _recall_ids(views, row, row + 1, chunk, space, ids) > row:
                row += 1
                continue
        else:
            is_blank = False
            row = _repeat_id(views, row, end, ids) if is_in_runs else _recall_ids(views, row, end, chunk, space, ids)
            if row == end:
                break
        view = 0 if is_blank else first_view + VIEW_BYTES * row
        text_id = ids[row] = id_of_text(view, line[TEXT_BUFFERS], table, space.texts, count, bits)
        if text_id == count:
            table.firsts[count] = line[FIRST_ROW] + row
            count += 1
        if not is_blank:
            recent = _recent_place(views, row, space)
            recent[0], recent[1], recent[2], recent[3] = views[2 * row], views[2 * row + 1], chunk + 1, text_id
        row += 1
    return count


@inline
def _changes_among(ids: Any, end: int) -> int:
    """Count the ids that differ from the one before, among the last LOOKED_BACK."""
    changes = 0
    for row in range(max(end - LOOKED_BACK, 1), end):
        changes += ids[row] != ids[row - 1]
    return changes


@kernel
def factorize_texts(chunks: Ints3, column: int, table: IdTable, space: TextSpace, out: Ids) -> int:
    """Write the id of each line's text to `out`, and return how many there are, or -1 if they seldom repeat.

    Short texts are their own views, and those from a Parquet dictionary share one. So most lines find their id among
    the recent views, without their letters being read. On success, the column of `chunks` is changed to describe `out`.
    """
    for i in range(space.recent.size):
        flat(space.recent)[i] = 0
    bits = FIRST_BITS
    spread_ids(table, 0, bits)
    count = 0
    for chunk in range(len(chunks)):
        line = chunks[chunk, column]
        ids = flat(out[line[FIRST_ROW] :])
        for start in range(0, line[ROWS], BLOCK):
            if count > SPARE_TEXTS + (line[FIRST_ROW] + start) // 2:
                return -1
            bits = with_room(table, count, bits)
            count = _number_texts(line, chunk, start, min(start + BLOCK, line[ROWS]), table, space, count, bits, ids)

    for chunk in range(len(chunks)):
        line = chunks[chunk, column]
        line[VALUES], line[OFFSET], line[VALIDITY] = address_of(out), line[FIRST_ROW], 0
        line[TYPE], line[BYTES] = INT32, 4
    return count
