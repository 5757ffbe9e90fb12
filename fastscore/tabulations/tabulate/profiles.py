"""Profiles, and the cells of each table that they fall in.

A *profile* is one combination of the values of all the tables' columns. Lines are counted by area and profile, so that
every table can be summed from the same counts.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Ids
from fastscore.runtime.factorizing import Factorized, factorize, looked_up
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tabulations.tabulate.design import TOTAL

IN_DOMAIN = 0  # The profile of an empty cell that marks an area as one of the public domain.
_IS_REAL = "is_real"  # It tells that marker from a profile whose values are all blank.


class TableCells(NamedTuple):
    """The cells of one table."""

    labels: pl.Series
    of_profile: Ids  # -1 where a lookup has no value.


class ProfileBook:
    """Numbers the profiles as they are met."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        blanks = [pl.Series(str(place), [None], pl.String) for place in range(len(columns))]
        self.codebook = Codebook(pl.DataFrame([*blanks, pl.Series(_IS_REAL, [False])]))

    def copy(self) -> "ProfileBook":
        """Return a book that starts with these profiles, under the same numbers."""
        book = ProfileBook(self.columns)
        book.codebook = Codebook(self.codebook.labels)
        return book

    @property
    def count(self) -> int:
        """How many profiles there are, with the marker."""
        return len(self.codebook)

    def values(self) -> dict[str, pl.Series]:
        """Return each column's value in each profile."""
        return dict(zip(self.columns, self.codebook.labels, strict=False))

    def encode(self, lines: Factorized, side: int) -> Ids:
        """Return the profile of each line, from their numbers by `Variables.encode`, which it overwrites."""
        ids, labels = lines
        is_real = pl.repeat(True, labels.height, eager=True).alias(_IS_REAL)
        profiles = factorize(pl.DataFrame([*pick(labels, labels.columns[: len(self.columns)]), is_real]))
        code_of_id = looked_up(self.codebook.encode(profiles.distinct, side), profiles.ids)
        look_up(code_of_id, ids, ids)
        return ids

    def cells_of(self, columns: Sequence[str], looked_up_columns: Collection[str]) -> TableCells:
        """Return the cells of a table, which are the combinations of its columns that any profile has."""
        values = self.values()
        has_cell = np.arange(self.count) != IN_DOMAIN
        for name in columns:
            if name in looked_up_columns:
                has_cell &= values[name].is_not_null().to_numpy()
        if columns:
            keys = pl.DataFrame({str(place): values[name] for place, name in enumerate(columns)})
        else:
            keys = pl.DataFrame(height=self.count)
        ids, cells = factorize(take(keys, np.flatnonzero(has_cell)))
        of_profile = np.full(self.count, -1, np.int32)
        of_profile[has_cell] = ids
        return TableCells(joined_labels(cells.get_columns(), TOTAL, cells.height), of_profile)


def joined_labels(columns: Sequence[pl.Series], sole_label: str, height: int) -> pl.Series:
    """Return the text of areas or cells: their values joined by commas or, without any column, the `sole_label`."""
    if not columns:
        return pl.repeat(sole_label, height, eager=True)
    if len(columns) == 1:
        return columns[0].fill_null("")
    return pl.select(pl.concat_str([pl.lit(column).fill_null("") for column in columns], separator=",")).to_series()
