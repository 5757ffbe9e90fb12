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
from fastscore.runtime.factorizing import factorize, factorize_indices, looked_up
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Table
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.deriving.derived import needs_of
from fastscore.tables.source import Locate
from fastscore.tabulations.tabulate.design import TOTAL

MOST_REMEMBERED = 4096  # Of a family's stored values. For more, Python's dictionary is slower than converting them.
_FAMILY = "family"  # The last column of the book. It is -1 for the profile IN_DOMAIN.


class TableCells(NamedTuple):
    """The cells of one table, in order of label."""

    labels: pl.Series
    of_profile: Ids  # -1 for the profiles of other families, and where a lookup has no value.


class LineProfiles(NamedTuple):
    """The profiles of some lines in one family."""

    id_of_line: Ids
    profile_of_id: Ids


class ColumnValues(NamedTuple):
    """One of the tables' columns, by profile."""

    values: pl.Series
    is_counted: Flags  # Whether a profile is of the one family from which the column is summed.


class ProfileBook:
    """Numbers the profiles of all the families as they are met."""

    DISPOSABLE = ("_remembered",)  # A cache, which a cluster's task may fill for itself.

    def __init__(self, tables: Mapping[str, Sequence[str]]) -> None:
        """`tables` has the columns of each table."""
        self.tables = tables
        self.columns = list(dict.fromkeys(name for columns in tables.values() for name in columns))
        self.families = _families_of(list(tables.values()))
        self.codebook = Codebook(self._as_profiles({}, family=-1, height=1))
        # By a side, a family and the types of its stored columns: the profile of each combination of their values.
        self._remembered: dict[object, dict[tuple[object, ...], int]] = {}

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

    def encode(
        self, variables: Variables, table: Table, raw: pl.DataFrame, locate: Locate, family: int
    ) -> LineProfiles:
        """Return the profiles of a piece's lines in one family. Values that earlier pieces had are not converted."""
        ways = variables.by_side[table.side]
        stored = pick(raw, needs_of(ways[name] for name in self.families[family]))
        dtypes = tuple(stored.dtypes)
        if not stored.width or not all(map(_is_exact_in_python, dtypes)):
            return self._convert(variables, table, raw, locate, family)

        ids, firsts = factorize_indices(stored)
        distinct = take(stored, firsts)
        remembered = self._remembered.setdefault((table.side, family, dtypes), {})
        lines = distinct.rows() if distinct.height <= MOST_REMEMBERED else []
        known = list(map(remembered.get, lines))
        if known and None not in known:
            return LineProfiles(ids, np.array(known, np.int32))

        converted = self._convert(variables, table, distinct, lambda row: locate(int(firsts[row])), family)
        profiles = looked_up(converted.profile_of_id, converted.id_of_line)
        if lines and len(remembered) < MOST_REMEMBERED:
            remembered.update(zip(lines, profiles.tolist(), strict=True))
        return LineProfiles(ids, profiles)

    def _convert(
        self, variables: Variables, table: Table, raw: pl.DataFrame, locate: Locate, family: int
    ) -> LineProfiles:
        """Work out the values of a family's columns in some lines, and number their combinations."""
        names = self.families[family]
        ids, labels = variables.encode(table, raw, locate, names)
        values = dict(zip(names, labels, strict=True))
        profiles = factorize(self._as_profiles(values, family, labels.height))
        return LineProfiles(ids, looked_up(self.codebook.encode(profiles.distinct, table.side), profiles.ids))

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


def _is_exact_in_python(dtype: pl.DataType) -> bool:
    """Tell whether two values of a type are equal in Python only if they are stored alike."""
    return dtype.is_integer() or isinstance(dtype, pl.String | pl.Boolean | pl.Categorical | pl.Enum)


def joined_labels(columns: Sequence[pl.Series], sole_label: str, height: int) -> pl.Series:
    """Return the text of areas or cells: their values joined by commas or, without any column, the `sole_label`."""
    if not columns:
        return pl.Series([sole_label] * height, dtype=pl.String)
    if len(columns) == 1:
        return columns[0].fill_null("") if columns[0].has_nulls() else columns[0]
    return pl.select(pl.concat_str([pl.lit(column).fill_null("") for column in columns], separator=",")).to_series()
