"""The releases that `by` splits a table into."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.kernels.lists import Sorted
from fastscore.results.key_types import possible_types, stored
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.table import Key, Table


def describe(keys: list[Key], values: dict[str, object]) -> str:
    """Word some keys' values for a message, as in "area='east', month='2'"."""
    return ", ".join(f"{key.name}={quoted(values[key.column])}" for key in keys if key.column in values)


def as_stored(keys: pl.DataFrame, *, as_text: bool = False) -> pl.DataFrame:
    """Return some keys in the types that fit them. The frame must have all their values."""
    if not keys.width:
        return keys
    if as_text:
        return keys.cast(pl.String)
    return pl.DataFrame([stored(column, possible_types(column).dtype) for column in keys])


def unknown_groups(in_truth: pl.DataFrame, in_other: pl.DataFrame) -> pl.DataFrame:
    """Return the groups of another table that have no truth, given each table's distinct `by` keys."""
    if not in_truth.width:
        return in_other.clear()
    return in_other.join(in_truth, on=in_truth.columns, how="anti", nulls_equal=True)


def settle_groups(in_truth: pl.DataFrame, in_release: pl.DataFrame, release: Table) -> pl.DataFrame:
    """Return every group, in order, from each table's distinct `by` keys. The truth may lack some of the columns."""
    if not in_release.width:
        return pl.DataFrame(height=1)
    keys = [table_key.key for table_key in release.keys]
    groups = in_release
    if shared := in_truth.columns:
        unknown = unknown_groups(in_truth, in_release)
        if unknown.height:
            group = describe(keys, unknown.sort(unknown.columns).row(0, named=True))
            raise InputError(f"The release has the group {group} (--by), and the truth does not. Mend or remove it.")
        vanished = in_truth.join(in_release, on=shared, how="anti", nulls_equal=True)
        if len(shared) < in_release.width:
            vanished = vanished.join(in_release.drop(shared).unique(), how="cross")
        groups = pl.concat([in_release, pick(vanished, in_release.columns)])
    _refuse_empty_candidates(groups, release, keys)
    return groups.sort(as_stored(groups).get_columns())


def _refuse_empty_candidates(groups: pl.DataFrame, release: Table, keys: list[Key]) -> None:
    """Refuse a release whose path names a candidate that is not among the groups, since nobody would miss it."""
    candidates = release.candidate_keys()
    empty = unknown_groups(pick(groups, candidates.columns), candidates)
    if empty.height:
        raise InputError(
            f"In {release.source.label}, the candidate {describe(keys, empty.row(0, named=True))} has no rows, or none "
            "that is selected. Mend it, or leave it out with --exclude."
        )


def sum_by_group(groups: Ids, values: NDArray[Any], group_count: int) -> Floats:
    """Add up the values of each group. Unlike `numpy.bincount`, a plain sum lets go of the GIL."""
    if group_count == 1:
        return np.array([values.sum()], np.float64)
    return np.asarray(np.bincount(groups, values, group_count), np.float64)


class Members(NamedTuple):
    """The lines of each of some groups in turn. A line that serves several groups comes once for each."""

    lines: Ids
    groups: Ids  # The group of each.


class Membership(NamedTuple):
    """Which lines of a frame belong to which groups. A line without some `by` column serves every value of it."""

    key_of_line: Ids  # A number for its `by` keys.
    key_of_group: Ids  # The number that the group's lines have.
    lines: Sorted  # By that number.

    def sums(self, values: Ints) -> Floats:
        """Return the sum of its lines' values for each group."""
        by_key = np.bincount(self.key_of_line, values, minlength=len(self.lines.starts))
        return by_key[self.key_of_group].astype(np.float64)

    def members_of(self, groups: range) -> Members:
        """Return the lines of some groups."""
        keys = self.key_of_group[groups.start : groups.stop]
        lengths = np.diff(self.lines.starts)[keys]
        # Each group's stretch of `lines.order` is moved up to follow that of the group before.
        new_starts = lengths.cumsum() - lengths
        places = np.arange(lengths.sum()) + np.repeat(self.lines.starts[keys] - new_starts, lengths)
        return Members(self.lines.order[places], np.arange(groups.start, groups.stop, dtype=np.int32).repeat(lengths))


def in_groups(frame: pl.DataFrame, groups: pl.DataFrame) -> Membership:
    """Match a frame's lines with the groups, by the `by` columns that it has."""
    by = [column for column in groups.columns if column in frame.columns]
    both = pl.concat([pick(groups, by), pick(frame, by)]) if by else pl.DataFrame(height=groups.height + frame.height)
    ids, keys = factorize(both)
    key_of_group, key_of_line = ids[: groups.height], ids[groups.height :]
    return Membership(key_of_line, key_of_group, sort_by_id(key_of_line, keys.height))
