"""Finding the nearest record of many queries, exactly.

Here a distance is Σ min(1, |a − b| × scale) over the columns. Levels are numbers that lie far apart, so they give 0 or
1. The records are taken a *leaf* at a time, which stays in the first cache while every query visits it. Two cheap lower
bounds spare nearly all the arithmetic. One is the distance to the box around the leaf, which is tight if the records
are sorted. The other is the number of levels that differ, which is counted in bytes.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Bytes2, Floats, Floats2, Ids, Ints, Shorts, inline, kernel, step
from fastscore.kernels.lanes import (
    LEAF,
    WIDTH,
    Lanes,
    address_of,
    bits_of,
    count_ones,
    flat,
    larger,
    magnitude,
    mark_few_unequal,
    read,
    smaller,
    spread,
    write,
)

MOST_BYTE_COLUMNS = 254


class Searched(NamedTuple):
    """The records among which the nearest are sought."""

    values: Floats2  # [column, line]. The first columns are those that also have bytes.
    level_bytes: Bytes2  # [column, line]: the last byte of a level, so lines that differ in it have different levels.
    groups: Ids  # [line]
    records: Floats  # [line]: how many it stands for.
    order: Ints  # The lines that stand for any, by group and with like ones together.


class Queries(NamedTuple):
    """The records whose nearest are sought, in order of group. Each array has WIDTH more places, which are not used."""

    values: Floats2  # [column, query]
    level_bytes: Bytes2  # [query, column]
    starts: Ints  # [group]: its first query, and the end.
    scales: Floats2  # [group, column]
    needs: Floats  # [query]: how many equal records give it a distance of 0. It is 2 if it is among them itself.


class Found(NamedTuple):
    """What the search has shown so far."""

    distances: Floats  # [query]: the least above 0, or 0 once it has met the equal records that it needs.
    equals: Floats  # [query]: how many of those it has met.


class Leaf(NamedTuple):
    """The working space of `search`."""

    values: Floats2  # [column, LEAF]
    level_bytes: Bytes2  # [column, LEAF]
    records: Floats  # [LEAF]
    box: Floats2  # [column, 2]: the least and the greatest value.
    marks: Shorts  # [LEAF / WIDTH]: a bit for each record.
    distances: Floats  # [WIDTH]


@step
def _fill_leaf(searched: Searched, start: int, count: int, out: Leaf) -> None:
    """Gather so many lines from a start of the order. The last one fills any places that are left, as no record."""
    order = flat(searched.order[start:])
    for column in range(len(out.values)):
        source, values = flat(searched.values[column]), flat(out.values[column])
        least, greatest = np.inf, -np.inf
        for i in range(LEAF):
            values[i] = source[order[min(i, count - 1)]]
            least, greatest = smaller(least, values[i]), larger(greatest, values[i])
        out.box[column, 0], out.box[column, 1] = least, greatest
    for column in range(len(out.level_bytes)):
        source_bytes, level_bytes = flat(searched.level_bytes[column]), flat(out.level_bytes[column])
        for i in range(LEAF):
            level_bytes[i] = source_bytes[order[min(i, count - 1)]]
    for i in range(LEAF):
        flat(out.records)[i] = flat(searched.records)[order[i]] if i < count else 0.0


@inline
def _lowest_bit(bits: int) -> int:
    return int(count_ones((bits & -bits) - 1))


@inline
def _may_gain(leaf: Leaf, queries: Queries, first: int, group: int, limits: Lanes) -> int:
    """Set a bit for each of WIDTH queries that is nearer to the leaf's box than its limit."""
    scales, box, bounds = flat(queries.scales[group]), flat(leaf.box), spread(0.0)
    for column in range(len(leaf.box)):
        values = read(flat(queries.values[column]), first)
        gaps = larger(larger(box[2 * column] - values, values - box[2 * column + 1]), 0.0)
        bounds = bounds + smaller(gaps * scales[column], 1.0)
        if not bits_of(bounds < limits):
            break
    return int(bits_of(bounds < limits))


@inline
def _measure_strip(leaf: Leaf, first: int, queries: Queries, query: int, group: int, out: Found) -> None:
    """Work out a query's distances to WIDTH records of the leaf, and keep what they show."""
    scales, distances = flat(queries.scales[group]), spread(0.0)
    for column in range(len(leaf.values)):
        gaps = magnitude(read(flat(leaf.values[column]), first) - flat(queries.values[column])[query])
        distances = distances + smaller(gaps * scales[column], 1.0)
    least, equals = flat(out.distances), flat(out.equals)
    if not bits_of(distances < least[query]):
        return
    write(flat(leaf.distances), 0, distances)
    for lane in range(WIDTH):
        distance = flat(leaf.distances)[lane]
        if distance == 0:
            equals[query] += flat(leaf.records)[first + lane]
        else:
            least[query] = min(least[query], distance)
    if equals[query] >= flat(queries.needs)[query]:
        least[query] = 0.0


@inline
def _search_leaf(leaf: Leaf, queries: Queries, query: int, group: int, out: Found) -> None:
    columns = len(leaf.level_bytes)
    too_many = int(np.ceil(min(flat(out.distances)[query], columns + 1.0)))  # Levels that differ.
    query_bytes = address_of(queries.level_bytes) + query * columns
    if mark_few_unequal(address_of(leaf.level_bytes), query_bytes, columns, too_many, address_of(leaf.marks)):
        strips = bits_of(read(flat(leaf.marks), 0) > 0.0)
        while strips:
            _measure_strip(leaf, WIDTH * _lowest_bit(strips), queries, query, group, out)
            strips &= strips - 1


@kernel
def search(searched: Searched, queries: Queries, leaf: Leaf, out: Found) -> None:
    """Compare each query with every record of its group."""
    groups, order = flat(searched.groups), flat(searched.order)
    start = 0
    while start < len(searched.order):
        group, count = groups[order[start]], 1
        while count < min(LEAF, len(searched.order) - start) and groups[order[start + count]] == group:
            count += 1
        _fill_leaf(searched, start, count, leaf)
        end = queries.starts[group + 1]
        for first in range(queries.starts[group], end, WIDTH):
            hopeful = _may_gain(leaf, queries, first, group, read(flat(out.distances), first))
            hopeful &= (1 << min(end - first, WIDTH)) - 1
            while hopeful:
                _search_leaf(leaf, queries, first + _lowest_bit(hopeful), group, out)
                hopeful &= hopeful - 1
        start += count
