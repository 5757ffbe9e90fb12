"""Passes over held records: counting them in dense grids or by their keys, and adding up their moments.

Each reads a table of addresses whose first line is the records' group, and whose last is their weight. Either may be
absent. The lines between are the columns, which hold codes of one or four bytes, or amounts as floats.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import ABSENT, FLOAT64, INT8, INT32, OFFSET, TYPE, VALUES
from fastscore.kernels.jit import Floats, Floats2, Floats4, Ids, Ids2, Ints, Ints2, inline, kernel, step
from fastscore.kernels.lanes import WIDTH, flat, multiply_add, pointer, prefetch, read, spread, total_of

BLOCK = 2048  # Lines whose places fit the first cache.
MOMENT_BLOCK = 256
RECENT_BITS = 14
AHEAD = 32  # A place in a large table is asked for this many lines early.
# Among amounts a blank is NaN, and a mark is the NaN with these bits plus its code. Sums and sorts pass over both.
FIRST_MARK = int(np.array(np.nan).view(np.int64)) + 1
WEIGHTS, AMOUNTS, SQUARES, PRODUCTS = range(4)  # The moments of two columns: Σ 1, Σ x, Σ x² and Σ x y.
MOMENTS = 4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Leveling(NamedTuple):
    """How what each line of a table holds becomes a level. A column's entries end where the next one's start."""

    sizes: Ints  # [column]: how many levels it has.
    code_starts: Ints
    level_of_code: Ids  # A column without entries holds its levels.
    edge_starts: Ints
    edges: Floats  # Those of the bins of a column of amounts.


class Grids(NamedTuple):
    """Dense grids that lie end to end in one array. The group is the first axis of each."""

    columns: Ints2  # [grid, axis]: its line of the table, or 0 past the last axis.
    starts: Ints  # [grid]: its first cell.


class WeightedKeys(NamedTuple):
    """Keys of several words."""

    words: Ints2  # [word, key]
    weights: Floats  # [key]


class KeyCounts(NamedTuple):
    """Distinct keys, and the hash table that finds them."""

    words: Ints2  # [word, key]
    counts: Floats2  # [key, side]
    slots: Ids  # Zeroed, and a power of two. Each gets 1 + a key's number, and above that some bits of its hash.


@inline
def _copy(source: Ints, target: Ints, lines: int) -> None:
    for i in range(lines):
        target[i] = source[i]


@step
def _read_codes(column: Ints, start: int, lines: int, out: Ids) -> None:
    first = column[OFFSET] + start
    if column[TYPE] == INT8:
        _copy(pointer(column[VALUES] + first, np.uint8), flat(out), lines)
    elif column[TYPE] == INT32:
        _copy(pointer(column[VALUES] + 4 * first, np.int32), flat(out), lines)
    else:
        for i in range(lines):
            flat(out)[i] = 0


@step
def _read_weights(column: Ints, start: int, lines: int, out: Floats) -> None:
    first = column[OFFSET] + start
    if column[TYPE] == FLOAT64:
        _copy(pointer(column[VALUES] + 8 * first, np.float64), flat(out), lines)
    elif column[TYPE] == INT32:
        _copy(pointer(column[VALUES] + 4 * first, np.int32), flat(out), lines)
    else:
        for i in range(lines):
            flat(out)[i] = 1.0


@step
def _read_levels(table: Ints2, column: int, leveling: Leveling, start: int, lines: int, out: Ids) -> None:
    """Write the levels of some lines of one column."""
    levels = flat(out)
    level_of_code = flat(leveling.level_of_code[leveling.code_starts[column] :])
    if table[column, TYPE] != FLOAT64:
        _read_codes(table[column], start, lines, out)
        if leveling.code_starts[column + 1] > leveling.code_starts[column]:
            for i in range(lines):
                levels[i] = level_of_code[levels[i]]
        return
    address = table[column, VALUES] + 8 * (table[column, OFFSET] + start)
    amounts, bits = pointer(address, np.float64), pointer(address, np.int64)
    edges = leveling.edges[leveling.edge_starts[column] : leveling.edge_starts[column + 1]]
    for i in range(lines):
        levels[i] = 0
    for edge in edges:  # For a few dozen edges, vectors of comparisons beat a search.
        for i in range(lines):
            levels[i] += amounts[i] >= edge
    for i in range(lines):
        if amounts[i] != amounts[i]:
            levels[i] = level_of_code[bits[i] - FIRST_MARK] if bits[i] >= FIRST_MARK else len(edges) + 1


@kernel
def count_grids(table: Ints2, length: int, leveling: Leveling, grids: Grids, block: Ids2, out: Floats) -> None:
    """Add the weight of each of `length` lines to its cell of each grid. `block` [line of table, BLOCK] is space."""
    weight = table[len(table) - 1]
    groups, cell_of_line = flat(block[0]), flat(block[len(table) - 1])
    for start in range(0, length, BLOCK):
        lines = min(BLOCK, length - start)
        for column in range(len(table) - 1):
            _read_levels(table, column, leveling, start, lines, block[column])
        for grid in range(len(grids.columns)):
            _copy(groups, cell_of_line, lines)
            for column in grids.columns[grid]:
                if column:
                    levels, size = flat(block[column]), np.int32(leveling.sizes[column])
                    for i in range(lines):
                        cell_of_line[i] = cell_of_line[i] * size + levels[i]
            counts = flat(out[grids.starts[grid] :])
            if weight[TYPE] == ABSENT:
                for i in range(lines):
                    counts[cell_of_line[i]] += 1.0
            else:
                weights = pointer(weight[VALUES] + 8 * (weight[OFFSET] + start), np.float64)
                for i in range(lines):
                    counts[cell_of_line[i]] += weights[i]


@step
def _hash_keys(block: Ints2, lines: int) -> None:
    """Write a hash of each key in `block` [word, line] to its last row, which is no word."""
    hashes = flat(block[len(block) - 1])
    for i in range(lines):
        hashes[i] = 0
    for word in range(len(block) - 1):
        words = flat(block[word])
        for i in range(lines):
            mixed = np.uint64(hashes[i] ^ words[i])
            hashes[i] = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN


@inline
def _is_same_key(block: Ints2, line: int, words: Ints2, key: int) -> bool:
    differing_bits = 0
    for word in range(len(words)):
        differing_bits |= flat(block[word])[line] ^ flat(words[word])[key]
    return differing_bits == 0


class KeySpace(NamedTuple):
    """The working space of the kernels that handle keys."""

    block: Ints2  # [word and then the hash, BLOCK + AHEAD]
    levels: Ids  # [BLOCK]
    weights: Floats  # [BLOCK]


@step
def _pack_keys(table: Ints2, leveling: Leveling, word_of_column: Ints, start: int, lines: int, out: KeySpace) -> None:
    """Write the keys of some lines to `out.block`. A column without levels is a word of its own: its amounts' bits."""
    levels = flat(out.levels)
    for word in range(len(out.block) - 1):
        for i in range(lines):
            flat(out.block[word])[i] = 0
    for column in range(len(table) - 1):
        words, size = flat(out.block[word_of_column[column]]), leveling.sizes[column]
        if not size:
            _copy(pointer(table[column, VALUES] + 8 * (table[column, OFFSET] + start), np.int64), words, lines)
            continue
        _read_levels(table, column, leveling, start, lines, out.levels)
        for i in range(lines):
            words[i] = words[i] * size + levels[i]


