"""Profiles, and the cells of each table that they fall in.

A *family* is a table whose columns are not all among another's, with the tables that can be summed from it. A *profile*
is one combination of the values of a family's columns. Each line is counted once in every family, by its area and its
profile. So there are never more profiles than the tables have cells, however many combinations all their columns have.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Flags, Ids
from fastscore.runtime.factorizing import factorize, looked_up
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Table
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.deriving.derived import needs_of
from fastscore.tables.source import Locate
from fastscore.tabulations.tabulate.design import TOTAL
from fastscore.tabulations.tabulate.recalling import ProfileMemory

_FAMILY = "family"  # The last column of the book. It is -1 for the profile IN_DOMAIN.


class TableCells(NamedTuple):
    """The cells of one table, in order of label."""

    labels: pl.Series
    of_profile: Ids  # -1 for the profiles of other families, and where a lookup has no value.


class ColumnValues(NamedTuple):
    """One of the tables' columns, by profile."""

    values: pl.Series
    is_counted: Flags  # Whether a profile is of the one family from which the column is summed.


class ProfileBook:
    """Numbers the profiles of all the families as they are met."""

    DISPOSABLE = ("_memories",)  # A cache, which a cluster's task may fill for itself.

    def __init__(self, tables: Mapping[str, Sequence[str]]) -> None:
        """`tables` has the columns of each table."""
        self.tables = tables
        self.columns = list(dict.fromkeys(name for columns in tables.values() for name in columns))
        self.families = _families_of(list(tables.values()))
        self.codebook = Codebook(self._as_profiles({}, family=-1, height=1))
        self._memories: dict[int, ProfileMemory] = {}  # By side.

    def copy(self) -> "ProfileBook":
        """Return a book that starts with these profiles, under the same numbers."""
        book = ProfileBook(self.tables)
        book.codebook = Codebook(self.codebook.labels)
        return book

    @property
    def count(self) -> int:
        """How many profiles there are, with the marker."""
        return len(self.codebook)

    def _as_profiles(self, values: Mapping[str, pl.Series], family: int, height: int) -> pl.DataFrame:
        """Lay out a family's values as the book holds them, with nulls in the other columns."""
        nulls = pl.Series(dtype=pl.String).clear(height)
        columns = [values.get(name, nulls).alias(str(place)) for place, name in enumerate(self.columns)]
        return pl.DataFrame([*columns, pl.Series(_FAMILY, np.full(height, family, np.int32))])

    def encode(self, variables: Variables, table: Table, raw: pl.DataFrame, locate: Locate) -> Ids:
        """Return the profiles [family, line] of a piece."""
        ways = variables.by_side[table.side]

        def needs(names: Sequence[str]) -> list[str]:
            return needs_of(ways[name] for name in names)

        def convert(family: int, lines: Ids | None) -> Ids:
            names = self.families[family]
            if lines is None:
                ids, labels = variables.encode(table, raw, locate, names)
            else:
                stored = take(pick(raw, needs(names)), lines)
                ids, labels = variables.encode(table, stored, lambda row: locate(int(lines[row])), names)
            profiles = factorize(self._as_profiles(dict(zip(names, labels, strict=True)), family, labels.height))
            return looked_up(looked_up(self.codebook.encode(profiles.distinct, table.side), profiles.ids), ids)

        if table.side not in self._memories:
            self._memories.setdefault(table.side, ProfileMemory(list(map(needs, self.families))))
        return self._memories[table.side].profiles(raw, convert)

    def are_summed_for(self, columns: Collection[str]) -> Flags:
        """Tell for each profile whether it is of the family from which a table with some columns is summed."""
        family = next(number for number, names in enumerate(self.families) if set(names).issuperset(columns))
        return np.asarray(self.codebook.labels.get_column(_FAMILY).to_numpy() == family)

    def values(self) -> dict[str, ColumnValues]:
        """Return each column's value in each profile."""
        by_column = zip(self.columns, self.codebook.labels, strict=False)
        return {name: ColumnValues(values, self.are_summed_for([name])) for name, values in by_column}

    def cells_of(self, columns: Sequence[str], looked_up_columns: Collection[str]) -> TableCells:
        """Return the cells of a table, which are the combinations of its columns that any profile has."""
        keys = pick(self.codebook.labels, [str(self.columns.index(name)) for name in columns])
        has_cell = self.are_summed_for(columns)
        for name, values in zip(columns, keys, strict=True):
            if name in looked_up_columns:
                has_cell &= values.is_not_null().to_numpy()
        ids, cells = factorize(take(keys, np.flatnonzero(has_cell)))
        labels = joined_labels(cells.get_columns(), TOTAL, cells.height)
        order = labels.arg_sort().to_numpy()
        of_profile = np.full(self.count, -1, np.int32)
        of_profile[has_cell] = order.argsort()[ids]
        return TableCells(labels.gather(order), of_profile)


def _families_of(tables: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """List the columns of each family. The narrowest come first, since a table is summed from the first it fits."""
    families: list[tuple[str, ...]] = []
    for columns in sorted(tables, key=len, reverse=True):
        if not any(set(family).issuperset(columns) for family in families):
            families.append(tuple(columns))
    return sorted(families, key=len)


def joined_labels(columns: Sequence[pl.Series], sole_label: str, height: int) -> pl.Series:
    """Return the text of areas or cells: their values joined by commas or, without any column, the `sole_label`."""
    if not columns:
        return pl.Series([sole_label] * height, dtype=pl.String)
    if len(columns) == 1:
        return columns[0].fill_null("") if columns[0].has_nulls() else columns[0]
    return pl.select(pl.concat_str([pl.lit(column).fill_null("") for column in columns], separator=",")).to_series()
