"""Cells as lists: for each key of one axis, the codes and counts of its cells along the other.

This is a sparse matrix in compressed form. A cell with a small code and a small whole count is one word of 32 bits,
which is most cells of most tables. Any other is three: its code with the top bit set, and its count as a double.
A cell of one word has its code in the upper half, and its count + SMALL in the lower.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscore.kernels.columns import FIRST_ROW, ROWS, load_with_blanks
from fastscore.kernels.grouping import AHEAD
from fastscore.kernels.jit import Bytes, Floats, Floats2, Halves, Ids, Ids2, Ints, Ints2, Ints3, inline, kernel, step
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits_of,
    count_ones,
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
LONG_CELL = 1 << 31  # The bit that marks a cell of three words.
MOST_WORDS = 3  # The most words that a cell takes.

# What `pair_lists` reports.
CELLS, IS_INVALID, REPEATED_KEY, REPEATED_CODE = range(4)


class Lists(NamedTuple):
    """Lists of cells, end to end."""

    starts: Ints  # [list]: where its words begin. One more says where the last one's end.
    words: Halves


class Sorted(NamedTuple):
    """Which lists, or lines, belong to each key."""

    starts: Ints  # [key]: where its lists begin in `order`. One more says where the last one's end.
    order: Ids  # Their numbers, in order of key.


class KeyScratch(NamedTuple):
    """One key's cells, by code. It comes zeroed, and is left so."""

    counts: Floats2  # [code, side]
    listed: Bytes  # [code]: a bit for each side that has it.
    negatives: Floats  # [code]: the sum of the release's negative counts.
    touched: Ids  # The codes that the key has. It has one spare place.


class Paired(NamedTuple):
    """Each cell that either side lists, in order of key. Every array is [cell]."""

    key: Ids
    code: Ids
    truth: Floats
    release: Floats  # As published.
    listed: Bytes  # It has the bit 1 if the truth lists the cell, and the bit 2 if the release does.


@inline
def short_words(codes: Lanes, counts: Lanes) -> tuple[Lanes, Mask]:
    """Return each cell as one word, and whether it fits in one."""
    fits = (magnitude(counts) < float(SMALL)) & (counts == floor(counts)) & (codes < float(SMALL))
    return codes * 65536.0 + (counts + float(SMALL)), fits


@inline
def put_cell(words: Any, position: int, code: int, count: float) -> int:
    """Write a cell. Return where the next one goes."""
    if (code < SMALL) & (abs(count) < SMALL) & (count == np.floor(count)):
        words[position] = (code << 16) + np.int64(count) + SMALL
        return position + 1
    count_bits = np.float64(count).view(np.int64)
    words[position] = LONG_CELL | code
    words[position + 1] = count_bits
    words[position + 2] = count_bits >> 32
    return position + MOST_WORDS


@inline
def cell_at(words: Any, position: int) -> tuple[int, float, int]:
    """Read a cell. Return its code, its count, and where the next one is."""
    word = int(np.int64(words[position]))
    if word < LONG_CELL:
        return word >> 16, float((word & 0xFFFF) - SMALL), position + 1
    count_bits = np.int64(words[position + 1]) | (np.int64(words[position + 2]) << 32)
    return word - LONG_CELL, float(np.int64(count_bits).view(np.float64)), position + MOST_WORDS


@kernel
def measure_lines(keys: Ids, codes: Ints2, counts: Ints2, first_words: Ids, starts: Ints) -> bool:
    """Find where each key's list will begin, as the first pass of a counting sort of lines by key.

    `keys` is [line], and skips no number. `codes` and `counts` are tables of one column's address.
    `first_words`, which has WIDTH spare places, gets each line's word, or -1 - its code if it needs three words.
    `starts` comes zeroed, with two more places than there are keys, and a key's beginning goes to `starts[key + 1]`.

    Return whether `first_words` are the lists already, as they are for lines of one word in order of key.
    """
    ends, words = flat(starts), flat(first_words)
    for start in range(0, len(keys), WIDTH):
        lines = min(WIDTH, len(keys) - start)
        block_codes = load_with_blanks(codes, 0, start, lines)
        block_counts = load_with_blanks(counts, 0, start, lines)
        block_words, fits = short_words(block_codes, block_counts)
        write(first_words, start, where(fits, block_words, -1.0 - block_codes))

    are_lists_already = words[0] >= 0
    for line in range(1, len(keys)):
        are_lists_already &= (words[line] >= 0) & (flat(keys)[line] >= flat(keys)[line - 1])
    if are_lists_already:
        for line in range(len(keys)):
            ends[flat(keys)[line] + 2] = line + 1
        return True

    # The running sum of the lists' lengths says where each one ends.
    for line in range(len(keys)):
        ends[flat(keys)[line] + 2] += MOST_WORDS if words[line] < 0 else 1
    for key in range(1, len(starts)):
        ends[key] += ends[key - 1]
    return False