@kernel
def write_keys(
    table: Ints2, leveling: Leveling, word_of_column: Ints, space: KeySpace, recent: Ints2, out: WeightedKeys
) -> int:
    """Write each line's key and weight, and return how many were written. `out` has room for all the lines.

    A key that was seen a moment ago only gets more weight, so a very common one is written few times. `recent`
    [2^RECENT_BITS, 2] comes zeroed, and keeps the hashes of such keys, and 1 + their places.
    """
    hashes, weights, seen = flat(space.block[len(space.block) - 1]), flat(space.weights), flat(recent)
    count = 0
    for start in range(0, len(out.weights), BLOCK):
        lines = min(BLOCK, len(out.weights) - start)
        _pack_keys(table, leveling, word_of_column, start, lines, space)
        _read_weights(table[len(table) - 1], start, lines, space.weights)
        _hash_keys(space.block, lines)
        for i in range(lines):
            slot = 2 * ((hashes[i] >> (64 - RECENT_BITS)) & ((1 << RECENT_BITS) - 1))
            place = seen[slot + 1] - 1
            if seen[slot] == hashes[i] and place >= 0 and _is_same_key(space.block, i, out.words, place):
                flat(out.weights)[place] += weights[i]
                continue
            for word in range(len(out.words)):
                flat(out.words[word])[count] = flat(space.block[word])[i]
            flat(out.weights)[count] = weights[i]
            count += 1
            seen[slot], seen[slot + 1] = hashes[i], count
    return count


