"""The counts of areas by profile: from lines to lists, and from finer areas to coarser ones."""

import numpy as np
import polars as pl

from fastscore.engine.cells.listing import CELLS, scratch_for
from fastscore.kernels import profiles as kernels
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.lists import MOST_WORDS, Lists
from fastscore.kernels.profiles import AreaCells, Lines
from fastscore.runtime.allocation import copied, empty, scratch
from fastscore.runtime.factorizing import looked_up, sort_by_id
from fastscore.runtime.frames import gathered, list_column


def list_lines(
    area_of_line: Ids, area_count: int, profiles: Ids, counts: Floats | None, profile_count: int
) -> pl.Series:
    """Return a list for each area, of the count of each of its `profiles` [family, line].

    Without `counts`, each line is a record.
    """
    most_cells = profiles.size
    if counts is None:
        most_cells = min(most_cells, area_count * profile_count)
        counts = np.empty(0)
    lists = _room_for_lists(area_count, most_cells)
    tallies, key_scratch = np.zeros(profile_count, np.int32), scratch_for(profile_count)
    if not kernels.list_profiles(Lines(area_of_line, counts, profiles), tallies, key_scratch, lists):
        order = sort_by_id(area_of_line, area_count).order
        in_order = Lines(
            areas=looked_up(area_of_line, order),
            counts=gathered(counts, order) if len(counts) else counts,
            profiles=empty(profiles.shape, np.int32),
        )
        for given, ordered in zip(profiles, in_order.profiles, strict=True):
            look_up(given, order, ordered)
        is_in_order = kernels.list_profiles(in_order, tallies, key_scratch, lists)
        assert is_in_order
    return _as_column(lists)


def sum_areas(cells: AreaCells, coarse_of_fine: Ids, coarse_count: int, profile_count: int) -> AreaCells:
    """Add up some areas' cells into those of coarser areas."""
    room = min(len(cells.profile), coarse_count * profile_count) + 1
    summed = AreaCells(empty(coarse_count + 1, np.int64), empty(room, np.int32), empty(room), empty(room))
    kernels.sum_areas(cells, sort_by_id(coarse_of_fine, coarse_count), scratch_for(profile_count), summed)
    end = summed.starts[-1]
    return AreaCells(summed.starts, summed.profile[:end], summed.truth[:end], summed.release[:end])


def lists_by_side(cells: AreaCells) -> list[pl.Series]:
    """Return each side's cells as a list for each area."""
    sides = []
    for counts in (cells.truth, cells.release):
        lists = _room_for_lists(len(cells.starts) - 1, len(counts))
        kernels.list_side(cells.starts, cells.profile, counts, lists)
        sides.append(_as_column(lists))
    return sides


def _room_for_lists(list_count: int, cell_count: int) -> Lists:
    """Return room for some lists. Its words are scratch space, since few of them are likely to be used."""
    (words,) = scratch((cell_count * MOST_WORDS, np.uint32))
    return Lists(empty(list_count + 1, np.int64), words)


def _as_column(filled: Lists) -> pl.Series:
    """Return the lists that a kernel has written. The words are copied, so that the room left over can go."""
    return list_column(CELLS, filled.starts, copied(filled.words[: filled.starts[-1]]))
