"""The counts of areas by profile: from lines to lists, and from finer areas to coarser ones."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fastscore.engine.cells.listing import CELLS, scratch_for
from fastscore.kernels import profiles as kernels
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lists import MOST_WORDS, Lists
from fastscore.kernels.profiles import AreaCells, Lines
from fastscore.runtime.allocation import copied, empty
from fastscore.runtime.factorizing import looked_up, sort_by_id
from fastscore.runtime.frames import gathered, list_column
from fastscore.tabulations.tabulate.profiles import LineProfiles


def list_lines(
    area_of_line: Ids, area_count: int, families: Sequence[LineProfiles], counts: Floats | None, profile_count: int
) -> pl.Series:
    """Return a list for each area, of the count of each of its profiles. Without `counts`, lines are records."""
    most_cells = len(area_of_line) * len(families)
    if counts is None:
        most_cells = min(most_cells, area_count * profile_count)
        counts = np.empty(0)
    lists = _room_for_lists(area_count, most_cells)
    tallies, scratch = np.zeros(profile_count, np.int32), scratch_for(profile_count)
    profiles = _addresses([family.profile_of_id for family in families])
    ids = [family.id_of_line for family in families]
    if not kernels.list_profiles(Lines(area_of_line, counts, _addresses(ids), profiles), tallies, scratch, lists):
        order = sort_by_id(area_of_line, area_count).order
        ids = [looked_up(id_of_line, order) for id_of_line in ids]
        counts = gathered(counts, order) if len(counts) else counts
        in_order = Lines(looked_up(area_of_line, order), counts, _addresses(ids), profiles)
        kernels.list_profiles(in_order, tallies, scratch, lists)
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


def _addresses(arrays: Sequence[Ids]) -> Ints:
    """Return where each of some contiguous arrays begins. That holds for as long as the caller keeps them."""
    return np.array([array.ctypes.data for array in arrays], np.int64)


def _room_for_lists(list_count: int, cell_count: int) -> Lists:
    return Lists(empty(list_count + 1, np.int64), empty(cell_count * MOST_WORDS, np.uint32))


def _as_column(filled: Lists) -> pl.Series:
    """Return the lists that a kernel has written. The words are copied, so that the room left over can go."""
    return list_column(CELLS, filled.starts, copied(filled.words[: filled.starts[-1]]))
