"""Counting the profiles of areas, and summing those counts into coarser areas."""

from typing import NamedTuple

from fastscore.kernels.columns import FIRST_ROW, ROWS
from fastscore.kernels.jit import Floats, Ids, Ids2, Ints, Ints2, Ints3, inline, kernel
from fastscore.kernels.lanes import flat
from fastscore.kernels.lists import KeyScratch, Lists, Sorted, put_cell
from fastscore.kernels.packing import BLOCK, pack_block

IN_DOMAIN = 0  # The profile of an empty cell that marks an area as one of the public domain.
UNKNOWN = -1  # In place of a profile.


class KnownWords(NamedTuple):
    """For each family of tables, the profile of every word into which its stored columns can be packed."""

    layouts: Ints3  # [family, column, LAYOUT_FIELDS]. A column that the family does not need has no bits.
    starts: Ints  # [family]: where its words begin in `profiles`, and one more. A family may have none.
    profiles: Ids


class Lines(NamedTuple):
    """A piece's lines, in order of area. Each has a profile in every family of tables."""

    areas: Ids  # [line]. No area is skipped.
    counts: Floats  # [line], with NaN for a blank. It is empty if each line is a record.
    profiles: Ids2  # [family, line]


class AreaCells(NamedTuple):
    """Both sides' counts of the profiles of some areas."""

    starts: Ints  # [area]: where its cells begin. One more says where the last one's end.
    profile: Ids  # [cell]
    truth: Floats  # [cell]
    release: Floats  # [cell], as published.


@kernel
def recall_profiles(chunks: Ints3, known: KnownWords, learns: bool, block: Ints2, unknown: Ints, out: Ids2) -> None:
    """Write each line's profile to `out` [family, line], and count in `unknown` [family] those that are UNKNOWN.

    If it `learns`, it copies the profiles the other way instead. `block` is room for [2, BLOCK] words.
    """
    words = flat(block[0])
    for chunk in range(len(chunks)):
        rows = chunks[chunk, 0, ROWS]
        for start in range(0, rows, BLOCK):
            lines = min(BLOCK, rows - start)
            for family in range(len(out)):
                if known.starts[family] == known.starts[family + 1]:
                    continue
                pack_block(chunks[chunk], known.layouts[family], 0, start, lines, block)
                of_word = flat(known.profiles[known.starts[family] :])
                of_line = flat(out[family, chunks[chunk, 0, FIRST_ROW] + start :])
                if learns:
                    for i in range(lines):
                        of_word[words[i]] = of_line[i]
                    continue
                for i in range(lines):
                    of_line[i] = of_word[words[i]]
                unknown_lines = 0
                for i in range(lines):
                    unknown_lines += of_line[i] == UNKNOWN
                unknown[family] += unknown_lines


@inline
def list_records(lines: Lines, first: int, end: int, tallies: Ids, touched: Ids, out: Lists, position: int) -> int:
    """Write one area's cells from its records. Return where the next area's go."""
    records, touched_profiles = flat(tallies), flat(touched)
    cells = 0
    for family in range(len(lines.profiles)):
        profiles = flat(lines.profiles[family])
        line = first
        while line < end:  # As a `for`, it is unrolled, which costs short areas more than it saves.
            profile = profiles[line]
            touched_profiles[cells] = profile
            is_new = records[profile] == 0
            cells += is_new  # This keeps a new profile without a branch.
            records[profile] += 1
            line += 1
    for i in range(cells):
        position = put_cell(flat(out.words), position, touched_profiles[i], float(records[touched_profiles[i]]))
        records[touched_profiles[i]] = 0
    return position


@inline
def list_counts(lines: Lines, first: int, end: int, scratch: KeyScratch, out: Lists, position: int) -> int:
    """Write one area's cells from its counted lines. Return where the next area's go.

    Blank and negative counts stay as they are, since a sum would hide them.
    """
    sums, listed, touched = flat(scratch.counts), flat(scratch.listed), flat(scratch.touched)
    cells = 0
    for family in range(len(lines.profiles)):
        profiles = flat(lines.profiles[family])
        for line in range(first, end):
            profile, count = profiles[line], flat(lines.counts)[line]
            if count >= 0:
                touched[cells] = profile
                is_new = listed[profile] == 0
                cells += is_new
                listed[profile] = 1
                sums[profile] += count
            else:
                position = put_cell(flat(out.words), position, profile, count)
    for i in range(cells):
        position = put_cell(flat(out.words), position, touched[i], sums[touched[i]])
        listed[touched[i]] = 0
        sums[touched[i]] = 0.0
    return position


@kernel
def list_profiles(lines: Lines, tallies: Ids, scratch: KeyScratch, out: Lists) -> bool:
    """Write a list for each area, of the count of each of its profiles. Give up, with False, if they are out of order.

    `tallies` [profile] comes zeroed, and is left so. `out` has room for MOST_WORDS words for each cell.
    """
    areas = flat(lines.areas)
    end = position = out.starts[0] = 0
    for area in range(len(out.starts) - 1):
        first = end
        while end < len(lines.areas) and areas[end] == area:
            end += 1
        if end < len(lines.areas) and areas[end] != area + 1:
            return False
        if len(lines.counts):
            position = list_counts(lines, first, end, scratch, out, position)
        else:
            position = list_records(lines, first, end, tallies, scratch.touched, out, position)
        out.starts[area + 1] = position
    return True


@kernel
def sum_areas(fine: AreaCells, members: Sorted, scratch: KeyScratch, out: AreaCells) -> None:
    """Add up the cells of some areas into those of coarser ones, each of which has some of them as its `members`."""
    counts, listed, touched = flat(scratch.counts), flat(scratch.listed), flat(out.profile)
    cells = out.starts[0] = 0
    for area in range(len(members.starts) - 1):
        first_cell = cells
        for member in members.order[members.starts[area] : members.starts[area + 1]]:
            cell, end = fine.starts[member], fine.starts[member + 1]
            while cell < end:
                profile = flat(fine.profile)[cell]
                touched[cells] = profile
                is_new = listed[profile] == 0
                cells += is_new  # This keeps a new profile without a branch, so `out` needs a spare place.
                listed[profile] = 1
                counts[2 * profile] += flat(fine.truth)[cell]
                counts[2 * profile + 1] += flat(fine.release)[cell]
                cell += 1
        for cell in range(first_cell, cells):
            profile = touched[cell]
            flat(out.truth)[cell], flat(out.release)[cell] = counts[2 * profile], counts[2 * profile + 1]
            counts[2 * profile] = counts[2 * profile + 1] = 0.0
            listed[profile] = 0
        out.starts[area + 1] = cells


@kernel
def list_side(starts: Ints, profiles: Ids, counts: Floats, out: Lists) -> None:
    """Write a list for each area, of one side's counts that are not 0, and of its mark if it is in the domain."""
    position = out.starts[0] = 0
    for area in range(len(starts) - 1):
        for cell in range(starts[area], starts[area + 1]):
            profile, count = flat(profiles)[cell], flat(counts)[cell]
            if count != 0 or profile == IN_DOMAIN:
                position = put_cell(flat(out.words), position, profile, count)
        out.starts[area + 1] = position