@kernel
def place_lines(keys: Ids, counts: Ints2, first_words: Ids, room: Floats, out: Lists) -> None:
    """Write each line's cell to its key's list, as the second pass of the sort that `measure_lines` begins.

    This leaves `out.starts` [key] where each list begins. `room` is for WIDTH floats.
    """
    cursors, words = flat(out.starts[1:]), flat(out.words)
    for line in range(len(keys)):
        key, word = flat(keys)[line], flat(first_words)[line]
        position = cursors[key]
        if word >= 0:
            words[position] = word
            cursors[key] = position + 1
        else:
            write(room, 0, load_with_blanks(counts, 0, line, 1))
            code = -1 - word
            cursors[key] = put_cell(words, position, code, room[0])


@kernel
def list_each_line(chunks: Ints3, room: Floats, out: Lists) -> None:
    """Write a list of one cell for each line. `chunks` has their codes and their counts.

    `room` is for 2 × WIDTH floats, and `out` has room for MOST_WORDS words for each line.
    """
    words, end = flat(out.words), 0
    out.starts[0] = 0
    for chunk in range(len(chunks)):
        table = chunks[chunk]
        for start in range(0, table[0, ROWS], WIDTH):
            lines = min(WIDTH, table[0, ROWS] - start)
            ends = flat(out.starts[table[0, FIRST_ROW] + start + 1 :])
            write(room, 0, load_with_blanks(table, 0, start, lines))
            write(room, WIDTH, load_with_blanks(table, 1, start, lines))
            for i in range(lines):
                end = ends[i] = put_cell(words, end, int(flat(room)[i]), flat(room)[WIDTH + i])


@kernel
def count_records(keys: Ids, codes: Ids, tallies: Ids, touched: Ids, out: Lists) -> None:
    """Write a list for each key, of how many records it has with each code.

    `keys` and `codes` are [record], in order of key, and no key is skipped. `tallies` [code] comes zeroed, and is left
    so. `touched` has a place for each code and one more, and `out` has room for MOST_WORDS words for each cell.
    """
    record_keys, counts, touched_codes, words = flat(keys), flat(tallies), flat(touched), flat(out.words)
    record = end = 0
    out.starts[0] = 0
    for key in range(len(out.starts) - 1):
        cells = 0
        early_codes = np.uint64(0)  # A bit for each. Codes are given as they are met, so these are the commonest.
        while record < len(keys) and record_keys[record] == key:
            code = flat(codes)[record]
            if code < 64:
                early_codes |= np.uint64(1) << np.uint64(code)
            else:
                touched_codes[cells] = code
                is_new = counts[code] == 0
                cells += is_new  # This keeps a new code without a branch.
            counts[code] += 1
            record += 1
        while early_codes:
            lowest_bit = early_codes & -early_codes
            touched_codes[cells] = count_ones(np.int64(lowest_bit - np.uint64(1)))
            cells += 1
            early_codes ^= lowest_bit
        for i in range(cells):
            end = put_cell(words, end, touched_codes[i], float(counts[touched_codes[i]]))
            counts[touched_codes[i]] = 0
        out.starts[key + 1] = end


@kernel
def list_columns(table: Ints2, codes: Ids, block: Floats2, short: Ids2, out: Lists) -> None:
    """Write a list for each row of a wide table, of its cells that are not 0. The first column's is always listed.

    `table` has the address of each column, and `codes` its code. `block` and `short` are room for [column, WIDTH]
    counts and words. `out` has `starts` for every row and one more, and room for MOST_WORDS words for each cell.
    """
    rows = len(out.starts) - 1
    words = flat(out.words)
    end = 0
    out.starts[0] = 0
    for start in range(0, rows, WIDTH):
        lanes = min(WIDTH, rows - start)
        lanes_with_long_cells = 0
        for column in range(len(table)):
            counts = load_with_blanks(table, column, start, lanes)
            column_words, fits = short_words(spread(float(codes[column])), counts)
            write(block, column * WIDTH, counts)
            write(short, column * WIDTH, where(fits, column_words, 0.0))
            lanes_with_long_cells |= ~bits_of(fits)
        for lane in range(lanes):
            end = put_cell(words, end, codes[0], block[0, lane])
            if (lanes_with_long_cells >> lane) & 1:
                for column in range(1, len(table)):
                    if block[column, lane] != 0:
                        end = put_cell(words, end, codes[column], block[column, lane])
            else:
                for column in range(1, len(table)):
                    word = flat(short)[column * WIDTH + lane]
                    words[end] = word
                    is_nonzero = (word & 0xFFFF) != SMALL
                    end += is_nonzero  # Whether a cell is 0 is a coin toss, so this has no branch on it.
            out.starts[start + lane + 1] = end


@kernel
def read_codes(lists: Lists, owners: Ids, codes: Ids) -> int:
    """Write each cell's list to `owners`, and its code to `codes`. Return how many cells there are."""
    cells = 0
    for list_number in range(len(lists.starts) - 1):
        position = lists.starts[list_number]
        while position < lists.starts[list_number + 1]:
            code, _, position = cell_at(flat(lists.words), position)
            codes[cells] = code
            owners[cells] = list_number
            cells += 1
    return cells


