"""Passes over held records: counting them in dense grids or in listed cells, and adding up their moments.

Each reads a table of addresses whose first line is the records' group, and whose last is their weight. Either may be
absent. The lines between are the columns, which hold codes of one or four bytes, or amounts as floats.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import ABSENT, FLOAT64, INT8, INT32, OFFSET, TYPE, VALUES
from fastscore.kernels.jit import Bytes2, Floats, Floats2, Floats4, Ids, Ids2, Ints, Ints2, inline, kernel, step
from fastscore.kernels.lanes import WIDTH, flat, multiply_add, pointer, read, spread, total_of
from fastscore.kernels.packing import copy_items

BLOCK = 2048  # Lines whose places fit the first cache.
MOMENT_BLOCK = 256
# Among amounts a blank is NaN, and a mark is the NaN with these bits plus its code. Sums and sorts pass over both.
FIRST_MARK = int(np.array(np.nan).view(np.int64)) + 1
WEIGHTS, AMOUNTS, SQUARES, PRODUCTS = range(4)  # The moments of two columns: Σ 1, Σ x, Σ x² and Σ x y.
MOMENTS = 4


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


@step
def _read_codes(column: Ints, start: int, lines: int, out: Ids) -> None:
    first = column[OFFSET] + start
    if column[TYPE] == INT8:
        copy_items(pointer(column[VALUES] + first, np.uint8), flat(out), lines)
    elif column[TYPE] == INT32:
        copy_items(pointer(column[VALUES] + 4 * first, np.int32), flat(out), lines)
    else:
        for i in range(lines):
            flat(out)[i] = 0


@step
def read_weights(column: Ints, start: int, lines: int, out: Floats) -> None:
    """Write the weights of some lines, which are 1 if the column is absent."""
    first = column[OFFSET] + start
    if column[TYPE] == FLOAT64:
        copy_items(pointer(column[VALUES] + 8 * first, np.float64), flat(out), lines)
    else:
        for i in range(lines):
            flat(out)[i] = 1.0


@step
def read_levels(table: Ints2, column: int, leveling: Leveling, start: int, lines: int, out: Ids) -> None:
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
            read_levels(table, column, leveling, start, lines, block[column])
        for grid in range(len(grids.columns)):
            copy_items(groups, cell_of_line, lines)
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


@kernel
def write_levels(table: Ints2, leveling: Leveling, out: Ids2) -> None:
    """Write the group and the levels of every line to `out` [line of table, line]."""
    for column in range(len(out)):
        for start in range(0, out.shape[1], BLOCK):
            read_levels(table, column, leveling, start, min(BLOCK, out.shape[1] - start), out[column][start:])


class ListedCells(NamedTuple):
    """Some cells of each of some pairs of columns, by their places in the pair's grid."""

    columns: Ints2  # [pair, 2]: their lines of the table.
    starts: Ints  # [pair]: its first word, and the end.
    words: Ints  # Rising for each pair.
    may_be_listed: Bytes2  # [pair, a word's last bits]: it spares nearly every search.


@inline
def _is_listed(word: int, words: Ints, low: int, high: int) -> bool:
    while high - low > 1:
        middle = (low + high) >> 1
        if flat(words)[middle] <= word:
            low = middle
        else:
            high = middle
    return bool(flat(words)[low] == word)


@kernel
def count_listed(table: Ints2, length: int, leveling: Leveling, cells: ListedCells, block: Ids2, out: Floats) -> None:
    """Add to `out` [group] the weight of the lines that are in any listed cell. `block` is as in `count_grids`."""
    groups, is_found = flat(block[0]), flat(block[len(table) - 1])
    weight = table[len(table) - 1]
    last_bits = cells.may_be_listed.shape[1] - 1
    for start in range(0, length, BLOCK):
        lines = min(BLOCK, length - start)
        for column in range(len(table) - 1):
            read_levels(table, column, leveling, start, lines, block[column])
        for i in range(lines):
            is_found[i] = 0
        for pair in range(len(cells.columns)):
            first, second = flat(block[cells.columns[pair, 0]]), flat(block[cells.columns[pair, 1]])
            first_size, second_size = leveling.sizes[cells.columns[pair, 0]], leveling.sizes[cells.columns[pair, 1]]
            may_be_listed = flat(cells.may_be_listed[pair])
            for i in range(lines):
                word = (groups[i] * first_size + first[i]) * second_size + second[i]
                if may_be_listed[word & last_bits] and not is_found[i]:
                    is_found[i] = _is_listed(word, cells.words, cells.starts[pair], cells.starts[pair + 1])
        weights = pointer(weight[VALUES] + 8 * (weight[OFFSET] + start), np.float64)
        for i in range(lines):
            if is_found[i]:
                out[groups[i]] += 1.0 if weight[TYPE] == ABSENT else weights[i]


class Amounts(NamedTuple):
    """How what each line of a table holds becomes an amount."""

    centres: Floats2  # [group, column]: what is taken from each amount, so that the sums of products lose no digits.
    code_starts: Ints
    amount_of_code: Floats


class MomentSpace(NamedTuple):
    """The working space of `add_moments`. Each row has MOMENT_BLOCK places."""

    amounts: Floats2  # [column, line]
    has_amount: Floats2  # [column, line]: 1 or 0.
    weights: Floats
    codes: Ids


@step
def _read_amounts(
    table: Ints2, column: int, amounts: Amounts, group: int, start: int, lines: int, out: MomentSpace
) -> None:
    """Write the centred amounts of some lines, with 0 for the lines that have none."""
    values, has_amount = flat(out.amounts[column]), flat(out.has_amount[column])
    if table[column, TYPE] == FLOAT64:
        copy_items(pointer(table[column, VALUES] + 8 * (table[column, OFFSET] + start), np.float64), values, lines)
    else:
        _read_codes(table[column], start, lines, out.codes)
        amount_of_code = flat(amounts.amount_of_code[amounts.code_starts[column] :])
        for i in range(lines):
            values[i] = amount_of_code[flat(out.codes)[i]]
    centre = amounts.centres[group, column]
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
        read_weights(table[len(table) - 1], start, lines, space.weights)
        for i in range(lines, MOMENT_BLOCK):  # The last lanes must count for nothing.
            flat(space.weights)[i] = 0.0
        for first in range(1, len(table) - 1):
            _read_amounts(table, first, amounts, group, start, lines, space)
            for second in range(1, first):
                _add_pair(space, lines, first, second, out, group)
        start += lines
