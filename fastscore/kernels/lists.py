"""Cells as lists: for each key of one axis, the codes and counts of its cells along the other.

This is a sparse matrix in compressed form. A cell with a small code and a small whole count is one word of 32 bits,
which is most cells of most tables. Any other is three: its code with the top bit set, and its count as a double.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.columns import load_with_blanks
from fastscore.kernels.grouping import AHEAD
from fastscore.kernels.jit import Bytes, Floats, Halves, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits_of,
    flat,
    floor,
    magnitude,
    prefetch,
    spread,
    where,
    write,
)
from fastscore.kernels.metric import EDGE, MAX_TOTAL

SMALL = 1 << 15  # Codes below this, and counts of less than this size, share a word.
LONG_CELL = 1 << 31
MOST_WORDS = 3

# What `pair_lists` reports.
CELLS, IS_INVALID, REPEATED_KEY, REPEATED_CODE = range(4)


class Lists(NamedTuple):
    """Lists of cells, end to end."""

    starts: Ints  # [list]: where its words begin. One more says where the last one's end.
    words: Halves


class Sorted(NamedTuple):
    """Which lists, or lines, belong to each key."""

    starts: Ints  # [key]: where its own begin in `order`. One more says where the last one's end.
    order: Ids  # Their numbers, in order of key.


class Scratch(NamedTuple):
    """One key's cells, by code. It comes zeroed, and is left so."""

    counts: Floats  # [code, side]
    listed: Bytes  # [code]: a bit for each side that has it.
    negatives: Floats  # [code]: the sum of the release's negative counts.
    touched: Ids  # The codes that the key has. It has one spare place.


class Paired(NamedTuple):
    """Each cell that either side lists, in order of key. Every array is [cell]."""

    key: Ids
    code: Ids
    truth: Floats
    release: Floats  # As published.
    listed: Bytes  # 1 if the truth lists it, and 2 if the release does.


@inline
def short_words(codes: Lanes, counts: Lanes) -> tuple[Lanes, Mask]:
    """Each cell as one word, and whether it fits in one."""
    fits = (magnitude(counts) < float(SMALL)) & (counts == floor(counts)) & (codes < float(SMALL))
    return codes * 65536.0 + (counts + float(SMALL)), fits


@inline
def put_cell(words: Any, at: int, code: int, count: float) -> int:
    """Write a cell. Returns where the next one goes."""
    if (code < SMALL) & (abs(count) < SMALL) & (count == np.floor(count)):
        words[at] = (code << 16) + np.int64(count) + SMALL
        return at + 1
    bits = np.float64(count).view(np.int64)
    words[at], words[at + 1], words[at + 2] = LONG_CELL | code, bits, bits >> 32
    return at + MOST_WORDS


@inline
def cell_at(words: Any, at: int) -> tuple[int, float, int]:
    """A cell's code and count, and where the next one is."""
    word = int(np.int64(words[at]))
    if word < LONG_CELL:
        return word >> 16, float((word & 0xFFFF) - SMALL), at + 1
    bits = np.int64(words[at + 1]) | np.int64(words[at + 2]) << 32
    return word - LONG_CELL, float(np.int64(bits).view(np.float64)), at + MOST_WORDS


@kernel
def measure_lines(keys: Ids, codes: Ints, counts: Ints, first_words: Ids, starts: Ints) -> bool:
    """The first pass of a counting sort of lines by key.

    `keys` is [line], and skips no number. `codes` and `counts` are tables of one column's address.
    Writes each line's word to `first_words`, which has WIDTH spare places, or -1 - its code if it needs three. Writes
    where each key's list will begin to `starts` [key + 1], which comes zeroed with two more places than there are keys.
    Returns whether `first_words` are the lists already, as they are for lines in order of key.
    """
    sizes, words = flat(starts), flat(first_words)
    for start in range(0, len(keys), WIDTH):
        lines = min(WIDTH, len(keys) - start)
        own = load_with_blanks(codes, 0, start, lines)
        short, fits = short_words(own, load_with_blanks(counts, 0, start, lines))
        write(first_words, start, where(fits, short, -1.0 - own))
    is_listed = words[0] >= 0
    for line in range(1, len(keys)):
        is_listed &= (words[line] >= 0) & (flat(keys)[line] >= flat(keys)[line - 1])
    if is_listed:
        for line in range(len(keys)):
            sizes[flat(keys)[line] + 2] = line + 1
        return True
    for line in range(len(keys)):
        sizes[flat(keys)[line] + 2] += MOST_WORDS if words[line] < 0 else 1
    for key in range(1, len(starts)):
        sizes[key] += sizes[key - 1]
    return False


