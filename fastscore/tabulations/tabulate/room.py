"""Whether the sums of all the tables fit in memory, as many times as they are held."""

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.tabulating import SLOT_FIELDS
from fastscore.tabulations.tabulate.layout import CellLayout

LEAST_ROOM = 10**8  # Bytes that the sums may take, however small --memory is.


class RoomForSums:
    """Half the memory. A *copy* is the sums of every table, for one level and one group."""

    def __init__(self, layout: CellLayout, *, levels: int, groups: int, memory: int) -> None:
        """Refuse tables that leave no room for a copy for each level and group, and for the work of a single task."""
        self._levels = levels
        self._groups = groups
        self._most_copies = max(memory // 2, LEAST_ROOM) // max(8 * SLOT_FIELDS * layout.slots, 1)
        if levels * groups + 2 > self._most_copies:
            largest = int(layout.cell_counts.argmax())
            raise InputError(
                f"The table {quoted(layout.tables[largest])} has {layout.cell_counts[largest]:,} cells, too many for "
                "--memory at every level and size. Group its values with --cut or --lookup, or raise --memory."
            )

    def tasks(self, levels_each: int) -> int:
        """Count the tasks that there is room for at one time, if each measures so many levels.

        A task holds a copy for each of those levels and each group, and its working space is about one more. There is
        room for one task of one level, since the level `all` comes last and has a single task.
        """
        merged_copies = (self._levels - 1) * self._groups
        return (self._most_copies - merged_copies) // (levels_each * self._groups + 1)
