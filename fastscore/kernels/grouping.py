"""Numbering keys, and putting lines in order of their numbers."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import OFFSET, VALUES
from fastscore.kernels.jit import Halves, Ids, Ints, Shorts, inline, kernel
from fastscore.kernels.lanes import flat, pointer, prefetch
from fastscore.kernels.packing import BLOCK, Packing, pack_block

AHEAD = 16  # A place in a large table is asked for this many lines early, or each line would wait for memory.
INDEX_BITS = 17
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class FactorSpace(NamedTuple):
    """Working space, and the outcome."""

    slots: Ids  # Zeroed: for each place of the table, 1 + the id that is there.
    words: Ints  # [id]: its word. Only a hashed table needs it.
    block: Ints  # [2, BLOCK + AHEAD]
    ids: Ids  # [line]
    firsts: Ids  # [id]: the first line that has it.


@inline
def top_bits(word: int, bits: int) -> int:
    """Fibonacci hashing (Knuth, The Art of Computer Programming, 6.4): it spreads even consecutive words."""
    return int(np.int64((np.uint64(word) ^ np.uint64(word) >> np.uint64(32)) * _GOLDEN >> np.uint64(64 - bits)))


@kernel
def factorize_packed(table: Ints, packing: Packing, bits: int, out: FactorSpace) -> int:
    """Give each distinct line of some integer columns an id, in order of first appearance. Returns how many there are.

    With `bits` of 0, a line's word is its place in `out.slots`. Otherwise that is a hashed table of 2^bits places
    with linear probing, and this returns -1 once it has as many ids as `out.words` has places.
    """
    slots, known, firsts = flat(out.slots), flat(out.words), flat(out.firsts)
    words, places, count = flat(out.block[0]), flat(out.block[1]), 0
    for start in range(0, len(out.ids), BLOCK):
        lines, ids = min(BLOCK, len(out.ids) - start), flat(out.ids[start:])
        pack_block(table, packing, start, lines, out.block)
        if not bits:
            for i in range(lines):
                prefetch(slots, words[i + AHEAD])
                found = slots[words[i]]
                if not found:
                    firsts[count] = start + i
                    count += 1
                    found = slots[words[i]] = count
                ids[i] = found - 1
            continue
        for i in range(lines):
            places[i] = top_bits(words[i], bits)
        for i in range(lines):
            prefetch(slots, places[i + AHEAD])
            place, word = places[i], words[i]
            while slots[place] and known[slots[place] - 1] != word:
                place = place + 1 & (1 << bits) - 1
            found = slots[place]
            if not found:
                if count == len(out.words):
                    return -1
                firsts[count], known[count] = start + i, word
                count += 1
                found = slots[place] = count
            ids[i] = found - 1
    return count


@kernel
def factorize_views(column: Ints, bits: int, table: Ints, ids: Ids, firsts: Ids) -> int:
    """As `factorize_packed`, for the two words of each of a text column's views, while `firsts` has room.

    `table` [2^bits, 4] comes zeroed. A place in it has a view's words and 1 + their id.
    """
    views, slots, count = pointer(column[VALUES] + 16 * column[OFFSET], np.int64), flat(table), 0
    for i in range(len(ids)):
        head, tail = views[2 * i], views[2 * i + 1]
        place = 4 * top_bits(head * np.int64(_GOLDEN) + tail, bits)
        while (slots[place] ^ head | slots[place + 1] ^ tail) and slots[place + 2]:
            place = place + 4 & (4 << bits) - 1
        if not slots[place + 2]:
            if count == len(firsts):
                return -1
            firsts[count] = i
            count += 1
            slots[place], slots[place + 1], slots[place + 2] = head, tail, count
        flat(ids)[i] = slots[place + 2] - 1
    return count


@kernel
def index_words(words: Ints, slots: Shorts, entries: Ints, places: Shorts) -> int:
    """Write the distinct words to `entries`, and each word's place among them. Returns how many there are.

    `slots` [2^INDEX_BITS] comes zeroed. This gives up, with -1, once `entries` is full or most words so far were new.
    """
    table, known, count = flat(slots), flat(entries), 0
    for i in range(len(words)):
        word = flat(words)[i]
        place = top_bits(word, INDEX_BITS)
        while table[place] and known[table[place] - 1] != word:
            place = place + 1 & (1 << INDEX_BITS) - 1
        if not table[place]:
            if count == len(entries) or count > 2048 + i // 4:
                return -1
            known[count] = word
            count = table[place] = count + 1
        flat(places)[i] = table[place] - 1
    return count


@kernel
def count_ids(ids: Ids, starts: Ints) -> None:
    """Where each id's lines would begin, and the last one's end, if they were sorted. `starts` comes zeroed."""
    counts = flat(starts)
    for i in range(len(ids)):
        counts[flat(ids)[i] + 1] += 1
    for i in range(1, len(starts)):
        counts[i] += counts[i - 1]


@kernel
def order_by_id(ids: Ids, cursors: Ints, order: Ids) -> None:
    """The second pass of a stable counting sort: write the lines in order of id. It uses up `count_ids`' answer."""
    places, lines = flat(cursors), flat(order)
    for i in range(len(ids)):
        own = flat(ids)[i]
        place = places[own]
        places[own], lines[place] = place + 1, i
        prefetch(lines, place + 16)


@kernel
def look_up(values: Ids, ids: Ids, out: Ids) -> None:
    """`out = values[ids]`, without NumPy's copy of the ids to 8 bytes. `out` may be `ids`."""
    for i in range(len(ids)):
        flat(out)[i] = flat(values)[flat(ids)[i]]


@kernel
def gather_items(items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """`out = items[chosen]`, for items of `size` places each."""
    source, target, places = flat(items), flat(out), flat(chosen)
    if size == 1:
        for i in range(len(chosen)):
            target[i] = source[places[i]]
    elif size == 2:
        for i in range(len(chosen)):
            target[2 * i], target[2 * i + 1] = source[2 * places[i]], source[2 * places[i] + 1]
    else:
        for i in range(len(chosen)):
            prefetch(source, size * places[min(i + AHEAD, len(chosen) - 1)])
            first = size * places[i]
            for at in range(size):
                target[size * i + at] = source[first + at]


@kernel
def measure_lists(starts: Ints, chosen: Ids, new_starts: Ints) -> None:
    """Where each of the `chosen` lists would begin, and the last end, if they stood end to end."""
    new_starts[0] = end = 0
    for i in range(len(chosen)):
        end += flat(starts)[flat(chosen)[i] + 1] - flat(starts)[flat(chosen)[i]]
        flat(new_starts)[i + 1] = end


@kernel
def copy_lists(starts: Ints, items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """Copy the `chosen` lists end to end. `starts` counts items, each of which takes `size` places."""
    firsts, source, target, lists, end = flat(starts), flat(items), flat(out), flat(chosen), 0
    for i in range(len(chosen)):
        prefetch(firsts, lists[min(i + 2 * AHEAD, len(chosen) - 1)])
        prefetch(source, size * firsts[lists[min(i + AHEAD, len(chosen) - 1)]])
        first, length = size * firsts[lists[i]], size * (firsts[lists[i] + 1] - firsts[lists[i]])
        for at in range(length):
            target[end + at] = source[first + at]
        end += length
