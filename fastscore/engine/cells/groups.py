"""The releases that `by` splits a table into."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lists import Sorted
from fastscore.results.key_types import possible_types, stored
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.table import Key


def describe(keys: list[Key], values: dict[str, object]) -> str:
    """Such as "area='east', month='2'"."""
    return ", ".join(f"{key.name}={quoted(values[key.column])}" for key in keys if key.column in values)


def as_stored(keys: pl.DataFrame, *, as_text: bool = False) -> pl.DataFrame:
    """All the values of some keys, in the types that fit them."""
    if as_text and keys.width:
        return keys.cast(pl.String)
    return pl.DataFrame([stored(column, possible_types(column).dtype) for column in keys]) if keys.width else keys


def settle_groups(in_truth: pl.DataFrame, in_release: pl.DataFrame, keys: list[Key]) -> pl.DataFrame:
    """Every group, in order, from each table's distinct `by` keys. The truth may have only some of the columns."""
    groups = in_release
    if not groups.width:
        return pl.DataFrame(height=1)
    if shared := in_truth.columns:
        unknown = in_release.join(in_truth, on=shared, how="anti", nulls_equal=True)
        if unknown.height:
            group = describe(keys, unknown.sort(unknown.columns).row(0, named=True))
            raise InputError(f"The release has the group {group} (--by), and the truth does not. Mend or remove it.")
        vanished = in_truth.join(in_release, on=shared, how="anti", nulls_equal=True)
        if len(shared) < in_release.width:
            vanished = vanished.join(in_release.drop(shared).unique(), how="cross")
        groups = pl.concat([in_release, pick(vanished, in_release.columns)])
    return groups.sort(as_stored(groups).get_columns())


class Membership(NamedTuple):
    """Which lines of a frame belong to which groups. A line without some `by` column serves every value of it."""

    key_of_line: Ids  # A number for its `by` keys.
    key_of_group: Ids  # The number of the lines that each group has.
    lines: Sorted  # By that number.

    def sums(self, values: Ints) -> Floats:
        """For each group, the sum of its lines' values."""
        return np.bincount(self.key_of_line, values, len(self.lines.starts))[self.key_of_group].astype(np.float64)

    def lines_of(self, groups: range) -> tuple[Ids, Ids]:
        """The lines of each of some groups in turn, and the group of each."""
        keys = self.key_of_group[groups.start : groups.stop]
        firsts, lengths = self.lines.starts[keys], np.diff(self.lines.starts)[keys]
        places = np.arange(lengths.sum()) + np.repeat(firsts - (lengths.cumsum() - lengths), lengths)
        return self.lines.order[places], np.arange(groups.start, groups.stop, dtype=np.int32).repeat(lengths)


def in_groups(frame: pl.DataFrame, groups: pl.DataFrame) -> Membership:
    """Match a frame's lines with the groups, by the `by` columns that it has."""
    by = [column for column in groups.columns if column in frame.columns]
    ids, keys = factorize(
        pl.concat([pick(groups, by), pick(frame, by)]) if by else pl.DataFrame(height=groups.height + frame.height)
    )
    return Membership(ids[groups.height :], ids[: groups.height], sort_by_id(ids[groups.height :], keys.height))
