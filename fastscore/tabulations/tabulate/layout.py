"""The cells of all the tables, numbered together."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fastscore.core.settings import Measures
from fastscore.engine.consumers.error_measures import least_of_each_class
from fastscore.kernels.tabulating import Tables
from fastscore.tabulations.tabulate.profiles import TableCells


class CellLayout:
    """The tables' cells, table after table. A *slot* is one cell in one class of size, and they are in that order."""

    def __init__(self, tables: Mapping[str, TableCells], measures: Measures, *, is_sized_by_cell: bool) -> None:
        """The first of the `tables` is that of the totals."""
        self.tables = list(tables)
        self.labels = pl.concat([table.labels.alias("cell") for table in tables.values()], rechunk=True)  # By cell.
        self.cell_counts = np.array([len(table.labels) for table in tables.values()])  # By table.
        self.classes = len(measures.size_classes)
        self.is_sized_by_cell = is_sized_by_cell
        self.skips_zeros = measures.zero_truth == "skip"
        self.table_of_cell = np.arange(len(tables), dtype=np.int32).repeat(self.cell_counts)
        self.table_of_slot = self.table_of_cell.repeat(self.classes)

        first_cells = np.append(0, self.cell_counts.cumsum())
        cells = np.stack([table.of_profile for table in tables.values()], axis=1)  # [profile, table]
        has_cell = cells >= 0
        self.for_kernel = Tables(
            first_cells=first_cells,
            table_of_cell=self.table_of_cell,
            profile_starts=np.append(0, has_cell.sum(axis=1).cumsum()).astype(np.int32),
            cells_of_profiles=(cells + first_cells[:-1])[has_cell].astype(np.int32),
            class_edges=least_of_each_class(measures)[1:],
            is_sized_by_cell=is_sized_by_cell,
        )

    @property
    def cells(self) -> int:
        """How many cells all the tables have."""
        return len(self.table_of_cell)

    @property
    def slots(self) -> int:
        """How many slots all the tables have."""
        return len(self.table_of_slot)