@kernel
def place_lines(keys: Ids, counts: Ints, first_words: Ids, room: Floats, out: Lists) -> None:
    """The second pass. It leaves `out.starts` [key] where each list begins. `room` is for WIDTH floats."""
    cursors, words = flat(out.starts[1:]), flat(out.words)
    for line in range(len(keys)):
        key, word = flat(keys)[line], flat(first_words)[line]
        at = cursors[key]
        if word >= 0:
            words[at], cursors[key] = word, at + 1
        else:
            write(room, 0, load_with_blanks(counts, 0, line, 1))
            cursors[key] = put_cell(words, at, -1 - word, room[0])


@kernel
def count_records(keys: Ids, codes: Ids, tallies: Ids, touched: Ids, out: Lists) -> None:
    """A list for each key, of how many records it has with each code.

    `keys` and `codes` are [record], in order of key, and no key is skipped. `tallies` [code] comes zeroed, and is left
    so. `touched` has a place for each code and one more, and `out` has room for MOST_WORDS words for each cell.
    """
    owners, counts, seen, words = flat(keys), flat(tallies), flat(touched), flat(out.words)
    record = end = out.starts[0] = 0
    for key in range(len(out.starts) - 1):
        cells = 0
        while record < len(keys) and owners[record] == key:
            code = seen[cells] = flat(codes)[record]
            cells += counts[code] == 0
            counts[code] += 1
            record += 1
        for i in range(cells):
            end = put_cell(words, end, seen[i], float(counts[seen[i]]))
            counts[seen[i]] = 0
        out.starts[key + 1] = end


@kernel
def list_columns(table: Ints, codes: Ids, block: Floats, short: Ids, out: Lists) -> None:
    """A list for each row of a wide table, of its cells that are not 0. The first column's is always listed.

    `table` has the address of each column, and `codes` its code. `block` and `short` are room for [column, WIDTH].
    `out` has `starts` for every row and one more, and room for MOST_WORDS words for each cell.
    """
    rows, words, end = len(out.starts) - 1, flat(out.words), 0
    out.starts[0] = 0
    for start in range(0, rows, WIDTH):
        lanes, awkward = min(WIDTH, rows - start), 0
        for column in range(len(table)):
            counts = load_with_blanks(table, column, start, lanes)
            own, fits = short_words(spread(float(codes[column])), counts)
            write(block, column * WIDTH, counts)
            write(short, column * WIDTH, where(fits, own, 0.0))
            awkward |= ~bits_of(fits)
        for lane in range(lanes):
            end = put_cell(words, end, codes[0], block[0, lane])
            if awkward >> lane & 1:
                for column in range(1, len(table)):
                    if block[column, lane] != 0:
                        end = put_cell(words, end, codes[column], block[column, lane])
            else:  # Whether a cell is 0 is a coin toss, so this has no branch on it.
                for column in range(1, len(table)):
                    word = words[end] = flat(short)[column * WIDTH + lane]
                    end += word & 0xFFFF != SMALL
            out.starts[start + lane + 1] = end


@kernel
def read_codes(lists: Lists, owners: Ids, codes: Ids) -> int:
    """Write each cell's list to `owners`, and its code to `codes`. Returns how many cells there are."""
    cells = 0
    for number in range(len(lists.starts) - 1):
        at = lists.starts[number]
        while at < lists.starts[number + 1]:
            codes[cells], _, at = cell_at(flat(lists.words), at)
            owners[cells] = number
            cells += 1
    return cells


@kernel
def add_up_lists(lists: Lists, keys: Sorted, scratch: Scratch, out: Lists) -> None:
    """One list for each key, in which the cells with one code are added up. `out` has room for 1.5 times the words.

    Blank and negative counts stay as they are, since a sum would hide them.
    """
    given, words = flat(lists.words), flat(out.words)
    counts, listed, codes = flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    end = out.starts[0] = 0
    for key in range(len(keys.starts) - 1):
        touched = 0
        for number in keys.order[keys.starts[key] : keys.starts[key + 1]]:
            at, last = lists.starts[number], lists.starts[number + 1]
            while at < last:
                code, count, at = cell_at(given, at)
                if count >= 0:
                    codes[touched] = code
                    touched += listed[code] == 0
                    listed[code] = 1
                    counts[code] += count
                else:
                    end = put_cell(words, end, code, count)
        for i in range(touched):
            end = put_cell(words, end, codes[i], counts[codes[i]])
            listed[codes[i]], counts[codes[i]] = 0, 0.0
        out.starts[key + 1] = end


