"""Whether the sums of all the tables fit in memory, as many times as they are held."""

from collections.abc import Mapping

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.tabulating import SLOT_FIELDS
from fastscore.tabulations.tabulate.profiles import TableCells

LEAST_ROOM = 10**8  # Bytes that the sums may take, however small --memory is.


class RoomForSums:
    """Half the memory. A *copy* is the sums of every table, for one level and one group."""

    def __init__(
        self, tables: Mapping[str, TableCells], *, classes: int, levels: int, groups: int, memory: int
    ) -> None:
        self._cells = {name: len(table.labels) for name, table in tables.items()}
        self._levels = levels
        self._groups = groups
        bytes_of_a_copy = 8 * SLOT_FIELDS * classes * sum(self._cells.values())
        self._most_copies = max(memory // 2, LEAST_ROOM) // max(bytes_of_a_copy, 1)

    def check(self, threads: int) -> None:
        """Refuse tables that leave no room for a copy for each level and group, and two more for each thread."""
        if self._levels * self._groups + 2 * threads > self._most_copies:
            name = max(self._cells, key=lambda name: self._cells[name])
            raise InputError(
                f"The table {quoted(name)} has {self._cells[name]:,} cells, too many for --memory at every level and "
                "size. Group its values with --cut or --lookup, or raise --memory."
            )

    def tasks_ahead(self, threads: int) -> int:
        """Count the tasks that may be under way while the state of another is merged.

        A task holds a copy for each group, and one that it is filling. So with many groups, there may be room for
        fewer tasks than threads. There is room for one, since the level `all` comes last and has a single task.
        """
        merged_copies = (self._levels - 1) * self._groups
        tasks = (self._most_copies - merged_copies) // (self._groups + 1)
        return min(tasks - 1, threads)