@kernel
def add_keys(table: Ints2, length: int, side: int, known: int, space: KeySpace, out: KeyCounts) -> int:
    """Add one side's keys to the `known` ones, and return how many there are then.

    This table has only the words of the keys, and then their weights.
    """
    hashes, weights = flat(space.block[len(space.block) - 1]), flat(space.weights)
    slots, counts = flat(out.slots), flat(out.counts)
    last_slot = len(out.slots) - 1
    tag_bits = (2**31 - 1) & ~last_slot
    for start in range(0, length, BLOCK):
        lines = min(BLOCK, length - start)
        for word in range(len(table) - 1):
            address = table[word, VALUES] + 8 * (table[word, OFFSET] + start)
            _copy(pointer(address, np.int64), flat(space.block[word]), lines)
        _read_weights(table[len(table) - 1], start, lines, space.weights)
        _hash_keys(space.block, lines)
        for i in range(lines):
            prefetch(slots, (hashes[i + AHEAD] >> 33) & last_slot)
            likely_key = (slots[(hashes[i + AHEAD // 2] >> 33) & last_slot] & last_slot) - 1
            prefetch(flat(out.words), likely_key)
            prefetch(counts, 2 * likely_key)
            slot, tag = (hashes[i] >> 33) & last_slot, (hashes[i] >> 33) & tag_bits
            while slots[slot]:
                key = (slots[slot] & last_slot) - 1
                if slots[slot] & tag_bits == tag and _is_same_key(space.block, i, out.words, key):
                    break
                slot = (slot + 1) & last_slot
            else:
                key = known
                known += 1
                slots[slot] = tag | known
                counts[2 * key] = counts[2 * key + 1] = 0.0
                for word in range(len(out.words)):
                    flat(out.words[word])[key] = flat(space.block[word])[i]
            counts[2 * key + side] += weights[i]
    return known


class Amounts(NamedTuple):
    """How what each line of a table holds becomes an amount."""

    centres: Floats  # [column]: what is taken from each amount, so that the sums of products lose no digits.
    code_starts: Ints
    amount_of_code: Floats


class MomentSpace(NamedTuple):
    """The working space of `add_moments`. Each row has MOMENT_BLOCK places."""

    amounts: Floats2  # [column, line]
    has_amount: Floats2  # [column, line]: 1 or 0.
    weights: Floats
    codes: Ids


@step
def _read_amounts(table: Ints2, column: int, amounts: Amounts, start: int, lines: int, out: MomentSpace) -> None:
    """Write the centred amounts of some lines, with 0 for the lines that have none."""
    values, has_amount = flat(out.amounts[column]), flat(out.has_amount[column])
    if table[column, TYPE] == FLOAT64:
        _copy(pointer(table[column, VALUES] + 8 * (table[column, OFFSET] + start), np.float64), values, lines)
    else:
        _read_codes(table[column], start, lines, out.codes)
        amount_of_code = flat(amounts.amount_of_code[amounts.code_starts[column] :])
        for i in range(lines):
            values[i] = amount_of_code[flat(out.codes)[i]]
    centre = amounts.centres[column]
    for i in range(lines):
        is_amount = values[i] == values[i]
        has_amount[i] = 1.0 if is_amount else 0.0
        values[i] = values[i] - centre if is_amount else 0.0


@step
def _add_pair(space: MomentSpace, lines: int, first: int, second: int, out: Floats4, group: int) -> None:
    weights = x_sums = y_sums = x_squares = y_squares = products = spread(0.0)
    for i in range(0, lines, WIDTH):
        x, y = read(flat(space.amounts[first]), i), read(flat(space.amounts[second]), i)
        has_both = read(flat(space.has_amount[first]), i) * read(flat(space.has_amount[second]), i)
        weight = read(flat(space.weights), i) * has_both
        weighted_x, weighted_y = weight * x, weight * y
        weights, x_sums, y_sums = weights + weight, x_sums + weighted_x, y_sums + weighted_y
        x_squares = multiply_add(weighted_x, x, x_squares)
        y_squares = multiply_add(weighted_y, y, y_squares)
        products = multiply_add(weighted_x, y, products)
    of_first, of_second = out[group, first - 1, second - 1], out[group, second - 1, first - 1]
    of_first[WEIGHTS] = of_second[WEIGHTS] = of_first[WEIGHTS] + total_of(weights)
    of_first[PRODUCTS] = of_second[PRODUCTS] = of_first[PRODUCTS] + total_of(products)
    of_first[AMOUNTS] += total_of(x_sums)
    of_second[AMOUNTS] += total_of(y_sums)
    of_first[SQUARES] += total_of(x_squares)
    of_second[SQUARES] += total_of(y_squares)


@kernel
def add_moments(table: Ints2, length: int, amounts: Amounts, space: MomentSpace, out: Floats4) -> None:
    """Add to `out` [group, x, y, moment] the weighted sums over the lines that have an amount in both x and y.

    It is fast where the lines of a group stand together. `space` comes zeroed.
    """
    groups = flat(space.codes)
    start = 0
    while start < length:
        most_lines = min(MOMENT_BLOCK, length - start)
        _read_codes(table[0], start, most_lines, space.codes)
        group, lines = groups[0], 1
        while lines < most_lines and groups[lines] == group:
            lines += 1
        _read_weights(table[len(table) - 1], start, lines, space.weights)
        for i in range(lines, MOMENT_BLOCK):  # The last lanes must count for nothing.
            flat(space.weights)[i] = 0.0
        for first in range(1, len(table) - 1):
            _read_amounts(table, first, amounts, start, lines, space)
            for second in range(1, first):
                _add_pair(space, lines, first, second, out, group)
        start += lines
