"""The errors and the scores of every table over some areas, from the counts of their profiles.

The cells of all the tables are numbered together, table after table. A *slot* is one cell in one class of size.

Small areas have small counts, so most of their cells are like many others: in one slot, with the same two counts.
`measure_areas` therefore only tallies such *pairs*, and `add_errors` works out the errors of each pair once.
"""

from typing import Annotated, NamedTuple

import numpy as np

from fastscore.kernels import errors
from fastscore.kernels.dense import RELEASE as RELEASE_SIDE
from fastscore.kernels.dense import TRUTH as TRUTH_SIDE
from fastscore.kernels.dense import BlockScratch, in_block, score_block
from fastscore.kernels.grouping import top_bits
from fastscore.kernels.jit import Bytes, Flags, Floats, Floats2, Floats3, Ids, Ints, inline, kernel, step
from fastscore.kernels.lanes import (
    WIDTH,
    Lanes,
    bits_of,
    count_ones,
    flat,
    larger,
    magnitude,
    read,
    spread,
    total_of,
    where,
    write,
)
from fastscore.kernels.metric import Rows, Rules, score_kept, whole_side
from fastscore.kernels.profiles import IN_DOMAIN, AreaCells

# A slot has the sums of `errors.py`, and then these.
TRUTH, LARGEST = errors.FIELDS, errors.FIELDS + 1
SLOT_FIELDS = errors.FIELDS + 2
# A table's own sums. The last three are of cells that one side lacks, or in which both agree.
SCORED, SCORE, BLIND, LARGE, LARGE_WITHIN, RELEASE, TRUTH_ALONE, RELEASE_ALONE, EQUAL = range(9)
TABLE_FIELDS = 9
# The fields of a pair. TIMES is how many cells it stands for.
SLOT, TRUE_COUNT, RELEASED_COUNT, TIMES = range(4)
PAIR_FIELDS = 4
# The Census Bureau's test for redistricting: in an area this large, the largest group's share must be this close.
LARGE_AREA, SHARE_WITHIN = 500.0, 0.05 + 1e-12
SLOT_BITS = 40  # A percent error is counted under a key with its slot in so many bits, and its bin above them.
_SLOT_MASK = (1 << SLOT_BITS) - 1


class Tables(NamedTuple):
    """How the profiles fall in the tables' cells, and those in slots. The first cell is an area's total."""

    first_cells: Ints  # [table], and one more for where the last one ends.
    table_of_cell: Ids
    profile_starts: Ids  # [profile]: where it begins in `cells_of_profiles`. One more says where the last one ends.
    cells_of_profiles: Ids
    class_edges: Floats  # Where each class of size but the first begins.
    is_sized_by_cell: bool  # Whether a cell's own true count decides its class, and not that of its area.


class Sums(NamedTuple):
    """What is added up over the areas."""

    areas: Floats  # [class]. If cells are sized by their own counts, all areas are in the first.
    slots: Floats2  # [slot, SLOT_FIELDS]
    tables: Floats2  # [table, TABLE_FIELDS]


class AreaFigures(NamedTuple):
    """The columns of `by_area`. Each has a line for every table, with a place for every area."""

    truth_total: Floats2
    release_total: Floats2
    score: Floats2
    max_abs_error: Floats2
    blind: Annotated[Flags, 2]


class Scratch(NamedTuple):
    """Working space for `measure_areas`. It comes zeroed, and is left so where that matters."""

    counts: Floats2  # [cell, side], of one area.
    is_touched: Bytes  # [cell]
    touched: Ids  # The cells that the area has. It has one spare place.
    # A score does not depend on which cell is which. So each of sixteen areas puts the cells that it has in its lane of
    # a table's first columns, and the vector kernel need not pass over the many that are empty.
    lanes: BlockScratch  # It has a column for each cell.
    area_columns: Ints  # [table]: how many columns one area has filled.
    block_columns: Ints  # [table]: the most that any of the sixteen has.
    sizes: Floats  # [lane]: each area's true total.
    largest_errors: Floats  # [lane]
    rows: Rows  # [lane]
    recent: Floats2  # [2^bits, PAIR_FIELDS]: a hashed cache, in which pairs are tallied until others push them out.


class Progress(NamedTuple):
    """How far `measure_areas` has got, and what it has seen on the way."""

    areas: int
    pairs: int
    unlisted: int  # The areas that have no cell of the profile IN_DOMAIN.
    largest_count: float  # The size of the largest true total or released count.