@step
def cancel_rounding(scratch: Scratch, touched: int) -> bool:
    """0.1 + 0.2 − 0.3 is 0 in any order: what rounding leaves must count neither as present nor as negative.

    Returns whether the counts were too large to add up exactly.
    """
    is_too_large = False
    for code in scratch.touched[:touched]:
        total, negative = scratch.counts[code, 1], scratch.negatives[code]
        is_too_large |= max(total - negative, -negative) >= MAX_TOTAL
        if abs(total) <= min(EDGE * (total - 2 * negative), 0.5):
            scratch.counts[code, 1] = 0.0
        scratch.negatives[code] = 0.0
    return is_too_large


@kernel
def pair_lists(
    lists: Lists, keys: Sorted, truth_lists: int, summed: int, scratch: Scratch, out: Paired, blanks: Ids, report: Ints
) -> None:
    """Bring together the two sides' counts of each cell, and count each key's blank ones in `blanks` [key].

    The first `truth_lists` lists are the truth's. `summed` has a bit for each side whose repeated cells are added
    up. At any other repeat this stops, and `report` names it. `out` has room for a cell for each word.
    """
    words, firsts, order = flat(lists.words), flat(lists.starts), flat(keys.order)
    counts, listed, codes = flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    cells, is_invalid, last_list = 0, False, len(keys.order) - 1
    report[REPEATED_KEY] = -1
    for key in range(len(keys.starts) - 1):
        touched = blank = 0
        may_cancel = False
        for i in range(flat(keys.starts)[key], flat(keys.starts)[key + 1]):
            prefetch(firsts, order[min(i + 2 * AHEAD, last_list)])
            prefetch(words, firsts[order[min(i + AHEAD, last_list)]])
            side = int(order[i] >= truth_lists)
            at, last, bit = firsts[order[i]], firsts[order[i] + 1], side + 1
            once_only = bit & ~summed
            while at < last:
                code, count, at = cell_at(words, at)
                before = listed[code]
                listed[code], codes[touched] = before | bit, code
                touched += before == 0
                if before & once_only:
                    report[REPEATED_KEY], report[REPEATED_CODE] = key, code
                    return
                if not count >= 0:
                    if np.isnan(count):
                        blank += 1
                        continue
                    is_invalid |= (side == 0) | (count == -np.inf)
                    if not once_only:
                        scratch.negatives[code] += count
                        may_cancel = True
                counts[2 * code + side] += count
        if may_cancel:
            is_invalid |= cancel_rounding(scratch, touched)
        for i in range(touched):
            cell, code = cells + i, codes[i]
            flat(out.key)[cell], flat(out.code)[cell], flat(out.listed)[cell] = key, code, listed[code]
            flat(out.truth)[cell], flat(out.release)[cell] = counts[2 * code], counts[2 * code + 1]
            listed[code], counts[2 * code], counts[2 * code + 1] = 0, 0.0, 0.0
        cells += touched
        flat(blanks)[key] = blank
    report[CELLS], report[IS_INVALID] = cells, is_invalid


@kernel
def sum_paired(starts: Ints, codes: Ids, counts: Floats, keys: Sorted, scratch: Scratch, out: Lists) -> None:
    """One list for each key, of the sums by code of one side's cells in that key's rows.

    `codes` and `counts` are [cell], in order of row, and `starts` [row] says where each row's begin. `keys` has each
    key's rows. A sum of 0 is left out, unless its code is 0. `out` has room for MOST_WORDS words for each cell.
    """
    words, sums, listed, found = flat(out.words), flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    end = out.starts[0] = 0
    for key in range(len(keys.starts) - 1):
        touched = 0
        for row in keys.order[keys.starts[key] : keys.starts[key + 1]]:
            for i in range(starts[row], starts[row + 1]):
                code = found[touched] = flat(codes)[i]
                touched += listed[code] == 0
                listed[code] = 1
                sums[code] += flat(counts)[i]
        for i in range(touched):
            if sums[found[i]] != 0 or found[i] == 0:
                end = put_cell(words, end, found[i], sums[found[i]])
            listed[found[i]], sums[found[i]] = 0, 0.0
        out.starts[key + 1] = end