@kernel
def add_up_lists(lists: Lists, keys: Sorted, scratch: KeyScratch, out: Lists) -> None:
    """Write one list for each key, in which the cells with one code are added up.

    Blank and negative counts stay as they are, since a sum would hide them. `out` has room for 1.5 times the words.
    """
    source, target = flat(lists.words), flat(out.words)
    sums, listed, touched_codes = flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    end = out.starts[0] = 0
    for key in range(len(keys.starts) - 1):
        touched = 0
        for list_number in keys.order[keys.starts[key] : keys.starts[key + 1]]:
            position, list_end = lists.starts[list_number], lists.starts[list_number + 1]
            while position < list_end:
                code, count, position = cell_at(source, position)
                if count >= 0:
                    touched_codes[touched] = code
                    is_new = listed[code] == 0
                    touched += is_new  # This keeps a new code without a branch.
                    listed[code] = 1
                    sums[code] += count
                else:
                    end = put_cell(target, end, code, count)
        for i in range(touched):
            end = put_cell(target, end, touched_codes[i], sums[touched_codes[i]])
            listed[touched_codes[i]] = 0
            sums[touched_codes[i]] = 0.0
        out.starts[key + 1] = end


@step
def cancel_rounding(scratch: KeyScratch, touched: int) -> bool:
    """Set to 0 each of the release's sums that is only what rounding has left of counts that cancel.

    0.1 + 0.2 − 0.3 must be 0 in any order, and count neither as present nor as negative.
    Return whether the counts were too large to add up exactly.
    """
    is_too_large = False
    for code in scratch.touched[:touched]:
        total, negative = scratch.counts[code, 1], scratch.negatives[code]
        positive = total - negative
        is_too_large |= max(positive, -negative) >= MAX_TOTAL
        sum_of_sizes = total - 2 * negative
        if abs(total) <= min(EDGE * sum_of_sizes, 0.5):
            scratch.counts[code, 1] = 0.0
        scratch.negatives[code] = 0.0
    return is_too_large


@kernel
def pair_lists(
    lists: Lists,
    keys: Sorted,
    truth_lists: int,
    summed: int,
    scratch: KeyScratch,
    out: Paired,
    blanks: Ids,
    report: Ints,
) -> None:
    """Bring together the two sides' counts of each cell, and count each key's blank ones in `blanks` [key].

    The first `truth_lists` lists are the truth's. `summed` has a bit for each side whose repeated cells are added
    up. At any other repeat this stops, and `report` names it. `out` has room for a cell for each word.
    """
    words, list_starts, order = flat(lists.words), flat(lists.starts), flat(keys.order)
    counts, listed, touched_codes = flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    cells = 0
    is_invalid = False
    last_list = len(keys.order) - 1
    report[REPEATED_KEY] = -1
    for key in range(len(keys.starts) - 1):
        # Add the key's lists into the scratch space.
        touched = blank_cells = 0
        may_cancel = False
        for i in range(flat(keys.starts)[key], flat(keys.starts)[key + 1]):
            prefetch(list_starts, order[min(i + 2 * AHEAD, last_list)])
            prefetch(words, list_starts[order[min(i + AHEAD, last_list)]])
            side = int(order[i] >= truth_lists)  # 0 for the truth, and 1 for the release.
            position, list_end = list_starts[order[i]], list_starts[order[i] + 1]
            side_bit = side + 1
            unsummed_bit = side_bit & ~summed  # It is 0 if this side may repeat a cell.
            while position < list_end:
                code, count, position = cell_at(words, position)
                earlier_sides = listed[code]
                listed[code] = earlier_sides | side_bit
                touched_codes[touched] = code
                is_new = earlier_sides == 0
                touched += is_new  # This keeps a new code without a branch.
                if earlier_sides & unsummed_bit:
                    report[REPEATED_KEY] = key
                    report[REPEATED_CODE] = code
                    return
                if not count >= 0:  # It is negative or blank.
                    if np.isnan(count):
                        blank_cells += 1
                        continue
                    is_invalid |= (side == 0) | (count == -np.inf)
                    if not unsummed_bit:
                        scratch.negatives[code] += count
                        may_cancel = True
                counts[2 * code + side] += count
        if may_cancel:
            is_invalid |= cancel_rounding(scratch, touched)

        # Move its cells out, which leaves the scratch space zeroed.
        for i in range(touched):
            cell = cells + i
            code = touched_codes[i]
            sides = listed[code]
            flat(out.key)[cell] = key
            flat(out.code)[cell] = code
            flat(out.listed)[cell] = sides
            flat(out.truth)[cell], flat(out.release)[cell] = counts[2 * code], counts[2 * code + 1]
            listed[code] = 0
            counts[2 * code] = counts[2 * code + 1] = 0.0
        cells += touched
        flat(blanks)[key] = blank_cells
    report[CELLS] = cells
    report[IS_INVALID] = is_invalid