@inline
def gather_area(cells: AreaCells, area: int, tables: Tables, scratch: Scratch) -> tuple[int, bool, float]:
    """Add one area's profiles up into the tables' cells.

    Return how many of those it has touched, whether the domain lists it, and the size of its largest released count.
    """
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    profile_starts, cells_of_profiles = flat(tables.profile_starts), flat(tables.cells_of_profiles)
    touched_count = 0
    is_listed = False
    largest = 0.0
    for i in range(flat(cells.starts)[area], flat(cells.starts)[area + 1]):
        profile, t, r = flat(cells.profile)[i], flat(cells.truth)[i], flat(cells.release)[i]
        is_listed |= profile == IN_DOMAIN
        largest = larger(abs(r), largest)
        place, end = profile_starts[profile], profile_starts[profile + 1]
        while place < end:  # As a `for`, it is unrolled for far more tables than a profile is in.
            cell = cells_of_profiles[place]
            touched[touched_count] = cell
            is_new = is_touched[cell] == 0
            touched_count += is_new  # This keeps a new cell without a branch.
            is_touched[cell] = 1
            counts[2 * cell] += t
            counts[2 * cell + 1] += r
            place += 1
    return touched_count, is_listed, largest


@inline
def class_of(size: float, edges: Floats) -> int:
    """Return the class of a size."""
    size_class = 0
    while size_class < len(edges) and size >= flat(edges)[size_class]:
        size_class += 1
    return size_class


@inline
def push_out(recent: Floats2, place: int, pairs: Floats2, pair_count: int) -> int:
    """Append the pair at a place of the cache to `pairs`, unless the place is empty. Return their new number."""
    for field in range(PAIR_FIELDS):
        flat(pairs)[PAIR_FIELDS * pair_count + field] = flat(recent)[PAIR_FIELDS * place + field]
    return pair_count + int(flat(recent)[PAIR_FIELDS * place + TIMES] > 0)


@inline
def tally_pair(slot: int, t: float, r: float, bits: int, recent: Floats2, pairs: Floats2, pair_count: int) -> int:
    """Count a cell in the cache. Return the new number of `pairs`, which get any that it pushes out."""
    true_bits, released_bits = int(np.float64(t).view(np.int64)), int(np.float64(r).view(np.int64))
    place = top_bits((slot << 12) + true_bits + (released_bits >> 21) * 0x10001, bits)
    fields, first = flat(recent), PAIR_FIELDS * place
    if (fields[first + SLOT] == slot) & (fields[first + TRUE_COUNT] == t) & (fields[first + RELEASED_COUNT] == r):
        fields[first + TIMES] += 1.0
        return pair_count
    pair_count = push_out(recent, place, pairs, pair_count)
    fields[first + SLOT] = slot
    fields[first + TRUE_COUNT] = t
    fields[first + RELEASED_COUNT] = r
    fields[first + TIMES] = 1.0
    return pair_count


@inline
def clip_block(block: Floats3) -> tuple[Lanes, Lanes, Lanes]:
    """Set a block's negative counts to 0. Return both sides' totals, and the largest errors as they were before."""
    truth_total = release_total = largest_error = spread(0.0)
    for column in range(len(block)):
        t, r = read(block, in_block(column, TRUTH_SIDE)), read(block, in_block(column, RELEASE_SIDE))
        largest_error = larger(magnitude(r - t), largest_error)
        clipped = larger(r, 0.0)
        write(block, in_block(column, RELEASE_SIDE), clipped)
        truth_total += t
        release_total += clipped
    return truth_total, release_total, largest_error


@inline
def keeps_largest_share(block: Floats3, truth_total: Lanes, release_total: Lanes) -> int:
    """Return a bit for each area in which each of the release's largest cells has nearly its true share."""
    largest = spread(0.0)
    for column in range(len(block)):
        largest = larger(read(block, in_block(column, RELEASE_SIDE)), largest)
    fails = (truth_total == 0.0) | (release_total == 0.0)
    for column in range(len(block)):
        t, r = read(block, in_block(column, TRUTH_SIDE)), read(block, in_block(column, RELEASE_SIDE))
        gap = magnitude(r / release_total - t / truth_total)
        fails |= (r == largest) & (gap > SHARE_WITHIN)
    return int(~bits_of(fails))


@step
def score_exactly(lanes: BlockScratch, lane: int, rules: Rules, cells: int, rows: Rows) -> None:
    """Score one area of a block with the scalar code, which has to know how many `cells` the table has."""
    truth, release = lanes.one_row[TRUTH_SIDE, : len(lanes.block)], lanes.one_row[RELEASE_SIDE, : len(lanes.block)]
    for column in range(len(lanes.block)):
        truth[column] = lanes.block[column, TRUTH_SIDE, lane]
        release[column] = lanes.block[column, RELEASE_SIDE, lane]
    score_kept(whole_side(truth), whole_side(release), Rules(*rules[:-1], cells), rows, lane)


