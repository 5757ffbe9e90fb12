"""Numbering keys, and putting lines in order of their numbers."""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import OFFSET, VALUES
from fastscore.kernels.jit import Halves, Ids, Ints, Ints2, Shorts, inline, kernel
from fastscore.kernels.lanes import flat, pointer, prefetch
from fastscore.kernels.packing import BLOCK, Packing, pack_block
from fastscore.kernels.texts import VIEW_BYTES

AHEAD = 16  # A place in a large table is asked for this many lines early, or each line would wait for memory.
INDEX_BITS = 17  # The hashed table of `index_words` has 2^INDEX_BITS places.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class FactorSpace(NamedTuple):
    """The working space of `factorize_packed`, and its outcome."""

    slots: Ids  # Zeroed: for each place of the table, 1 + the id that is there.
    words: Ints  # [id]: its word. Only a hashed table needs it.
    block: Ints2  # [2, BLOCK + AHEAD]
    ids: Ids  # [line]
    firsts: Ids  # [id]: the first line that has it.


@inline
def top_bits(word: int, bits: int) -> int:
    """Hash a word to so many bits.

    This is Fibonacci hashing (Knuth, The Art of Computer Programming, 6.4), which spreads even consecutive words.
    """
    folded = np.uint64(word) ^ (np.uint64(word) >> np.uint64(32))
    return int(np.int64((folded * _GOLDEN) >> np.uint64(64 - bits)))


@kernel
def factorize_packed(table: Ints2, packing: Packing, bits: int, out: FactorSpace) -> int:
    """Give each distinct line of some integer columns an id, in order of first appearance. Return how many there are.

    With `bits` of 0, a line's word is its place in `out.slots`. Otherwise that is a hashed table of 2^bits places
    with linear probing, and this returns -1 once it has as many ids as `out.words` has places.
    """
    slots, known_words, firsts = flat(out.slots), flat(out.words), flat(out.firsts)
    words, places = flat(out.block[0]), flat(out.block[1])
    count = 0
    for start in range(0, len(out.ids), BLOCK):
        lines = min(BLOCK, len(out.ids) - start)
        ids = flat(out.ids[start:])
        pack_block(table, packing, start, lines, out.block)
        if not bits:
            for i in range(lines):
                prefetch(slots, words[i + AHEAD])
                id_plus_one = slots[words[i]]
                if not id_plus_one:
                    firsts[count] = start + i
                    count += 1
                    id_plus_one = slots[words[i]] = count
                ids[i] = id_plus_one - 1
            continue
        for i in range(lines):
            places[i] = top_bits(words[i], bits)
        for i in range(lines):
            prefetch(slots, places[i + AHEAD])
            place, word = places[i], words[i]
            while slots[place] and known_words[slots[place] - 1] != word:
                place = (place + 1) & ((1 << bits) - 1)
            id_plus_one = slots[place]
            if not id_plus_one:
                if count == len(out.words):
                    return -1
                firsts[count] = start + i
                known_words[count] = word
                count += 1
                id_plus_one = slots[place] = count
            ids[i] = id_plus_one - 1
    return count


@kernel
def factorize_views(column: Ints, bits: int, table: Ints2, ids: Ids, firsts: Ids) -> int:
    """Give each distinct view of a text column an id, in order of first appearance. Return how many there are.

    `ids` is [line], and `firsts` [id] gets the first line with each id. Once that is full, this returns -1.
    `table` [2^bits, 4] comes zeroed. A place in it has a view's two words and 1 + their id.
    """
    views = pointer(column[VALUES] + VIEW_BYTES * column[OFFSET], np.int64)
    slots = flat(table)
    count = 0
    for line in range(len(ids)):
        head, tail = views[2 * line], views[2 * line + 1]
        place = 4 * top_bits(head * np.int64(_GOLDEN) + tail, bits)
        # Pass over the places that another view has taken. One test of the differing bits serves both words.
        while ((slots[place] ^ head) | (slots[place + 1] ^ tail)) and slots[place + 2]:
            place = (place + 4) & ((4 << bits) - 1)
        if not slots[place + 2]:
            if count == len(firsts):
                return -1
            firsts[count] = line
            count += 1
            slots[place], slots[place + 1], slots[place + 2] = head, tail, count
        flat(ids)[line] = slots[place + 2] - 1
    return count


@kernel
def index_words(words: Ints, slots: Shorts, entries: Ints, places: Shorts) -> int:
    """Write the distinct words to `entries`, and each word's place among them to `places`. Return how many there are.

    `slots` [2^INDEX_BITS] comes zeroed. This gives up, with -1, once `entries` is full or too many words were new.
    """
    table, known_words = flat(slots), flat(entries)
    count = 0
    for line in range(len(words)):
        word = flat(words)[line]
        slot = top_bits(word, INDEX_BITS)
        while table[slot] and known_words[table[slot] - 1] != word:
            slot = (slot + 1) & ((1 << INDEX_BITS) - 1)
        if not table[slot]:
            if count == len(entries) or count > 2048 + line // 4:
                return -1
            known_words[count] = word
            count += 1
            table[slot] = count
        flat(places)[line] = table[slot] - 1
    return count


@kernel
def count_ids(ids: Ids, starts: Ints) -> None:
    """Write where each id's lines would begin, and the last one's end, if they were sorted. `starts` comes zeroed."""
    counts = flat(starts)
    for line in range(len(ids)):
        counts[flat(ids)[line] + 1] += 1
    for i in range(1, len(starts)):
        counts[i] += counts[i - 1]


@kernel
def order_by_id(ids: Ids, cursors: Ints, order: Ids) -> None:
    """Write the lines to `order` in order of id, as the second pass of a stable counting sort.

    `cursors` is what `count_ids` wrote, and is used up.
    """
    next_places, ordered_lines = flat(cursors), flat(order)
    for line in range(len(ids)):
        line_id = flat(ids)[line]
        place = next_places[line_id]
        next_places[line_id] = place + 1
        ordered_lines[place] = line
        prefetch(ordered_lines, place + 16)


@kernel
def look_up(values: Ids, ids: Ids, out: Ids) -> None:
    """Write `values[ids]` to `out`, without NumPy's copy of the ids to 8 bytes. `out` may be `ids`."""
    for i in range(len(ids)):
        flat(out)[i] = flat(values)[flat(ids)[i]]


@kernel
def gather_items(items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """Write `items[chosen]` to `out`, for items that take `size` places each."""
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
            for offset in range(size):
                target[size * i + offset] = source[first + offset]


@kernel
def measure_lists(starts: Ints, chosen: Ids, new_starts: Ints) -> None:
    """Write where each of the `chosen` lists would begin, and the last one end, if they stood end to end."""
    new_starts[0] = end = 0
    for i in range(len(chosen)):
        list_number = flat(chosen)[i]
        end += flat(starts)[list_number + 1] - flat(starts)[list_number]
        flat(new_starts)[i + 1] = end


@kernel
def copy_lists(starts: Ints, items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """Copy the `chosen` lists end to end. `starts` counts items, each of which takes `size` places."""
    list_starts, source, target, lists = flat(starts), flat(items), flat(out), flat(chosen)
    end = 0
    for i in range(len(chosen)):
        prefetch(list_starts, lists[min(i + 2 * AHEAD, len(chosen) - 1)])
        prefetch(source, size * list_starts[lists[min(i + AHEAD, len(chosen) - 1)]])
        first = size * list_starts[lists[i]]
        length = size * (list_starts[lists[i] + 1] - list_starts[lists[i]])
        for offset in range(length):
            target[end + offset] = source[first + offset]
        end += length