@inline
def score_table(table: int, areas: int, tables: Tables, rules: Rules, scratch: Scratch, sums: Floats) -> None:
    """Score one table in a block of areas into `scratch.rows`, add those to its sums, and empty its columns."""
    first = tables.first_cells[table]
    block, rows = scratch.lanes.block[first : first + scratch.block_columns[table]], scratch.rows
    lanes = BlockScratch(block, *scratch.lanes[1:])
    truth_total, release_total, largest_error = clip_block(block)
    write(rows.truth_total, 0, truth_total)
    write(rows.release_total, 0, release_total)
    write(scratch.largest_errors, 0, largest_error)

    large_lanes = bits_of(read(scratch.sizes, 0) >= LARGE_AREA) & ((1 << areas) - 1)
    if large_lanes:
        sums[LARGE] += count_ones(large_lanes)
        sums[LARGE_WITHIN] += count_ones(large_lanes & keeps_largest_share(block, truth_total, release_total))

    delicate_lanes = score_block(truth_total, release_total, lanes, rules, rows, 0)
    if delicate_lanes:
        for lane in range(areas):
            if (delicate_lanes >> lane) & 1:
                score_exactly(lanes, lane, rules, tables.first_cells[table + 1] - first, rows)

    # Equal sides lose nothing, and an area in which neither has a count is not scored.
    differs = largest_error > 0.0
    is_scored = truth_total + release_total > 0.0
    score = where(differs, read(rows.score, 0), 1.0)
    is_blind = differs & (read(rows.blind.view(np.uint8), 0) > 0.0)
    write(rows.score, 0, score)
    write(rows.blind, 0, is_blind)
    sums[RELEASE] += total_of(release_total)
    sums[SCORED] += count_ones(bits_of(is_scored))
    sums[SCORE] += total_of(where(is_scored, score, 0.0))
    sums[BLIND] += count_ones(bits_of(is_blind))

    for place in range(0, block.size, WIDTH):
        write(block, place, spread(0.0))
    scratch.block_columns[table] = 0


@inline
def copy_figures(scratch: Scratch, areas: int, place: int, out: AreaFigures) -> None:
    """Copy a table's figures of a block of areas to a flat place."""
    for lane in range(areas):
        flat(out.truth_total)[place + lane] = flat(scratch.rows.truth_total)[lane]
        flat(out.release_total)[place + lane] = flat(scratch.rows.release_total)[lane]
        flat(out.score)[place + lane] = flat(scratch.rows.score)[lane]
        flat(out.max_abs_error)[place + lane] = flat(scratch.largest_errors)[lane]
        flat(out.blind)[place + lane] = flat(scratch.rows.blind)[lane]


@kernel
def measure_areas(
    cells: AreaCells,
    chosen: Ids,
    first: int,
    tables: Tables,
    rules: Rules,
    scratch: Scratch,
    sums: Sums,
    enough_pairs: int,
    pairs: Floats2,
    out: AreaFigures,
) -> tuple[int, int, int, float]:
    """Score every table in the `chosen` areas from the `first` on, and list their cells as pairs for `add_errors`.

    It stops early once there are `enough_pairs`, and is then to be called again. Beyond those, `pairs` has room for the
    cells of WIDTH areas, for the cache and for one more. Return the fields of a `Progress`.
    """
    counts, is_touched, touched = flat(scratch.counts), flat(scratch.is_touched), flat(scratch.touched)
    area_columns, block_columns = flat(scratch.area_columns), flat(scratch.block_columns)
    block = flat(scratch.lanes.block)
    table_count, classes = len(scratch.area_columns), len(sums.areas)
    bits = count_ones(len(scratch.recent) - 1)
    pair_count = unlisted = 0
    largest_count = 0.0
    start = first
    while start < len(chosen) and pair_count < enough_pairs:
        areas = min(WIDTH, len(chosen) - start)
        for lane in range(areas):
            touched_count, is_listed, largest_released = gather_area(cells, chosen[start + lane], tables, scratch)
            size = scratch.sizes[lane] = counts[0]
            size_class = 0 if tables.is_sized_by_cell else class_of(size, tables.class_edges)
            sums.areas[size_class] += 1
            unlisted += not is_listed
            largest_count = larger(larger(size, largest_released), largest_count)

            for i in range(touched_count):
                cell = touched[i]
                t, r = counts[2 * cell], counts[2 * cell + 1]
                counts[2 * cell] = counts[2 * cell + 1] = 0.0
                is_touched[cell] = 0
                table = flat(tables.table_of_cell)[cell]
                column = flat(tables.first_cells)[table] + area_columns[table]
                area_columns[table] += 1
                block[in_block(column, TRUTH_SIDE) + lane] = t
                block[in_block(column, RELEASE_SIDE) + lane] = r
                if tables.is_sized_by_cell:
                    size_class = class_of(t, tables.class_edges)
                pair_count = tally_pair(cell * classes + size_class, t, r, bits, scratch.recent, pairs, pair_count)
            for table in range(table_count):
                block_columns[table] = max(area_columns[table], block_columns[table])
                area_columns[table] = 0

        for table in range(table_count):
            score_table(table, areas, tables, rules, scratch, sums.tables[table])
            copy_figures(scratch, areas, table * out.score.shape[1] + start, out)
        start += areas

    if start == len(chosen):
        for place in range(len(scratch.recent)):
            pair_count = push_out(scratch.recent, place, pairs, pair_count)
            scratch.recent[place, TIMES] = 0.0
    return start, pair_count, unlisted, largest_count


@inline
def add_error(slot: Floats, t: float, r: float, times: float, zero_truth: int) -> float:
    """Add the error of some like cells to their slot. Return the size of its percent error."""
    size = abs(r - t)
    base = errors.percent_base(t, size, zero_truth)
    percent = 100.0 * (r - t) / base
    slot[errors.ABSOLUTE] += times * size
    slot[errors.SQUARED] += times * size * size
    slot[errors.SIGNED] += times * (r - t)
    slot[errors.ABSOLUTE_PERCENT] += times * abs(percent)
    slot[errors.PERCENT] += times * percent
    slot[errors.OVER_5] += where(errors.is_over(size, base, 20.0), times, 0.0)
    slot[errors.OVER_10] += where(errors.is_over(size, base, 10.0), times, 0.0)
    slot[LARGEST] = larger(size, slot[LARGEST])
    return float(abs(percent))


@kernel
def add_errors(
    pairs: Floats2, table_of_slot: Ids, zero_truth: int, sums: Sums, percent_keys: Ints, percent_counts: Floats
) -> tuple[int, int]:
    """Add the errors of some pairs to the sums, by the formulas of docs/tabulate.md.

    Each percent error that is not 0 gets a key and a count. The pairs whose counts are both above 0, and differ, move
    to the front, for `add_gaps`. Return how many there are of the keys, and of those pairs.
    """
    percent_count = unequal_count = 0
    for i in range(len(pairs)):
        slot_number = np.uint64(pairs[i, SLOT])
        t, r, times = pairs[i, TRUE_COUNT], pairs[i, RELEASED_COUNT], pairs[i, TIMES]
        slot, table = sums.slots[slot_number], sums.tables[np.uint32(table_of_slot[slot_number])]
        slot[TRUTH] += times * t
        slot[errors.NONZERO] += where(t > 0, times, 0.0)
        if r == t:
            table[EQUAL] += times * t
            continue
        percent = add_error(slot, t, r, times, zero_truth)
        percent_bin = errors.nearest_bin(int(np.float64(percent).view(np.int64)))
        flat(percent_keys)[percent_count] = (percent_bin << SLOT_BITS) | np.int64(slot_number)
        flat(percent_counts)[percent_count] = times
        has_percent = percent > 0
        percent_count += has_percent

        table[TRUTH_ALONE] += where(r <= 0, times * t, 0.0)
        table[RELEASE_ALONE] += where(t <= 0, times * larger(r, 0.0), 0.0)
        for field in range(PAIR_FIELDS):
            flat(pairs)[PAIR_FIELDS * unequal_count + field] = flat(pairs)[PAIR_FIELDS * i + field]
        is_in_both = (t > 0) & (r > 0)
        unequal_count += is_in_both
    return percent_count, unequal_count


@kernel
def add_gaps(pairs: Floats2, table_of_slot: Ids, totals: Floats2, gaps: Floats) -> None:
    """Add |p − q| of some pairs to `gaps` [table], where p and q are shares of the `totals` [table, side]."""
    for i in range(len(pairs)):
        table = table_of_slot[np.uint64(pairs[i, SLOT])]
        p = pairs[i, TRUE_COUNT] / totals[table, TRUTH_SIDE]
        q = pairs[i, RELEASED_COUNT] / totals[table, RELEASE_SIDE]
        gaps[table] += pairs[i, TIMES] * abs(p - q)


@kernel
def find_percentiles(keys: Ints, counts: Floats, line_of_slot: Ids, above: Floats, out: Ints) -> None:
    """Find for each line, which pools some slots, the percent error that has `above` [line] larger ones.

    The keys are in order, and `above` is used up. `out` comes zeroed, and gets the bits of each error as a float.
    """
    for i in range(len(keys) - 1, -1, -1):
        line = line_of_slot[keys[i] & _SLOT_MASK]
        if 0 <= above[line] < counts[i]:
            out[line] = (keys[i] >> SLOT_BITS) << errors.DROPPED_BITS
        above[line] -= counts[i]
